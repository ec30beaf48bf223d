//! `backstay model query assign`

use std::path::Path;

use backstay_protocols::analysis::query::{Query, Step};
use backstay_scenarios::inputs::{InputError, Source, data};
use serde_json::json;

use crate::cli::model::{Answer, LARGEST_MODEL_MIB};
use crate::page::Page;
use crate::report::figures::{amount, headed};

const SHAPE: &str = "a query has `sites`, `result_at`, `cost_per_gb` and `operations`, each with \
                     `name`, `inputs`, `costs` and `output`; sizes go in quotes";

pub(super) fn answer(path: &Path) -> Result<Answer, InputError> {
    let source = Source::read(path, LARGEST_MODEL_MIB)?;
    let query: Query = data::read(&source).map_err(|error| error.hint(SHAPE))?;
    let assignment = query.assign().map_err(|problem| data::blame(&source, problem))?;
    let mut page = Page::new("Query", None);
    page.heading(format!("The least cost is {}", amount(assignment.cost)));
    let row = |step: &Step| {
        [
            step.operation.clone(),
            step.site.clone(),
            step.output_to.clone(),
            amount(step.processing),
            amount(step.shipping),
        ]
    };
    let header = ["operation", "runs at", "output to", "processing", "shipping"];
    page.table(3, headed(header, assignment.steps.iter().map(row)));
    Ok(Answer { page, json: json!(assignment) })
}
