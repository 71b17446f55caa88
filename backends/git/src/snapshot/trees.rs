//! Converts between tree objects and maps from paths to their entries.

use std::collections::BTreeMap;

use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use gix::index::{Entry, State};

use crate::repository::TreeLeaf;
use crate::{Id, Repository, Result};

/// The files, symbolic links and submodules of a tree, by path.
pub(super) type Leaves = BTreeMap<BString, TreeLeaf>;

/// The paths that differ from a base tree. `None` means that the path is absent.
pub(super) type Overlay = BTreeMap<BString, Option<TreeLeaf>>;

pub(super) fn get_empty_tree(repository: &Repository) -> Id {
    Id(ObjectId::empty_tree(repository.to_thread_local().object_hash()))
}

pub(super) fn convert_entry(entry: &Entry) -> Option<TreeLeaf> {
    entry.mode.to_tree_entry_mode().map(|mode| TreeLeaf { kind: mode.kind(), id: entry.id })
}

pub(super) fn list_index_leaves(index: &State) -> Leaves {
    index.entries().iter().filter_map(|entry| Some((entry.path(index).to_owned(), convert_entry(entry)?))).collect()
}

/// Returns no leaves if `tree` is `None`.
pub(super) fn list_leaves(repository: &Repository, tree: Option<Id>) -> Result<Leaves> {
    let Some(tree) = tree else { return Ok(Leaves::new()) };
    let differences = repository.diff_trees(get_empty_tree(repository), tree)?;
    Ok(differences.into_iter().filter_map(|difference| Some((difference.path, difference.new?))).collect())
}

/// The overlay that turns `old` into `new`.
pub(super) fn diff_leaves(old: &Leaves, new: &Leaves) -> Overlay {
    let removed = old.keys().filter(|path| !new.contains_key(*path)).map(|path| (path.clone(), None));
    let changed = new.iter().filter(|(path, leaf)| old.get(*path) != Some(leaf));
    removed.chain(changed.map(|(path, leaf)| (path.clone(), Some(*leaf)))).collect()
}

/// Unlike [`Repository::edit_tree`], accepts entries whose blobs a partial clone has not fetched.
pub(super) fn write_tree(repository: &Repository, base: Id, overlay: &Overlay) -> Result<Id> {
    if overlay.is_empty() {
        return Ok(base);
    }
    let repo = repository.to_thread_local();
    let root = repo.find_tree(base.0)?.decode()?.into();
    let mut editor = gix::objs::tree::Editor::new(root, &repo.objects, repo.object_hash());
    // Removals come first, since a file may have become a directory or the reverse.
    for (path, _) in overlay.iter().filter(|(_, leaf)| leaf.is_none()) {
        editor.remove(path.split_str("/").map(ByteSlice::as_bstr))?;
    }
    for (path, leaf) in overlay.iter().filter_map(|(path, leaf)| Some((path, (*leaf)?))) {
        editor.upsert(path.split_str("/").map(ByteSlice::as_bstr), leaf.kind, leaf.id)?;
    }
    Ok(Id(editor.write(|tree| repo.write_object(tree).map(gix::Id::detach))?))
}

/// Returns `None`, and writes nothing, if `leaves` is empty.
pub(super) fn write_leaves(repository: &Repository, leaves: &Leaves) -> Result<Option<Id>> {
    let overlay = diff_leaves(&Leaves::new(), leaves);
    (!leaves.is_empty()).then(|| write_tree(repository, get_empty_tree(repository), &overlay)).transpose()
}
