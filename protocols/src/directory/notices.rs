//! How a registrar's notices reach the descriptions and shadows that they change.

use backstay_actors::{Context, SiteId};

use super::DirectorySite;
use super::message::{Message, Notice, Subscriber};
use super::storage::Record;

impl DirectorySite {
    /// Takes in a notice or, at a gateway, passes it on to the site that it is for.
    pub(super) fn on_notice(&mut self, from: SiteId, notice: Notice, cx: &mut Context<Self>) {
        let Notice { fragment, serial, .. } = notice;
        let recipient = match &notice.to {
            _ if self.view.kernel.is_none() => self.id,
            Subscriber::Keeper(site) => *site,
            Subscriber::Describer(_) => {
                self.gateway_knowledge().0.summary_keepers[&notice.owner.name]
            }
            Subscriber::Shadower(_) => self.gateway_knowledge().1.shadows[&fragment].0,
        };
        if recipient != self.id {
            return cx.send(recipient, notice.into());
        }
        let (by, sender) = (notice.to.clone(), notice.owner.gateway[0]);
        if matches!(by, Subscriber::Shadower(_)) {
            cx.sometimes("a shadow is refreshed");
            self.hold(fragment, serial, notice.holding, cx);
        } else if self.store.notices.get(&fragment).is_none_or(|known| known.serial < serial) {
            self.write(Record::Noticed(Box::new(notice)), cx);
        }
        cx.send(from, Message::Noted { fragment, serial, by, sender });
    }
}
