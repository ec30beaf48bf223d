//! The sites' names and machines.

use std::collections::BTreeMap;

use backstay_actors::random::{Purpose, Seed};
use backstay_actors::setup::Hardware;
use backstay_actors::{Offset, Problem, Roster, SiteId, Time, limits, require};
use rand::RngExt;
use rustc_hash::FxHashSet;
use smol_str::{SmolStr, format_smolstr};

use crate::schema::{Scenario, SiteSpec};

const LONGEST_NAME: usize = 100;

/// Each site's entry, with that entry's position in the list.
pub(super) fn entries(specs: &[SiteSpec]) -> impl Iterator<Item = (usize, &SiteSpec)> {
    let repeat = |entry @ (_, spec): (usize, _)| std::iter::repeat_n(entry, size(spec) as usize);
    specs.iter().enumerate().flat_map(repeat)
}

fn size(spec: &SiteSpec) -> u32 {
    spec.count.unwrap_or(1)
}

pub(super) fn roster(specs: &[SiteSpec]) -> Result<Roster, Problem> {
    let total: u64 = specs.iter().map(|spec| u64::from(size(spec))).sum();
    require(total > 0, "sites", "there are no sites", "add one, as in `(name: \"a\")`")?;
    if total > limits::SITES.into() {
        let message = format!("there are more sites than the limit of {}", limits::SITES);
        return Err(Problem::new("sites", message, "use fewer"));
    }
    let mut names = Vec::with_capacity(total as usize);
    let mut taken = FxHashSet::default();
    let mut groups: BTreeMap<SmolStr, Vec<SiteId>> = BTreeMap::new();
    for (position, spec) in specs.iter().enumerate() {
        let problem =
            |message: String, hint| Problem::new(format!("sites[{position}].name"), message, hint);
        for text in [Some(&spec.name), spec.region.as_ref()].into_iter().flatten() {
            validate_name(text).map_err(|problem| problem.within(&format!("sites[{position}]")))?;
        }
        let first = names.len() as u32;
        for number in 0..size(spec) {
            let name = match spec.count {
                Some(_) => format_smolstr!("{}{number}", spec.name),
                None => spec.name.clone(),
            };
            if name.strip_prefix("client").is_some_and(|rest| rest.parse::<u32>().is_ok()) {
                return Err(problem(format!("`{name}` is the name of a client"), "choose another"));
            }
            if specs.len() > 1 && !taken.insert(name.clone()) {
                let message = format!("the site name `{name}` is repeated");
                return Err(problem(message, "give each site a name of its own"));
            }
            names.push(name);
        }
        for group in spec.count.map(|_| &spec.name).into_iter().chain(&spec.region) {
            let members = groups.entry(group.clone()).or_default();
            if members.last().is_none_or(|last| last.0 < first) {
                members.extend((first..names.len() as u32).map(SiteId));
            }
        }
    }
    Ok(Roster::named(names).with_groups(groups))
}

pub(super) fn validate_name(name: &str) -> Result<(), Problem> {
    let is_plain = !name.trim().is_empty()
        && name != "*"
        && !name.starts_with('@')
        && !name.contains(char::is_control)
        && name.chars().count() <= LONGEST_NAME;
    let hint = "use 1 to 100 printable characters; `*` and a leading `@` have other meanings";
    require(is_plain, "", "this cannot be a name", hint).map_err(|problem| problem.at_text(name))
}

/// Each site's host and port, if its entry has a sound one, with that entry's position.
pub(super) fn addresses(
    specs: &[SiteSpec],
) -> impl Iterator<Item = (usize, Option<(SmolStr, u16)>)> {
    let address = |spec: &SiteSpec, number: u32| {
        let text = spec.address.as_ref()?.trim();
        let (host, port) = match text.parse::<std::net::SocketAddr>() {
            Ok(address) => (format_smolstr!("{}", address.ip()), address.port()),
            Err(_) => {
                let (host, port) = text.split_once(':')?;
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
                let host = Some(host).filter(|it| !it.is_empty() && it.chars().all(is_plain))?;
                (host.to_ascii_lowercase().into(), port.parse().ok()?)
            }
        };
        Some((host, port.checked_add(number.try_into().ok()?)?)).filter(|_| port > 0)
    };
    specs.iter().enumerate().flat_map(move |(position, spec)| {
        (0..size(spec)).map(move |number| (position, address(spec, number)))
    })
}

pub(super) fn validate_addresses(specs: &[SiteSpec]) -> Result<(), Problem> {
    if specs.iter().all(|spec| spec.address.is_none()) {
        return Ok(());
    }
    let mut taken = FxHashSet::default();
    for (position, address) in addresses(specs).filter(|it| specs[it.0].address.is_some()) {
        let path = format!("sites[{position}].address");
        let hint = "write a host and a port from 1 to 65535, as in \"127.0.0.1:7400\"";
        require(address.is_some(), &path, "this is not an address", hint)?;
        let hint = "give each site a port of its own";
        require(taken.insert(address), &path, "two sites have this address", hint)?;
    }
    Ok(())
}

pub(super) fn validate_drift(path: &str, drift: Option<f64>) -> Result<(), Problem> {
    let is_sane = drift.is_none_or(|drift| drift > -1.0 && drift <= 100.0);
    let hint = "write a fraction above -1 and up to 100: 0.01 gains one second in a hundred";
    require(is_sane, path, "this is not a clock's drift", hint)
}

/// The usual machine, and those that differ from it.
pub(super) fn hardware(
    scenario: &Scenario,
) -> Result<(Hardware, BTreeMap<SiteId, Hardware>), Problem> {
    let Scenario { disk, service, clocks, .. } = scenario;
    let usual = Hardware::default();
    let usual = Hardware {
        sync: disk.sync.unwrap_or(usual.sync),
        service: service.time.unwrap_or(usual.service),
        queue: service.queue.unwrap_or(usual.queue),
        fair: service.fair.unwrap_or(usual.fair),
        ..usual
    };
    validate_drift("clocks.drift", clocks.drift.map(|bound| -bound.abs()))?;
    for (position, spec) in scenario.sites.iter().enumerate() {
        validate_drift("drift", spec.drift).map_err(|p| p.within(&format!("sites[{position}]")))?;
    }
    let seed = Seed::new(scenario.seed);
    let machines = (0..).map(SiteId).zip(entries(&scenario.sites)).map(|(site, (_, spec))| {
        let mut random = seed.keyed(Purpose::Clock, (site.0, 0), Time::ZERO, 0);
        let mut within = |bound: f64| bound * (random.random::<f64>() * 2.0 - 1.0);
        let offset = within(clocks.offset.unwrap_or_default().as_nanos() as f64);
        let machine = Hardware {
            sync: spec.sync.unwrap_or(usual.sync),
            service: spec.service.unwrap_or(usual.service),
            offset: spec.offset.unwrap_or(Offset::from_nanos(offset as i64)),
            drift: spec.drift.unwrap_or(within(clocks.drift.unwrap_or_default())),
            ..usual
        };
        (site, machine)
    });
    Ok((usual, machines.filter(|(_, machine)| *machine != usual).collect()))
}
