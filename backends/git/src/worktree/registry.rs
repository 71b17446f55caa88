//! Lists, adds, moves and removes the repository's entries for the worktrees of a run.
//!
//! These functions never remove a non-empty directory that the repository does not list as a worktree.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::IoResultExt;
use crate::paths::remove_path;
use crate::provision::get_staging_path;
use crate::repository::run_git;
use crate::{Error, Id, Result, Workspace};

impl Workspace {
    /// The root and the Git directory of each worktree below [`Self::directory`].
    pub(crate) fn list_worktrees(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let repo = self.repository().to_thread_local();
        let entries = repo.worktrees()?.into_iter();
        let worktrees = entries.filter_map(|entry| Some((entry.base().ok()?, entry.git_dir().to_owned())));
        Ok(worktrees.filter(|(root, _)| root.starts_with(self.directory())).collect())
    }

    pub(super) fn find_git_dir(&self, root: &Path) -> Result<Option<PathBuf>> {
        Ok(self.list_worktrees()?.into_iter().find(|(listed_root, _)| listed_root == root).map(|(_, git_dir)| git_dir))
    }

    pub(super) fn require_git_dir(&self, root: &Path) -> Result<PathBuf> {
        self.find_git_dir(root)?.ok_or_else(|| Error::UnregisteredWorktree { root: root.to_owned() })
    }

    /// Adds a detached worktree with no files, and returns its Git directory.
    pub(super) fn add_worktree(&self, root: &Path, commit: Id) -> Result<PathBuf> {
        self.prepare_destination(root)?;
        let (git_dir, commit) = (self.repository().git_dir(), commit.to_string());
        run_git(git_dir, &[&"worktree", &"add", &"-q", &"--no-checkout", &"--detach", &root, &commit])?;
        self.require_git_dir(root)
    }

    pub(super) fn move_worktree(&self, source: &Path, destination: &Path) -> Result<()> {
        self.prepare_destination(destination)?;
        remove_path(destination)?;
        let git_dir = self.require_git_dir(source)?;
        if git_dir.join("locked").exists() || !source.join(".git").is_file() {
            // Git reports why it cannot move the worktree.
            return run_git(self.repository().git_dir(), &[&"worktree", &"move", &source, &destination]).map(drop);
        }
        // These are the two steps of `git worktree move`, which refuses a worktree that has a populated submodule.
        fs::rename(source, destination).with_path(source)?;
        let (link_path, temporary_path) = (git_dir.join("gitdir"), git_dir.join("gitdir.new"));
        let link = [destination.as_os_str().as_bytes(), b"/.git\n"].concat();
        fs::write(&temporary_path, link).and_then(|()| fs::rename(&temporary_path, &link_path)).with_path(&link_path)
    }

    /// The index is removed first, so an interrupted removal leaves a worktree that counts as incomplete.
    pub(crate) fn remove_worktree(&self, root: &Path, git_dir: &Path) -> Result<()> {
        remove_path(&git_dir.join("index"))?;
        remove_path(&get_staging_path(root))?;
        remove_path(root)?;
        remove_path(git_dir)
    }

    /// Removes a worktree that an interrupted operation left at `root`, and creates the parent directory of `root`.
    fn prepare_destination(&self, root: &Path) -> Result<()> {
        if let Some(git_dir) = self.find_git_dir(root)? {
            self.remove_worktree(root, &git_dir)?;
        } else if fs::read_dir(root).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::WorktreePathOccupied { root: root.to_owned() });
        }
        root.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).with_path(parent))
    }
}
