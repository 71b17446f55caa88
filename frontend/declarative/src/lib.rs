//! Lowers YAML and JSON workflows, and the options of a script's calls, to the IR.
//!
//! Each entry point validates its input against the grammar of `dw-syntax` and lowers the normalized value. An invalid
//! value is reported once and lowered as unknown, so that the planner can still check the rest of the workflow.

#![warn(missing_docs)]

mod agent;
pub mod codes;
mod command;
mod document;
mod locate;
mod script;
mod text;

pub use document::lower_document;
pub use script::{ScriptCall, lower_script_meta};
