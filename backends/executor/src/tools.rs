//! The interface through which a model calls a component of the plan as a tool.
//!
//! The executor checks that the caller may call the component, and executes the component privately. The
//! [`ToolRuntime`] owns the protocol: the arguments, the replies and the limits.

use async_trait::async_trait;
use dw_agent::{CancellationToken, ToolReply};
use dw_ir::Failure;
use dw_journal::ComponentCall;
use futures::future::LocalBoxFuture;
use serde_json::Value;

use crate::error::ExecutionError;

/// A model's call to one of its callees.
#[derive(Debug)]
pub struct ToolCall<'a> {
    /// The name of the calling phase.
    pub step: &'a str,
    /// The tool name that the model used.
    pub alias: &'a str,
    /// The component that `alias` names.
    pub component: &'a str,
    /// The model's arguments, not yet validated.
    pub arguments: Value,
    /// The number of the invocation that the caller belongs to. `None` for a call of the workflow's own body.
    pub parent_invocation: Option<u32>,
}

/// Handles the tool calls of one execution, and enforces the limits that go with them.
#[async_trait(?Send)]
pub trait ToolRuntime {
    /// Awaits `workflow`, which stops when `cancel` fires.
    async fn supervise_workflow(
        &self,
        workflow: LocalBoxFuture<'_, Result<Value, Failure>>,
        cancel: &CancellationToken,
    ) -> Result<Value, Failure>;

    /// Counts a model call that is about to start in `invocation`, or refuses it.
    fn admit_call(&self, invocation: Option<u32>) -> Result<(), Failure>;

    /// Fails if a model's message of `byte_count` bytes is too large.
    fn check_answer_size(&self, byte_count: usize) -> Result<(), Failure>;

    /// Returns the reply for the model. An error ends the caller's turn.
    async fn invoke_tool(&self, call: ToolCall<'_>, host: &dyn ToolHost) -> Result<ToolReply, Failure>;
}

/// The executor's side of one [`ToolCall`].
#[async_trait(?Send)]
pub trait ToolHost {
    /// Executes the called component with `args`. `invocation` must be unique within the execution. The component's
    /// prompts and answers are not recorded.
    async fn execute_component(&self, invocation: u32, args: Value) -> Result<Value, Failure>;

    /// Appends `call` to the journal, under the caller's id.
    fn record_component_call(&self, call: ComponentCall);

    /// Whether the caller has been cancelled.
    fn is_cancelled(&self) -> bool;
}

/// The runtime for a plan without components. It imposes no limits.
pub struct NoTools;

#[async_trait(?Send)]
impl ToolRuntime for NoTools {
    async fn supervise_workflow(
        &self,
        workflow: LocalBoxFuture<'_, Result<Value, Failure>>,
        _: &CancellationToken,
    ) -> Result<Value, Failure> {
        workflow.await
    }

    fn admit_call(&self, _: Option<u32>) -> Result<(), Failure> {
        Ok(())
    }

    fn check_answer_size(&self, _: usize) -> Result<(), Failure> {
        Ok(())
    }

    async fn invoke_tool(&self, call: ToolCall<'_>, _: &dyn ToolHost) -> Result<ToolReply, Failure> {
        Err(ExecutionError::NoToolRuntime { component: call.component.to_owned() }.into())
    }
}
