//! The test environment and the workload with which one tool runs one row.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use dw_test_support::{Outcome, TestEnvironment, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Ours,
    /// The lower bound: a minimal app-server client, or one `git worktree add`.
    Floor,
    /// The TypeScript `codex-dw`, from `--original`.
    Original,
    /// Another workflow runner that uses the app-server, from `--peer`.
    Peer,
}

pub struct Fixture {
    pub environment: TestEnvironment,
    pub binaries: PathBuf,
    /// The command of the tool that is being measured.
    pub program: Vec<String>,
}

/// The command line that a trial measures.
#[derive(Default)]
pub struct Workload {
    pub args: Vec<String>,
    /// Runs before each trial and is not measured. May modify the workload.
    pub before_trial: Option<fn(&Fixture, &mut Workload)>,
    /// The exact number of model requests in a valid trial, so that a tool cannot appear faster by skipping calls.
    pub request_count: usize,
    /// Overrides [`Fixture::program`].
    pub program: Option<Vec<String>>,
}

impl Workload {
    pub fn new(args: &str) -> Self {
        Self { args: split_words(args), ..Self::default() }
    }

    pub fn with_request_count(self, request_count: usize) -> Self {
        Self { request_count, ..self }
    }

    pub fn floor(calls: usize, concurrency: usize) -> Self {
        Self { program: Some(vec![get_current_program()]), ..Self::new(&format!("floor {calls} {concurrency}")) }
    }
}

impl Fixture {
    pub fn new(binaries: &Path, program: Option<&str>) -> Self {
        let environment = TestEnvironment::new();
        environment.use_codex_from_npm();
        let ours = || vec![binaries.join("codex-dw").to_string_lossy().into_owned()];
        Self { environment, binaries: binaries.to_owned(), program: program.map_or_else(ours, split_words) }
    }

    pub fn build_command(&self, args: &str) -> Command {
        self.environment.command(&self.program[0], self.program[1..].iter().cloned().chain(split_words(args)))
    }

    /// Runs the tool without measuring it.
    pub fn run_tool(&self, args: &str) -> Outcome {
        self.environment.run(&mut self.build_command(args)).succeeds()
    }

    /// Writes `workflow.json`, and commits it because [`Tool::Original`] requires a repository.
    pub fn create_project(&self, workflow: &Value) {
        self.environment.write("workflow.json", format!("{workflow:#}"));
        self.environment.init_repository();
    }

    /// Initializes the Codex home, a slow first-use step that trials must not include.
    pub fn warm_up_codex(&self) {
        self.environment.run(&mut self.environment.command(get_current_program(), split_words("floor 1 1"))).succeeds();
        self.environment.model.take_requests();
    }
}

pub fn get_current_program() -> String {
    env::current_exe().unwrap().to_string_lossy().into_owned()
}

fn split_words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}
