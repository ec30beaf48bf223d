//! The links of the healthy network.

use backstay_actors::network::{Delay, Link, Network, Regions};
use backstay_actors::{Problem, Roster, SiteId, require};
use smol_str::SmolStr;

use super::validate::{probability, site_named};
use crate::schema::{LinkSpec, NetworkSpec};

const MOST_SPECIAL_LINKS: usize = 1_000_000;

pub(super) fn resolve(
    spec: &NetworkSpec,
    regions: Option<Regions>,
    roster: &Roster,
) -> Result<Network, Problem> {
    let mut usual = Link::default();
    usual.latency = usual.latency.filter(|_| regions.is_none());
    let link = overlay(usual, &spec.common()).map_err(|problem| problem.within("network"))?;
    let mut network = Network { regions: regions.unwrap_or_default(), ..Network::uniform(link) };
    for (position, special) in spec.links.iter().enumerate() {
        add_special(&mut network, special, roster)
            .map_err(|problem| problem.within(&format!("network.links[{position}]")))?;
    }
    Ok(network)
}

fn add_special(network: &mut Network, spec: &LinkSpec, roster: &Roster) -> Result<(), Problem> {
    let sites = |path, name: Option<&SmolStr>| match name.filter(|name| *name != "*") {
        None => Ok((0..roster.sites()).map(SiteId).collect()),
        Some(name) => match (site_named(path, name, roster), roster.group(name)) {
            (Err(_), Some(group)) => Ok(group.to_vec()),
            (site, _) => site.map(|site| vec![site]),
        },
    };
    let (senders, receivers): (Vec<_>, Vec<_>) =
        match (&spec.from, &spec.to, spec.between.as_deref()) {
            (None, None, Some([one, other])) => {
                (sites("between", Some(one))?, sites("between", Some(other))?)
            }
            (from, to, None) if from.is_some() || to.is_some() => {
                (sites("from", from.as_ref())?, sites("to", to.as_ref())?)
            }
            _ => {
                let hint =
                    "write `from: \"a\", to: \"b\"`, or `between: [\"a\", \"b\"]` for both ways";
                return Err(Problem::new("", "a link needs two ends", hint));
            }
        };
    let is_modest = network.special.len() + senders.len() * receivers.len() <= MOST_SPECIAL_LINKS;
    let hint = "put what most links share in `network` itself";
    require(is_modest, "", "more than a million links differ from the rest", hint)?;

    let pairs = senders.iter().flat_map(|&from| receivers.iter().map(move |&to| (from, to)));
    // The link from a site to itself carries its own clients, and changes only if named as such.
    let is_named = |&(from, to): &(SiteId, SiteId)| from != to || senders == receivers;
    for (from, to) in pairs.filter(is_named) {
        for ends in
            [Some((from, to)), spec.between.as_ref().map(|_| (to, from))].into_iter().flatten()
        {
            let link = network.special.entry(ends).or_insert(network.link);
            *link = overlay(*link, spec)?;
        }
    }
    Ok(())
}

fn overlay(base: Link, spec: &LinkSpec) -> Result<Link, Problem> {
    probability("loss", spec.loss)?;
    probability("duplicate", spec.duplicate)?;
    match spec.latency {
        Some(Delay::Uniform(low, high)) if low > high => {
            let hint = format!("write `Uniform(\"{high}\", \"{low}\")`");
            return Err(Problem::new("latency", "the range is reversed", hint));
        }
        Some(Delay::LogNormal(_, sigma)) => {
            let hint = "write the logarithm's standard deviation, from 0 to 5";
            require((0.0..=5.0).contains(&sigma), "latency", "the spread is out of range", hint)?;
        }
        _ => {}
    }
    let link = Link {
        latency: spec.latency.or(base.latency),
        jitter: spec.jitter.unwrap_or(base.jitter),
        loss: spec.loss.unwrap_or(base.loss),
        duplicate: spec.duplicate.unwrap_or(base.duplicate),
        fifo: spec.fifo.unwrap_or(base.fifo),
        bandwidth: spec.bandwidth.or(base.bandwidth),
        queue: spec.queue.unwrap_or(base.queue),
    };
    let message = "a FIFO link sends again until it succeeds, so it cannot lose nearly everything";
    require(!link.fifo || link.loss <= 0.99, "loss", message, "use a `Cut` fault")?;
    Ok(link)
}
