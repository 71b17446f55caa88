//! The programs `codex-dw` and `warble-codex-local`.
//!
//! This is the only crate that reads flags and environment variables, handles signals or prints. It writes no journal
//! record: every change to a run goes through `dw-runner`.

#![warn(missing_docs)]

mod args;
pub mod commands;
mod environment;
mod error;
mod render;
mod runtime;
pub mod warble;
