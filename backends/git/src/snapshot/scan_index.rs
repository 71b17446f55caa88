//! Converts the user's index into the form that a status scan needs: one entry for each path, and no sparse directory.

use std::collections::BTreeMap;
use std::path::Path;

use gix::bstr::{BStr, BString};
use gix::index::entry::{Flags, Mode, Stage, Stat};
use gix::index::{File, State};

use super::trees::{diff_leaves, get_empty_tree, list_index_leaves, list_leaves};
use crate::checkout_monitor::{read_index, read_index_stat};
use crate::exempt_paths::ExemptPaths;
use crate::indexed_directory::IndexedDirectory;
use crate::paths::{is_at_or_below, join_path, join_relative_path};
use crate::repository::Difference;
use crate::{Id, Repository, Result};

pub(super) struct ScanIndex {
    pub directory: IndexedDirectory,
    /// The differences between `head_tree` and the index, by path.
    pub staged: BTreeMap<BString, Difference>,
    /// The index with its conflict stages and intent-to-add flags. `None` if it equals `head_tree`.
    pub original: Option<State>,
    head_tree: Option<Id>,
    /// The metadata of the index file when it was read.
    stat: Option<Stat>,
}

impl ScanIndex {
    pub fn read(repository: &Repository, head_tree: Option<Id>) -> Result<Self> {
        let (mut directory, stat) = read_index(repository)?;
        let index = &mut directory.index;
        let base = head_tree.unwrap_or_else(|| get_empty_tree(repository));
        let matches_head = index.tree().is_some_and(|cached| cached.num_entries.is_some() && cached.id == base.0);
        expand_sparse_directories(repository, index)?;
        let has_conflicts = index.entries().iter().any(|entry| entry.stage() != Stage::Unconflicted);
        let mut original = has_conflicts.then(|| State::clone(index));
        if has_conflicts {
            collapse_conflicts(index);
        }
        let mut staged = BTreeMap::new();
        if !matches_head || has_conflicts {
            let committed = list_leaves(repository, head_tree)?;
            for (path, new) in diff_leaves(&committed, &list_index_leaves(index)) {
                staged.insert(path.clone(), Difference { old: committed.get(&path).copied(), path, new });
            }
        }
        if original.is_none() && !staged.is_empty() {
            original = Some(State::clone(index));
        }
        Ok(Self { directory, staged, original, head_tree, stat })
    }

    /// An index under which every file below `root` is untracked.
    pub fn create_empty(repository: &Repository, root: &Path) -> Self {
        let repo = repository.to_thread_local();
        let index = File::from_state(State::new(repo.object_hash()), repo.index_path());
        let directory = IndexedDirectory::new(root.to_owned(), index, Default::default());
        Self { directory, staged: BTreeMap::new(), original: None, head_tree: None, stat: None }
    }

    pub fn is_current(&self, repository: &Repository, head_tree: Option<Id>) -> bool {
        self.head_tree == head_tree && self.stat == read_index_stat(repository)
    }

    /// Replaces each exempt directory with a submodule entry, since a status scan does not enter a submodule.
    pub fn mask_directories(&mut self, exempt_paths: &ExemptPaths) {
        for path in exempt_paths.iter() {
            if join_path(&self.directory.root, path).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()) {
                continue;
            }
            let index = &mut self.directory.index;
            index.remove_entries(|_, entry_path, _| is_at_or_below(entry_path, path));
            let id = index.object_hash().null();
            index.dangerously_push_entry(Stat::default(), id, Flags::empty(), Mode::COMMIT, path.as_ref());
            index.sort_entries();
        }
    }

    /// Removes the entries at and below `directory`, so that a scan reports none of them. Returns whether there were any.
    pub fn remove_directory(&mut self, directory: &BStr) -> bool {
        let index = &mut self.directory.index;
        let entry_count = index.entries().len();
        index.remove_entries(|_, path, _| is_at_or_below(path, directory));
        // The next scan reads the index file again, since the directory may have become readable.
        self.stat = None;
        index.entries().len() < entry_count
    }
}

fn expand_sparse_directories(repository: &Repository, index: &mut State) -> Result<()> {
    let sparse_entries = index.entries().iter().filter(|entry| entry.mode.is_sparse());
    let directories: Vec<_> = sparse_entries.map(|entry| (entry.path(index).to_owned(), Id(entry.id))).collect();
    if directories.is_empty() {
        return Ok(());
    }
    index.remove_entries(|_, _, entry| entry.mode.is_sparse());
    for (directory, tree) in directories {
        for (path, leaf) in list_leaves(repository, Some(tree))? {
            let path = join_relative_path(directory.strip_suffix(b"/").unwrap_or(&directory), &path);
            let mode = Mode::from(gix::objs::tree::EntryMode::from(leaf.kind));
            let flags = Flags::SKIP_WORKTREE | Flags::EXTENDED;
            index.dangerously_push_entry(Stat::default(), leaf.id, flags, mode, path.as_ref());
        }
    }
    index.sort_entries();
    Ok(())
}

/// Keeps the first stage of each unmerged path as an ordinary entry with no metadata, so that a scan reads its file.
fn collapse_conflicts(index: &mut State) {
    let mut previous_path = BString::default();
    index.remove_entries(|_, path, entry| {
        if entry.stage() == Stage::Unconflicted {
            return false;
        }
        entry.flags.remove(Flags::STAGE_MASK);
        entry.stat = Stat::default();
        std::mem::replace(&mut previous_path, path.to_owned()) == path
    });
}
