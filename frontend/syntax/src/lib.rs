//! The syntax layer that the frontends share.
//!
//! [`parse_yaml`] and [`parse_json`] turn text into a [`SpannedValue`](dw_ir::SpannedValue). [`validate_grammar`]
//! checks that value against the tables in [`grammar`], and [`Reader`] reads typed fields from a value that has no
//! table. The editor schema is generated from the same tables. This crate does no I/O and builds no IR node.

#![warn(missing_docs)]

pub mod codes;
mod editor;
pub mod grammar;
mod parse;
mod reader;
mod spec;
mod validator;

pub use editor::build_editor_schema;
pub use grammar::{MAX_ID_CHARS, MAX_LOOP_ITERATIONS, MAX_PIPELINE_CONCURRENCY};
pub use parse::{parse_json, parse_yaml};
pub use reader::{Field, Reader, parse_whole_number};
pub use spec::Rule;
pub use validator::{find_id_error, parse_duration, validate_grammar};
