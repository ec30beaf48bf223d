//! Load sharing: each job goes to the worker with the least work, and moves if that worker leaves.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use backstay_actors::{Key, Problem, Service, Turn, Workload, random};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::refusals::{at_least, share};

/// The workers, and the jobs that are not finished.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dispatcher {
    loads: Loads,
    jobs: BTreeMap<u64, Job>,
}

/// The cost of all each worker's jobs.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Loads {
    by_worker: BTreeMap<Key, u64>,
    least_first: BTreeSet<(u64, Key)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Job {
    cost: u32,
    /// None only while there are no workers.
    worker: Option<Key>,
}

/// A request. Clients number their own jobs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Op {
    /// Adds a worker, which takes any jobs that had none.
    Join(Key),
    /// Removes a worker, and shares out its jobs.
    Leave(Key),
    /// Adds a job, unless one of this number is there.
    Submit { job: u64, cost: u32 },
    /// Asks where a job is.
    Locate(u64),
    /// Removes a job, and answers with where it was.
    Finish(u64),
}

/// A response.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The job is with this worker.
    On(Key),
    /// The job waits for a worker to join.
    Queued,
    /// The worker joined or left, and this many jobs moved.
    Moved(usize),
    /// There is no such job or worker.
    Unknown,
}

impl Loads {
    fn join(&mut self, worker: &Key) {
        let load = *self.by_worker.entry(worker.clone()).or_default();
        self.least_first.insert((load, worker.clone()));
    }

    /// Returns whether there was such a worker.
    fn leave(&mut self, worker: &Key) -> bool {
        let load = self.by_worker.remove(worker);
        load.is_some_and(|load| self.least_first.remove(&(load, worker.clone())))
    }

    fn change(&mut self, worker: &Key, by: i64) {
        let Some(load) = self.by_worker.get_mut(worker) else { return };
        self.least_first.remove(&(*load, worker.clone()));
        *load = load.saturating_add_signed(by);
        self.least_first.insert((*load, worker.clone()));
    }

    fn assign(&mut self, job: &mut Job) {
        job.worker = self.least_first.first().map(|(_, worker)| worker.clone());
        job.worker.iter().for_each(|worker| self.change(worker, job.cost.into()));
    }
}

impl std::fmt::Debug for Loads {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.by_worker.fmt(f)
    }
}

impl Dispatcher {
    fn share_out(&mut self, from: Option<&Key>) -> Answer {
        let jobs = self.jobs.values_mut().filter(|job| job.worker.as_ref() == from);
        let mut moved = 0;
        for job in jobs {
            self.loads.assign(job);
            moved += 1;
        }
        Answer::Moved(moved)
    }
}

impl Job {
    fn place(&self) -> Answer {
        self.worker.clone().map_or(Answer::Queued, Answer::On)
    }
}

impl Service for Dispatcher {
    type Request = Op;
    type Response = Answer;
    type Workload = Mix;

    fn apply(&mut self, op: &Op) -> Answer {
        match op {
            Op::Join(worker) => {
                self.loads.join(worker);
                self.share_out(None)
            }
            Op::Leave(worker) => match self.loads.leave(worker) {
                true => self.share_out(Some(worker)),
                false => Answer::Unknown,
            },
            &Op::Submit { job, cost } => {
                let assigned = || {
                    let mut job = Job { cost, worker: None };
                    self.loads.assign(&mut job);
                    job
                };
                self.jobs.entry(job).or_insert_with(assigned).place()
            }
            Op::Locate(job) => self.jobs.get(job).map_or(Answer::Unknown, Job::place),
            Op::Finish(job) => {
                let Some(job) = self.jobs.remove(job) else { return Answer::Unknown };
                job.worker.iter().for_each(|it| self.loads.change(it, -i64::from(job.cost)));
                job.place()
            }
        }
    }

    fn is_read(op: &Op) -> bool {
        matches!(op, Op::Locate(_))
    }

    fn size(&self) -> usize {
        self.loads.by_worker.len() + self.jobs.len()
    }

    fn admits(op: &Op) -> Result<(), Problem> {
        match op {
            Op::Submit { cost: 0, .. } => {
                Err(Problem::new("", "a job with no cost adds no load", "give it at least 1"))
            }
            _ => Ok(()),
        }
    }
}

/// Clients that submit and finish jobs, while the workers, one for each key, come and go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// How many unfinished jobs each client keeps.
    pub jobs: u32,
    /// The share of requests by which a worker joins or leaves.
    pub churn: f64,
}

impl Default for Mix {
    fn default() -> Self {
        Self { jobs: 3, churn: 0.2 }
    }
}

impl Workload<Dispatcher> for Mix {
    type Memory = VecDeque<u64>;

    fn next(&self, open: &mut VecDeque<u64>, turn: &mut Turn) -> Op {
        if random::chance(&mut turn.random, self.churn) {
            let worker = turn.key();
            return if turn.random.random() { Op::Join(worker) } else { Op::Leave(worker) };
        }
        match open.front().copied() {
            Some(oldest) if turn.random.random_ratio(1, 5) => Op::Locate(oldest),
            Some(oldest) if open.len() >= self.jobs as usize => {
                open.pop_front();
                Op::Finish(oldest)
            }
            _ => {
                open.push_back(turn.unique as u64);
                Op::Submit { job: turn.unique as u64, cost: turn.random.random_range(1..10) }
            }
        }
    }

    fn validate(&self) -> Result<(), Problem> {
        at_least("jobs", self.jobs, 1)?;
        share("churn", self.churn)
    }
}
