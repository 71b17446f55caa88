//! Gives a worktree the trust levels that the user's configuration gives the checkout.
//!
//! For a directory, Codex uses the first entry of `projects` that it finds among these: the directory, the root of its
//! working tree, and the main working tree of its repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::protocol::UserConfig;
use crate::sandbox::format_path;

/// Returns the trust level that applies in `directory`, such as `trusted`.
pub(crate) fn find_trust_level<'a>(user_config: &'a UserConfig, directory: &Path) -> Option<&'a str> {
    let root = find_working_tree_root(directory);
    let mut candidates = [directory.to_owned(), root.to_owned()].into_iter().chain(find_main_working_tree(root));
    candidates.find_map(|path| {
        let mut keys = path.canonicalize().into_iter().chain([path]);
        keys.find_map(|key| user_config.projects.get(key.to_str()?)?.trust_level.as_deref())
    })
}

/// Returns the directory of `checkout` that corresponds to `cwd`, which is in a worktree.
pub(crate) fn map_to_checkout(cwd: &Path, checkout: &Path) -> PathBuf {
    let depth = find_working_tree_root(cwd).components().count();
    checkout.components().chain(cwd.components().skip(depth)).collect()
}

/// Returns, for each directory from the worktree's root to `cwd`, the trust level of its counterpart in `checkout`.
pub(crate) fn map_trust_levels(user_config: &UserConfig, cwd: &Path, checkout: &Path) -> BTreeMap<String, String> {
    let root = find_working_tree_root(cwd);
    let map_directory = |directory: &Path| {
        let trust_level = find_trust_level(user_config, &map_to_checkout(directory, checkout))?;
        Some((format_path(directory), trust_level.to_owned()))
    };
    cwd.ancestors().take_while(|directory| directory.starts_with(root)).filter_map(map_directory).collect()
}

/// Returns `directory` itself if it is outside Git.
fn find_working_tree_root(directory: &Path) -> &Path {
    let is_root = |ancestor: &&Path| ancestor.join(".git").is_file() || ancestor.join(".git/HEAD").exists();
    directory.ancestors().find(is_root).unwrap_or(directory)
}

/// Returns `None` unless `root` is a linked worktree that a repository with a main working tree has registered.
fn find_main_working_tree(root: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(root.join(".git")).ok()?;
    let git_directory = root.join(link.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let backlink = git_directory.join(fs::read_to_string(git_directory.join("gitdir")).ok()?.trim());
    let is_registered = backlink.canonicalize().ok()? == root.join(".git").canonicalize().ok()?
        && git_directory.parent()?.ends_with(".git/worktrees");
    git_directory.ancestors().nth(3).filter(|_| is_registered).map(Path::to_owned)
}
