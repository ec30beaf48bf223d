//! A tree of names, which tells the host that stores each file.
//!
//! A binding covers all that lies below its path, until a deeper one takes over. So the top of the
//! tree can hand a whole branch to another host.

use std::collections::BTreeMap;

use backstay_actors::{Key, Problem, Service, Turn, Workload, random};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::refusals::share;

/// The host of each bound path. Paths are names joined by `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Directory(BTreeMap<Key, Key>);

/// A request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// Binds a path to a host, unless it is bound already.
    Bind(Key, Key),
    /// Removes a path's own binding.
    Unbind(Key),
    /// Moves a path's binding and all below it to a path that has none, in one step.
    Rename(Key, Key),
    /// Finds the binding of a path, or the nearest above it.
    Lookup(Key),
    /// Lists the bound paths at and below a path.
    List(Key),
}

/// A response.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The change took effect.
    Done,
    /// The path is in use.
    Taken,
    /// Nothing is bound there.
    Missing,
    /// This host has the file.
    At(Key),
    /// The paths, in order.
    Paths(Vec<Key>),
}

impl Directory {
    fn branch<'a>(&'a self, root: &'a Key) -> impl Iterator<Item = &'a Key> {
        let alike = self.0.range(root..).map_while(|(path, _)| {
            path.as_str().strip_prefix(root.as_str()).map(|rest| (path, rest))
        });
        alike.filter(|(_, rest)| rest.is_empty() || rest.starts_with('/')).map(|(path, _)| path)
    }

    fn rename(&mut self, from: &Key, to: &Key) -> Answer {
        let paths: Vec<Key> = self.branch(from).cloned().collect();
        if paths.is_empty() {
            return Answer::Missing;
        } else if self.branch(to).next().is_some() {
            return Answer::Taken;
        }
        let moved = paths.iter().filter_map(|path| {
            let renamed = [to.as_str(), &path.as_str()[from.as_str().len()..]].concat();
            Some((Key::from(&*renamed), self.0.remove(path)?))
        });
        let moved: Vec<_> = moved.collect();
        self.0.extend(moved);
        Answer::Done
    }
}

impl Service for Directory {
    type Request = Op;
    type Response = Answer;
    type Workload = Mix;

    fn apply(&mut self, op: &Op) -> Answer {
        match op {
            Op::Bind(path, _) if self.0.contains_key(path) => Answer::Taken,
            Op::Bind(path, host) => {
                self.0.insert(path.clone(), host.clone());
                Answer::Done
            }
            Op::Unbind(path) => self.0.remove(path).map_or(Answer::Missing, |_| Answer::Done),
            Op::Rename(from, to) => self.rename(from, to),
            Op::Lookup(path) => {
                let mut upwards = std::iter::successors(Some(path.as_str()), |path| {
                    Some(path.rsplit_once('/')?.0)
                });
                let host = upwards.find_map(|path| self.0.get(&path.into()));
                host.cloned().map_or(Answer::Missing, Answer::At)
            }
            Op::List(path) => Answer::Paths(self.branch(path).cloned().collect()),
        }
    }

    fn is_read(op: &Op) -> bool {
        matches!(op, Op::Lookup(_) | Op::List(_))
    }

    fn size(&self) -> usize {
        self.0.len()
    }

    fn admits(op: &Op) -> Result<(), Problem> {
        let paths = match op {
            Op::Rename(from, to) => [from, to],
            Op::Bind(path, _) | Op::Unbind(path) | Op::Lookup(path) | Op::List(path) => [path; 2],
        };
        match paths.into_iter().find(|path| path.as_str().split('/').any(str::is_empty)) {
            Some(path) => {
                let hint = "join names with single slashes, as in `maps/europe`";
                Err(Problem::new("", format!("the path `{path}` has an empty name"), hint))
            }
            None => Ok(()),
        }
    }
}

/// Clients that work on a branch for each key, with three files in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// The share of requests that change nothing.
    pub reads: f64,
}

impl Default for Mix {
    fn default() -> Self {
        Self { reads: 0.6 }
    }
}

impl Workload<Directory> for Mix {
    type Memory = ();

    fn next(&self, (): &mut (), turn: &mut Turn) -> Op {
        let (branch, other) = (turn.key(), turn.key());
        let path = match turn.random.random_range(0..4) {
            0 => branch.clone(),
            file => Key::from(&*format!("{branch}/f{file}")),
        };
        match (random::chance(&mut turn.random, self.reads), turn.random.random_range(0..5)) {
            (true, 0) => Op::List(branch),
            (true, _) => Op::Lookup(path),
            (false, 0) => Op::Rename(branch, other),
            (false, 1 | 2) => Op::Unbind(path),
            (false, _) => Op::Bind(path, Key::from(&*format!("host{}", turn.client))),
        }
    }

    fn validate(&self) -> Result<(), Problem> {
        share("reads", self.reads)
    }
}
