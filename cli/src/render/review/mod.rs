//! Renders plans and runs for review: as text, as graph source and as HTML pages.

mod describe;
pub mod estimate;
pub mod graph;
mod layout;
pub mod page;
mod run;
pub mod text;
mod timeline;

use std::path::Path;

use dw_executor::ResumePreview;
use dw_journal::TransportKind;
use dw_planner::summary::PlanSummary;
use serde::Serialize;

use self::estimate::Estimate;
use crate::error::{Context, Result};

/// A plan summary with the settings and history that only the CLI has. It serializes to `plan --format json`.
#[derive(Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub summary: PlanSummary,
    pub transport: TransportKind,
    #[serde(skip)]
    pub allows_mutation: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<ResumePreview>,
}

/// Writes `text` and a newline to `path`, the value of `--out`.
pub fn write_output_file(path: &Path, text: &str) -> Result<()> {
    std::fs::write(path, format!("{text}\n")).with_context(|| format!("cannot write {}", path.display()))
}
