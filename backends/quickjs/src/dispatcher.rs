//! The caller's side of an execution: forwards the engine thread's messages to the host, and returns task results.
//!
//! When an execution returns, none of its tasks is running and each of its phases has ended.

use std::future::poll_fn;
use std::rc::Rc;

use dw_agent::ScriptHost;
use dw_ir::Failure;
use futures::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::completion_queue::CompletionQueue;
use crate::messages::EngineMessage;
use crate::thread::{EngineChannels, ExecutionConfig, spawn_engine_thread};

const ENGINE_CRASHED: &str = "the script engine thread exited without a result";

/// Runs a coordinator, and executes its tasks through `host`.
///
/// An uncaught JavaScript error cancels the running tasks. An unrecoverable task failure, such as a pause, does not: the
/// code that awaits that task never continues, and other code runs until the host rejects its tasks too.
pub async fn dispatch_messages(
    config: ExecutionConfig,
    host: &dyn ScriptHost,
    run_cancel: &CancellationToken,
) -> Result<Value, Failure> {
    let cancel = run_cancel.child_token();
    let _cancel_on_drop = cancel.drop_guard_ref();
    let EngineChannels { mut messages, completions } = spawn_engine_thread(config, cancel.clone())?;

    let (mut running_tasks, mut requested_tasks, mut open_phases) = (FuturesUnordered::new(), Vec::new(), Vec::new());
    let mut queue = CompletionQueue::default();
    let result = loop {
        // The queue registers no waker. This order polls it after any task has progressed, and only when none is ready.
        tokio::select! {
            biased;
            () = cancel.cancelled() => break Err(Failure::cancelled()),
            Some((task, result)) = running_tasks.next() => queue.insert_result(task, result, host),
            // The send fails only if the engine thread has exited, and then its last message has the reason.
            completion = poll_fn(|_| queue.poll_completion(host)) => drop(completions.send(completion)),
            message = messages.recv() => match message {
                Some(EngineMessage::TaskRequested(task)) => {
                    let (task, cancel) = (Rc::new(*task), &cancel);
                    queue.reserve_stored_rank(&task, host);
                    requested_tasks.push(async move {
                        (task.clone(), host.run_node(&task.phase, &task.node, cancel).await)
                    });
                }
                Some(EngineMessage::PhaseStarted(id)) => {
                    host.on_phase_started(&id);
                    open_phases.push(id);
                }
                Some(EngineMessage::PhaseEnded { id, error }) => {
                    open_phases.retain(|open_id| *open_id != id);
                    host.on_phase_ended(&id, error);
                }
                Some(EngineMessage::Log { message, value }) => host.on_log(message, value),
                // Tasks that were requested between two idle states start together, regardless of thread scheduling.
                Some(EngineMessage::Idle) => {
                    running_tasks.extend(requested_tasks.drain(..));
                    queue.request_completion();
                }
                Some(EngineMessage::Finished(result)) => break result,
                None => break Err(Failure::fatal(ENGINE_CRASHED)),
            },
        }
    };
    cancel.cancel();
    drop(completions);
    while running_tasks.next().await.is_some() {}
    for id in open_phases.iter().rev() {
        let error = result.as_ref().err().map_or("`run` returned first", |failure| &failure.message);
        host.on_phase_ended(id, Some(error.to_owned()));
    }
    result
}

/// Runs an execution that makes no request, and blocks until it finishes.
pub fn wait_for_result(config: ExecutionConfig) -> Result<Value, Failure> {
    let mut channels = spawn_engine_thread(config, CancellationToken::new())?;
    match channels.messages.blocking_recv() {
        Some(EngineMessage::Finished(result)) => result,
        _ => Err(Failure::fatal(ENGINE_CRASHED)),
    }
}
