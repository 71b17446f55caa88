//! The lines of `events.jsonl`. Variants and optional fields may be added; existing ones never change.

use std::ops::Not;

use dw_agent::{CommandOutput, Item, Usage};
use dw_git::snapshot::Snapshot;
use dw_ir::{Failure, FailureKind, ModelSelection, PauseReason};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::fingerprint::Fingerprint;
use crate::git_event::{Assignment, GitEvent};
use crate::settings::{Settings, StalePolicy};

/// The format version that this release writes, and the newest that it reads.
pub const JOURNAL_VERSION: u32 = 1;

/// One line of a journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Stored as the keys `type` and `data`.
    #[serde(flatten)]
    pub event: Event,
    /// RFC 3339, in UTC, with milliseconds.
    pub timestamp: String,
    /// The run's id when the record was written.
    pub run_id: String,
    /// `None` for an event of the run as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase_id: Option<String>,
    /// The id of the call, command or approval. `None` for an event of a phase or of the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
}

/// A change to a run. An intent is recorded before its effect.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all_fields = "camelCase")]
pub enum Event {
    /// The first record of every journal.
    #[serde(rename = "run.created")]
    RunCreated {
        /// The [`JOURNAL_VERSION`] of the writer.
        journal_version: u32,
        /// The initial settings.
        settings: Box<Settings>,
    },
    /// A resume passed its checks.
    #[serde(rename = "run.resumed")]
    RunResumed {
        /// Replaces the run's settings.
        settings: Box<Settings>,
        /// The calls, commands and approvals whose stored results are invalidated.
        rerun: Vec<String>,
    },
    /// An execution started.
    #[serde(rename = "run.started")]
    RunStarted {
        /// The runner's process id.
        pid: u32,
        /// The top-level phases that the workflow declares.
        phases: Vec<String>,
    },
    /// The state of the user's checkout at the start of an execution of release 0.3.0, which recorded no snapshot.
    #[serde(rename = "run.checkout")]
    RunCheckout {
        /// Changes when a file that Git does not ignore changes.
        #[serde(rename = "stamp")]
        status_hash: String,
    },
    /// The files that this execution sees.
    #[serde(rename = "run.snapshot")]
    RunSnapshot {
        /// The checkout at the start of the execution, or the run's base.
        snapshot: Box<Snapshot>,
        /// What the execution does with stale paid results, if the user has chosen.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stale_policy: Option<StalePolicy>,
    },
    /// The checkout was found to differ from the snapshot.
    #[serde(rename = "run.checkout_changed")]
    RunCheckoutChanged {
        /// The calls and commands that were running in the checkout, and may have read the changed files.
        in_flight: Vec<String>,
    },
    /// The model of the calls that name none was resolved. It applies to every later execution.
    #[serde(rename = "run.model")]
    RunModel {
        /// The backend's name for the model.
        model: String,
    },
    /// A stop was requested, and running work is being cancelled.
    #[serde(rename = "run.stopping")]
    RunStopping,
    /// The workflow produced its result.
    #[serde(rename = "run.completed")]
    RunCompleted(RunResult),
    /// The execution ended with a failure.
    #[serde(rename = "run.failed")]
    RunFailed {
        /// The failure's message.
        error: String,
    },
    /// The execution was stopped or paused.
    #[serde(rename = "run.stopped")]
    RunStopped {
        /// Why the execution ended.
        error: String,
        /// Set for a pause.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stop_reason: Option<PauseReason>,
    },

    /// A phase started.
    #[serde(rename = "phase.started")]
    PhaseStarted,
    /// Recorded when a pipeline starts, and when each of its items ends.
    #[serde(rename = "phase.items")]
    PhaseItems(ItemCount),
    /// A branch or item failed under `onError: continue`.
    #[serde(rename = "phase.continued")]
    PhaseContinued {
        /// The tolerated failure's message.
        error: String,
    },
    /// A phase produced its output.
    #[serde(rename = "phase.completed")]
    PhaseCompleted {
        /// `None` if the phase has no output, or if the output equals the stored one.
        #[serde(default, deserialize_with = "deserialize_present", skip_serializing_if = "Option::is_none")]
        output: Option<Value>,
    },
    /// A phase's condition was false, or a recovery phase was not needed.
    #[serde(rename = "phase.skipped")]
    PhaseSkipped,
    /// A phase failed.
    #[serde(rename = "phase.failed")]
    PhaseFailed {
        /// The failure's message.
        error: String,
    },

    /// A call or command is waiting for a concurrency permit.
    #[serde(rename = "agent.queued")]
    AgentQueued,
    /// A call is about to be sent.
    #[serde(rename = "agent.started")]
    AgentStarted(Box<CallStart>),
    /// The backend named the call's thread.
    #[serde(rename = "agent.thread")]
    AgentThread {
        /// The thread that an interrupted call continues.
        thread_id: String,
    },
    /// Tokens used since the call's previous usage record.
    #[serde(rename = "agent.usage")]
    AgentUsage(Usage),
    /// A turn failed transiently and is retried.
    #[serde(rename = "agent.retry")]
    AgentRetry {
        /// Counts from 1.
        retry: u32,
        /// The failure's message.
        error: String,
        /// The backoff before the retry, in milliseconds.
        delay_ms: u64,
    },
    /// An answer did not fit its schema, and the model is asked to correct it.
    #[serde(rename = "agent.schema_repair")]
    AgentSchemaRepair {
        /// The number of the next answer, so the first correction is attempt 2.
        attempt: u32,
        /// The validation error.
        error: String,
    },
    /// The model answered. The answer is never paid for again, although a writer's change is not verified yet.
    #[serde(rename = "agent.output")]
    AgentOutput {
        /// The validated answer.
        output: Value,
    },
    /// A call ended. For a writer, its change is integrated.
    #[serde(rename = "agent.completed")]
    AgentCompleted,
    /// A stored result was reused.
    #[serde(rename = "agent.cached")]
    AgentCached,
    /// A call continues from an answer that an earlier execution received.
    #[serde(rename = "agent.resumed")]
    AgentResumed,
    /// A call failed or was interrupted.
    #[serde(rename = "agent.failed")]
    AgentFailed(CallFailure),

    /// A verifier's call is about to be sent.
    #[serde(rename = "verifier.started")]
    VerifierStarted(Box<CallStart>),
    /// A verifier accepted its candidate.
    #[serde(rename = "verifier.completed")]
    VerifierCompleted,
    /// A verifier rejected its candidate. `VerifierFailed` follows with the reason.
    #[serde(rename = "verifier.rejected")]
    VerifierRejected,
    /// A verifier's call failed, or its candidate was rejected.
    #[serde(rename = "verifier.failed")]
    VerifierFailed(CallFailure),

    /// The backend started or continued a thread.
    #[serde(rename = "codex.thread.started")]
    ThreadStarted,
    /// The backend started a turn.
    #[serde(rename = "codex.turn.started")]
    TurnStarted,
    /// A turn ended, with the tokens that it used.
    #[serde(rename = "codex.turn.completed")]
    TurnCompleted(Usage),
    /// A message, command or tool call started within a turn.
    #[serde(rename = "codex.item.started")]
    ItemStarted(Item),
    /// A message, command or tool call ended within a turn.
    #[serde(rename = "codex.item.completed")]
    ItemCompleted(Item),
    /// The backend is retrying a request by itself.
    #[serde(rename = "codex.reconnecting")]
    Reconnecting {
        /// The backend's notice.
        message: String,
    },

    /// A command is about to run.
    #[serde(rename = "command.started")]
    CommandStarted {
        /// Identifies the command and the tree that it runs on.
        hash: String,
        /// The rendered program and arguments.
        argv: Vec<String>,
        /// The regular expressions of the rendered `reads`. `None` for the whole tree.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        read_patterns: Option<Vec<String>>,
        /// Whether the command has network access, and so may have side effects.
        #[serde(default, skip_serializing_if = "Not::not")]
        network_access: bool,
    },
    /// A command exited with 0, or with any code under `allowFailure`.
    #[serde(rename = "command.completed")]
    CommandCompleted(CommandOutput),
    /// A stored command result was reused.
    #[serde(rename = "command.cached")]
    CommandCached,
    /// A command failed.
    #[serde(rename = "command.failed")]
    CommandFailed {
        /// The failure's message, which quotes the end of the output.
        error: String,
    },

    /// The run reached an approval. The record's `callId` names the approval.
    #[serde(rename = "approval.requested")]
    ApprovalRequested {
        /// The rendered question. An answer is valid for this text only.
        message: String,
        /// Identifies the integrated changes that precede the approval. Release 0.3.0 did not record it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        integrated_work: Option<String>,
    },
    /// A person answered an approval.
    #[serde(rename = "approval.answered")]
    ApprovalAnswered {
        /// False for a rejection.
        approved: bool,
    },

    /// Recorded when a component call starts and when it ends. The record's `callId` names the caller.
    #[serde(rename = "component.call")]
    ComponentCall(Box<ComponentCall>),
    /// The result does not fit its render contract, and is returned unchanged.
    #[serde(rename = "result.degraded")]
    ResultDegraded {
        /// The validation error.
        error: String,
    },

    /// A change to the run's candidates or branches.
    #[serde(rename = "git")]
    Git(Box<GitEvent>),

    /// A script logged a message.
    #[serde(rename = "workflow.log")]
    Log {
        /// The script's text.
        message: String,
        /// The value that the script logged with the message.
        #[serde(default, deserialize_with = "deserialize_present", skip_serializing_if = "Option::is_none")]
        value: Option<Value>,
    },
}

impl From<GitEvent> for Event {
    fn from(event: GitEvent) -> Self {
        Self::Git(Box::new(event))
    }
}

/// A pipeline's progress.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ItemCount {
    /// The items that have ended, tolerated failures included.
    pub done: usize,
    /// All items.
    pub total: usize,
}

/// A run's result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RunResult {
    /// The value itself.
    Result(Value),
    /// The id of a phase whose stored output is the result, so that the value is not written twice.
    ResultOf(String),
}

/// Selects which family of events records a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallKind {
    /// A read-only call or a worker: the `agent.*` events.
    #[default]
    Agent,
    /// A call that judges a candidate: the `verifier.*` events.
    Verifier,
}

impl CallKind {
    /// The event that starts a call of this kind.
    pub fn create_start_event(self, start: CallStart) -> Event {
        match self {
            Self::Agent => Event::AgentStarted(Box::new(start)),
            Self::Verifier => Event::VerifierStarted(Box::new(start)),
        }
    }

    /// The event that completes a call of this kind.
    pub fn create_completion_event(self) -> Event {
        match self {
            Self::Agent => Event::AgentCompleted,
            Self::Verifier => Event::VerifierCompleted,
        }
    }

    /// The event that ends a call of this kind with `failure`.
    pub fn create_failure_event(self, failure: &Failure) -> Event {
        let (error, value) = (failure.message.clone(), failure.value.as_deref().cloned());
        let failure = CallFailure { error, kind: failure.kind, value };
        match self {
            Self::Agent => Event::AgentFailed(failure),
            Self::Verifier => Event::VerifierFailed(failure),
        }
    }
}

/// The request of a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallStart {
    /// Decides whether a later execution may reuse the answer.
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
    /// The rendered template, without the text that the runner adds.
    pub prompt: String,
    /// The schema as its author wrote it.
    pub output_schema: Value,
    /// The call's `input`, unless it is absent or null.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// The regular expressions of the rendered `reads`. `None` for the whole tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_patterns: Option<Vec<String>>,
    /// The model that the call names or inherits, and its effort.
    #[serde(flatten)]
    pub model_selection: ModelSelection,
    /// Set for a worker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignment: Option<Assignment>,
    /// False when an interrupted call continues, because it was charged to the budget when it first started.
    pub charged: bool,
    /// Why the stored record of this call was not reused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun_reason: Option<String>,
}

/// The stored form of a call's [`Failure`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallFailure {
    /// The failure's message.
    pub error: String,
    /// Decides whether a resume continues, repeats or repairs the call.
    pub kind: FailureKind,
    /// The partial result that a recovery phase receives.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "deserialize_present")]
    pub value: Option<Value>,
}

/// A model's call to a component. Holds sizes and counts only, never the request or the result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ComponentCall {
    /// A random UUID.
    pub call_id: String,
    /// The component call that this call was made from. `None` at depth 1.
    pub parent_call_id: Option<String>,
    /// The calling component.
    pub caller: String,
    /// The calling step.
    pub step: String,
    /// The tool name that the model used.
    pub alias: String,
    /// The called component.
    pub callee: String,
    /// 1 for a call from the entry component.
    pub depth: u32,
    /// Counts the component calls of the execution, from 1.
    pub attempt: u32,
    /// `Running` in the first record, and the outcome in the second.
    pub status: ComponentStatus,
    /// The size of the arguments as compact JSON.
    pub request_bytes: usize,
    /// The size of the reply as compact JSON.
    pub result_bytes: usize,
    /// The model calls that the callee started.
    pub steps: u32,
}

/// The state of a [`ComponentCall`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ComponentStatus {
    /// The callee has started.
    Running,
    /// The callee returned a result.
    Ok,
    /// The callee declined the request.
    Refused,
    /// The callee failed.
    Error,
    /// The caller was cancelled before the callee ended.
    LateDiscarded,
}

/// Reads an explicit null as `Some(Null)`, so that only an absent field is `None`.
fn deserialize_present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}
