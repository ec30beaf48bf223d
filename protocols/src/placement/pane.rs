use backstay_actors::{Cluster, Pane, PaneRow, SiteId};

use super::replica::Replica;
use super::{FragmentId, PlacementSite};

/// A row for each fragment, with the sites that have it. Those on the move are marked.
pub(super) fn replica_map(sites: &Cluster<PlacementSite>) -> Option<Pane> {
    const MOST_ROWS: usize = 200;

    let fragments = sites.sites().next()?.1.config.fragment_ids();
    let row = |fragment: FragmentId| {
        let copies =
            || sites.sites().filter_map(|(id, site)| Some((id, site.replicas.get(&fragment)?)));
        let list = |wanted: fn(SiteId, &Replica) -> bool| {
            let names =
                copies().filter(|&(id, replica)| wanted(id, replica)).map(|(id, _)| id.to_string());
            names.collect::<Vec<_>>().join(" ")
        };
        let cells = vec![
            format!("{fragment:?}"),
            list(|id, replica| replica.leads(id)),
            list(|id, replica| !replica.leads(id) && replica.layout().holders.contains(&id)),
            list(|id, replica| !replica.layout().holders.contains(&id)),
        ];
        PaneRow { cells, is_marked: copies().any(|(_, replica)| replica.is_migrating()) }
    };
    let columns = ["", "owner", "copies", "coming"].map(str::to_owned).to_vec();
    Some(Pane { title: "Replicas", columns, rows: fragments.take(MOST_ROWS).map(row).collect() })
}
