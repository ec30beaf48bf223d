use std::io::{self, Write};

use backstay_actors::Service;
use backstay_actors::history::{Moment, Operation, Status, Timing};

use crate::check::Judgement;
use crate::check::linearizability::Call;
use crate::check::registers::{as_store_history, register_key, register_op};
use crate::jepsen::{Exported, write_edn};
use crate::schema::Part;

/// The clients' operations on any service, in the order that they were invoked.
pub trait History: std::any::Any {
    /// When each ran and how it ended.
    fn timings(&self) -> Box<dyn Iterator<Item = &Timing> + '_>;

    /// One operation in words.
    fn describe(&self, operation: usize) -> String;

    /// One operation's request, for a script.
    fn request(&self, operation: usize) -> Part;

    /// One operation's response in words, if it had one.
    fn response(&self, operation: usize) -> Option<String>;

    /// Whether it is linearizable, on a service that starts empty.
    fn judge_linearizable(&self) -> Judgement;

    /// Writes a Jepsen history that `check --model backstay` reads. Only the key-value store has one.
    fn write_edn(&self, out: &mut dyn Write) -> io::Result<()>;
}

impl<V: Service> History for Vec<Operation<V>> {
    fn timings(&self) -> Box<dyn Iterator<Item = &Timing> + '_> {
        Box::new(self.iter().map(|operation| &operation.timing))
    }

    fn describe(&self, operation: usize) -> String {
        self[operation].to_string()
    }

    fn request(&self, operation: usize) -> Part {
        Part::new(self[operation].request.clone())
    }

    fn response(&self, operation: usize) -> Option<String> {
        self[operation].response.as_ref().map(|response| format!("{response:?}"))
    }

    fn judge_linearizable(&self) -> Judgement {
        crate::check::judge_linearizable(self)
    }

    fn write_edn(&self, out: &mut dyn Write) -> io::Result<()> {
        let operations = as_store_history(self).ok_or_else(|| {
            io::Error::other("only a key-value protocol's history can be written as EDN")
        })?;
        let mut processes = rustc_hash::FxHashMap::default();
        let mut exported = Vec::with_capacity(operations.len());
        for operation @ Operation { timing, request, response } in operations {
            let key = register_key(request).ok_or_else(|| {
                io::Error::other(format!("{operation} has no form in a Jepsen history"))
            })?;
            let op = register_op(request, response.as_ref()).ok_or_else(|| {
                io::Error::other(format!("{operation} has an answer of the wrong sort"))
            })?;
            let ended = timing.ended.filter(|_| timing.status != Status::Unknown);
            let nanos = |moment: Moment| moment.time.elapsed().as_nanos();
            let next_process = processes.len() as u32;
            exported.push(Exported {
                process: *processes.entry(timing.id.session).or_insert(next_process),
                key: key.as_str(),
                call: Call { invoked: timing.invoked.tick, returned: ended.map(|at| at.tick), op },
                invoked_ns: nanos(timing.invoked),
                returned_ns: ended.map(nanos),
                refused: timing.status == Status::Failed,
            });
        }
        write_edn(out, &exported)
    }
}
