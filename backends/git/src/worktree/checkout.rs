//! Snapshots and resets one linked worktree of a run.
//!
//! A reset removes the index file before it changes any file, and writes the index file last. A worktree without an
//! index file is therefore incomplete, and contains no edits to preserve.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::IoResultExt;
use crate::indexed_directory::{EditMode, IndexedDirectory};
use crate::paths::{is_at_or_below, remove_except, remove_path};
use crate::provision::{ProvisionState, omit_clean_submodules};
use crate::repository::{Head, run_git};
use crate::status_scan::{IgnoreRules, StatusScan, read_stat};
use crate::{Error, Id, Repository, Result, Revision, UncommittableReason, Workspace, WorktreeName};

/// Recycling reuses a snapshot up to this age, which is too short for a user to have edited the finished worktree.
const MAX_SNAPSHOT_AGE: Duration = Duration::from_secs(3);

/// A file in the Git directory of a worktree that records its state across executions.
#[derive(Clone, Copy, Debug)]
pub enum Marker {
    /// Identifies the setup commands that have run. While it exists, a reset keeps ignored files. Recycling the
    /// worktree removes it, as does a reset that changes a `.gitignore`.
    Setup,
    /// Identifies the worker whose edits the worktree contains. Every reset removes it.
    Worker,
}

/// An open worktree of a run. Dropping the value leaves the worktree on disk.
pub struct Checkout {
    workspace: Workspace,
    name: WorktreeName,
    git_dir: PathBuf,
    /// Its index is built from `head`, so staging a file or setting `assume-unchanged` on it has no effect.
    directory: IndexedDirectory,
    head: Revision,
    snapshot: Option<Snapshot>,
}

/// The result of the latest scan, cached so that recycling the worktree immediately needs no second scan.
struct Snapshot {
    created_at: Instant,
    scan: StatusScan,
    /// The tree of the index to which the entry indices in `scan` refer.
    index_tree: Id,
    /// The tree of the files on disk.
    working_tree: Id,
}

impl Checkout {
    pub(super) fn create(workspace: &Workspace, name: WorktreeName, head: Revision) -> Result<Self> {
        let root = workspace.worktree_path(&name);
        let git_dir = workspace.add_worktree(&root, head.commit)?;
        let mut checkout = Self::new(workspace, name, git_dir, head)?;
        checkout.update_head(head.commit)?;
        let initial_mtime = read_stat(&root).with_path(&root)?.mtime;
        checkout.directory.write_files(workspace.repository(), |_| true)?;
        let has_reliable_mtime = read_stat(&root).with_path(&root)?.mtime != initial_mtime;
        checkout.directory.listing_cache = has_reliable_mtime.then(Default::default);
        checkout.directory.write_index()?;
        Ok(checkout)
    }

    pub(super) fn open(workspace: &Workspace, name: WorktreeName) -> Result<Option<Self>> {
        let (repository, root) = (workspace.repository(), workspace.worktree_path(&name));
        let Some(git_dir) = (if root.is_dir() { workspace.find_git_dir(&root)? } else { None }) else {
            return Ok(None);
        };
        if !git_dir.join("index").exists() {
            return Ok(None);
        }
        // If the branch was deleted, every difference from the base counts as an edit.
        let head = Head::read(&git_dir).map_or(Ok(workspace.base()), |head| repository.find_revision(head.commit))?;
        let mut checkout = Self::new(workspace, name, git_dir, head)?;
        checkout.directory.load_stored_stats();
        Ok(Some(checkout))
    }

    fn new(workspace: &Workspace, name: WorktreeName, git_dir: PathBuf, head: Revision) -> Result<Self> {
        let mut directory =
            IndexedDirectory::from_tree(workspace.repository(), workspace.worktree_path(&name), &git_dir, head.tree)?;
        directory.ignore_rules = IgnoreRules::OnDiskOrIndexed;
        directory.provisioned_paths = ProvisionState::new(&git_dir).read_paths()?;
        Ok(Self { workspace: workspace.clone(), name, git_dir, directory, head, snapshot: None })
    }

    /// The absolute path of the worktree's root. It changes when the worktree is recycled.
    pub fn path(&self) -> &Path {
        &self.directory.root
    }

    /// The name under which the worktree was last checked out.
    pub fn name(&self) -> &WorktreeName {
        &self.name
    }

    /// The revision that `HEAD` had when the worktree was opened or last reset. A worker's commit does not change it.
    pub fn head(&self) -> Revision {
        self.head
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub(crate) fn repository(&self) -> &Repository {
        self.workspace.repository()
    }

    /// Discards the cached snapshot, because the caller may change files.
    pub(crate) fn get_directory_mut(&mut self) -> &mut IndexedDirectory {
        self.snapshot = None;
        &mut self.directory
    }

    pub(crate) fn get_provision_state(&self) -> ProvisionState {
        ProvisionState::new(&self.git_dir)
    }

    /// Succeeds if `marker` does not exist.
    pub fn remove_marker(&self, marker: Marker) -> Result<()> {
        remove_path(&self.get_marker_path(marker))
    }

    /// Whether `marker` exists and contains exactly `contents`.
    pub fn has_marker(&self, marker: Marker, contents: &str) -> bool {
        fs::read_to_string(self.get_marker_path(marker)).is_ok_and(|stored| stored == contents)
    }

    /// Creates or replaces `marker`.
    pub fn write_marker(&self, marker: Marker, contents: &str) -> Result<()> {
        fs::write(self.get_marker_path(marker), contents).with_path(&self.git_dir)
    }

    /// The worktrees of stored runs contain files with these names.
    fn get_marker_path(&self, marker: Marker) -> PathBuf {
        self.git_dir.join(match marker {
            Marker::Setup => "codex-dw-setup",
            Marker::Worker => "codex-dw-worker",
        })
    }

    /// Writes the tree that `git add -A` followed by `git write-tree` would write, and returns its id.
    pub fn snapshot_tree(&mut self) -> Result<Id> {
        self.snapshot = None;
        let snapshot = self.create_snapshot()?;
        Ok(self.snapshot.insert(snapshot).working_tree)
    }

    /// Discards the cached snapshot. Must be called whenever another process may write to the worktree.
    pub fn invalidate_snapshot(&mut self) {
        self.snapshot = None;
    }

    pub(crate) fn scan_changes(&mut self) -> Result<StatusScan> {
        let mut scan = self.directory.scan_status(self.workspace.repository())?;
        omit_clean_submodules(&self.directory, &mut scan).map(|()| scan)
    }

    fn create_snapshot(&mut self) -> Result<Snapshot> {
        let scan = self.scan_changes()?;
        let working_tree = self.write_tree(&scan)?;
        Ok(Snapshot { created_at: Instant::now(), scan, index_tree: self.head.tree, working_tree })
    }

    fn write_tree(&self, scan: &StatusScan) -> Result<Id> {
        if !scan.populated_submodules.is_empty() {
            let paths = scan.populated_submodules.iter().map(|index| self.directory.get_entry_path(*index).to_owned());
            return Err(Error::Uncommittable { paths: paths.collect(), reason: UncommittableReason::Submodule });
        }
        if !scan.nested_repositories.is_empty() {
            let paths = scan.nested_repositories.clone();
            return Err(Error::Uncommittable { paths, reason: UncommittableReason::NestedRepository });
        }
        let mut edits = self.directory.collect_edits(self.repository(), scan, EditMode::WriteBlobs)?;
        if let Some((reason, paths)) = edits.unconvertible.pop_first() {
            return Err(Error::Uncommittable { paths, reason });
        }
        self.repository().edit_tree(self.head.tree, &edits.differences)
    }

    /// Fails with [`Error::WorktreeChanged`] unless the files equal `tree`. In the message, `when` follows "the
    /// worktree changed".
    pub fn require_tree(&mut self, tree: Id, when: &str) -> Result<()> {
        let actual = self.snapshot_tree()?;
        let differences = self.repository().diff_trees(tree, actual)?;
        let paths: Vec<_> = differences.into_iter().map(|difference| difference.path).collect();
        if paths.is_empty() { Ok(()) } else { Err(Error::WorktreeChanged { when: when.to_owned(), paths }) }
    }

    /// Whether any file that Git does not ignore differs from [`Self::head`]. Writes no object.
    pub(crate) fn is_dirty(&mut self) -> Result<bool> {
        let scan = self.scan_changes()?;
        self.directory.has_changes(self.repository(), &scan)
    }

    pub(crate) fn is_detached(&self) -> bool {
        Head::read(&self.git_dir).is_ok_and(|head| head.branch.is_none())
    }

    /// Moves the branch and the index to `head` without changing any file, like `git reset --mixed`.
    pub fn reset_head(&mut self, head: Revision) -> Result<()> {
        if self.update_head(head.commit)? || head != self.head {
            self.directory.update_index(&self.workspace.repository().diff_trees(self.head.tree, head.tree)?);
            self.head = head;
            self.directory.write_index()?;
        }
        Ok(())
    }

    /// Renames the worktree to `name`, moves `HEAD` to `head` and replaces the files with `tree`.
    ///
    /// Edits that the reset would discard are first committed under a recovery ref. If they cannot be committed, the
    /// error is recoverable and no file has changed.
    pub(super) fn reset(&mut self, name: WorktreeName, head: Revision, tree: Id) -> Result<()> {
        let workspace = self.workspace.clone();
        let repository = workspace.repository();
        let is_recycled = name != self.name;
        let cached =
            self.snapshot.take().filter(|cached| is_recycled && cached.created_at.elapsed() < MAX_SNAPSHOT_AGE);
        let Snapshot { scan, index_tree, working_tree, .. } = cached.map_or_else(|| self.create_snapshot(), Ok)?;
        // Under different ignore rules, a previously ignored file would count as an edit.
        let differences = repository.diff_trees(working_tree, tree)?;
        let has_same_ignore_rules = !differences.iter().any(|difference| difference.path.ends_with(b".gitignore"));
        let mut provisioned_paths = self.directory.provisioned_paths.clone();
        provisioned_paths.retain(|provisioned| {
            let mut added_paths = differences.iter().filter(|change| change.new.is_some()).map(|change| &change.path);
            !added_paths.any(|added| is_at_or_below(added, provisioned) || is_at_or_below(provisioned, added))
        });
        let has_same_provisioned_paths = provisioned_paths == self.directory.provisioned_paths;
        let keeps_ignored = !is_recycled
            && has_same_ignore_rules
            && has_same_provisioned_paths
            && self.get_marker_path(Marker::Setup).exists();
        remove_path(&self.get_marker_path(Marker::Worker))?;
        if keeps_ignored && working_tree == tree {
            return self.reset_head(head);
        }
        if working_tree != self.head.tree && working_tree != tree {
            let recovery = workspace.write_commit(self.head, working_tree, "leftovers")?;
            workspace.create_recovery_ref(&self.name, recovery.commit)?;
        }
        remove_path(self.directory.index.path())?;
        if !keeps_ignored {
            remove_path(&self.get_marker_path(Marker::Setup))?;
            self.get_provision_state().mark_incomplete()?;
            for path in &scan.untracked_roots {
                remove_except(self.path(), path.as_ref(), &provisioned_paths)?;
            }
        }
        if !has_same_provisioned_paths {
            self.get_provision_state().write_paths(&provisioned_paths, repository)?;
            self.directory.provisioned_paths = provisioned_paths;
        }
        if is_recycled {
            let root = workspace.worktree_path(&name);
            workspace.move_worktree(self.path(), &root)?;
            (self.directory.root, self.name) = (root, name);
        }
        self.update_head(head.commit)?;
        // The entry indices in `scan` refer to `index_tree`, and `reset_head` may have changed the index since.
        self.directory.update_index(&repository.diff_trees(self.head.tree, index_tree)?);
        self.directory.switch_tree(repository, &scan, &repository.diff_trees(index_tree, tree)?)?;
        self.directory.update_index(&repository.diff_trees(tree, head.tree)?);
        self.head = head;
        self.directory.write_index()
    }

    /// Points `HEAD`, and the task branch if there is one, at `commit`. Returns whether `HEAD` changed.
    ///
    /// A detached commit that the worker or the user made gets a recovery ref.
    fn update_head(&self, commit: Id) -> Result<bool> {
        let expected = Head { commit, branch: self.workspace.format_task_ref(&self.name) };
        let actual = Head::read(&self.git_dir).ok();
        if actual.as_ref() == Some(&expected) {
            return Ok(false);
        }
        if let Some(Head { commit: detached, branch: None }) = actual
            && detached != self.workspace.base().commit
            && !self.repository().is_runner_commit(detached)?
        {
            self.workspace.create_recovery_ref(&self.name, detached)?;
        }
        match &expected.branch {
            Some(branch) => {
                self.workspace.update_task_branch(&self.name, commit)?;
                if actual.is_none_or(|actual| actual.branch != expected.branch) {
                    run_git(&self.git_dir, &[&"symbolic-ref", &"HEAD", branch])?;
                }
            }
            None => drop(run_git(&self.git_dir, &[&"update-ref", &"--no-deref", &"HEAD", &commit.to_string()])?),
        }
        Ok(true)
    }
}
