//! Predicts a resume by executing the plan on a copy of the run's state, with no effects.

use std::path::Path;
use std::rc::Rc;

use dw_agent::{DryRunBackend, ScriptEngine};
use dw_ir::{Failure, ReadSet};
use dw_journal::{Event, Journal, RunState, Settings, Status};
use dw_planner::Plan;
use indexmap::IndexMap;
use serde::Serialize;

use crate::execution::Execution;
use crate::modes::effects::PreviewEffects;
use crate::results::reuse::RerunReason;
use crate::results::staleness::{FileChanges, ResultKind};
use crate::services::Services;
use crate::workspace::inputs::RunInputs;

/// What a resume would reuse and run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ResumePreview {
    /// The calls and commands whose stored results would be reused.
    pub reused: Vec<String>,
    /// The calls, commands and approvals that would certainly run, each with the reason.
    pub run: IndexMap<String, String>,
    /// The completed calls that follow work in `run`. Each is reused unless the new results change its request.
    pub undecided: Vec<String>,
    /// The paid results in `reused` or `undecided` whose files have changed, each with the reason. Unless this is empty,
    /// the resume waits for the user to choose a [`StalePolicy`](dw_journal::StalePolicy).
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub stale: IndexMap<String, String>,
}

/// Previews resuming the run `state`, which is stored in `run_directory`, with `plan` and `settings`, after invalidating
/// the results of the ids in `rerun`.
pub async fn preview_resume(
    plan: &Plan,
    run_directory: &Path,
    state: RunState,
    settings: Settings,
    rerun: Vec<String>,
    scripts: Option<Rc<dyn ScriptEngine>>,
) -> Result<ResumePreview, Failure> {
    let journal = Journal::from_state(state);
    journal.append_event(None, None, Event::RunResumed { settings: Box::new(settings), rerun });
    Execution::record_start(plan, &journal);
    let number = journal.state().execution.number;
    let inputs = RunInputs::capture(plan, &journal, number, Some(run_directory.to_owned())).await?;
    Ok(preview_execution(plan, journal, &inputs, scripts).await)
}

/// Previews the execution whose start is the last record of `journal`, which must be in memory.
pub(crate) async fn preview_execution(
    plan: &Plan,
    journal: Journal,
    inputs: &RunInputs,
    scripts: Option<Rc<dyn ScriptEngine>>,
) -> ResumePreview {
    // `PreviewEffects` refuses all work before it reaches the backend.
    let (services, effects) =
        (Services { scripts, ..Services::new(Rc::new(DryRunBackend)) }, PreviewEffects::default());
    let outcome = Execution::new(plan, &journal, &services, &effects, inputs).execute_workflow(&services.cancel).await;

    let state = journal.into_state();
    let mut preview = ResumePreview {
        reused: state.execution.reused.iter().cloned().collect(),
        run: effects.pending_work.take(),
        undecided: Vec::new(),
        stale: effects.stale_results.take(),
    };
    if outcome.is_err() {
        preview.add_unreached_calls(&state);
        preview.add_unreached_stale_results(&state, &inputs.changes);
    }
    preview
}

impl ResumePreview {
    fn add_unreached_calls(&mut self, state: &RunState) {
        let repairs = state.list_repair_calls();
        let completed = state.calls.values().filter(|call| call.progress.status == Status::Completed);
        for id in completed.map(|call| &call.id).filter(|id| !state.execution.reused.contains(*id)) {
            // An invalidated repair runs only if the new round before it is rejected.
            if state.rerun.contains(id) && !repairs.contains(id) {
                self.run.entry(id.clone()).or_insert_with(|| RerunReason::Invalidated.to_string());
            } else if !self.run.contains_key(id) {
                self.undecided.push(id.clone());
            }
        }
    }

    /// The preview cannot render the `reads` of work that it did not reach, so it uses the stored ones.
    fn add_unreached_stale_results(&mut self, state: &RunState, changes: &FileChanges) {
        if changes.policy.get().is_some() {
            return;
        }
        let calls = self.undecided.iter().map(|id| &state.calls[id]);
        let calls = calls.map(|call| (&call.id, call.execution_number, &call.read_patterns, ResultKind::Answer));
        let commands =
            state.commands.values().filter(|it| it.network_access && it.progress.status == Status::Completed);
        let commands = commands
            .filter(|it| !state.execution.reused.contains(&it.id) && !self.run.contains_key(&it.id))
            .map(|it| (&it.id, it.execution_number, &it.read_patterns, ResultKind::OnlineCommand));
        for (id, execution_number, reads, kind) in calls.chain(commands).filter(|(id, ..)| !state.rerun.contains(*id)) {
            let reads = reads.as_deref().and_then(ReadSet::from_patterns);
            let reason = changes.find_stale_reason(execution_number, reads.as_ref(), kind);
            self.stale.extend(reason.map(|reason| (id.clone(), reason.to_string())));
        }
    }
}
