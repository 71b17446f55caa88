//! Prints the summary and the result of a run that has ended, and the command that continues it.

use anyhow::bail;
use dw_ir::{Failure, FailureKind, PauseReason, Profile};
use dw_journal::{CallRecord, RunState, Status, Summary};
use dw_planner::Plan;
use dw_runner::FinishedRun;
use serde::Serialize;
use serde_json::Value;

use crate::error::{Exit, Result};
use crate::render::disclosure::{Disclosure, DisclosureFields, format_disclosure};
use crate::render::{summary, terminal};

#[derive(Serialize)]
struct JsonOutcome<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    disclosure: Option<DisclosureFields>,
}

/// Returns an error for a run that failed or was cancelled.
pub fn print_outcome(run: &FinishedRun, as_json: bool, disclosure: Option<&Disclosure>) -> Result<Exit> {
    let FinishedRun { plan, state, outcome } = run;
    let (summary, id) = (state.summarize(), &state.id);
    let result = outcome.as_ref().ok();
    let has_failed = outcome.as_ref().is_err_and(|failure| !matches!(failure.kind, FailureKind::Paused(_)));
    let disclosure = disclosure.map(|disclosure| disclosure.describe_outcome(state));
    if let Some(fields) = disclosure.as_ref().filter(|_| !as_json) {
        terminal::print_line(&format!("{}\n", format_disclosure(fields)))?;
    }
    if as_json {
        terminal::print_json(&JsonOutcome { summary: &summary, result, disclosure })?;
    } else if !has_failed {
        terminal::print_line(&summary::format_summary(&summary))?;
        result.map(terminal::print_json).transpose()?;
    } else if let Some(change) = summary::describe_checkout_change(&summary) {
        terminal::print_error(&format!("checkout: {change}"));
    }
    let Err(failure) = outcome else { return Ok(Exit::Done) };
    let resume = format!("codex-dw resume {id}");
    match failure.kind {
        FailureKind::Paused(reason) => {
            let message =
                format!("codex-dw: run {id} paused: {failure}\n{}", suggest_after_pause(reason, plan, state, &resume));
            terminal::print_stderr(&terminal::escape_control_characters(&message));
            Ok(Exit::Paused)
        }
        FailureKind::Cancelled => bail!("run {id} stopped\nTo go on: {resume}"),
        _ if summary.dry_run => {
            bail!("dry run {id} failed: {failure}\nIts answers were made up, and hold only what their schemas declare.")
        }
        _ => bail!(
            "run {id} failed: {failure}\nFinished calls are kept. {}",
            suggest_after_failure(failure, state, &resume)
        ),
    }
}

/// After a failure of the workflow itself, an unchanged resume helps only if it asks a model again.
fn suggest_after_failure(failure: &Failure, state: &RunState, resume: &str) -> String {
    let has_failed_command = state.commands.values().any(|command| command.progress.status == Status::Failed);
    // A writer whose candidate has no verdict met a fault of the environment, which a resume would meet again.
    let is_asked_again = |call: &CallRecord| {
        let has_no_verdict = call.change.as_ref().is_some_and(|it| it.candidate_hash.is_some() && it.verdict.is_none());
        call.progress.status == Status::Failed && !(has_failed_command && has_no_verdict)
    };
    if failure.kind != FailureKind::Failed || state.calls.values().any(is_asked_again) {
        format!("To go on: {resume}")
    } else if has_failed_command && state.settings.base.is_some() {
        format!("Correct the workflow or the environment, then: {resume}\nOnly a new run sees a change to your files")
    } else if has_failed_command {
        format!("Correct the cause, then: {resume}")
    } else if let Some((gate, _)) = state.approvals.iter().rfind(|(_, gate)| gate.approved == Some(false)) {
        format!("To approve after all: codex-dw approve {} {gate} && {resume}", state.id)
    } else {
        format!("Correct the workflow, then: {resume}\nOr ask again: {resume} --rerun <call or phase>")
    }
}

fn suggest_after_pause(reason: PauseReason, plan: &Plan, state: &RunState, resume: &str) -> String {
    let limits = plan.limits();
    match reason {
        PauseReason::UsageLimit => format!("Once the limit has reset: {resume}"),
        PauseReason::Login => format!("Run `codex login`, then: {resume}"),
        PauseReason::TokenBudget => {
            format!("To go on: {resume} --max-tokens {}", state.usage.total_tokens().saturating_mul(2))
        }
        PauseReason::CallBudget if limits.max_agents < limits.profile.max_agents() => {
            format!("Raise `runtime.maxAgents` in {}, then: {resume}", state.settings.workflow.path.display())
        }
        PauseReason::CallBudget => match Profile::ALL.into_iter().find(|profile| *profile > limits.profile) {
            Some(larger) if plan.workflow().runtime.max_agents.is_some() => {
                format!("Raise or remove `runtime.maxAgents`, then: {resume} --profile {}", larger.name())
            }
            Some(larger) => format!("To go on: {resume} --profile {}", larger.name()),
            None => "No profile allows more calls; split the rest of the work into another run.".to_owned(),
        },
        PauseReason::CheckoutChanged => {
            format!("To ask again: {resume} --refresh\nTo keep the answers: {resume} --allow-drift")
        }
        PauseReason::Approval => {
            let gate = state.execution.gates.first().map_or("<phase>", String::as_str);
            format!(
                "To go on: codex-dw approve {0} {gate} && {resume}\nTo refuse: codex-dw reject {0} {gate}",
                state.id
            )
        }
    }
}
