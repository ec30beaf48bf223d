//! The panels that can stand beside a site's state.

use backstay_actors::Pane;

use super::App;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::tui) enum Panel {
    Own(&'static str),
    Sites,
    Messages,
    Clients,
    Checks,
}

impl Panel {
    pub(in crate::tui) fn title(self) -> &'static str {
        match self {
            Self::Own(title) => title,
            Self::Sites => "Sites",
            Self::Messages => "In flight",
            Self::Clients => "Clients",
            Self::Checks => "Checks",
        }
    }
}

impl App {
    pub(in crate::tui) fn pane(&self) -> Option<&Pane> {
        self.session.states.as_ref()?.pane(self.cursor)
    }

    /// The protocol's own is last, so that the others keep their places while it is replayed.
    pub(in crate::tui) fn panels(&self) -> Vec<Panel> {
        let usual = [Panel::Sites, Panel::Messages, Panel::Clients, Panel::Checks];
        usual.into_iter().chain(self.pane().map(|pane| Panel::Own(pane.title))).collect()
    }

    pub(super) fn show(&mut self, panel: Panel) {
        self.panel = self.panels().iter().position(|&other| other == panel).unwrap_or(0);
        self.panel_scroll = 0;
    }
}
