//! The entry point of the workspace layer: resolves views, claims task workspaces and prepares working directories.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use dw_agent::{CancellationToken, WorkingDirectories};
use dw_git::provision::ProvisionSource;
use dw_git::{Revision, ScanMode, WorktreeName};
use dw_ir::{Failure, Op, Workflow};
use dw_journal::GitEvent;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::calls::commands::CommandExecutor;
use crate::context::Context;
use crate::environment::Environment;
use crate::error::{ExecutionError, Locate};
use crate::halt::HaltState;
use crate::modes::effects::EffectPolicy;
use crate::results::store::ResultStore;
use crate::workspace::blocking::run_blocking;
use crate::workspace::branch::IntegrationBranch;
use crate::workspace::checkout::CheckoutTracker;
use crate::workspace::inputs::StoredSnapshot;
use crate::workspace::pool::WorktreePool;
use crate::workspace::program::ProgramFailure;
use crate::workspace::setup::{SetupRequest, SetupRunner, SetupWrites};
use crate::workspace::snapshot_worktrees::SnapshotWorktrees;
use crate::workspace::view::{TaskWorkspace, WorkspaceView};
use crate::workspace::worktree::{Worktree, WorktreeContents, create_temporary_directory};

/// Owns the integration branch and the worktrees of one execution.
pub(crate) struct WorkspaceManager<'a> {
    results: ResultStore<'a>,
    halt: Rc<HaltState<'a>>,
    effects: &'a dyn EffectPolicy,
    setup: SetupRunner<'a>,
    working_directory: PathBuf,
    worktree_root: Option<PathBuf>,
    /// Opened on first use, so that a run without writers needs no repository.
    branch: OnceCell<IntegrationBranch<'a>>,
    pool: WorktreePool,
    /// Each running writer holds a clone.
    running_writers: Rc<()>,
    /// A script's writers count from the time at which they start.
    has_writer_with_network: Cell<bool>,
    /// `None` in a dry run, and in a run that is not stored or reads no file.
    pub(super) snapshot: Option<SnapshotWorkspace<'a>>,
    /// The temporary directory of each read-only call in flight, by id.
    reader_directories: RefCell<HashMap<String, TempDir>>,
    /// The parent of `reader_directories`.
    reader_root: OnceCell<TempDir>,
}

/// The directories that have the files of the execution's snapshot.
pub(super) struct SnapshotWorkspace<'a> {
    stored: &'a StoredSnapshot,
    pub checkout: CheckoutTracker<'a>,
    pub worktrees: SnapshotWorktrees<'a>,
}

impl<'a> WorkspaceManager<'a> {
    pub fn new(
        workflow: &'a Workflow,
        commands: CommandExecutor<'a>,
        halt: Rc<HaltState<'a>>,
        effects: &'a dyn EffectPolicy,
        worktree_root: Option<PathBuf>,
        snapshot: Option<&'a StoredSnapshot>,
    ) -> Self {
        let is_online_writer = |op: &Op| matches!(op, Op::Mutate(writer) if writer.worker.as_agent().is_some_and(|call| call.permissions.network));
        Self {
            results: commands.results,
            halt,
            effects,
            setup: SetupRunner { runtime: &workflow.runtime, commands },
            working_directory: commands.results.state().settings.working_directory.clone(),
            worktree_root,
            branch: OnceCell::new(),
            pool: WorktreePool::default(),
            running_writers: Rc::default(),
            has_writer_with_network: Cell::new(workflow.body.nodes().any(|phase| phase.contains(is_online_writer))),
            snapshot: snapshot.map(|stored| SnapshotWorkspace {
                stored,
                checkout: CheckoutTracker::new(commands.results, stored),
                worktrees: SnapshotWorktrees::new(stored, !workflow.runtime.setup.is_empty()),
            }),
            reader_directories: RefCell::default(),
            reader_root: OnceCell::new(),
        }
    }

    /// The run's working directory in the user's checkout.
    pub fn working_directory(&self) -> &Path {
        &self.working_directory
    }

    /// The integration branch. The first use in a run creates it.
    pub async fn open_branch(&self) -> Result<&IntegrationBranch<'a>, Failure> {
        let open = || IntegrationBranch::open_or_create(self.results, self.effects, self.worktree_root.clone());
        self.branch.get_or_try_init(open).await.map_err(|failure| self.halt.report_failure(failure))
    }

    /// The integration branch, if this execution has opened it.
    pub fn get_open_branch(&self) -> Option<&IntegrationBranch<'a>> {
        self.branch.get()
    }

    /// Leaves only this execution's changes on the branch, and checks the result out for the user.
    pub async fn finalize_branch(&self) -> Result<(), Failure> {
        let Some(branch) = self.get_open_branch() else { return Ok(()) };
        branch.remove_obsolete_changes().await?;
        self.pool.check_out_result(branch.workspace(), branch.get_integration().head()).await
    }

    /// The view of a phase that starts now.
    pub async fn resolve_workspace_view(&self) -> Result<WorkspaceView, Failure> {
        self.effects.check_tree_is_known()?;
        Ok(self.create_view(self.compose_current_revision().await?))
    }

    /// The view of the script request `id`. It is recorded, so that a resume can give the request the same view.
    pub async fn resolve_script_view(&self, id: &str) -> Result<WorkspaceView, Failure> {
        self.effects.check_tree_is_known()?;
        let is_timing_dependent = Rc::strong_count(&self.running_writers) > 1;
        let earlier = self.get_open_branch().and_then(|branch| {
            let exists = |revision: Revision| branch.workspace().has_object(revision.commit);
            self.results.state().find_script_view(id).filter(|revision| revision.is_none_or(exists))
        });
        let revision = match earlier {
            Some(revision) => revision,
            None => self.compose_current_revision().await?,
        };
        if self.results.state().settings.allow_mutation {
            self.results.record_run_event(GitEvent::ScriptView { key: id.to_owned(), revision, is_timing_dependent });
        }
        Ok(self.create_view(revision))
    }

    /// Counts a writer as running until the returned guard is dropped.
    pub fn track_running_writer(&self) -> Rc<()> {
        self.running_writers.clone()
    }

    /// `view` with exclusive use of the task workspace `key`, until the returned view and its clones are dropped.
    pub fn claim_task_workspace(
        &self,
        key: String,
        has_network: bool,
        view: &WorkspaceView,
    ) -> Result<WorkspaceView, ExecutionError> {
        let worktree = self.pool.get_worktree(WorktreeName::task(&key));
        if Rc::strong_count(&worktree) > 1 {
            return Err(ExecutionError::WorkspaceInUse { key });
        }
        self.has_writer_with_network.update(|has_writer| has_writer || has_network);
        let tip = Cell::new(view.task().and_then(|enclosing| enclosing.tip.get()));
        Ok(WorkspaceView { task: Some(Rc::new(TaskWorkspace { key, worktree, tip, has_network })), ..view.clone() })
    }

    /// The directories in which the read-only call `id` finds the files of `view`. [`Self::end_read`] must follow.
    pub async fn begin_read(&self, id: &str, view: &WorkspaceView) -> Result<WorkingDirectories, Failure> {
        let Some(snapshot) = &self.snapshot else { return Ok(WorkingDirectories::new(&self.working_directory)) };
        let task = view.task().and_then(|task| Some((task.tip.get()?, &task.worktree)));
        let directories = match task.or(view.integrated.as_ref().map(|(revision, worktree)| (*revision, worktree))) {
            Some((revision, worktree)) => {
                self.check_out_contents(worktree, revision.into()).await?;
                self.map_working_directory(worktree.get_directories(&self.get_provision_source().await?).await?)
            }
            None if snapshot.checkout.is_usable().await => {
                snapshot.checkout.begin_work(id);
                WorkingDirectories::new(&self.working_directory)
            }
            None => {
                let shared = snapshot.worktrees.get_shared_worktree().await?;
                self.map_working_directory(shared.worktree.get_directories(&self.get_provision_source().await?).await?)
            }
        };
        let root = self.reader_root.get_or_try_init(|| async { create_temporary_directory() }).await?.path();
        let temporary = TempDir::new_in(root).map_err(ExecutionError::TemporaryDirectory)?;
        let (temporary_directory, temporary_root) = (Some(temporary.path().to_owned()), Some(root.to_owned()));
        self.reader_directories.borrow_mut().insert(id.to_owned(), temporary);
        Ok(WorkingDirectories { temporary_directory, temporary_root, ..directories })
    }

    /// Removes the temporary directory of the call `id`, and checks whether the checkout changed under it. Has no effect
    /// if the call was not sent.
    pub async fn end_read(&self, id: &str) {
        self.reader_directories.borrow_mut().remove(id);
        if let Some(snapshot) = &self.snapshot {
            snapshot.checkout.end_work(id).await;
        }
    }

    /// Compares the checkout with the snapshot for the last time, and removes the disposable worktrees.
    pub async fn close_snapshot(&self, cancel: &CancellationToken) {
        let Some(snapshot) = &self.snapshot else { return };
        cancel.run_until_cancelled(snapshot.checkout.is_unchanged(ScanMode::Full)).await;
        // `clean` and the next execution remove whatever remains.
        _ = self.remove_disposable_worktrees().await;
    }

    /// Also removes those that a killed runner left.
    pub async fn remove_disposable_worktrees(&self) -> Result<(), Failure> {
        let Some(store) = self.snapshot.as_ref().map(|snapshot| snapshot.stored.store.clone()) else { return Ok(()) };
        run_blocking(move || store.remove_worktrees()).await
    }

    /// Runs `runtime.setup` in a worktree that already has `request.contents`. The result's `cwd` is the worktree's root.
    pub(super) async fn set_up_disposable_worktree(
        &self,
        request: SetupRequest<'_>,
        context: &Context,
    ) -> Result<WorkingDirectories, ProgramFailure> {
        let _lock = request.worktree.setup_lock.lock().await;
        self.run_setup(request, context).await
    }

    pub(super) fn commands(&self) -> CommandExecutor<'a> {
        self.setup.commands
    }

    /// Whether `runtime.setup` has network access by default in a worktree that belongs to no task.
    pub(super) fn has_writer_with_network(&self) -> bool {
        self.has_writer_with_network.get()
    }

    /// Checks out `request.contents`, provisions it and runs `runtime.setup`. The result's `cwd` is the worktree's root.
    pub async fn prepare_worktree(
        &self,
        request: SetupRequest<'_>,
        context: &Context,
    ) -> Result<WorkingDirectories, ProgramFailure> {
        let SetupRequest { worktree, contents, path, .. } = request;
        let _lock = worktree.setup_lock.lock().await;
        self.check_out_contents(worktree, contents).await.with_location(path)?;
        self.run_setup(request, context).await
    }

    async fn run_setup(
        &self,
        request: SetupRequest<'_>,
        context: &Context,
    ) -> Result<WorkingDirectories, ProgramFailure> {
        let is_base = self.get_open_branch().is_none_or(|it| it.workspace().base().tree == request.contents.tree);
        let writes = if is_base { SetupWrites::Fail } else { SetupWrites::Discard };
        let source = self.get_provision_source().await?;
        self.setup.run_setup(request, &source, writes, context).await?;
        Ok(request.worktree.get_directories(&source).await.with_location(request.path)?)
    }

    /// Runs `runtime.setup` on the candidate that the worktree holds, and leaves whatever it writes.
    pub async fn set_up_candidate(&self, request: SetupRequest<'_>, context: &Context) -> Result<(), ProgramFailure> {
        self.setup.run_setup(request, &self.get_provision_source().await?, SetupWrites::Keep, context).await
    }

    /// Where the run's worktrees get the files that their trees do not contain.
    pub async fn get_provision_source(&self) -> Result<ProvisionSource, Failure> {
        self.snapshot.as_ref().ok_or(ExecutionError::RunNotStored)?.worktrees.get_provision_source().await
    }

    /// Opens the directory that an earlier execution left for `worktree`, if there is one, without changing its files.
    pub async fn open_existing_worktree(&self, worktree: &Worktree) -> Result<(), Failure> {
        self.pool.open_existing(self.open_branch().await?.workspace(), worktree).await
    }

    /// Identifies `runtime.setup` as a writer with `values` would render it.
    pub fn hash_setup_commands(&self, values: &Environment) -> String {
        self.setup.hash_commands(values)
    }

    async fn compose_current_revision(&self) -> Result<Option<Revision>, Failure> {
        match self.get_open_branch() {
            Some(branch) => branch.compose_current_revision().await,
            None => Ok(None),
        }
    }

    fn create_view(&self, revision: Option<Revision>) -> WorkspaceView {
        let integrated = revision.map(|revision| (revision, self.pool.get_worktree(WorktreeName::view(revision))));
        WorkspaceView { integrated, task: None }
    }

    /// Makes `worktree` hold `contents` and provisions it, without running `runtime.setup`.
    pub async fn check_out_contents(&self, worktree: &Worktree, contents: WorktreeContents) -> Result<(), Failure> {
        let workspace = self.open_branch().await?.workspace();
        let source = self.get_provision_source().await?;
        self.pool
            .check_out_contents(workspace, worktree, contents, &source)
            .await
            .map_err(|failure| self.halt.report_failure(failure))
    }

    /// Moves `directories` from the root of a worktree to the run's working directory inside it, or to the nearest
    /// ancestor of that directory which exists there.
    pub fn map_working_directory(&self, directories: WorkingDirectories) -> WorkingDirectories {
        let canonical = self.working_directory.canonicalize().unwrap_or_default();
        let checkout_root = self.snapshot.as_ref().map(|snapshot| snapshot.stored.store.root());
        let relative = checkout_root.and_then(|root| canonical.strip_prefix(root).ok()).unwrap_or(Path::new(""));
        // A command can write to its working directory, so a symbolic link that a worker created must not be followed.
        let is_plain_directory =
            |path: &PathBuf| path.is_dir() && path.canonicalize().is_ok_and(|canonical| canonical == *path);
        let mut candidates = relative.ancestors().map(|ancestor| directories.cwd.join(ancestor).components().collect());
        let cwd = candidates.find(is_plain_directory);
        WorkingDirectories { cwd: cwd.unwrap_or(directories.cwd), ..directories }
    }
}
