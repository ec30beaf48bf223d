//! Protocols with evident flaws, on which the checks must fail.

use std::collections::HashSet;

use backstay::actors::kv::{Op, Store};
use backstay::actors::{
    Context, Duration, Invariant, Nesting, RequestId, Service, Site, SiteId, Turn, Workload,
    invariant,
};
use backstay::protocols::two_host::TwoHost;
use serde::{Deserialize, Serialize};

/// Every site serves alone from its own copy.
pub(crate) struct Lone<V: Service> {
    state: V,
    habit: Habit,
    served: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Habit {
    #[default]
    Forgets,
    /// It writes each request down, but never syncs.
    Writes,
    Refuses,
    /// It refuses each request, and applies it all the same.
    Lies,
    /// It applies each request, but answers only reads.
    Mumbles,
    PanicsAfterRestart,
}

impl<V: Service> Site for Lone<V> {
    type Config = Habit;
    type Service = V;
    type Message = ();
    type Timer = ();
    type Record = V::Request;

    const SOMETIMES: &'static [&'static str] = &["a request is served", "pigs fly"];

    fn start(habit: &Habit, disk: &[V::Request], cx: &mut Context<Self>) -> Self {
        assert!(*habit != Habit::PanicsAfterRestart || cx.now().elapsed().is_zero(), "too late");
        let mut state = V::default();
        disk.iter().for_each(|request| _ = state.apply(request));
        Self { state, habit: *habit, served: 0 }
    }

    fn on_request(&mut self, id: RequestId, request: V::Request, cx: &mut Context<Self>) {
        let is_update = !V::is_read(&request);
        if is_update && self.habit == Habit::Refuses {
            return cx.refuse(id);
        }
        cx.sometimes("a request is served");
        self.served += 1;
        let response = self.state.apply(&request);
        match self.habit {
            Habit::Lies if is_update => return cx.refuse(id),
            Habit::Mumbles if is_update => return,
            Habit::Writes => cx.write(request),
            _ => {}
        }
        cx.reply(id, response);
    }

    fn on_message(&mut self, _: SiteId, (): (), _: &mut Context<Self>) {}

    fn on_timer(&mut self, (): (), _: &mut Context<Self>) {}

    fn replica(&self) -> Option<&V> {
        Some(&self.state)
    }

    fn is_idle(&self) -> bool {
        true
    }

    fn invariants(_: &Habit) -> Vec<Box<dyn Invariant<Self>>> {
        vec![invariant("one server", |cluster: &backstay::actors::Cluster<Self>| {
            match cluster.sites().filter(|(_, site)| site.served > 0).collect::<Vec<_>>()[..] {
                [(one, _), (other, _), ..] => Err(format!("{one} and {other} both serve")),
                _ => Ok(()),
            }
        })]
    }
}

/// A service that the checker has no model of: it hands out consecutive numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Ticket(u32);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Take;

impl Service for Ticket {
    type Request = Take;
    type Response = u32;
    type Workload = Take;

    fn apply(&mut self, _: &Take) -> u32 {
        self.0 += 1;
        self.0
    }
}

impl Workload<Ticket> for Take {
    type Memory = ();

    fn next(&self, (): &mut (), _: &mut Turn) -> Take {
        Take
    }
}

/// Sends in the order of a `HashSet`.
pub(crate) struct Leaky;

impl Site for Leaky {
    type Config = ();
    type Service = ();
    type Message = u32;
    type Timer = ();
    type Record = ();

    fn start((): &(), _: &[()], cx: &mut Context<Self>) -> Self {
        cx.set_timer((), Duration::from_millis(1));
        Self
    }

    fn on_timer(&mut self, (): (), cx: &mut Context<Self>) {
        (0..50).collect::<HashSet<u32>>().into_iter().for_each(|number| cx.broadcast(number));
    }

    fn on_request(&mut self, _: RequestId, (): (), _: &mut Context<Self>) {}

    fn on_message(&mut self, _: SiteId, _: u32, _: &mut Context<Self>) {}
}

type Host = TwoHost<Store>;

/// Two resilient stores side by side on one disk, each with half of the keys.
pub(crate) struct Twins([Host; 2]);

const fn twin<const N: usize>() -> Nesting<Twins, Host> {
    Nesting {
        message: |message| (N, message),
        timer: |timer| (N, timer),
        record: |record| (N, record),
        own_record: |(twin, record)| (*twin == N).then_some(record),
        response: |response| response,
    }
}

const TWINS: [Nesting<Twins, Host>; 2] = [twin::<0>(), twin::<1>()];

impl Site for Twins {
    type Config = <Host as Site>::Config;
    type Service = Store;
    type Message = (usize, <Host as Site>::Message);
    type Timer = (usize, <Host as Site>::Timer);
    type Record = (usize, <Host as Site>::Record);

    fn start(config: &Self::Config, disk: &[Self::Record], cx: &mut Context<Self>) -> Self {
        Self(TWINS.map(|twin| cx.child(&twin, |cx| Host::start(config, &twin.disk(disk), cx))))
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        let twin = usize::from(format!("{op:?}").contains("k1"));
        cx.child(&TWINS[twin], |cx| self.0[twin].on_request(id, op, cx));
    }

    fn on_message(&mut self, from: SiteId, (twin, message): Self::Message, cx: &mut Context<Self>) {
        cx.child(&TWINS[twin], |cx| self.0[twin].on_message(from, message, cx));
    }

    fn on_timer(&mut self, (twin, timer): Self::Timer, cx: &mut Context<Self>) {
        cx.child(&TWINS[twin], |cx| self.0[twin].on_timer(timer, cx));
    }
}
