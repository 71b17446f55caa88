//! The events of `exec`, `turn` and a session, in which each step is one turn.

use dw_agent::{Item, TurnEvent};
use dw_journal::Event;
use serde_json::{Value, json};

use super::{
    Listener, SessionRef, TurnEnd, TurnRef, TurnStatus, build_answer_event, build_artifact_event, build_tool_reference,
    merge_objects,
};

/// How events refer to the threads of the steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ThreadReporting {
    /// `codex exec` has no session, so its events name no thread or turn.
    Hidden,
    /// Each step starts a thread, which `session_started` reports.
    PerStep,
    /// Every step runs on a session's thread, which the session has already reported.
    Loaded,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StepState {
    Admitted,
    Started,
    Ended,
}

pub(crate) struct StepEvents {
    threads: ThreadReporting,
    state: StepState,
    listener: Listener,
}

impl StepEvents {
    pub fn new(threads: ThreadReporting, listener: Listener) -> Self {
        Self { threads, state: StepState::Ended, listener }
    }

    /// A step ends with its journal record instead of its turn, because only the executor checks the required tool.
    pub(super) fn on_journal_event(&mut self, step: &str, turn: &TurnRef, event: &Event) {
        match event {
            Event::AgentStarted(_) => self.state = StepState::Admitted,
            Event::AgentCompleted => self.end_step(step, turn, TurnEnd::Turn(TurnStatus::Completed)),
            Event::AgentFailed(failure) if turn.status == TurnStatus::Completed => {
                self.end_step(step, turn, TurnEnd::from_step_failure(failure.kind, turn.status, true));
            }
            _ => {}
        }
    }

    pub(super) fn on_turn_event(&mut self, step: &str, turn: &TurnRef, event: &TurnEvent) {
        match event {
            TurnEvent::Thread { id } if self.threads == ThreadReporting::PerStep => {
                (self.listener)(SessionRef::new(id, None).to_event("session_started"));
            }
            TurnEvent::Started { .. } => {
                self.state = StepState::Started;
                self.emit_session_event(turn.to_event());
                self.emit_step_event(turn, json!({"t": "step_start", "id": step, "name": step}));
            }
            TurnEvent::ItemStarted(Item { item_id, server: Some(server), tool: Some(tool), .. }) => {
                self.emit_step_event(
                    turn,
                    json!({"t": "tool_call", "id": item_id, "name": format!("{server}.{tool}")}),
                );
            }
            TurnEvent::ItemCompleted(item) => {
                let Some(reference) = build_tool_reference(turn.to_id_fields(), item) else { return };
                self.emit_session_event(build_artifact_event(reference));
                let mut result = json!({"t": "tool_result", "id": item.item_id, "ok": item.is_successful_tool_call()});
                if !item.is_successful_tool_call() {
                    result["error"] = json!("allowlisted MCP tool failed");
                }
                self.emit_step_event(turn, result);
            }
            TurnEvent::Message { text } => self.emit_step_event(turn, build_answer_event(text)),
            _ => {}
        }
    }

    /// Emits `step_finish` and the end of the turn, unless they have been emitted already.
    pub(super) fn end_step(&mut self, step: &str, turn: &TurnRef, turn_end: TurnEnd) {
        let state = std::mem::replace(&mut self.state, StepState::Ended);
        let (is_hidden, ends_session) =
            (self.threads == ThreadReporting::Hidden, !matches!(turn_end, TurnEnd::Turn(_)));
        if state == StepState::Started && (is_hidden || !ends_session) {
            let is_ok = turn_end == TurnEnd::Turn(TurnStatus::Completed);
            let mut finish = json!({"t": "step_finish", "id": step, "ok": is_ok});
            if is_hidden && !is_ok {
                let has_failed = turn_end == TurnEnd::Turn(TurnStatus::Failed);
                finish["detail"] = json!(if has_failed { "codex turn failed" } else { "codex runtime error" });
            }
            self.emit_step_event(turn, finish);
        }
        if state == StepState::Started || state == StepState::Admitted && ends_session {
            self.emit_session_event(turn_end.to_event(turn));
        }
    }

    fn emit_session_event(&self, event: Value) {
        if self.threads != ThreadReporting::Hidden {
            (self.listener)(event);
        }
    }

    fn emit_step_event(&self, turn: &TurnRef, event: Value) {
        (self.listener)(if self.threads == ThreadReporting::Hidden {
            event
        } else {
            merge_objects([turn.to_id_fields(), event])
        });
    }
}
