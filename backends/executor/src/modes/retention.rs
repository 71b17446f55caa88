//! What is kept of a call: everything, or nothing of its prompt, answer and thread.

use dw_journal::{CallFailure, CallStart, Event, Fingerprint};

pub(crate) trait RetentionPolicy {
    /// The form of `event` that may be recorded, if any.
    fn filter_event(&self, event: Event) -> Option<Event>;

    /// Whether results outlive the call, in the journal and in the backend's threads.
    fn retains_results(&self) -> bool;
}

/// Every event is recorded unchanged.
pub(crate) struct Persistent;

impl RetentionPolicy for Persistent {
    fn filter_event(&self, event: Event) -> Option<Event> {
        Some(event)
    }

    fn retains_results(&self) -> bool {
        true
    }
}

/// The calls of a component that a model invoked. Only their timing, usage and failure kind are recorded.
pub(crate) struct Private;

impl RetentionPolicy for Private {
    /// Error messages are removed because they can quote an answer.
    fn filter_event(&self, event: Event) -> Option<Event> {
        let redact_start = |start: Box<CallStart>| {
            Box::new(CallStart { fingerprint: Fingerprint::default(), prompt: String::new(), input: None, ..*start })
        };
        let redact_failure = |failure| CallFailure { error: "the call failed".to_owned(), value: None, ..failure };
        Some(match event {
            Event::PhaseStarted
            | Event::PhaseSkipped
            | Event::PhaseCompleted { .. }
            | Event::PhaseFailed { .. }
            | Event::AgentOutput { .. } => return None,
            Event::AgentStarted(start) => Event::AgentStarted(redact_start(start)),
            Event::VerifierStarted(start) => Event::VerifierStarted(redact_start(start)),
            Event::AgentFailed(failure) => Event::AgentFailed(redact_failure(failure)),
            Event::VerifierFailed(failure) => Event::VerifierFailed(redact_failure(failure)),
            Event::AgentRetry { retry, delay_ms, .. } => Event::AgentRetry { retry, error: String::new(), delay_ms },
            Event::AgentSchemaRepair { attempt, .. } => Event::AgentSchemaRepair { attempt, error: String::new() },
            event => event,
        })
    }

    fn retains_results(&self) -> bool {
        false
    }
}
