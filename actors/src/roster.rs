//! The names of a world's sites and clients.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use crate::SiteId;

/// A world's sites and clients: their names, each client's home, and named groups of sites.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    sites: u32,
    /// Empty when the sites are only numbered.
    names: Vec<SmolStr>,
    homes: Vec<SiteId>,
    groups: BTreeMap<SmolStr, Vec<SiteId>>,
    by_name: OnceLock<FxHashMap<SmolStr, SiteId>>,
}

impl Roster {
    /// Sites named `s0`, `s1` and so on.
    pub fn numbered(sites: u32) -> Self {
        Self { sites, ..Self::default() }
    }

    /// Sites with these names.
    pub fn named(names: Vec<SmolStr>) -> Self {
        Self { sites: names.len() as u32, names, ..Self::default() }
    }

    /// Adds clients, named `client0` and so on, with these home sites.
    #[must_use]
    pub fn with_clients(self, homes: Vec<SiteId>) -> Self {
        Self { homes, by_name: OnceLock::new(), ..self }
    }

    /// Adds names, such as regions, that stand for several sites. Each list is in order.
    #[must_use]
    pub fn with_groups(self, groups: BTreeMap<SmolStr, Vec<SiteId>>) -> Self {
        Self { groups, ..self }
    }

    /// The number of sites.
    #[inline]
    pub fn sites(&self) -> u32 {
        self.sites
    }

    /// The number of clients.
    pub fn clients(&self) -> u32 {
        self.homes.len() as u32
    }

    /// Every site, then every client.
    pub fn actors(&self) -> impl Iterator<Item = SiteId> + use<> {
        (0..self.sites + self.clients()).map(SiteId)
    }

    /// The address of a client.
    pub fn client(&self, client: u32) -> SiteId {
        SiteId(self.sites + client)
    }

    /// A client's home site. A site is its own home.
    pub fn home(&self, actor: SiteId) -> SiteId {
        actor.0.checked_sub(self.sites).map_or(actor, |client| self.homes[client as usize])
    }

    /// The name of a site or a client.
    pub fn name(&self, actor: SiteId) -> SmolStr {
        match (self.names.get(actor.index()), actor.0.checked_sub(self.sites)) {
            (Some(name), _) => name.clone(),
            (None, Some(client)) => format_smolstr!("client{client}"),
            (None, None) => format_smolstr!("s{}", actor.0),
        }
    }

    /// The site or client of that name; the last, if the name is repeated.
    pub fn find(&self, name: &str) -> Option<SiteId> {
        let index = || self.actors().map(|actor| (self.name(actor), actor)).collect();
        self.by_name.get_or_init(index).get(name).copied()
    }

    /// The sites in the group of that name.
    pub fn group(&self, name: &str) -> Option<&[SiteId]> {
        self.groups.get(name).map(Vec::as_slice)
    }

    /// The names of all groups.
    pub fn group_names(&self) -> impl Iterator<Item = SmolStr> {
        self.groups.keys().cloned()
    }

    /// `text`, with a name in place of each [`SiteId`] that was printed into it.
    pub fn spell<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !text.contains(SiteId::CLOSING) {
            return text.into();
        }
        let mut pieces = text.split(SiteId::OPENING);
        let mut spelt = String::with_capacity(text.len());
        spelt.extend(pieces.next());
        for piece in pieces {
            let split = piece.split_once(SiteId::CLOSING);
            match split.and_then(|(number, rest)| Some((number.parse().ok()?, rest))) {
                Some((number, rest)) => spelt.extend([&self.name(SiteId(number)), rest]),
                None => spelt.extend([SiteId::OPENING, piece]),
            }
        }
        spelt.into()
    }
}
