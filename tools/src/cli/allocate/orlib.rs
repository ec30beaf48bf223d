//! Facility location in the layout of Beasley's OR-Library.
//!
//! The numbers of sites and of clients come first; then each site's capacity and fixed cost; then
//! each client's demand and its cost at every site. Capacities and demands are ignored.

use std::str::SplitWhitespace;

use backstay_protocols::analysis::LARGEST;
use backstay_protocols::analysis::allocation::{Facilities, MOST_SITES};
use backstay_scenarios::inputs::{InputError, Source};

const MOST_COSTS: usize = 25_000_000;
const LAYOUT: &str = "the file needs the numbers of sites and clients; a capacity and a cost for each \
                      site; and for each client a demand and a cost at every site";

struct Words<'a> {
    source: &'a Source,
    words: SplitWhitespace<'a>,
}

pub(super) fn read(source: &Source) -> Result<Facilities, InputError> {
    let mut words = Words { source, words: source.text.split_whitespace() };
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
