//! Runs a graph of phases. A phase starts when all of its incoming edges are satisfied.
//!
//! After a failure no further phase starts, and running phases finish. A failure that a recovery phase covers is not
//! reported: it is stored in place of the phase's output, and the graph continues.

use std::rc::Rc;

use dw_ir::{Edge, Failure};
use dw_journal::Event;
use dw_planner::{Operation, PhaseGraph, PlanNode, PlanPhase, RecoveryRule};
use futures::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;

use crate::context::{Context, PhaseContext};
use crate::environment::{Environment, PhaseOutputs};
use crate::error::{Locate, Outcome};
use crate::interpreter::condition::evaluate_condition;
use crate::interpreter::evaluator::{Evaluator, Frame};
use crate::json::is_identical;
use crate::modes::effects::EffectPolicy;
use crate::results::store::ResultStore;
use crate::workspace::manager::WorkspaceManager;

#[derive(Clone, Copy)]
pub(super) struct PhaseScheduler<'a, 'run> {
    pub evaluator: &'a dyn Evaluator,
    pub results: ResultStore<'a>,
    pub effects: &'a dyn EffectPolicy,
    pub workspaces: &'a WorkspaceManager<'run>,
}

impl PhaseScheduler<'_, '_> {
    pub async fn run_graph(self, graph: &PhaseGraph, frame: &Frame) -> Outcome {
        let (phases, mut context) = (&graph.phases, frame.context.clone());
        context.values.outputs = Rc::new(PhaseOutputs::new(graph.scope.clone()));
        context.values.phase_index = phases.len();
        let start_phase = |index: usize| {
            let context = create_phase_context(&context, &phases[index], index);
            async move { (index, self.run_phase(&phases[index].node, context).await) }
        };

        let mut unmet_counts: Vec<_> = phases.iter().map(|phase| phase.dependency_count).collect();
        let mut running: FuturesUnordered<_> =
            (0..phases.len()).filter(|index| unmet_counts[*index] == 0).map(start_phase).collect();
        let mut failures = Vec::new();
        while let Some((index, outcome)) = running.next().await {
            let is_recovered =
                |failure: &Failure| phases[index].recoveries.iter().any(|it| it.covers_failure(failure.kind));
            let has_outcome = outcome.as_ref().err().is_none_or(is_recovered);
            match outcome {
                Err(failure) if !has_outcome => failures.push((index, failure)),
                outcome => context.values.outputs.set_outcome(index, outcome),
            }
            if !failures.is_empty() && self.effects.stops_after_failure() {
                continue;
            }
            // A phase that reads a missing output never starts.
            for (target, _) in phases[index].dependents.iter().filter(|(_, edge)| has_outcome || *edge == Edge::Order) {
                unmet_counts[*target] -= 1;
                if unmet_counts[*target] == 0 {
                    running.push(start_phase(*target));
                }
            }
        }

        failures.sort_by_key(|(index, _)| *index);
        match (Failure::select_most_severe(failures.into_iter().map(|(_, failure)| failure)), &graph.result) {
            (Some(failure), _) => Err(failure),
            (None, Some(result)) => Ok(context.values.select_required(result).with_location("result")?.into_owned()),
            (None, None) => Ok(get_previous_output(&context.values)),
        }
    }

    async fn run_phase(self, phase: &PlanNode, context: Context) -> Outcome {
        // A script records its own phases, and resolves a view for each of its requests.
        if let Operation::Script(_) = phase.operation {
            return self
                .evaluator
                .evaluate_operation(&phase.operation, &Frame { context, view: Default::default() })
                .await;
        }
        if context.cancel.is_cancelled() {
            return Err(Failure::cancelled());
        }
        let record_event = |event| self.results.record_phase_event(&context, event);
        if let Operation::Recover(recovery) = &phase.operation
            && context.values.outputs.get_failure(recovery.target).is_none()
        {
            record_event(Event::PhaseSkipped);
            return Ok(get_previous_output(&context.values));
        }
        let outcome = match evaluate_condition(phase, &context.values).with_location(&context.path) {
            Ok(false) => {
                record_event(Event::PhaseSkipped);
                return Ok(Value::Null);
            }
            Ok(true) => {
                record_event(Event::PhaseStarted);
                self.evaluate_phase(phase, &context).await
            }
            Err(failure) => Err(failure),
        };
        record_event(match &outcome {
            Ok(output) => {
                let stored_outputs = &self.results.state().outputs;
                let is_stored =
                    stored_outputs.get(&context.phase.id).is_some_and(|stored| is_identical(stored, output));
                Event::PhaseCompleted { output: (!is_stored).then(|| output.clone()) }
            }
            Err(failure) => Event::PhaseFailed { error: failure.message.clone() },
        });
        outcome
    }

    async fn evaluate_phase(self, phase: &PlanNode, context: &Context) -> Outcome {
        let frame = Frame { context: context.clone(), view: self.workspaces.resolve_workspace_view().await? };
        self.evaluator.evaluate_operation(&phase.operation, &frame).await
    }
}

/// The context of the phase at `index` in the graph whose context is `graph`.
fn create_phase_context(graph: &Context, phase: &PlanPhase, index: usize) -> Context {
    let (name, path) = (phase.node.name.clone(), graph.path.join_node(phase.node.name.clone()));
    let id = if graph.invocation.is_some() { graph.phase.id.clone() } else { path.to_string() };
    let with_id = |rule: &RecoveryRule| (rule.clone(), graph.path.join_node(rule.phase.clone()).to_string());
    Context {
        path,
        phase: Rc::new(PhaseContext { id, name, recoveries: phase.recoveries.iter().map(with_id).collect() }),
        values: Environment { phase_index: index, ..graph.values.clone() },
        priority: phase.priority.unwrap_or(graph.priority),
        ..graph.clone()
    }
}

/// The output of the last phase that `values` can read, or null.
fn get_previous_output(values: &Environment) -> Value {
    values.phase_index.checked_sub(1).and_then(|index| values.outputs.get_output(index)).cloned().unwrap_or_default()
}
