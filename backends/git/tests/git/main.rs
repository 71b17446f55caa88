//! Tests the library on real repositories, and checks the results with the `git` program.

mod candidates;
mod checkout_monitor;
mod fixture;
mod integration;
mod preconditions;
mod provision;
mod random_edits;
mod snapshot_worktrees;
mod snapshots;
mod worktrees;
