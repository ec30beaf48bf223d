//! What sites say to each other.

use std::fmt;
use std::sync::Arc;

use backstay_actors::{Key, RequestId, SiteId};
use serde::{Deserialize, Serialize};

use super::view::{Domain, Lead};
use super::{FragmentId, Holding, Location, Op};

/// A message between sites.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    /// A question about the fragments that a search has yet to resolve.
    Ask(Box<Ask>),
    /// The answer to a repeated `Ask` whose search goes on.
    Working(u64),
    /// What came of an `Ask`.
    Tell(Box<Tell>),
    /// A client's change, on its way to the owner's registrar.
    Change(Box<Change>),
    /// The registrar's order to store a replica.
    Store { fragment: FragmentId, serial: u64, holding: Holding },
    /// Its order to send a replica to another site.
    Ship { fragment: FragmentId, serial: u64, to: SiteId },
    /// That replica.
    Replica { fragment: FragmentId, serial: u64, holding: Holding },
    /// Its order to delete a replica.
    Delete { fragment: FragmentId, serial: u64 },
    /// The order is carried out.
    Stored { fragment: FragmentId, serial: u64 },
    /// A change to a description.
    Describe(Box<Notice>),
    /// A new snapshot for a shadow.
    Refresh(Box<Notice>),
    /// Either of those is on disk. A gateway passes this on to `sender`.
    Noted { fragment: FragmentId, serial: u64, by: Subscriber, sender: SiteId },
}

/// A question.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ask {
    pub(super) ticket: u64,
    pub(super) question: Question,
    pub(super) fragments: Vec<FragmentId>,
    /// How many further questions it may cause.
    pub(super) budget: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Question {
    /// What do you hold, or know?
    Consult,
    /// The same, and who are your other neighbours?
    Explore,
    /// Does this H-Set have them? Any other gateway passes the question on.
    Interrogate(Domain),
    /// Does any H-Set have them?
    Exhaust,
    /// Does this H-Set, or one within it?
    Descend(Key),
}

/// An answer. It denies, within the scope of the question, each fragment that it does not locate.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tell {
    pub(super) ticket: u64,
    /// Each with its owner, unless it is incomplete.
    pub(super) findings: Vec<(FragmentId, Location, Option<Domain>)>,
    pub(super) leads: Vec<(FragmentId, Lead)>,
    pub(super) n_sets: Vec<Arc<[SiteId]>>,
    pub(super) spent: u32,
}

/// A client's change.
#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
    pub(super) id: RequestId,
    pub(super) op: Op,
    pub(super) owner: Domain,
    pub(super) is_remote: bool,
}

/// A fragment's present state, as far as the receiver may know it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub(super) fragment: FragmentId,
    pub(super) serial: u64,
    pub(super) owner: Domain,
    pub(super) to: Subscriber,
    pub(super) exists: bool,
    /// Only for the owner's own sites.
    pub(super) holders: Vec<SiteId>,
    /// Only for shadows.
    pub(super) holding: Option<Holding>,
}

/// One that a registrar keeps informed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subscriber {
    /// A local site that has the description.
    Keeper(SiteId),
    /// A remote H-Set that has it.
    Describer(Domain),
    /// A remote H-Set that has a shadow.
    Shadower(Domain),
}

/// A site's timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// The question with this ticket has had no answer.
    Silence(u64),
    /// A registrar's orders or notices about this fragment have had none.
    Resend(FragmentId),
    /// A sync completed.
    Synced,
}

impl Message {
    /// The addresses that it names, and so teaches its receiver.
    pub(super) fn addresses(&self, out: &mut Vec<SiteId>) {
        match self {
            Self::Ask(ask) => {
                if let Question::Interrogate(domain) = &ask.question {
                    out.extend(&*domain.gateway);
                }
            }
            Self::Tell(tell) => {
                for (_, location, owner) in &tell.findings {
                    out.extend(owner.iter().flat_map(|owner| &*owner.gateway));
                    if let Location::Found(site, _) = location {
                        out.push(*site);
                    }
                }
                out.extend(tell.leads.iter().flat_map(|(_, lead)| lead.addresses()));
                out.extend(tell.n_sets.iter().flat_map(|n_set| &**n_set));
            }
            Self::Change(change) => out.extend(&*change.owner.gateway),
            Self::Describe(notice) | Self::Refresh(notice) => out.extend(&*notice.owner.gateway),
            Self::Ship { to: site, .. } | Self::Noted { sender: site, .. } => out.push(*site),
            _ => {}
        }
    }
}

impl From<Notice> for Message {
    fn from(notice: Notice) -> Self {
        match notice.to {
            Subscriber::Shadower(_) => Self::Refresh(Box::new(notice)),
            _ => Self::Describe(Box::new(notice)),
        }
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ask(ask) => {
                write!(f, "Ask {:?} {:?}", ask.question, ask.fragments)?;
                ask.budget.map_or(Ok(()), |budget| write!(f, ", {budget} more"))
            }
            Self::Working(_) => f.write_str("Working"),
            Self::Tell(tell) => {
                let found = tell.findings.iter().map(|(id, place, _)| format!("{id:?} {place:?}"));
                let leads = tell.leads.iter().map(|(id, lead)| format!("{id:?} try {lead:?}"));
                let n_sets = tell.n_sets.iter().map(|n_set| format!("neighbours {n_set:?}"));
                let parts: Vec<_> = found.chain(leads).chain(n_sets).collect();
                write!(f, "Tell {}", if parts.is_empty() { "no".into() } else { parts.join(", ") })
            }
            Self::Change(change) => write!(f, "Change {:?} in {:?}", change.op, change.owner),
            Self::Store { fragment, holding, .. } => write!(f, "Store {fragment:?} {holding:?}"),
            Self::Ship { fragment, to, .. } => write!(f, "Ship {fragment:?} to {to}"),
            Self::Replica { fragment, holding, .. } => {
                write!(f, "Replica {fragment:?} {holding:?}")
            }
            Self::Delete { fragment, .. } => write!(f, "Delete {fragment:?}"),
            Self::Stored { fragment, .. } => write!(f, "Stored {fragment:?}"),
            Self::Describe(it) => match (it.exists, &it.holders[..]) {
                (false, _) => write!(f, "Describe {:?} gone", it.fragment),
                (true, []) => write!(f, "Describe {:?} in {:?}", it.fragment, it.owner),
                (true, holders) => write!(f, "Describe {:?} at {holders:?}", it.fragment),
            },
            Self::Refresh(it) => match it.holding {
                Some(holding) => write!(f, "Refresh {:?} {holding:?}", it.fragment),
                None => write!(f, "Refresh {:?} gone", it.fragment),
            },
            Self::Noted { fragment, .. } => write!(f, "Noted {fragment:?}"),
        }
    }
}
