//! What must be true of the whole ring once its faults have settled.

use std::collections::{BTreeMap, BTreeSet};

use backstay_actors::history::Status;
use backstay_actors::kv::Answer;
use backstay_actors::{Cluster, Invariant, RequestId, SiteId};

use super::id::Place;
use super::server::Server;
use super::store::{Content, Entry, Item, Slot};
use super::{Chord, Config, Durability, Op, Peer, Storage};

/// The running servers, in the order of the ring.
pub(super) fn ring<'a>(cluster: &Cluster<'a, Chord>) -> Vec<(&'a Chord, &'a Server)> {
    let sites = cluster.sites().map(|(_, site)| site);
    let mut ring: Vec<_> = sites.flat_map(|it| it.servers.iter().map(move |s| (it, s))).collect();
    ring.sort_unstable_by_key(|(_, server)| server.peer);
    ring
}

/// Every peer once, from this place on.
fn from<'a>(ring: &'a [(&Chord, &Server)], place: usize) -> impl Iterator<Item = Peer> + 'a {
    ring[place..].iter().chain(&ring[..place]).map(|(_, server)| server.peer)
}

/// How a server's view differs from the truth, if it does.
pub(super) fn flaw(ring: &[(&Chord, &Server)], place: usize) -> Option<String> {
    let Server { peer, predecessor, successors, has_joined, .. } = ring[place].1;
    let before = Some(ring[(place + ring.len() - 1) % ring.len()].1.peer).filter(|it| it != peer);
    let after: Vec<_> = from(ring, place).skip(1).take(successors.len().max(1)).collect();
    if !has_joined {
        Some(format!("{peer:?} has not joined"))
    } else if *successors != after {
        Some(format!("{peer:?} has the successors {successors:?}, and not {after:?}"))
    } else {
        let text = || format!("{peer:?} has the predecessor {predecessor:?}, and not {before:?}");
        (*predecessor != before).then(text)
    }
}

/// There is one ordered ring, and every server is in it. With groups, they divide it.
pub(super) struct Ring(pub(super) Config);

impl Invariant<Chord> for Ring {
    fn name(&self) -> &'static str {
        "ring"
    }

    fn check_at_end(&mut self, cluster: &Cluster<Chord>) -> Result<(), String> {
        let (ring, least) = (ring(cluster), self.0.fitted.copies);
        (0..ring.len()).find_map(|place| flaw(&ring, place)).map_or(Ok(()), Err)?;
        let mut place = 0;
        while self.0.durability == Durability::Groups && place < ring.len() {
            let members = ring[place].0.grouping.members().unwrap_or_default();
            let run = ring[place..].iter().take(members.len());
            let agree = run.clone().all(|(site, _)| site.grouping.members() == Some(members));
            if !(least.min(ring.len())..2 * least).contains(&members.len())
                || !agree
                || !run.map(|(_, server)| &server.peer).eq(members)
            {
                return Err(format!("{:?} has the unsound group {members:?}", ring[place].1.peer));
            }
            place += members.len();
        }
        Ok(())
    }
}

/// No acknowledged write is lost but to a later version, each key's newest version is on just the
/// sites that should have it, and no read returns what was never written.
pub(super) struct Retrievable {
    config: Config,
    /// The versions that owners gave each request. A retry can get another.
    attempts: BTreeMap<RequestId, Vec<Entry>>,
}

impl Retrievable {
    pub(super) fn new(config: &Config) -> Self {
        Self { config: config.clone(), attempts: BTreeMap::new() }
    }

    fn rightful_holders(&self, ring: &[(&Chord, &Server)], slot: &Slot) -> BTreeSet<SiteId> {
        let place = ring.partition_point(|(_, server)| server.peer.id < slot.0) % ring.len();
        if let Some(members) = ring[place].0.grouping.members() {
            return members.iter().map(|peer| peer.site).collect();
        }
        let (mut sites, mut peers) = (BTreeSet::new(), from(ring, place));
        while sites.len() < self.config.fitted.copies
            && let Some(peer) = peers.next()
        {
            sites.insert(peer.site);
        }
        sites
    }

    fn check_history(&self, cluster: &Cluster<Chord>, newest: &Newest) -> Result<(), String> {
        let is_indirect = matches!(self.config.storage, Storage::Indirect(_));
        // Soft state goes with its provider, by design.
        let may_lapse = is_indirect && cluster.sites().count() < cluster.size() as usize;
        let mut written = BTreeSet::new();
        for operation in cluster.history() {
            let survives = |Entry(slot, item): &Entry| {
                newest.get(slot).is_some_and(|(kept, _)| kept.version >= item.version)
            };
            let attempts = self.attempts.get(&operation.timing.id);
            if let Op::Put(key, value) = &operation.request {
                written.insert((key, *value));
            }
            if matches!(operation.request, Op::Put(..) | Op::Delete(_))
                && operation.timing.status == Status::Ok
                && !may_lapse
                && !attempts.into_iter().flatten().any(survives)
            {
                return Err(format!("no running site has {operation}, or a later version"));
            }
        }
        let invented = cluster.history().iter().find(|it| match (&it.request, it.response) {
            (Op::Get(key), Some(Answer::Value(value))) => !written.contains(&(key, value)),
            _ => false,
        });
        invented.map_or(Ok(()), |read| Err(format!("{read} read what was never written")))
    }
}

/// Each slot's newest item, and the sites that have that version.
type Newest<'a> = BTreeMap<&'a Slot, (Item, BTreeSet<SiteId>)>;

impl Invariant<Chord> for Retrievable {
    fn name(&self) -> &'static str {
        "retrievable"
    }

    fn check(&mut self, cluster: &Cluster<Chord>) -> Result<(), String> {
        for entry in cluster.site(cluster.changed()).into_iter().flat_map(|site| &site.written) {
            let attempts = self.attempts.entry(entry.1.version.writer).or_default();
            if attempts.iter().all(|it| (&it.0, it.1.version) != (&entry.0, entry.1.version)) {
                attempts.push(entry.clone());
            }
        }
        Ok(())
    }

    fn check_at_end(&mut self, cluster: &Cluster<Chord>) -> Result<(), String> {
        let (ring, mut newest) = (ring(cluster), Newest::new());
        for (id, site) in cluster.sites() {
            for (slot, item) in site.store.all() {
                let (kept, sites) = newest.entry(slot).or_insert((*item, BTreeSet::new()));
                if item.version > kept.version {
                    (*kept, *sites) = (*item, BTreeSet::new());
                }
                sites.extend((item.version == kept.version).then_some(id));
            }
        }
        self.check_history(cluster, &newest)?;
        for (slot, (item, sites)) in newest.iter().filter(|_| !ring.is_empty()) {
            let key = &slot.1;
            let rightful = self.rightful_holders(&ring, slot);
            if *sites != rightful {
                return Err(format!("{key} is on {sites:?}, and belongs on {rightful:?}"));
            }
            let dangles = match item.content {
                Content::Pointer => {
                    !newest.contains_key(&Slot(self.config.id_of(key, Place::Second), key.clone()))
                }
                Content::Link(site) => {
                    cluster.site(site).is_some_and(|it| !it.provided.contains_key(key))
                }
                Content::Value(_) | Content::Tombstone => false,
            };
            if dangles {
                return Err(format!("{key} holds {:?}, which leads nowhere", item.content));
            }
        }
        Ok(())
    }
}
