use std::io::{self, Write};

use clojure_reader::edn::Edn;
use rustc_hash::FxHashMap;

use crate::check::linearizability::{Call, CasOutcome, RegisterOp};

/// One operation of a run, to be written out.
#[derive(Clone, Copy, Debug)]
pub struct Exported<'a> {
    /// The client. It has one call open at a time, but may go on after an unknown one.
    pub process: u32,
    /// The register that it acts on.
    pub key: &'a str,
    /// The call, with distinct ticks.
    pub call: Call<RegisterOp>,
    /// The time of the invocation.
    pub invoked_ns: u64,
    /// The time of the return, or of giving up.
    pub returned_ns: Option<u64>,
    /// Whether it is known to have had no effect.
    pub refused: bool,
}

/// Writes a history as EDN, one event a line, in the form that `check --model backstay` reads.
pub fn write_edn(out: &mut dyn Write, operations: &[Exported<'_>]) -> io::Result<()> {
    if operations.is_empty() {
        return writeln!(out, "[]");
    }
    let mut events = Vec::with_capacity(2 * operations.len());
    for (place, operation) in operations.iter().enumerate() {
        events.push((operation.call.invoked, false, place));
        events.extend(operation.call.returned.map(|tick| (tick, true, place)));
    }
    events.sort();

    // Jepsen retires a process whose call is unknown, and adds the number of clients to its id.
    let clients = operations.iter().map(|it| u64::from(it.process) + 1).max().unwrap_or(0);
    let mut ids = FxHashMap::default();
    let mut unknown = FxHashMap::default();
    let mut writer = Writer { out, index: 0, now_ns: 0 };
    for (_, is_return, place) in events {
        let operation = &operations[place];
        let id = ids.entry(operation.process).or_insert(u64::from(operation.process));
        if is_return {
            writer.completion(*id, operation, u64::MAX)?;
            continue;
        }
        if let Some(earlier) = unknown.remove(&operation.process) {
            writer.completion(*id, &operations[earlier], operation.invoked_ns)?;
            *id += clients;
        }
        writer.invocation(*id, operation)?;
        if operation.call.returned.is_none() {
            unknown.insert(operation.process, place);
        }
    }
    let mut last: Vec<_> = unknown.into_values().collect();
    last.sort_unstable();
    last.into_iter().try_for_each(|place| {
        writer.completion(ids[&operations[place].process], &operations[place], u64::MAX)
    })
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    index: u64,
    now_ns: u64,
}

impl Writer<'_> {
    fn invocation(&mut self, process: u64, operation: &Exported<'_>) -> io::Result<()> {
        self.open("invoke", process, operation)?;
        self.close(operation.invoked_ns)
    }

    fn completion(&mut self, process: u64, operation: &Exported<'_>, by_ns: u64) -> io::Result<()> {
        let op = operation.call.op;
        let kind = match (operation.call.returned, op) {
            _ if operation.refused => "fail",
            (None, _) => "info",
            (_, RegisterOp::Cas { outcome: CasOutcome::Found(_), .. }) => "fail",
            _ => "ok",
        };
        self.open(kind, process, operation)?;
        match op {
            _ if operation.refused => write!(self.out, ", :error :refused")?,
            RegisterOp::Add { result: Some(result), .. }
            | RegisterOp::Multiply { result: Some(result), .. } => {
                write!(self.out, ", :result {result}")?;
            }
            RegisterOp::Cas { outcome: CasOutcome::Found(found), .. } if kind == "fail" => {
                write!(self.out, ", :found {}", edn(found))?;
            }
            RegisterOp::Cas { outcome: CasOutcome::Unknown, .. } if kind == "ok" => {
                write!(self.out, ", :result :unknown")?;
            }
            _ => {}
        }
        self.close(operation.returned_ns.map_or(0, |time| time.min(by_ns)))
    }

    fn open(&mut self, kind: &str, process: u64, operation: &Exported<'_>) -> io::Result<()> {
        let (function, value) = match operation.call.op {
            RegisterOp::Read(seen) => ("read", edn(seen.filter(|_| kind == "ok"))),
            RegisterOp::Write(value) => ("write", edn(value)),
            RegisterOp::Add { amount, .. } => ("add", Edn::Int(amount)),
            RegisterOp::Multiply { factor, .. } => ("multiply", Edn::Int(factor)),
            RegisterOp::Cas { expected, new, .. } => {
                ("cas", Edn::Vector(vec![edn(expected), Edn::Int(new)]))
            }
        };
        let key = Edn::Str(operation.key.into());
        write!(
            self.out,
            "{{:process {process}, :type :{kind}, :f :{function}, :key {key}, :value {value}"
        )
    }

    fn close(&mut self, time_ns: u64) -> io::Result<()> {
        self.now_ns = self.now_ns.max(time_ns);
        self.index += 1;
        writeln!(self.out, ", :time {}, :index {}}}", self.now_ns, self.index - 1)
    }
}

fn edn(value: Option<i64>) -> Edn<'static> {
    value.map_or(Edn::Nil, Edn::Int)
}
