//! Runs on disk. Each run has a directory that only its owner can read, and at most one process writes to it.

mod directory;
pub(crate) mod error;
mod files;
mod foreign;
pub(crate) mod journal;
mod locked_run;
pub(crate) mod reader;
pub(crate) mod run_store;
pub(crate) mod stored_run;
