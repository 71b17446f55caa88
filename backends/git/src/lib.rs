//! Worktrees, candidate trees and integration for calls that change files.
//!
//! A change is a [`Candidate`], then [`Verified`], then [`Integrated`]. Each state is built only from the previous one.
//!
//! Invariants:
//! - Objects are written first and one ref update publishes them, so the caller can journal its intent in between.
//! - No function writes to the user's checkout or to its index.
//! - No hook, filter or credential helper runs.
//! - Every function blocks the calling thread.

#![warn(missing_docs)]

mod base_files;
mod candidate;
mod checkout_monitor;
mod clean;
mod content;
mod error;
mod exempt_paths;
mod filter_formats;
mod id;
mod indexed_directory;
mod integration;
mod paths;
mod precondition_error;
mod preconditions;
pub mod provision;
mod repository;
pub mod snapshot;
mod status_scan;
mod tree_restore;
mod untracked_metadata;
mod workspace;
mod worktree;

pub use candidate::{Candidate, Verified};
pub use checkout_monitor::{Baseline, CheckoutMonitor, hash_checkout_status};
pub use clean::{CleanMode, CleanReport};
pub use error::{Error, Result, UncommittableReason};
pub use id::{Id, Revision};
pub use integration::{BranchUpdate, Integrated, Integration};
pub use precondition_error::PreconditionError;
pub use repository::{DiffFormat, Repository};
pub use snapshot::ScanMode;
pub use workspace::Workspace;
pub use worktree::{Checkout, Marker, WorktreeName};
