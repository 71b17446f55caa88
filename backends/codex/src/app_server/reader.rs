//! Interprets the app-server's messages for one turn. No I/O.

use std::collections::{HashSet, VecDeque};

use dw_agent::{TurnEvent, TurnObserver, Usage};
use dw_ir::{Failure, FailureKind, Permissions};
use serde_json::Value;

use crate::failure::{classify_turn_error, handle_retry_notice, isolation_violation};
use crate::protocol::{
    ItemKind, ModelReroutedParams, RequestId, ServerEvent, ServerMessage, ThreadItem, ToolCallParams, TurnOutcome,
    TurnStatus,
};
use crate::refused_calls::check_response_item;
use crate::transcript::Transcript;

/// The state of one app-server turn.
pub struct TurnReader<'a> {
    turn_id: String,
    permissions: &'a Permissions,
    rejects_reroutes: bool,
    observer: &'a dyn TurnObserver,
    pub(super) transcript: Transcript<'a>,
    usage: Usage,
    /// Oldest first.
    pub(super) pending_tool_calls: VecDeque<PendingToolCall>,
    /// The item ids of all tool call requests, pending or answered.
    requested_call_ids: HashSet<String>,
    pub(super) has_ended: bool,
}

/// A validated request to run a callee, to which the client has not responded.
pub struct PendingToolCall {
    pub(super) request_id: Option<RequestId>,
    item_id: String,
    /// The alias of one of the turn's callees.
    pub alias: String,
    pub(super) arguments: Value,
}

impl<'a> TurnReader<'a> {
    /// Creates a reader for `turn_id`. With `rejects_reroutes`, a response from a different model is a violation.
    pub fn new(
        turn_id: String,
        permissions: &'a Permissions,
        rejects_reroutes: bool,
        observer: &'a dyn TurnObserver,
    ) -> Self {
        Self {
            turn_id,
            permissions,
            rejects_reroutes,
            observer,
            transcript: Transcript::new(permissions, observer),
            usage: Usage::default(),
            pending_tool_calls: VecDeque::new(),
            requested_call_ids: HashSet::new(),
            has_ended: false,
        }
    }

    /// Returns the answer if `message` completes the turn.
    pub fn handle_message(&mut self, message: ServerMessage) -> Result<Option<String>, Failure> {
        // A resumed thread replays the usage of an earlier turn, and an interrupted turn can still send messages.
        if message.turn_id.as_ref() != Some(&self.turn_id) {
            return match message.event {
                Ok(ServerEvent::ToolCall(call)) => Err(describe_unmatched_call(&call)),
                _ => Ok(None),
            };
        }
        self.has_ended |= message.is_turn_completed();
        match message.event? {
            ServerEvent::TurnStarted(_) => self.transcript.start_turn(Some(self.turn_id.clone()))?,
            ServerEvent::TurnCompleted(params) => return self.complete_turn(params.turn).map(Some),
            ServerEvent::ItemStarted(params) => self.transcript.start_item(&params.item)?,
            ServerEvent::ItemCompleted(params) => self.complete_item(params.item)?,
            ServerEvent::ResponseItemCompleted(params) => check_response_item(&params.item, self.permissions)?,
            ServerEvent::TokenUsageUpdated(params) => self.update_usage(params.token_usage.total.into())?,
            ServerEvent::ToolCall(call) => self.enqueue_tool_call(message.request_id, call)?,
            ServerEvent::ModelRerouted(ModelReroutedParams { from_model, to_model }) if self.rejects_reroutes => {
                let description = format_args!("the provider rerouted the call from {from_model:?} to {to_model:?}");
                return Err(isolation_violation(description));
            }
            ServerEvent::Error(params) if params.will_retry => handle_retry_notice(&params.error, self.observer)?,
            ServerEvent::ModelRerouted(_)
            | ServerEvent::Error(_)
            | ServerEvent::CommandOutputDelta(_)
            | ServerEvent::Unknown => {
                self.observer.on_event(TurnEvent::Progress);
            }
        }
        Ok(None)
    }

    /// Removes the oldest pending tool call. Its item may complete from then on.
    pub fn take_tool_call(&mut self) -> Option<PendingToolCall> {
        self.pending_tool_calls.pop_front()
    }

    fn complete_turn(&mut self, outcome: TurnOutcome) -> Result<String, Failure> {
        match outcome.status {
            TurnStatus::Completed => self.transcript.complete_turn(),
            TurnStatus::Interrupted => Err(Failure::new(FailureKind::Cancelled, "the turn was interrupted")),
            TurnStatus::Failed | TurnStatus::InProgress | TurnStatus::Unknown => {
                Err(classify_turn_error(outcome.error.as_ref()))
            }
        }
    }

    fn enqueue_tool_call(&mut self, request_id: Option<RequestId>, call: ToolCallParams) -> Result<(), Failure> {
        let is_valid = self.transcript.has_open_callee_call(&call.call_id, &call.tool)
            && call.namespace.as_ref() == Some(&self.permissions.callee_namespace)
            && self.requested_call_ids.insert(call.call_id.clone());
        if !is_valid {
            return Err(describe_unmatched_call(&call));
        }
        let ToolCallParams { call_id: item_id, tool: alias, arguments, .. } = call;
        self.pending_tool_calls.push_back(PendingToolCall { request_id, item_id, alias, arguments });
        Ok(())
    }

    fn complete_item(&mut self, item: ThreadItem) -> Result<(), Failure> {
        let is_pending = self.pending_tool_calls.iter().any(|call| call.item_id == item.id);
        if item.get_kind() == ItemKind::DynamicToolCall && (is_pending || !self.requested_call_ids.contains(&item.id)) {
            let tool = item.tool.unwrap_or_default();
            return Err(isolation_violation(format_args!("the call to {tool:?} completed before its callee replied")));
        }
        self.transcript.complete_item(item)
    }

    fn update_usage(&mut self, total: Usage) -> Result<(), Failure> {
        if !self.permissions.callees.is_empty() && self.usage.saturating_sub(total) != Usage::default() {
            return Err(isolation_violation("the thread's token totals decreased"));
        }
        self.usage = total;
        self.observer.on_event(TurnEvent::Usage(total));
        Ok(())
    }
}

fn describe_unmatched_call(call: &ToolCallParams) -> Failure {
    isolation_violation(format_args!("the call to {:?} matches no item in progress", call.tool))
}
