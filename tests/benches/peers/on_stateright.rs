//! stateright's simulation: random walks through its actor model, which has order but no time.

use std::borrow::Cow;

use backstay_tests::workloads::{Replicate, Replication};
use stateright::actor::{Actor, ActorModel, Id, Network, Out};
use stateright::{Checker, Expectation, Model, UniformChooser};

struct Member;

impl Actor for Member {
    type Msg = Replication;
    type State = Replicate;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, out: &mut Out<Self>) -> Replicate {
        if let Some(write) = Replicate::first_write(usize::from(id) as u32) {
            out.send(Id::from(0), write);
        }
        Replicate::default()
    }

    fn on_msg(
        &self,
        _: Id,
        state: &mut Cow<Replicate>,
        from: Id,
        message: Replication,
        out: &mut Out<Self>,
    ) {
        let send = |to, message| out.send(Id::from(to as usize), message);
        state.to_mut().react(usize::from(from) as u32, message, send);
    }
}

/// Handles at least this many messages, in walks of `depth`, and returns how many.
pub(crate) fn replicate(messages: u64, depth: u64) -> u64 {
    let model = ActorModel::<_, (), ()>::new((), ())
        .actors((0..Replicate::SITES).map(|_| Member))
        .init_network(Network::new_unordered_nonduplicating([]))
        // A walk ends as soon as no property is left to decide.
        .property(Expectation::Always, "goes on", |_, _| true);
    let checker =
        model.checker().target_state_count(messages as usize).target_max_depth(depth as usize);
    checker.spawn_simulation(1, UniformChooser).join().state_count() as u64
}
