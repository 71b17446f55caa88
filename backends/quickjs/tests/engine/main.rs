//! Runs TypeScript coordinators in the engine, with a host that completes each task immediately.

mod call_bounds;
mod context;
mod language;
mod limits;
mod linking;

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use dw_agent::{ScriptEngine, ScriptHost, ScriptRequest};
use dw_ir::{Failure, FailureKind, Node, PauseReason};
use dw_quickjs::{Limits, QuickJsEngine};
use dw_typescript::TypeScriptFrontend;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

const PREAMBLE: &str = r#"export const meta = { name: "test", description: "A test.", argsSchema: {} };
const options = { outputSchema: { type: "object" } };
"#;

/// Records every event. A task whose id starts with `fail`, `pause` or `hang` fails, pauses or waits for cancellation.
/// Any other task returns its id.
#[derive(Default)]
struct RecordingHost {
    events: RefCell<Vec<String>>,
    cancel: CancellationToken,
}

impl RecordingHost {
    fn record_event(&self, event: String) {
        self.events.borrow_mut().push(event);
    }

    fn list_calls(&self) -> Vec<String> {
        self.events.borrow().iter().filter_map(|event| Some(event.strip_prefix("call ")?.to_owned())).collect()
    }
}

#[async_trait::async_trait(?Send)]
impl ScriptHost for RecordingHost {
    async fn run_node(&self, phase: &str, node: &Node, cancel: &CancellationToken) -> Result<Value, Failure> {
        let id = node.name.as_str();
        self.record_event(format!("call {phase}/{id}"));
        if id.starts_with("fail") {
            Err(Failure::failed(format!("{id} went wrong")))
        } else if id.starts_with("pause") {
            Err(Failure::new(FailureKind::Paused(PauseReason::CallBudget), "the call budget is exhausted"))
        } else if id.starts_with("hang") {
            cancel.cancelled().await;
            self.record_event(format!("cancelled {id}"));
            Err(Failure::cancelled())
        } else {
            Ok(json!({ "id": id }))
        }
    }

    fn get_completion_rank(&self, _phase: &str, _node: &Node) -> Option<usize> {
        None
    }

    fn on_phase_started(&self, id: &str) {
        self.record_event(format!("started {id}"));
    }

    fn on_phase_ended(&self, id: &str, error: Option<String>) {
        self.record_event(error.map_or(format!("completed {id}"), |_| format!("failed {id}")));
    }

    fn on_log(&self, message: String, value: Option<Value>) {
        if message == "stop" {
            self.cancel.cancel();
        }
        self.record_event(value.map_or(format!("log {message}"), |value| format!("log {message} {value}")));
    }
}

/// Lowers `files`, of which the first is the entry. The files are deleted before this function returns.
fn lower_files(files: &[(&str, &str)]) -> dw_typescript::Coordinator {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    let read_text = |path: &Path| std::fs::read_to_string(path).map_err(|error| error.to_string());
    dw_typescript::lower(&directory.path().join(files[0].0), files[0].1, &read_text).unwrap()
}

/// Returns a coordinator whose `run(context, args)` has `body`, starting on line 4.
fn wrap_body(body: &str) -> String {
    format!("{PREAMBLE}export async function run(context: any, args: any) {{\n{body}\n}}\n")
}

/// Runs `bundle` even if static analysis reported errors, because the engine must validate every request.
fn execute_bundle(bundle: &str, args: Value, limits: Limits) -> (Result<Value, Failure>, RecordingHost) {
    let engine = QuickJsEngine::new(Arc::new(TypeScriptFrontend), limits);
    let request = ScriptRequest {
        bundle: &bundle.into(),
        args: &args,
        working_directory: Path::new("/project"),
        max_calls: 1,
        concurrency: 1,
    };
    let (host, runtime) = (RecordingHost::default(), tokio::runtime::Builder::new_current_thread().build().unwrap());
    (runtime.block_on(engine.run_script(request, &host, &host.cancel)), host)
}

fn run_files(files: &[(&str, &str)]) -> (Result<Value, Failure>, RecordingHost) {
    execute_bundle(&lower_files(files).bundle, json!({}), Limits::default())
}

fn run_body(body: &str) -> (Result<Value, Failure>, RecordingHost) {
    run_files(&[("main.ts", &wrap_body(body))])
}

#[track_caller]
fn assert_failure_contains((result, _): &(Result<Value, Failure>, RecordingHost), expected_parts: &[&str]) {
    let message = &result.as_ref().unwrap_err().message;
    assert!(expected_parts.iter().all(|part| message.contains(part)), "{expected_parts:?} expected in: {message}");
}
