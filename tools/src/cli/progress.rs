//! Progress on stderr, for work that turns out to be long.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const STEPS: u64 = 1_000;

/// A bar on a terminal, and otherwise a line now and then. Quick work shows nothing.
pub(super) struct Progress {
    bar: Option<ProgressBar>,
    next_update: Instant,
}

impl Progress {
    pub(super) fn new() -> Self {
        let is_terminal = io::stderr().is_terminal();
        let silence = Duration::from_millis(if is_terminal { 500 } else { 3_000 });
        let style = ProgressStyle::with_template("{bar:24} {percent:>3}%  {wide_msg}");
        let bar = style
            .ok()
            .filter(|_| is_terminal)
            .map(|style| ProgressBar::new(STEPS).with_style(style));
        Self { bar, next_update: Instant::now() + silence }
    }

    /// Reports that this share of the work is done. It is cheap to call often.
    pub(super) fn update(&mut self, share: f64, message: impl FnOnce() -> String) {
        let now = Instant::now();
        if now < self.next_update {
            return;
        }
        let share = share.clamp(0.0, 1.0);
        if let Some(bar) = &self.bar {
            bar.set_message(message());
            bar.set_position((share * STEPS as f64) as u64);
            self.next_update = now + Duration::from_millis(100);
        } else {
            let _ = writeln!(io::stderr(), "{:>3.0}%  {}", share * 100.0, message());
            self.next_update = now + Duration::from_secs(10);
        }
    }
}

/// Does work of unknown length, with a spinner on a terminal.
pub(super) fn spinning<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(200));
    let result = work();
    spinner.finish_and_clear();
    result
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
