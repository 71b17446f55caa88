//! Maps each operation of a plan to its implementation.

use std::rc::Rc;

use dw_planner::{Operation, Plan};
use futures::FutureExt;
use futures::future::{LocalBoxFuture, ready};
use serde_json::json;

use crate::calls::runner::CallRunner;
use crate::error::Outcome;
use crate::halt::HaltState;
use crate::interpreter::approval::ApprovalStep;
use crate::interpreter::call::CallStep;
use crate::interpreter::command::CommandStep;
use crate::interpreter::evaluator::{Evaluator, Frame};
use crate::interpreter::fan_out::FanOut;
use crate::interpreter::phases::PhaseScheduler;
use crate::interpreter::script::ScriptStep;
use crate::interpreter::sequence::{run_loop, run_sequence};
use crate::interpreter::validation::run_validation;
use crate::modes::effects::EffectPolicy;
use crate::results::store::ResultStore;
use crate::services::Services;
use crate::workspace::manager::WorkspaceManager;
use crate::writer::runner::WriterRunner;

/// Has no state of its own.
pub(crate) struct Interpreter<'a> {
    pub plan: &'a Plan,
    pub services: &'a Services,
    pub effects: &'a dyn EffectPolicy,
    pub results: ResultStore<'a>,
    pub halt: Rc<HaltState<'a>>,
    pub calls: Rc<CallRunner<'a>>,
    pub workspaces: Rc<WorkspaceManager<'a>>,
    pub writers: Box<dyn WriterRunner + 'a>,
}

impl Evaluator for Interpreter<'_> {
    fn evaluate_operation<'a>(&'a self, operation: &'a Operation, frame: &'a Frame) -> LocalBoxFuture<'a, Outcome> {
        let Self { plan, services, effects, results, .. } = *self;
        let (halt, calls, workspaces, writers) = (&*self.halt, &*self.calls, &*self.workspaces, &*self.writers);
        let (evaluator, Frame { context, view }) = (self, frame);
        let fan_out = FanOut { evaluator, results, effects, writers };
        match operation {
            Operation::Call(call) => {
                let tools = &*services.tools;
                CallStep { evaluator, plan, tools, results, halt, calls, workspaces }
                    .run_call(call, frame)
                    .boxed_local()
            }
            Operation::Writer(writer) => writers.run_writer(writer, context, view),
            Operation::Command(command) => {
                CommandStep { results, effects, calls, workspaces }.run_command(command, frame).boxed_local()
            }
            Operation::Approval(approval) => {
                let observer = &*services.observer;
                ApprovalStep { observer, results, effects, halt }.run_approval(approval, frame).boxed_local()
            }
            Operation::Phases(graph) => {
                PhaseScheduler { evaluator, results, effects, workspaces }.run_graph(graph, frame).boxed_local()
            }
            Operation::Sequence(nodes) => run_sequence(evaluator, nodes, frame).boxed_local(),
            Operation::Parallel(parallel) => fan_out.run_parallel(parallel, frame).boxed_local(),
            Operation::Pipeline(pipeline) => fan_out.run_pipeline(pipeline, frame).boxed_local(),
            Operation::Loop(repeat) => run_loop(evaluator, writers, repeat, frame).boxed_local(),
            Operation::Recover(recovery) => {
                let frame = frame.clone().with_input(json!(context.values.outputs.get_failure(recovery.target)));
                async move { self.evaluate_operation(&recovery.body, &frame).await }.boxed_local()
            }
            Operation::Validate(validation) => ready(run_validation(results, validation, context)).boxed_local(),
            Operation::Script(bundle) => {
                let step = ScriptStep { evaluator, plan, results, halt, workspaces, context };
                step.run_script(services.scripts.as_deref(), bundle).boxed_local()
            }
        }
    }
}
