//! A writer's change before and after verification.
//!
//! A [`Candidate`] changes only paths that its writer owns. The commit of a [`Verified`] has exactly the candidate's tree.

use dw_ir::Ownership;
use serde::{Deserialize, Serialize};

use crate::{Checkout, Error, Id, Result, Revision};

/// A snapshot of a worktree in which every changed path matches the writer's ownership globs.
#[derive(Clone, Debug)]
pub struct Candidate {
    parent: Revision,
    tree: Id,
    paths: Vec<String>,
}

/// An accepted candidate and its commit, to which no ref need point yet. Journals store this type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verified {
    #[serde(rename = "call")]
    call_id: String,
    #[serde(rename = "unit")]
    workspace_key: String,
    commit: Option<Id>,
    paths: Vec<String>,
}

impl Candidate {
    /// Snapshots `checkout` as a change to `parent`. Commits that the worker made count as uncommitted edits.
    ///
    /// A new file is left out if the ignore rules of `parent` match it, or if those in the worktree do.
    pub fn capture(checkout: &mut Checkout, parent: Revision, ownership: &Ownership) -> Result<Self> {
        checkout.reset_head(parent)?;
        let tree = checkout.snapshot_tree().map_err(|error| {
            if let Error::File { path, source } = error {
                Error::UnreadableCandidateFile { path, source }
            } else {
                error
            }
        })?;
        let differences = checkout.repository().diff_trees(parent.tree, tree)?;
        let paths = differences.iter().map(|difference| &difference.path);
        let unowned_paths: Vec<_> = paths.clone().filter(|path| !ownership.allows(path)).cloned().collect();
        if !unowned_paths.is_empty() {
            return Err(Error::OutsideOwnership { paths: unowned_paths, globs: ownership.globs().to_vec() });
        }
        Ok(Self { parent, tree, paths: paths.map(ToString::to_string).collect() })
    }

    /// Returns this candidate with the modifications that `checkout` has to those of its files that `ownership` allows.
    /// Reverts every other change to a file that is not ignored, including additions and deletions.
    pub fn amend(&self, checkout: &mut Checkout, ownership: &Ownership) -> Result<Self> {
        let tree = checkout.restore_tree(self.tree, &|path| ownership.allows(path))?;
        let differences = checkout.repository().diff_trees(self.parent.tree, tree)?;
        Ok(Self { parent: self.parent, tree, paths: differences.iter().map(|it| it.path.to_string()).collect() })
    }

    /// The complete tree, including unchanged files. No ref protects it from garbage collection.
    pub fn tree(&self) -> Id {
        self.tree
    }

    /// The changed paths, sorted. A rename contributes its old and its new path.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// Writes the commit of a candidate that its verifier accepted.
    ///
    /// Fails with [`Error::WorktreeChanged`] if `checkout` no longer contains the candidate, since the verifier may then
    /// have read other files.
    pub fn commit(self, checkout: &mut Checkout, call_id: &str, workspace_key: &str) -> Result<Verified> {
        checkout.require_tree(self.tree, "during verification")?;
        let commit = match self.paths.is_empty() {
            true => None,
            false => Some(checkout.workspace().write_commit(self.parent, self.tree, call_id)?.commit),
        };
        Ok(Verified { call_id: call_id.to_owned(), workspace_key: workspace_key.to_owned(), commit, paths: self.paths })
    }
}

impl Verified {
    /// An empty change of the same call. Integrating it removes this change from the integration branch.
    pub fn to_empty_change(&self) -> Self {
        Self { commit: None, paths: Vec::new(), ..self.clone() }
    }

    /// The writer that made the change. The integration branch has at most one change for each call id.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The argument of [`WorktreeName::task`](crate::WorktreeName::task) that names the change's task branch.
    pub fn workspace_key(&self) -> &str {
        &self.workspace_key
    }

    /// `None` if the writer changed nothing.
    pub fn commit(&self) -> Option<Id> {
        self.commit
    }

    /// The same as [`Candidate::paths`].
    pub fn paths(&self) -> &[String] {
        &self.paths
    }
}
