//! Pairs each invocation with its completion.

use std::ops::Range;

use clojure_reader::edn::Edn;
use rustc_hash::FxHashMap;

use super::Service;
use super::events::{self, Ending, Event, TYPES, word};
use super::services::Function;
use super::values::{ValueId, Values, abridge};
use crate::inputs::{InputError, Source, suggest};

/// Where an event is. Offsets also serve as ticks, since a file lists events in real-time order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub offset: u32,
    pub line: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Operation {
    pub process: ValueId,
    pub function: Function,
    pub key: ValueId,
    /// What it was asked to store, or what it read.
    pub value: ValueId,
    /// Whether its invocation carried two values.
    pub asked_with_pair: bool,
    /// The `:result` or `:found` of its completion.
    pub result: Option<ValueId>,
    pub ending: Ending,
    pub invoked: Position,
    pub completed: Option<Position>,
}

/// The operations in order of invocation.
pub(super) fn read(
    source: &Source,
    service: Service,
) -> Result<(Vec<Operation>, Values), InputError> {
    if u32::try_from(source.text.len()).is_err() {
        return Err(InputError::new(format!("{} is past the limit of 4 GiB", source.name)));
    }
    let mut pairing = Pairing {
        source,
        service,
        values: Values::new(),
        operations: Vec::new(),
        open: FxHashMap::default(),
        position: Position { offset: 0, line: 1 },
    };
    events::for_each(source, &mut |event, span| pairing.add(&event, span))?;
    Ok((pairing.operations, pairing.values))
}

struct Pairing<'a> {
    source: &'a Source,
    service: Service,
    values: Values,
    operations: Vec<Operation>,
    /// Each process's call that has not completed.
    open: FxHashMap<ValueId, usize>,
    position: Position,
}

impl Pairing<'_> {
    fn add(&mut self, event: &Event<'_>, span: Range<usize>) -> Result<(), InputError> {
        let source = self.source;
        let error = |message: String| source.error(span.clone(), message);
        let missing = |field: &str| error(format!("this event has no `{field}`"));
        let passed = &source.text.as_bytes()[self.position.offset as usize..span.start];
        self.position.line += passed.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.position.offset = span.start as u32;

        let process = event.process.ok_or_else(|| missing("process"))?;
        if word(process).is_some_and(|name| name.eq_ignore_ascii_case("nemesis")) {
            return Ok(());
        }
        let kind = event.kind.and_then(word).ok_or_else(|| missing("type"))?;
        let ending = look_up(kind, &TYPES).map_err(|hint| {
            error(format!("`{}` is not a type of event", abridge(kind))).hint(hint)
        })?;
        let name = event.function.and_then(word).ok_or_else(|| missing("f"))?;
        let function = look_up(name, self.service.functions()).map_err(|hint| {
            let message =
                format!("the {} model has no operation `{}`", self.service, abridge(name));
            error(message).hint(
                Service::offering(name).map_or(hint, |other| format!("the {other} model has it")),
            )
        })?;
        let mut store = |edn: Option<&Edn<'_>>| {
            edn.map(|edn| self.values.insert(edn)).transpose().map_err(error)
        };
        let process = store(Some(process))?.unwrap_or(Values::NIL);
        let (key, value) = (store(event.key)?, store(event.value)?);
        let result =
            store(if ending == Some(Ending::Failed) { event.found } else { event.result })?;
        let who = || format!("process {}", self.values.show(process));

        let Some(ending) = ending else {
            if let Some(earlier) = self.open.insert(process, self.operations.len()) {
                let line = self.operations[earlier].invoked.line;
                return Err(error(format!("{} still has a call open, from line {line}", who())));
            }
            self.operations.push(Operation {
                process,
                function,
                key: key.unwrap_or(Values::NIL),
                value: value.unwrap_or(Values::NIL),
                asked_with_pair: value.is_some_and(|value| self.values.pair(value).is_some()),
                result: None,
                ending: Ending::Unknown,
                invoked: self.position,
                completed: None,
            });
            return Ok(());
        };
        let place = self.open.remove(&process);
        let place = place.ok_or_else(|| error(format!("{} has no call to complete", who())))?;
        let operation = &mut self.operations[place];
        let has_other_key = key.is_some_and(|key| key != operation.key && key != Values::NIL);
        if operation.function != function || has_other_key {
            let line = operation.invoked.line;
            return Err(error(format!("this is not the call that {} made on line {line}", who())));
        }
        if ending == Ending::Ok && function.is_read() {
            operation.value = value.ok_or_else(|| missing("value"))?;
        } else if ending == Ending::Ok && operation.value == Values::NIL {
            operation.value = value.unwrap_or(Values::NIL);
        }
        (operation.ending, operation.result) = (ending, result);
        operation.completed = Some(self.position);
        Ok(())
    }
}

/// What a name stands for, or else a hint.
fn look_up<T: Copy>(name: &str, known: &[(&str, T)]) -> Result<T, String> {
    let found = known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|&(_, meaning)| meaning).ok_or_else(|| suggest(name, known.iter().map(|it| it.0)))
}
