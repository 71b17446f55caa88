//! The disposable worktrees of one execution: one that readers of the snapshot share, and one for each running build.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use dw_git::provision::ProvisionSource;
use dw_git::{Checkout, Revision};
use dw_ir::Failure;
use tokio::sync::OnceCell;

use crate::workspace::blocking::run_blocking;
use crate::workspace::inputs::StoredSnapshot;
use crate::workspace::worktree::{Worktree, WorktreeContents};

pub(super) struct SnapshotWorktrees<'a> {
    stored: &'a StoredSnapshot,
    has_setup: bool,
    provision_source: OnceCell<ProvisionSource>,
    shared: OnceCell<DisposableWorktree>,
    /// The worktrees of finished builds, each with its name.
    free_checkouts: RefCell<Vec<(String, Checkout)>>,
    build_count: Cell<usize>,
}

pub(super) struct DisposableWorktree {
    pub worktree: Worktree,
    pub contents: WorktreeContents,
    name: String,
}

impl<'a> SnapshotWorktrees<'a> {
    pub fn new(stored: &'a StoredSnapshot, has_setup: bool) -> Self {
        Self {
            stored,
            has_setup,
            provision_source: OnceCell::new(),
            shared: OnceCell::new(),
            free_checkouts: RefCell::default(),
            build_count: Cell::new(0),
        }
    }

    /// The checkout, and the snapshot's copy of its ignored instructions and configuration.
    pub async fn get_provision_source(&self) -> Result<ProvisionSource, Failure> {
        let create_source = || {
            let (StoredSnapshot { store, snapshot, .. }, has_setup) = (self.stored.clone(), self.has_setup);
            run_blocking(move || {
                let (checkout_root, project_directory) =
                    (store.root().to_owned(), store.write_project_files(&snapshot));
                project_directory.map(|project_directory| ProvisionSource {
                    checkout_root,
                    project_directory,
                    has_setup,
                })
            })
        };
        self.provision_source.get_or_try_init(create_source).await.cloned()
    }

    /// The worktree in which read-only work finds the snapshot's files.
    pub async fn get_shared_worktree(&self) -> Result<&DisposableWorktree, Failure> {
        self.shared.get_or_try_init(|| self.check_out("shared".to_owned(), None, None)).await
    }

    /// A worktree for one build, with the files of `revision`, or of the snapshot if that is `None`.
    pub async fn acquire_build_worktree(&self, revision: Option<Revision>) -> Result<DisposableWorktree, Failure> {
        let (name, reusable) = self.free_checkouts.borrow_mut().pop().unzip();
        let name = name.unwrap_or_else(|| format!("build-{}", self.build_count.replace(self.build_count.get() + 1)));
        self.check_out(name, revision, reusable).await
    }

    /// The paths that Git does not ignore and that a command has changed in `build`.
    pub async fn list_modified_paths(&self, build: &DisposableWorktree) -> Result<Vec<String>, Failure> {
        let store = self.stored.store.clone();
        let paths = build.worktree.with_checkout(move |checkout| store.list_modified_paths(checkout));
        Ok(paths.await?.unwrap_or_default())
    }

    /// Makes the directory of `build` available to a later build.
    pub async fn release_build_worktree(&self, build: DisposableWorktree) {
        let checkout = build.worktree.checkout.lock().await.take();
        self.free_checkouts.borrow_mut().extend(checkout.map(|checkout| (build.name, checkout)));
    }

    async fn check_out(
        &self,
        name: String,
        revision: Option<Revision>,
        reusable: Option<Checkout>,
    ) -> Result<DisposableWorktree, Failure> {
        let (StoredSnapshot { store, snapshot, .. }, worktree_name) = (self.stored.clone(), name.clone());
        let source = self.get_provision_source().await?;
        let checkout = run_blocking(move || {
            let is_reused = reusable.is_some();
            let mut checkout = store.check_out(&worktree_name, &snapshot, revision, reusable)?;
            if is_reused {
                checkout.restore_ignored_files(&source)?;
            }
            checkout.provision(&source).map(|()| checkout)
        });
        let checkout = checkout.await?;
        let contents = checkout.head().into();
        let worktree = Worktree::new(checkout.name().clone(), Some(checkout), Rc::default());
        Ok(DisposableWorktree { worktree, contents, name })
    }
}
