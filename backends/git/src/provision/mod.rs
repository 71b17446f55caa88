//! Supplies the files of a worktree that a checkout of its tree does not contain.
//!
//! Everything is read from the local disk, and no configured program runs. In order:
//! 1. The contents of filtered files, and submodules.
//! 2. The ignored Codex configuration and instructions.
//! 3. The ignored files that `.worktreeinclude` lists, or else the installed dependencies.
//!
//! The files of steps 2 and 3 are the *provisioned paths*. No scan of the worktree reports them.

mod filtered_files;
mod mirror;
mod python_overlay;
mod quoting;
mod relocation;
mod selection;
mod state;
mod submodules;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use gix::bstr::BString;

use self::mirror::Mirror;
use self::relocation::Relocation;
use self::selection::{SourceFiles, select_paths};
pub(crate) use self::state::ProvisionState;
pub(crate) use self::submodules::omit_clean_submodules;
use crate::indexed_directory::IndexedDirectory;
use crate::paths::remove_except;
use crate::status_scan::StatusScan;
use crate::{Checkout, Marker, Repository, Result};

/// Where the files that are not in a worktree's tree come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProvisionSource {
    /// The absolute path of the user's checkout, which may be outside Git.
    pub checkout_root: PathBuf,
    /// Contains the ignored Codex configuration and instructions, at their paths relative to the root. It may not exist.
    pub project_directory: PathBuf,
    /// Whether the workflow has `runtime.setup`, in which case only `.worktreeinclude` selects dependencies.
    pub has_setup: bool,
}

impl Checkout {
    /// Completes the worktree after a check-out. Idempotent: unless the check-out removed the ignored files, it leaves
    /// the provisioned paths as `runtime.setup` or a worker left them.
    pub fn provision(&mut self, source: &ProvisionSource) -> Result<()> {
        let (repository, state) = (self.repository().clone(), self.get_provision_state());
        let staging_path = get_staging_path(self.path());
        let directory = self.get_directory_mut();
        complete_tracked_files(&repository, directory, &source.checkout_root, &staging_path)?;
        if !state.is_complete(source) {
            submodules::remove_ignored_files(directory)?;
            let scan = directory.scan_status(&repository)?;
            self.copy_provisioned_paths(source, &scan)?;
        }
        Ok(())
    }

    /// Leaves only the files of [`Self::snapshot_tree`] and what [`Self::provision`] supplies, and removes
    /// [`Marker::Setup`]. Returns the paths that it removed or restored, sorted. A directory represents its contents.
    pub fn restore_ignored_files(&mut self, source: &ProvisionSource) -> Result<Vec<String>> {
        self.remove_marker(Marker::Setup)?;
        let staging_path = get_staging_path(self.path());
        let (repository, directory) = (self.repository().clone(), self.get_directory_mut());
        let scan = directory.scan_status(&repository)?;
        let mut changed_paths = remove_uncommittable_files(directory, &scan)?;
        complete_tracked_files(&repository, directory, &source.checkout_root, &staging_path)?;
        changed_paths.extend(submodules::remove_ignored_files(directory)?);
        changed_paths.extend(self.copy_provisioned_paths(source, &scan)?);
        Ok(changed_paths.iter().map(ToString::to_string).collect())
    }

    /// [`Self::build_variables_from`] for the environment of this process.
    pub fn build_variables(&self, source: &ProvisionSource) -> Result<BTreeMap<String, String>> {
        let environment =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        self.build_variables_from(source, &environment.collect())
    }

    /// The overrides of `environment` with which a process in this provisioned worktree loads no code from the checkout.
    ///
    /// `GIT_CONFIG_PARAMETERS` is not an override: it has only the settings to append to the inherited ones.
    ///
    /// The result depends on which directories exist, so it must be computed again after `runtime.setup`. In a
    /// Python project, this creates an overlay of each active virtual environment that is outside the worktree.
    pub fn build_variables_from(
        &self,
        source: &ProvisionSource,
        environment: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>> {
        variables::build_variables(
            &Relocation::new(&source.checkout_root, self.path()),
            &self.get_provision_state(),
            environment,
        )
    }

    /// Makes the provisioned paths equal to their sources. Returns those that differed.
    fn copy_provisioned_paths(&mut self, source: &ProvisionSource, scan: &StatusScan) -> Result<BTreeSet<BString>> {
        let (repository, state) = (self.repository().clone(), self.get_provision_state());
        let worktrees_directory = self.workspace().directory().to_owned();
        let directory = self.get_directory_mut();
        state.mark_incomplete()?;
        let source_files = SourceFiles::new(directory, scan);
        let selection = select_paths(&repository, source, &source_files, &worktrees_directory)?;
        state.write_python_hook(source_files.has_python_project())?;

        let selected_paths: BTreeSet<_> = selection.keys().cloned().collect();
        let mut changed_paths = BTreeSet::new();
        for obsolete in directory.provisioned_paths.difference(&selected_paths) {
            changed_paths.extend(remove_except(&directory.root, obsolete.as_ref(), &selected_paths)?);
        }
        // The paths are recorded first, so that the files of an interrupted copy do not count as changes.
        state.write_paths(&selected_paths, &repository)?;
        directory.provisioned_paths = selected_paths;

        let relocation = Relocation::new(&source.checkout_root, &directory.root);
        let mirror = Mirror::new(&relocation, &worktrees_directory, state.read_fingerprints());
        let outcome = mirror.copy_paths(&selection)?;
        if !outcome.changed_paths.is_empty() {
            state.write_fingerprints(&outcome.fingerprints)?;
        }
        changed_paths.extend(outcome.changed_paths);
        state.mark_complete(source).map(|()| changed_paths)
    }
}

/// Supplies the filtered files and submodules of `directory`, whose counterpart in the checkout is `source_root`.
pub(crate) fn complete_tracked_files(
    repository: &Repository,
    directory: &mut IndexedDirectory,
    source_root: &Path,
    staging_path: &Path,
) -> Result<()> {
    filtered_files::write_filtered_files(repository, directory, source_root, staging_path)?;
    submodules::populate_submodules(directory, source_root, staging_path)
}

/// A path outside the worktree, on the same file system. A file or directory is written there and then renamed, so an
/// interrupted write does not count as an edit.
pub(crate) fn get_staging_path(worktree_root: &Path) -> PathBuf {
    worktree_root.with_added_extension("staging")
}

/// Removes the ignored files, empty directories and special files that are not provisioned, and returns their paths.
fn remove_uncommittable_files(directory: &IndexedDirectory, scan: &StatusScan) -> Result<BTreeSet<BString>> {
    let untracked = scan.untracked.iter().chain(&scan.nested_repositories);
    let preserved = untracked.chain(&directory.provisioned_paths).cloned().collect();
    let mut removed_paths = BTreeSet::new();
    for path in &scan.untracked_roots {
        removed_paths.extend(remove_except(&directory.root, path.as_ref(), &preserved)?);
    }
    for entry_index in &scan.missing {
        directory.remove_empty_ancestors(&directory.get_entry_path(*entry_index).to_owned());
    }
    Ok(removed_paths)
}
