//! Removes the worktrees, task branches and recovery refs of a run. Never deletes the integration branch.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::paths::remove_path;
use crate::repository::{Difference, shorten_ref_name};
use crate::{Id, Integrated, Integration, Result, Workspace, WorktreeName};

/// What [`Workspace::clean`] removes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CleanMode {
    /// Removes nothing, and reports what [`Self::Safe`] would remove.
    Preview,
    /// Preserves recovery refs, locked worktrees, and every worktree or branch with changes that are not integrated.
    Safe,
    /// Preserves only the integration branch and task branches that are checked out outside the run.
    Force,
}

/// The result of [`Workspace::clean`], which `clean --json` prints. Branch names omit `refs/heads/`.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CleanReport {
    /// Absolute paths, sorted.
    pub removed_worktrees: Vec<PathBuf>,
    /// Task branches only.
    pub deleted_branches: Vec<String>,
    /// Starts with the integration branch, unless the repository no longer exists.
    pub preserved_branches: Vec<String>,
    /// Absolute paths, sorted.
    pub preserved_worktrees: Vec<PathBuf>,
    /// Full names of the recovery refs that remain.
    pub recovery_refs: Vec<String>,
}

impl CleanReport {
    /// Whether a worktree or a task branch was preserved.
    pub fn has_preserved_work(&self) -> bool {
        !self.preserved_worktrees.is_empty() || self.preserved_branches.len() > 1
    }

    /// Adds the worktrees below `directory` that no repository lists, because the repository was moved, deleted or
    /// cloned again. Their changes cannot be determined, so only [`CleanMode::Force`] removes them.
    pub fn clean_orphans(&mut self, directory: &Path, mode: CleanMode) -> Result<()> {
        for root in find_checkout_roots(directory) {
            if self.removed_worktrees.contains(&root) || self.preserved_worktrees.contains(&root) {
                continue;
            }
            if mode == CleanMode::Force {
                remove_path(&root)?;
                self.removed_worktrees.push(root);
            } else {
                self.preserved_worktrees.push(root);
            }
        }
        self.removed_worktrees.sort();
        self.preserved_worktrees.sort();
        Ok(())
    }
}

/// The outermost directories below `directory` that contain `.git`.
fn find_checkout_roots(directory: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(directory).into_iter().flatten().flatten();
    let directories =
        children.filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir())).map(|child| child.path());
    directories
        .flat_map(|path| if path.join(".git").exists() { vec![path] } else { find_checkout_roots(&path) })
        .collect()
}

impl Workspace {
    /// Removes what `mode` allows. The result depends on `integration`, not on the current target of the integration
    /// branch or on the state of the user's checkout.
    pub fn clean(&self, integration: &Integration, mode: CleanMode) -> Result<CleanReport> {
        let repository = self.repository();
        let commits = integration.changes().iter().map(Integrated::commit);
        let patches: Vec<_> = commits.filter_map(|commit| repository.diff_commit(commit).ok()).collect();
        let mut report = CleanReport {
            preserved_branches: vec![Integration::format_branch_name(self.run_id())],
            ..CleanReport::default()
        };
        for (root, git_dir) in self.list_worktrees()? {
            if mode != CleanMode::Force
                && (git_dir.join("locked").exists() || self.has_unsaved_work(&root, &patches)?)
            {
                report.preserved_worktrees.push(root);
                continue;
            }
            if mode != CleanMode::Preview {
                self.remove_worktree(&root, &git_dir)?;
            }
            report.removed_worktrees.push(root);
        }
        for branch in repository.list_refs(&format!("refs/heads/codex-dw/{}/tasks", self.run_id()))? {
            let is_checked_out = branch.worktree.as_ref().is_some_and(|root| !report.removed_worktrees.contains(root));
            if is_checked_out || mode != CleanMode::Force && !self.is_integrated(branch.target, &patches)? {
                report.preserved_branches.push(shorten_ref_name(&branch.name).to_owned());
                continue;
            }
            if mode != CleanMode::Preview {
                repository.delete_ref(&branch)?;
            }
            report.deleted_branches.push(shorten_ref_name(&branch.name).to_owned());
        }
        for recovery_ref in repository.list_refs(&self.format_recovery_prefix())? {
            match mode {
                CleanMode::Force => repository.delete_ref(&recovery_ref)?,
                CleanMode::Safe | CleanMode::Preview => report.recovery_refs.push(recovery_ref.name),
            }
        }
        report.clean_orphans(self.directory(), mode).map(|()| report)
    }

    /// Whether the worktree at `root` has uncommitted edits, or a detached `HEAD` with commits that are not integrated.
    fn has_unsaved_work(&self, root: &Path, patches: &[Vec<Difference>]) -> Result<bool> {
        let name = WorktreeName(root.strip_prefix(self.directory()).unwrap_or(root).to_string_lossy().into_owned());
        let Some(mut checkout) = self.open_worktree(&name)? else { return Ok(false) };
        Ok(checkout.is_dirty()? || checkout.is_detached() && !self.is_integrated(checkout.head().commit, patches)?)
    }

    /// Whether `patches` contains the diff of every commit between the base and `commit`.
    fn is_integrated(&self, mut commit: Id, patches: &[Vec<Difference>]) -> Result<bool> {
        while commit != self.base().commit {
            match self.repository().find_parent(commit)? {
                Some(parent) if patches.contains(&self.repository().diff_commit(commit)?) => commit = parent,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}
