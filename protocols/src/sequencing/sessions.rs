use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use backstay_actors::kv::Answer;
use backstay_actors::{RequestId, Session};
use serde::{Deserialize, Serialize};

use super::Update;

/// The requests that must not be applied again.
///
/// A client that changes site can have its updates ordered against its own sequence, so the last
/// number of each session is not enough. Reads count as done, which keeps a healthy run to one run
/// of numbers a session.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Sessions(BTreeMap<Session, Done>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Done {
    /// In order, and never touching.
    runs: Vec<RangeInclusive<u32>>,
    last_answer: Option<(u32, Answer)>,
}

impl Sessions {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn contains(&self, id: RequestId) -> bool {
        self.0.get(&id.session).is_some_and(|done| {
            let index = done.runs.partition_point(|run| *run.end() < id.sequence);
            done.runs.get(index).is_some_and(|run| run.contains(&id.sequence))
        })
    }

    /// The answer to this request, if it is its session's latest update.
    pub(super) fn answer(&self, id: RequestId) -> Option<Answer> {
        let (sequence, answer) = self.0.get(&id.session)?.last_answer?;
        (sequence == id.sequence).then_some(answer)
    }

    pub(super) fn record(&mut self, update: &Update, answer: Answer) {
        let RequestId { session, sequence } = update.id;
        let done = self.0.entry(session).or_default();
        done.add(sequence - update.reads_before, sequence);
        if done.last_answer.is_none_or(|(last, _)| last < sequence) {
            done.last_answer = Some((sequence, answer));
        }
    }

    /// Takes what a discarded copy of an update knew about the reads before it.
    pub(super) fn record_reads(&mut self, update: &Update) {
        let RequestId { session, sequence } = update.id;
        if update.reads_before > 0 {
            self.0.entry(session).or_default().add(sequence - update.reads_before, sequence - 1);
        }
    }
}

impl Done {
    fn add(&mut self, first: u32, last: u32) {
        let from = self.runs.partition_point(|run| run.end() + 1 < first);
        let to = self.runs.partition_point(|run| *run.start() <= last + 1);
        if from == to {
            return self.runs.insert(from, first..=last);
        }
        self.runs[from] = first.min(*self.runs[from].start())..=last.max(*self.runs[to - 1].end());
        self.runs.drain(from + 1..to);
    }
}

#[cfg(test)]
mod tests {
    use backstay_actors::kv::Op;

    use super::*;

    #[test]
    fn updates_out_of_sequence_are_told_apart_and_end_as_one_run() {
        let session = Session { client: 0, lane: 0 };
        let id = |sequence| RequestId { session, sequence };
        let mut sessions = Sessions::default();
        let mut record = |sequence, reads_before| {
            let update = Update { id: id(sequence), op: Op::Delete("x".into()), reads_before };
            sessions.record(&update, Answer::Done);
            let done: Vec<_> = (1..=7).filter(|&number| sessions.contains(id(number))).collect();
            (done, sessions.0[&session].runs.len())
        };
        assert_eq!(record(6, 1), (vec![5, 6], 1));
        assert_eq!(record(1, 0), (vec![1, 5, 6], 2));
        assert_eq!(record(4, 2), (vec![1, 2, 3, 4, 5, 6], 1));
    }
}
