//! `backstay list`

use backstay_scenarios::inputs::suggest;
use backstay_scenarios::library::Story;
use serde_json::json;

use super::Failure;
use crate::output::{print_result, write_table};
use crate::{InputError, Registry, Verdict};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay list
  backstay list chord")]
pub(super) struct List {
    /// List only those whose name or protocol has this in it
    word: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let word = self.word.unwrap_or_default().trim().to_lowercase();
        let has_word = |name: &str| name.to_lowercase().contains(&word);
        let stories: Vec<_> = registry
            .stories()
            .filter(|it| has_word(&it.name) || has_word(&it.protocol()))
            .collect();
        if stories.is_empty() && !word.is_empty() {
            let hint = suggest(&word, registry.protocols().iter().map(|it| it.name()));
            return Err(InputError::new(format!("no scenario has `{word}` in its name"))
                .hint(hint)
                .into());
        }
        let describe = |it: &Story| json!({"name": it.name, "protocol": it.protocol(), "summary": it.summary()});
        let row = |it: &Story| vec![it.name.clone(), it.summary().into()];
        print_result(
            self.json,
            || stories.iter().map(describe).collect::<Vec<_>>(),
            |out| write_table(out, 2, &stories.iter().map(row).collect::<Vec<_>>()),
        )?;
        Ok(Verdict::Pass)
    }
}
