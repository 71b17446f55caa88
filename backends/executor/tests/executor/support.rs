//! A deterministic backend, and a project to execute plans in.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use async_trait::async_trait;
use dw_agent::{
    AgentBackend, BackendCapabilities, CancellationToken, CommandOutput, CommandRequest, CommandRunner, DryRunBackend,
    Turn, TurnEvent, TurnObserver, Usage,
};
use dw_executor::{RunObserver, Services, Unattended, execute_plan};
use dw_ir::{Failure, FailureKind, Filesystem, Profile, Sources, Workflow};
use dw_journal::{Journal, RunState, RunStore, Settings, TransportKind};
use dw_planner::{Options, Plan, canonical_hash};
use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

/// An answer depends only on the task and on the files that the call sees. Its latency depends only on the seed.
struct DeterministicModel {
    rng: RefCell<Rng>,
    call_ids: RefCell<Vec<String>>,
}

#[async_trait(?Send)]
impl AgentBackend for DeterministicModel {
    fn capabilities(&self) -> BackendCapabilities {
        DryRunBackend.capabilities()
    }

    async fn check_ready(&self) -> Result<(), Failure> {
        Ok(())
    }

    async fn run_turn(
        &self,
        turn: &Turn,
        observer: &dyn TurnObserver,
        _: &CancellationToken,
    ) -> Result<String, Failure> {
        let Turn { call_id, prompt, directories, .. } = turn;
        self.call_ids.borrow_mut().push(call_id.clone());
        observer.on_event(TurnEvent::Thread { id: turn.thread_id.clone().unwrap_or_else(|| call_id.clone()) });
        let yield_count = self.rng.borrow_mut().u8(..12);
        for _ in 0..yield_count {
            tokio::task::yield_now().await;
        }
        if prompt.contains("Refuse 1") {
            return Err(Failure::new(FailureKind::Refused, "refused"));
        }
        let hash = canonical_hash(&json!([prompt, list_files(&directories.cwd)]));
        if turn.permissions.filesystem == Filesystem::WorkspaceWrite {
            let directory = directories.cwd.join(prompt.split('`').nth(1).unwrap());
            fs::create_dir_all(&directory).unwrap();
            fs::write(directory.join(call_id.replace('/', "-")), &hash).unwrap();
            match (prompt.contains("Leave a backup"), call_id.contains(".repair.")) {
                (true, false) => fs::write(directories.cwd.join("backup"), "").unwrap(),
                (true, true) => fs::remove_file(directories.cwd.join("backup")).unwrap(),
                (false, _) => {}
            }
        }
        observer.on_event(TurnEvent::Usage(Usage { input_tokens: 10, ..Usage::default() }));
        if call_id.ends_with(".verify") {
            let is_accepted = !prompt.contains("Require a repair") || call_id.contains(".repair.");
            return Ok(json!({"accepted": is_accepted}).to_string());
        }
        let items: Vec<_> = (0..hash.as_bytes()[0] % 4).collect();
        let is_last_iteration = call_id.split(".repair.").next().unwrap().ends_with(".1");
        let is_done = is_last_iteration || !prompt.contains("Repeat") && hash.as_bytes()[1].is_multiple_of(2);
        Ok(json!({"text": hash[..6], "done": is_done, "items": items}).to_string())
    }

    async fn release_thread(&self, _: &str) {}

    async fn shutdown(&self) {}
}

#[async_trait(?Send)]
impl CommandRunner for DeterministicModel {
    async fn run_command(&self, command: &CommandRequest, _: &CancellationToken) -> Result<CommandOutput, Failure> {
        // `append PATH` changes a file on every run, and `scratch` creates one that no writer owns.
        let cwd = &command.directories.cwd;
        match &command.argv[..] {
            [program, path] if program == "append" => {
                fs::write(cwd.join(path), fs::read_to_string(cwd.join(path)).unwrap_or_default() + "line\n").unwrap();
            }
            [program] if program == "scratch" => fs::write(cwd.join("scratch"), "").unwrap(),
            _ => {}
        }
        Ok(CommandOutput { stdout: command.argv.join(" "), ..CommandOutput::default() })
    }
}

/// The names and contents of the files below `directory`, sorted, without `.git`.
fn list_files(directory: &Path) -> Value {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read_entry = |path: &PathBuf| {
        let contents = if path.is_dir() { list_files(path) } else { fs::read_to_string(path).unwrap().into() };
        (path.file_name().unwrap().to_str().unwrap().to_owned(), contents)
    };
    paths.iter().filter(|path| !path.ends_with(".git")).map(read_entry).collect()
}

/// A read-only agent. Its answer has `text`, `done` and `items`.
pub fn create_reader(id: &str, prompt: &str) -> Value {
    let properties = json!({"text": {"type": "string"}, "done": {"type": "boolean"}, "items": {"type": "array", "items": {"type": "integer"}}});
    json!({"id": id, "prompt": prompt, "outputSchema": create_object_schema(properties)})
}

/// A writer that adds a file to `directory`. With `needs_repair`, its first round is rejected.
pub fn create_writer(id: &str, directory: &str, prompt: &str, needs_repair: bool) -> Value {
    let mut writer = create_reader(id, &format!("Write in `{directory}`. {prompt}"));
    writer["mode"] = json!("mutating");
    writer["ownership"] = json!([format!("{directory}/**")]);
    writer["verification"] = json!({
        "prompt": if needs_repair { "Require a repair" } else { "Accept" },
        "outputSchema": create_object_schema(json!({"accepted": {"type": "boolean"}})),
        "commands": [["check"]],
        "repairs": 1,
    });
    writer
}

fn create_object_schema(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "additionalProperties": false, "required": required, "properties": properties})
}

/// Lowers a document whose result is all of its outputs.
pub fn lower_workflow(runtime: Value, phases: Value) -> Workflow {
    let document = json!({
        "apiVersion": "codex.openai.com/v1alpha1", "kind": "Workflow",
        "metadata": {"name": "generated", "description": "Generated."}, "argsSchema": {"type": "object"},
        "runtime": runtime, "phases": phases, "result": "outputs",
    });
    let (text, mut diagnostics) = (document.to_string(), Vec::new());
    let file = Sources::default().add("generated.json", &text);
    let value = dw_syntax::parse_json(&text, file, &mut diagnostics).unwrap();
    let workflow = dw_declarative::lower_document(&value, &text, &mut diagnostics);
    assert!(!diagnostics.iter().any(|diagnostic| diagnostic.is_error()), "{diagnostics:#?}");
    workflow.unwrap()
}

pub fn plan_workflow(workflow: Workflow) -> Plan {
    let options = Options { args: Some(json!({})), profile: Some(Profile::Large), ..Options::default() };
    let mut diagnostics = Vec::new();
    dw_planner::check(workflow, &options, &mut diagnostics).unwrap_or_else(|| panic!("{diagnostics:#?}"))
}

/// A Git repository with one commit, and a run store beside it.
pub struct Project {
    directory: TempDir,
    pub store: RunStore,
}

impl Project {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("repository")).unwrap();
        let project = Self { store: RunStore::new(directory.path().join("runs")), directory };
        project.run_git("init -q --template= -b main");
        project.run_git(
            "-c user.name=User -c user.email=user@example.com -c maintenance.auto=false commit -qm base --allow-empty",
        );
        project
    }

    /// Runs `git` with `arguments`, which are separated by spaces, and returns its output.
    pub fn run_git(&self, arguments: &str) -> String {
        let mut command = Command::new("git");
        command.args(arguments.split(' ')).current_dir(self.directory.path().join("repository"));
        let output = command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn create_run(&self, plan: &Plan) -> Journal {
        let settings = Settings::for_plan(plan, self.directory.path().join("repository"), TransportKind::Turn);
        let settings = Settings { allow_mutation: true, ..settings };
        let base = dw_executor::resolve_base(plan, &settings, None, &self.directory.path().join("runs")).unwrap();
        self.store.create_run(Settings { base, ..settings }).unwrap()
    }

    pub fn lock_run(&self) -> Journal {
        self.store.find_run(None).unwrap().acquire_lock().unwrap()
    }
}

pub struct ExecutionReport {
    pub result: Value,
    pub state: RunState,
    /// The calls that reached the backend, in order.
    pub call_ids: Vec<String>,
}

/// Blocking work that `future` started has ended when this returns or unwinds.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

pub fn execute_to_completion(plan: &Plan, journal: Journal, rng: Rng) -> ExecutionReport {
    execute_with_observer(plan, journal, rng, Rc::new(Unattended))
}

pub fn execute_with_observer(
    plan: &Plan,
    mut journal: Journal,
    rng: Rng,
    observer: Rc<dyn RunObserver>,
) -> ExecutionReport {
    let model = Rc::new(DeterministicModel { rng: RefCell::new(rng), call_ids: RefCell::default() });
    let result = block_on(execute_plan(plan, &mut journal, &Services { observer, ..Services::new(model.clone()) }));
    ExecutionReport { result: result.unwrap(), state: journal.into_state(), call_ids: model.call_ids.take() }
}
