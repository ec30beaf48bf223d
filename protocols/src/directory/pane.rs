use std::collections::BTreeMap;

use backstay_actors::{Pane, PaneRow};

use super::{DirectorySite, FragmentId, Holding};

/// A row for each fragment that is held. Those whose copies differ are marked.
pub(super) fn fragment_map(sites: &mut dyn Iterator<Item = &DirectorySite>) -> Pane {
    const MOST_ROWS: u32 = 200;

    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for site in sites {
        for (&id, held) in site.store.holdings.range(..FragmentId(MOST_ROWS)) {
            held.1.iter().for_each(|&holding| copies.entry(id).or_default().push((site, holding)));
        }
    }
    let row = |(id, copies): (FragmentId, Vec<(&DirectorySite, Holding)>)| {
        let list = |is_shadow| {
            let chosen = copies.iter().filter(|it| it.1.is_shadow == is_shadow);
            chosen.map(|it| format!("{} v{}", it.0.id, it.1.version)).collect::<Vec<_>>().join(", ")
        };
        let owner = copies[0].0.owner_of_held(id).name.to_string();
        let is_marked = copies.iter().any(|it| it.1.version != copies[0].1.version);
        PaneRow { cells: vec![format!("{id:?}"), owner, list(false), list(true)], is_marked }
    };
    let columns = ["", "owner", "replicas", "shadows"].map(str::to_owned).to_vec();
    Pane { title: "Fragments", columns, rows: copies.into_iter().map(row).collect() }
}
