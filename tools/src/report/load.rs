//! The report of a load on served sites.

use std::io::{self, Write};

use backstay_scenarios::statistics::Statistics;
use serde_json::Value;

use super::{run, write_judgements};
use crate::output::{printable, write_table};
use crate::{Plan, Report};

pub(crate) fn write_text(
    out: &mut dyn Write,
    plan: &Plan,
    report: &Report,
    statistics: &Statistics,
    throughput: f64,
) -> io::Result<()> {
    writeln!(out, "{}: {}  ({})\n", printable(plan.name()), report.verdict(), run::outline(plan))?;
    write_judgements(out, &report.judgements)?;
    writeln!(out, "\n  Operations    {}; {throughput:.0} a second", run::operations(statistics))?;
    writeln!(out, "  Availability  {}\n", run::availability(statistics))?;
    write_table(out, 1, &run::latency_rows(statistics))
}

/// The fields of a run that clients can know, and the operations answered in a second.
pub(crate) fn json(
    plan: &Plan,
    report: &Report,
    statistics: &Statistics,
    throughput: f64,
) -> Value {
    let mut json = run::json(plan, report, statistics);
    if let Some(fields) = json.as_object_mut() {
        let unknown = ["digest", "events", "messages", "faults", "sometimes"];
        fields.retain(|name, _| !unknown.contains(&name.as_str()));
        fields.insert("operations_per_s".into(), throughput.into());
    }
    json
}
