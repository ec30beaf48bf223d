//! The omnipaxos crate, unmodified, as a Backstay site. `docs/omnipaxos.md` has what it shows.

mod disk;

use std::collections::BTreeMap;

use backstay::actors::{Problem, Session, require};
use backstay::prelude::*;
use omnipaxos::messages::Message;
use omnipaxos::messages::sequence_paxos::PaxosMsg;
use omnipaxos::util::LogEntry;
use omnipaxos::{ClusterConfig, OmniPaxos, ServerConfig};

use disk::{Change, Command, Disk, Unwritten};

const TICKS_IN_A_ROUND: u32 = 4;

data! {
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    struct Config {
        /// The length of a round of the leader election. The default is two round trips.
        round: Option<Duration>,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Timer {
    Tick,
    Synced,
}

struct Paxos {
    paxos: OmniPaxos<Command, Disk>,
    unwritten: Unwritten,
    gate: WriteAhead<Self>,
    tick: Duration,
    applied: usize,
    store: kv::Store,
    /// Each session's last request and its answer.
    sessions: BTreeMap<Session, (u32, kv::Answer)>,
}

/// The library numbers its servers from 1.
fn node(site: SiteId) -> u64 {
    u64::from(site.0) + 1
}

impl Paxos {
    fn leader(&self) -> Option<SiteId> {
        let settled = self.paxos.get_current_leader().filter(|&(_, has_prepared)| has_prepared);
        settled.map(|(node, _)| SiteId(node as u32 - 1))
    }

    /// Carries out all that the library has asked for since the last call.
    fn drain(&mut self, cx: &mut Context<Self>) {
        let mut messages = Vec::new();
        self.paxos.take_outgoing_messages(&mut messages);
        self.unwritten.take().into_iter().for_each(|record| cx.write(record));
        messages.into_iter().for_each(|it| cx.send(SiteId(it.get_receiver() as u32 - 1), it));
        for entry in self.paxos.read_decided_suffix(self.applied).unwrap_or_default() {
            let LogEntry::Decided(Command(id, op)) = entry else { break };
            self.applied += 1;
            if self.sessions.get(&id.session).is_none_or(|last| last.0 < id.sequence) {
                let answer = self.store.apply(&op);
                self.sessions.insert(id.session, (id.sequence, answer));
                if self.leader() == Some(cx.id()) {
                    cx.reply(id, answer);
                }
            }
        }
        self.gate.guard(cx);
    }
}

impl Site for Paxos {
    type Config = Config;
    type Service = kv::Store;
    type Message = Message<Command>;
    type Timer = Timer;
    type Record = Vec<Change>;

    const ROLES: &'static [&'static str] = &["primary", "follower"];

    fn start(config: &Config, records: &[Vec<Change>], cx: &mut Context<Self>) -> Self {
        let nodes = (0..cx.site_count()).map(SiteId).map(node).collect();
        let server = ServerConfig {
            pid: node(cx.id()),
            election_tick_timeout: TICKS_IN_A_ROUND.into(),
            resend_message_tick_timeout: TICKS_IN_A_ROUND.into(),
            // The first site leads, as it does in the protocols that this is compared with.
            leader_priority: cx.site_count() - cx.id().0,
            buffer_size: 16,
            ..ServerConfig::default()
        };
        let disk = Disk::restore(records);
        let unwritten = disk.unwritten.clone();
        let cluster = ClusterConfig { configuration_id: 1, nodes, flexible_quorum: None };
        let mut site = Self {
            paxos: cluster
                .build_for_server(server, disk)
                .expect("`configure` has checked the sites"),
            unwritten,
            gate: WriteAhead::new(records, Timer::Synced),
            tick: config.round.unwrap_or_default() / TICKS_IN_A_ROUND,
            applied: 0,
            store: kv::Store::default(),
            sessions: BTreeMap::new(),
        };
        cx.set_timer(Timer::Tick, site.tick);
        site.drain(cx);
        site
    }

    fn on_request(&mut self, id: RequestId, op: kv::Op, cx: &mut Context<Self>) {
        match (self.sessions.get(&id.session), self.leader()) {
            (Some(&(sequence, answer)), _) if sequence == id.sequence => cx.reply(id, answer),
            (_, Some(leader)) => {
                if leader != cx.id() {
                    cx.refer(id, leader);
                }
                self.paxos.append(Command(id, op)).expect("nothing reconfigures the cluster");
            }
            (_, None) => {}
        }
        self.drain(cx);
    }

    fn on_message(&mut self, _: SiteId, message: Self::Message, cx: &mut Context<Self>) {
        self.paxos.handle_incoming(message);
        self.drain(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        if timer == Timer::Synced {
            return self.gate.synced(cx);
        }
        cx.set_timer(Timer::Tick, self.tick);
        self.paxos.tick();
        self.drain(cx);
    }

    fn role(&self) -> &'static str {
        if self.leader().map(node) == Some(self.paxos.get_pid()) { "primary" } else { "follower" }
    }

    fn replica(&self) -> Option<&kv::Store> {
        Some(&self.store)
    }

    fn is_idle(&self) -> bool {
        self.applied == self.paxos.get_accepted_idx()
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        vec![
            ("promise", format!("{:?}", self.paxos.get_promise())),
            ("decided", format!("{} of {}", self.applied, self.paxos.get_accepted_idx())),
            ("store", format!("{:?}", self.store)),
        ]
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        require(setting.sites > 1, "sites", "omnipaxos needs more than one site", "use three")?;
        let round = *config.round.get_or_insert(setting.round_trip * 2);
        let hint = format!("make it at least {}", setting.round_trip);
        require(round >= setting.round_trip, "config.round", "no heartbeat could return", &hint)
    }

    fn patience(config: &Config) -> Duration {
        config.round.unwrap_or_default() * 4
    }

    /// The library's own kinds, so that faults can aim at them.
    fn kinds() -> Vec<&'static str> {
        [backstay::actors::variant_names::<PaxosMsg<Command>>(), &["Heartbeat"]].concat()
    }

    fn kind(message: &Self::Message) -> usize {
        match message {
            Message::SequencePaxos(paxos) => backstay::actors::variant_index(&paxos.msg),
            Message::BLE(_) => backstay::actors::variant_names::<PaxosMsg<Command>>().len(),
        }
    }
}

fn registry() -> Registry {
    backstay::registry().with::<Paxos>("omnipaxos")
}

fn main() -> std::process::ExitCode {
    backstay::cli::main(registry())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stalls_for_good_if_messages_overtake_each_other() {
        let plan = registry().parse("overtaken", include_str!("overtaken.ron")).unwrap();
        plan.run().assert_passed();
    }

    #[test]
    fn the_explorer_finds_nothing_on_ordered_links() {
        let mut scenario = Scenario::new("omnipaxos", 3);
        scenario.network.fifo = Some(true);
        Explorer::runs(100)
            .explore(&scenario.plan::<Paxos>("ordered").unwrap())
            .unwrap()
            .assert_passed();
    }

    #[test]
    fn it_survives_a_fail_over_across_three_continents() {
        let settings =
            ["protocol=omnipaxos", "expect=[Linearizable, Durable, Converged, Progress]"];
        let plan = registry().load_with("two-host/three-continents", &settings.map(String::from));
        plan.unwrap().run().assert_passed();
    }
}
