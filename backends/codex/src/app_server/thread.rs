//! Starts or resumes the thread of a turn, and registers it as loaded.

use dw_agent::Turn;
use dw_ir::{Callee, Failure, Permissions, Tools};
use serde_json::json;

use super::server::Server;
use crate::RpcError;
use crate::failure::isolation_violation;
use crate::protocol::{
    DynamicTool, DynamicToolSpec, HistoryMode, ThreadLoadResponse, ThreadResumeParams, ThreadSetNameParams,
    ThreadSettings, ThreadStartParams,
};

#[derive(Debug, thiserror::Error)]
pub(super) enum LoadThreadError {
    #[error(transparent)]
    Rpc(#[from] RpcError),
    #[error("the requested model is {expected}, but the thread runs {actual}")]
    ModelMismatch { expected: String, actual: String },
}

impl From<LoadThreadError> for Failure {
    fn from(error: LoadThreadError) -> Self {
        match error {
            LoadThreadError::Rpc(error) => error.into(),
            LoadThreadError::ModelMismatch { .. } => isolation_violation(error),
        }
    }
}

/// Returns the thread id. With `is_orchestrating`, also checks the thread's model and names a new durable thread.
pub(super) async fn load_thread(
    server: &Server,
    turn: &Turn,
    settings: ThreadSettings,
    is_orchestrating: bool,
) -> Result<String, LoadThreadError> {
    let ThreadLoadResponse { thread, model } = match &turn.thread_id {
        Some(thread_id) if server.is_thread_loaded(thread_id) => return Ok(thread_id.clone()),
        Some(thread_id) => resume_thread(server, thread_id, settings).await?,
        None => server.client.request(&build_start_params(turn, settings)).await?,
    };
    // A resumed thread sends no raw events, so its refused calls appear only in its rollout file.
    let needs_rollout = turn.thread_id.is_some() && turn.permissions.tools != Tools::Inherited;
    server.register_thread(&thread.id, thread.path.filter(|_| needs_rollout));
    if is_orchestrating {
        if let Some(expected) = turn.model_selection.model.clone().filter(|expected| *expected != model) {
            server.unload_thread(&thread.id);
            return Err(LoadThreadError::ModelMismatch { expected, actual: model });
        }
        if turn.is_durable && turn.thread_id.is_none() {
            let name = turn.role.as_ref().map_or(&turn.call_id, |role| &role.name).clone();
            server.client.request(&ThreadSetNameParams { thread_id: thread.id.clone(), name }).await?;
        }
    }
    Ok(thread.id)
}

async fn resume_thread(
    server: &Server,
    thread_id: &str,
    settings: ThreadSettings,
) -> Result<ThreadLoadResponse, RpcError> {
    let params = ThreadResumeParams { settings, thread_id: thread_id.to_owned(), exclude_turns: true };
    let response = server.client.request(&params).await?;
    if response.thread.id != thread_id {
        let actual = response.thread.id;
        return Err(RpcError::Protocol(format!("protocol violation: Codex resumed thread {actual}, not {thread_id}")));
    }
    Ok(response)
}

fn build_start_params(turn: &Turn, settings: ThreadSettings) -> ThreadStartParams {
    let has_allowlist = turn.permissions.tools != Tools::Inherited;
    ThreadStartParams {
        settings,
        ephemeral: !turn.is_durable,
        history_mode: HistoryMode::Legacy,
        dynamic_tools: Vec::from_iter(build_callee_namespace(&turn.permissions)),
        environments: has_allowlist.then_some([]),
        experimental_raw_events: has_allowlist,
    }
}

/// Declares the callees as tools. Returns `None` if there are no callees.
fn build_callee_namespace(permissions: &Permissions) -> Option<DynamicToolSpec> {
    let build_tool = |callee: &Callee| DynamicTool::Function {
        name: callee.alias.clone(),
        description: format!("Runs the component `{}` and returns its result as JSON.", callee.component),
        input_schema: json!({
            "type": "object",
            "properties": {"request": {"type": "string", "minLength": 1}, "input": {"type": "object"}},
            "required": ["request"],
            "additionalProperties": false,
        }),
    };
    (!permissions.callees.is_empty()).then(|| DynamicToolSpec::Namespace {
        name: permissions.callee_namespace.clone(),
        description: "The components that this step may call.",
        tools: permissions.callees.iter().map(build_tool).collect(),
    })
}
