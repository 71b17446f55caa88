//! The repository, base revision and refs of one run.
//!
//! Task branches are below `refs/heads/codex-dw/RUN/tasks`. Before a branch update makes a commit unreachable, the
//! commit gets a ref below `refs/codex-dw/RUN/recovery`.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::IoResultExt;
use crate::{Id, Repository, Result, Revision, WorktreeName};

/// A reference-counted handle to the branches and worktrees of one run.
///
/// The caller must ensure that no other process operates on the same run.
#[derive(Clone)]
pub struct Workspace(Arc<WorkspaceInner>);

struct WorkspaceInner {
    repository: Repository,
    run_id: String,
    directory: PathBuf,
    base: Revision,
}

impl Workspace {
    /// Creates `directory`, with mode 0700, to contain the run's worktrees. Creates no ref and no worktree.
    pub fn new(repository: Repository, run_id: &str, directory: &Path, base: Revision) -> Result<Self> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(directory).with_path(directory)?;
        let directory = directory.canonicalize().with_path(directory)?;
        Ok(Self(Arc::new(WorkspaceInner { repository, run_id: run_id.to_owned(), directory, base })))
    }

    /// The user's repository, which stores the objects and refs of the run.
    pub fn repository(&self) -> &Repository {
        &self.0.repository
    }

    /// The revision from which every branch of the run starts.
    pub fn base(&self) -> Revision {
        self.0.base
    }

    /// The canonical path of the directory that contains the run's worktrees.
    pub fn directory(&self) -> &Path {
        &self.0.directory
    }

    /// The absolute path of the worktree `name`, whether or not it exists.
    pub fn worktree_path(&self, name: &WorktreeName) -> PathBuf {
        name.resolve_path(self.directory())
    }

    /// Whether `object` still exists. Git's garbage collection may delete an object that no ref reaches.
    pub fn has_object(&self, object: Id) -> bool {
        self.repository().has_object(object)
    }

    pub(crate) fn run_id(&self) -> &str {
        &self.0.run_id
    }

    /// The full name of the task branch, or `None` if `name` is not a task worktree.
    pub(crate) fn format_task_ref(&self, name: &WorktreeName) -> Option<String> {
        name.format_branch_name(self.run_id()).map(|branch| format!("refs/heads/{branch}"))
    }

    pub(crate) fn format_recovery_prefix(&self) -> String {
        format!("refs/codex-dw/{}/recovery", self.run_id())
    }

    pub(crate) fn write_commit(&self, parent: Revision, tree: Id, subject: &str) -> Result<Revision> {
        self.repository().write_commit(parent.commit, tree, &format!("codex-dw({}): {subject}", self.run_id()))
    }

    /// Idempotent: the name of the ref contains the abbreviated id of `commit`.
    pub(crate) fn create_recovery_ref(&self, name: &WorktreeName, commit: Id) -> Result<()> {
        let ref_name = format!("{}/{}/{}", self.format_recovery_prefix(), name.0, commit.to_short_hex());
        match self.repository().find_ref(&ref_name)? {
            Some(_) => Ok(()),
            None => self.repository().update_ref(&ref_name, None, commit),
        }
    }

    /// Creates or moves the task branch of `name`. A previous tip that is not an ancestor of `target` gets a recovery ref.
    pub(crate) fn update_task_branch(&self, name: &WorktreeName, target: Id) -> Result<()> {
        let Some(ref_name) = self.format_task_ref(name) else { return Ok(()) };
        let Some(branch) = self.repository().find_ref(&ref_name)? else {
            return self.repository().update_ref(&ref_name, None, target);
        };
        branch.require_not_checked_out(Some(&self.worktree_path(name)))?;
        if branch.target == target {
            return Ok(());
        }
        if branch.target != self.base().commit && !self.list_commits_since_base(target)?.contains(&branch.target) {
            self.create_recovery_ref(name, branch.target)?;
        }
        self.repository().update_ref(&ref_name, Some(branch.target), target)
    }

    /// The first-parent history of `tip`, newest first, up to but excluding the base.
    fn list_commits_since_base(&self, tip: Id) -> Result<Vec<Id>> {
        let (mut commits, mut next) = (Vec::new(), Some(tip));
        while let Some(commit) = next.filter(|commit| *commit != self.base().commit) {
            commits.push(commit);
            next = self.repository().find_parent(commit)?;
        }
        Ok(commits)
    }
}
