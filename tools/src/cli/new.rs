//! `backstay new`

use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::json;

use super::Failure;
use super::output::{print_json, printable, shell_word, write_file};
use crate::{InputError, Registry, Verdict};

#[derive(clap::Args)]
pub(super) struct New {
    /// The file to create; .ron is added if it is missing
    name: PathBuf,
    /// The scenario to copy: a .ron file, or a bundled name
    #[arg(long, value_name = "SCENARIO", default_value = "two-host/starter")]
    from: PathBuf,
    /// Print the file's name as JSON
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
        let plan = registry.load(&self.from)?;
        let mut text = Registry::source(&self.from)?.text;
        // The path of a file that it reads would not hold from another folder, so its figures come along.
        if plan.has_read_files() {
            let comments = text.split_inclusive('\n').take_while(|line| line.starts_with("//"));
            text = comments.collect::<String>()
                + &plan.scenario().to_ron().map_err(io::Error::other)?;
        }
        write_file(&path, |out| out.write_all(text.as_bytes()))?;
        if self.json {
            print_json(&json!({"file": name}))?;
        } else {
            let line = format!("Wrote {name}. Run it with: backstay run {}", shell_word(&path));
            writeln!(io::stdout(), "{}", printable(&line))?;
        }
        Ok(Verdict::Pass)
    }
}
