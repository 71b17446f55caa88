//! Selects the untracked files and directories that are copied into a worktree.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::{BStr, BString, ByteSlice};
use gix::glob::pattern::{Case, Mode as PatternMode};
use gix::index::entry::Mode;
use gix::worktree::stack::state::ignore::Source;

use super::ProvisionSource;
use crate::error::IoResultExt;
use crate::indexed_directory::IndexedDirectory;
use crate::paths::{join_path, join_relative_path};
use crate::status_scan::StatusScan;
use crate::{Repository, Result};

const INCLUDE_FILE_NAME: &str = ".worktreeinclude";
/// Replaces a `CARGO_TARGET_DIR` outside the checkout, whose user may have no ignore rule for `target`.
pub(super) const CARGO_DIRECTORY_NAME: &str = ".codex-dw-target";
const PYTHON_PROJECT_FILE_NAMES: [&[u8]; 3] = [b"pyproject.toml", b"setup.py", b"setup.cfg"];

/// The absolute source of each path, which is relative to the root of the worktree.
pub(super) type Selection = BTreeMap<BString, PathBuf>;

/// The sorted paths of a worktree that are tracked or that `git add -A` would add. No copy overwrites them.
pub(super) struct SourceFiles<'a>(Vec<&'a BStr>);

impl<'a> SourceFiles<'a> {
    pub fn new(directory: &'a IndexedDirectory, scan: &'a StatusScan) -> Self {
        let tracked = directory.index.entries().iter().map(|entry| entry.path(&directory.index));
        let untracked = scan.untracked.iter().chain(&scan.nested_repositories).map(|path| path.as_bstr());
        let mut paths: Vec<_> = tracked.chain(untracked).collect();
        paths.sort();
        Self(paths)
    }

    pub fn has_python_project(&self) -> bool {
        self.contains_name(&PYTHON_PROJECT_FILE_NAMES)
    }

    fn contains_name(&self, file_names: &[&[u8]]) -> bool {
        self.0.iter().filter_map(|path| path.rsplit_str("/").next()).any(|name| file_names.contains(&name))
    }

    fn contains_file(&self, path: &BStr) -> bool {
        self.0.binary_search(&path).is_ok()
    }

    fn contains_directory(&self, path: &BStr) -> bool {
        let prefix = [path.as_bytes(), b"/"].concat();
        self.0
            .get(self.0.partition_point(|other| other.as_bytes() < &*prefix))
            .is_some_and(|next| next.starts_with(&prefix))
    }
}

/// `worktrees_directory` is never searched, because it may be inside the checkout.
pub(super) fn select_paths(
    repository: &Repository,
    source: &ProvisionSource,
    source_files: &SourceFiles,
    worktrees_directory: &Path,
) -> Result<Selection> {
    let mut selection = Selection::new();
    let root = &source.checkout_root;
    let include_patterns = read_include_patterns(&root.join(INCLUDE_FILE_NAME))?;
    if (include_patterns.is_some() || !source.has_setup) && root.is_dir() {
        let repo = Repository::open_checkout(root).as_ref().unwrap_or(repository).with_workdir(root)?;
        let empty_index = gix::index::State::new(repo.object_hash());
        let excludes = repo.excludes(&empty_index, None, Source::WorktreeThenIdMappingIfNotSkipped)?;
        let mut search = Search { root, source_files, worktrees_directory, include_patterns, excludes, selection };
        search.visit_directory(BStr::new(""), false)?;
        selection = search.selection;
    }
    select_project_files(&source.project_directory, BStr::new(""), source_files, &mut selection)?;
    let cargo_directory = BStr::new(CARGO_DIRECTORY_NAME);
    if source_files.contains_name(&[b"Cargo.toml"])
        && !source_files.contains_file(cargo_directory)
        && !source_files.contains_directory(cargo_directory)
    {
        // This source does not exist, so the directory is never a change, and every repair removes it.
        selection.insert(cargo_directory.to_owned(), source.project_directory.join(CARGO_DIRECTORY_NAME));
    }
    Ok(selection)
}

fn read_include_patterns(path: &Path) -> Result<Option<gix::ignore::Search>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.with_path(path)?,
    };
    let mut patterns = gix::ignore::Search::default();
    patterns.add_patterns_buffer(&bytes, path, None, Default::default()).with_path(path)?;
    Ok(Some(patterns))
}

/// The relative path of each child of `root/path` other than `.git`, and whether the child is a directory.
fn list_children(root: &Path, path: &BStr) -> Result<Vec<(BString, bool)>> {
    let directory = join_path(root, path);
    let children = match fs::read_dir(&directory) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            return Ok(Vec::new());
        }
        children => children.with_path(&directory)?,
    };
    let describe_child = |child: fs::DirEntry| {
        (join_relative_path(path, child.file_name().as_bytes()), child.file_type().is_ok_and(|kind| kind.is_dir()))
    };
    Ok(children.flatten().filter(|child| child.file_name() != ".git").map(describe_child).collect())
}

fn select_project_files(root: &Path, path: &BStr, source_files: &SourceFiles, selection: &mut Selection) -> Result<()> {
    for (child, is_directory) in list_children(root, path)? {
        if source_files.contains_file(child.as_ref()) {
            continue;
        }
        if is_directory {
            select_project_files(root, child.as_ref(), source_files, selection)?;
        } else if !source_files.contains_directory(child.as_ref()) {
            selection.insert(child.clone(), join_path(root, &child));
        }
    }
    Ok(())
}

struct Search<'a> {
    root: &'a Path,
    source_files: &'a SourceFiles<'a>,
    worktrees_directory: &'a Path,
    /// `None` selects `node_modules` and virtual environments in the directories that have source files.
    include_patterns: Option<gix::ignore::Search>,
    excludes: gix::AttributeStack<'a>,
    selection: Selection,
}

impl Search<'_> {
    /// `is_included` means that `path` or one of its ancestors matched.
    fn visit_directory(&mut self, path: &BStr, is_included: bool) -> Result<()> {
        for (child, is_directory) in list_children(self.root, path)? {
            let (child, source) = (child.as_bstr(), join_path(self.root, &child));
            if self.source_files.contains_file(child) || source == self.worktrees_directory {
                continue;
            }
            let is_included = is_included || self.matches_path(child, &source, is_directory);
            let has_source_files = self.source_files.contains_directory(child);
            if is_included && !has_source_files && self.is_ignored(child, &source, is_directory)? {
                self.selection.insert(child.to_owned(), source);
            } else if is_directory
                && (has_source_files || (is_included || self.may_match_below(child)) && !source.join(".git").exists())
            {
                self.visit_directory(child, is_included)?;
            }
        }
        Ok(())
    }

    fn matches_path(&self, path: &BStr, source: &Path, is_directory: bool) -> bool {
        match &self.include_patterns {
            Some(patterns) => patterns
                .pattern_matching_relative_path(path, Some(is_directory), Case::Sensitive)
                .is_some_and(|matched| !matched.pattern.is_negative()),
            None => source.ends_with("node_modules") || is_virtual_environment(source),
        }
    }

    /// Avoids listing a large ignored directory, such as `target`, for a pattern that is anchored elsewhere.
    fn may_match_below(&self, directory: &BStr) -> bool {
        let prefix = [directory.as_bytes(), b"/"].concat();
        let lists = self.include_patterns.iter().flat_map(|search| &search.patterns);
        let patterns = lists.flat_map(|list| &list.patterns).map(|mapping| &mapping.pattern);
        patterns.filter(|pattern| !pattern.is_negative()).any(|pattern| {
            let literal = &pattern.text[..pattern.first_wildcard_pos.unwrap_or(pattern.text.len())];
            let is_anchored =
                pattern.mode.contains(PatternMode::ABSOLUTE) || !pattern.mode.contains(PatternMode::NO_SUB_DIR);
            !is_anchored || literal.starts_with(&prefix) || pattern.has_wildcard() && prefix.starts_with(literal)
        })
    }

    /// A virtual environment may ignore its own contents with a `.gitignore` of `*`.
    fn is_ignored(&mut self, path: &BStr, source: &Path, is_directory: bool) -> Result<bool> {
        if is_directory && is_virtual_environment(source) {
            return self.is_ignored(join_relative_path(path, b"pyvenv.cfg").as_ref(), source, false);
        }
        Ok(self.excludes.at_entry(path, Some(if is_directory { Mode::DIR } else { Mode::FILE }))?.is_excluded())
    }
}

pub(super) fn is_virtual_environment(directory: &Path) -> bool {
    directory.join("pyvenv.cfg").is_file()
}
