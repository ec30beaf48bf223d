//! Turns a panic in a protocol into a finding.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use super::World;
use crate::{Halt, RequestId, Site, SiteId};

/// The user's code that is running, for naming it if it panics.
pub(super) enum Doing<S: Site> {
    Start(SiteId),
    Message { site: SiteId, from: SiteId, kind: u32 },
    Request(SiteId, RequestId),
    Timer(SiteId, S::Timer),
    Workload(SiteId),
    Invariant(&'static str),
}

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static CAUGHT: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Only a hook learns where a panic was. It also keeps the explorer's many findings off stderr.
fn install_hook() {
    static INSTALL: Once = Once::new();
    static HAS_SHOWN: AtomicBool = AtomicBool::new(false);
    INSTALL.call_once(|| {
        let outer = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if GUARDED.get() {
                let message = info.payload_as_str().unwrap_or("no message");
                let place = info.location().map(|at| format!(" ({at})")).unwrap_or_default();
                CAUGHT.set(Some(format!("{message}{place}")));
            }
            // Whoever asks for backtraces gets the first, and not one for each of a million runs.
            let wants_backtrace = std::env::var_os("RUST_BACKTRACE").is_some_and(|on| on != "0");
            if !GUARDED.get() || (wants_backtrace && !HAS_SHOWN.swap(true, Ordering::Relaxed)) {
                outer(info);
            }
        }));
    });
}

impl<S: Site> World<S> {
    /// Runs `work`, and halts the run if it panics.
    pub(crate) fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        install_hook();
        let was_guarded = GUARDED.replace(true);
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(self)));
        GUARDED.set(was_guarded);
        if result.is_err() {
            self.report_panic();
        }
    }

    /// Who ran last, and on what.
    pub(super) fn describe_doing(&self) -> [String; 2] {
        let (site, event) = match &self.doing {
            Doing::Start(site) => (site.to_string(), "starting".to_owned()),
            Doing::Message { site, from, kind } => {
                (site.to_string(), format!("{} from {from}", self.kinds[*kind as usize]))
            }
            Doing::Request(site, id) => (site.to_string(), format!("request {id}")),
            Doing::Timer(site, timer) => (site.to_string(), format!("timer {timer:?}")),
            Doing::Workload(client) => (client.to_string(), "its workload".to_owned()),
            Doing::Invariant(name) => (format!("the invariant {name}"), "a check".to_owned()),
        };
        [site, event].map(|text| self.stage.roster.spell(&text).into_owned())
    }

    #[cold]
    fn report_panic(&mut self) {
        let [site, event] = self.describe_doing();
        let message = CAUGHT.take().unwrap_or_else(|| "no message".to_owned());
        let message = self.stage.roster.spell(&message).into_owned();
        self.halt(Halt::Panic { site, event, time: self.now, seed: self.stage.seed, message });
    }
}
