//! Checks a workflow, bounds its cost and builds its [`Plan`].
//!
//! Only [`check`] constructs a plan, so the executor never receives an unchecked workflow. This crate performs no I/O.

#![warn(missing_docs)]

mod check;
pub mod codes;
mod fingerprint;
mod plan;
mod schema;
pub mod summary;

pub use fingerprint::canonical_hash;
pub use plan::contract::LazyContract;
pub use plan::item_keys::assign_item_keys;
pub use plan::limits::Limits;
pub use plan::node::*;
pub use plan::{Options, Plan, check, needs_no_arguments};
pub use schema::OutputContract;

/// The maximum number of unknown names that get a suggestion. Each suggestion searches all the candidate names.
const MAX_SUGGESTION_SEARCHES: usize = 200;

/// Every code that the checker can report.
pub fn all_codes() -> impl Iterator<Item = &'static dw_ir::Code> {
    codes::ALL.iter().chain(check::mutation::codes::ALL).copied()
}
