//! One site behind [`Process`].

use super::{Answer, Clocks, Input, Miscoded, Outlet, Process, Sight, decode, encode};
use crate::clock::Clock;
use crate::random::{Draws, Seed};
use crate::site::context::Frame;
use crate::site::node::{Due, Timers};
use crate::{Context, Effect, Site, SiteId, Time};

struct Served<S: Site> {
    id: SiteId,
    config: S::Config,
    site: Option<S>,
    kinds: Vec<&'static str>,
    frame: Frame,
    draws: Draws,
    timers: Timers<S::Timer>,
    /// What the disk holds, since a compaction may keep some of it.
    records: Vec<S::Record>,
    effects: Vec<Effect<S>>,
    buffer: Vec<u8>,
}

/// The site `id` of `sites`. Each start needs a `seed` of its own, or its nonces would repeat.
pub fn process<S: Site>(config: S::Config, id: SiteId, sites: u32, seed: u64) -> Box<dyn Process> {
    let mut frame = Frame::new(Seed::new(seed), sites, false);
    frame.wants_notes = true;
    Box::new(Served::<S> {
        id,
        config,
        site: None,
        kinds: S::kinds(),
        frame,
        draws: Draws::default(),
        timers: Timers::new(),
        records: Vec::new(),
        effects: Vec::new(),
        buffer: Vec::new(),
    })
}

impl<S: Site> Process for Served<S> {
    fn handle(&mut self, now: Clocks, input: Input, out: &mut dyn Outlet) -> Result<(), Miscoded> {
        let role = self.role();
        let mut effects = std::mem::take(&mut self.effects);
        self.run(now, input, &mut effects, out).map_err(Miscoded::Input)?;
        for effect in effects.drain(..) {
            self.perform(now.monotonic, effect, out)?;
        }
        self.effects = effects;
        if self.role() != role && !self.role().is_empty() {
            out.observe(Sight::Role, format_args!("is {}", self.role()));
        }
        Ok(())
    }

    fn role(&self) -> &'static str {
        self.site.as_ref().map_or("", S::role)
    }
}

impl<S: Site> Served<S> {
    fn run(
        &mut self,
        Clocks { monotonic, wall }: Clocks,
        input: Input,
        effects: &mut Vec<Effect<S>>,
        out: &mut dyn Outlet,
    ) -> postcard::Result<()> {
        let mut clock = Clock::PERFECT;
        clock.set(Time::ZERO, wall.offset_from(monotonic), 0.0);
        let frame = self.frame.enter(self.id, monotonic);
        let cx = &mut Context { frame, clock: &clock, draws: &mut self.draws, effects };
        let timer = |token: super::Token| *token.downcast::<S::Timer>().expect("it came from here");
        match (input, &mut self.site) {
            (Input::Start(blocks), _) => {
                for mut block in blocks.iter().map(Vec::as_slice) {
                    while !block.is_empty() {
                        let (record, rest) = postcard::take_from_bytes(block)?;
                        self.records.push(decode(record)?);
                        block = rest;
                    }
                }
                out.observe(Sight::Start, format_args!("starts"));
                self.site = Some(S::start(&self.config, &self.records, cx));
            }
            (_, None) => unreachable!("a site starts first"),
            (Input::Message(from, bytes), Some(site)) => {
                let message = decode(bytes)?;
                let kind = self.kinds.get(S::kind(&message)).unwrap_or(&"Message");
                out.observe(Sight::Message(from, kind), format_args!("{message:?}"));
                site.on_message(from, message, cx);
            }
            (Input::Request(id, bytes), Some(site)) => {
                let request = decode(bytes)?;
                out.observe(Sight::Request(id), format_args!("Request {id} {request:?}"));
                match S::admits(&self.config, &request) {
                    Ok(()) => site.on_request(id, request, cx),
                    Err(_) => cx.refuse(id),
                }
            }
            (Input::Wake(token), Some(site)) => {
                let timer = timer(token);
                match self.timers.fall_due(&timer, monotonic) {
                    Due::Stale => {}
                    Due::Postponed(deadline) => out.wake(deadline, Box::new(timer)),
                    Due::Fires { .. } => {
                        out.observe(Sight::Timer, format_args!("timer {timer:?}"));
                        site.on_timer(timer, cx);
                    }
                }
            }
            (Input::Synced(token), Some(site)) => {
                out.observe(Sight::Sync, format_args!("synced"));
                site.on_timer(timer(token), cx);
            }
        }
        Ok(())
    }

    fn perform(
        &mut self,
        now: Time,
        effect: Effect<S>,
        out: &mut dyn Outlet,
    ) -> Result<(), Miscoded> {
        match effect {
            Effect::Send(to, message) => out.send(to, encode(&message, &mut self.buffer)?),
            Effect::Reply(id, response) => {
                out.observe(Sight::Answer(id, "Reply"), format_args!("Reply {id} {response:?}"));
                out.answer(id, Answer::Reply(encode(&response, &mut self.buffer)?));
            }
            Effect::Refuse(id) => {
                out.observe(Sight::Answer(id, "Refusal"), format_args!("Refusal {id}"));
                out.answer(id, Answer::Refusal);
            }
            Effect::Refer(id, site) => {
                out.observe(Sight::Answer(id, "Referral"), format_args!("Referral to {site}"));
                out.answer(id, Answer::Referral(site));
            }
            Effect::SetTimer(timer, after) => {
                if self.timers.set(&timer, now + after, 0) {
                    out.wake(now + after, Box::new(timer));
                }
            }
            Effect::CancelTimer(timer) => self.timers.cancel(&timer),
            Effect::Write(record) => {
                out.write(encode(&record, &mut self.buffer)?);
                self.records.push(record);
            }
            Effect::Compact(compaction) => {
                compaction.apply(&mut self.records);
                out.clear();
                for record in &self.records {
                    out.write(encode(record, &mut self.buffer)?);
                }
            }
            Effect::Sync(then) => out.sync(Box::new(then)),
            Effect::Note(text) => out.observe(Sight::Note, format_args!("{text}")),
            Effect::Sometimes(_)
            | Effect::Applied(..)
            | Effect::Stamped(..)
            | Effect::Gauge(..) => {}
        }
        Ok(())
    }
}
