//! The reuse decision.
//!
//! A stored record belongs to a request if it has the same id and identity, `--rerun` has not invalidated it, and the
//! request is not private. Calls, workers, commands and approvals all use [`find_reusable_record`]. Whether the files
//! behind such a record have changed is decided in [`staleness`](super::staleness).

use std::fmt;

use dw_journal::{ApprovalRecord, CallRecord, CommandRecord, Fingerprint, RunState};

use crate::modes::retention::RetentionPolicy;

/// Why work runs although it has a stored record. The text is stored in the journal and shown by `plan --resume`.
#[derive(Clone, Debug)]
pub(crate) enum RerunReason {
    Invalidated,
    FieldsChanged(Vec<String>),
    FileChanged(String),
    HeadMoved,
    GitStateChanged,
    CheckoutChanged,
    CommandChanged,
    CommandUnsuccessful,
    CallFailed,
    CallInterrupted,
    ApprovalUnanswered,
    ChangeRejected,
    WorktreeMissing,
    AwaitingRepair,
    AwaitingVerification,
    AwaitingIntegration,
}

impl fmt::Display for RerunReason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::FieldsChanged(fields) => return write!(out, "its {} changed", fields.join(" and ")),
            Self::FileChanged(path) => return write!(out, "`{path}` changed"),
            Self::HeadMoved => "HEAD moved",
            Self::GitStateChanged => "a ref or the index changed",
            Self::CheckoutChanged => "the checkout changed",
            Self::Invalidated => "--rerun names it",
            Self::CommandChanged => "it changed",
            Self::CommandUnsuccessful => "it did not succeed",
            Self::CallFailed => "it failed",
            Self::CallInterrupted => "it was interrupted",
            Self::ApprovalUnanswered => "it needs an answer",
            Self::ChangeRejected => "it was rejected",
            Self::WorktreeMissing => "its worktree does not exist",
            Self::AwaitingRepair => "its change is yet to be repaired",
            Self::AwaitingVerification => "its change is yet to be verified",
            Self::AwaitingIntegration => "its change is yet to be integrated",
        })
    }
}

/// A kind of record that can be reused.
pub(crate) trait StoredWork {
    /// The value that must be unchanged for the record to be reused.
    type Identity: ?Sized;

    fn find_record<'s>(state: &'s RunState, id: &str) -> Option<&'s Self>;

    /// Describes how `identity` differs from the record's, if it does.
    fn find_difference(&self, identity: &Self::Identity) -> Option<RerunReason>;
}

/// The stored record of the request `id`. The error is `None` if there is no record to reject.
pub(crate) fn find_reusable_record<'s, R: StoredWork>(
    state: &'s RunState,
    retention: &dyn RetentionPolicy,
    id: &str,
    identity: &R::Identity,
) -> Result<&'s R, Option<RerunReason>> {
    let record = R::find_record(state, id).filter(|_| retention.retains_results()).ok_or(None)?;
    if state.rerun.contains(id) {
        return Err(Some(RerunReason::Invalidated));
    }
    record.find_difference(identity).map_or(Ok(record), |difference| Err(Some(difference)))
}

impl StoredWork for CallRecord {
    type Identity = Fingerprint;

    fn find_record<'s>(state: &'s RunState, id: &str) -> Option<&'s Self> {
        state.calls.get(id)
    }

    fn find_difference(&self, fingerprint: &Fingerprint) -> Option<RerunReason> {
        (self.fingerprint.hash != fingerprint.hash)
            .then(|| RerunReason::FieldsChanged(fingerprint.list_changed_fields(&self.fingerprint)))
    }
}

impl StoredWork for CommandRecord {
    type Identity = str;

    fn find_record<'s>(state: &'s RunState, id: &str) -> Option<&'s Self> {
        state.commands.get(id)
    }

    fn find_difference(&self, hash: &str) -> Option<RerunReason> {
        (self.hash != hash).then_some(RerunReason::CommandChanged)
    }
}

/// What a person approves.
pub(crate) struct ApprovalIdentity {
    pub message: String,
    /// Identifies the integrated changes that precede the approval.
    pub integrated_work: String,
}

impl StoredWork for ApprovalRecord {
    type Identity = ApprovalIdentity;

    fn find_record<'s>(state: &'s RunState, id: &str) -> Option<&'s Self> {
        state.approvals.get(id)
    }

    fn find_difference(&self, identity: &ApprovalIdentity) -> Option<RerunReason> {
        (self.message != identity.message || self.integrated_work != identity.integrated_work)
            .then_some(RerunReason::ApprovalUnanswered)
    }
}
