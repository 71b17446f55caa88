//! Saves the refs and the index of the user's checkout with a snapshot, and restores them for its worktrees.

use std::fs;
use std::path::{Path, PathBuf};

use gix::bstr::{BString, ByteSlice};
use gix::index::entry::{Flags, Stage};
use gix::index::write::{Extensions, Options};
use gix::index::{File, State};

use super::Snapshot;
use super::private_repository::{mirror_file, replace_file};
use super::trees::get_empty_tree;
use crate::error::IoResultExt;
use crate::paths::{join_path, remove_path};
use crate::repository::run_git;
use crate::{Id, Repository, Result, Revision};

/// The refs below these prefixes belong to one worktree, so `packed-refs` cannot contain them.
const PER_WORKTREE_PREFIXES: [&str; 3] = ["refs/bisect/", "refs/rewritten/", "refs/worktree/"];

/// One line `OBJECT NAME SYMBOLIC_TARGET` for each ref. The last field is empty unless the ref is symbolic.
pub(super) fn list_refs(repository: &Repository) -> Result<Vec<u8>> {
    run_git(repository.git_dir(), &[&"for-each-ref", &"--format=%(objectname) %(refname) %(symref)"])
}

/// The arguments are those of [`GitState::save`].
pub(super) fn hash_git_state(refs: &[u8], staged_index: Option<&State>) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(refs);
    if let Some(index) = staged_index {
        for entry in index.entries() {
            hasher.update(entry.path(index)).update(&entry.mode.bits().to_be_bytes()).update(entry.id.as_bytes());
        }
    }
    hasher.finalize().to_string()
}

/// The directory with the Git state from the latest capture of one snapshot.
pub(super) struct GitState<'a> {
    snapshot: &'a Snapshot,
    directory: PathBuf,
}

impl<'a> GitState<'a> {
    pub fn new(store_directory: &Path, snapshot: &'a Snapshot) -> Self {
        let commit = snapshot.head.map_or_default(|head| head.commit.to_short_hex());
        Self { snapshot, directory: store_directory.join(format!("state/{commit}-{}", snapshot.tree.to_short_hex())) }
    }

    /// `refs` is the result of [`list_refs`]. `staged_index` is `None` if the index equals the tree of `HEAD`.
    pub fn save(&self, source: &Repository, refs: &[u8], staged_index: Option<&State>) -> Result<()> {
        fs::create_dir_all(&self.directory).with_path(&self.directory)?;
        replace_file(&self.directory.join("refs"), refs)?;
        let (index_path, merge_head) = (self.directory.join("index"), self.directory.join("MERGE_HEAD"));
        match staged_index {
            Some(index) => {
                mirror_file(&source.git_dir().join("MERGE_HEAD"), &merge_head)?;
                write_index(index, &index_path)
            }
            None => remove_path(&index_path).and_then(|()| remove_path(&merge_head)),
        }
    }

    /// Replaces the refs of `private`, which all its worktrees share. Omits a ref whose object no longer exists.
    pub fn restore_refs(&self, private: &Repository) -> Result<()> {
        let (repo, mut packed_refs) = (private.to_thread_local(), Vec::new());
        let branch = self.snapshot.branch.as_deref().map(str::as_bytes);
        for line in fs::read(self.directory.join("refs")).unwrap_or_default().lines() {
            let mut fields = line.split_str(" ");
            let [object, name, symbolic_target] = std::array::from_fn(|_| fields.next().unwrap_or_default());
            if Some(name) == branch || PER_WORKTREE_PREFIXES.iter().any(|prefix| name.starts_with_str(prefix)) {
                continue;
            }
            if !symbolic_target.is_empty() {
                let path = join_path(private.git_dir(), name);
                path.parent().map_or(Ok(()), fs::create_dir_all).with_path(&path)?;
                replace_file(&path, &[b"ref: ", symbolic_target, b"\n"].concat())?;
            } else if repo.has_object(Id::from_hex(&object.to_str_lossy())?.0)? {
                packed_refs.extend([object, b" ", name, b"\n"].concat());
            }
        }
        if let (Some(branch), Some(head)) = (&self.snapshot.branch, self.snapshot.head) {
            // A commit in a worktree creates a loose ref, which would override the packed one.
            remove_path(&private.git_dir().join(branch))?;
            packed_refs.extend(format!("{} {branch}\n", head.commit).into_bytes());
        }
        replace_file(&private.git_dir().join("packed-refs"), &packed_refs)
    }

    /// Gives the worktree with the Git directory `git_dir` the `HEAD` and the index of the snapshot. If there is a
    /// `revision`, detaches `HEAD` at it instead, with no staged changes.
    ///
    /// `omitted_paths` are sorted, and have no file in the worktree.
    pub fn restore_worktree(
        &self,
        private: &Repository,
        git_dir: &Path,
        revision: Option<Revision>,
        omitted_paths: &[BString],
    ) -> Result<()> {
        let head = revision.or(self.snapshot.head);
        let head_contents = match (self.snapshot.branch.as_ref().filter(|_| revision.is_none()), head) {
            (Some(branch), _) => format!("ref: {branch}\n"),
            (None, Some(head)) => format!("{}\n", head.commit),
            // Outside Git there is no state to restore.
            (None, None) => return Ok(()),
        };
        replace_file(&git_dir.join("HEAD"), head_contents.as_bytes())?;
        let read_index = |path: PathBuf| File::at(path, private.hash_kind(), false, Default::default());
        let (saved_index, merge_head) = (self.directory.join("index"), git_dir.join("MERGE_HEAD"));
        let mut index = if revision.is_none() && saved_index.exists() {
            mirror_file(&self.directory.join("MERGE_HEAD"), &merge_head)?;
            read_index(saved_index)?
        } else {
            remove_path(&merge_head)?;
            let head_tree = head.map_or_else(|| get_empty_tree(private), |head| head.tree);
            private.to_thread_local().index_from_tree(&head_tree.0)?
        };
        let checked_out = read_index(git_dir.join("index"))?;
        for (entry, path) in index.entries_mut_with_paths() {
            let is_same_entry = |other: &&gix::index::Entry| (other.id, other.mode) == (entry.id, entry.mode);
            let matching = checked_out.entry_by_path(path).filter(is_same_entry);
            entry.stat = matching.filter(|_| entry.stage() == Stage::Unconflicted).map_or_default(|other| other.stat);
            if omitted_paths.binary_search_by(|omitted| omitted.as_bstr().cmp(path)).is_ok() {
                entry.flags.insert(Flags::SKIP_WORKTREE | Flags::EXTENDED);
            }
        }
        write_index(&index, &git_dir.join("index"))
    }
}

/// Writes only the entries, since the extensions of the user's index refer to files in the user's Git directory.
fn write_index(index: &State, path: &Path) -> Result<()> {
    let mut entries = State::new(index.object_hash());
    for entry in index.entries() {
        entries.dangerously_push_entry(entry.stat, entry.id, entry.flags, entry.mode, entry.path(index));
    }
    let mut bytes = Vec::new();
    let options = Options { extensions: Extensions::None, ..Options::default() };
    File::from_state(entries, path).write_to(&mut bytes, options)?;
    replace_file(path, &bytes)
}
