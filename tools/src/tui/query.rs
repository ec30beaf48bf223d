//! The one small language of searches, filters and breakpoints.

use backstay_actors::trace::{Category, Filter};

use super::log::{Lane, Log};

/// Words that a row must match: any of the kinds, any of the sites, and all of the rest as text.
/// A word that begins with `-` excludes what it matches.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Query {
    pub(super) source: String,
    kinds: Vec<Term>,
    sites: Vec<Term>,
    texts: Vec<Term>,
    excluded: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
enum Term {
    Category(usize),
    Kind(String),
    Site(Lane),
    /// In lower case.
    Text(String),
}

impl Query {
    /// `kinds` are the kinds of message that the protocol has.
    pub(super) fn new(words: &[String], log: &Log, kinds: &[String]) -> Self {
        let classify = |word: &str| {
            let is_word = |name: &str| name.eq_ignore_ascii_case(word);
            let category =
                || Category::names().iter().position(|name| is_word(name)).map(Term::Category);
            let kind = || kinds.iter().find(|kind| is_word(kind)).cloned().map(Term::Kind);
            let site = log.find_lane(word).map(Term::Site);
            site.or_else(kind)
                .or_else(category)
                .unwrap_or_else(|| Term::Text(word.to_ascii_lowercase()))
        };
        let mut query = Self { source: words.join(" "), ..Self::default() };
        for word in words {
            match word.strip_prefix('-').filter(|rest| !rest.is_empty()) {
                Some(rest) => query.excluded.push(classify(rest)),
                None => match classify(word) {
                    term @ Term::Site(_) => query.sites.push(term),
                    term @ Term::Text(_) => query.texts.push(term),
                    term => query.kinds.push(term),
                },
            }
        }
        query
    }

    /// The words that select what a filter does, whatever the time.
    pub(super) fn words_of(filter: &Filter) -> Vec<String> {
        let always = ["fault", "violation"].into_iter().filter(|_| !filter.kinds.is_empty());
        filter.kinds.iter().map(|kind| kind.as_str()).chain(always).map(str::to_owned).collect()
    }

    pub(super) fn matches(&self, log: &Log, index: usize) -> bool {
        let row = &log.rows[index];
        let holds = |term: &Term| match term {
            Term::Category(category) => row.category as usize == *category,
            Term::Kind(kind) => log.kind(row).is_some_and(|own| own == kind),
            Term::Site(lane) => row.lanes().any(|own| own == *lane),
            Term::Text(part) => {
                let (text, part) = (log.text(index).as_bytes(), part.as_bytes());
                part.is_empty()
                    || text.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part))
            }
        };
        (self.kinds.is_empty() || self.kinds.iter().any(holds))
            && (self.sites.is_empty() || self.sites.iter().any(holds))
            && self.texts.iter().all(holds)
            && !self.excluded.iter().any(holds)
    }
}
