//! The result of a model or a study.

use std::path::Path;

use serde_json::{Value, json};

use super::Failure;
use crate::Verdict;
use crate::output::print_result;
use crate::page::Page;

/// A result, for people and for programs.
pub(super) struct Answer {
    pub(super) page: Page,
    pub(super) json: Value,
}

impl Answer {
    pub(super) fn present(
        mut self,
        is_json: bool,
        html: Option<&Path>,
    ) -> Result<Verdict, Failure> {
        html.into_iter().try_for_each(|path| self.page.save(path))?;
        if let Some(verdict) = self.page.verdict {
            self.json["verdict"] = json!(verdict);
        }
        print_result(is_json, || &self.json, |out| self.page.write_text(out))?;
        Ok(self.page.verdict.unwrap_or(Verdict::Pass))
    }
}
