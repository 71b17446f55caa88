//! A read-only call, and the components that its model calls as tools.

use std::rc::Rc;

use async_trait::async_trait;
use dw_agent::{ToolReply, WorkingDirectories};
use dw_ir::{Failure, Tools};
use dw_journal::{CallRole, ComponentCall, Event};
use dw_planner::{Operation, Plan, PlannedCall};
use serde_json::Value;

use crate::calls::hooks::CallHooks;
use crate::calls::request::CallRequest;
use crate::calls::runner::CallRunner;
use crate::error::{ExecutionError, Outcome};
use crate::halt::HaltState;
use crate::interpreter::evaluator::{Evaluator, Frame};
use crate::modes::retention::Private;
use crate::results::store::ResultStore;
use crate::tools::{ToolCall, ToolHost, ToolRuntime};
use crate::workspace::manager::WorkspaceManager;

pub(super) struct CallStep<'a, 'run> {
    pub evaluator: &'a dyn Evaluator,
    pub plan: &'a Plan,
    pub tools: &'a dyn ToolRuntime,
    pub results: ResultStore<'a>,
    pub halt: &'a HaltState<'a>,
    pub calls: &'a CallRunner<'run>,
    pub workspaces: &'a WorkspaceManager<'run>,
}

impl CallStep<'_, '_> {
    pub async fn run_call(self, call: &PlannedCall, frame: &Frame) -> Outcome {
        let Frame { context, view } = frame;
        let request =
            CallRequest::new(context.path.clone(), call, &CallRole::Reader, &context.values, view.get_tree())?;
        let caller = Caller { step: &self, request: &request, frame };
        let prepare_directories = async {
            match call.call.permissions.tools {
                Tools::Inherited => self.workspaces.begin_read(&request.id, view).await,
                // The call reads no file, and its MCP server may depend on the working directory.
                Tools::Only(_) => Ok(WorkingDirectories::new(self.workspaces.working_directory())),
            }
        };
        self.calls.run_call(&request, context, &caller, prepare_directories).await
    }
}

/// A call in flight, whose model can call its callees.
struct Caller<'a, 'run> {
    step: &'a CallStep<'a, 'run>,
    request: &'a CallRequest<'a>,
    frame: &'a Frame,
}

#[async_trait(?Send)]
impl CallHooks for Caller<'_, '_> {
    async fn invoke_tool(&self, alias: &str, arguments: Value) -> Result<ToolReply, Failure> {
        let context = &self.frame.context;
        let callee = self.request.call().permissions.callees.iter().find(|callee| callee.alias == alias);
        let callee =
            callee.and_then(|callee| Some((&*callee.component, self.step.plan.get_component(&callee.component)?)));
        let (component, body) = callee.ok_or_else(|| ExecutionError::UnknownCallee { alias: alias.to_owned() })?;
        self.step.halt.check_can_start(&context.cancel)?;
        let call =
            ToolCall { step: &context.phase.name, alias, component, arguments, parent_invocation: context.invocation };
        self.step.tools.invoke_tool(call, &Callee { caller: self, component, body }).await
    }

    async fn release_directories(&self) {
        self.step.workspaces.end_read(&self.request.id).await;
    }
}

struct Callee<'a, 'run> {
    caller: &'a Caller<'a, 'run>,
    component: &'a str,
    body: &'a Operation,
}

#[async_trait(?Send)]
impl ToolHost for Callee<'_, '_> {
    async fn execute_component(&self, invocation: u32, args: Value) -> Outcome {
        let mut frame = self.caller.frame.clone();
        let context = &mut frame.context;
        context.path = context.path.join_invocation(self.component, invocation);
        (context.values.args, context.values.input) = (Rc::new(args), None);
        (context.retention, context.invocation) = (&Private, Some(invocation));
        self.caller.step.evaluator.evaluate_operation(self.body, &frame).await
    }

    fn record_component_call(&self, call: ComponentCall) {
        let Caller { step, request, frame } = self.caller;
        step.results.record_work_event(&frame.context, &request.id, Event::ComponentCall(Box::new(call)));
    }

    fn is_cancelled(&self) -> bool {
        self.caller.frame.context.cancel.is_cancelled()
    }
}
