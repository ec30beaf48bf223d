//! Facility location in the layout of Beasley's OR-Library.
//!
//! The numbers of sites and of clients come first; then each site's capacity and fixed cost; then
//! each client's demand and its cost at every site. Capacities and demands are ignored.

use std::str::SplitAsciiWhitespace;

use backstay_protocols::analysis::LARGEST;
use backstay_protocols::analysis::allocation::{Facilities, MOST_SITES};
use backstay_scenarios::inputs::{InputError, Source};

const MOST_COSTS: usize = 25_000_000;
const TITLE_LINES: usize = 100;
const LAYOUT: &str = "the file needs the numbers of sites and clients; a capacity and a cost for each \
                      site; and for each client a demand and a cost at every site";

struct Words<'a> {
    source: &'a Source,
    words: SplitAsciiWhitespace<'a>,
}

/// Where the first line of numbers starts, unless RON or JSON comes before any.
fn start(text: &str) -> Option<usize> {
    let is_numbers = |line: &&str| {
        let mut words = line.split_ascii_whitespace().take(2).peekable();
        words.peek().is_some() && words.all(|word| word.bytes().all(|it| it.is_ascii_digit()))
    };
    let is_title = |line: &&str| !line.contains(['{', '[']);
    let mut lines = text.split_inclusive(['\n', '\r']).take(TITLE_LINES).take_while(is_title);
    lines.find(is_numbers).map(|line| line.as_ptr().addr() - text.as_ptr().addr())
}

pub(super) fn fits(source: &Source) -> bool {
    start(&source.text).is_some_and(|start| !source.text.as_bytes()[start..].contains(&b'"'))
}

pub(super) fn read(source: &Source) -> Result<Facilities, InputError> {
    let numbers = &source.text[start(&source.text).unwrap_or(0)..];
    let mut words = Words { source, words: numbers.split_ascii_whitespace() };
    let sites = words.count("sites", MOST_SITES)?;
    let clients = words.count("clients", MOST_COSTS / sites)?;
    let mut problem = Facilities::default();
    for _ in 0..sites {
        // Some files have the word "capacity" here.
        words.next()?;
        problem.fixed.push(words.amount()?);
    }
    for _ in 0..clients {
        words.amount()?;
        problem.clients.push((0..sites).map(|_| words.amount()).collect::<Result<_, _>>()?);
    }
    match words.words.next() {
        Some(word) => Err(words.error(
            word,
            format!("there is more here than {sites} sites and {clients} clients need"),
        )),
        None => Ok(problem),
    }
}

impl<'a> Words<'a> {
    fn next(&mut self) -> Result<&'a str, InputError> {
        self.words.next().ok_or_else(|| {
            let end = self.source.text.trim_end().len();
            self.source.error(end..end, "the file ends too soon").hint(LAYOUT)
        })
    }

    fn count(&mut self, noun: &str, most: usize) -> Result<usize, InputError> {
        let word = self.next()?;
        let count = word.parse().ok().filter(|count| (1..=most).contains(count));
        count.ok_or_else(|| {
            self.error(word, format!("the number of {noun} must be from 1 to {most}"))
        })
    }

    fn amount(&mut self) -> Result<f64, InputError> {
        let word = self.next()?;
        match word.parse() {
            Ok(amount @ 0.0..=LARGEST) => Ok(amount),
            Ok(..0.0) => Err(self.error(word, "this is negative".to_owned())),
            _ => Err(self.error(word, format!("this is not a number from 0 to {LARGEST:e}"))),
        }
    }

    fn error(&self, word: &str, message: String) -> InputError {
        let start = word.as_ptr().addr() - self.source.text.as_ptr().addr();
        self.source.error(start..start + word.len(), message).hint(LAYOUT)
    }
}
