//! What a debugger sees of the world.

use super::World;
use crate::inspect::{Inspect, abridged};
use crate::{Cluster, Pane, Site, SiteId};

const MOST_TIMERS: usize = 12;
const MOST_PANE_ROWS: usize = 200;

impl<S: Site> Inspect for World<S> {
    fn run_to(&mut self, entries: u32) -> u32 {
        let count = |world: &Self| world.recorder.as_ref().map_or(u32::MAX, |it| it.last_id);
        self.guarded(|world| {
            while count(world) < entries && !world.over {
                let Some((time, event)) = world.queue.pop() else { return world.over = true };
                world.handle(crate::Time::from_nanos(time as i64), event);
            }
        });
        count(self)
    }

    fn view(&mut self, id: SiteId) -> Vec<(&'static str, String)> {
        let mut fields = Vec::new();
        self.guarded(|world| {
            let node = &world.nodes[id.index()];
            fields.extend(node.site.iter().flat_map(S::state));
            fields.extend(
                node.site.as_ref().and_then(S::replica).map(|copy| ("replica", abridged(copy))),
            );
            if let Some(machine) = &node.machine {
                let (synced, unsynced, last) = machine.disk.outline();
                let last =
                    last.map(|record| format!("; last {}", abridged(record))).unwrap_or_default();
                fields.push(("disk", format!("{synced} synced, {unsynced} not{last}")));
                let waiting = machine.inbox.len() + machine.held.len();
                fields.extend((waiting > 0).then(|| ("waiting", format!("{waiting} events"))));
            } else {
                fields.push(("disk", "empty".to_owned()));
            }
            let timers = node.timers.list();
            let shown = timers
                .iter()
                .take(MOST_TIMERS)
                .map(|(timer, due, _)| format!("{timer:?} at {due}"));
            let more = (timers.len() > MOST_TIMERS).then(|| format!("{} in all", timers.len()));
            let timers = shown.chain(more).reduce(|list, next| format!("{list}, {next}"));
            fields.push(("timers", timers.unwrap_or_else(|| "none".to_owned())));
        });
        fields
            .iter_mut()
            .for_each(|(_, value)| *value = self.stage.roster.spell(value).into_owned());
        fields
    }

    fn pane(&mut self) -> Option<Pane> {
        let mut pane = None;
        self.guarded(|world| {
            let (nodes, history) = (&world.nodes, &world.history);
            pane = S::pane(&Cluster { nodes, history, changed: SiteId(0), now: world.now });
        });
        let mut pane = pane?;
        pane.rows.truncate(MOST_PANE_ROWS);
        let cells = pane.rows.iter_mut().flat_map(|row| &mut row.cells).chain(&mut pane.columns);
        cells.for_each(|cell| *cell = self.stage.roster.spell(cell).into_owned());
        Some(pane)
    }
}
