//! A script. The engine runs its control flow, and each request is checked, planned and evaluated like any other node.

use std::sync::Arc;

use async_trait::async_trait;
use dw_agent::{CancellationToken, ScriptEngine, ScriptHost, ScriptRequest};
use dw_ir::{Failure, Node, NodePath, format_errors};
use dw_journal::Event;
use dw_planner::Plan;
use serde_json::Value;

use crate::context::{Context, PhaseContext};
use crate::error::{ExecutionError, Outcome};
use crate::halt::HaltState;
use crate::interpreter::evaluator::{Evaluator, Frame};
use crate::results::store::ResultStore;
use crate::workspace::manager::WorkspaceManager;

pub(super) struct ScriptStep<'a, 'run> {
    pub evaluator: &'a dyn Evaluator,
    pub plan: &'a Plan,
    pub results: ResultStore<'a>,
    pub halt: &'a HaltState<'a>,
    pub workspaces: &'a WorkspaceManager<'run>,
    pub context: &'a Context,
}

impl ScriptStep<'_, '_> {
    pub async fn run_script(self, engine: Option<&dyn ScriptEngine>, bundle: &Arc<str>) -> Outcome {
        let limits = self.plan.limits();
        let request = ScriptRequest {
            bundle,
            args: &self.context.values.args,
            working_directory: self.workspaces.working_directory(),
            max_calls: limits.max_agents,
            concurrency: limits.concurrency,
        };
        engine.ok_or(ExecutionError::NoScriptEngine)?.run_script(request, &self, &self.context.cancel).await
    }

    fn enter_phase(&self, phase: &str) -> Context {
        Context { phase: PhaseContext::from_name(phase), ..self.context.clone() }
    }
}

#[async_trait(?Send)]
impl ScriptHost for ScriptStep<'_, '_> {
    /// A request sees every change that is integrated when it is made, which includes all that the script has awaited.
    async fn run_node(&self, phase: &str, node: &Node, cancel: &CancellationToken) -> Outcome {
        let path = NodePath::for_script_request(phase, node);
        let planned = self.plan.plan_request(node).map_err(|diagnostics| {
            let errors = format_errors(&diagnostics).unwrap_or_default();
            self.halt.report_failure(Failure::fatal(errors).with_location(&path))
        })?;
        let view = self.workspaces.resolve_script_view(&path.to_string()).await?;
        let context = Context { path, cancel: cancel.clone(), ..self.enter_phase(phase) };
        self.evaluator.evaluate_operation(&planned.operation, &Frame { context, view }).await
    }

    fn get_completion_rank(&self, phase: &str, node: &Node) -> Option<usize> {
        self.results.state().get_completion_rank(&NodePath::for_script_request(phase, node).to_string())
    }

    fn on_phase_started(&self, id: &str) {
        self.results.record_phase_event(&self.enter_phase(id), Event::PhaseStarted);
    }

    fn on_phase_ended(&self, id: &str, error: Option<String>) {
        let event = error.map_or(Event::PhaseCompleted { output: None }, |error| Event::PhaseFailed { error });
        self.results.record_phase_event(&self.enter_phase(id), event);
    }

    fn on_log(&self, message: String, value: Option<Value>) {
        self.results.record_run_event(Event::Log { message, value });
    }
}
