//! Sequences and loops, in which each output is the next `input`.

use std::rc::Rc;

use dw_planner::{PlanNode, PlannedLoop, WorkspaceOwner};

use crate::error::{ExecutionError, Locate, Outcome};
use crate::interpreter::condition::evaluate_condition;
use crate::interpreter::evaluator::{Evaluator, Frame};
use crate::writer::runner::WriterRunner;

/// A skipped node passes its input on.
pub(super) async fn run_sequence(evaluator: &dyn Evaluator, nodes: &[PlanNode], frame: &Frame) -> Outcome {
    let mut input = frame.context.values.input.clone();
    for node in nodes {
        let mut child = frame.enter_node(&node.name);
        child.context.values.input.clone_from(&input);
        if evaluate_condition(node, &child.context.values).with_location(&child.context.path)? {
            input = Some(Rc::new(evaluator.evaluate_operation(&node.operation, &child).await?));
        }
    }
    Ok(input.map_or_default(Rc::unwrap_or_clone))
}

pub(super) async fn run_loop(
    evaluator: &dyn Evaluator,
    writers: &dyn WriterRunner,
    repeat: &PlannedLoop,
    frame: &Frame,
) -> Outcome {
    let (PlannedLoop { initial, max_iterations, until, workspace, body }, context) = (repeat, &frame.context);
    let view = writers.enter_workspace(workspace.as_ref(), WorkspaceOwner::Loop, context, &frame.view)?;
    let mut value = initial.clone();
    for iteration in 0..*max_iterations {
        let mut child = Frame { context: context.clone(), view: view.clone() }.with_input(value);
        child.context.path = context.path.join_iteration(iteration);
        child.context.values.iteration = Some(iteration);
        value = evaluator.evaluate_operation(body, &child).await?;
        let is_finished = context.values.policy.is_loop_finished(until, &value);
        if is_finished.with_location(format_args!("{}: `until` in round {iteration}", context.path))? {
            return Ok(value);
        }
    }
    Err(ExecutionError::LoopLimitReached { until: until.to_string(), max_iterations: *max_iterations })
        .with_location(&context.path)
}
