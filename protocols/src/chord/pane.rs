use backstay_actors::{Cluster, Pane, PaneRow};

use super::checks::{flaw, ring};
use super::server::Server;
use super::{Chord, Peer};

/// A row for each server, marked while its view is wrong.
pub(super) fn ring_table(cluster: &Cluster<Chord>) -> Pane {
    const MOST_ROWS: usize = 1000;

    let ring = ring(cluster);
    let row = |(place, (site, server)): (usize, &(&Chord, &Server))| {
        let list = |peers: &mut dyn Iterator<Item = &Peer>| {
            peers.map(|peer| peer.site.to_string()).collect::<Vec<_>>().join(" ")
        };
        let items = server.span().into_iter().flat_map(|span| site.store.within(span));
        let cells = vec![
            format!("{:?}", server.peer),
            list(&mut server.predecessor.iter()),
            list(&mut server.successors.iter()),
            items.filter(|(_, item)| item.is_document()).count().to_string(),
            list(&mut site.grouping.members().into_iter().flatten()),
        ];
        PaneRow { cells, is_marked: flaw(&ring, place).is_some() }
    };
    let columns = ["server", "before", "after", "keys", "group"].map(String::from).to_vec();
    Pane {
        title: "Ring",
        columns,
        rows: ring.iter().enumerate().take(MOST_ROWS).map(row).collect(),
    }
}
