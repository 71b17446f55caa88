//! An isolated home directory, Codex home and project, with a `codex` command that connects to the scripted model.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use serde_json::Value;
use tempfile::TempDir;

use crate::install::binaries_directory;
use crate::process::parse_json_lines;
use crate::{Model, Outcome, Process, Running, Signal, codex_binary, codex_launcher, wait_until};

/// Codex connects only to the scripted model. Its own retries are off, so one scripted fault fails exactly one turn.
const OFFLINE_SETTINGS: [&str; 11] = [
    "model_provider=\"scripted\"",
    "model_providers.scripted.name=\"scripted\"",
    "model_providers.scripted.wire_api=\"responses\"",
    "model_providers.scripted.request_max_retries=0",
    "model_providers.scripted.stream_max_retries=0",
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "feedback.enabled=false",
    "features.plugins=false",
    "features.remote_plugin=false",
    "features.apps=false",
];

/// The directories and the model of one test. Dropping it kills the processes started in it and deletes its files.
pub struct TestEnvironment {
    /// The server to which `codex` sends every model request.
    pub model: Model,
    /// The parent of all other paths. It is outside any repository, and outside `/tmp`, which Codex's sandbox treats
    /// specially.
    pub root: PathBuf,
    /// The value of `HOME`. Initially empty.
    pub home: PathBuf,
    /// The value of `CODEX_HOME`, below which runs are stored.
    pub codex_home: PathBuf,
    /// The working directory of every command, and the base of every relative path.
    pub project: PathBuf,
    /// The `codex` wrapper on `PATH`. It passes the offline settings as flags, so they apply with any `CODEX_HOME`.
    pub codex: PathBuf,
    _directory: TempDir,
}

impl TestEnvironment {
    /// Creates the directories in `/var/tmp` and starts the model. The project is empty and is not a repository.
    #[expect(clippy::new_without_default, reason = "it starts a server and writes to disk")]
    pub fn new() -> Self {
        let directory = tempfile::Builder::new().prefix("codex-dw-").tempdir_in("/var/tmp").unwrap();
        let root = directory.path().canonicalize().unwrap();
        let [home, codex_home, project, bin] = ["home", "codex-home", "project", "bin"].map(|name| root.join(name));
        for directory in [&home, &codex_home, &project, &bin] {
            fs::create_dir(directory).unwrap();
        }
        let (model, codex) = (Model::start(), bin.join("codex"));
        let environment = Self { model, root, home, codex_home, project, codex, _directory: directory };
        environment.use_codex(&codex_binary(), &[]);
        environment
    }

    /// Makes `codex` run `program`, with `key=value` settings that override the offline ones.
    pub fn use_codex(&self, program: &Path, settings: &[&str]) {
        let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
        let settings =
            self.list_offline_settings().into_iter().chain(settings.iter().map(|&setting| setting.to_owned()));
        let flags: String = settings.map(|setting| format!(" -c {}", quote(&setting))).collect();
        self.write_program(&self.codex, &format!("exec {}{flags} \"$@\"", quote(&program.to_string_lossy())));
    }

    /// Replaces `codex` with a symlink to npm's launcher, and writes the offline settings to `config.toml`.
    pub fn use_codex_from_npm(&self) {
        self.configure_codex(&self.list_offline_settings().join("\n"));
        fs::remove_file(&self.codex).unwrap();
        symlink(codex_launcher(), &self.codex).unwrap();
    }

    /// Each is `key=value`, which is valid both after `-c` and in `config.toml`.
    fn list_offline_settings(&self) -> Vec<String> {
        let url = format!("model_providers.scripted.base_url=\"{}\"", self.model.url());
        OFFLINE_SETTINGS.into_iter().map(str::to_owned).chain([url]).collect()
    }

    /// Replaces `config.toml` in [`Self::codex_home`].
    pub fn configure_codex(&self, toml: &str) {
        self.write(self.codex_home.join("config.toml"), toml);
    }

    /// Writes an MCP server with the tools `echo`, `other` and `fail`, and returns its argv. The program is an absolute
    /// path.
    pub fn mcp_server(&self) -> Vec<String> {
        let script = self.write(self.root.join("mcp_server.mjs"), include_str!("mcp_server.mjs"));
        vec!["/usr/bin/env".to_owned(), "node".to_owned(), script.to_string_lossy().into_owned()]
    }

    /// Resolves `path` against [`Self::project`]. An absolute `path` is returned unchanged.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.project.join(path)
    }

    /// Writes a file, creating its parent directories, and returns its absolute path.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes `script` as an executable `/bin/sh` script, and returns its absolute path.
    pub fn write_program(&self, path: impl AsRef<Path>, script: &str) -> PathBuf {
        let (path, text) = (self.path(path), format!("#!/bin/sh\n{script}\n"));
        // A subprocess writes the file. If this process opened it, a child that another test forks could inherit the
        // descriptor, and executing the file would fail with ETXTBSY. `rm` prevents a write through a symlink to Codex.
        let write = r#"mkdir -p "${0%/*}" && rm -f "$0" && printf %s "$1" > "$0" && chmod 755 "$0""#;
        assert!(Command::new("sh").args(["-c", write]).arg(&path).arg(text).status().unwrap().success());
        path
    }

    /// Reads a file that must exist and be UTF-8.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// All environment variables of a command. `PATH` starts with the directories of [`Self::codex`] and of our
    /// binaries.
    pub fn environment_variables(&self) -> Vec<(OsString, OsString)> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = [self.root.join("bin"), binaries_directory()].into_iter().chain(env::split_paths(&inherited));
        let variables = [
            ("PATH", env::join_paths(path).unwrap()),
            ("HOME", self.home.clone().into()),
            ("CODEX_HOME", self.codex_home.clone().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("NO_COLOR", "1".into()),
        ];
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    /// Builds a command for [`Self::run`] or [`Running::start`] that inherits no environment variable.
    pub fn command(&self, program: impl AsRef<OsStr>, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.project).env_clear().envs(self.environment_variables());
        command
    }

    /// Runs `command` with empty standard input and waits until it exits.
    #[track_caller]
    pub fn run(&self, command: &mut Command) -> Outcome {
        let mut running = Running::start(command);
        running.close_input();
        running.finish()
    }

    /// Runs `codex-dw` with empty standard input and waits until it exits.
    #[track_caller]
    pub fn dw(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome {
        self.run(&mut self.command(binaries_directory().join("codex-dw"), args))
    }

    /// Starts `codex-dw` in the background, with standard input open.
    #[track_caller]
    pub fn start_dw(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Running {
        Running::start(&mut self.command(binaries_directory().join("codex-dw"), args))
    }

    /// Runs `warble-codex-local` with empty standard input and waits until it exits.
    #[track_caller]
    pub fn warble(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome {
        self.run(&mut self.command(binaries_directory().join("warble-codex-local"), args))
    }

    /// Runs `git` in the project, asserts that it succeeds, and returns its standard output without trailing
    /// whitespace.
    #[track_caller]
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let mut git = self.command("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]);
        self.run(git.args(args)).succeeds().stdout.trim_end().to_owned()
    }

    /// Makes the project a repository on the branch `main`, and commits a `README.md` and all existing files.
    pub fn init_repository(&self) {
        self.write("README.md", "# Project\n");
        self.git(["init", "--quiet", "--initial-branch=main"]);
        self.commit("Start");
    }

    /// Commits every change in the project, including untracked files.
    pub fn commit(&self, message: &str) {
        self.git(["add", "--all"]);
        // A large commit would otherwise start `git gc` in the background.
        self.git(["-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--quiet", "--message", message]);
    }

    /// All stored runs, oldest first. Skips hidden directories, which are runs that are still being created.
    pub fn runs(&self) -> Vec<Run> {
        let entries = fs::read_dir(self.codex_home.join("dynamic-workflows/runs")).into_iter().flatten().flatten();
        let mut entries: Vec<_> =
            entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).collect();
        entries.sort_by_key(|entry| (entry.metadata().and_then(|metadata| metadata.created()).ok(), entry.file_name()));
        let to_run =
            |entry: fs::DirEntry| Run { id: entry.file_name().into_string().unwrap(), directory: entry.path() };
        entries.into_iter().map(to_run).collect()
    }

    /// The most recently created run, which must exist.
    #[track_caller]
    pub fn last_run(&self) -> Run {
        self.runs().pop().expect("the environment has no run")
    }

    /// The running processes whose arguments or environment contain [`Self::root`], which includes indirect
    /// descendants.
    pub fn processes(&self) -> Vec<Process> {
        Process::find_containing(&self.root.to_string_lossy())
    }

    /// Asserts that [`Self::processes`] becomes empty within 150 polls.
    #[track_caller]
    pub fn assert_no_processes(&self) {
        let mut remaining_polls = iter::repeat_n((), 150);
        wait_until("every process of the environment has exited", || {
            let processes = self.processes();
            assert!(
                processes.is_empty() || remaining_polls.next().is_some(),
                "processes still running after 150 polls: {processes:#?}"
            );
            processes.is_empty()
        });
    }
}

impl Drop for TestEnvironment {
    fn drop(&mut self) {
        // A failed test can leave a runner alive, and a Codex process that is still exiting would recreate its home.
        self.processes().iter().for_each(|process| process.signal(Signal::KILL));
    }
}

/// A stored run. Each method reads its files again.
#[derive(Clone, Debug)]
pub struct Run {
    /// The full run id, which is also the name of `directory`.
    pub id: String,
    /// The absolute path of the directory that contains `events.jsonl`.
    pub directory: PathBuf,
}

impl Run {
    /// The contents of `state.json`, or null if the file does not exist yet.
    pub fn state(&self) -> Value {
        let text = fs::read(self.directory.join("state.json"));
        text.map_or(Value::Null, |text| serde_json::from_slice(&text).expect("state.json is JSON"))
    }

    /// The complete records of `events.jsonl`, in order.
    pub fn events(&self) -> Vec<Value> {
        parse_json_lines(&String::from_utf8_lossy(&fs::read(self.directory.join("events.jsonl")).unwrap()))
    }

    /// Blocks until the field `status` of `state.json` equals `status`.
    #[track_caller]
    pub fn wait_for_status(&self, status: &str) {
        wait_until(&format!("run {} is {status}", self.id), || self.state()["status"] == status);
    }
}
