//! Shares worktrees by name, and reuses a free one instead of checking out every file again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use dw_git::provision::ProvisionSource;
use dw_git::{Checkout, Revision, Workspace, WorktreeName};
use dw_ir::Failure;
use tokio::sync::Mutex;

use crate::workspace::blocking::run_blocking;
use crate::workspace::worktree::{FreeList, Worktree, WorktreeContents};

#[derive(Default)]
pub(super) struct WorktreePool {
    in_use: RefCell<HashMap<WorktreeName, Weak<Worktree>>>,
    free_list: Rc<FreeList>,
    /// Held while a free worktree moves to a new name, so that nothing opens it at its old path.
    rename_lock: Mutex<()>,
}

impl WorktreePool {
    /// The worktree `name`, shared with its current users. Does no I/O.
    pub fn get_worktree(&self, name: WorktreeName) -> Rc<Worktree> {
        let mut in_use = self.in_use.borrow_mut();
        in_use.get(&name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let mut free_list = self.free_list.borrow_mut();
            let index = free_list.iter().position(|(free, _)| *free == name);
            let checkout = index.and_then(|index| free_list.remove(index).1);
            let worktree = Rc::new(Worktree::new(name.clone(), checkout, self.free_list.clone()));
            in_use.insert(name, Rc::downgrade(&worktree));
            worktree
        })
    }

    /// Opens the directory that an earlier execution left for `worktree`, if there is one, without changing its files.
    pub async fn open_existing(&self, workspace: &Workspace, worktree: &Worktree) -> Result<(), Failure> {
        let mut checkout = worktree.checkout.lock().await;
        if checkout.is_none() {
            let _lock = self.rename_lock.lock().await;
            let (workspace, name) = (workspace.clone(), worktree.name.clone());
            *checkout = run_blocking(move || workspace.open_worktree(&name)).await?;
        }
        Ok(())
    }

    /// Makes `worktree` hold `contents`, and provisions it from `source`.
    pub async fn check_out_contents(
        &self,
        workspace: &Workspace,
        worktree: &Worktree,
        contents: WorktreeContents,
        source: &ProvisionSource,
    ) -> Result<(), Failure> {
        self.open_existing(workspace, worktree).await?;
        let mut checkout = worktree.checkout.lock().await;
        if worktree.contents.get() != Some(contents) {
            let (mut reusable, mut rename_lock) = (checkout.take(), None);
            if reusable.is_none() {
                let lock = self.rename_lock.lock().await;
                reusable = self.take_free_checkout(workspace).await?;
                rename_lock = reusable.is_some().then_some(lock);
            }
            let (workspace, name) = (workspace.clone(), worktree.name.clone());
            let created =
                run_blocking(move || workspace.check_out(&name, contents.head, contents.tree, reusable)).await;
            drop(rename_lock);
            let (mut created, source) = (created?, source.clone());
            *checkout = Some(run_blocking(move || created.provision(&source).map(|()| created)).await?);
            worktree.mark_clean(contents);
        }
        Ok(())
    }

    /// Checks out `head` in the integration worktree for the user to inspect, unless that needs a new directory.
    pub async fn check_out_result(&self, workspace: &Workspace, head: Revision) -> Result<(), Failure> {
        let (workspace, name) = (workspace.clone(), WorktreeName::integration());
        let exists = workspace.worktree_path(&name).exists();
        let free = if exists { None } else { self.take_free_checkout(&workspace).await? };
        run_blocking(move || match workspace.open_worktree(&name)?.or(free) {
            Some(checkout) if exists && checkout.head() == head => Ok(()),
            None if !exists => Ok(()),
            reusable => workspace.check_out(&name, head, head.tree, reusable).map(drop),
        })
        .await
    }

    async fn take_free_checkout(&self, workspace: &Workspace) -> Result<Option<Checkout>, Failure> {
        let pop_entry = || self.free_list.borrow_mut().pop();
        while let Some((name, checkout)) = pop_entry() {
            let workspace = workspace.clone();
            let open = move || checkout.map_or_else(|| workspace.open_worktree(&name), |checkout| Ok(Some(checkout)));
            if let found @ Some(_) = run_blocking(open).await? {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
