//! The actix actor that is a served site.

use std::io;
use std::sync::Weak;
use std::time::Duration;

use actix::{Actor, ActorContext, AsyncContext, Context, Handler};
use backstay_actors::serve::{Input, Miscoded, Process};
use bytes::Bytes;
use tokio::sync::oneshot;

use super::link::Queue;
use super::outlet::{Effects, Ready};
use super::trace::Cause;
use super::wire::{self, Caller, Head};

/// Writes that no sync asks for reach the disk within this time, and so does the trace.
const FLUSH_EVERY: Duration = Duration::from_millis(200);

pub(super) struct Host {
    process: Box<dyn Process>,
    effects: Effects,
    /// Connections that may read no more until the disk has caught up.
    throttled: Vec<oneshot::Sender<io::Result<()>>>,
    /// Taken when the site stops.
    ending: Option<oneshot::Sender<Result<(), String>>>,
}

pub(super) enum Mail {
    /// A caller is in, and asks for the site's role.
    Joined(Caller, Weak<Queue>, oneshot::Sender<&'static str>),
    Frames(Caller, Vec<Bytes>, oneshot::Sender<io::Result<()>>),
    /// So many more batches, of so many bytes, are durable.
    Committed(u64, usize),
    Stop(Result<(), String>),
}

impl actix::Message for Mail {
    type Result = ();
}

impl Host {
    /// Takes a process that has started.
    pub(super) fn new(
        process: Box<dyn Process>,
        effects: Effects,
        ending: oneshot::Sender<Result<(), String>>,
    ) -> Self {
        Self { process, effects, throttled: Vec::new(), ending: Some(ending) }
    }

    /// Fails if the input is garbage, which does the site no harm.
    fn run(&mut self, cause: Cause, input: Input, cx: &mut Context<Self>) -> io::Result<()> {
        if self.ending.is_none() {
            return Ok(());
        }
        let now = self.effects.begin(cause);
        match self.process.handle(now, input, &mut self.effects) {
            Err(error @ Miscoded::Input(_)) => {
                return Err(io::Error::other(format!("a frame is garbage: {error}")));
            }
            Err(error) => self.stop(Err(error.to_string()), cx),
            Ok(()) => {}
        }
        Ok(())
    }

    fn take(&mut self, caller: Caller, body: &[u8], cx: &mut Context<Self>) -> io::Result<()> {
        match (caller, wire::split(body)?) {
            (Caller::Site { id, .. }, (Head::Message { cause }, message)) => {
                self.run(cause, Input::Message(id, message), cx)
            }
            (Caller::Clients(sessions), (Head::Request(id), request))
                if sessions.inward(id).is_some() =>
            {
                self.run(0, Input::Request(id, request), cx)
            }
            _ => Err(io::Error::other("a frame is not one that this caller may send")),
        }
    }

    /// Does all that can be done at once, and starts one commit for all that the handlers wrote.
    fn settle(&mut self, cx: &mut Context<Self>) {
        while let Some((cause, ready)) = self.effects.next_ready() {
            let outcome = match ready {
                Ready::Synced(token) => self.run(cause, Input::Synced(token), cx),
                Ready::Own(bytes) => self.run(cause, Input::Message(self.effects.own, &bytes), cx),
            };
            outcome.unwrap_or_else(|error| self.stop(Err(format!("to itself, {error}")), cx));
        }
        if self.ending.is_none() {
            return;
        }
        self.effects.commit_if_wanted();
        for (wait, cause, token) in self.effects.take_alarms() {
            cx.run_later(wait, move |host, cx| {
                let _ = host.run(cause, Input::Wake(token), cx);
                host.settle(cx);
            });
        }
        if !self.effects.is_disk_behind() {
            self.throttled.drain(..).for_each(|reader| _ = reader.send(Ok(())));
        }
    }

    fn stop(&mut self, outcome: Result<(), String>, cx: &mut Context<Self>) {
        let Some(ending) = self.ending.take() else { return };
        if outcome.is_ok() {
            self.effects.flush();
        }
        let _ = ending.send(outcome);
        cx.stop();
    }
}

impl Actor for Host {
    type Context = Context<Self>;

    fn started(&mut self, cx: &mut Context<Self>) {
        self.settle(cx);
        cx.run_interval(FLUSH_EVERY, |host, _| {
            if host.ending.is_some() {
                host.effects.flush();
            }
        });
    }
}

impl Handler<Mail> for Host {
    type Result = ();

    fn handle(&mut self, mail: Mail, cx: &mut Context<Self>) {
        match mail {
            Mail::Joined(caller, queue, role) => {
                if let Caller::Clients(sessions) = caller {
                    self.effects.add_clients(sessions, queue);
                }
                let _ = role.send(self.process.role());
            }
            Mail::Frames(caller, bodies, taken) => {
                match bodies.iter().try_for_each(|body| self.take(caller, body, cx)) {
                    Ok(()) => self.throttled.push(taken),
                    refusal => _ = taken.send(refusal),
                }
            }
            Mail::Committed(batches, bytes) => self.effects.committed(batches, bytes),
            Mail::Stop(outcome) => self.stop(outcome, cx),
        }
        self.settle(cx);
    }
}
