//! Derives the paths and branch names of worktrees. Stored runs contain these names, so the derivation must not change.

use std::path::{Path, PathBuf};

use crate::Revision;

const MAX_SLUG_CHARS: usize = 36;
const KEY_HASH_DIGITS: usize = 10;

/// The path of a worktree relative to the run's worktree directory. It is also valid as the suffix of a ref name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WorktreeName(pub(crate) String);

impl WorktreeName {
    /// `tasks/SLUG-HASH`: the worktree of the writers that share `workspace_key`, which may be any string.
    pub fn task(workspace_key: &str) -> Self {
        let is_combining_mark = |character| ('\u{300}'..='\u{36f}').contains(&character);
        let unaccented = gix::utils::str::decompose(workspace_key.into()).replace(is_combining_mark, "");
        let words: Vec<_> = unaccented
            .split(|character: char| !character.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let mut slug = if words.is_empty() { "item".to_owned() } else { words.join("-").to_lowercase() };
        slug.truncate(MAX_SLUG_CHARS);
        let hash = blake3::hash(workspace_key.as_bytes()).to_hex();
        Self(format!("tasks/{}-{}", slug.trim_end_matches('-'), &hash[..KEY_HASH_DIGITS]))
    }

    /// `views/TREE`: the detached worktree in which read-only calls read the tree of `revision`.
    pub fn view(revision: Revision) -> Self {
        Self(format!("views/{}", revision.tree.to_short_hex()))
    }

    /// `integration`: the worktree with the result of the run. It is detached, so the user can check out the branch.
    pub fn integration() -> Self {
        Self("integration".to_owned())
    }

    /// The root of this worktree, given the `directory` that contains the run's worktrees.
    pub fn resolve_path(&self, directory: &Path) -> PathBuf {
        directory.join(&self.0)
    }

    /// The name of the task branch without `refs/heads/`, or `None` if this is not a task worktree.
    pub fn format_branch_name(&self, run_id: &str) -> Option<String> {
        self.0.starts_with("tasks/").then(|| format!("codex-dw/{run_id}/{}", self.0))
    }
}
