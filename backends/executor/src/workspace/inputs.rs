//! Captures the files that one execution sees, and compares them with those of the run's earlier executions.

use std::cell::{Cell, LazyCell};
use std::path::{Path, PathBuf};

use dw_git::ScanMode;
use dw_git::snapshot::{ChangedPaths, Snapshot, SnapshotStore};
use dw_ir::{Failure, Op, Tools};
use dw_journal::{Event, ExecutionInputs, InputHistory, Journal, Settings, StalePolicy};
use dw_planner::Plan;

use crate::results::staleness::{FileChange, FileChanges};
use crate::workspace::blocking::run_blocking;

/// The default is that of an execution that reads no file or is not stored: it has no snapshot, and nothing is stale.
#[derive(Default)]
pub(crate) struct RunInputs {
    pub snapshot: Option<StoredSnapshot>,
    pub changes: FileChanges,
}

/// A snapshot, and the store that has its objects.
#[derive(Clone)]
pub(crate) struct StoredSnapshot {
    pub store: SnapshotStore,
    pub snapshot: Snapshot,
    /// The checkout at the start of the execution, if `--base` selected other files.
    pub other_checkout: Option<Snapshot>,
}

impl RunInputs {
    /// Captures the inputs of execution `number` of the run in `journal`, which is stored in `run_directory`.
    pub async fn capture(
        plan: &Plan,
        journal: &Journal,
        number: u32,
        run_directory: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        let (settings, history) = (journal.state().settings.clone(), journal.state().inputs.clone());
        let has_branch = journal.state().git.is_some();
        let Some(run_directory) = run_directory.filter(|_| !settings.is_dry() && reads_files(plan)) else {
            return Ok(Self::default());
        };
        run_blocking(move || -> Result<_, Failure> {
            let store = open_store(&settings, &run_directory)?;
            let snapshot = capture_snapshot(&store, &settings, &history, number)?;
            let changes = compare_executions(&store, &snapshot, &settings, &history, has_branch)?;
            let has_explicit_base = settings.base.is_some_and(|base| base.is_explicit);
            let is_other_checkout = has_explicit_base && store.create_monitor(&snapshot).has_changed(ScanMode::Full)?;
            let other_checkout = is_other_checkout.then(|| store.capture_checkout()).transpose()?;
            Ok(Self { snapshot: Some(StoredSnapshot { store, snapshot, other_checkout }), changes })
        })
        .await
    }

    /// The record of these inputs, if there is a snapshot.
    pub fn to_event(&self) -> Option<Event> {
        let snapshot = Box::new(self.snapshot.as_ref()?.snapshot.clone());
        Some(Event::RunSnapshot { snapshot, stale_policy: self.changes.policy.get() })
    }
}

pub(super) fn open_store(settings: &Settings, run_directory: &Path) -> Result<SnapshotStore, Failure> {
    // A snapshot of the checkout has the imports and the arguments file, because a command can read them too.
    let mut exempt_paths = match settings.base {
        Some(_) => settings.list_exempt_paths(),
        None => settings.output_paths.iter().chain([&settings.workflow.path]).cloned().collect(),
    };
    exempt_paths.extend(run_directory.parent().map(Path::to_owned));
    Ok(SnapshotStore::open(&settings.working_directory, &run_directory.join("snapshots"), &exempt_paths)?)
}

/// A call whose tools are an allowlist has no access to files.
fn reads_files(plan: &Plan) -> bool {
    let reads_files = |op: &Op| match op {
        Op::Call(call) => call.permissions.tools == Tools::Inherited,
        op => matches!(op, Op::Mutate(_) | Op::Command(_) | Op::Script(_)),
    };
    plan.workflow().body.nodes().any(|phase| phase.contains(reads_files))
}

fn iter_snapshots(history: &InputHistory) -> impl DoubleEndedIterator<Item = (u32, &Snapshot, Option<StalePolicy>)> {
    history.iter().filter_map(|(number, inputs)| match inputs {
        ExecutionInputs::Snapshot(snapshot, policy) => Some((*number, &**snapshot, *policy)),
        ExecutionInputs::StatusHash(_) => None,
    })
}

/// A run with a base keeps its snapshot of that base, and so its ignored instructions and configuration. The snapshot of
/// a detached execution is captured by the process that starts it.
fn capture_snapshot(
    store: &SnapshotStore,
    settings: &Settings,
    history: &InputHistory,
    number: u32,
) -> Result<Snapshot, Failure> {
    let base = settings.base.as_ref().map(|base| base.baseline.base);
    Ok(match (iter_snapshots(history).next_back(), base) {
        (Some((recorded_for, latest, _)), _) if recorded_for == number => latest.clone(),
        (Some((_, latest, _)), Some(base)) if (latest.head(), latest.tree()) == (Some(base), base.tree) => {
            latest.clone()
        }
        (_, Some(base)) => store.capture_revision(base)?,
        (_, None) => store.capture_checkout()?,
    })
}

/// `has_branch` means that the run has an integration branch, which for release 0.3.0 was the only record of a base.
fn compare_executions(
    store: &SnapshotStore,
    current: &Snapshot,
    settings: &Settings,
    history: &InputHistory,
    has_branch: bool,
) -> Result<FileChanges, Failure> {
    let status_hash =
        LazyCell::new(|| dw_git::hash_checkout_status(&settings.working_directory, &settings.list_definition_files()));
    let mut changes = FileChanges::default();
    for (number, inputs) in history {
        let change = match inputs {
            ExecutionInputs::Snapshot(earlier, _) => {
                let has_head_moved = earlier.head() != current.head();
                let has_git_state_changed = !earlier.has_same_git_state(current);
                match store.list_changed_paths(earlier, current)? {
                    ChangedPaths::Listed(paths) if paths.is_empty() && !has_head_moved && !has_git_state_changed => {
                        continue;
                    }
                    ChangedPaths::Listed(paths) => {
                        let (definition_paths, paths) = store.partition_paths(paths, &settings.list_definition_files());
                        FileChange::Known { paths, definition_paths, has_head_moved, has_git_state_changed }
                    }
                    ChangedPaths::Unknown => FileChange::Unknown,
                }
            }
            ExecutionInputs::StatusHash(earlier) => {
                if has_branch || status_hash.as_ref().is_none_or(|current| current == earlier) {
                    continue;
                }
                FileChange::Unknown
            }
        };
        changes.by_execution.insert(*number, change);
    }
    // A choice holds until the files change again, so that a resume that is interrupted can simply be resumed.
    let has_same_files = |number: &u32| match changes.by_execution.get(number) {
        Some(FileChange::Known { paths, .. }) => paths.is_empty(),
        change => change.is_none(),
    };
    let latest = iter_snapshots(history).next_back().filter(|(number, ..)| has_same_files(number));
    let policy = settings.stale_policy.or(latest.and_then(|(_, _, policy)| policy));
    changes.policy = Cell::new(policy.or(settings.allow_drift.then_some(StalePolicy::Keep)));
    Ok(changes)
}
