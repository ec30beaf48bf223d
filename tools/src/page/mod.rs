//! A result as a sequence of headings, prose, tables and figures, for a terminal or a browser.
//!
//! The HTML is one file with no script, and every name and value in it is escaped as text.

pub(crate) mod charts;
pub(crate) mod compare;
pub(crate) mod run;

use std::io::{self, Write};
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::output::{printable, write_file, write_table};
use crate::{InputError, Verdict};

pub(crate) struct Page {
    title: String,
    pub(crate) verdict: Option<Verdict>,
    blocks: Vec<Block>,
}

enum Block {
    Heading(String),
    Prose(String),
    Table(Table),
    /// Only the HTML has these.
    Figure(Markup),
}

pub(crate) struct Table {
    /// How many rows at the top are headings.
    pub(crate) heading_rows: usize,
    /// How many columns at the left hold words, and not figures.
    pub(crate) text_columns: usize,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>, verdict: Option<Verdict>) -> Self {
        Self { title: title.into(), verdict, blocks: Vec::new() }
    }

    pub(crate) fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    /// Text whose lines stay as they are.
    pub(crate) fn prose(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Prose(text.into()));
    }

    /// A table whose first row is its heading.
    pub(crate) fn table(&mut self, text_columns: usize, rows: Vec<Vec<String>>) {
        self.add_table(Table { heading_rows: 1, text_columns, rows });
    }

    pub(crate) fn add_table(&mut self, table: Table) {
        self.blocks.push(Block::Table(table));
    }

    pub(crate) fn figure(&mut self, figure: Markup) {
        self.blocks.push(Block::Figure(figure));
    }

    pub(crate) fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        for (position, block) in self.blocks.iter().enumerate() {
            match block {
                Block::Heading(text) | Block::Prose(text) => {
                    if position > 0 {
                        writeln!(out)?;
                    }
                    text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
                }
                Block::Table(table) => write_table(out, table.text_columns, &table.rows)?,
                Block::Figure(_) => {}
            }
        }
        Ok(())
    }

    pub(crate) fn save(&self, path: &Path) -> Result<(), InputError> {
        write_file(path, |out| writeln!(out, "{}", self.html().into_string()))
    }

    fn html(&self) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (printable(&self.title)) " · Backstay" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (printable(&self.title)) " " @if let Some(verdict) = self.verdict { (badge(verdict)) } }
                    @for block in &self.blocks {
                        @match block {
                            Block::Heading(text) => h2 { (printable(text)) },
                            Block::Prose(text) => p.aligned[text.contains("  ")] {
                                @for line in text.lines() { (printable(line)) "\n" }
                            },
                            Block::Table(table) => figure { (table.html()) },
                            Block::Figure(markup) => figure { (markup) },
                        }
                    }
                }
            }
        }
    }
}

impl Table {
    fn html(&self) -> Markup {
        html! {
            table {
                @for (number, row) in self.rows.iter().enumerate() {
                    tr {
                        @for (column, cell) in row.iter().enumerate() {
                            @let is_figure = column >= self.text_columns;
                            @if number < self.heading_rows {
                                th.number[is_figure] { (printable(cell)) }
                            } @else {
                                td.number[is_figure] { (printable(cell)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn badge(verdict: Verdict) -> Markup {
    html! { span class={"badge " (verdict)} { (verdict) } }
}
