//! Joins the shards of a sweep.
//!
//! A shard is a run of consecutive jobs, so joining shards in order is the same sum that one machine
//! makes. Each [`Piece`] carries its scenarios, and merging needs no other file.

use std::collections::BTreeMap;
use std::path::Path;

use backstay_actors::trace::Recording;
use serde::{Deserialize, Serialize};

use crate::compare::{Design, Standing};
use crate::explore::{Exploration, Searched};
use crate::inputs::{InputError, Source};
use crate::run::Timebase;
use crate::{Plan, Registry, Shard};

const FORMAT: u32 = 1;
const VERSION: &str = env!("CARGO_PKG_VERSION");
const LARGEST_PIECE_MIB: u64 = 256;

/// What one shard found. It is the contents of a `.shard` file.
#[derive(Serialize, Deserialize)]
pub struct Piece {
    format: u32,
    version: String,
    shard: Shard,
    /// The options that all shards must share, as they are typed.
    options: String,
    designs: Vec<StoredDesign>,
    work: Work,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct StoredDesign {
    label: String,
    name: String,
    scenario: String,
    /// Of the scenario's own run, which tells apart two builds of a protocol.
    digest: Option<u64>,
}

#[derive(Serialize, Deserialize)]
enum Work {
    Explore(Searched<String>),
    Compare(Vec<Standing>),
}

/// What one machine would have given.
pub enum Merged {
    /// The scenario that was explored, and what was found.
    Exploration(Box<Plan>, Box<Exploration>),
    /// The designs that were compared.
    Comparison(Vec<Design>),
}

fn digest(plan: &Plan) -> Option<u64> {
    let recording = Recording { digest: true, ..Recording::default() };
    plan.start(recording, Timebase::Virtual).finish().summary.digest
}

fn text_of(plan: &Plan) -> Result<String, InputError> {
    plan.scenario().to_ron().map_err(|it| InputError::new(format!("cannot store a scenario: {it}")))
}

impl Piece {
    /// The ending of its file's name.
    pub const ENDING: &str = "shard";

    fn new<'a>(
        shard: Shard,
        options: String,
        designs: impl Iterator<Item = (&'a str, &'a Plan)>,
        work: Work,
    ) -> Result<Self, InputError> {
        let store = |(label, plan): (&str, &Plan)| {
            let (label, name) = (label.into(), plan.name().into());
            Ok(StoredDesign { label, name, scenario: text_of(plan)?, digest: digest(plan) })
        };
        let designs = designs.map(store).collect::<Result<_, InputError>>()?;
        Ok(Self { format: FORMAT, version: VERSION.into(), shard, options, designs, work })
    }

    /// The piece for a shard of an exploration, if it ran to its end.
    pub fn of_exploration(
        plan: &Plan,
        exploration: &Exploration,
    ) -> Result<Option<Self>, InputError> {
        let Some((shard, options, searched)) = &exploration.shard else { return Ok(None) };
        let work = Work::Explore(searched.convert(&text_of)?);
        Self::new(*shard, options.clone(), std::iter::once(("", plan)), work).map(Some)
    }

    /// The piece for a shard of a comparison.
    pub fn of_comparison(shard: Shard, seeds: u64, designs: &[Design]) -> Result<Self, InputError> {
        let work = Work::Compare(designs.iter().map(|design| design.standing.clone()).collect());
        let designs = designs.iter().map(|design| (&*design.name, &design.plan));
        Self::new(shard, format!("compare --seeds {seeds}"), designs, work)
    }

    /// The text of its file.
    pub fn to_ron(&self) -> Result<String, ron::Error> {
        ron::to_string(self)
    }

    /// Reads a file that this version wrote.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
            version: String,
        }

        let Source { name, text } = Source::read(path, LARGEST_PIECE_MIB)?;
        let damaged = |error| {
            InputError::new(format!("{name} is not a whole shard: {error}"))
                .hint("remove it, and run that shard again")
        };
        let Head { format, version } = ron::from_str(&text).map_err(damaged)?;
        if (format, &*version) != (FORMAT, VERSION) {
            let message = format!(
                "{name} is from version {version}, format {format}, and this is {VERSION}, format {FORMAT}"
            );
            return Err(InputError::new(message).hint("run and merge every shard with one program"));
        }
        ron::from_str(&text).map_err(damaged)
    }

    /// How another piece differs, if it is not of the same sweep.
    fn difference(&self, other: &Self) -> Option<String> {
        let scenarios = |piece: &Self| -> Vec<_> {
            piece.designs.iter().map(|design| design.scenario.clone()).collect()
        };
        let pairs = || self.designs.iter().zip(&other.designs);
        if scenarios(self) != scenarios(other) {
            Some("are of different scenarios".into())
        } else if self.options != other.options {
            Some(format!("are of `{}` and of `{}`", self.options, other.options))
        } else if self.shard.count != other.shard.count {
            Some(format!("are of {} shards and of {}", self.shard.count, other.shard.count))
        } else {
            let differs = pairs().any(|(one, other)| one.digest != other.digest);
            differs.then(|| "are from different versions of the protocol".into())
        }
    }
}

/// Joins the pieces, each under its file's name. One that is there twice counts once.
pub fn merge(pieces: Vec<(String, Piece)>, registry: &Registry) -> Result<Merged, InputError> {
    let Some((first_name, first)) = pieces.first() else {
        let hint = "give the folders that `--shard K/N --out DIR` wrote to";
        return Err(InputError::new("there is no shard to merge").hint(hint));
    };
    for (name, piece) in &pieces {
        if let Some(difference) = first.difference(piece) {
            let message = format!("{first_name} and {name} {difference}");
            return Err(InputError::new(message).hint("keep each sweep in a folder of its own"));
        }
    }
    let restore = |design: &StoredDesign| {
        let plan = registry.parse(&design.name, &design.scenario)?;
        if digest(&plan) != design.digest {
            let message =
                format!("{first_name} is from another version of {}", plan.protocol().name());
            let hint = "merge with the program that ran the shards; it must be deterministic";
            return Err(InputError::new(message).hint(hint));
        }
        Ok(Design { name: design.label.clone(), plan, standing: Standing::default() })
    };
    let mut designs = first.designs.iter().map(restore).collect::<Result<Vec<_>, _>>()?;

    let count = first.shard.count;
    let works = pieces.into_iter().map(|(_, piece)| (piece.shard.number, piece.work));
    let works: BTreeMap<_, _> = works.collect();
    let missing = (1..=count).filter(|number| !works.contains_key(number));
    let missing: Vec<_> = missing.map(|number| Shard { number, count }.to_string()).collect();
    if !missing.is_empty() {
        let message = format!("shards are missing: {}", missing.join(", "));
        return Err(InputError::new(message).hint("run each of them, and merge again"));
    }

    let mut searches = Vec::new();
    for work in works.into_values() {
        match work {
            Work::Explore(searched) => searches.push(searched),
            Work::Compare(standings) => {
                designs.iter_mut().zip(standings).for_each(|(it, later)| it.standing.append(later));
            }
        }
    }
    match designs.first().zip(searches.into_iter().reduce(Searched::followed_by)) {
        None => Ok(Merged::Comparison(designs)),
        Some((Design { plan, .. }, searched)) => {
            let searched = searched.convert(&|text| registry.parse(plan.name(), text))?;
            let exploration = searched.conclude(plan, &mut |_| {}, &|| false);
            Ok(Merged::Exploration(Box::new(plan.clone()), Box::new(exploration)))
        }
    }
}
