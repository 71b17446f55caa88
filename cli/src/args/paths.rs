//! Normalises the paths that Warble's flags name.

use std::path::{self, Component, Path, PathBuf};

/// A bare name is a file in the current directory if that file exists, and is otherwise left for a `PATH` search.
pub fn resolve_program(program: &Path) -> PathBuf {
    let is_path = program.is_file() || program.components().count() > 1;
    path::absolute(program).ok().filter(|_| is_path).unwrap_or_else(|| program.to_owned())
}

/// Removes each `..` that does not follow a symbolic link. A session's provenance includes its paths, so equivalent
/// paths must compare equal.
pub fn remove_parent_components(absolute: &Path) -> PathBuf {
    absolute.components().fold(PathBuf::new(), |mut path, component| {
        if component != Component::ParentDir || path.is_symlink() || !path.pop() {
            path.push(component);
        }
        path
    })
}
