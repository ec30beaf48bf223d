//! All running replicas end with the same contents.

use std::any::Any;

use backstay_actors::kv::{Answer, Store};
use backstay_actors::{Service, Site, SiteId};

use super::Verdict;
use super::finding::Finding;

pub(super) fn check<S: Site>(running: &[(SiteId, S)]) -> Finding {
    let replicas = || running.iter().filter_map(|(id, site)| Some((*id, site.replica()?)));
    let Some((first_id, first)) = replicas().next() else {
        return Finding::new(Verdict::Inconclusive, "no running site shows a replica");
    };
    match replicas().find(|(_, replica)| *replica != first) {
        None => Finding::new(
            Verdict::Pass,
            format!("all {} running replicas agree", replicas().count()),
        ),
        Some((other_id, other)) => {
            let [here, there] = difference(first, other);
            Finding::new(
                Verdict::Fail,
                format!("{first_id} has {here}, but {other_id} has {there}"),
            )
        }
    }
}

/// Each state where they first differ.
pub(super) fn difference<V: Service>(one: &V, other: &V) -> [String; 2] {
    const BEFORE: usize = 30;
    const SHOWN: usize = 90;

    if let [Some(one), Some(other)] = [one, other].map(|v| (v as &dyn Any).downcast_ref::<Store>())
        && let Some(key) =
            one.0.keys().chain(other.0.keys()).find(|key| one.get(key) != other.get(key))
    {
        return [one, other].map(|store| format!("{key} = {:?}", Answer::from(store.get(key))));
    }
    let texts = [one, other].map(|state| format!("{state:?}"));
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    texts.map(|text| {
        format!(
            "`{}`",
            text.chars().skip(shared.saturating_sub(BEFORE)).take(SHOWN).collect::<String>()
        )
    })
}
