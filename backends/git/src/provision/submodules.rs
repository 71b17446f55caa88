//! Checks out submodules from their local repositories, and finds the ones that were changed since.
//!
//! Each submodule has a private Git directory that borrows the objects of the user's clone, which is never written.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::Mode;

use super::quoting::quote_config_value;
use super::state::{GitConfig, ProvisionState};
use super::{complete_tracked_files, remove_uncommittable_files};
use crate::error::IoResultExt;
use crate::indexed_directory::IndexedDirectory;
use crate::paths::{join_path, join_relative_path, remove_path};
use crate::repository::run_git;
use crate::status_scan::StatusScan;
use crate::{Id, Repository, Result};

/// A gitlink entry of an index.
struct Submodule {
    path: BString,
    commit: ObjectId,
    root: PathBuf,
    git_dir: PathBuf,
}

impl Submodule {
    fn new(parent: &IndexedDirectory, entry: &gix::index::Entry) -> Self {
        let path = entry.path(&parent.index);
        let git_dir = ProvisionState::new(parent.get_git_dir()).get_submodule_git_dir(path);
        Self { path: path.to_owned(), commit: entry.id, root: join_path(&parent.root, path), git_dir }
    }

    fn format_git_file(&self) -> Vec<u8> {
        [b"gitdir: ", self.git_dir.as_os_str().as_bytes(), b"\n"].concat()
    }

    /// `None` unless the directory was populated by [`Self::populate`], and the commit is available.
    fn open(&self) -> Result<Option<(Repository, IndexedDirectory)>> {
        if !self.git_dir.exists()
            || !fs::read(self.root.join(".git")).is_ok_and(|bytes| bytes == self.format_git_file())
        {
            return Ok(None);
        }
        let repository = Repository::open(&self.git_dir)?;
        let Ok(revision) = repository.find_revision(Id(self.commit)) else { return Ok(None) };
        let mut directory = IndexedDirectory::from_tree(&repository, self.root.clone(), &self.git_dir, revision.tree)?;
        directory.load_stored_stats();
        Ok(Some((repository, directory)))
    }

    fn populate(&self, source: &Repository, staging_path: &Path) -> Result<()> {
        self.create_git_dir(source)?;
        let repository = Repository::open(&self.git_dir)?;
        remove_path(staging_path)?;
        fs::create_dir(staging_path).with_path(staging_path)?;
        let tree = repository.find_revision(Id(self.commit))?.tree;
        let mut directory = IndexedDirectory::from_tree(&repository, staging_path.to_owned(), &self.git_dir, tree)?;
        directory.write_files(&repository, |_| true)?;
        directory.write_index()?;
        fs::write(staging_path.join(".git"), self.format_git_file())
            .and_then(|()| fs::rename(staging_path, &self.root))
            .with_path(&self.root)
    }

    fn create_git_dir(&self, source: &Repository) -> Result<()> {
        remove_path(&self.git_dir)?;
        let source_dir = source.common_dir()?;
        let lfs_config = ProvisionState::new(&self.git_dir).get_git_config_path(GitConfig::Lfs);
        let config = format!(
            "[core]\n\trepositoryFormatVersion = 1\n\tbare = false\n[extensions]\n\tobjectFormat = {}\n[include]\n\tpath = {}\n",
            self.commit.kind(),
            quote_config_value(&lfs_config.to_string_lossy()),
        );
        let mut files = vec![
            ("HEAD", format!("{}\n", self.commit).into_bytes()),
            ("config", config.into_bytes()),
            ("objects/info/alternates", [source_dir.as_os_str().as_bytes(), b"/objects\n"].concat()),
        ];
        files.extend(fs::read(source_dir.join("shallow")).map(|bytes| ("shallow", bytes)));
        let create = || {
            ["refs", "objects/info"].iter().try_for_each(|name| fs::create_dir_all(self.git_dir.join(name)))?;
            files.iter().try_for_each(|(name, bytes)| fs::write(self.git_dir.join(name), bytes))
        };
        create().with_path(&self.git_dir)
    }

    /// The clone in the checkout, or the one that remains in `.git/modules` after `git submodule deinit` or a move.
    fn find_source(&self, parent_root: &Path, source_root: &Path) -> Option<Repository> {
        let has_commit = |repository: &Repository| repository.find_revision(Id(self.commit)).is_ok();
        Repository::open_checkout(&join_path(source_root, &self.path)).filter(has_commit).or_else(|| {
            let parent = Repository::open_checkout(source_root)?;
            let modules_dir = Some(parent.git_dir().join("modules")).filter(|path| path.is_dir())?;
            let name = find_submodule_name(&parent, &parent_root.join(".gitmodules"), self.path.as_ref())?;
            let git_dir = join_path(&modules_dir, &name).canonicalize().ok()?;
            git_dir
                .starts_with(modules_dir.canonicalize().ok()?)
                .then(|| Repository::open(&git_dir).ok())?
                .filter(has_commit)
        })
    }
}

fn find_submodule_name(repository: &Repository, modules_file: &Path, path: &BStr) -> Option<BString> {
    let output = run_git(repository.git_dir(), &[&"config", &"--null", &"--list", &"--file", &modules_file]).ok()?;
    let suffix = [b".path\n", path.as_bytes()].concat();
    output
        .split_str("\0")
        .find_map(|setting| setting.strip_prefix(b"submodule.")?.strip_suffix(&*suffix))
        .map(BString::from)
}

/// Omits a submodule that is missing, or that is at or below a symbolic link.
fn list_submodules(directory: &IndexedDirectory) -> Vec<Submodule> {
    let entries = directory.index.entries().iter().filter(|entry| entry.mode == Mode::COMMIT);
    let submodules = entries.map(|entry| Submodule::new(directory, entry));
    submodules
        .filter(|submodule| submodule.root.canonicalize().is_ok_and(|real_path| real_path == submodule.root))
        .collect()
}

/// A submodule whose commit is not on disk stays empty, as in a clone without `--recurse-submodules`.
pub(super) fn populate_submodules(directory: &IndexedDirectory, source_root: &Path, staging_path: &Path) -> Result<()> {
    for submodule in list_submodules(directory) {
        if fs::read_dir(&submodule.root).is_ok_and(|mut children| children.next().is_none())
            && let Some(source) = submodule.find_source(&directory.root, source_root)
        {
            submodule.populate(&source, staging_path)?;
        }
        if let Some((repository, mut nested)) = submodule.open()? {
            complete_tracked_files(&repository, &mut nested, &join_path(source_root, &submodule.path), staging_path)?;
        }
    }
    Ok(())
}

/// Removes the ignored files in the submodules of `directory`, recursively, and returns their paths.
pub(super) fn remove_ignored_files(directory: &IndexedDirectory) -> Result<BTreeSet<BString>> {
    let mut removed_paths = BTreeSet::new();
    for submodule in list_submodules(directory) {
        if let Some((repository, mut nested)) = submodule.open()? {
            let scan = nested.scan_status(&repository)?;
            let paths = remove_uncommittable_files(&nested, &scan)?.into_iter().chain(remove_ignored_files(&nested)?);
            removed_paths.extend(paths.map(|path| join_relative_path(&submodule.path, &path)));
        }
    }
    Ok(removed_paths)
}

/// Removes from `scan.populated_submodules` each provisioned submodule whose files equal its recorded commit.
pub(crate) fn omit_clean_submodules(directory: &IndexedDirectory, scan: &mut StatusScan) -> Result<()> {
    for entry_index in std::mem::take(&mut scan.populated_submodules) {
        let is_dirty = match Submodule::new(directory, &directory.index.entries()[entry_index]).open()? {
            Some((repository, mut nested)) => {
                let mut nested_scan = nested.scan_status(&repository)?;
                omit_clean_submodules(&nested, &mut nested_scan)?;
                nested.has_changes(&repository, &nested_scan)?
            }
            None => true,
        };
        scan.populated_submodules.extend(is_dirty.then_some(entry_index));
    }
    Ok(())
}
