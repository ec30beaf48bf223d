//! Starting from an empty disk, which may be the cluster's first start or a wipe.
//!
//! A blank host asks every other. If none has ever promised a view, nothing can have been
//! acknowledged, and it joins as it is. Otherwise it may have forgotten entries and promises. All
//! of those are known to the primary of the highest view that any host has promised, so it waits
//! for that primary's log. If it was that primary itself, the others first elect a new one.

use backstay_actors::{Context, Service, SiteId};

use super::backup::Backup;
use super::log::{Log, Transfer, View};
use super::{Role, Rules, TwoHost};

impl<V: Service, R: Rules> TwoHost<V, R> {
    pub(super) fn weigh_standings(&mut self, cx: &mut Context<Self>) {
        let Some(poll) = &self.poll else { return };
        if poll.answers.len() as u32 + 1 < cx.site_count() {
            return;
        }
        let members = || poll.answers.values().flatten();
        let highest = members().map(|standing| standing.promised).max().unwrap_or_default();
        if highest == View::NONE {
            self.promise(View::NONE, cx);
            (self.role, self.poll) = (Role::Backup(Backup::default()), None);
            if cx.id() == SiteId(0) {
                self.open_poll(cx);
                self.repeat_poll(cx);
            }
        } else if members().count() == poll.answers.len()
            && let Some(Some(primary)) = poll.answers.get(&highest.primary)
            && let Some(end) = primary.leads_to.filter(|_| primary.promised == highest)
        {
            // The first goal covers all that was forgotten, and a moving one might never be met.
            if let Role::Blank(goal) = &mut self.role {
                goal.get_or_insert((highest, end));
            }
            self.poll = None;
            self.ask_for_log(highest, cx);
        }
    }

    /// Becomes a backup, if this log is recent enough to make up for the lost one.
    pub(super) fn rejoin(&mut self, view: View, log: Transfer<V>, cx: &mut Context<Self>) -> bool {
        let Role::Blank(Some(goal)) = self.role else { return false };
        if (view, log.end()) < goal || (log.snapshot.is_none() && log.after != self.log.commit()) {
            return false;
        }
        // One record holds both the promise and the log, so a power loss leaves both or neither.
        let state = log.snapshot.unwrap_or_default();
        self.log = Log::from_snapshot(state, log.entries);
        (self.promised, self.log_view) = (view, view);
        self.checkpoint(cx);
        (self.role, self.poll, self.silence) = (Role::Backup(Backup::default()), None, 0);
        cx.sometimes("a host rejoins after a wipe");
        cx.note(format_args!("rejoins at index {:?}", self.log.end()));
        true
    }
}
