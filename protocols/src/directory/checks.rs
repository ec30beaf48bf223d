//! The guarantees as invariants. They judge by what sites really hold and send.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use backstay_actors::history::Operation;
use backstay_actors::{Cluster, Invariant, Site, SiteId, Time};

use super::atlas::Atlas;
use super::{Answer, Catalogue, Config, DirectorySite, FragmentId, Holding, Location, Op};
use crate::invariants::{Verdict, at_end};

type Sites<'a> = Cluster<'a, DirectorySite>;

/// What a site's last handler heard and did.
#[derive(Default)]
pub(super) struct Tap {
    /// The sender of its message, and the addresses in that.
    pub(super) told: Vec<SiteId>,
    pub(super) contacted: Vec<SiteId>,
    /// The fragments whose copies it changed.
    pub(super) changed: Vec<FragmentId>,
}

impl Tap {
    pub(super) fn clear(&mut self) {
        self.told.clear();
        self.contacted.clear();
        self.changed.clear();
    }
}

pub(super) fn all(config: &Config) -> Vec<Box<dyn Invariant<DirectorySite>>> {
    let atlas = config.atlas.clone();
    vec![
        Box::new(Addresses::new(config, |site| site)),
        Box::new(Confirmed::default()),
        at_end("absent means absent", move |sites| truly_absent(&atlas.exists, sites.history())),
        at_end("fresh replicas", |sites| fresh_replicas(sites.history())),
        at_end("copies agree", copies_agree),
    ]
}

/// A site contacts only the addresses in its view and in messages since it started, and only
/// gateways speak across H-Sets.
pub(super) struct Addresses<S> {
    atlas: Arc<Atlas>,
    learned: BTreeMap<SiteId, BTreeSet<SiteId>>,
    directory: fn(&S) -> &DirectorySite,
}

impl<S> Addresses<S> {
    pub(super) fn new(config: &Config, directory: fn(&S) -> &DirectorySite) -> Self {
        Self { atlas: config.atlas.clone(), learned: BTreeMap::new(), directory }
    }

    fn observe(&mut self, id: SiteId, tap: &Tap) -> Verdict {
        let (view, learned) = (&self.atlas.views[id.index()], self.learned.entry(id).or_default());
        learned.extend(&tap.told);
        for &to in tap.contacted.iter().filter(|&&to| to != id) {
            if !learned.contains(&to) && !view.has_address(to) {
                return Err(format!("{id} contacted {to}, whose address it had not learned"));
            }
            let other = &self.atlas.views[to.index()];
            if other.home.name != view.home.name
                && (view.kernel.is_none() || other.kernel.is_none())
            {
                return Err(format!("{id} contacted {to}, in another H-Set, past a gateway"));
            }
        }
        Ok(())
    }
}

impl<S: Site> Invariant<S> for Addresses<S> {
    fn name(&self) -> &'static str {
        "learned addresses"
    }

    fn check(&mut self, sites: &Cluster<S>) -> Verdict {
        let id = sites.changed();
        let Some(site) = sites.site(id) else {
            self.learned.remove(&id);
            return Ok(());
        };
        self.observe(id, &(self.directory)(site).tap)
    }
}

/// What a site has of a fragment, and since when.
type State = (Time, Option<Holding>);

/// Whatever is found was at that site, in that version, at some time during the search.
#[derive(Default)]
struct Confirmed {
    copies: BTreeMap<(SiteId, FragmentId), Vec<State>>,
}

impl Confirmed {
    fn judge(&self, history: &[Operation<Catalogue>]) -> Verdict {
        for (operation, fragment, location) in located(history) {
            let Location::Found(site, holding) = *location else { continue };
            let states = self.copies.get(&(site, fragment)).map_or(&[][..], Vec::as_slice);
            let first = states.partition_point(|it| it.0 < operation.timing.invoked.time);
            let mut during = states[first.saturating_sub(1)..]
                .iter()
                .take_while(|it| Some(it.0) <= operation.timing.completed());
            if !during.any(|it| it.1 == Some(holding)) {
                return Err(format!("{operation}, but {site} had no such {fragment:?} then"));
            }
        }
        Ok(())
    }
}

impl Invariant<DirectorySite> for Confirmed {
    fn name(&self) -> &'static str {
        "found means held"
    }

    fn check(&mut self, sites: &Sites) -> Verdict {
        let (id, now) = (sites.changed(), sites.now());
        match sites.site(id) {
            Some(site) => site.tap.changed.iter().for_each(|&fragment| {
                self.copies.entry((id, fragment)).or_default().push((now, site.holding(fragment)));
            }),
            None => {
                let own = self.copies.range_mut((id, FragmentId(0))..=(id, FragmentId(u32::MAX)));
                own.for_each(|(_, states)| states.push((now, None)));
            }
        }
        Ok(())
    }

    fn check_at_end(&mut self, sites: &Sites) -> Verdict {
        self.judge(sites.history())
    }
}

type Located<'a> = (&'a Operation<Catalogue>, FragmentId, &'a Location);

fn located(history: &[Operation<Catalogue>]) -> impl Iterator<Item = Located<'_>> {
    history.iter().flat_map(|operation| {
        let locations = match &operation.response {
            Some(Answer::Located(locations)) => Some(locations),
            _ => None,
        };
        locations.into_iter().flatten().map(move |(&id, location)| (operation, id, location))
    })
}

/// An operation's first and last tick. One that was never answered may take effect at any time.
fn span(operation: &Operation<Catalogue>) -> (u64, u64) {
    let ended = operation.timing.ended.filter(|_| operation.response.is_some());
    (operation.timing.invoked.tick, ended.map_or(u64::MAX, |moment| moment.tick))
}

/// No fragment is called absent that existed from before the call until after the answer.
fn truly_absent(exists: &[bool], history: &[Operation<Catalogue>]) -> Verdict {
    let mut turns = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for operation in history {
        match (&operation.request, &operation.response) {
            (Op::Create(id), Some(Answer::Done(_))) => {
                turns.entry(*id).or_default().0.push(span(operation))
            }
            (Op::Destroy(id), Some(Answer::Done(_)) | None) => {
                turns.entry(*id).or_default().1.push(span(operation));
            }
            _ => {}
        }
    }
    let changes = history.iter().filter(|it| it.response == Some(Answer::Absent));
    let denials = located(history).filter(|it| *it.2 == Location::Absent).map(|it| (it.0, it.1));
    for (operation, fragment) in denials.chain(changes.map(|it| (it, it.request.fragments()[0]))) {
        let (start, end) = span(operation);
        let (created, destroyed) = &*turns.entry(fragment).or_default();
        let first = exists.get(fragment.0 as usize).is_some_and(|&exists| exists).then_some(0);
        let since = created.iter().rev().find(|it| it.1 < start).map(|it| it.0).or(first);
        if since.is_some_and(|since| !destroyed.iter().rev().any(|it| it.0 < end && it.1 > since)) {
            return Err(format!("{operation}, but {fragment:?} existed all the while"));
        }
    }
    Ok(())
}

/// An update makes one version, and an active replica that is found later has it or a newer one.
fn fresh_replicas(history: &[Operation<Catalogue>]) -> Verdict {
    let mut updates = BTreeMap::new();
    for operation in history {
        if let (Op::Update(id, value), Some(Answer::Done(version))) =
            (&operation.request, &operation.response)
            && let Some((_, other)) = updates.insert((*id, *version), (*value, operation))
        {
            return Err(format!("{other} and {operation} made the same version"));
        }
    }
    for (operation, id, location) in located(history) {
        let Location::Found(_, Holding { version, value, is_shadow }) = *location else { continue };
        if let Some((_, update)) = updates.get(&(id, version)).filter(|it| it.0 != value) {
            return Err(format!("{operation} does not hold what {update} wrote"));
        }
        let newer = updates.range((id, version + 1)..=(id, u64::MAX)).take(64).map(|it| it.1.1);
        if let Some(update) = newer.filter(|_| !is_shadow).find(|it| span(it).1 < span(operation).0)
        {
            return Err(format!("{operation} missed {update}, which had returned before it began"));
        }
    }
    Ok(())
}

/// Once all is quiet, every replica, shadow and description is as its registrar has it.
fn copies_agree(sites: &Sites) -> Verdict {
    // A site that is down holds up changes and refreshes for as long as it stays so.
    if sites.sites().count() < sites.size() as usize {
        return Ok(());
    }
    let register = |registrar: SiteId, fragment| {
        let site = sites.site(registrar)?;
        let latest = site.store.register.get(&fragment).map(|entry| entry.latest);
        Some((site.listed(fragment)?, latest.unwrap_or_default()))
    };
    for (id, site) in sites.sites() {
        let (view, registrar) = (&site.view, site.view.home.gateway[0]);
        for &fragment in site.store.holdings.keys().chain(view.shadows.keys()) {
            let is_shadow = view.shadows.contains_key(&fragment);
            let due = register(site.owner_of_held(fragment).gateway[0], fragment)
                .filter(|(holders, _)| holders.contains(&id) || is_shadow && !holders.is_empty())
                .map(|(_, latest)| Holding { is_shadow, ..latest });
            if site.holding(fragment) != due {
                let held = site.holding(fragment);
                return Err(format!("{id} has {held:?} of {fragment:?}, and not {due:?}"));
            }
        }
        let changed = sites.site(registrar).filter(|_| view.description.is_some());
        for (&fragment, entry) in changed.iter().flat_map(|it| &it.store.register) {
            if site.listed(fragment) != Some(&entry.holders) {
                return Err(format!("{id}'s description of {fragment:?} is stale"));
            }
            let lacks = |holder: &&SiteId| {
                sites.site(**holder).is_some_and(|it| it.holding(fragment).is_none())
            };
            if let Some(holder) = entry.holders.iter().find(lacks) {
                return Err(format!("{fragment:?} is registered at {holder}, which lacks it"));
            }
        }
        for summary in &view.summaries {
            let owner = sites.site(summary.domain.gateway[0]);
            for (&fragment, entry) in owner.iter().flat_map(|it| &it.store.register) {
                if site.described(fragment).iter().all(|it| it.site.is_some())
                    != entry.holders.is_empty()
                {
                    return Err(format!("{id}'s description of {:?} is stale", summary.domain));
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use backstay_actors::{Duration, Setting};

    use super::*;

    #[test]
    fn a_message_to_a_stranger_or_past_a_gateway_is_caught() {
        let mut config = Config::default();
        config.shape.h_set = Some(20);
        config.fit(&Setting::new(40, Duration::ZERO)).unwrap();
        let verdict = |told: &[u32], to| {
            let (told, contacted) = (told.iter().copied().map(SiteId).collect(), vec![SiteId(to)]);
            let tap = Tap { told, contacted, changed: Vec::new() };
            Addresses::<DirectorySite>::new(&config, |site| site).observe(SiteId(3), &tap)
        };
        assert_eq!((verdict(&[], 4), verdict(&[12], 12)), (Ok(()), Ok(())));
        assert!(verdict(&[], 12).unwrap_err().contains("had not learned"));
        assert!(verdict(&[20], 20).unwrap_err().contains("past a gateway"));
    }
}
