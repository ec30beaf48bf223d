//! The property files that define YCSB's core workloads.

use std::ops::Range;
use std::path::Path;

use backstay_actors::{Popularity, Shares};

use super::{InputError, Source, suggest};

const LIMIT_MIB: u64 = 1;
/// YCSB's constant for both of its skewed distributions.
const EXPONENT: f64 = 0.99;
const PROPORTIONS: [&str; 5] = [
    "readproportion",
    "updateproportion",
    "insertproportion",
    "scanproportion",
    "readmodifywriteproportion",
];
const DISTRIBUTIONS: [(&str, Popularity); 3] = [
    ("uniform", Popularity::Uniform),
    ("zipfian", Popularity::Zipf(EXPONENT)),
    ("latest", Popularity::Latest(EXPONENT)),
];

/// What a YCSB file says that bears on a scenario. The rest, such as field lengths, does not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ycsb {
    /// The proportions of the operations, in millionths.
    pub(crate) shares: Shares,
    /// `requestdistribution`
    pub(crate) popularity: Popularity,
    /// `recordcount`
    pub(crate) records: Option<u32>,
    /// `threadcount`
    pub(crate) threads: Option<u32>,
    /// `target`, in operations a second.
    pub(crate) target: Option<u32>,
}

impl Ycsb {
    /// Reads a file. What it leaves out has YCSB's default.
    pub(crate) fn read(path: &Path) -> Result<Self, InputError> {
        let source = Source::read(path, LIMIT_MIB)?;
        let mut weights = [950_000, 50_000, 0, 0, 0];
        let (mut popularity, mut longest_scan) = (Popularity::Uniform, 1000);
        let (mut records, mut threads, mut target, mut is_ycsb) = (None, None, None, false);
        for (name, value, span) in properties(&source.text) {
            let refuse =
                |what: &str| source.error(span.clone(), format!("`{value}` is not {what}"));
            let count =
                || value.parse::<u32>().map_err(|_| refuse("a count").hint("write digits only"));
            match name.as_str() {
                name if let Some(sort) = PROPORTIONS.iter().position(|&known| known == name) => {
                    let share = value.replace(',', ".").parse::<f64>().ok();
                    let share = share.filter(|share| (0.0..=1.0).contains(share));
                    let share =
                        share.ok_or_else(|| refuse("a proportion").hint("write 0.95 for 95%"))?;
                    (weights[sort], is_ycsb) = ((share * 1e6).round() as u32, true);
                }
                name if name.ends_with("proportion") => {
                    let error = source.error(span, format!("unknown operation in `{name}`"));
                    return Err(error.hint(suggest(name, PROPORTIONS)));
                }
                "requestdistribution" => {
                    let known = DISTRIBUTIONS.iter().find(|it| it.0.eq_ignore_ascii_case(value));
                    let hint = || suggest(value, DISTRIBUTIONS.map(|it| it.0));
                    popularity = known.ok_or_else(|| refuse("a distribution here").hint(hint()))?.1;
                }
                "scanlengthdistribution" if !value.eq_ignore_ascii_case("uniform") => {
                    return Err(refuse("a distribution of scans here").hint("use `uniform`"));
                }
                "recordcount" => (records, is_ycsb) = (Some(count()?).filter(|&it| it > 0), true),
                "threadcount" => threads = Some(count()?),
                "target" => target = Some(count()?).filter(|&it| it > 0),
                "maxscanlength" => longest_scan = count()?,
                _ => {}
            }
        }
        if !is_ycsb {
            let error = InputError::new(format!("{} is not a YCSB workload", source.name));
            return Err(
                error.hint("it needs lines like `recordcount=1000` and `readproportion=0.5`")
            );
        }
        let [read, update, insert, scan, read_modify_write] = weights;
        let shares = Shares {
            read,
            update,
            insert,
            scan,
            read_modify_write,
            longest_scan,
            records: records.unwrap_or(0),
        };
        Ok(Self { shares, popularity, records, threads, target })
    }
}

/// Each property's name in lower case, its value, and the bytes of its line.
fn properties(text: &str) -> impl Iterator<Item = (String, &str, Range<usize>)> {
    let mut end = 0;
    text.split_inclusive(['\n', '\r']).filter_map(move |line| {
        let start = end;
        end = start + line.len();
        let is_separator = |it: char| it == '=' || it == ':' || it.is_whitespace();
        let setting = line.split(['#', '!']).next()?.trim();
        let (name, value) = setting.split_once(is_separator).unwrap_or((setting, ""));
        let is_title = !setting.contains(['=', ':'])
            && !value.contains(|it: char| it.is_ascii_digit())
            && value.trim().contains(' ');
        let value = value.trim_start_matches(is_separator).trim_matches(['"', '\'']);
        (!is_title).then(|| (name.to_lowercase(), value, start..end))
    })
}
