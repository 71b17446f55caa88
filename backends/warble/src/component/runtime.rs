//! Admits the component calls of one execution, and enforces the composition's limits.
//!
//! A callee's recoverable failure is a reply, which the calling model handles. Only a failure that must end the run is
//! an error.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use async_trait::async_trait;
use dw_agent::{CancellationToken, ToolReply, run_with_timeout};
use dw_executor::{NoTools, ToolCall, ToolHost, ToolRuntime};
use dw_ir::{CompositionLimits, Failure, FailureKind, Op};
use dw_journal::{ComponentCall, ComponentStatus};
use dw_planner::Plan;
use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use crate::component::reply::{ErrorCode, create_error_reply, create_refusal_reply, create_result_reply};

/// Creates the tool runtime for one execution of `plan`. A plan that is not a composition gets one without limits.
pub fn create_tool_runtime(plan: &Plan) -> Rc<dyn ToolRuntime> {
    let Some(composition) = &plan.workflow().composition else { return Rc::new(NoTools) };
    let rendering = composition.components.iter();
    let rendering = rendering.filter(|(_, body)| body.nodes().any(|phase| matches!(phase.op, Op::Validate(_))));
    Rc::new(ComponentRuntime {
        entry: composition.entry.clone(),
        limits: composition.limits,
        rendering_components: rendering.map(|(name, _)| name.clone()).collect(),
        counters: InvocationCounters::default(),
    })
}

struct ComponentRuntime {
    entry: String,
    limits: CompositionLimits,
    /// The components whose result is a render envelope.
    rendering_components: HashSet<String>,
    counters: InvocationCounters,
}

/// How much of the composition's limits the execution has used.
#[derive(Default)]
struct InvocationCounters {
    /// The model calls started by the entry and by all callees.
    step_count: Cell<u32>,
    /// Invocation `n` is at index `n - 1`.
    invocations: RefCell<Vec<ComponentCall>>,
}

impl InvocationCounters {
    fn get_invocation(&self, number: u32) -> ComponentCall {
        self.invocations.borrow()[number as usize - 1].clone()
    }
}

/// Records the end of an invocation when dropped, so that it is also recorded if the caller is cancelled.
struct InvocationGuard<'a> {
    counters: &'a InvocationCounters,
    host: &'a dyn ToolHost,
    number: u32,
    status: ComponentStatus,
    result_bytes: usize,
}

impl Drop for InvocationGuard<'_> {
    fn drop(&mut self) {
        let Self { counters, host, number, status, result_bytes } = *self;
        host.record_component_call(ComponentCall { status, result_bytes, ..counters.get_invocation(number) });
    }
}

impl ComponentRuntime {
    /// Registers `call` as the next invocation, and returns its record and the callee's arguments.
    fn admit_invocation(&self, call: ToolCall) -> Result<(ComponentCall, Value), ErrorCode> {
        let (limits, counters) = (self.limits, &self.counters);
        let args = parse_callee_args(call.arguments).map(|args| (args.to_string().len(), args));
        let (request_bytes, args) =
            args.filter(|(byte_count, _)| *byte_count <= limits.max_request_bytes).ok_or(ErrorCode::InvalidRequest)?;
        let parent = call.parent_invocation.map(|number| counters.get_invocation(number));
        let depth = parent.as_ref().map_or(0, |parent| parent.depth) + 1;
        let attempt = counters.invocations.borrow().len() as u32 + 1;
        if depth > limits.max_depth || attempt > limits.max_attempts || counters.step_count.get() >= limits.max_steps {
            return Err(ErrorCode::BudgetExhausted);
        }
        let (parent_call_id, caller) = parent.map(|parent| (parent.call_id, parent.callee)).unzip();
        let invocation = ComponentCall {
            call_id: uuid::Uuid::new_v4().to_string(),
            parent_call_id,
            caller: caller.unwrap_or_else(|| self.entry.clone()),
            step: call.step.to_owned(),
            alias: call.alias.to_owned(),
            callee: call.component.to_owned(),
            depth,
            attempt,
            status: ComponentStatus::Running,
            request_bytes,
            result_bytes: 0,
            steps: 0,
        };
        counters.invocations.borrow_mut().push(invocation.clone());
        Ok((invocation, args))
    }
}

#[async_trait(?Send)]
impl ToolRuntime for ComponentRuntime {
    /// A composition has one timeout, and its failure starts with an error code.
    async fn supervise_workflow(
        &self,
        workflow: LocalBoxFuture<'_, Result<Value, Failure>>,
        cancel: &CancellationToken,
    ) -> Result<Value, Failure> {
        run_with_timeout(self.limits.timeout, cancel, workflow).await.map_err(|failure| {
            let code = ErrorCode::from(failure.kind).name();
            failure.with_location(format_args!("component invocation {code}"))
        })
    }

    fn admit_call(&self, invocation: Option<u32>) -> Result<(), Failure> {
        let check_limit = |count: u32, limit: u32, name: &str| {
            let exhausted = || Failure::new(FailureKind::Exhausted, format!("all {limit} steps are used up ({name})"));
            (count < limit).ok_or_else(exhausted)
        };
        let mut invocations = self.counters.invocations.borrow_mut();
        let own_steps = invocation.map(|number| &mut invocations[number as usize - 1].steps);
        if let Some(own_steps) = &own_steps {
            check_limit(**own_steps, self.limits.max_steps_per_child, "maxStepsPerChild")?;
        }
        check_limit(self.counters.step_count.get(), self.limits.max_steps, "maxSteps")?;
        own_steps.into_iter().for_each(|count| *count += 1);
        self.counters.step_count.update(|count| count + 1);
        Ok(())
    }

    fn check_answer_size(&self, byte_count: usize) -> Result<(), Failure> {
        let limit = self.limits.max_result_bytes;
        (byte_count <= limit).ok_or_else(|| {
            let message = format!("the answer has {byte_count} bytes, and may have {limit} (maxResultBytes)");
            Failure::new(FailureKind::InvalidAnswer, message)
        })
    }

    async fn invoke_tool(&self, call: ToolCall<'_>, host: &dyn ToolHost) -> Result<ToolReply, Failure> {
        let is_rendered = self.rendering_components.contains(call.component);
        let (invocation, args) = match self.admit_invocation(call) {
            Ok(admitted) => admitted,
            Err(code) => return Ok(create_error_reply(code)),
        };
        let (number, status) = (invocation.attempt, ComponentStatus::LateDiscarded);
        host.record_component_call(invocation);
        let mut guard = InvocationGuard { counters: &self.counters, host, number, status, result_bytes: 0 };
        let outcome = host.execute_component(number, args).await;
        if host.is_cancelled() {
            return Err(Failure::cancelled());
        }
        guard.status = ComponentStatus::Error;
        let reply = outcome.map(|value| create_result_reply(value, is_rendered));
        let (status, reply) = match reply.and_then(|reply| self.check_answer_size(reply.text.len()).map(|()| reply)) {
            Ok(reply) => (ComponentStatus::Ok, reply),
            Err(failure) if !failure.is_recoverable() => return Err(failure),
            Err(failure) if failure.kind == FailureKind::Declined => (ComponentStatus::Refused, create_refusal_reply()),
            Err(failure) => (ComponentStatus::Error, create_error_reply(failure.kind.into())),
        };
        (guard.status, guard.result_bytes) = (status, reply.text.len());
        Ok(reply)
    }
}

/// Returns `{request, input}` if `arguments` has a non-blank `request`, an optional object `input` and nothing else.
fn parse_callee_args(arguments: Value) -> Option<Value> {
    let Value::Object(mut arguments) = arguments else { return None };
    let request = arguments.remove("request").filter(|it| it.as_str().is_some_and(|text| !text.trim().is_empty()))?;
    let input = arguments.remove("input").unwrap_or_else(|| json!({}));
    (input.is_object() && arguments.is_empty()).then(|| json!({"request": request, "input": input}))
}
