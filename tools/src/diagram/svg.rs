//! The space-time diagram: time runs down, and each message slants from its sending to its fate.

use backstay_actors::fault::{EVERY_SITE, FaultKind};
use backstay_actors::trace::{Category, Entry};
use maud::{Markup, html};
use unicode_width::UnicodeWidthStr;

use super::{caption, participants};
use crate::output::printable;

const ROW: usize = 20;
const TOP: usize = 44;
const TIME_COLUMN: usize = 100;
/// The width of a character of the diagram's font, rounded up.
const CHARACTER: f64 = 7.3;
const INK: &str = "#1f2933";
const FAINT: &str = "#9aa5b1";
const BLUE: &str = "#1f5fbf";
const RED: &str = "#c62828";
const GREEN: &str = "#1b7f45";
const PURPLE: &str = "#7b3fb5";

pub(crate) fn svg(entries: &[Entry]) -> Markup {
    let names = participants(entries);
    let captions: Vec<_> = entries.iter().map(caption).collect();
    let pixels = |columns: Option<usize>| (columns.unwrap_or(0) as f64 * CHARACTER) as usize;
    let lane_width = pixels(names.iter().map(|name| printable(name).width() + 2).max()).max(70);
    let text_x = TIME_COLUMN + names.len() * lane_width + 8;
    let width = text_x + pixels(captions.iter().map(|text| text.width() + 2).max());
    let y = |row: usize| TOP + row * ROW;
    let height = y(entries.len());
    let x =
        |name: &str| Some(TIME_COLUMN + names.get_index_of(name)? * lane_width + lane_width / 2);

    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={"0 0 " (width) " " (height)}
            font-family="ui-monospace, Menlo, Consolas, monospace" font-size="12" role="img" aria-label="Space-time diagram" {
            defs {
                marker id="head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto" {
                    path d="M0 0L8 4L0 8z" fill=(BLUE) {}
                }
            }
            rect width="100%" height="100%" fill="white" {}
            @for name in &names {
                text x=[x(name)] y="20" text-anchor="middle" font-weight="bold" fill=(INK) { (printable(name)) }
                line x1=[x(name)] x2=[x(name)] y1="28" y2=(height) stroke=(FAINT) {}
            }
            @for (kind, sites, rows) in ailments(entries, &names) {
                @for site in sites {
                    rect x=[x(site).map(|x| x - 7)] y=(y(rows.start)) width="14" height=(y(rows.end) - y(rows.start))
                        fill=(if kind.kills() { RED } else { PURPLE }) opacity="0.18" {}
                }
            }
            @for (row, (entry, caption)) in entries.iter().zip(&captions).enumerate() {
                @let colour = match entry.event {
                    Category::Fault | Category::Violation => RED,
                    _ if entry.lost.is_some() => RED,
                    Category::Operation => GREEN,
                    Category::Role | Category::Note => PURPLE,
                    _ => INK,
                };
                text x=(TIME_COLUMN - 8) y=(y(row) + 4) text-anchor="end" fill="#616e7c" { (entry.time) }
                text x=(text_x) y=(y(row) + 4) fill=(colour) { (caption) }
                @match (entry.from.as_deref().and_then(x), entry.site.as_deref().and_then(x)) {
                    (Some(from), Some(to)) => (message(entry, (from, departure(entries, row).map_or(28, y)), (to, y(row)))),
                    (None, Some(site)) => circle cx=(site) cy=(y(row)) r="4" fill=(colour) {},
                    (_, None) => line x1=(TIME_COLUMN) x2=(text_x - 8) y1=(y(row)) y2=(y(row)) stroke=(RED) stroke-width="2" {},
                }
            }
        }
    }
}

/// The row at which a message was sent, or the last before that; none if that is off the top.
fn departure(entries: &[Entry], row: usize) -> Option<usize> {
    let cause = entries[row].cause?;
    entries[..row].partition_point(|earlier| earlier.id <= cause).checked_sub(1)
}

fn message(entry: &Entry, (x1, y1): (usize, usize), (x2, y2): (usize, usize)) -> Markup {
    html! {
        @if entry.lost.is_some() {
            line x1=(x1) y1=(y1) x2=(x2) y2=(y2) stroke=(RED) stroke-dasharray="4 3" {}
            path d={"M" (x2 - 4) " " (y2 - 4) "l8 8m0 -8l-8 8"} stroke=(RED) stroke-width="2" {}
        } @else {
            line x1=(x1) y1=(y1) x2=(x2) y2=(y2) stroke=(BLUE) marker-end="url(#head)" {}
        }
    }
}

/// The faults that stop a site or cut it off: their kind, those sites, and their rows.
fn ailments<'a>(
    entries: &[Entry],
    names: &indexmap::IndexSet<&'a str>,
) -> Vec<(FaultKind, Vec<&'a str>, std::ops::Range<usize>)> {
    let changes = || {
        entries.iter().enumerate().filter_map(|(row, entry)| Some((row, entry.fault.as_deref()?)))
    };
    let mut ailments = Vec::new();
    for (row, change) in changes() {
        let other_end = changes().find(|(at, other)| other.episode == change.episode && *at != row);
        let rows = match (change.starts, other_end) {
            (true, end) => row..end.map_or(entries.len(), |end| end.0),
            (false, None) => 0..row,
            (false, Some(_)) => continue,
        };
        let is_shown =
            matches!(change.kind, FaultKind::Pause | FaultKind::Isolate | FaultKind::Partition);
        if let Some(group) = change
            .groups
            .iter()
            .min_by_key(|group| group.len())
            .filter(|_| is_shown || change.kind.kills())
        {
            let is_struck = |name: &&str| {
                group
                    .iter()
                    .any(|site| site == name || (site == EVERY_SITE && !name.starts_with("client")))
            };
            ailments.push((change.kind, names.iter().copied().filter(is_struck).collect(), rows));
        }
    }
    ailments
}
