//! Parallel branches and pipeline items. A failure cancels no sibling, because the siblings' calls are already paid for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use dw_ir::{Failure, OnError, SpannedValue, describe_value_kind};
use dw_journal::{Event, ItemCount};
use dw_planner::{ItemSource, Parallel, Pipeline, PlanNode, WorkspaceOwner};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::context::Context;
use crate::environment::{Environment, Item};
use crate::error::{ExecutionError, Locate, Outcome};
use crate::interpreter::condition::evaluate_condition;
use crate::interpreter::evaluator::{Evaluator, Frame};
use crate::modes::effects::EffectPolicy;
use crate::results::store::ResultStore;
use crate::writer::runner::WriterRunner;

#[derive(Clone, Copy)]
pub(super) struct FanOut<'a> {
    pub evaluator: &'a dyn Evaluator,
    pub results: ResultStore<'a>,
    pub effects: &'a dyn EffectPolicy,
    pub writers: &'a dyn WriterRunner,
}

impl FanOut<'_> {
    pub async fn run_parallel(self, parallel: &Parallel, frame: &Frame) -> Outcome {
        let outcomes = join_all(parallel.branches.iter().map(|branch| self.run_branch(branch, frame))).await;
        let outcomes = outcomes.into_iter().map(|it| self.apply_error_policy(it, parallel.on_error, &frame.context));
        let outputs = collect_outputs(outcomes)?;
        Ok(parallel.branches.iter().map(|branch| branch.name.to_string()).zip(outputs).collect())
    }

    /// Each lane takes the next item and runs its whole body. A lane stops at its first failure.
    pub async fn run_pipeline(self, pipeline: &Pipeline, frame: &Frame) -> Outcome {
        let context = &frame.context;
        let items = resolve_items(&pipeline.items, &context.values).with_location(&context.path)?;
        let keys = context.values.policy.assign_item_keys(pipeline, &items);
        let keys = keys.map_err(Failure::failed).with_location(&context.path)?;
        let (total, done) = (items.len(), Cell::new(0));
        // The journal has one item count for each phase, so a pipeline nested in a phase reports none.
        let is_phase = context.path.to_string() == context.phase.id;
        let record_progress = || {
            if is_phase {
                self.results.record_phase_event(context, Event::PhaseItems(ItemCount { done: done.get(), total }));
            }
        };
        record_progress();

        let queue = RefCell::new(items.into_iter().zip(keys).enumerate());
        let run_lane = async || {
            let mut outcomes = Vec::new();
            let take_next_item = || queue.borrow_mut().next();
            while let Some((index, (value, key))) = take_next_item() {
                let outcome = self.run_item(pipeline, Item { value: Rc::new(value), index }, &key, frame).await;
                let outcome = self.apply_error_policy(outcome, pipeline.on_error, context);
                let has_failed = outcome.is_err();
                outcomes.push((index, outcome));
                if has_failed && self.effects.stops_after_failure() {
                    break;
                }
                done.update(|done| done + 1);
                record_progress();
            }
            outcomes
        };
        let lanes = (0..total.min(pipeline.concurrency as usize)).map(|_| run_lane());
        let mut outcomes: Vec<_> = join_all(lanes).await.into_iter().flatten().collect();
        outcomes.sort_by_key(|(index, _)| *index);
        collect_outputs(outcomes.into_iter().map(|(_, outcome)| outcome)).map(Value::Array)
    }

    /// A skipped branch yields null.
    async fn run_branch(self, branch: &PlanNode, frame: &Frame) -> Outcome {
        let child = frame.enter_node(&branch.name);
        if !evaluate_condition(branch, &child.context.values).with_location(&child.context.path)? {
            return Ok(Value::Null);
        }
        self.evaluator.evaluate_operation(&branch.operation, &child).await
    }

    async fn run_item(self, pipeline: &Pipeline, item: Item, key: &str, frame: &Frame) -> Outcome {
        let (assignment, owner) = (pipeline.workspace.as_ref(), WorkspaceOwner::Item(key));
        let view = self.writers.enter_workspace(assignment, owner, &frame.context, &frame.view)?;
        let mut context = Context { path: frame.context.path.join_item(key), ..frame.context.clone() };
        context.values.input = Some(item.value.clone());
        context.values.item = Some(item);
        self.evaluator.evaluate_operation(&pipeline.body, &Frame { context, view }).await
    }

    /// Under `onError: continue`, wraps an output or a recoverable failure as `{ok, value, error}`.
    fn apply_error_policy(self, outcome: Outcome, on_error: OnError, context: &Context) -> Outcome {
        match (outcome, on_error) {
            (Ok(value), OnError::Continue) => Ok(json!({ "ok": true, "value": value, "error": null })),
            (Err(failure), OnError::Continue) if failure.is_recoverable() => {
                self.results.record_phase_event(context, Event::PhaseContinued { error: failure.message.clone() });
                Ok(json!({ "ok": false, "value": null, "error": failure.message }))
            }
            (outcome, OnError::Continue | OnError::Fail) => outcome,
        }
    }
}

fn resolve_items(source: &ItemSource, values: &Environment) -> Result<Vec<Value>, Failure> {
    Ok(match source {
        ItemSource::Literal(items) => items.iter().map(SpannedValue::to_value).collect(),
        ItemSource::Selector(selector) => match values.select_required(selector)?.into_owned() {
            Value::Array(items) => items,
            other => values.policy.coerce_to_items(&other).ok_or_else(|| ExecutionError::ItemsNotArray {
                selector: selector.to_string(),
                actual: describe_value_kind(&other),
            })?,
        },
    })
}

/// All outputs, or the most severe failure.
fn collect_outputs(outcomes: impl Iterator<Item = Outcome>) -> Result<Vec<Value>, Failure> {
    let mut failures = Vec::new();
    let outputs = outcomes.filter_map(|outcome| outcome.map_err(|failure| failures.push(failure)).ok()).collect();
    Failure::select_most_severe(failures).map_or(Ok(outputs), Err)
}
