//! The stored form of a run: its events, their reducer, fingerprints and the run store.
//!
//! A run's journal is its only source of truth. [`Journal::append_event`] is the only function that changes a run, and
//! [`RunState`] is the result of applying every [`Record`] in order. Every other file of a run is a derived view.
//!
//! Stored runs must open in every later release. Add event types and optional fields; never change an existing one, or
//! the input of a [`Fingerprint`].

#![warn(missing_docs)]

mod clock;
mod event;
mod fingerprint;
mod git_event;
mod query;
mod reducer;
mod settings;
mod state;
mod store;
mod views;

pub use event::{
    CallFailure, CallKind, CallStart, ComponentCall, ComponentStatus, Event, ItemCount, JOURNAL_VERSION, Record,
    RunResult,
};
pub use fingerprint::{
    CallIdentity, CallRole, Fingerprint, MutatingCommandIdentity, RejectedRound, RenderedProgram, hash_check,
    hash_command_list, hash_command_step,
};
pub use git_event::{Assignment, GitEvent, Rejection};
pub use settings::{Base, Settings, Source, StalePolicy, TransportKind};
pub use state::git::{ChangeRecord, GitState, ReviewArtifact};
pub use state::inputs::{ExecutionInputs, InputHistory};
pub use state::progress::{Progress, Status};
pub use state::run::{Execution, RunState};
pub use state::work::{ApprovalRecord, CallRecord, CommandRecord, PhaseRecord};
pub use store::error::StoreError;
pub use store::journal::Journal;
pub use store::reader::JournalReader;
pub use store::run_store::RunStore;
pub use store::stored_run::{RunContents, StoredRun};
pub use views::summary::{CallCounts, Listing, Summary};
