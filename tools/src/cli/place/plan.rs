//! The plan file: a solution by name, with its migration.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use backstay_protocols::placement::spring::{Placement, Problem, Score, Snapshot, Solution, Step};
use backstay_scenarios::inputs::{InputError, Source, data};
use serde::{Deserialize, Serialize};

use super::{AlgorithmName, LARGEST_INPUT_MIB};
use crate::Verdict;

#[derive(Serialize)]
pub(super) struct Plan<'a> {
    /// Inconclusive if a proof was asked for, and did not finish.
    pub(super) verdict: Verdict,
    pub(super) algorithm: AlgorithmName,
    #[serde(flatten)]
    pub(super) score: Score,
    pub(super) proven: bool,
    /// How many times the workload must run for the migration to pay for itself.
    pub(super) payback_periods: Option<f64>,
    pub(super) payback_s: Option<f64>,
    pub(super) single_copy_fragments: usize,
    /// Whether the snapshot's own placement breaks a constraint.
    pub(super) forced: bool,
    pub(super) assumptions: Vec<String>,
    pub(super) replicas: BTreeMap<&'a str, Vec<&'a str>>,
    pub(super) steps: Vec<NamedStep<'a>>,
    pub(super) blocked: Vec<NamedStep<'a>>,
    /// For `--resume` to tell which fragments have changed since.
    fingerprints: BTreeMap<&'a str, String>,
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub(super) enum NamedStep<'a> {
    Copy { fragment: &'a str, from: &'a str, to: &'a str, kb: f64, staging: bool },
    Drop { fragment: &'a str, site: &'a str },
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        algorithm: AlgorithmName,
        snapshot: &'a Snapshot,
        problem: &Problem,
        solution: &Solution,
        fingerprints: &[u64],
        assumptions: Vec<String>,
    ) -> Self {
        let site = |&index: &usize| snapshot.sites[index].name.as_str();
        let names = || snapshot.fragments.iter().map(|fragment| fragment.name.as_str());
        let name_step = |step: Step| match step {
            Step::Copy { fragment, from, to, staging } => {
                let fragment = &snapshot.fragments[fragment];
                NamedStep::Copy {
                    fragment: &fragment.name,
                    from: site(&from),
                    to: site(&to),
                    kb: fragment.size_kb,
                    staging,
                }
            }
            Step::Drop { fragment, site: at } => {
                NamedStep::Drop { fragment: &snapshot.fragments[fragment].name, site: site(&at) }
            }
        };
        let Solution { placement, score, proven } = solution;
        let migration = problem.migration(placement);
        let lacks_proof = algorithm == AlgorithmName::Exact && !proven;
        Self {
            verdict: if lacks_proof { Verdict::Inconclusive } else { Verdict::Pass },
            algorithm,
            score: *score,
            proven: *proven,
            payback_periods: score.payback_periods(),
            payback_s: score
                .payback_periods()
                .zip(snapshot.period_s)
                .map(|(times, seconds)| times * seconds),
            single_copy_fragments: placement.iter().filter(|sites| sites.len() == 1).count(),
            forced: !problem.is_feasible(&problem.initial()),
            assumptions,
            replicas: names()
                .zip(placement.iter().map(|sites| sites.iter().map(site).collect()))
                .collect(),
            steps: migration.steps.into_iter().map(name_step).collect(),
            blocked: migration.blocked.into_iter().map(name_step).collect(),
            fingerprints: names().zip(fingerprints.iter().copied().map(hexadecimal)).collect(),
        }
    }
}

/// A plan that was made for an earlier snapshot, in terms of the present one.
pub(super) struct EarlierPlan {
    pub(super) placement: Placement,
    pub(super) changed: Vec<usize>,
}

#[derive(Deserialize)]
struct SavedPlan {
    replicas: HashMap<String, Vec<String>>,
    #[serde(default)]
    fingerprints: HashMap<String, String>,
}

impl EarlierPlan {
    /// Sites and fragments that have gone are forgotten, and new fragments start where they are.
    pub(super) fn read(
        path: &Path,
        snapshot: &Snapshot,
        problem: &Problem,
        fingerprints: &[u64],
    ) -> Result<Self, InputError> {
        const HINT: &str = "`--resume` takes a plan that `place --out` wrote for the same data";

        let source = Source::read(path, LARGEST_INPUT_MIB)?;
        let saved: SavedPlan = data::read(&source).map_err(|error| error.hint(HINT))?;
        let site_indexes: HashMap<_, _> =
            snapshot.sites.iter().map(|site| &site.name).zip(0..).collect();
        let mut earlier = Self { placement: problem.initial(), changed: Vec::new() };
        let mut known = 0;
        for (index, fragment) in snapshot.fragments.iter().enumerate() {
            let names = saved.replicas.get(&fragment.name).into_iter().flatten();
            let mut sites: Vec<usize> =
                names.filter_map(|name| site_indexes.get(name).copied()).collect();
            sites.sort_unstable();
            sites.dedup();
            if !sites.is_empty() {
                earlier.placement[index] = sites;
                known += 1;
            }
            if saved.fingerprints.get(&fragment.name) != Some(&hexadecimal(fingerprints[index])) {
                earlier.changed.push(index);
            }
        }
        if known == 0 && !snapshot.fragments.is_empty() {
            return Err(InputError::new(format!("{} places none of these fragments", source.name))
                .hint(HINT));
        }
        Ok(earlier)
    }
}

/// As text, because many readers of JSON round integers this large.
fn hexadecimal(fingerprint: u64) -> String {
    format!("{fingerprint:016x}")
}
