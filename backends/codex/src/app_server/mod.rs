//! The `turn` and `orchestrate` transports: one `codex app-server` for the run, and one thread for each call.
//!
//! The server starts on first use, and restarts on the first use after it exits.

mod command;
pub(crate) mod reader;
mod rollout;
mod server;
mod thread;
mod turn;

use std::path::Path;
use std::rc::Rc;

use async_trait::async_trait;
use dw_agent::{
    AgentBackend, BackendCapabilities, CancellationToken, CommandOutput, CommandRequest, CommandRunner,
    ProjectSettings, Support, Turn, TurnEvent, TurnObserver,
};
use dw_ir::{Failure, FailureKind, PauseReason, Tools};
use tokio::sync::{Mutex, OnceCell};

use self::server::Server;
use self::thread::{LoadThreadError, load_thread};
use crate::environment::{Variables, prepare_command_variables};
use crate::failure::report_thread_lost;
use crate::instructions::{is_writable_skill, list_instruction_file_names};
use crate::login_shell::LoginProbe;
use crate::protocol::{
    AccountReadParams, ApprovalPolicy, ConfigReadParams, EnvironmentInfoParams, ModelListParams, SkillsListParams,
    ThreadResumeParams, ThreadSettings,
};
use crate::sandbox::{Sandbox, check_directories, format_path};
use crate::settings::Settings;
use crate::{CodexProcessConfig, LoginProfile, RpcClient, RpcError};

/// The backend of `--transport turn` and `--transport orchestrate`.
pub struct AppServer {
    config: CodexProcessConfig,
    is_orchestrating: bool,
    default_server: Mutex<Option<Rc<Server>>>,
    /// Serves the calls with a tool allowlist, which need a process environment without the billing variables.
    isolated_server: Mutex<Option<Rc<Server>>>,
    readiness: OnceCell<()>,
    login_probe: OnceCell<LoginProbe>,
}

/// How Codex authenticates with the model provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Login {
    /// An account of this type, such as `chatgpt` or `apiKey`.
    Account(String),
    /// The configured provider has its own credentials, or requires none.
    NotRequired,
}

impl AppServer {
    /// The features of this backend.
    pub const CAPABILITIES: BackendCapabilities =
        BackendCapabilities { name: "the app-server transport", component_calls: Support::Available };

    /// Creates the backend without starting a process.
    pub fn new(config: CodexProcessConfig) -> Self {
        let (default_server, isolated_server, readiness, login_probe) = Default::default();
        Self { config, is_orchestrating: false, default_server, isolated_server, readiness, login_probe }
    }

    /// Creates a backend that also names each thread, and treats a response from a different model as a violation.
    pub fn new_orchestrating(config: CodexProcessConfig) -> Self {
        Self { is_orchestrating: true, ..Self::new(config) }
    }

    /// Returns the client of the default server, which is started or restarted if it is not running.
    pub async fn get_client(&self) -> Result<Rc<RpcClient>, Failure> {
        Ok(self.get_server(false).await?.client.clone())
    }

    /// Fails if the user's configuration is invalid. The server still starts, and only `config/read` fails.
    pub async fn check_configuration(&self) -> Result<(), Failure> {
        match self.get_client().await?.request(&ConfigReadParams { cwd: None }).await {
            Err(RpcError::Rejected { message, .. }) => {
                Err(Failure::fatal(format!("Codex's configuration is invalid: {message}")))
            }
            response => Ok(response.map(drop)?),
        }
    }

    /// Fails with `Paused(Login)` if a required login is missing. Queries Codex, and reads no credential itself.
    pub async fn check_login(&self) -> Result<Login, Failure> {
        let response = self.get_client().await?.request(&AccountReadParams {}).await?;
        if !response.requires_openai_auth {
            return Ok(Login::NotRequired);
        }
        response.account.map(|account| Login::Account(account.account_type)).ok_or_else(|| {
            let home = self.config.home.as_ref().map_or_default(|home| format!("CODEX_HOME={} ", home.display()));
            let mut message = format!("Codex is not logged in. Run `{home}codex login`");
            if self.config.get_variable("CODEX_API_KEY").is_some() && !self.config.is_isolated {
                message += ", or use `--transport exec`, the only transport on which Codex reads CODEX_API_KEY";
            }
            Failure::new(FailureKind::Paused(PauseReason::Login), message)
        })
    }

    /// Determines how a model's commands in `cwd` use the login profile. The first call runs a login shell.
    pub async fn probe_login_profile(&self, cwd: &Path) -> Result<LoginProfile, Failure> {
        let user_config = self.get_server(false).await?.get_user_config(cwd).await?;
        Ok(self.get_login_probe().await?.classify_profile(&user_config.shell_environment_policy, &Variables::new()))
    }

    async fn get_login_probe(&self) -> Result<&LoginProbe, Failure> {
        let run_probe = || async {
            let client = self.get_client().await?;
            let environment = client.request(&EnvironmentInfoParams { environment_id: "local" }).await?;
            Ok(LoginProbe::run(&self.config, &environment.shell).await)
        };
        self.login_probe.get_or_try_init(run_probe).await
    }

    /// Replaces the permission profile that a stored thread names with the built-in read-only sandbox. `codex resume`
    /// rejects a thread whose profile the user's configuration does not define.
    pub(crate) async fn clear_stored_profile(&self, thread_id: &str, cwd: &Path) -> Result<(), Failure> {
        let server = self.get_server(false).await?;
        let settings = ThreadSettings {
            cwd: format_path(cwd),
            model: None,
            approval_policy: ApprovalPolicy::Never,
            config: Settings::for_idle_thread(&*server.get_user_config(cwd).await?).into_table(),
            sandbox: Sandbox::default().to_thread_sandbox(),
        };
        server
            .client
            .request(&ThreadResumeParams { settings, thread_id: thread_id.to_owned(), exclude_turns: true })
            .await?;
        server.unload_thread_and_wait(thread_id).await;
        Ok(())
    }

    /// Returns the model that Codex uses when none is configured.
    async fn find_default_model(&self) -> Result<Option<String>, Failure> {
        let client = self.get_client().await?;
        let mut params = ModelListParams { cursor: None, limit: 100, include_hidden: true };
        loop {
            let page = client.request(&params).await?;
            let default_model = page.data.into_iter().find(|model| model.is_default == Some(true));
            if default_model.is_some() || page.next_cursor.is_none() || page.next_cursor == params.cursor {
                return Ok(default_model.and_then(|model| model.model));
            }
            params.cursor = page.next_cursor;
        }
    }

    /// Resumes `turn.thread`, or starts a thread if that is `None`, without running a turn. Returns the thread id.
    pub async fn open_thread(&self, turn: &Turn) -> Result<String, Failure> {
        let server = self.get_server_for_turn(turn).await?;
        Ok(load_thread(&server, turn, self.build_thread_settings(turn).await?, self.is_orchestrating).await?)
    }

    /// Builds the settings with which a thread for `turn` is started, resumed or forked.
    pub async fn build_thread_settings(&self, turn: &Turn) -> Result<ThreadSettings, Failure> {
        check_directories(&turn.directories)?;
        Ok(ThreadSettings {
            cwd: format_path(&turn.directories.cwd),
            model: turn.model_selection.model.clone(),
            approval_policy: ApprovalPolicy::Never,
            config: self.build_settings(turn).await?.into_table(),
            sandbox: self.select_sandbox(turn).await?.to_thread_sandbox(),
        })
    }

    pub(crate) async fn select_sandbox(&self, turn: &Turn) -> Result<Sandbox, Failure> {
        Ok(self.get_server_for_turn(turn).await?.select_sandbox(turn))
    }

    /// Builds the overrides for a turn to which the user's configuration applies.
    pub(crate) async fn build_settings(&self, turn: &Turn) -> Result<Settings, Failure> {
        let (server, cwd) = (self.get_server_for_turn(turn).await?, &turn.directories.cwd);
        let user_config = server.get_user_config(cwd).await?;
        match &turn.permissions.tools {
            Tools::Inherited => {
                let Turn { directories, permissions, .. } = turn;
                let (user_config, trust_levels) = server.get_project_config(directories).await?;
                let user_policy = &user_config.shell_environment_policy;
                let login_profile = self.get_login_probe().await?.classify_profile(user_policy, &directories.variables);
                let variables = prepare_command_variables(
                    &self.config,
                    directories,
                    permissions,
                    user_policy,
                    &Variables::new(),
                    None,
                )?;
                let mut settings = Settings::for_inherited_tools(turn, &user_config, &login_profile, variables);
                settings.set_trust_levels(trust_levels);
                if turn.project_instructions.is_some() {
                    let params = SkillsListParams { force_reload: true, cwds: vec![format_path(cwd)] };
                    let listing = server.client.request(&params).await?;
                    let skills: Vec<_> = listing.data.into_iter().flat_map(|directory| directory.skills).collect();
                    // The override replaces the user's own `skills.config`, so it must name every skill.
                    if skills.iter().any(|skill| is_writable_skill(skill.path.as_ref(), cwd)) {
                        settings.disable_skills(skills.into_iter());
                    }
                }
                Ok(settings)
            }
            Tools::Only(allowlist) if user_config.mcp_servers.contains_key(&allowlist.server.name) => {
                Err(Failure::fatal(format!(
                    "your Codex configuration has an MCP server `{}` too, and Codex would merge the two. Give this one \
                     another name, with --server or in the bindings file",
                    allowlist.server.name
                )))
            }
            Tools::Only(allowlist) => {
                let mut settings = Settings::for_allowlist(turn, allowlist, &user_config);
                let listing = server
                    .client
                    .request(&SkillsListParams { force_reload: false, cwds: vec![format_path(cwd)] })
                    .await?;
                settings.disable_skills(listing.data.into_iter().flat_map(|directory| directory.skills));
                Ok(settings)
            }
        }
    }

    async fn get_server_for_turn(&self, turn: &Turn) -> Result<Rc<Server>, Failure> {
        self.get_server(turn.permissions.tools != Tools::Inherited).await
    }

    async fn get_server(&self, needs_isolation: bool) -> Result<Rc<Server>, Failure> {
        let isolated = needs_isolation || self.config.is_isolated;
        let mut current = if isolated { &self.isolated_server } else { &self.default_server }.lock().await;
        match current.as_ref() {
            Some(server) if server.client.is_open() => return Ok(server.clone()),
            Some(server) => drop(server.client.wait_until_closed().await),
            None => {}
        }
        let flags = Settings::for_server(isolated).to_flags();
        let client =
            RpcClient::start(&CodexProcessConfig { is_isolated: isolated, ..self.config.clone() }, &flags).await?;
        Ok(current.insert(Rc::new(Server::new(client))).clone())
    }

    async fn list_servers(&self) -> Vec<Rc<Server>> {
        let default_server = self.default_server.lock().await.clone();
        default_server.into_iter().chain(self.isolated_server.lock().await.clone()).collect()
    }
}

#[async_trait(?Send)]
impl AgentBackend for AppServer {
    fn capabilities(&self) -> BackendCapabilities {
        Self::CAPABILITIES
    }

    async fn check_ready(&self) -> Result<(), Failure> {
        let run_checks = || async {
            // The failure of one check can cause the later checks to fail, so only the first failure is reported.
            let (version, configuration, login) =
                tokio::join!(self.config.check_version(), self.check_configuration(), self.check_login());
            version.and(configuration).and(login).map(drop)
        };
        self.readiness.get_or_try_init(run_checks).await.copied()
    }

    async fn describe_project(&self, cwd: &Path) -> Result<ProjectSettings, Failure> {
        let user_config = self.get_server(false).await?.get_user_config(cwd).await?;
        let model = match &user_config.model {
            Some(model) => Some(model.clone()),
            None => self.find_default_model().await?,
        };
        Ok(ProjectSettings { model, instruction_file_names: list_instruction_file_names(&user_config, cwd) })
    }

    async fn run_turn(
        &self,
        turn: &Turn,
        observer: &dyn TurnObserver,
        cancel: &CancellationToken,
    ) -> Result<String, Failure> {
        let server =
            cancel.run_until_cancelled(self.get_server_for_turn(turn)).await.ok_or_else(Failure::cancelled)??;
        let open_thread = async {
            match load_thread(&server, turn, self.build_thread_settings(turn).await?, self.is_orchestrating).await {
                Err(LoadThreadError::Rpc(error @ RpcError::Rejected { .. })) if turn.thread_id.is_some() => {
                    Err(report_thread_lost(error, observer))
                }
                result => Ok(result?),
            }
        };
        let thread_id = server.run_cancellable(cancel, open_thread).await?;
        observer.on_event(TurnEvent::Thread { id: thread_id.clone() });
        let outcome = turn::run_turn(&server, &thread_id, turn, self.is_orchestrating, observer, cancel).await;
        if !turn.is_durable {
            server.unload_thread(&thread_id);
        }
        outcome
    }

    async fn release_thread(&self, thread: &str) {
        self.list_servers().await.iter().for_each(|server| server.unload_thread(thread));
    }

    async fn is_connected(&self) -> bool {
        self.list_servers().await.iter().all(|server| server.client.is_open())
    }

    async fn shutdown(&self) {
        for server in self.list_servers().await {
            server.client.shutdown().await;
        }
    }
}

#[async_trait(?Send)]
impl CommandRunner for AppServer {
    async fn run_command(
        &self,
        command: &CommandRequest,
        cancel: &CancellationToken,
    ) -> Result<CommandOutput, Failure> {
        let server = cancel.run_until_cancelled(self.get_server(false)).await.ok_or_else(Failure::cancelled)??;
        command::run_command(&server, &self.config, command, cancel).await
    }
}
