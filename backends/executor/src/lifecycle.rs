//! One execution of a run, from its `run.started` record to its final record.

use std::time::Duration;

use dw_agent::CancellationToken;
use dw_ir::{Call, Failure, Impact, NodePath};
use dw_journal::{Event, Journal, RunResult};
use dw_planner::{Operation, Plan};
use serde_json::Value;

use crate::context::PhaseContext;
use crate::error::{ExecutionError, Outcome};
use crate::execution::Execution;
use crate::interpreter::evaluator::Evaluator;
use crate::json::is_identical;
use crate::modes::effects::RealEffects;
use crate::preview::preview_execution;
use crate::services::Services;
use crate::workspace::inputs::RunInputs;

/// The interval at which the runner polls for a stop request and refreshes the views.
const TICK_INTERVAL: Duration = Duration::from_millis(100);

/// Executes `plan` from its start, reusing the results in `journal`, and records how the execution ended.
///
/// The future must run on a current-thread Tokio runtime, inside a `LocalSet`.
pub async fn execute_plan(plan: &Plan, journal: &mut Journal, services: &Services) -> Result<Value, Failure> {
    forward_records(journal, services);
    Execution::record_start(plan, journal);
    let cancel = services.cancel.child_token();
    let workflow = execute_and_finalize(plan, journal, services, &cancel);
    let outcome = tokio::select! {
        // A stop that was requested before the runner started must be seen before the first call.
        biased;
        never = supervise_run(journal, services, &cancel) => match never {},
        outcome = workflow => outcome,
    };
    let outcome = journal.check_writable().and(outcome);
    journal.append_event(None, None, create_final_event(journal, &outcome));
    journal.flush().and(outcome)
}

/// Records the snapshot of the next execution, which another process is about to start.
pub async fn record_snapshot(plan: &Plan, journal: &Journal) -> Result<(), Failure> {
    let number = journal.state().execution.number + 1;
    let inputs = RunInputs::capture(plan, journal, number, journal.find_directory()).await?;
    inputs.to_event().into_iter().for_each(|event| journal.append_event(None, None, event));
    Ok(())
}

/// Executes one `call` under the limits of `plan`, as if it were the only call of the phase `name`. Its prompt can read
/// `args` and `input`. Records no start or end of the run.
pub async fn execute_call(
    plan: &Plan,
    journal: &mut Journal,
    services: &Services,
    (name, call): (&str, &Call),
    args: Value,
    input: Value,
) -> Result<Value, Failure> {
    forward_records(journal, services);
    let inputs = RunInputs::default();
    let execution = Execution::new(plan, journal, services, &RealEffects, &inputs);
    let mut frame = execution.create_root_frame(args, services.cancel.clone()).with_input(input);
    (frame.context.path, frame.context.phase) = (NodePath::new(name).join_node(name), PhaseContext::from_name(name));
    execution.interpreter.evaluate_operation(&Operation::Call(Box::new(plan.plan_call(call))), &frame).await
}

fn forward_records(journal: &mut Journal, services: &Services) {
    let observer = services.observer.clone();
    journal.set_listener(move |record, state| observer.on_record(record, state));
}

async fn execute_and_finalize(
    plan: &Plan,
    journal: &Journal,
    services: &Services,
    cancel: &CancellationToken,
) -> Outcome {
    let number = journal.state().execution.number;
    let inputs = RunInputs::capture(plan, journal, number, journal.find_directory()).await?;
    let choice = cancel.run_until_cancelled(choose_stale_policy(plan, journal, services, &inputs)).await;
    choice.ok_or_else(Failure::cancelled)??;
    inputs.to_event().into_iter().for_each(|event| journal.append_event(None, None, event));
    let execution = Execution::new(plan, journal, services, &RealEffects, &inputs);
    let workspaces = &execution.interpreter.workspaces;
    let outcome = async {
        workspaces.remove_disposable_worktrees().await?;
        let result = execution.execute_workflow(cancel).await?;
        workspaces.finalize_branch().await.map(|()| result)
    };
    let outcome = outcome.await;
    workspaces.close_snapshot(cancel).await;
    outcome
}

/// If the execution could reuse a stale paid result, asks the user what to do before anything is spent.
async fn choose_stale_policy(
    plan: &Plan,
    journal: &Journal,
    services: &Services,
    inputs: &RunInputs,
) -> Result<(), Failure> {
    if inputs.changes.by_execution.is_empty() || inputs.changes.policy.get().is_some() {
        return Ok(());
    }
    let state = journal.state().clone();
    let stale = preview_execution(plan, Journal::from_state(state), inputs, services.scripts.clone()).await.stale;
    if stale.is_empty() {
        return Ok(());
    }
    let pause = ExecutionError::StaleResults(stale);
    let policy = services.observer.request_stale_policy(&pause.to_string()).await.ok_or(pause)?;
    inputs.changes.policy.set(Some(policy));
    Ok(())
}

/// Refreshes the views on each tick. Fires `cancel` on a stop request or a failed journal write.
async fn supervise_run(journal: &Journal, services: &Services, cancel: &CancellationToken) -> ! {
    let refresh_views = || {
        journal.refresh_views();
        services.observer.on_tick(&journal.state());
    };
    while !cancel.is_cancelled() {
        refresh_views();
        if journal.is_stop_requested() {
            break;
        }
        tokio::select! {
            () = tokio::time::sleep(TICK_INTERVAL) => {}
            () = cancel.cancelled() => {}
            // An answer that cannot be stored would be paid for twice.
            () = journal.wait_for_write_failure() => break,
        }
    }
    cancel.cancel();
    journal.append_event(None, None, Event::RunStopping);
    loop {
        refresh_views();
        tokio::time::sleep(TICK_INTERVAL).await;
    }
}

fn create_final_event(journal: &Journal, outcome: &Outcome) -> Event {
    match outcome {
        Ok(result) => Event::RunCompleted(
            match journal.state().outputs.iter().rfind(|(_, output)| is_identical(output, result)) {
                Some((phase, _)) => RunResult::ResultOf(phase.clone()),
                None => RunResult::Result(result.clone()),
            },
        ),
        Err(Failure { kind, message, .. }) => match kind.classify().impact {
            Impact::Pause(reason) => Event::RunStopped { error: message.clone(), stop_reason: Some(reason) },
            Impact::Cancellation => Event::RunStopped { error: Failure::cancelled().message, stop_reason: None },
            Impact::Recoverable | Impact::Abort => Event::RunFailed { error: message.clone() },
        },
    }
}
