//! Access to the objects and refs of a repository.
//!
//! The user's configuration applies, except that filter drivers are removed from it, so gix starts no program.

mod command;
mod objects;
mod refs;

use std::path::{Path, PathBuf};

pub(crate) use self::command::run_git;
pub(crate) use self::objects::{CherryPick, Difference, TreeLeaf};
pub(crate) use self::refs::{Head, HeadState, shorten_ref_name};
use crate::error::IoResultExt;
use crate::{Error, Id, Result};

/// A handle to the user's repository that threads can share. Its configuration is read once, when it is opened.
#[derive(Clone)]
pub struct Repository {
    shared: gix::ThreadSafeRepository,
    root: PathBuf,
}

/// The output format of [`Repository::diff`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffFormat {
    /// A unified diff that names binary files but omits their contents.
    Text,
    /// A unified diff with binary contents, which `git apply` accepts.
    Patch,
    /// The number of changed lines in each file.
    Stat,
    /// A status letter and the path of each file.
    Names,
}

impl Repository {
    /// Opens the repository whose checkout contains `directory`.
    pub fn discover(directory: &Path) -> Result<Self> {
        let directory = directory.canonicalize().with_path(directory)?;
        let discovered = gix::ThreadSafeRepository::discover_opts(&directory, Default::default(), |options, _| {
            options.bail_if_untrusted(true)
        });
        let repo = match discovered {
            Err(error) if error.downcast_any_ref::<gix::discover::upwards::Error>().is_some() => {
                return Err(Error::NotInCheckout { directory });
            }
            discovered => discovered?.to_thread_local(),
        };
        let root = repo.workdir().ok_or(Error::NotInCheckout { directory })?;
        let root = root.canonicalize().with_path(root)?;
        Self::without_filters(repo, root)
    }

    /// The repository whose checkout has the top-level directory `root`. `None` if there is none or it cannot be opened.
    pub(crate) fn open_checkout(root: &Path) -> Option<Self> {
        let root = root.canonicalize().ok().filter(|root| root.join(".git").exists())?;
        Self::discover(&root).ok().filter(|repository| repository.root == root)
    }

    /// Opens a repository by its [`Self::common_dir`], which remains after the linked worktree of a run is removed.
    pub fn open(common_dir: &Path) -> Result<Self> {
        if !common_dir.exists() {
            return Err(Error::RepositoryMissing { common_dir: common_dir.to_owned() });
        }
        let repo =
            gix::open_opts(common_dir, gix::open::Options::default().open_path_as_is(true).bail_if_untrusted(true))?;
        let root = repo.workdir().unwrap_or(common_dir).to_owned();
        Self::without_filters(repo, root)
    }

    fn without_filters(mut repo: gix::Repository, root: PathBuf) -> Result<Self> {
        let mut config = repo.config_snapshot_mut();
        let filter_sections: Vec<_> =
            config.sections_and_ids_by_name("filter").into_iter().flatten().map(|(_, id)| id).collect();
        for section_id in filter_sections {
            config.remove_section_by_id(section_id);
        }
        config.commit()?;
        Ok(Self { shared: repo.into_sync(), root })
    }

    /// The top-level directory of the user's checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The canonical path of the Git directory that all worktrees of the repository share.
    pub fn common_dir(&self) -> Result<PathBuf> {
        let repo = self.to_thread_local();
        repo.common_dir().canonicalize().with_path(repo.common_dir())
    }

    /// The output of `git diff-tree` for the commits `from` and `to`, with rename detection.
    pub fn diff(&self, from: Id, to: Id, format: DiffFormat) -> Result<Vec<u8>> {
        let flag = match format {
            DiffFormat::Text => "--patch",
            DiffFormat::Patch => "--binary",
            DiffFormat::Stat => "--stat",
            DiffFormat::Names => "--name-status",
        };
        let (from, to) = (from.to_string(), to.to_string());
        run_git(self.git_dir(), &[&"diff-tree", &"-r", &"-M", &"--no-ext-diff", &"--no-textconv", &flag, &from, &to])
    }

    pub(crate) fn git_dir(&self) -> &Path {
        self.shared.git_dir()
    }

    pub(crate) fn hash_kind(&self) -> gix::hash::Kind {
        self.to_thread_local().object_hash()
    }

    /// Whether a promisor remote is configured, so that reachable objects may be missing.
    pub(crate) fn is_partial_clone(&self) -> bool {
        let repo = self.to_thread_local();
        let config = repo.config_snapshot();
        config.string("extensions.partialClone").is_some()
            || config.sections_by_name("remote").into_iter().flatten().any(|remote| remote.value("promisor").is_some())
    }

    pub(crate) fn to_thread_local(&self) -> gix::Repository {
        self.shared.to_thread_local()
    }

    /// A handle that reads ignore rules and attributes from `workdir`. It does not read `workdir/.git`, which a worker
    /// may have changed.
    pub(crate) fn with_workdir(&self, workdir: &Path) -> Result<gix::Repository> {
        let mut repo = self.to_thread_local();
        repo.set_workdir(workdir.to_owned())?;
        Ok(repo)
    }
}
