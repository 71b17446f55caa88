//! What each execution of a run knew about the user's files.

use std::collections::BTreeMap;

use dw_git::snapshot::Snapshot;

use crate::settings::StalePolicy;

/// The files that one execution saw.
#[derive(Clone, Debug)]
pub enum ExecutionInputs {
    /// The execution's snapshot, and the user's choice for the results that were stale at that snapshot.
    Snapshot(Box<Snapshot>, Option<StalePolicy>),
    /// The `dw_git::hash_checkout_status` that release 0.3.0 recorded.
    StatusHash(String),
}

/// The inputs of each execution that recorded them, by execution number.
pub type InputHistory = BTreeMap<u32, ExecutionInputs>;
