/// A protocol's own view of all its sites, for the TUI: a small table of plain text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pane {
    /// A word or two, such as `Wait-for graph`.
    pub title: &'static str,
    /// The columns' headings.
    pub columns: Vec<String>,
    /// The rows. A [`SiteId`](crate::SiteId) printed into a cell becomes the site's name.
    pub rows: Vec<PaneRow>,
}

/// One row of a [`Pane`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PaneRow {
    /// A cell for each column.
    pub cells: Vec<String>,
    /// Whether it should stand out, as the edges of a cycle do.
    pub is_marked: bool,
}
