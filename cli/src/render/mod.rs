//! Formats the CLI's output: text, JSON, graphs, HTML pages and the live view.
//!
//! Text from a workflow or a model has its control characters escaped before it reaches a terminal or a page.

pub mod diagnostics;
pub mod disclosure;
pub mod outcome;
pub mod progress;
pub mod review;
pub mod summary;
pub mod terminal;
