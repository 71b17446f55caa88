//! What the steps of one running writer share.
//!
//! The record of round 0 represents the whole writer. It stays running until a change is integrated or the writer fails.

use std::path::PathBuf;

use dw_agent::WorkingDirectories;
use dw_git::{Candidate, Checkout, Id, Marker, Revision};
use dw_ir::Failure;
use dw_journal::{CallKind, Event, GitEvent, Status};

use crate::calls::commands::CommandExecutor;
use crate::calls::runner::CallRunner;
use crate::error::ExecutionError;
use crate::halt::HaltState;
use crate::results::store::ResultStore;
use crate::workspace::branch::IntegrationBranch;
use crate::workspace::manager::WorkspaceManager;
use crate::workspace::setup::{SetupRequest, WorktreePurpose};
use crate::workspace::view::{TaskWorkspace, WorkspaceView};
use crate::workspace::worktree::WorktreeContents;
use crate::writer::request::WorkerRequest;
use crate::writer::task::WriterTask;

pub(super) struct WriterSession<'a, 'run> {
    pub task: &'a WriterTask<'a>,
    pub view: &'a WorkspaceView,
    pub workspace: &'a TaskWorkspace,
    /// Parent commit of the candidate.
    pub parent: Revision,
    pub branch: &'a IntegrationBranch<'run>,
    pub workspaces: &'a WorkspaceManager<'run>,
    pub calls: &'a CallRunner<'run>,
    pub commands: CommandExecutor<'run>,
    pub results: ResultStore<'run>,
    pub halt: &'a HaltState<'run>,
}

impl WriterSession<'_, '_> {
    pub fn record_event(&self, id: &str, event: impl Into<Event>) {
        self.results.record_work_event(self.task.context, id, event);
    }

    pub fn record_candidate(&self, id: &str, candidate: &Candidate, ignored_paths: Vec<String>, is_amended: bool) {
        let (tree, paths) = (candidate.tree(), candidate.paths().to_vec());
        let (checks_hash, setup_hash) = (self.task.checks_hash.clone(), Some(self.task.setup_hash.clone()));
        self.record_event(id, GitEvent::Candidate { tree, paths, checks_hash, setup_hash, ignored_paths, is_amended });
    }

    /// `tree` as an uncommitted change to the parent.
    pub fn create_contents(&self, tree: Id) -> WorktreeContents {
        WorktreeContents { head: self.parent, tree }
    }

    pub fn create_setup_request<'a>(&'a self, worker: &'a WorkerRequest, tree: Id) -> SetupRequest<'a> {
        SetupRequest {
            worktree: &self.workspace.worktree,
            contents: self.create_contents(tree),
            purpose: WorktreePurpose::Writer,
            permissions: worker.permissions(),
            path: worker.path(),
        }
    }

    pub async fn get_directories(&self) -> Result<WorkingDirectories, Failure> {
        self.workspace.worktree.get_directories(&self.workspaces.get_provision_source().await?).await
    }

    /// Reverts the changes to files that Git does not ignore, so that the files are `tree`.
    pub async fn discard_changes(&self, tree: Id) -> Result<(), Failure> {
        let source = self.workspaces.get_provision_source().await?;
        self.workspace.worktree.discard_changes(self.create_contents(tree), &source).await
    }

    /// Leaves only `tree`, which the worktree must hold, and what provisioning supplies. Returns the paths that it removed
    /// or restored. If the files are still exactly those that `runtime.setup` left, it keeps them and the setup is not
    /// repeated.
    pub async fn restore_ignored_files(&self, tree: Id) -> Result<Vec<String>, Failure> {
        let (worktree, contents) = (&self.workspace.worktree, self.create_contents(tree));
        if !worktree.is_unchanged_since_setup(tree).await? {
            return worktree.restore_ignored_files(contents, &self.workspaces.get_provision_source().await?).await;
        }
        let hash = self.task.setup_hash.clone();
        self.with_checkout(move |checkout| checkout.write_marker(Marker::Setup, &hash)).await?;
        worktree.mark_clean(contents);
        Ok(Vec::new())
    }

    pub fn get_worktree_path(&self) -> PathBuf {
        self.branch.workspace().worktree_path(&self.workspace.worktree.name)
    }

    /// Runs `operation` on the task's checkout, which must exist.
    pub async fn with_checkout<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Checkout) -> dw_git::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let output = self.workspace.worktree.with_checkout(operation).await?;
        let key = || self.workspace.key.clone();
        output.ok_or_else(|| ExecutionError::WorktreeMissing { path: self.get_worktree_path(), key: key() }.into())
    }

    /// Ends the writer's record with `failure`, unless the record has already ended.
    pub fn record_failure(&self, failure: &Failure) {
        let id = &self.task.id;
        if !self.task.is_command() {
            if self.results.get_call_status(id) == Some(Status::Running) {
                self.record_event(id, CallKind::Agent.create_failure_event(failure));
            }
            return;
        }
        // A command's record completes when its process exits, which is before its change is verified.
        let has_exited =
            self.results.state().commands.get(id).is_some_and(|it| it.progress.status == Status::Completed);
        if has_exited && failure.is_recoverable() {
            self.record_event(id, Event::CommandFailed { error: failure.message.clone() });
        }
    }

    /// Records a failure that has no location yet, and gives it the writer's. Calls and commands add their own.
    pub fn fail_writer(&self, failure: Failure) -> Failure {
        self.record_failure(&failure);
        failure.with_location(&self.task.id)
    }
}
