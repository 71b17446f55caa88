//! Compares and writes trees and commits. No function here updates a ref or accesses a checkout.

use std::collections::BTreeSet;

use gix::ObjectId;
use gix::bstr::BString;
use gix::diff::tree::recorder::Change;
use gix::objs::TreeRefIter;
use gix::objs::tree::{EntryKind, EntryMode};

use crate::snapshot::SnapshotError;
use crate::{Error, Id, Repository, Result, Revision};

pub(super) const AUTHOR_NAME: &str = "Codex Dynamic Workflows";
pub(super) const AUTHOR_EMAIL: &str = "codex-dw@localhost";

/// A tree entry for a file, a symbolic link or a submodule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TreeLeaf {
    pub kind: EntryKind,
    pub id: ObjectId,
}

/// The change to one path. `None` means that the path is absent, so a rename is two differences.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Difference {
    pub path: BString,
    pub old: Option<TreeLeaf>,
    pub new: Option<TreeLeaf>,
}

/// The outcome of [`Repository::cherry_pick`].
pub(crate) enum CherryPick {
    Applied(Revision),
    /// The conflicting paths, sorted.
    Conflict(Vec<BString>),
}

impl Repository {
    pub(crate) fn find_revision(&self, commit: Id) -> Result<Revision> {
        Ok(Revision { commit, tree: Id(self.to_thread_local().find_commit(commit.0)?.tree_id()?.detach()) })
    }

    /// The first parent, or `None` for a root commit.
    pub(crate) fn find_parent(&self, commit: Id) -> Result<Option<Id>> {
        Ok(self.to_thread_local().find_commit(commit.0)?.parent_ids().next().map(|parent| Id(parent.detach())))
    }

    /// Whether codex-dw is the committer of `commit`.
    pub(crate) fn is_runner_commit(&self, commit: Id) -> Result<bool> {
        Ok(self.to_thread_local().find_commit(commit.0)?.committer()?.email == AUTHOR_EMAIL)
    }

    /// A failed lookup returns `true`, so that the later read reports the error. `false` would repeat a paid call.
    pub(crate) fn has_object(&self, object: Id) -> bool {
        self.to_thread_local().has_object(object.0).unwrap_or(true)
    }

    /// The paths of `tree` whose blobs are not in the object database, sorted.
    pub(crate) fn find_missing_blobs(&self, tree: Id) -> Result<Vec<BString>> {
        let repo = self.to_thread_local();
        let (index, mut paths) = (repo.index_from_tree(&tree.0)?, Vec::new());
        for entry in index.entries().iter().filter(|entry| !entry.mode.is_submodule()) {
            if !repo.has_object(entry.id)? {
                paths.push(entry.path(&index).to_owned());
            }
        }
        Ok(paths)
    }

    /// Fails if this is a partial clone that has not fetched every blob of `revision`.
    pub(crate) fn require_blobs(&self, revision: Revision) -> Result<()> {
        let missing_paths = if self.is_partial_clone() { self.find_missing_blobs(revision.tree)? } else { Vec::new() };
        match missing_paths.into_iter().next() {
            Some(path) => Err(SnapshotError::MissingBlob { path, commit: revision.commit }.into()),
            None => Ok(()),
        }
    }

    /// The differences between two trees, sorted by path.
    pub(crate) fn diff_trees(&self, old_tree: Id, new_tree: Id) -> Result<Vec<Difference>> {
        let repo = self.to_thread_local();
        let (old, new) = (repo.find_tree(old_tree.0)?, repo.find_tree(new_tree.0)?);
        let iter_entries = |data| TreeRefIter::from_bytes(data, repo.object_hash());
        let (state, mut recorder) = (gix::diff::tree::State::default(), gix::diff::tree::Recorder::default());
        gix::diff::tree(iter_entries(&old.data), iter_entries(&new.data), state, &repo.objects, &mut recorder)
            .map_err(gix::Error::from_error)?;
        let to_leaf = |mode: EntryMode, id| (!mode.is_tree()).then(|| TreeLeaf { kind: mode.kind(), id });
        let differences = recorder.records.into_iter().map(|change| match change {
            Change::Addition { entry_mode, oid, path, .. } => {
                Difference { path, old: None, new: to_leaf(entry_mode, oid) }
            }
            Change::Deletion { entry_mode, oid, path, .. } => {
                Difference { path, old: to_leaf(entry_mode, oid), new: None }
            }
            Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                Difference { path, old: to_leaf(previous_entry_mode, previous_oid), new: to_leaf(entry_mode, oid) }
            }
        });
        let mut differences: Vec<_> = differences.filter(|difference| difference.old != difference.new).collect();
        differences.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        Ok(differences)
    }

    /// The differences between the first parent of `commit` and `commit`. Empty for a root commit.
    pub(crate) fn diff_commit(&self, commit: Id) -> Result<Vec<Difference>> {
        let parent = self.find_parent(commit)?.unwrap_or(commit);
        self.diff_trees(self.find_revision(parent)?.tree, self.find_revision(commit)?.tree)
    }

    /// Writes a copy of `tree` in which each path of `differences` has its `new` value.
    pub(crate) fn edit_tree(&self, tree: Id, differences: &[Difference]) -> Result<Id> {
        let repo = self.to_thread_local();
        let mut editor = repo.edit_tree(tree.0)?;
        // Removals come first, since a file may have become a directory or the reverse.
        for removed in differences.iter().filter(|difference| difference.new.is_none()) {
            editor.remove(&removed.path)?;
        }
        for Difference { path, new, .. } in differences {
            if let Some(leaf) = new {
                editor.upsert(path, leaf.kind, leaf.id)?;
            }
        }
        match editor.write() {
            Err(error) if error.is_validation() => Err(Error::InvalidTree(error)),
            written => Ok(Id(written?.detach())),
        }
    }

    pub(crate) fn write_commit(&self, parent: Id, tree: Id, message: &str) -> Result<Revision> {
        self.write_commit_object(Some(parent), tree, message)
    }

    pub(crate) fn write_root_commit(&self, tree: Id, message: &str) -> Result<Revision> {
        self.write_commit_object(None, tree, message)
    }

    fn write_commit_object(&self, parent: Option<Id>, tree: Id, message: &str) -> Result<Revision> {
        let time = gix::date::Time::now_utc();
        let author = gix::actor::Signature { name: AUTHOR_NAME.into(), email: AUTHOR_EMAIL.into(), time };
        let commit = gix::objs::Commit {
            tree: tree.0,
            parents: parent.iter().map(|parent| parent.0).collect(),
            committer: author.clone(),
            author,
            encoding: None,
            message: format!("{message}\n").into(),
            extra_headers: Vec::new(),
        };
        Ok(Revision { commit: Id(self.to_thread_local().write_object(commit)?.detach()), tree })
    }

    /// Applies the change of `commit` to `onto`.
    ///
    /// File contents are never merged, so every blob in the result was verified. The copy keeps the timestamps of
    /// `commit`, so equal arguments give the same commit id.
    pub(crate) fn cherry_pick(&self, commit: Id, onto: Revision) -> Result<CherryPick> {
        if self.find_parent(commit)? == Some(onto.commit) {
            return self.find_revision(commit).map(CherryPick::Applied);
        }
        let expected = self.diff_commit(commit)?;
        let tree = self.edit_tree(onto.tree, &expected)?;
        let actual = self.diff_trees(onto.tree, tree)?;
        if actual != expected {
            let contains = |sorted: &[Difference], item: &Difference| {
                sorted.binary_search_by(|other| other.path.cmp(&item.path)).is_ok_and(|index| sorted[index] == *item)
            };
            let missing = expected.iter().filter(|difference| !contains(&actual, difference));
            let unexpected = actual.iter().filter(|difference| !contains(&expected, difference));
            let paths: BTreeSet<_> = missing.chain(unexpected).map(|difference| difference.path.clone()).collect();
            return Ok(CherryPick::Conflict(paths.into_iter().collect()));
        }
        let repo = self.to_thread_local();
        let mut copy = repo.find_commit(commit.0)?.decode()?.into_owned()?;
        (copy.tree, copy.parents) = (tree.0, [onto.commit.0].into());
        Ok(CherryPick::Applied(Revision { commit: Id(repo.write_object(copy)?.detach()), tree }))
    }
}
