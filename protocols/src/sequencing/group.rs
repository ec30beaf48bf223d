//! The first few sites, which run the sequencer or the centre on two-host resiliency.

use backstay_actors::{
    Context, Duration, Effect, Nesting, Problem, Service, Setting, Site, SiteId,
};

use super::envelope::Envelope;
use super::{Record, SHORTEST_USUAL_HEARTBEAT, Timer};
use crate::refusals::within;
use crate::two_host::{self, TwoHost};

const USUAL_SIZE: u32 = 3;
const LARGEST_SIZE: u32 = 64;

/// The one mark of two-host's that matters to the protocols above it.
pub(super) const TAKEN_OVER: &str = "a backup takes over";

/// The fields of a config that describe its group.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) size: Option<u32>,
    pub(super) heartbeat: Option<Duration>,
    pub(super) timeout: Option<Duration>,
}

impl Shape {
    /// Fills in the defaults. `size_path` is the config's field for the size.
    pub(super) fn fit(self, size_path: &str, setting: &Setting) -> Result<Self, Problem> {
        let size = self.size(setting.sites);
        within(size_path, size, 1..=setting.sites.min(LARGEST_SIZE))?;
        let mut config = self.two_host(size);
        TwoHost::<()>::configure(&mut config, &Setting::new(size, setting.round_trip))?;
        Ok(Self { size: Some(size), heartbeat: config.heartbeat, timeout: config.timeout })
    }

    pub(super) fn heartbeat(self) -> Duration {
        self.heartbeat.unwrap_or(SHORTEST_USUAL_HEARTBEAT)
    }

    pub(super) fn patience(self) -> Duration {
        TwoHost::<()>::patience(&self.two_host(USUAL_SIZE))
    }

    fn size(self, sites: u32) -> u32 {
        self.size.unwrap_or(USUAL_SIZE.min(sites))
    }

    fn two_host(self, size: u32) -> two_host::Config {
        let Self { heartbeat, timeout, .. } = self;
        two_host::Config { acks: size.min(2), heartbeat, timeout, ..Default::default() }
    }
}

/// A site's part in the group that serves `V`. Most sites have none.
pub(super) struct Group<S: Site, V: Service> {
    size: u32,
    host: Option<TwoHost<V>>,
    nesting: Nesting<S, TwoHost<V>>,
}

impl<S, M, B, K, V> Group<S, V>
where
    S: Site<Message = Envelope<M, B, V>, Record = Record<B, K, V>, Timer = Timer>,
    V: Service,
{
    pub(super) fn start(shape: Shape, disk: &[S::Record], cx: &mut Context<S>) -> Self {
        let nesting = Nesting {
            message: Envelope::Group,
            timer: Timer::Group,
            record: Record::Group,
            own_record: |record| if let Record::Group(own) = record { Some(own) } else { None },
            response: |_| unreachable!("the group's answers are for no client"),
        };
        let size = shape.size(cx.site_count());
        let mut group = Self { size, host: None, nesting };
        if cx.id().0 < size {
            let (config, disk) = (shape.two_host(size), group.nesting.disk(disk));
            let (host, effects) =
                cx.among(size, |cx| cx.intercept(|cx| TwoHost::start(&config, &disk, cx)));
            group.host = Some(host);
            group.pass_up(effects, cx);
        }
        group
    }

    /// Runs a handler of this site's host, if it has one.
    pub(super) fn run(
        &mut self,
        cx: &mut Context<S>,
        handler: impl FnOnce(&mut TwoHost<V>, &mut Context<TwoHost<V>>),
    ) {
        if let Some(host) = &mut self.host {
            let ((), effects) = cx.among(self.size, |cx| cx.intercept(|cx| handler(host, cx)));
            self.pass_up(effects, cx);
        }
    }

    /// The site learns results from [`agreed`](Self::agreed), so the host's answers are dropped.
    fn pass_up(&self, effects: Vec<Effect<TwoHost<V>>>, cx: &mut Context<S>) {
        for effect in effects {
            match effect {
                Effect::Reply(..) | Effect::Refer(..) | Effect::Applied(..) => {}
                Effect::Sometimes(mark) if mark != TAKEN_OVER => {}
                effect => cx.perform(self.nesting.wrap(effect)),
            }
        }
    }

    /// What the group is known here to have agreed. No take-over undoes any of it.
    pub(super) fn agreed(&self) -> Option<&V> {
        self.host.as_ref()?.replica()
    }

    pub(super) fn role(&self) -> Option<&'static str> {
        self.host.as_ref().map(TwoHost::role)
    }

    pub(super) fn is_primary(&self) -> bool {
        self.role() == Some("primary")
    }

    pub(super) fn members(&self) -> impl Iterator<Item = SiteId> + use<S, M, B, K, V> {
        (0..self.size).map(SiteId)
    }
}
