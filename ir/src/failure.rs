//! Why work did not produce a value.
//!
//! Every policy decision about a failure reads [`FailureKind::classify`], and never the failure's message. A new kind
//! therefore has to be classified in one exhaustive match.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Unresolved;

/// The cause of a failure. The serialised names are stored in journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FailureKind {
    /// The answer does not fit the call's schema.
    InvalidAnswer,
    /// The model reported, through the call's output mapping, that it could not do the work.
    #[serde(rename = "gaveUp")]
    ReportedFailure,
    /// The model reported, through the call's output mapping, that it refuses the work.
    Declined,
    /// A retry can succeed: a stream was cut, the server failed or the backend process died.
    Transient,
    /// A transient failure that also asks for lower concurrency.
    Throttled,
    /// The run cannot continue until the user acts.
    #[serde(rename = "limit")]
    Paused(PauseReason),
    /// A composition has reached its limit on steps.
    Exhausted,
    /// The backend rejected the request, and would reject a retry.
    Refused,
    /// The call used a tool that its permissions do not include.
    Violation,
    /// The work exceeded its timeout.
    Timeout,
    /// The run was stopped.
    Cancelled,
    /// The work itself failed: a change was rejected, a command exited non-zero or a selector had no value.
    Failed,
    /// The runner cannot continue safely, for example because the journal cannot be written.
    Fatal,
}

/// What a paused run is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PauseReason {
    /// The reset of the account's usage limit.
    UsageLimit,
    /// A login to the backend.
    Login,
    /// A higher `maxAgents`.
    CallBudget,
    /// A higher `maxTokens`.
    TokenBudget,
    /// The answer to an approval.
    Approval,
    /// The choice to refresh or keep the paid results whose files have changed.
    CheckoutChanged,
}

/// How a [`FailureKind`] is handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FailureClass {
    /// The effect on the rest of the run.
    pub impact: Impact,
    /// What the retry loop does about the failure.
    pub retry: RetryAction,
    /// Which recovery phases handle the failure.
    pub recovery: RecoveryTrigger,
    /// Whether the cause is outside the call, so that a resume continues the call instead of starting it again.
    pub is_interruption: bool,
    /// Whether the call is returned to the budget if it produced no output and used no tokens.
    pub is_refundable: bool,
}

/// A failure's effect on the rest of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Impact {
    /// `onError: continue` or a script's `catch` can continue after the failure.
    Recoverable,
    /// No further work starts, and the run is resumable once the user acts.
    Pause(PauseReason),
    /// The run is already being stopped.
    Cancellation,
    /// No further work starts, and the run fails.
    Abort,
}

/// What the retry loop does about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetryAction {
    /// Returns the failure.
    Fail,
    /// Asks the model to correct its answer.
    Correct,
    /// Repeats the attempt.
    Retry,
    /// Lowers the concurrency limit, then repeats the attempt.
    Throttle,
}

/// Which recovery phases handle a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecoveryTrigger {
    /// No recovery phase does.
    Never,
    /// Every recovery phase does: the model answered, and the answer is unusable.
    BadAnswer,
    /// A recovery phase with `covers_faults` does: the call produced no usable answer for another reason.
    Fault,
}

impl FailureKind {
    /// The policy for this kind.
    pub fn classify(self) -> FailureClass {
        use Impact::{Abort, Cancellation, Pause, Recoverable};
        use RecoveryTrigger::{BadAnswer, Fault, Never};
        use RetryAction::{Correct, Fail, Retry, Throttle};
        let (impact, retry, recovery, is_interruption, is_refundable) = match self {
            Self::InvalidAnswer => (Recoverable, Correct, BadAnswer, false, false),
            Self::ReportedFailure => (Recoverable, Fail, BadAnswer, false, false),
            Self::Declined | Self::Exhausted | Self::Timeout => (Recoverable, Fail, Never, false, false),
            Self::Transient => (Recoverable, Retry, Fault, true, true),
            Self::Throttled => (Recoverable, Throttle, Fault, true, true),
            Self::Refused => (Recoverable, Fail, Fault, false, true),
            Self::Failed => (Recoverable, Fail, Fault, false, false),
            Self::Paused(reason) => (Pause(reason), Fail, Never, true, true),
            Self::Cancelled => (Cancellation, Fail, Never, true, false),
            Self::Violation => (Abort, Fail, Never, false, false),
            Self::Fatal => (Abort, Fail, Never, true, false),
        };
        FailureClass { impact, retry, recovery, is_interruption, is_refundable }
    }

    /// Whether the model answered, and the answer is unusable.
    pub fn is_bad_answer(self) -> bool {
        self.classify().recovery == RecoveryTrigger::BadAnswer
    }
}

/// The error of a call, command, phase or run, in the form that a journal stores and a workflow can read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("{message}")]
pub struct Failure {
    /// Decides how the failure is handled.
    pub kind: FailureKind,
    /// The location and the cause, for a person or for a model that repairs the work.
    pub message: String,
    /// The partial result of the failed work, for a recovery phase or a repair.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Box<Value>>,
}

impl Failure {
    /// A failure with no partial result.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), value: None }
    }

    /// A failure of kind [`FailureKind::Failed`].
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Failed, message)
    }

    /// A failure of kind [`FailureKind::Fatal`].
    pub fn fatal(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Fatal, message)
    }

    /// A failure of kind [`FailureKind::Cancelled`].
    pub fn cancelled() -> Self {
        Self::new(FailureKind::Cancelled, "the run was stopped")
    }

    /// Prefixes the message with `location`.
    pub fn with_location(mut self, location: impl Display) -> Self {
        self.message = format!("{location}: {}", self.message);
        self
    }

    /// Of `failures` in declaration order, the first with the most severe impact.
    pub fn select_most_severe(failures: impl IntoIterator<Item = Self>) -> Option<Self> {
        failures.into_iter().min_by_key(|failure| match failure.kind.classify().impact {
            Impact::Abort => 0,
            Impact::Cancellation => 1,
            Impact::Pause(_) => 2,
            Impact::Recoverable => 3,
        })
    }

    /// Whether `onError: continue` or a script's `catch` can continue after this failure.
    pub fn is_recoverable(&self) -> bool {
        self.kind.classify().impact == Impact::Recoverable
    }
}

impl From<Unresolved> for Failure {
    fn from(unresolved: Unresolved) -> Self {
        Self::failed(unresolved.to_string())
    }
}
