//! The names in a latency file, and how a user's spelling is matched to them.

use rustc_hash::FxHashMap;

use crate::inputs::{InputError, suggest};

#[derive(Debug, Default)]
pub(super) struct Regions {
    names: Vec<String>,
    exact: FxHashMap<String, usize>,
    loose: FxHashMap<String, Vec<usize>>,
}

impl Regions {
    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    /// The index of a name in a table, where `Oslo` in one cell is `OSLO` in another.
    pub(super) fn intern(&mut self, name: &str) -> usize {
        let known = self.exact.get(name).or_else(|| self.loose.get(&loosen(name))?.first());
        match known {
            Some(&index) => index,
            None => self.add(name.to_owned(), &[]),
        }
    }

    /// Adds a region that also answers to some other names, which it may share.
    pub(super) fn add(&mut self, name: String, aliases: &[&str]) -> usize {
        let index = self.names.len();
        for spelling in aliases.iter().copied().chain([name.as_str()]) {
            let sharers = self.loose.entry(loosen(spelling)).or_default();
            if sharers.last() != Some(&index) {
                sharers.push(index);
            }
        }
        self.exact.insert(name.clone(), index);
        self.names.push(name);
        index
    }

    pub(super) fn find(&self, name: &str, file: &str) -> Result<usize, InputError> {
        const LISTED: usize = 12;

        if let Some(&index) = self.exact.get(name) {
            return Ok(index);
        }
        match self.loose.get(&loosen(name)).map(Vec::as_slice) {
            Some(&[index]) => Ok(index),
            Some(several) => {
                let names = several.iter().take(LISTED).map(|&at| format!("`{}`", self.names[at]));
                let choices = names.collect::<Vec<_>>().join(", ");
                Err(InputError::new(format!("{file} has {} nodes called `{name}`", several.len()))
                    .hint(format!("pick one by its full name, with the node id: {choices}")))
            }
            None => Err(InputError::new(format!("{file} has no region `{name}`"))
                .hint(suggest(name, &self.names))),
        }
    }
}

fn loosen(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).collect()
}
