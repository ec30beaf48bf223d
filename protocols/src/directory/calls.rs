//! A search's questions on the wire: repeats, fail-over within a gateway, and the cost limit.

use backstay_actors::{Context, SiteId};

use super::DirectorySite;
use super::message::{Ask, Message, Question, Tell, Timer};
use super::search::{Asker, Errand, Search};

/// A question that awaits its answer.
pub(super) struct Call {
    asker: Asker,
    /// Tells the search that asked from a later one for a repeat of the same request.
    search: u64,
    errand: Errand,
    budget: Option<u32>,
    /// Which of the errand's sites it asks.
    turn: usize,
    silences: usize,
}

impl DirectorySite {
    /// Asks all that is queued at once or, under a limit, one at a time, so that none is wasted.
    pub(super) fn dispatch(&mut self, asker: Asker, search: &mut Search, cx: &mut Context<Self>) {
        while (search.limit.is_none() || search.open == 0)
            && let Some(mut errand) = search.queue.pop_front()
        {
            errand.fragments.retain(|fragment| search.residue.contains(fragment));
            let turn = errand.to.iter().position(|&site| site == self.id);
            let turn = turn.or(errand.to.iter().position(|site| !search.silent.contains(site)));
            if errand.fragments.is_empty() {
                continue;
            }
            if search.limit.is_some_and(|limit| search.spent >= limit) {
                search.abandon(&errand);
                continue;
            }
            (search.spent, search.open) = (search.spent + 1, search.open + 1);
            let is_relayed = !matches!(errand.question, Question::Consult | Question::Explore);
            let budget = search.limit.filter(|_| is_relayed).map(|limit| limit - search.spent);
            self.ticket += 1;
            let (search, turn) =
                (*search.first_ticket.get_or_insert(self.ticket), turn.unwrap_or(0));
            self.call(self.ticket, Call { asker, search, errand, budget, turn, silences: 0 }, cx);
        }
    }

    fn call(&mut self, ticket: u64, call: Call, cx: &mut Context<Self>) {
        let Errand { to, question, fragments, .. } = &call.errand;
        let (question, fragments) = (question.clone(), fragments.clone());
        let ask = Ask { ticket, question, fragments, budget: call.budget };
        cx.send(to[call.turn % to.len()], Message::Ask(Box::new(ask)));
        cx.set_timer(Timer::Silence(ticket), self.rules.timeout);
        self.calls.insert(ticket, call);
    }

    /// Takes out a call and its search, unless that has ended.
    fn take_call(&mut self, ticket: u64) -> Option<(Call, Box<Search>)> {
        let call = self.calls.remove(&ticket)?;
        self.searches.get(&call.asker).filter(|it| it.first_ticket == Some(call.search))?;
        self.searches.remove(&call.asker).map(|search| (call, search))
    }

    pub(super) fn on_tell(&mut self, tell: Tell, cx: &mut Context<Self>) {
        cx.cancel_timer(Timer::Silence(tell.ticket));
        let Some((call, mut search)) = self.take_call(tell.ticket) else { return };
        search.open -= 1;
        search.hear(&call.errand, tell);
        self.advance(call.asker, *search, cx);
    }

    pub(super) fn on_working(&mut self, from: SiteId, ticket: u64) {
        if let Some(call) = self.calls.get_mut(&ticket) {
            call.turn = call.errand.to.iter().position(|&site| site == from).unwrap_or(0);
            call.silences = 0;
        }
    }

    pub(super) fn on_silence(&mut self, ticket: u64, cx: &mut Context<Self>) {
        let Some((mut call, mut search)) = self.take_call(ticket) else { return };
        let to = &call.errand.to;
        call.silences += 1;
        if call.silences.is_multiple_of(self.rules.tries) {
            search.silent.insert(to[call.turn % to.len()]);
            call.turn += 1;
            if call.silences == self.rules.tries * to.len() {
                cx.note(format_args!("gives up on {to:?}"));
                if !self.rules.silence_denies {
                    search.abandon(&call.errand);
                }
                search.open -= 1;
                return self.advance(call.asker, *search, cx);
            }
            cx.sometimes("another site of a gateway is asked");
        }
        self.searches.insert(call.asker, search);
        self.call(ticket, call, cx);
    }
}
