//! Compiles a workflow in any supported language to a plan.
//!
//! [`find_workflow`] resolves a path or a saved name to an entry file. [`compile`] is the only path from that file to a
//! plan: it lowers the file, binds Warble IR, resolves a computed `meta`, builds the arguments and runs the checker.
//!
//! Every file is read through a [`SourceProvider`]. This crate depends on no backend and starts no process. The two
//! steps that execute code are callbacks in [`CompileOptions`].

#![warn(missing_docs)]

mod arguments;
mod binding;
#[allow(missing_docs, reason = "`declare_codes!` does not document `ALL`")]
pub mod codes;
mod compile;
mod diagnostics;
mod find;
mod lower;
mod provider;

pub use arguments::{ArgumentDocument, ArgumentError, Arguments, DefaultArguments, GivenArguments, parse_json_value};
pub use binding::{BindingError, BindingProvider, ContextVerifier, StoredBinding, WarbleBinding};
pub use compile::{Compilation, CompileError, CompileOptions, MetaResolver, compile};
pub use diagnostics::{format_diagnostic_counts, sort_and_deduplicate};
pub use find::{
    FindError, FindErrorKind, PROJECT_WORKFLOWS, find_by_stem, find_workflow, get_workflow_extension, is_workflow_name,
};
pub use lower::{Language, LoadError, Snapshot};
pub use provider::{FileSystem, FileType, MemoryFiles, ReadError, SourceProvider};
