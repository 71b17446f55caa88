//! Resolves a workflow reference, which is a path or the name of a saved workflow, to a file.

use std::path::{Path, PathBuf};

use dw_ir::message_format::format_suggestion;

use crate::provider::{FileType, SourceProvider};

/// The extensions of workflow files, in lookup order.
pub(crate) const EXTENSIONS: [&str; 6] = ["yaml", "yml", "json", "ts", "mts", "cts"];

/// The directory of a project's saved workflows, relative to the working directory.
pub const PROJECT_WORKFLOWS: &str = ".codex/dynamic-workflows";

/// A reference that matches no workflow.
#[derive(Debug, thiserror::Error)]
#[error("{kind}{}", suggestion.as_ref().map_or_default(|name| format!("; {}", format_suggestion(name))))]
pub struct FindError {
    /// How the reference was interpreted.
    pub kind: FindErrorKind,
    /// A similar reference that does match a workflow.
    pub suggestion: Option<String>,
}

/// Why a reference matches no workflow.
#[derive(Debug, thiserror::Error)]
pub enum FindErrorKind {
    /// The reference is the path of this directory.
    #[error("{} is a directory, not a workflow", .0.display())]
    IsDirectory(PathBuf),
    /// This reference has the syntax of neither a path nor a name.
    #[error("`{0}` is neither a path nor a workflow's name")]
    InvalidReference(String),
    /// The reference is this path, which does not exist.
    #[error("there is no file {}", .0.display())]
    NoSuchFile(PathBuf),
    /// No saved workflow has the name.
    #[error("there is no workflow `{name}` in {} or {}", directories[0].display(), directories[1].display())]
    NoSuchName {
        /// The reference.
        name: String,
        /// The project's directory and the user's directory.
        directories: [PathBuf; 2],
    },
}

/// Resolves `reference` as a path from the absolute `working_directory`, then as a name in [`PROJECT_WORKFLOWS`], then
/// as a name in `user_directory`.
pub fn find_workflow(
    files: &dyn SourceProvider,
    reference: &str,
    working_directory: &Path,
    user_directory: &Path,
) -> Result<PathBuf, FindError> {
    let path: PathBuf = working_directory.join(reference).components().collect();
    let may_be_path = reference.contains('/') || Path::new(reference).extension().is_some();
    if may_be_path && is_readable(files, &path) {
        return Ok(path);
    }
    let directories = [working_directory.join(PROJECT_WORKFLOWS), user_directory.to_owned()];
    let is_name = is_workflow_name(reference);
    if is_name
        && let Some(saved) = directories.iter().find_map(|directory| find_by_stem(files, &directory.join(reference)))
    {
        return Ok(saved);
    }
    let suggestion = suggest_reference(files, reference, working_directory, &directories);
    let kind = if may_be_path && files.get_file_type(&path) == Some(FileType::Directory) {
        FindErrorKind::IsDirectory(path)
    } else if !is_name && !may_be_path {
        FindErrorKind::InvalidReference(reference.to_owned())
    } else if !is_name || get_workflow_extension(&path).is_some() {
        FindErrorKind::NoSuchFile(path)
    } else {
        FindErrorKind::NoSuchName { name: reference.to_owned(), directories }
    };
    Err(FindError { kind, suggestion })
}

/// A name has no empty, `.` or `..` segment, so it cannot leave the directory in which it is looked up.
pub fn is_workflow_name(reference: &str) -> bool {
    reference.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
}

/// Returns the extension of `path` in lower case, or `None` if no frontend handles it.
pub fn get_workflow_extension(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    EXTENSIONS.into_iter().find(|known| extension.eq_ignore_ascii_case(known))
}

/// Returns the first existing file that is `stem` plus a workflow extension.
pub fn find_by_stem(files: &dyn SourceProvider, stem: &Path) -> Option<PathBuf> {
    EXTENSIONS.iter().map(|extension| stem.with_added_extension(extension)).find(|path| is_readable(files, path))
}

fn is_readable(files: &dyn SourceProvider, path: &Path) -> bool {
    matches!(files.get_file_type(path), Some(FileType::File | FileType::Stream))
}

/// Returns the saved name or the path that has the smallest edit distance from `reference`, if one is close.
fn suggest_reference(
    files: &dyn SourceProvider,
    reference: &str,
    working_directory: &Path,
    saved_directories: &[PathBuf],
) -> Option<String> {
    let (prefix, file_name) = reference.split_at(reference.rfind('/').map_or(0, |slash| slash + 1));
    let list_workflows = |base: &Path| {
        let mut names = files.list_directory(&base.join(prefix));
        names.retain(|name| get_workflow_extension(Path::new(name)).is_some());
        names.sort();
        names
    };
    let get_stem = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let saved_files = saved_directories.iter().flat_map(|directory| list_workflows(directory));
    let saved_names = saved_files.filter_map(|name| Some(name.rsplit_once('.')?.0.to_owned()));
    let candidates: Vec<_> = saved_names.chain(list_workflows(working_directory)).collect();
    let stems: Vec<_> = candidates.iter().map(|name| get_stem(name)).collect();
    let closest = dw_ir::find_closest_match(&get_stem(file_name), stems.iter().map(String::as_str))?;
    candidates.iter().find(|name| get_stem(name) == closest).map(|name| format!("{prefix}{name}"))
}
