//! Decides which files each call and command sees, and maintains the run's worktrees and integration branch.
//!
//! A resume executes the plan from its start while the integration branch already holds later changes. A node therefore
//! does not see the branch itself. It sees the base, plus the changes of the writers that this execution has passed.

pub(crate) mod blocking;
pub(crate) mod branch;
mod checkout;
pub(crate) mod clean;
pub(crate) mod commands;
pub(crate) mod inputs;
pub(crate) mod manager;
mod pool;
pub(crate) mod preconditions;
pub(crate) mod program;
pub(crate) mod setup;
mod snapshot_worktrees;
pub(crate) mod view;
pub(crate) mod worktree;
