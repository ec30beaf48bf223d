//! The placement solver's speed. Prints one tab-separated line for each measurement.

use std::hint::black_box;
use std::io::{self, Write};
use std::time::Instant;

use backstay::protocols::placement::spring::{
    Algorithm, Generator, Options, Problem, Solution, Topology,
};
use backstay_tests::timing::{median, rate, wanted};
use cpu_time::ProcessTime;

fn main() -> io::Result<()> {
    let usual = Generator::default();
    let out = &mut io::stdout();
    for (name, generator) in [
        ("solve-default", usual),
        ("solve-random", Generator { topology: Topology::Random, ..usual }),
        ("solve-tight", Generator { max_free_kb: 240, ..usual }),
        ("solve-no-joins", Generator { selections: 1.0, ..usual }),
        ("solve-sites-1000", Generator { sites: 1_000, ..usual }),
        ("solve-fragments-1000", Generator { fragments: 1_000, ..usual }),
        ("solve-fragments-20k", Generator { fragments: 20_000, queries: 50_000, ..usual }),
        ("solve-queries-50k", Generator { queries: 50_000, ..usual }),
        ("solve-queries-500k", Generator { queries: 500_000, ..usual }),
    ] {
        if wanted(name) {
            solve(out, name, generator)?;
        }
    }
    for (name, queries) in [("resolve-5k", 5_000), ("resolve-50k", 50_000)] {
        if wanted(name) {
            resolve(out, name, Generator { queries, ..usual })?;
        }
    }
    for (name, effort) in [("small-settle", 0.0), ("small-search", 1.0)] {
        if wanted(name) {
            small(out, name, effort)?;
        }
    }
    Ok(())
}

/// A solution, and the CPU-seconds that it took.
fn timed(work: impl FnOnce() -> Solution) -> (Solution, f64) {
    let start = ProcessTime::now();
    (work(), start.elapsed().as_secs_f64())
}

fn solve(out: &mut dyn Write, name: &str, generator: Generator) -> io::Result<()> {
    let problem = Problem::new(&generator.generate()).unwrap();
    let start = Instant::now();
    let (spring, cpu) =
        timed(|| problem.solve(&Options { parallel: true, ..Options::default() }).unwrap());
    let wall = start.elapsed().as_secs_f64();
    let thesis =
        problem.solve(&Options { algorithm: Algorithm::Thesis, ..Options::default() }).unwrap();
    let ratio = thesis.score.total / spring.score.total;
    writeln!(out, "{name}\t{cpu:.2} CPU-s\t{wall:.2} s\tthesis total x{ratio:.3}")
}

/// Replaces one query in a hundred, and solves both from the earlier plan and anew.
fn resolve(out: &mut dyn Write, name: &str, generator: Generator) -> io::Result<()> {
    let options = Options::default();
    let mut snapshot = generator.generate();
    let before = Problem::new(&snapshot).unwrap();
    let (earlier, fingerprints) = (before.solve(&options).unwrap(), before.fingerprints());

    let fresh = Generator { seed: generator.seed + 1, ..generator }.generate();
    snapshot.reads.iter_mut().zip(fresh.reads).step_by(100).for_each(|(old, new)| *old = new);
    snapshot.updates.iter_mut().zip(fresh.updates).step_by(100).for_each(|(old, new)| *old = new);
    let after = Problem::new(&snapshot).unwrap();
    let (anew, anew_cpu) = timed(|| after.solve(&options).unwrap());
    let (mended, cpu) = timed(|| {
        let now = after.fingerprints();
        let changed: Vec<_> = (0..now.len()).filter(|&at| now[at] != fingerprints[at]).collect();
        after.resolve(&earlier.placement, &changed, &options).unwrap()
    });
    let (speedup, ratio) = (anew_cpu / cpu, mended.score.total / anew.score.total);
    writeln!(out, "{name}\t{cpu:.4} CPU-s\t{speedup:.0}x faster than anew\ttotal x{ratio:.4}")
}

/// What a placement actor does on each round, from the snapshot to the migration.
fn small(out: &mut dyn Write, name: &str, effort: f64) -> io::Result<()> {
    const SOLVES: u64 = 20;

    let generator = Generator {
        sites: 5,
        fragments: 16,
        queries: 200,
        selections: 0.9,
        ..Generator::default()
    };
    let snapshots: Vec<_> =
        (0..SOLVES).map(|seed| Generator { seed, ..generator }.generate()).collect();
    let mut solve_all = || {
        for snapshot in &snapshots {
            let problem = Problem::new(snapshot).unwrap();
            let solution = problem.solve(&Options { effort, ..Options::default() }).unwrap();
            black_box(problem.migration(&solution.placement));
        }
        SOLVES
    };
    let per_second = median((0..5).map(|_| rate(&mut solve_all)).collect());
    writeln!(out, "{name}\t{:.3} CPU-ms", 1e3 / per_second)
}
