use std::collections::BTreeSet;

use backstay_actors::{Cluster, Pane, PaneRow};

use super::RangeScan;

/// A row for each running scan. Those that lack servers are marked.
pub(super) fn scans(sites: &Cluster<RangeScan>) -> Pane {
    const MOST_ROWS: usize = 200;

    let cursors = sites.sites().flat_map(|(_, site)| &site.cursors).take(MOST_ROWS);
    let rows = cursors.map(|(request, cursor)| {
        let servers: BTreeSet<_> = cursor.streams.iter().map(|it| it.grant.server).collect();
        let cells = vec![
            request.to_string(),
            cursor.allocation.wanted.to_string(),
            servers.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
            cursor.consumer.buffered.to_string(),
            cursor.remaining.values().map(|keys| keys.len()).sum::<usize>().to_string(),
        ];
        let wanted = cursor.remaining.len().min(cursor.allocation.wanted as usize);
        PaneRow { cells, is_marked: servers.len() < wanted }
    });
    let columns = ["", "K", "servers", "buffered", "left"].map(str::to_owned).to_vec();
    Pane { title: "Scans", columns, rows: rows.collect() }
}
