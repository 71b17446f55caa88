//! The files that a node sees: the run's changes as of the start of its phase, plus those of its own task since.

use std::cell::Cell;
use std::rc::Rc;

use dw_git::{Id, Revision};

use crate::workspace::worktree::Worktree;

/// Cheap to clone. The default is the user's checkout.
#[derive(Clone, Default)]
pub(crate) struct WorkspaceView {
    /// The revision at the start of the phase, and the worktree that its readers share. `None` for the base.
    pub(super) integrated: Option<(Revision, Rc<Worktree>)>,
    pub(super) task: Option<Rc<TaskWorkspace>>,
}

/// The branch and worktree of a writer, of a pipeline item's stages or of a loop's iterations.
pub(crate) struct TaskWorkspace {
    pub key: String,
    pub worktree: Rc<Worktree>,
    /// The phase's revision with the task's changes applied. `None` until the task has made a change.
    pub tip: Cell<Option<Revision>>,
    pub has_network: bool,
}

impl WorkspaceView {
    pub fn task(&self) -> Option<&TaskWorkspace> {
        self.task.as_deref()
    }

    /// The revision that the node reads, or `None` for the base.
    pub fn get_revision(&self) -> Option<Revision> {
        self.task().and_then(|task| task.tip.get()).or(self.integrated.as_ref().map(|(revision, _)| *revision))
    }

    /// The tree that is part of the node's fingerprint, or `None` for the base.
    pub fn get_tree(&self) -> Option<Id> {
        self.get_revision().map(|revision| revision.tree)
    }
}
