//! `backstay new`

use std::io;
use std::path::{Path, PathBuf};

use backstay_scenarios::inputs::suggest;
use serde_json::json;

use super::Failure;
use crate::output::{command_line, print_result, printable, write_file};
use crate::{InputError, Registry, Verdict};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay new mine
  backstay new ring --protocol chord
  backstay new split --from two-host/split-in-half")]
pub(super) struct New {
    /// The file to create; .ron is added if it is missing
    name: PathBuf,
    /// The scenario to copy: a .ron file, or a bundled name
    #[arg(long, value_name = "SCENARIO")]
    from: Option<PathBuf>,
    /// Start from this protocol's starter instead [default: the program's first]
    #[arg(long, value_name = "NAME", conflicts_with = "from")]
    protocol: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl New {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let mut path = self.name;
        if path.extension().is_none_or(|ending| ending != "ron") {
            path.add_extension("ron");
        }
        let name = path.display().to_string();
        if path.symlink_metadata().is_ok() {
            let hint = "choose another name, or remove that file";
            return Err(InputError::new(format!("{name} already exists")).hint(hint).into());
        }
        let text = match &self.from {
            Some(from) => copy(from, registry)?,
            None => starter(self.protocol.as_deref(), registry)?,
        };
        write_file(&path, |out| out.write_all(text.as_bytes()))?;
        let line = format!("Wrote {name}. Run it with: {}", command_line("run", &path));
        print_result(
            self.json,
            || json!({"file": name}),
            |out| writeln!(out, "{}", printable(&line)),
        )?;
        Ok(Verdict::Pass)
    }
}

fn copy(from: &Path, registry: &Registry) -> Result<String, Failure> {
    let (plan, text) = (registry.load(from)?, registry.source(from)?.text);
    if !plan.has_read_files() {
        return Ok(text);
    }
    // The path of another file would not hold from another folder, so its figures come along.
    let comments = text.split_inclusive('\n').take_while(|line| line.starts_with("//"));
    Ok(comments.collect::<String>() + &plan.scenario().to_ron().map_err(io::Error::other)?)
}

/// The protocol's bundled starter, or else a scenario that suits any.
fn starter(protocol: Option<&str>, registry: &Registry) -> Result<String, InputError> {
    let names = || registry.protocols().iter().map(|protocol| protocol.name());
    let wanted = protocol.or_else(|| names().next()).unwrap_or_default();
    if registry.protocol(wanted).is_none() {
        let error = InputError::new(format!("unknown protocol `{wanted}`"));
        return Err(error.hint(suggest(wanted, names())));
    }
    let bundled = registry.stories().find(|story| story.name == format!("{wanted}/starter"));
    Ok(bundled.map(|story| story.text.to_owned()).unwrap_or_else(|| {
        format!(
            r#"Scenario(
    protocol: {wanted:?},
    sites: [(name: "a"), (name: "b"), (name: "c")],
    network: (latency: Uniform("1ms", "10ms")),
    workload: (clients: 3),
    faults: [(at: "2s", fault: Crash("b"), lasting: "1s")],
)
"#
        )
    }))
}
