//! Faults, and when they happen. These types are the syntax of a scenario's `faults:`.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use smol_str::SmolStr;

use crate::{Duration, Offset};

/// Whom a fault concerns: a site, a client, a region or group, `"*"` for all, `"@role"` for the
/// latest site to take that role, or `"@trigger"` for the site where `when` matched.
pub type Target = SmolStr;

/// The target that stands for every site.
pub const EVERY_SITE: &str = "*";
/// The target that stands for the site where the trigger matched.
pub const TRIGGER_SITE: &str = "@trigger";

/// A fault with its start and its end.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scripted {
    /// When it starts or, with `when` or `mtbf`, when the wait for it begins.
    pub at: Option<Duration>,
    /// The event that starts it, as soon as the handler concerned returns.
    pub when: Option<Trigger>,
    /// A delay between that event and the start.
    pub after: Option<Duration>,
    /// Makes it recur at random, with this mean time from each repair to the next failure.
    pub mtbf: Option<Duration>,
    /// What goes wrong.
    pub fault: Fault,
    /// How long it lasts. With neither this nor `mttr`, it never ends.
    pub lasting: Option<Duration>,
    /// Makes its length random, with this mean.
    pub mttr: Option<Duration>,
}

impl Scripted {
    /// A fault from the start of the run to its end.
    pub fn new(fault: Fault) -> Self {
        Self { at: None, when: None, after: None, mtbf: None, fault, lasting: None, mttr: None }
    }

    /// Starts it at this time.
    #[must_use]
    pub fn at(self, time: Duration) -> Self {
        Self { at: Some(time), ..self }
    }

    /// Starts it on this event.
    #[must_use]
    pub fn when(self, trigger: Trigger) -> Self {
        Self { when: Some(trigger), ..self }
    }

    /// Ends it after this long.
    #[must_use]
    pub fn lasting(self, length: Duration) -> Self {
        Self { lasting: Some(length), ..self }
    }
}

/// An event that starts a fault. Fields that are left out match anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trigger {
    /// A message leaves its sender.
    Sent(MessagePattern),
    /// A message has been handled by its receiver.
    Delivered(MessagePattern),
    /// A site makes a note that contains `text`.
    Note(NotePattern),
    /// A site takes a role.
    Role(RolePattern),
    /// A site begins a sync, so its latest writes are not yet durable.
    Syncing(SyncPattern),
}

/// The message that a trigger waits for.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MessagePattern {
    /// Its sender.
    pub from: Option<Target>,
    /// Its receiver.
    pub to: Option<Target>,
    /// Its kind.
    pub message: Option<SmolStr>,
    /// Which match, from 1.
    pub nth: Option<u32>,
}

/// The note that a trigger waits for.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotePattern {
    /// The site that makes it.
    pub site: Option<Target>,
    /// Part of its text.
    pub text: Option<String>,
    /// Which match, from 1.
    pub nth: Option<u32>,
}

/// The change of role that a trigger waits for.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RolePattern {
    /// The site that changes.
    pub site: Option<Target>,
    /// Its new role.
    pub role: Option<SmolStr>,
    /// Which match, from 1.
    pub nth: Option<u32>,
}

/// The sync that a trigger waits for.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SyncPattern {
    /// The site that syncs.
    pub site: Option<Target>,
    /// Which match, from 1.
    pub nth: Option<u32>,
}

/// The messages that a fault acts on, as they leave.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tampering {
    /// Their sender.
    pub from: Option<Target>,
    /// Their receiver.
    pub to: Option<Target>,
    /// Their kind.
    pub message: Option<SmolStr>,
    /// The first match to act on, from 1. Without `count`, it is also the last.
    pub nth: Option<u32>,
    /// How many to act on. The fault then ends.
    pub count: Option<u32>,
    /// The probability of acting on each.
    pub chance: Option<f64>,
    /// How much later a delayed message, or the copy of a duplicated one, arrives.
    pub by: Option<Duration>,
}

/// What is slow: a `site`, a `disk`, or the links `from` and `to`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slowness {
    /// The site that takes longer over each message.
    pub site: Option<Target>,
    /// The site whose syncs take longer.
    pub disk: Option<Target>,
    /// The near end of the slow links.
    pub from: Option<Target>,
    /// The far end of the slow links.
    pub to: Option<Target>,
    /// How much longer.
    pub by: Option<Duration>,
}

/// Something that goes wrong. Overlapping faults compose: ending one never ends another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Fault {
    /// The process dies. Written records remain, but unsynced ones stay unsynced.
    Crash(Target),
    /// As `Crash`, and only a seeded prefix of the unsynced records survives.
    PowerLoss(Target),
    /// As `Crash`, with an empty disk.
    Wipe(Target),
    /// Nothing runs. Messages and timers wait.
    Pause(Target),
    /// No message passes between groups. Sites that are not listed form one more group.
    Partition(Vec<Vec<Target>>),
    /// No message passes between the target and the rest.
    Isolate(Target),
    /// No message passes in one direction.
    Cut {
        /// The senders.
        from: Target,
        /// The receivers.
        to: Target,
    },
    /// Messages are lost.
    Drop(Tampering),
    /// Messages arrive late.
    Delay(Tampering),
    /// Messages arrive twice.
    Duplicate(Tampering),
    /// A link, a site or a disk takes longer.
    Slow(Slowness),
    /// A clock is wrong.
    Skew {
        /// Its site.
        site: Target,
        /// How far the wall clock jumps. It jumps back when the fault ends.
        #[serde(default)]
        offset: Offset,
        /// How much faster it runs, timers included: 0.01 gains one second in a hundred.
        #[serde(default)]
        drift: f64,
    },
}

/// A kind of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum FaultKind {
    Crash,
    PowerLoss,
    Wipe,
    Pause,
    Partition,
    Isolate,
    Cut,
    Drop,
    Delay,
    Duplicate,
    Slow,
    Skew,
}

impl FaultKind {
    /// Every kind, in the order of [`Fault`]'s variants.
    pub const ALL: [Self; 12] = [
        Self::Crash,
        Self::PowerLoss,
        Self::Wipe,
        Self::Pause,
        Self::Partition,
        Self::Isolate,
        Self::Cut,
        Self::Drop,
        Self::Delay,
        Self::Duplicate,
        Self::Slow,
        Self::Skew,
    ];

    /// Whether it ends the site's process.
    pub fn kills(self) -> bool {
        matches!(self, Self::Crash | Self::PowerLoss | Self::Wipe)
    }
}

impl Trigger {
    /// Which match starts the fault, from 1.
    pub fn nth(&self) -> u32 {
        let (Self::Sent(MessagePattern { nth, .. })
        | Self::Delivered(MessagePattern { nth, .. })
        | Self::Note(NotePattern { nth, .. })
        | Self::Role(RolePattern { nth, .. })
        | Self::Syncing(SyncPattern { nth, .. })) = self;
        nth.unwrap_or(1)
    }
}

impl Tampering {
    /// How many messages it acts on before it ends, unless it goes on.
    pub(crate) fn quota(&self) -> Option<u32> {
        self.count.or(self.nth.map(|_| 1))
    }
}

impl Fault {
    /// Its kind.
    pub fn kind(&self) -> FaultKind {
        FaultKind::ALL[crate::variant_index(self)]
    }

    /// The messages that it acts on, if it is a `Drop`, a `Delay` or a `Duplicate`.
    pub fn tampering(&self) -> Option<&Tampering> {
        match self {
            Self::Drop(which) | Self::Delay(which) | Self::Duplicate(which) => Some(which),
            _ => None,
        }
    }

    /// The sites that it strikes, unless it acts on messages.
    pub fn victim(&self) -> Option<&Target> {
        match self {
            Self::Crash(site) | Self::PowerLoss(site) | Self::Wipe(site) | Self::Pause(site) => {
                Some(site)
            }
            Self::Skew { site, .. } => Some(site),
            Self::Slow(slow) => slow.site.as_ref().or(slow.disk.as_ref()),
            _ => None,
        }
    }

    /// Everyone that it names.
    pub fn targets_mut(&mut self) -> Vec<&mut Target> {
        match self {
            Self::Crash(site)
            | Self::PowerLoss(site)
            | Self::Wipe(site)
            | Self::Pause(site)
            | Self::Isolate(site)
            | Self::Skew { site, .. } => vec![site],
            Self::Partition(groups) => groups.iter_mut().flatten().collect(),
            Self::Cut { from, to } => vec![from, to],
            Self::Drop(which) | Self::Delay(which) | Self::Duplicate(which) => {
                which.from.iter_mut().chain(&mut which.to).collect()
            }
            Self::Slow(Slowness { site, disk, from, to, .. }) => {
                [site, disk, from, to].into_iter().flatten().collect()
            }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let link = |from: &Option<Target>, to: &Option<Target>| {
            let [from, to] = [from, to].map(|end| end.as_deref().unwrap_or(EVERY_SITE));
            format!("{from} -> {to}")
        };
        let mut details = Vec::new();
        match self {
            Self::Crash(site)
            | Self::PowerLoss(site)
            | Self::Wipe(site)
            | Self::Pause(site)
            | Self::Isolate(site) => details.push(site.to_string()),
            Self::Partition(groups) => {
                let groups: Vec<_> = groups.iter().map(|group| group.join(", ")).collect();
                details.push(groups.join(" | "));
            }
            Self::Cut { from, to } => details.push(format!("{from} -> {to}")),
            Self::Drop(which) | Self::Delay(which) | Self::Duplicate(which) => {
                details.push(link(&which.from, &which.to));
                details.extend(which.message.iter().map(SmolStr::to_string));
                details.extend(which.nth.map(|nth| format!("number {nth}")));
                details.extend(which.count.map(|count| format!("at most {count}")));
                details.extend(which.chance.map(|chance| format!("chance {chance}")));
                details.extend(which.by.map(|by| format!("by {by}")));
            }
            Self::Slow(slow) => {
                details.push(match (&slow.site, &slow.disk) {
                    (Some(site), _) => site.to_string(),
                    (None, Some(site)) => format!("{site}'s disk"),
                    (None, None) => link(&slow.from, &slow.to),
                });
                details.extend(slow.by.map(|by| format!("by {by}")));
            }
            Self::Skew { site, offset, drift } => {
                details.push(site.to_string());
                details.extend((*offset != Offset::ZERO).then(|| format!("offset {offset}")));
                details.extend((*drift != 0.0).then(|| format!("drift {drift}")));
            }
        }
        write!(f, "{:?}({})", self.kind(), details.join(", "))
    }
}
