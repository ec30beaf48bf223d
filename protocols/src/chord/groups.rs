//! Several nodes for each interval.
//!
//! A group is a run of neighbours on the ring, from one head to just before the next. Each period a
//! head's census walks the run. At twice `copies` the group splits. Below `copies` the next head
//! joins it, and either appoints its own successor, which lends one node, or brings its whole group.
//! Only that head changes its own boundary, so changes to one boundary are serial.

use backstay_actors::SiteId;

use super::message::{Group, Message};
use super::ring::SILENCE;
use super::{CHORES, Chord, Cx, Peer, Record, Span, marks};

#[derive(Default)]
pub(super) struct Grouping {
    pub(super) is_head: bool,
    pub(super) epoch: u32,
    group: Option<Box<Group>>,
    silence: u8,
    /// The periods since the members last changed.
    age: u16,
}

impl Grouping {
    pub(super) fn members(&self) -> Option<&[Peer]> {
        self.group.as_ref().map(|group| &group.members[..])
    }

    /// The interval, once this member has had time to copy all of it.
    pub(super) fn copied_span(&self) -> Option<Span> {
        self.group.as_ref().filter(|_| self.age > 2 * CHORES).map(|group| group.span)
    }
}

impl Chord {
    /// The server with the lowest identifier always heads a group, so there is at least one.
    fn is_lowest(&self) -> bool {
        self.servers.first().and_then(|it| it.span()).is_some_and(|span| span.after >= span.through)
    }

    pub(super) fn lead(&mut self, is_head: bool, cx: &mut Cx) {
        if std::mem::replace(&mut self.grouping.is_head, is_head) != is_head {
            self.record(Record::Head(is_head, self.grouping.epoch), cx);
        }
    }

    pub(super) fn tend_group(&mut self, cx: &mut Cx) {
        let grouping = &mut self.grouping;
        grouping.age = grouping.age.saturating_add(1);
        grouping.silence = grouping.silence.saturating_add(1);
        grouping.group.take_if(|_| grouping.silence > 2 * SILENCE);
        if self.is_lowest() {
            self.lead(true, cx);
        }
        if let Some(server) = self.servers.first().filter(|_| self.grouping.is_head) {
            let next = server.successor().unwrap_or(server.peer);
            cx.send(next.site, Message::Census(vec![server.peer]));
        }
    }

    pub(super) fn on_census(&mut self, mut members: Vec<Peer>, cx: &mut Cx) {
        let Some((server, head)) = self.servers.first().zip(members.first().copied()) else {
            return;
        };
        let (own, least) = (server.peer, self.config.fitted.copies);
        let next = server.successor().unwrap_or(own);
        if members.contains(&own) || self.grouping.is_head && members.len() >= least {
            return cx.send(head.site, Message::Counted(members));
        }
        if self.grouping.is_head {
            if self.is_lowest() {
                cx.sometimes(marks::GROUPS_MERGE);
                return cx.send(head.site, Message::Lead(false));
            }
            self.lead(false, cx);
            let own_group = self.grouping.members().filter(|group| group[0] == own);
            if own_group.is_some_and(|group| group.len() > least) {
                cx.note(format_args!("is lent to the group of {head:?}"));
                cx.sometimes(marks::BORROWED);
                cx.send(next.site, Message::Lead(true));
                members.push(own);
                return cx.send(head.site, Message::Counted(members));
            }
            cx.note(format_args!("merges its group into that of {head:?}"));
            cx.sometimes(marks::GROUPS_MERGE);
        }
        members.push(own);
        if members.len() < 2 * least {
            return cx.send(next.site, Message::Census(members));
        }
        cx.note(format_args!("splits the group of {head:?} at {:?}", members[least]));
        cx.sometimes(marks::GROUP_SPLITS);
        cx.send(members[least].site, Message::Lead(true));
        members.truncate(least);
        cx.send(head.site, Message::Counted(members));
    }

    pub(super) fn on_counted(&mut self, members: Vec<Peer>, cx: &mut Cx) {
        let own = self.servers.first().and_then(|it| it.span()).filter(|_| self.grouping.is_head);
        let Some((own, &last)) = own.zip(members.last()) else { return };
        if self.grouping.members() != Some(&members) {
            self.grouping.epoch += 1;
            self.record(Record::Head(true, self.grouping.epoch), cx);
        }
        let (epoch, span) = (self.grouping.epoch, Span { through: last, ..own });
        let group = Box::new(Group { epoch, span, members });
        group.members.iter().for_each(|peer| cx.send(peer.site, Message::Group(group.clone())));
    }

    pub(super) fn on_group(&mut self, head: SiteId, group: Box<Group>) {
        let grouping = &mut self.grouping;
        let known = grouping.group.as_deref();
        if known.is_some_and(|known| known.members[0].site == head && known.epoch > group.epoch) {
            return;
        }
        if known.is_none_or(|known| (known.span, &known.members) != (group.span, &group.members)) {
            grouping.age = 0;
            self.servers.iter_mut().for_each(|server| server.has_changed = true);
        }
        (grouping.group, grouping.silence) = (Some(group), 0);
    }
}
