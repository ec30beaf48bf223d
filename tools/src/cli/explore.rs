//! `backstay explore`

use std::io;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use backstay_actors::Duration;
use backstay_scenarios::Shard;
use backstay_scenarios::explore::{Exploration, Status};
use backstay_scenarios::merge::Piece;

use super::Failure;
use super::progress::Progress;
use super::scenario::{ScenarioArgs, SeedArg};
use crate::output::{check_folder, print_result, write_beside};
use crate::{Explorer, Plan, Registry, Verdict, report};

static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

#[derive(clap::Args)]
#[command(
    after_help = "Ctrl-C ends the search and keeps what was found; a second skips the shrinking.

Examples:
  backstay explore two-host/starter --set config.takeover=FirstLive
  backstay explore mine.ron --time 5m --out bugs
  backstay explore two-host/pair --exhaustive 1"
)]
pub(super) struct Explore {
    #[command(flatten)]
    scenario: ScenarioArgs,
    #[command(flatten)]
    seed: SeedArg,
    /// Stop after this many runs [default: 10000, unless --time or --exhaustive is given]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU64>,
    /// Stop searching after this long, as in 30s
    #[arg(long, value_name = "TIME")]
    time: Option<Duration>,
    /// Run every schedule with at most this many deviations from the plain run
    #[arg(long, value_name = "N")]
    exhaustive: Option<u32>,
    /// Stop at the first violation
    #[arg(long)]
    fail_fast: bool,
    /// Do only this part of the search, for `merge` to join
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// The folder for the shrunk scenarios, and for a shard's file
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// Use this many threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Explore {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let plan = self.scenario.load(registry, self.seed.setting())?;
        check_folder(&self.out)?;
        // A program that embeds the command line may have a handler of its own.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTS.fetch_add(1, Ordering::Relaxed) >= 2 {
                std::process::exit(130);
            }
        });

        let usual = Explorer::default();
        let is_bounded = self.time.is_some() || self.exhaustive.is_some();
        let explorer = Explorer {
            runs: self.runs.map_or(if is_bounded { u64::MAX } else { usual.runs }, u64::from),
            time: self.time.map(Into::into),
            exhaustive: self.exhaustive,
            fail_fast: self.fail_fast,
            shard: self.shard,
            threads: self.threads.map_or(usual.threads, usize::from),
            interrupts: Some(&INTERRUPTS),
        };
        let mut progress = Progress::new();
        let exploration = explorer.explore_with(&plan, &mut |status| match status {
            Status::Searching { share, runs, failed } => {
                progress.update(share, || format!("{runs} runs, {failed} failed"));
            }
            Status::Shrinking => progress.update(1.0, || "shrinking".to_owned()),
        });
        drop(progress);
        let (exploration, mut out) = (exploration?, self.out);
        if let Some(shard) = self.shard {
            if let Some(piece) = Piece::of_exploration(&plan, &exploration)? {
                super::shards::save(&piece, shard, &out)?;
            }
            out.push(shard.name());
        }
        present(&plan, &exploration, &out, self.json)
    }
}

/// Saves the findings in `out`, and prints the report.
pub(super) fn present(
    plan: &Plan,
    exploration: &Exploration,
    out: &Path,
    is_json: bool,
) -> Result<Verdict, Failure> {
    let failed = exploration.findings.iter().map(|finding| {
        (format!("{} {}", finding.plan.name(), finding.judgement.check), finding.to_ron())
    });
    let undecided = exploration.inconclusive.iter().map(|(check, runs)| {
        (format!("{} {check} inconclusive", plan.name()), runs.plan.scenario().to_ron())
    });
    let mut files = Vec::new();
    for (title, text) in failed.chain(undecided) {
        files.push(save(&title, &text.map_err(io::Error::other)?, out)?);
    }
    print_result(
        is_json,
        || report::explore::json(plan, exploration, &files),
        |out| report::explore::write_text(out, plan, exploration, &files),
    )?;
    Ok(exploration.verdict())
}

/// Writes a finding under a name that no other file has, since an earlier one may have been edited.
fn save(title: &str, text: &str, folder: &Path) -> Result<PathBuf, Failure> {
    let title = title.to_lowercase();
    let words: Vec<_> =
        title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem: String = words.join("-").chars().take(60).collect();
    Ok(write_beside(folder, &stem, "ron", text)?)
}
