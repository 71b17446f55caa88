//! Paid work survives faults of the model, of processes and of the disk, on `turn` and on `exec`.

mod backend;
mod hangs;
mod live;
mod processes;
mod readiness;
mod streams;

use dw_test_support::{Outcome, Running, TestEnvironment, Value, json};

/// Makes a test for each transport out of `fn name(transport: &'static str)`.
#[macro_export]
macro_rules! on_turn_and_exec {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn turn() {
                super::$name("turn");
            }

            #[test]
            fn exec() {
                super::$name("exec");
            }
        }
    )*};
}

/// A workflow that makes the call `work/ask.NAME`, with the prompt `Task NAME.`, for each of its tasks in order.
struct Job {
    environment: TestEnvironment,
    transport: &'static str,
}

impl Job {
    fn new(transport: &'static str, tasks: &[&str], runtime: Value) -> Self {
        let environment = TestEnvironment::new();
        let schema = json!({
            "type": "object",
            "additionalProperties": false,
            "required": ["note"],
            "properties": {"note": {"type": "string"}},
        });
        let workflow = json!({
            "apiVersion": "codex.openai.com/v1alpha1",
            "kind": "Workflow",
            "metadata": {"name": "job", "description": "One call for each task."},
            "argsSchema": {"type": "object"},
            "runtime": runtime,
            "phases": [{
                "id": "work",
                "type": "pipeline",
                "items": tasks.iter().map(|name| json!({"name": name})).collect::<Value>(),
                "key": "name",
                "stages": [{"id": "ask", "prompt": "Task {{item.name | text}}.", "outputSchema": schema}],
            }],
        });
        environment.write("job.json", workflow.to_string());
        Self { environment, transport }
    }

    fn arguments(&self) -> [&str; 5] {
        ["run", "job.json", "--json", "--transport", self.transport]
    }

    /// Its standard input stays open and silent, as under many supervisors.
    fn start(&self) -> Running {
        self.environment.start_dw(self.arguments())
    }

    #[track_caller]
    fn run(&self) -> Outcome {
        self.start().finish()
    }

    #[track_caller]
    fn resume(&self) -> Outcome {
        self.environment.dw(["resume", &self.environment.last_run().id, "--json"])
    }

    fn state(&self) -> Value {
        self.environment.last_run().state()
    }

    /// How many requests the model has had for a task.
    fn requests(&self, task: &str) -> usize {
        self.environment.model.requests_for(&format!("Task {task}.")).len()
    }

    /// How many records of a type the journal holds.
    fn count(&self, event: &str) -> usize {
        self.environment.runs().iter().flat_map(|run| run.events()).filter(|record| record["type"] == event).count()
    }

    /// Whether a process of this world has a command line that holds `text`.
    fn is_running(&self, text: &str) -> bool {
        self.environment.processes().iter().any(|process| process.command.contains(text))
    }
}
