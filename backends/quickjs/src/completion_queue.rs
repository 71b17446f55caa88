//! Orders the task results that a coordinator receives.
//!
//! A coordinator's next request can depend on which task finished first. The queue therefore delivers one result at a
//! time, in completion order. On a resume, that is the order of the first execution, so the coordinator takes the same
//! branches and its stored calls are reused.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::Poll;

use dw_agent::ScriptHost;
use dw_ir::Failure;
use serde_json::Value;

use crate::messages::{Completion, Handle, Task};

struct QueueEntry {
    task: Rc<Task>,
    /// `None` if the task finished in an earlier execution, and the host has not yet returned the stored result.
    result: Option<Result<Value, Failure>>,
}

#[derive(Default)]
pub struct CompletionQueue {
    /// Keyed by completion rank, then by handle.
    entries: BTreeMap<(usize, Handle), QueueEntry>,
    is_completion_requested: bool,
}

impl CompletionQueue {
    /// Reserves the rank of `task` if the task finished in an earlier execution.
    pub fn reserve_stored_rank(&mut self, task: &Rc<Task>, host: &dyn ScriptHost) {
        if let Some(rank) = host.get_completion_rank(&task.phase, &task.node) {
            self.entries.insert((rank, task.handle), QueueEntry { task: task.clone(), result: None });
        }
    }

    /// Inserts the `result` of `task`. A task without a rank sorts after every task with one.
    pub fn insert_result(&mut self, task: Rc<Task>, result: Result<Value, Failure>, host: &dyn ScriptHost) {
        let rank = host.get_completion_rank(&task.phase, &task.node).unwrap_or(usize::MAX);
        self.entries.insert((rank, task.handle), QueueEntry { task, result: Some(result) });
    }

    /// Allows [`Self::poll_completion`] to return one completion.
    pub fn request_completion(&mut self) {
        self.is_completion_requested = true;
    }

    /// Removes the first completion. A reserved rank blocks the later ranks until its task is reused or restarted.
    pub fn poll_completion(&mut self, host: &dyn ScriptHost) -> Poll<Completion> {
        while let Some(first) = self.entries.first_entry().filter(|_| self.is_completion_requested) {
            let (&(rank, handle), QueueEntry { task, result }) = (first.key(), first.get());
            if result.is_none() && host.get_completion_rank(&task.phase, &task.node) == Some(rank) {
                break;
            }
            if let Some(result) = first.remove().result {
                self.is_completion_requested = false;
                return Poll::Ready(Completion { handle, result });
            }
        }
        Poll::Pending
    }
}
