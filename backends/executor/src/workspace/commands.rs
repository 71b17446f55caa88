//! Runs a command step where its mode and its view require: in the checkout, in a shared worktree, or in a build's own.

use dw_agent::{CommandOutput, CommandRequest, SandboxDenial, WorkingDirectories};
use dw_git::ScanMode;
use dw_ir::{Command, CommandMode, Failure, Filesystem, Permissions};

use crate::calls::commands::CommandJob;
use crate::context::Context;
use crate::error::ExecutionError;
use crate::results::staleness::differs_only_in_timings;
use crate::workspace::manager::{SnapshotWorkspace, WorkspaceManager};
use crate::workspace::program::describe_temporary_write;
use crate::workspace::setup::{SetupRequest, WorktreePurpose};
use crate::workspace::snapshot_worktrees::DisposableWorktree;
use crate::workspace::view::{TaskWorkspace, WorkspaceView};
use crate::workspace::worktree::{Worktree, WorktreeContents, create_temporary_directory};

/// One execution of a command step. Only its last attempt is recorded.
pub(crate) struct CommandRun<'a, 'run> {
    pub workspaces: &'a WorkspaceManager<'run>,
    pub command: &'a Command,
    /// Its request is read-only, and in the run's working directory.
    pub job: &'a CommandJob,
    pub context: &'a Context,
    pub view: &'a WorkspaceView,
}

impl CommandRun<'_, '_> {
    /// The result is `earlier_output` if the new output differs from that only in its timings.
    pub async fn run_command(self, earlier_output: Option<CommandOutput>) -> Result<CommandOutput, Failure> {
        let execution = async {
            let output = self.run_attempts().await?;
            Ok(earlier_output.filter(|earlier| differs_only_in_timings(earlier, &output)).unwrap_or(output))
        };
        self.workspaces.commands().record_command(self.job, self.context, execution).await
    }

    async fn run_attempts(&self) -> Result<CommandOutput, Failure> {
        let Some(snapshot) = &self.workspaces.snapshot else {
            return self.run_process(self.job.request.directories.clone(), Filesystem::ReadOnly).await;
        };
        let output = match (self.command.mode, self.view.task()) {
            (CommandMode::Build, _) => self.run_build(snapshot).await?,
            (CommandMode::ReadOnly, Some(task)) => self.run_in_task(task).await?,
            (CommandMode::ReadOnly, None) => match self.run_read_only(snapshot).await? {
                output if output.find_sandbox_denial() == Some(SandboxDenial::Write) => {
                    self.run_build(snapshot).await?
                }
                output => output,
            },
        };
        if let Some(cause) = describe_temporary_write(&output) {
            return Err(Failure::failed(format!("{}\n{cause}", self.job.describe_exit(&output))));
        }
        // `ok: false` would report a fault of the sandbox as a result, unless the author has declared the command offline.
        let is_offline_by_default = self.command.program.network.is_none() && !self.job.request.permissions.network;
        if is_offline_by_default && output.find_sandbox_denial() == Some(SandboxDenial::Network) {
            return Err(ExecutionError::CommandNeedsNetwork { exit: self.job.describe_exit(&output) }.into());
        }
        Ok(output)
    }

    async fn run_read_only(&self, snapshot: &SnapshotWorkspace<'_>) -> Result<CommandOutput, Failure> {
        match &self.view.integrated {
            Some((revision, worktree)) => {
                let permissions = self.create_setup_permissions();
                let setup = self.create_setup_request(worktree, (*revision).into(), &permissions);
                let directories = self.workspaces.prepare_worktree(setup, self.context).await?;
                self.run_with_own_temporary_directory(self.workspaces.map_working_directory(directories)).await
            }
            None if snapshot.checkout.is_usable().await => self.run_in_checkout(snapshot).await,
            None => self.run_on_snapshot(snapshot).await,
        }
    }

    async fn run_on_snapshot(&self, snapshot: &SnapshotWorkspace<'_>) -> Result<CommandOutput, Failure> {
        let directories = self.set_up_worktree(snapshot.worktrees.get_shared_worktree().await?).await?;
        self.run_with_own_temporary_directory(directories).await
    }

    /// If the checkout changes meanwhile, the command runs again on the snapshot. It is reported as in flight instead if
    /// it has network access, and so may have side effects, or if only the first attempt succeeds, which suggests that
    /// it needs an ignored file.
    async fn run_in_checkout(&self, snapshot: &SnapshotWorkspace<'_>) -> Result<CommandOutput, Failure> {
        let (checkout, id) = (&snapshot.checkout, &self.job.id);
        let process = self.run_with_own_temporary_directory(self.job.request.directories.clone());
        if self.job.request.permissions.network {
            checkout.begin_work(id);
            let outcome = process.await;
            checkout.end_work(id).await;
            return outcome;
        }
        let output = process.await?;
        if checkout.is_unchanged(ScanMode::Full).await {
            return Ok(output);
        }
        let repeated = self.run_on_snapshot(snapshot).await?;
        if output.exit_code == 0 && repeated.exit_code != 0 {
            checkout.record_change(vec![id.clone()]);
            return Ok(output);
        }
        Ok(repeated)
    }

    /// The task's worktree is its own, so the command may write files that Git ignores.
    async fn run_in_task(&self, task: &TaskWorkspace) -> Result<CommandOutput, Failure> {
        let base = self.workspaces.open_branch().await?.workspace().base();
        let (contents, permissions) =
            (self.view.get_revision().unwrap_or(base).into(), self.create_setup_permissions());
        let setup = self.create_setup_request(&task.worktree, contents, &permissions);
        let directories = self.workspaces.prepare_worktree(setup, self.context).await?;
        task.worktree.mark_dirty();
        let directories = self.workspaces.map_working_directory(directories);
        let output = self.run_process(directories, Filesystem::WorkspaceWrite).await?;
        let period = "while the command ran; give it `mode: build` or `mode: mutating` to allow that";
        task.worktree.require_contents(contents, period).await.map(|()| output)
    }

    async fn run_build(&self, snapshot: &SnapshotWorkspace<'_>) -> Result<CommandOutput, Failure> {
        let build = snapshot.worktrees.acquire_build_worktree(self.view.get_revision()).await?;
        let outcome = async {
            let output = self.run_process(self.set_up_worktree(&build).await?, Filesystem::WorkspaceWrite).await?;
            let paths = match self.command.mode {
                CommandMode::ReadOnly => snapshot.worktrees.list_modified_paths(&build).await?,
                CommandMode::Build => Vec::new(),
            };
            if paths.is_empty() { Ok(output) } else { Err(ExecutionError::ReadOnlyCommandWrote { paths }.into()) }
        };
        let outcome = outcome.await;
        snapshot.worktrees.release_build_worktree(build).await;
        outcome
    }

    async fn set_up_worktree(&self, disposable: &DisposableWorktree) -> Result<WorkingDirectories, Failure> {
        let permissions = self.create_setup_permissions();
        let setup = self.create_setup_request(&disposable.worktree, disposable.contents, &permissions);
        let directories = self.workspaces.set_up_disposable_worktree(setup, self.context).await?;
        Ok(self.workspaces.map_working_directory(directories))
    }

    fn create_setup_permissions(&self) -> Permissions {
        let network = self.view.task().map_or(self.workspaces.has_writer_with_network(), |task| task.has_network);
        Permissions { filesystem: Filesystem::WorkspaceWrite, network, ..Permissions::default() }
    }

    fn create_setup_request<'s>(
        &'s self,
        worktree: &'s Worktree,
        contents: WorktreeContents,
        permissions: &'s Permissions,
    ) -> SetupRequest<'s> {
        let purpose = self.view.task().map_or(WorktreePurpose::SharedCommand, |_| WorktreePurpose::TaskCommand);
        SetupRequest { worktree, contents, purpose, permissions, path: &self.context.path }
    }

    async fn run_with_own_temporary_directory(&self, shared: WorkingDirectories) -> Result<CommandOutput, Failure> {
        let temporary = create_temporary_directory()?;
        let directories = WorkingDirectories { temporary_directory: Some(temporary.path().to_owned()), ..shared };
        self.run_process(directories, Filesystem::ReadOnly).await
    }

    async fn run_process(
        &self,
        directories: WorkingDirectories,
        filesystem: Filesystem,
    ) -> Result<CommandOutput, Failure> {
        let permissions = Permissions { filesystem, ..self.job.request.permissions.clone() };
        let request = CommandRequest { directories, permissions, ..self.job.request.clone() };
        self.workspaces.commands().run_process(&request, &self.context.cancel).await
    }
}
