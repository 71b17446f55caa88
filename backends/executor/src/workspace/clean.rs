//! Removes the worktrees and task branches of a run that is not executing.

use dw_git::{CleanMode, CleanReport, Repository, Workspace};
use dw_ir::Failure;
use dw_journal::Journal;

use crate::workspace::inputs::open_store;

/// Returns `None` if the run has never changed files. The integration branch is always kept.
pub fn clean_workspaces(journal: &Journal, mode: CleanMode) -> Result<Option<CleanReport>, Failure> {
    let state = journal.state();
    // A killed runner leaves its disposable worktrees. The store cannot be opened if the working directory is gone.
    if let Some(Ok(store)) = journal.find_directory().map(|directory| open_store(&state.settings, &directory))
        && mode != CleanMode::Preview
    {
        store.remove_worktrees()?;
    }
    let Some((git, worktree_root)) = state.git.as_ref().zip(journal.find_worktree_root()) else { return Ok(None) };
    if !git.common_dir.exists() {
        let mut report = CleanReport::default();
        report.clean_orphans(&worktree_root, mode)?;
        return Ok(Some(report));
    }
    let workspace = Workspace::new(Repository::open(&git.common_dir)?, &state.id, &worktree_root, git.baseline.base)?;
    Ok(Some(workspace.clean(&git.integration, mode)?))
}
