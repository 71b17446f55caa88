//! The run's integration branch.
//!
//! Updates happen one at a time. Each is recorded and synced before the ref moves, so a resume can complete an update
//! that a crash interrupted.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use dw_git::{BranchUpdate, Integration, Repository, Revision, Verified, Workspace};
use dw_ir::Failure;
use dw_journal::GitEvent;
use futures::FutureExt;
use tokio::sync::{Mutex, MutexGuard};

use crate::error::ExecutionError;
use crate::modes::effects::EffectPolicy;
use crate::results::store::ResultStore;
use crate::workspace::blocking::run_blocking;

pub(crate) struct IntegrationBranch<'a> {
    results: ResultStore<'a>,
    effects: &'a dyn EffectPolicy,
    workspace: Workspace,
    update_lock: Mutex<()>,
    /// The writers that this execution has completed or reused.
    current_writers: RefCell<Arc<HashSet<String>>>,
}

impl<'a> IntegrationBranch<'a> {
    /// Opens the branch of an earlier execution, or creates the branch at the run's base.
    pub async fn open_or_create(
        results: ResultStore<'a>,
        effects: &'a dyn EffectPolicy,
        worktree_root: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        let (run_id, settings, stored) = {
            let state = results.state();
            (state.id.clone(), state.settings.clone(), state.git.clone())
        };
        let base = settings.base.filter(|_| settings.allow_mutation);
        let baseline = base.ok_or(ExecutionError::MutationNotAllowed)?.baseline;
        let worktree_root = worktree_root.ok_or(ExecutionError::RunNotStored)?;
        let directory = stored.as_ref().map_or(settings.working_directory, |git| git.repository_root.clone());
        let open = move || Workspace::new(Repository::discover(&directory)?, &run_id, &worktree_root, baseline.base);
        let workspace = run_blocking(open).await?;
        let branch =
            Self { results, effects, workspace, update_lock: Mutex::new(()), current_writers: RefCell::default() };
        match stored.map(|git| git.pending_update) {
            Some(Some(update)) => branch.publish_update(update).await?,
            Some(None) => {}
            None => {
                let repository = branch.workspace.repository();
                let started = GitEvent::Started {
                    repository_root: repository.root().to_owned(),
                    common_dir: repository.common_dir()?,
                    baseline,
                    worktree_root: branch.workspace.directory().to_owned(),
                };
                branch.record_intent(started).await?;
            }
        }
        let create_ref = branch.run_git(|workspace, integration| workspace.require_integration_branch(integration));
        effects.wrap_ref_update(create_ref.boxed_local()).await?;
        Ok(branch)
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The changes on the branch, according to the journal.
    pub fn get_integration(&self) -> Arc<Integration> {
        let stored = self.results.state().git.as_ref().map(|git| git.integration.clone());
        stored.unwrap_or_else(|| Arc::new(Integration::new(self.workspace.base())))
    }

    /// Whether the commit of `change` still exists. Git can garbage-collect a commit that is on no branch.
    pub fn has_change(&self, change: &Verified) -> bool {
        self.workspace.has_change(&self.get_integration(), change)
    }

    /// The base with the changes of this execution's writers, or `None` if that is the base itself.
    pub async fn compose_current_revision(&self) -> Result<Option<Revision>, Failure> {
        let writers = self.current_writers.borrow().clone();
        let revision = self.run_git(move |workspace, integration| workspace.compose_revision(integration, &writers));
        Ok(Some(revision.await?).filter(|revision| *revision != self.workspace.base()))
    }

    /// Writes a commit that is `parent` with `change` applied. No ref moves.
    pub async fn apply_change(&self, change: &Verified, parent: Revision) -> Result<Revision, Failure> {
        let change = change.clone();
        self.run_git(move |workspace, integration| workspace.apply_change(integration, &change, parent)).await
    }

    /// Adds `change` to the branch, replacing any other change of the same writer.
    pub async fn add_change(&self, change: &Verified) -> Result<(), Failure> {
        // An update in progress can remove a change whose writer is not yet in `current_writers`.
        let needs_lock = !self.get_integration().contains_change(change) || self.update_lock.try_lock().is_err();
        let _lock = if needs_lock { Some(self.lock_for_update().await?) } else { None };
        if !self.get_integration().contains_change(change) {
            let (change, writers) = (change.clone(), self.current_writers.borrow().clone());
            let update = self
                .run_git(move |workspace, integration| workspace.prepare_integration(integration, &change, &writers));
            self.apply_update(update.await?).await?;
        }
        Arc::make_mut(&mut self.current_writers.borrow_mut()).insert(change.call_id().to_owned());
        Ok(())
    }

    /// Removes the changes of writers that this execution did not reach. Call it once the workflow has completed.
    pub async fn remove_obsolete_changes(&self) -> Result<(), Failure> {
        let _lock = self.lock_for_update().await?;
        let writers = self.current_writers.take();
        let update = self.run_git(move |workspace, integration| {
            workspace.require_integration_branch(integration)?;
            workspace.prepare_pruning(integration, &writers)
        });
        match update.await? {
            Some(update) => self.apply_update(update).await,
            None => Ok(()),
        }
    }

    /// Waits until no other update is in progress.
    async fn lock_for_update(&self) -> Result<MutexGuard<'_, ()>, Failure> {
        let lock = self.update_lock.lock().await;
        // The next resume retries a failed update, and no other update may precede it.
        let is_pending = self.results.state().git.as_ref().is_some_and(|git| git.pending_update.is_some());
        if is_pending { Err(ExecutionError::BranchUpdatePending.into()) } else { Ok(lock) }
    }

    async fn apply_update(&self, update: BranchUpdate) -> Result<(), Failure> {
        self.record_intent(GitEvent::Integrating(update.clone())).await?;
        self.publish_update(update).await
    }

    async fn publish_update(&self, update: BranchUpdate) -> Result<(), Failure> {
        let move_ref = self.run_git(move |workspace, integration| workspace.publish_update(integration, &update));
        self.effects.wrap_ref_update(move_ref.boxed_local()).await?;
        self.results.record_run_event(GitEvent::Integrated);
        Ok(())
    }

    async fn record_intent(&self, event: GitEvent) -> Result<(), Failure> {
        self.results.record_run_event(event);
        self.results.sync_to_disk().await
    }

    async fn run_git<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Workspace, &Integration) -> dw_git::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let (workspace, integration) = (self.workspace.clone(), self.get_integration());
        run_blocking(move || operation(&workspace, &integration)).await
    }
}
