//! What the user can ask for, and how it is typed after `:`.

use std::path::PathBuf;

use backstay_actors::Duration;
use backstay_actors::fault::FaultKind;
use backstay_scenarios::inputs::suggest;

use super::log::Lane;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Command {
    Move(Motion),
    Search(Vec<String>),
    Filter(Vec<String>),
    /// Adds a breakpoint, removes an equal one, or with no words removes all.
    Break(Vec<String>),
    ToggleFocus,
    TogglePast,
    TogglePlay,
    Faster(bool),
    /// Events a second.
    Speed(f64),
    /// Shows this site's state, or with none that of each event's site.
    Pin(Option<Lane>),
    PinNamed(String),
    PinNext(Direction),
    PickMessage,
    Panel(usize),
    NextPanel(Direction),
    ScrollPanels(Direction),
    WhatIf(WhatIf),
    Undo,
    Write(Output),
    /// Opens the prompt with this text.
    Prompt(String),
    Help,
    Cancel,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Motion {
    /// By this many of the rows that show.
    Rows(isize),
    To(usize),
    Site(Direction),
    Beat(Direction),
    Time(Duration),
    Fault(Direction),
    Match(Direction),
    Breakpoint(Direction),
    Cause,
    Violation,
    End,
}

/// A fault to add at the cursor.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct WhatIf {
    pub(super) kind: FaultKind,
    pub(super) sites: Vec<String>,
    pub(super) length: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Output {
    Scenario(PathBuf),
    Diagram(PathBuf),
}

/// Each fault's word, and how many sites it names; `None` for one or more.
const FAULTS: [(&str, FaultKind, Option<usize>); 10] = [
    ("drop", FaultKind::Drop, Some(0)),
    ("delay", FaultKind::Delay, Some(0)),
    ("duplicate", FaultKind::Duplicate, Some(0)),
    ("crash", FaultKind::Crash, Some(1)),
    ("powerloss", FaultKind::PowerLoss, Some(1)),
    ("wipe", FaultKind::Wipe, Some(1)),
    ("pause", FaultKind::Pause, Some(1)),
    ("isolate", FaultKind::Isolate, Some(1)),
    ("cut", FaultKind::Cut, Some(2)),
    ("partition", FaultKind::Partition, None),
];
const OTHER_WORDS: [&str; 10] =
    ["goto", "search", "filter", "break", "speed", "site", "undo", "save", "export", "quit"];

impl Command {
    /// Reads a line from the prompt. Words are quoted as in a shell.
    pub(super) fn parse(line: &str) -> Result<Self, String> {
        let mut words = shlex::split(line).ok_or("a quote is still open")?;
        if words.is_empty() {
            return Ok(Self::Cancel);
        }
        let verb = words.remove(0).to_lowercase();
        let only = |what: &str| match &words[..] {
            [word] => Ok(word.clone()),
            _ => Err(format!("`{verb}` takes {what}")),
        };
        Ok(match &verb[..] {
            "goto" => Self::Move(Motion::Time(only("one time")?.parse()?)),
            "search" => Self::Search(words),
            "filter" => Self::Filter(words),
            "break" => Self::Break(words),
            "speed" => match only("one number")?.parse() {
                Ok(speed) if (0.1..=1e6).contains(&speed) => Self::Speed(speed),
                _ => return Err("a speed is from 0.1 to 1000000 events a second".into()),
            },
            "site" if words.is_empty() => Self::Pin(None),
            "site" => Self::PinNamed(only("one name")?),
            "undo" => Self::Undo,
            "save" => Self::Write(Output::Scenario(only("one file name")?.into())),
            "export" => Self::Write(Output::Diagram(only("one file name")?.into())),
            "quit" | "q" => Self::Quit,
            _ => Self::WhatIf(WhatIf::parse(&verb, words)?),
        })
    }
}

impl WhatIf {
    fn parse(verb: &str, mut sites: Vec<String>) -> Result<Self, String> {
        let known = FAULTS.iter().map(|fault| fault.0).chain(OTHER_WORDS);
        let Some(&(_, kind, count)) = FAULTS.iter().find(|fault| fault.0 == verb) else {
            return Err(format!("unknown command `{verb}`; {}", suggest(verb, known)));
        };
        let has_length = match count {
            Some(count) => sites.len() > count,
            None => sites.last().is_some_and(|last| last.parse::<Duration>().is_ok()),
        };
        let length = sites.pop_if(|_| has_length).map(|word| word.parse()).transpose()?;
        if count.map_or(sites.is_empty(), |count| sites.len() != count) {
            let names = count.map_or("SITE...".to_owned(), |count| "SITE ".repeat(count));
            return Err(format!("write `{verb} {} [TIME]`", names.trim()));
        }
        Ok(Self { kind, sites, length })
    }
}
