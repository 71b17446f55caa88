//! The callbacks from a call in flight to the layer that started it.

use async_trait::async_trait;
use dw_agent::ToolReply;
use dw_ir::Failure;
use serde_json::Value;

use crate::error::ExecutionError;

#[async_trait(?Send)]
pub(crate) trait CallHooks {
    /// Handles the model's call to the callee `alias`.
    async fn invoke_tool(&self, alias: &str, _arguments: Value) -> Result<ToolReply, Failure> {
        Err(ExecutionError::UnknownCallee { alias: alias.to_owned() }.into())
    }

    /// Discards the edits of a failed turn before its retry. Returns true if the call can edit files, in which case its
    /// thread no longer matches the files.
    async fn reset_workspace(&self) -> Result<bool, Failure> {
        Ok(false)
    }

    /// Follows the last turn of a read-only call, while the call still holds its permit.
    async fn release_directories(&self) {}
}

/// The hooks of a call that has no callees and edits no files.
pub(crate) struct NoHooks;

#[async_trait(?Send)]
impl CallHooks for NoHooks {}
