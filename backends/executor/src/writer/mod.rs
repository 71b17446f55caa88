//! Calls and commands that change files.
//!
//! Each round of a writer is `produce_candidate`, `verify_candidate`, `select_candidate` and `integrate_change`. Each
//! step consumes a type that only the step before it returns, and only `verify` can construct an `Acceptance`, so code
//! that integrates an unverified candidate does not compile.

mod checks;
pub(crate) mod git_writer;
mod instructions;
mod integrate;
mod produce;
mod request;
mod round;
pub(crate) mod runner;
mod select;
mod session;
pub(crate) mod simulated;
mod task;
mod verify;
