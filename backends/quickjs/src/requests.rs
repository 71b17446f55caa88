//! Handles the requests that the context's methods send from JavaScript.
//!
//! The frontend validates each request before the host receives it. The engine does not rely on static analysis.

use std::collections::HashSet;

use dw_ir::{
    ContextMethod, DEFAULT_SCRIPT_PHASE, Diagnostic, Failure, LoweredRequest, NodePath, NodeRequest, OnError, Span,
    Spanned, SpannedValue, Template,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::messages::{EngineMessage, Task};
use crate::session::{PendingTask, Session};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request {
    BeginFlow(FlowRequest),
    EndPhase {
        id: String,
        error: Option<String>,
    },
    StartTask(TaskRequest),
    Log {
        message: Value,
        /// Has 0 or 1 elements, which distinguishes absent data from `null`.
        values: Vec<Value>,
    },
}

/// A phase, a parallel, a pipeline or a loop.
#[derive(Deserialize)]
struct FlowRequest {
    method: ContextMethod,
    id: Value,
    /// The branch names of a parallel, or the item keys of a pipeline.
    names: Vec<Value>,
    options: Value,
}

/// An agent, a command or an approval.
#[derive(Deserialize)]
struct TaskRequest {
    method: ContextMethod,
    id: Value,
    /// The prompt, the argv or the message.
    subject: Value,
    options: Value,
    /// The id of the innermost `phase()`.
    phase: Option<String>,
    stack: String,
}

impl Session {
    /// Returns the response, or the message of an error to throw in JavaScript. If the coordinator must not catch the
    /// error, the session is also aborted.
    pub fn handle_request(&self, request_json: &str) -> Result<Value, String> {
        self.state.borrow_mut().request_count += 1;
        let max_requests = self.limits.max_requests;
        if self.state.borrow().request_count > max_requests {
            self.abort(Failure::failed(format!(
                "the coordinator made more than {max_requests} requests of its context"
            )));
        }
        self.check_aborted().map_err(|failure| failure.message.clone())?;
        match dw_ir::read_json(request_json).map_err(|error| format!("the request is not plain JSON: {error}"))? {
            Request::BeginFlow(request) => return self.begin_flow(request),
            Request::StartTask(request) => return self.start_task(request),
            Request::EndPhase { id, error } => self.send_message(EngineMessage::PhaseEnded { id, error }),
            Request::Log { message, mut values } => {
                let message = self.read_text(ContextMethod::Log, &to_spanned_value(&message))?;
                self.send_message(EngineMessage::Log { message, value: values.pop() });
            }
        }
        Ok(Value::Null)
    }

    /// Returns the validated options, as the prelude's `FlowOptions`.
    fn begin_flow(&self, FlowRequest { method, id, names, options }: FlowRequest) -> Result<Value, String> {
        let id = self.read_id("an id", &id)?;
        let description = if method == ContextMethod::Parallel { "a branch's name" } else { "an item's key" };
        let mut unique_names = HashSet::new();
        for name in &names {
            if let Some(name) = unique_names.replace(self.read_id(description, name)?) {
                return Err(format!("two items of the pipeline `{id}` have the key `{name}`"));
            }
        }
        let options = to_spanned_value(&options);
        let options = collect_errors(|diagnostics| self.frontend.read_flow_options(method, &options, diagnostics))?;
        self.register_id(method, &id)?;
        if method == ContextMethod::Phase {
            self.send_message(EngineMessage::PhaseStarted(id));
        }
        Ok(json!({
            "concurrency": options.concurrency.unwrap_or(self.default_pipeline_concurrency),
            "maxIterations": options.max_iterations,
            "continueOnError": options.on_error == OnError::Continue,
        }))
    }

    /// Returns the handle of the new task. An invalid option aborts the session.
    fn start_task(&self, request: TaskRequest) -> Result<Value, String> {
        let TaskRequest { method, id, subject, options, phase, stack } = request;
        let id = self.read_id("an id", &id)?;
        let (subject, options) = (&to_spanned_value(&subject), &to_spanned_value(&options));
        let text = Template::literal(self.read_text(method, subject)?, Span::default());
        let request = NodeRequest { method, id: Spanned::new(id.clone(), Span::default()), subject, text, options };
        let lowered = collect_errors(|diagnostics| self.frontend.lower_request(request, diagnostics));
        let LoweredRequest { node, phase_id } = lowered.inspect_err(|message| {
            self.abort(Failure::failed(format!("{method} `{id}`: {message}{}", self.format_stack_trace(&stack))));
        })?;
        self.register_id(method, &id)?;
        let phase = phase_id.map(|id| id.value).or(phase).unwrap_or_else(|| DEFAULT_SCRIPT_PHASE.to_owned());
        let mut state = self.state.borrow_mut();
        let path = NodePath::for_script_request(&phase, &node);
        let id = path.to_string();
        let call_ids = if node.list_calls().is_empty() { Vec::new() } else { path.list_recorded_ids(&node.op) };
        let duplicate = state.recorded_ids.get(&id).or_else(|| call_ids.iter().find(|id| state.call_ids.contains(*id)));
        if let Some(duplicate) = duplicate {
            return Err(format!("two calls would be recorded as `{duplicate}`: change the id or the phase of one"));
        }
        state.recorded_ids.insert(id.clone());
        state.call_ids.extend(call_ids);
        let handle = state.allocate_handle();
        state.pending_tasks.insert(handle, PendingTask { id, stack });
        self.send_message(EngineMessage::TaskRequested(Box::new(Task { handle, phase, node })));
        Ok(handle.into())
    }

    fn register_id(&self, method: ContextMethod, id: &str) -> Result<(), String> {
        if self.state.borrow_mut().used_ids.insert((method.get_id_namespace(), id.to_owned())) {
            return Ok(());
        }
        Err(format!("the {method} id `{id}` is used twice: an id must be unique within the run"))
    }

    fn read_id(&self, description: &str, value: &Value) -> Result<String, String> {
        let value = to_spanned_value(value);
        collect_errors(|diagnostics| self.frontend.read_id(description, &value, diagnostics).unwrap_or_default().value)
    }

    fn read_text(&self, method: ContextMethod, value: &SpannedValue) -> Result<String, String> {
        collect_errors(|diagnostics| self.frontend.read_text(method, value, diagnostics).unwrap_or_default().to_owned())
    }
}

/// A run-time value has no source position, so every span is empty.
fn to_spanned_value(value: &Value) -> SpannedValue {
    SpannedValue::from_value(value, Span::default())
}

/// Returns the result of `validate`, or one message with all the errors that it reported.
fn collect_errors<T>(validate: impl FnOnce(&mut Vec<Diagnostic>) -> T) -> Result<T, String> {
    let mut diagnostics = Vec::new();
    let value = validate(&mut diagnostics);
    dw_ir::format_errors(&diagnostics).map_or(Ok(value), Err)
}
