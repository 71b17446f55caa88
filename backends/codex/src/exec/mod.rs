//! The `exec` transport: one `codex exec` process for each turn. The process has exited when the turn returns.

pub(crate) mod reader;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use dw_agent::{
    AgentBackend, BackendCapabilities, CancellationToken, CommandOutput, CommandRequest, CommandRunner,
    ProjectSettings, Support, Turn, TurnObserver,
};
use dw_ir::{Failure, FailureKind, Filesystem, PauseReason, Tools};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;
use tokio::sync::{OnceCell, mpsc};

use self::reader::ExecReader;
use crate::failure::report_thread_lost;
use crate::process::CodexProcess;
use crate::protocol::UserConfig;
use crate::refused_calls::{LOG_FILTER, check_log_line};
use crate::sandbox::{Sandbox, check_directories, format_path};
use crate::settings::Settings;
use crate::{AppServer, CodexProcessConfig};

/// The backend of `--transport exec`.
pub struct Exec {
    config: CodexProcessConfig,
    /// Runs commands and reads the user's configuration, neither of which `codex exec` can do.
    app_server: AppServer,
    readiness: OnceCell<()>,
    /// The working directory, by thread id, of each stored thread that names a permission profile.
    profile_threads: RefCell<HashMap<String, PathBuf>>,
}

impl Exec {
    /// The features of this backend.
    pub const CAPABILITIES: BackendCapabilities = BackendCapabilities {
        name: "the exec transport",
        component_calls: Support::Unavailable { help: "pass `--transport turn` or `--transport orchestrate`" },
    };

    /// Creates the backend without starting a process.
    pub fn new(config: CodexProcessConfig) -> Self {
        Self {
            app_server: AppServer::new(config.clone()),
            config,
            readiness: OnceCell::new(),
            profile_threads: RefCell::default(),
        }
    }

    async fn run_readiness_checks(&self) -> Result<(), Failure> {
        // An app-server would check the user's configuration, which an isolated call ignores.
        if self.config.is_isolated {
            return self.config.check_version().await.map(drop);
        }
        let has_api_key = self.config.get_variable("CODEX_API_KEY").is_some();
        match self.app_server.check_ready().await {
            Err(Failure { kind: FailureKind::Paused(PauseReason::Login), .. }) if has_api_key => Ok(()),
            result => result,
        }
    }

    /// Also returns whether the arguments select a permission profile.
    async fn build_arguments(
        &self,
        turn: &Turn,
        schema_file: Option<&NamedTempFile>,
    ) -> Result<(Vec<String>, bool), Failure> {
        let mut arguments = vec!["exec".to_owned(), "--json".to_owned(), "--skip-git-repo-check".to_owned()];
        let (mut settings, sandbox) = match &turn.permissions.tools {
            Tools::Inherited => {
                (self.app_server.build_settings(turn).await?, self.app_server.select_sandbox(turn).await?)
            }
            Tools::Only(allowlist) => {
                arguments.extend(["--ignore-user-config", "--ignore-rules", "--strict-config"].map(str::to_owned));
                (Settings::for_allowlist(turn, allowlist, &UserConfig::default()), Sandbox::default())
            }
        };
        match sandbox.get_exec_mode() {
            Some(mode) => arguments.extend(["--sandbox", mode].map(str::to_owned)),
            None => settings.select_profile(sandbox),
        }
        let is_writable = turn.permissions.filesystem != Filesystem::ReadOnly;
        let options = [
            ("add-dir", turn.directories.temporary_directory.as_deref().filter(|_| is_writable).map(format_path)),
            ("cd", Some(format_path(&turn.directories.cwd))),
            ("model", turn.model_selection.model.clone()),
            ("output-schema", schema_file.map(|file| format_path(file.path()))),
        ];
        // The `=` keeps a value that starts with `-` from being parsed as a flag.
        arguments.extend(options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))));
        arguments.extend((!turn.is_durable).then(|| "--ephemeral".to_owned()));
        arguments.extend(settings.to_flags());
        arguments.extend(turn.thread_id.iter().flat_map(|thread_id| ["resume".to_owned(), thread_id.clone()]));
        arguments.push("-".to_owned());
        Ok((arguments, sandbox.get_exec_mode().is_none()))
    }
}

#[async_trait(?Send)]
impl AgentBackend for Exec {
    fn capabilities(&self) -> BackendCapabilities {
        Self::CAPABILITIES
    }

    async fn check_ready(&self) -> Result<(), Failure> {
        self.readiness.get_or_try_init(|| self.run_readiness_checks()).await.copied()
    }

    async fn describe_project(&self, cwd: &Path) -> Result<ProjectSettings, Failure> {
        // An isolated call ignores the user's configuration, which an app-server would report.
        if self.config.is_isolated {
            return Ok(ProjectSettings::default());
        }
        self.app_server.describe_project(cwd).await
    }

    async fn run_turn(
        &self,
        turn: &Turn,
        observer: &dyn TurnObserver,
        cancel: &CancellationToken,
    ) -> Result<String, Failure> {
        if !turn.permissions.callees.is_empty() {
            return Err(Failure::fatal("the exec transport cannot offer components as tools"));
        }
        // For an id that is not a UUID, Codex would start a new thread without an error.
        if let Some(thread_id) = turn.thread_id.as_deref().filter(|id| uuid::Uuid::try_parse(id).is_err()) {
            return Err(report_thread_lost(format_args!("its id `{thread_id}` is not a UUID"), observer));
        }
        check_directories(&turn.directories)?;
        let schema_file = turn.wire_schema.as_ref().map(write_schema_file).transpose()?;
        let arguments = cancel.run_until_cancelled(self.build_arguments(turn, schema_file.as_ref())).await;
        let (arguments, has_profile) = arguments.ok_or_else(Failure::cancelled)??;
        let has_allowlist = turn.permissions.tools != Tools::Inherited;
        let isolated = self.config.is_isolated || has_allowlist;
        let (permissions, (violation_sender, mut violations)) = (turn.permissions.clone(), mpsc::channel(1));
        let on_log_line = move |line: &str| {
            if let Err(violation) = check_log_line(line, &permissions) {
                let _ = violation_sender.try_send(violation);
            }
        };
        let mut config = CodexProcessConfig {
            is_isolated: isolated,
            log_filter: isolated.then_some(LOG_FILTER),
            ..self.config.clone()
        };
        // For a patch, a profile's `:tmpdir` is the `TMPDIR` of the Codex process instead of that of its commands.
        if let Some(directory) = turn.directories.get_writable_temporary_directory().filter(|_| has_profile) {
            config.environment.push(("TMPDIR".into(), directory.into()));
        }
        let (mut process, mut stdin) = CodexProcess::spawn(&config, &arguments, on_log_line)?;

        // A write error means that Codex has exited, and its standard error then has the reason.
        let prompt = turn.prompt.clone();
        tokio::spawn(async move { stdin.write_all(prompt.as_bytes()).await });
        let mut reader = ExecReader::new(&turn.permissions, observer);
        let outcome = tokio::select! {
            biased;
            Some(violation) = violations.recv() => Some(Err(violation)),
            outcome = cancel.run_until_cancelled(read_answer(&mut reader, &mut process, schema_file)) => outcome,
        };
        // An allowlist implies an MCP server, which delays Codex's exit by 2 s.
        let is_exiting = reader.has_ended && !reader.transcript.has_open_calls() && !has_allowlist;
        let exit = if is_exiting { process.wait_or_terminate().await } else { process.terminate().await };
        if let Some(thread_id) = reader.thread_id.clone().filter(|_| has_profile && turn.is_durable) {
            self.profile_threads.borrow_mut().insert(thread_id, turn.directories.cwd.clone());
        }
        // Standard error is a separate pipe, so a violation can arrive after the last event.
        if let Ok(violation) = violations.try_recv() {
            return Err(violation);
        }

        outcome.ok_or_else(Failure::cancelled)??.ok_or_else(|| {
            let failure = exit.to_failure(reader.thread_id.is_some());
            let is_resume_rejected = failure.kind == FailureKind::Refused && turn.thread_id.is_some();
            if is_resume_rejected { report_thread_lost(failure, observer) } else { failure }
        })
    }

    async fn release_thread(&self, thread: &str) {
        let Some(cwd) = self.profile_threads.borrow_mut().remove(thread) else { return };
        // After a failure the thread is still intact, and `codex resume --sandbox read-only` opens it.
        if let Err(failure) = self.app_server.clear_stored_profile(thread, &cwd).await {
            tracing::debug!(thread, failure.message, "cannot clear the stored permission profile");
        }
    }

    async fn shutdown(&self) {
        self.app_server.shutdown().await;
    }
}

#[async_trait(?Send)]
impl CommandRunner for Exec {
    async fn run_command(
        &self,
        command: &CommandRequest,
        cancel: &CancellationToken,
    ) -> Result<CommandOutput, Failure> {
        self.app_server.run_command(command, cancel).await
    }
}

fn write_schema_file(schema: &Value) -> Result<NamedTempFile, Failure> {
    let write_file = || {
        let mut file = NamedTempFile::with_prefix("codex-dw-schema-")?;
        file.write_all(schema.to_string().as_bytes()).map(|()| file)
    };
    write_file().map_err(|error| Failure::fatal(format!("cannot write the output schema for Codex: {error}")))
}

/// Returns `None` if the process exits before its turn ends.
async fn read_answer(
    reader: &mut ExecReader<'_>,
    process: &mut CodexProcess,
    mut schema_file: Option<NamedTempFile>,
) -> Result<Option<String>, Failure> {
    while let Some(event) = process.read_message().await? {
        if let Some(answer) = reader.handle_event(event)? {
            return Ok(Some(answer));
        }
        // Codex reads the file before `turn.started`. Deleting it now leaves no file if the host is killed later.
        schema_file.take_if(|_| reader.has_turn_started);
    }
    reader.has_ended = true;
    Ok(None)
}
