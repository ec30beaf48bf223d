//! `backstay list`

use std::io;

use backstay_scenarios::library;
use serde_json::json;

use super::Failure;
use crate::output::{print_json, write_table};
use crate::{Registry, Verdict};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay list
  backstay list chord")]
pub(super) struct List {
    /// List only those whose name or protocol has this in it
    word: Option<String>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let stories = registry.stories().filter(|story| {
            self.word
                .as_ref()
                .is_none_or(|word| story.name.contains(word) || story.protocol().contains(word))
        });
        if self.json {
            let describe = |story: library::Story| json!({"name": story.name, "protocol": story.protocol(), "summary": story.summary()});
            print_json(&stories.map(describe).collect::<Vec<_>>())?;
        } else {
            let rows: Vec<_> =
                stories.map(|story| vec![story.name.clone(), story.summary().into()]).collect();
            write_table(&mut io::stdout().lock(), 2, &rows)?;
        }
        Ok(Verdict::Pass)
    }
}
