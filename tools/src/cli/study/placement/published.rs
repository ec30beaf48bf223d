//! The experiments and figures of Tables 4.2 to 4.6 in Visinescu's thesis (Waterloo, 2003).

use backstay_protocols::placement::spring::{Generator, Topology};
use serde::Serialize;

pub(super) struct Table {
    pub(super) number: &'static str,
    pub(super) title: &'static str,
    pub(super) note: &'static str,
    pub(super) cases: Vec<Case>,
}

pub(super) struct Case {
    pub(super) name: String,
    pub(super) generator: Generator,
    pub(super) published: Published,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub(super) enum Published {
    /// The energy that a limited exhaustive search reached, over that of the spring algorithm.
    Validation { ratio: f64, exhaustive_s: u32, spring_s: u32 },
    Performance {
        initial: f64,
        energy: f64,
        replicas_before: u32,
        replicas_after: u32,
        #[serde(rename = "elapsed_s")]
        seconds: u32,
    },
}

const fn clock(hours: u32, minutes: u32, seconds: u32) -> u32 {
    (hours * 60 + minutes) * 60 + seconds
}

fn validation(
    fragments: usize,
    sites: usize,
    replicable: u8,
    ratio: f64,
    exhaustive_s: u32,
    spring_s: u32,
) -> Case {
    let share = f64::from(replicable) / fragments as f64;
    Case {
        name: format!("{fragments}, {sites}, {replicable}"),
        generator: Generator {
            fragments,
            sites,
            replicable: share,
            movable: 1.0,
            queries: 1_000,
            ..Generator::default()
        },
        published: Published::Validation { ratio, exhaustive_s, spring_s },
    }
}

fn performance(
    name: &str,
    generator: Generator,
    energies: [f64; 2],
    replicas: [u32; 2],
    seconds: u32,
) -> Case {
    let ([initial, energy], [replicas_before, replicas_after]) = (energies, replicas);
    let published =
        Published::Performance { initial, energy, replicas_before, replicas_after, seconds };
    Case { name: name.to_owned(), generator, published }
}

#[rustfmt::skip]
pub(super) fn tables() -> [Table; 5] {
    let usual = Generator::default();
    let sites = |sites| Generator { sites, topology: Topology::Random, ..usual };
    let fragments = |fragments| Generator { fragments, ..usual };
    let queries = |queries| Generator { queries, ..usual };
    let selections = |selections| Generator { selections, ..usual };
    let updates = |updates| Generator { updates, ..usual };
    let uniform = Generator { hot_spots: false, ..usual };
    [
        Table {
            number: "4.2",
            title: "validation, by fragments, sites and replicable fragments",
            note: "The published search stopped at three copies, so its ratio can pass one.",
            cases: vec![
                validation(5, 4, 2, 0.79, clock(0, 16, 9), 4),
                validation(5, 5, 2, 1.00, clock(1, 7, 13), 3),
                validation(5, 6, 2, 0.95, clock(4, 51, 58), 3),
                validation(4, 5, 2, 0.80, clock(0, 15, 23), 5),
                validation(6, 5, 2, 1.02, clock(5, 18, 54), 4),
                validation(5, 5, 0, 1.00, clock(0, 1, 53), 1),
                validation(5, 5, 1, 0.61, clock(0, 11, 24), 4),
                validation(5, 5, 3, 0.97, clock(7, 41, 9), 4),
            ],
        },
        Table {
            number: "4.3",
            title: "number of sites",
            note: "Clustered points on a plane stand in for the thesis's map of railway stations.",
            cases: vec![
                performance("50 random", sites(50), [1.25e7, 8.79e6], [382, 480], clock(0, 5, 45)),
                performance("100 random", sites(100), [2.58e7, 1.90e7], [371, 475], clock(0, 3, 11)),
                performance("200 random", sites(200), [5.40e7, 4.02e7], [370, 504], clock(0, 6, 41)),
                performance("1000 random", sites(1_000), [2.55e8, 1.77e8], [359, 621], clock(0, 9, 59)),
                performance("200 on a map", usual, [5.71e7, 4.19e7], [370, 403], clock(0, 5, 35)),
            ],
        },
        Table {
            number: "4.4",
            title: "number of fragments",
            note: "",
            cases: vec![
                performance("100", fragments(100), [4.74e7, 3.64e7], [199, 221], clock(0, 6, 1)),
                performance("200", usual, [5.05e7, 3.92e7], [358, 385], clock(0, 5, 10)),
                performance("500", fragments(500), [5.08e7, 4.05e7], [991, 1_040], clock(0, 4, 55)),
                performance("1000", fragments(1_000), [5.05e7, 4.11e7], [1_811, 1_890], clock(0, 9, 5)),
            ],
        },
        Table {
            number: "4.5",
            title: "number of queries",
            note: "",
            cases: vec![
                performance("2000", queries(2_000), [2.00e7, 1.69e7], [358, 377], clock(0, 0, 48)),
                performance("5000", usual, [4.99e7, 3.95e7], [358, 392], clock(0, 5, 10)),
                performance("10000", queries(10_000), [1.01e8, 7.71e7], [358, 423], clock(0, 28, 12)),
                performance("50000", queries(50_000), [5.05e8, 3.70e8], [358, 491], clock(9, 30, 26)),
            ],
        },
        Table {
            number: "4.6",
            title: "mix of queries",
            note: "Three published energies have the exponent 8 where their neighbours show that 7 is meant.",
            cases: vec![
                performance("default", usual, [4.51e7, 3.31e7], [377, 505], clock(0, 4, 27)),
                performance("25% selections", selections(0.25), [5.06e7, 3.80e7], [377, 515], clock(0, 5, 35)),
                performance("75% selections", selections(0.75), [3.81e7, 2.85e7], [377, 482], clock(0, 1, 52)),
                performance("10% updates", updates(0.1), [4.55e7, 3.27e7], [377, 523], clock(0, 3, 57)),
                performance("30% updates", updates(0.3), [4.23e7, 3.25e7], [377, 475], clock(0, 3, 7)),
                performance("uniform access", uniform, [4.33e7, 3.21e7], [377, 578], clock(0, 2, 5)),
            ],
        },
    ]
}
