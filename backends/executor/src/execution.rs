//! Connects the components of one execution, and selects the implementation of each mode.

use std::rc::Rc;

use dw_agent::CancellationToken;
use dw_journal::{Event, Journal};
use dw_planner::{Operation, Plan};
use serde_json::Value;

use crate::calls::commands::CommandExecutor;
use crate::calls::runner::CallRunner;
use crate::context::Context;
use crate::environment::Environment;
use crate::error::Outcome;
use crate::halt::HaltState;
use crate::interpreter::dispatch::Interpreter;
use crate::interpreter::evaluator::{Evaluator, Frame};
use crate::modes::effects::EffectPolicy;
use crate::modes::values::{RealValues, SimulatedValues, ValuePolicy};
use crate::results::store::ResultStore;
use crate::services::Services;
use crate::workspace::inputs::RunInputs;
use crate::workspace::manager::WorkspaceManager;
use crate::workspace::view::WorkspaceView;
use crate::writer::git_writer::GitWriterRunner;
use crate::writer::runner::WriterRunner;
use crate::writer::simulated::SimulatedWriterRunner;

pub(crate) struct Execution<'a> {
    pub interpreter: Interpreter<'a>,
    value_policy: &'static dyn ValuePolicy,
}

impl<'a> Execution<'a> {
    pub fn new(
        plan: &'a Plan,
        journal: &'a Journal,
        services: &'a Services,
        effects: &'a dyn EffectPolicy,
        inputs: &'a RunInputs,
    ) -> Self {
        let (results, halt) = (ResultStore::new(journal, &inputs.changes), Rc::new(HaltState::new(journal)));
        let calls = Rc::new(CallRunner::new(services, results, halt.clone(), effects, plan.limits()));
        let commands = CommandExecutor { runner: &*services.backend, results };
        let (workflow, worktree_root) = (plan.workflow(), journal.find_worktree_root());
        let workspaces = Rc::new(WorkspaceManager::new(
            workflow,
            commands,
            halt.clone(),
            effects,
            worktree_root,
            inputs.snapshot.as_ref(),
        ));
        let (value_policy, writers): (&'static dyn ValuePolicy, Box<dyn WriterRunner>) = {
            let (calls, workspaces, halt) = (calls.clone(), workspaces.clone(), halt.clone());
            if journal.state().settings.is_dry() {
                (&SimulatedValues, Box::new(SimulatedWriterRunner { calls, commands, workspaces }))
            } else {
                (&RealValues, Box::new(GitWriterRunner { calls, commands, workspaces, halt, effects }))
            }
        };
        let interpreter = Interpreter { plan, services, effects, results, halt, calls, workspaces, writers };
        Self { interpreter, value_policy }
    }

    /// Records the start of an execution of `plan`, with the top-level phases that it declares.
    pub fn record_start(plan: &Plan, journal: &Journal) {
        let phases = if let Operation::Phases(graph) = plan.root() { &graph.phases[..] } else { &[] };
        let declared = phases.iter().filter(|phase| !matches!(phase.node.operation, Operation::Script(_)));
        let phases = declared.map(|phase| phase.node.name.to_string()).collect();
        journal.append_event(None, None, Event::RunStarted { pid: std::process::id(), phases });
    }

    pub fn create_root_frame(&self, args: Value, cancel: CancellationToken) -> Frame {
        Frame {
            context: Context::new(Environment::new(args, self.value_policy), cancel),
            view: WorkspaceView::default(),
        }
    }

    /// Evaluates the plan from its start, reusing the stored results.
    pub async fn execute_workflow(&self, cancel: &CancellationToken) -> Outcome {
        let Interpreter { plan, services, results, halt, workspaces, .. } = &self.interpreter;
        if results.state().git.is_some() {
            workspaces.open_branch().await?;
        }
        let frame = self.create_root_frame(plan.args().cloned().unwrap_or_default(), cancel.child_token());
        let workflow = self.interpreter.evaluate_operation(plan.root(), &frame);
        let result = services.tools.supervise_workflow(workflow, &frame.context.cancel).await?;
        // A script can return although one of its requests halted the execution.
        halt.check_not_halted().map(|()| result)
    }
}
