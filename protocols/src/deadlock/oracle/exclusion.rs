//! Mutual exclusion, judged by what coordinators believe and not by what lock tables say.

use backstay_actors::{Cluster, Invariant, Key, RequestId};
use rustc_hash::FxHashMap;

use crate::deadlock::transaction::Mode;
use crate::deadlock::{Deadlock, coordinator_of};

#[derive(Default)]
pub(super) struct MutualExclusion {
    holders: FxHashMap<Key, Vec<(RequestId, Mode)>>,
    held: FxHashMap<RequestId, Vec<Key>>,
}

impl Invariant<Deadlock> for MutualExclusion {
    fn name(&self) -> &'static str {
        "mutual-exclusion"
    }

    fn check(&mut self, cluster: &Cluster<Deadlock>) -> Result<(), String> {
        let Some(site) = cluster.site(cluster.changed()) else { return Ok(()) };
        let mut touched = &site.changes.transactions;
        let mut all: Vec<RequestId>;
        if site.changes.is_restart {
            let is_own =
                |&&id: &&RequestId| coordinator_of(id, cluster.size()) == cluster.changed();
            all =
                self.held.keys().filter(is_own).chain(site.state.running.keys()).copied().collect();
            all.sort_unstable();
            touched = &all;
        }
        touched.iter().try_for_each(|&id| {
            self.forget(id);
            let mut locks = site.state.running.get(&id).into_iter().flat_map(|it| &it.held);
            locks.try_for_each(|(key, &(mode, _))| self.take(id, key, mode))
        })?;
        site.changes.grants.iter().try_for_each(|(id, key, mode)| self.permit(*id, key, *mode))
    }
}

impl MutualExclusion {
    fn forget(&mut self, id: RequestId) {
        for key in self.held.remove(&id).unwrap_or_default() {
            let Some(holders) = self.holders.get_mut(&key) else { continue };
            holders.retain(|&(holder, _)| holder != id);
            if holders.is_empty() {
                self.holders.remove(&key);
            }
        }
    }

    fn permit(&self, id: RequestId, key: &Key, mode: Mode) -> Result<(), String> {
        let mut holders = self.holders.get(key).into_iter().flatten();
        if let Some(&(other, theirs)) = holders.find(|holder| holder.0 != id)
            && [mode, theirs] != [Mode::Shared; 2]
        {
            return Err(format!("{id} has {mode:?}({key}) while {other} has {theirs:?}({key})"));
        }
        Ok(())
    }

    fn take(&mut self, id: RequestId, key: &Key, mode: Mode) -> Result<(), String> {
        self.permit(id, key, mode)?;
        self.holders.entry(key.clone()).or_default().push((id, mode));
        self.held.entry(id).or_default().push(key.clone());
        Ok(())
    }
}
