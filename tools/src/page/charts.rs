//! The figures of a page. Names go in HTML beside each plot, where the browser can lay them out.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;

use crate::output::printable;

const SIZE: (u32, u32) = (1040, 300);
const PALETTE: [RGBColor; 8] = [
    RGBColor(31, 95, 191),
    RGBColor(230, 126, 0),
    RGBColor(27, 127, 69),
    RGBColor(123, 63, 181),
    RGBColor(0, 150, 170),
    RGBColor(140, 86, 75),
    RGBColor(214, 60, 140),
    RGBColor(90, 100, 110),
];
const FAULT: RGBColor = RGBColor(198, 40, 40);

pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) points: Vec<(f64, f64)>,
}

/// One or more series over a pair of axes.
#[derive(Default)]
pub(crate) struct Plot<'a> {
    pub(crate) x_label: &'a str,
    pub(crate) y_label: &'a str,
    pub(crate) is_x_logarithmic: bool,
    pub(crate) is_y_logarithmic: bool,
    /// Whether points stand alone, and are not joined.
    pub(crate) is_scattered: bool,
    pub(crate) series: Vec<Series>,
    /// Stretches of the x axis in which a fault was active.
    pub(crate) faults: Vec<Range<f64>>,
}

/// A bar from `span.start` to `span.end`, with a label before it and a figure after it.
pub(crate) struct Bar {
    pub(crate) label: String,
    pub(crate) span: Range<f64>,
    /// The half-width of a confidence interval around its end.
    pub(crate) margin: Option<f64>,
    pub(crate) figure: String,
    pub(crate) is_alert: bool,
}

impl Plot<'_> {
    pub(crate) fn html(&self) -> Markup {
        let mut svg = String::new();
        let is_drawn = self.series.iter().any(|series| !series.points.is_empty())
            && self.draw(&mut svg).is_ok();
        let swatch = |RGBColor(red, green, blue), alpha| {
            format!("background:rgba({red},{green},{blue},{alpha})")
        };
        html! {
            @if is_drawn {
                // The plotting library escapes the labels, which are not the user's in any case.
                div.chart { (PreEscaped(svg)) }
                @for (series, &colour) in self.series.iter().zip(PALETTE.iter().cycle()) {
                    span.key { i style=(swatch(colour, 1.0)) {} (printable(&series.name)) } " "
                }
                @if !self.faults.is_empty() { span.key { i style=(swatch(FAULT, 0.2)) {} "a fault is active" } }
            } @else {
                p { "There is nothing to plot." }
            }
        }
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn std::error::Error>> {
        let scale = |value: f64, is_logarithmic| {
            if is_logarithmic { value.max(1e-3).log10() } else { value }
        };
        let place = |&(x, y): &(f64, f64)| {
            (scale(x, self.is_x_logarithmic), scale(y, self.is_y_logarithmic))
        };
        let points = || self.series.iter().flat_map(|series| &series.points).map(place);
        let ends = self.faults.iter().map(|fault| fault.end);
        let across = extent(points().map(|point| point.0).chain(ends), self.is_x_logarithmic);
        let up = extent(points().map(|point| point.1), self.is_y_logarithmic);

        let area = SVGBackend::with_string(svg, SIZE).into_drawing_area();
        let mut frame = ChartBuilder::on(&area);
        frame.margin(12).margin_right(30).x_label_area_size(44).y_label_area_size(70);
        let mut chart = frame.build_cartesian_2d(across.clone(), up.clone())?;
        let ticks = |range: &Range<f64>, is_logarithmic| {
            if is_logarithmic { (range.end - range.start) as usize + 1 } else { 8 }
        };
        let label = |value: &f64, is_logarithmic| {
            let value = if is_logarithmic { 10f64.powf(*value) } else { *value };
            format!("{value:.3}").trim_end_matches('0').trim_end_matches('.').to_owned()
        };
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style(("sans-serif", 16))
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .x_labels(ticks(&across, self.is_x_logarithmic))
            .y_labels(ticks(&up, self.is_y_logarithmic))
            .x_label_formatter(&|value| label(value, self.is_x_logarithmic))
            .y_label_formatter(&|value| label(value, self.is_y_logarithmic))
            .draw()?;
        let shade = |fault: &Range<f64>| {
            Rectangle::new([(fault.start, up.start), (fault.end, up.end)], FAULT.mix(0.14).filled())
        };
        chart.draw_series(self.faults.iter().map(shade))?;
        for (series, colour) in self.series.iter().zip(PALETTE.iter().cycle()) {
            let points = series.points.iter().map(place);
            if self.is_scattered {
                let radius = if series.points.len() < 50 { 4 } else { 2 };
                chart.draw_series(
                    points.map(|point| Circle::new(point, radius, colour.mix(0.6).filled())),
                )?;
            } else {
                chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?;
            }
        }
        Ok(area.present()?)
    }
}

/// An axis that holds these values: whole powers of ten, or else from zero.
fn extent(values: impl Iterator<Item = f64>, is_logarithmic: bool) -> Range<f64> {
    let (low, high) =
        values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    if is_logarithmic {
        low.floor()..high.floor() + 1.0
    } else {
        low.min(0.0)..(high * 1.02).max(1e-9)
    }
}

/// Bars on one scale, which begins at the lowest start.
pub(crate) fn bars(title: &str, bars: &[Bar]) -> Markup {
    let low = bars.iter().map(|bar| bar.span.start).fold(f64::MAX, f64::min);
    let high =
        bars.iter().map(|bar| bar.span.end + bar.margin.unwrap_or(0.0)).fold(low + 1e-9, f64::max);
    let percent = |value: f64| (value.max(low) - low) / (high - low) * 100.0;
    let style = |from: f64, to: f64| {
        format!("left:{:.2}%;width:{:.2}%", percent(from), percent(to) - percent(from))
    };
    html! {
        @if !title.is_empty() { h3 { (printable(title)) } }
        table.bars {
            @for Bar { label, span, margin, figure, is_alert } in bars {
                tr {
                    td { (printable(label)) }
                    td { div.track {
                        div.alert[*is_alert] style=(style(span.start, span.end)) {}
                        @if let Some(margin) = margin { div.whisker style=(style(span.end - margin, span.end + margin)) {} }
                    } }
                    td.number { (printable(figure)) }
                }
            }
        }
    }
}

impl Bar {
    /// A bar from zero.
    pub(crate) fn of(label: impl Into<String>, value: f64, figure: String) -> Self {
        Self { label: label.into(), span: 0.0..value, margin: None, figure, is_alert: false }
    }
}
