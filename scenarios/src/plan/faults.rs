//! Refuses faults that name nobody, or that could do nothing.

use backstay_actors::fault::{
    EVERY_SITE, Fault, Scripted, Slowness, TRIGGER_SITE, Tampering, Target, Trigger,
};
use backstay_actors::{Duration, Offset, Problem, Roster, SiteId, require};
use rustc_hash::FxHashSet;
use smol_str::{SmolStr, format_smolstr};

use super::sites;
use super::validate::{known_word, positive, probability, unknown};
use crate::protocol::Protocol;
use crate::schema::Scenario;

struct Vocabulary<'a> {
    roster: &'a Roster,
    protocol: &'a Protocol,
}

pub(super) fn validate(
    scenario: &Scenario,
    roster: &Roster,
    protocol: &Protocol,
) -> Result<(), Problem> {
    let vocabulary = Vocabulary { roster, protocol };
    for (position, scripted) in scenario.faults.iter().enumerate() {
        vocabulary.validate(scripted).map_err(|p| p.within(&format!("faults[{position}]")))?;
    }
    let explore = &scenario.explore;
    let has_kinds = explore.faults.as_ref().is_none_or(|kinds| !kinds.is_empty());
    require(has_kinds, "explore.faults", "the list is empty", "leave it out")?;
    let is_modest = explore.max_faults.is_none_or(|most| (1..=1_000).contains(&most));
    require(is_modest, "explore.max_faults", "this is out of range", "write 1 to 1000")?;
    positive("explore.longest", explore.longest)
}

impl Vocabulary<'_> {
    fn validate(&self, scripted: &Scripted) -> Result<(), Problem> {
        let Scripted { when, after, mtbf, fault, lasting, mttr, .. } = scripted;
        positive("mtbf", *mtbf)?;
        let choose = "keep one of them";
        require(when.is_none() || mtbf.is_none(), "mtbf", "`when` also gives a start", choose)?;
        require(
            lasting.is_none() || mttr.is_none(),
            "mttr",
            "`lasting` also gives an end",
            choose,
        )?;
        require(
            after.is_none() || when.is_some(),
            "after",
            "there is no `when` to follow",
            "use `at`",
        )?;
        when.iter().try_for_each(|trigger| self.trigger(trigger))?;

        for target in fault.clone().targets_mut() {
            if *target == TRIGGER_SITE {
                let message = "there is no `when` for this to refer to";
                require(when.is_some(), "fault", message, "name a site or a role")
                    .map_err(|problem| problem.at_text(TRIGGER_SITE))?;
            } else {
                self.target("fault", target)?;
            }
        }
        if let Some(victim) = fault.victim()
            && self.roster.find(victim).is_some_and(|actor| actor.0 >= self.roster.sites())
        {
            let problem = Problem::new("fault", "this fault cannot strike a client", "name a site");
            return Err(problem.at_text(&**victim));
        }
        match fault {
            Fault::Partition(groups) => self.partition(groups),
            Fault::Cut { from, to } => {
                let is_loop = from == to && self.roster.find(from).is_some();
                require(!is_loop, "fault", "the cut has the same site at both ends", "change one")
            }
            Fault::Drop(which) => {
                require(which.by.is_none(), "fault.by", "a drop takes no time", "use `Delay`")?;
                self.tampering(which)
            }
            Fault::Delay(which) => needs_length(which.by).and_then(|()| self.tampering(which)),
            Fault::Duplicate(which) => self.tampering(which),
            Fault::Slow(Slowness { site, disk, from, to, by }) => {
                let subjects = [site.is_some(), disk.is_some(), from.is_some() || to.is_some()];
                let is_one = subjects.into_iter().filter(|&given| given).count() == 1;
                let hint = "give one of `site`, `disk`, or `from` and `to`";
                require(is_one, "fault", "it is not clear what is slow", hint)?;
                needs_length(*by)
            }
            Fault::Skew { offset, drift, .. } => {
                let is_wrong = *offset != Offset::ZERO || *drift != 0.0;
                require(is_wrong, "fault", "this clock is right", "give an `offset` or a `drift`")?;
                sites::validate_drift("fault.drift", Some(*drift))
            }
            _ => Ok(()),
        }
    }

    fn target(&self, path: &str, target: &Target) -> Result<(), Problem> {
        let (roster, roles) = (self.roster, self.protocol.roles());
        if let Some(role) = target.strip_prefix('@') {
            let known = roles.iter().map(|role| format_smolstr!("@{role}"));
            return if roles.contains(&role) {
                Ok(())
            } else {
                Err(unknown(path, "role", target, known))
            };
        }
        if target == EVERY_SITE || roster.find(target).is_some() || roster.group(target).is_some() {
            return Ok(());
        }
        let actors = roster.actors().map(|actor| roster.name(actor));
        Err(unknown(path, "site", target, actors.take(5_000).chain(roster.group_names())))
    }

    fn kind(&self, path: &str, kind: &Option<SmolStr>) -> Result<(), Problem> {
        kind.iter()
            .try_for_each(|kind| known_word(path, "message kind", kind, self.protocol.kinds()))
    }

    fn trigger(&self, trigger: &Trigger) -> Result<(), Problem> {
        require(
            trigger.nth() > 0,
            "when.nth",
            "matches are counted from 1",
            "write 1 for the first",
        )?;
        let targets = match trigger {
            Trigger::Sent(pattern) | Trigger::Delivered(pattern) => {
                self.kind("when", &pattern.message)?;
                [&pattern.from, &pattern.to]
            }
            Trigger::Role(pattern) => {
                let roles = self.protocol.roles();
                pattern.role.iter().try_for_each(|role| known_word("when", "role", role, roles))?;
                [&pattern.site, &None]
            }
            Trigger::Note(pattern) => [&pattern.site, &None],
            Trigger::Syncing(pattern) => [&pattern.site, &None],
        };
        targets.into_iter().flatten().try_for_each(|target| self.target("when", target))
    }

    fn tampering(&self, which: &Tampering) -> Result<(), Problem> {
        self.kind("fault", &which.message)?;
        require(
            which.nth != Some(0),
            "fault.nth",
            "matches are counted from 1",
            "write 1 for the first",
        )?;
        require(
            which.count != Some(0),
            "fault.count",
            "this would act on nothing",
            "write 1 or more",
        )?;
        probability("fault.chance", which.chance)
    }

    fn partition(&self, groups: &[Vec<Target>]) -> Result<(), Problem> {
        let mut seen: FxHashSet<SiteId> = FxHashSet::default();
        for (number, group) in groups.iter().enumerate() {
            let path = format!("fault[0][{number}]");
            require(!group.is_empty(), &path, "the group is empty", "remove it")?;
            let mut members = Vec::new();
            for name in group {
                let hint = "leave it out: the sites that are not listed form a group";
                require(name != EVERY_SITE, &path, "`*` would be on every side", hint)?;
                let actor = self.roster.find(name).map(|actor| vec![actor]);
                let named = actor.or_else(|| self.roster.group(name).map(<[_]>::to_vec));
                if named.iter().flatten().any(|actor| seen.contains(actor)) {
                    let message = format!("`{name}` is in two groups");
                    return Err(Problem::new(path, message, "keep it in one").at_text(&**name));
                }
                members.extend(named.into_iter().flatten());
            }
            seen.extend(members);
        }
        let listed = seen.iter().filter(|actor| actor.0 < self.roster.sites()).count();
        let divides =
            groups.len() > 1 || (groups.len() == 1 && listed < self.roster.sites() as usize);
        require(divides, "fault", "the partition divides nothing", "list two groups")
    }
}

fn needs_length(by: Option<Duration>) -> Result<(), Problem> {
    require(by.is_some(), "fault", "this fault needs a length", "add one, as in `by: \"100ms\"`")
}
