//! Runs one turn on a loaded thread. A turn that is abandoned is interrupted, and its commands are terminated.

use dw_agent::{CancellationToken, Turn, TurnObserver};
use dw_ir::{Failure, Tools};

use super::reader::TurnReader;
use super::rollout::RolloutReader;
use super::server::Server;
use crate::protocol::{
    ApprovalPolicy, ServerEvent, ServerMessage, ThreadCleanTerminalsParams, ToolCallContent, ToolCallResponse,
    TurnInterruptParams, TurnStartParams, UserInput,
};
use crate::rpc::Subscription;
use crate::sandbox::{Sandbox, format_path};

pub(super) async fn run_turn(
    server: &Server,
    thread_id: &str,
    turn: &Turn,
    rejects_reroutes: bool,
    observer: &dyn TurnObserver,
    cancel: &CancellationToken,
) -> Result<String, Failure> {
    if cancel.is_cancelled() {
        return Err(Failure::cancelled());
    }
    let rollout =
        server.get_rollout_path(thread_id).map(|path| RolloutReader::open(&path, &turn.permissions)).transpose()?;
    // Notifications can arrive before the response to `turn/start`.
    let messages = server.client.subscribe(thread_id);
    let turn_id = start_turn(server, build_params(thread_id, turn, server.select_sandbox(turn)), cancel).await?;
    let reader = TurnReader::new(turn_id.clone(), &turn.permissions, rejects_reroutes, observer);
    let mut active_turn = ActiveTurn { server, observer, messages, reader, rollout };
    let mut outcome = active_turn.read_answer(cancel).await;
    let needs_interrupt = !active_turn.reader.has_ended;
    if needs_interrupt {
        let interrupt = TurnInterruptParams { thread_id: thread_id.to_owned(), turn_id };
        server.stop_work(active_turn.drain_messages(&mut outcome), &interrupt).await;
    }
    // Codex leaves shell commands running when a turn ends or is interrupted.
    if needs_interrupt || active_turn.reader.transcript.has_open_calls() {
        server.send_control_request(&ThreadCleanTerminalsParams { thread_id: thread_id.to_owned() }).await;
    }
    outcome
}

fn build_params(thread_id: &str, turn: &Turn, sandbox: Sandbox) -> TurnStartParams {
    TurnStartParams {
        thread_id: thread_id.to_owned(),
        input: vec![UserInput::Text { text: turn.prompt.clone() }],
        cwd: format_path(&turn.directories.cwd),
        model: turn.model_selection.model.clone(),
        effort: turn.model_selection.effort.clone(),
        output_schema: turn.wire_schema.clone(),
        approval_policy: ApprovalPolicy::Never,
        environments: (turn.permissions.tools != Tools::Inherited).then_some([]),
        runtime_workspace_roots: sandbox.list_workspace_roots(&turn.directories),
        sandbox: sandbox.to_turn_sandbox(&turn.directories),
    }
}

/// Returns the turn id. Waits for it even after cancellation, because `turn/interrupt` requires it.
async fn start_turn(server: &Server, params: TurnStartParams, cancel: &CancellationToken) -> Result<String, Failure> {
    let mut request = std::pin::pin!(server.client.request(&params));
    let response = match cancel.run_until_cancelled(&mut request).await {
        Some(response) => response?,
        None => tokio::join!(request, server.terminate_if_unresponsive()).0.map_err(|_| Failure::cancelled())?,
    };
    Ok(response.turn.id)
}

struct ActiveTurn<'a> {
    server: &'a Server,
    observer: &'a dyn TurnObserver,
    messages: Subscription<'a>,
    reader: TurnReader<'a>,
    rollout: Option<RolloutReader<'a>>,
}

impl ActiveTurn<'_> {
    async fn read_answer(&mut self, cancel: &CancellationToken) -> Result<String, Failure> {
        loop {
            let answer = if self.reader.pending_tool_calls.is_empty() {
                let message =
                    cancel.run_until_cancelled(self.messages.receive()).await.ok_or_else(Failure::cancelled)?;
                self.handle_message(message?)?
            } else {
                self.run_oldest_tool_call().await?
            };
            if let Some(answer) = answer {
                return Ok(answer);
            }
        }
    }

    /// Reads until `turn/completed`. If `outcome` is a cancellation, the messages are still handled, and an answer
    /// replaces `outcome` because it has been paid for.
    async fn drain_messages(&mut self, outcome: &mut Result<String, Failure>) {
        while !self.reader.has_ended
            && let Ok(message) = self.messages.receive().await
        {
            if *outcome != Err(Failure::cancelled()) {
                self.reader.has_ended = message.is_turn_completed();
            } else if let Ok(Some(answer)) = self.handle_message(message) {
                *outcome = Ok(answer);
            }
        }
    }

    /// Cancelling the caller also cancels the callee, which is awaited so that it can clean up. If their shared server
    /// exits, the callee is dropped: it has no processes left, and its result has no recipient.
    async fn run_oldest_tool_call(&mut self) -> Result<Option<String>, Failure> {
        let call = &mut self.reader.pending_tool_calls[0];
        let reply = tokio::select! {
            biased;
            close_reason = self.server.client.wait_until_closed() => return Err(close_reason.into()),
            reply = self.observer.invoke_tool(&call.alias, call.arguments.take()) => reply?,
        };
        let answer = self.handle_queued_messages()?;
        if let Some(request_id) = self.reader.take_tool_call().and_then(|call| call.request_id) {
            let content_items = vec![ToolCallContent::InputText { text: reply.text }];
            let response = ToolCallResponse { success: reply.success, content_items };
            self.server.client.respond_to_tool_call(&request_id, &response);
        }
        Ok(answer)
    }

    fn handle_queued_messages(&mut self) -> Result<Option<String>, Failure> {
        while let Some(message) = self.messages.try_receive() {
            if let Some(answer) = self.handle_message(message)? {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    /// Rejects every server request except a valid tool call, which gets its response after the callee has run.
    fn handle_message(&mut self, message: ServerMessage) -> Result<Option<String>, Failure> {
        let (request_id, is_tool_call) =
            (message.request_id.clone(), matches!(message.event, Ok(ServerEvent::ToolCall(_))));
        let outcome = self.reader.handle_message(message);
        if let Some(request_id) = request_id.filter(|_| !is_tool_call || outcome.is_err()) {
            self.server.client.reject_request(&request_id);
        }
        self.rollout.as_mut().map_or(Ok(()), RolloutReader::check_new_records).and(outcome)
    }
}
