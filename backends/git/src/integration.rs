//! Builds the integration branch from verified changes, one commit for each, without a checkout.
//!
//! An update has three steps: a `prepare_` function writes the commits, [`Workspace::publish_update`] moves the ref, and
//! [`Integration::apply`] records the move. In this module, `current_calls` are the ids of the calls whose changes the
//! current execution has produced or reused. The changes of other calls may be stale.

use std::collections::{BTreeSet, HashMap, HashSet};

use gix::bstr::BString;
use serde::{Deserialize, Serialize};

use crate::repository::CherryPick;
use crate::{Error, Id, Result, Revision, Verified, Workspace, WorktreeName};

/// A verified change and its commit on the integration branch. Journals store this type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Integrated {
    change: Verified,
    revision: Revision,
}

/// The contents of the integration branch according to the updates applied so far. Does not access the repository.
#[derive(Clone, Debug)]
pub struct Integration {
    base: Revision,
    changes: Vec<Integrated>,
    /// Maps the commit of each change to its latest cherry-picked copy, which the branch or a recovery ref reaches.
    copies: HashMap<Id, Id>,
}

/// An update of the integration branch whose commits are written but possibly not published. Journals store this type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchUpdate {
    /// The number of leading changes that stay on the branch. `added` replaces the others.
    #[serde(rename = "kept")]
    kept_count: usize,
    added: Vec<Integrated>,
}

impl Integrated {
    /// The change as it was verified. Its commit differs from the one on the branch if it was cherry-picked.
    pub fn change(&self) -> &Verified {
        &self.change
    }

    pub(crate) fn commit(&self) -> Id {
        self.revision.commit
    }
}

impl Integration {
    /// A branch with no changes, whose head is `base`.
    pub fn new(base: Revision) -> Self {
        Self { base, changes: Vec::new(), copies: HashMap::new() }
    }

    /// The name of the run's integration branch, without `refs/heads/`.
    pub fn format_branch_name(run_id: &str) -> String {
        format!("codex-dw/{run_id}/integration")
    }

    /// The revision of the last change, or the base if there is none.
    pub fn head(&self) -> Revision {
        self.get_revision_after(self.changes.len())
    }

    fn get_revision_after(&self, change_count: usize) -> Revision {
        self.changes.iter().take(change_count).next_back().map_or(self.base, |last| last.revision)
    }

    /// Oldest first. A change with no commit is never listed.
    pub fn changes(&self) -> &[Integrated] {
        &self.changes
    }

    /// Whether the branch has exactly `change` for its call. For an empty change, the branch must have none.
    pub fn contains_change(&self, change: &Verified) -> bool {
        let existing = self.changes.iter().map(Integrated::change).find(|other| other.call_id() == change.call_id());
        existing.and_then(Verified::commit) == change.commit()
    }

    /// Records a published `update`, and returns the changes that it replaced.
    pub fn apply(&mut self, update: BranchUpdate) -> Vec<Integrated> {
        self.copies.extend(update.added.iter().filter_map(|added| Some((added.change.commit()?, added.commit()))));
        self.changes.splice(update.kept_count.min(self.changes.len()).., update.added).collect()
    }
}

impl BranchUpdate {
    /// The commits that follow the unchanged prefix of the branch, oldest first.
    pub fn added(&self) -> &[Integrated] {
        &self.added
    }

    /// The head of `integration` after this update.
    fn get_new_head(&self, integration: &Integration) -> Revision {
        self.added.last().map_or_else(|| integration.get_revision_after(self.kept_count), |last| last.revision)
    }
}

/// Writes the commits of a [`BranchUpdate`] to `integration`.
struct UpdateBuilder<'a> {
    workspace: &'a Workspace,
    integration: &'a Integration,
    update: BranchUpdate,
}

impl<'a> UpdateBuilder<'a> {
    /// Starts with the changes of `integration` for which `should_keep` returns `true`.
    fn new(
        workspace: &'a Workspace,
        integration: &'a Integration,
        should_keep: impl Fn(&Verified) -> bool,
    ) -> Result<Self> {
        let kept_count = integration.changes.iter().take_while(|existing| should_keep(&existing.change)).count();
        let mut builder = Self { workspace, integration, update: BranchUpdate { kept_count, added: Vec::new() } };
        for existing in integration.changes[kept_count..].iter().filter(|existing| should_keep(&existing.change)) {
            builder.append_change(&existing.change, existing.commit())?;
        }
        Ok(builder)
    }

    fn head(&self) -> Revision {
        self.update.get_new_head(self.integration)
    }

    /// `commit` is the commit of `change` or a copy of it.
    fn append_change(&mut self, change: &Verified, commit: Id) -> Result<()> {
        match self.workspace.repository().cherry_pick(commit, self.head())? {
            CherryPick::Applied(revision) => {
                self.update.added.push(Integrated { change: change.clone(), revision });
                Ok(())
            }
            CherryPick::Conflict(paths) => Err(self.create_overlap_error(change, paths)),
        }
    }

    fn create_overlap_error(&self, change: &Verified, paths: Vec<BString>) -> Error {
        let conflicting_paths: HashSet<_> = paths.iter().map(ToString::to_string).collect();
        let preceding = self.integration.changes[..self.update.kept_count].iter().chain(&self.update.added);
        let call_ids: BTreeSet<_> = preceding
            .map(Integrated::change)
            .filter(|other| other.paths().iter().any(|path| conflicting_paths.contains(path)))
            .map(|other| other.call_id().to_owned())
            .collect();
        let task_branch =
            WorktreeName::task(change.workspace_key()).format_branch_name(self.workspace.run_id()).unwrap_or_default();
        Error::OverlappingChanges { call_ids: call_ids.into_iter().collect(), paths, task_branch }
    }
}

impl Workspace {
    fn format_integration_ref(&self) -> String {
        format!("refs/heads/{}", Integration::format_branch_name(self.run_id()))
    }

    /// Fails unless the branch points to the head of `integration`. Creates a missing branch if there are no changes.
    pub fn require_integration_branch(&self, integration: &Integration) -> Result<()> {
        let (ref_name, expected) = (self.format_integration_ref(), integration.head().commit);
        match self.repository().find_ref(&ref_name)? {
            Some(branch) if branch.target == expected => Ok(()),
            None if integration.changes.is_empty() => self.repository().update_ref(&ref_name, None, expected),
            branch => Err(self.create_moved_error(expected, branch.map(|branch| branch.target))),
        }
    }

    fn create_moved_error(&self, expected: Id, actual: Option<Id>) -> Error {
        Error::IntegrationBranchMoved { branch: Integration::format_branch_name(self.run_id()), expected, actual }
    }

    /// Writes the revision that has the base and only the changes of `current_calls`. Moves no ref.
    pub fn compose_revision(&self, integration: &Integration, current_calls: &HashSet<String>) -> Result<Revision> {
        Ok(UpdateBuilder::new(self, integration, |change| current_calls.contains(change.call_id()))?.head())
    }

    /// Cherry-picks `change` onto `onto`, and returns `onto` for an empty change. Moves no ref.
    pub fn apply_change(&self, integration: &Integration, change: &Verified, onto: Revision) -> Result<Revision> {
        let Some(commit) = self.resolve_commit(change, integration) else { return Ok(onto) };
        let empty_branch = Integration::new(onto);
        let mut builder = UpdateBuilder::new(self, &empty_branch, |_| false)?;
        builder.append_change(change, commit).map(|()| builder.head())
    }

    /// The commit of `change`, or its copy if the original was garbage-collected after its task branch was deleted.
    fn resolve_commit(&self, change: &Verified, integration: &Integration) -> Option<Id> {
        let original = change.commit()?;
        Some(integration.copies.get(&original).copied().filter(|_| !self.has_object(original)).unwrap_or(original))
    }

    /// Whether `change` can still be integrated: it is empty, or its commit or a copy of that commit exists.
    pub fn has_change(&self, integration: &Integration, change: &Verified) -> bool {
        self.resolve_commit(change, integration).is_none_or(|commit| self.has_object(commit))
    }

    /// Points the task branch of `change` at its commit. Does nothing if it is empty or its commit no longer exists.
    pub fn publish_task_branch(&self, change: &Verified) -> Result<()> {
        let commit = change.commit().filter(|commit| self.has_object(*commit));
        commit.map_or(Ok(()), |commit| self.update_task_branch(&WorktreeName::task(change.workspace_key()), commit))
    }

    /// Writes the commits that add `change` and remove any earlier change of the same call.
    ///
    /// A conflict with a change of `current_calls` is an [`Error::OverlappingChanges`]. If `change` cannot simply be
    /// appended, the update removes every stale change, and each is added again when its call is reused. Copying the
    /// stale changes for each replaced change instead would take quadratic time and space.
    pub fn prepare_integration(
        &self,
        integration: &Integration,
        change: &Verified,
        current_calls: &HashSet<String>,
    ) -> Result<BranchUpdate> {
        let build_update = |should_keep: &dyn Fn(&Verified) -> bool| {
            let mut builder = UpdateBuilder::new(self, integration, should_keep)?;
            let commit = self.resolve_commit(change, integration);
            commit.map_or(Ok(()), |commit| builder.append_change(change, commit)).map(|()| builder.update)
        };
        let is_current =
            |other: &Verified| other.call_id() != change.call_id() && current_calls.contains(other.call_id());
        // Two stale changes to a path can cancel out and allow an append. One of them may still be reused later, and
        // must then follow `change`, so any shared path prevents the append.
        let paths: HashSet<_> = change.paths().iter().collect();
        let prevents_append = |other: &Verified| {
            other.call_id() == change.call_id() || other.paths().iter().any(|path| paths.contains(path))
        };
        let mut stale_changes = integration.changes.iter().map(Integrated::change).filter(|other| !is_current(other));
        if !stale_changes.any(prevents_append) {
            match build_update(&|_| true) {
                Err(error) if error.is_recoverable() => {}
                appended => return appended,
            }
        }
        build_update(&is_current)
    }

    /// Writes the commits that leave only the changes of `current_calls`. Returns `None` if the branch has no others.
    pub fn prepare_pruning(
        &self,
        integration: &Integration,
        current_calls: &HashSet<String>,
    ) -> Result<Option<BranchUpdate>> {
        let update = UpdateBuilder::new(self, integration, |change| current_calls.contains(change.call_id()))?.update;
        Ok((update.kept_count < integration.changes.len()).then_some(update))
    }

    /// Moves the integration branch. Idempotent, so it may be called again after a crash.
    ///
    /// If `update` removes changes, the previous head gets a recovery ref.
    pub fn publish_update(&self, integration: &Integration, update: &BranchUpdate) -> Result<()> {
        let (repository, ref_name) = (self.repository(), self.format_integration_ref());
        let (old_head, new_head) = (integration.head().commit, update.get_new_head(integration).commit);
        match repository.find_ref(&ref_name)? {
            Some(branch) if branch.target == new_head => Ok(()),
            Some(branch) if branch.target == old_head => {
                branch.require_not_checked_out(None)?;
                if update.kept_count < integration.changes.len() {
                    self.create_recovery_ref(&WorktreeName::integration(), old_head)?;
                }
                // The `git` subprocess of a killed runner may have completed the same update since the ref was read.
                let is_published =
                    || matches!(repository.find_ref(&ref_name), Ok(Some(branch)) if branch.target == new_head);
                repository.update_ref(&ref_name, Some(old_head), new_head).or_else(|error| is_published().ok_or(error))
            }
            branch => Err(self.create_moved_error(old_head, branch.map(|branch| branch.target))),
        }
    }
}
