//! One worktree, and what the executor knows about its files.
//!
//! The directory is created only when a call or command needs it. When the last user drops the [`Worktree`], the
//! directory becomes available for reuse under another name.

use std::cell::{Cell, RefCell};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use dw_agent::WorkingDirectories;
use dw_git::provision::ProvisionSource;
use dw_git::{Checkout, Id, Revision, WorktreeName};
use dw_ir::Failure;
use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::error::ExecutionError;
use crate::workspace::blocking::run_blocking;

/// A worktree's HEAD and files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct WorktreeContents {
    pub head: Revision,
    pub tree: Id,
}

impl From<Revision> for WorktreeContents {
    fn from(head: Revision) -> Self {
        Self { head, tree: head.tree }
    }
}

/// The worktrees that are no longer in use. An entry without a checkout may have one on disk from an earlier execution.
pub(super) type FreeList = RefCell<Vec<(WorktreeName, Option<Checkout>)>>;

pub(crate) struct Worktree {
    pub name: WorktreeName,
    /// Set while the files hold work that is not integrated. Such a worktree is never reused.
    pub has_unintegrated_work: Cell<bool>,
    /// `None` until the directory is opened or created.
    pub(super) checkout: Arc<Mutex<Option<Checkout>>>,
    /// `None` from the start of a process that can write until the files are next scanned. After a worker, `None` until
    /// its ignored files are removed.
    pub(super) contents: Cell<Option<WorktreeContents>>,
    /// Held during `runtime.setup`, so that commands that share the worktree wait for one setup.
    pub(super) setup_lock: Mutex<()>,
    /// The tree on which `runtime.setup` last ran for a worker, and the hash of the untracked files that it left.
    setup_result: Cell<Option<(Id, u64)>>,
    temporary_directory: RefCell<Option<TempDir>>,
    free_list: Rc<FreeList>,
}

impl Worktree {
    pub(super) fn new(name: WorktreeName, checkout: Option<Checkout>, free_list: Rc<FreeList>) -> Self {
        Self {
            name,
            has_unintegrated_work: Cell::new(false),
            checkout: Arc::new(Mutex::new(checkout)),
            contents: Cell::new(None),
            setup_lock: Mutex::new(()),
            setup_result: Cell::new(None),
            temporary_directory: RefCell::new(None),
            free_list,
        }
    }

    /// Runs `operation` on a blocking thread. Returns `None` if the worktree has no checkout.
    pub async fn with_checkout<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Checkout) -> dw_git::Result<T> + Send + 'static,
    ) -> Result<Option<T>, Failure> {
        let mut checkout = self.checkout.clone().lock_owned().await;
        run_blocking(move || checkout.as_mut().map(operation).transpose()).await
    }

    /// Must precede every process that can write to the worktree.
    pub fn mark_dirty(&self) {
        self.contents.set(None);
    }

    /// Whether a process may have written to the worktree since its files were last known.
    pub fn is_dirty(&self) -> bool {
        self.contents.get().is_none()
    }

    /// Notes that the files are known to be `contents`.
    pub fn mark_clean(&self, contents: WorktreeContents) {
        self.contents.set(Some(contents));
    }

    /// Fails unless the files are `contents`. `period` completes the message "the worktree changed ...".
    pub async fn require_contents(&self, contents: WorktreeContents, period: &'static str) -> Result<(), Failure> {
        let outcome = self.with_checkout(move |checkout| checkout.require_tree(contents.tree, period)).await;
        self.has_unintegrated_work.update(|has_work| has_work || outcome.is_err());
        self.contents.set(outcome.is_ok().then_some(contents));
        outcome.map(drop)
    }

    /// Reverts the changes to files that Git does not ignore, so that the files are `contents`.
    pub async fn discard_changes(&self, contents: WorktreeContents, source: &ProvisionSource) -> Result<(), Failure> {
        let source = source.clone();
        self.with_checkout(move |checkout| {
            checkout.discard_changes(contents.tree).and_then(|()| checkout.provision(&source))
        })
        .await?;
        self.mark_clean(contents);
        Ok(())
    }

    /// Removes the ignored and temporary files, and provisions the worktree again. The other files must be `contents`.
    /// Returns the paths that were removed or restored.
    pub async fn restore_ignored_files(
        &self,
        contents: WorktreeContents,
        source: &ProvisionSource,
    ) -> Result<Vec<String>, Failure> {
        let (source, temporary_directory) = (source.clone(), self.temporary_directory.take());
        let paths = self.with_checkout(move |checkout| {
            drop(temporary_directory);
            checkout.restore_ignored_files(&source)
        });
        let paths = paths.await?.unwrap_or_default();
        self.mark_clean(contents);
        Ok(paths)
    }

    pub(super) async fn record_setup_result(&self, tree: Id) -> Result<(), Failure> {
        let hash = self.with_checkout(Checkout::hash_untracked_metadata).await?;
        self.setup_result.set(hash.map(|hash| (tree, hash)));
        Ok(())
    }

    /// Whether `runtime.setup` last ran on `tree`, no untracked file has changed since, and no temporary file exists.
    pub async fn is_unchanged_since_setup(&self, tree: Id) -> Result<bool, Failure> {
        let Some((_, hash)) = self.setup_result.get().filter(|(setup_tree, _)| *setup_tree == tree) else {
            return Ok(false);
        };
        let temporary_directory = self.get_temporary_directory()?;
        let is_unchanged = self.with_checkout(move |checkout| {
            Ok(has_only_directories(&temporary_directory) && checkout.hash_untracked_metadata()? == hash)
        });
        Ok(is_unchanged.await? == Some(true))
    }

    /// The root, temporary directory and variables of every process in this worktree, which must be checked out.
    pub async fn get_directories(&self, source: &ProvisionSource) -> Result<WorkingDirectories, Failure> {
        let (source, temporary_directory) = (source.clone(), Some(self.get_temporary_directory()?));
        let directories = self.with_checkout(move |checkout| {
            let (cwd, variables) = (checkout.path().to_owned(), checkout.build_variables(&source)?);
            Ok(WorkingDirectories {
                temporary_directory,
                checkout: Some(source.checkout_root),
                variables,
                ..WorkingDirectories::new(cwd)
            })
        });
        directories.await?.ok_or_else(|| Failure::fatal(format!("worktree {:?} is not checked out", self.name)))
    }

    /// A directory with mode 0700 that lasts until [`Self::restore_ignored_files`], or while this worktree is in use.
    fn get_temporary_directory(&self) -> Result<PathBuf, ExecutionError> {
        let mut directory = self.temporary_directory.borrow_mut();
        if let Some(directory) = &*directory {
            return Ok(directory.path().to_owned());
        }
        Ok(directory.insert(create_temporary_directory()?).path().to_owned())
    }
}

/// A directory with mode 0700, which is removed when the result is dropped.
pub(super) fn create_temporary_directory() -> Result<TempDir, ExecutionError> {
    let created = tempfile::Builder::new().prefix("codex-dw-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
    created.map_err(ExecutionError::TemporaryDirectory)
}

fn has_only_directories(directory: &Path) -> bool {
    let is_empty_tree =
        |child: fs::DirEntry| child.file_type().is_ok_and(|it| it.is_dir()) && has_only_directories(&child.path());
    fs::read_dir(directory).is_ok_and(|mut children| children.all(|child| child.is_ok_and(is_empty_tree)))
}

impl Drop for Worktree {
    fn drop(&mut self) {
        if let (false, Ok(mut checkout)) = (self.has_unintegrated_work.get(), self.checkout.try_lock()) {
            if let (Some(checkout), None) = (checkout.as_mut(), self.contents.get()) {
                checkout.invalidate_snapshot();
            }
            self.free_list.borrow_mut().push((self.name.clone(), checkout.take()));
        }
    }
}
