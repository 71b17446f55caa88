//! Translates a call's permissions into overrides of Codex's configuration, for both transports.

use std::collections::BTreeMap;

use dw_agent::Turn;
use dw_ir::{Permissions, ToolAllowlist, to_tool_identifier};
use toml::{Table, Value, toml};

use crate::LoginProfile;
use crate::environment::{Variables, build_environment_policy};
use crate::instructions::build_developer_instructions;
use crate::protocol::{Skill, UserConfig};
use crate::sandbox::Sandbox;

/// `features.multi_agent_v2` enables sub-agents regardless of `agents.enabled`. No user is present to answer a
/// question, and a goal would start turns that no budget counts.
const DISABLED_FOR_EVERY_CALL: [&str; 4] =
    ["agents.enabled", "features.multi_agent_v2", "features.goals", "tools.experimental_request_user_input.enabled"];

const DISABLED_FOR_ALLOWLIST: [&str; 19] = [
    "features.shell_tool",
    "features.shell_snapshot",
    "features.unified_exec",
    "features.view_image",
    "features.image_generation",
    "features.sleep_tool",
    "features.tool_suggest",
    "features.standalone_web_search",
    "features.apps",
    "features.plugins",
    "features.in_app_browser",
    "features.browser_use",
    "features.computer_use",
    "features.hooks",
    "features.memories",
    "features.skill_mcp_dependency_install",
    "features.code_mode.enabled",
    "tools.update_plan.enabled",
    "skills.include_instructions",
];

/// Disables the files that a non-login Bash or Zsh reads. Under ssh, a Bash with `SHLVL` below 1 reads `.bashrc`.
const NO_STARTUP_FILES: [(&str, &str); 3] = [("BASH_ENV", "/dev/null"), ("ZDOTDIR", "/dev/null"), ("SHLVL", "1")];

/// Overrides by dotted key. A key never contains a name that the user or the workflow chose.
#[derive(Default)]
pub(crate) struct Settings(Table);

impl Settings {
    /// For an app-server process, independent of its threads.
    pub fn for_server(is_isolated: bool) -> Self {
        let mut settings = if is_isolated { Self::for_isolation() } else { Self::default() };
        // By default a thread keeps its memory, lock and MCP servers for 60 s after it is unsubscribed.
        settings.set("thread_unload_delay_secs", 0);
        Sandbox::list_all().for_each(|sandbox| settings.define_profile(sandbox));
        settings.set("default_permissions", ":read-only");
        settings
    }

    /// For a turn with `Tools::Inherited`, whose commands get `variables`.
    pub fn for_inherited_tools(
        turn: &Turn,
        user_config: &UserConfig,
        login_profile: &LoginProfile,
        variables: Variables,
    ) -> Self {
        let mut settings = Self::default();
        settings.disable(&DISABLED_FOR_EVERY_CALL);
        let has_network = turn.permissions.network;
        settings.set("web_search", if has_network { "live" } else { "disabled" });
        let workspace_write = toml! {
            writable_roots = []
            network_access = has_network
            exclude_slash_tmp = true
            exclude_tmpdir_env_var = true
        };
        settings.set("sandbox_workspace_write", workspace_write);
        let extra_variables: &[_] = match login_profile {
            LoginProfile::LoadedPerCommand | LoginProfile::Snapshot => {
                // A login shell can reset `PATH` and lose Codex's `rg`. Commands use one until the snapshot is ready.
                settings.set("features.login_shell_package_path", true);
                if *login_profile == LoginProfile::LoadedPerCommand && user_config.features.shell_snapshot.is_none() {
                    settings.set("features.shell_snapshot", false);
                }
                &[]
            }
            LoginProfile::ExportsSecrets(_) | LoginProfile::OverridesVariables(_) | LoginProfile::Failed => {
                settings.disable(&["allow_login_shell", "features.shell_snapshot"]);
                &NO_STARTUP_FILES
            }
        };
        let policy = build_environment_policy(variables, &user_config.shell_environment_policy, extra_variables);
        settings.set("shell_environment_policy", policy);
        settings.set_turn_options(turn);
        if turn.project_instructions.is_some() {
            settings.set("project_doc_max_bytes", 0);
        }
        if let Some(instructions) = build_developer_instructions(turn, user_config) {
            settings.set("developer_instructions", instructions);
        }
        settings
    }

    /// For a thread that is loaded without running a turn, and that must start no other process.
    pub fn for_idle_thread(user_config: &UserConfig) -> Self {
        let mut settings = Self::default();
        settings.disable(&["features.shell_snapshot", "features.hooks", "features.apps", "features.plugins"]);
        settings.set("mcp_servers", disable_mcp_servers(user_config));
        settings
    }

    /// For a turn with `Tools::Only(allowlist)`.
    pub fn for_allowlist(turn: &Turn, allowlist: &ToolAllowlist, user_config: &UserConfig) -> Self {
        let mut settings = Self::for_isolation();
        settings.set("mcp_servers", build_mcp_servers(allowlist, user_config));
        settings
            .set("features.code_mode.direct_only_tool_namespaces", list_tool_namespaces(allowlist, &turn.permissions));
        if user_config.developer_instructions.is_some() {
            settings.set("developer_instructions", "");
        }
        settings.set_turn_options(turn);
        settings
    }

    /// Disables every tool, and keeps the project's and the user's instructions out of the prompt.
    fn for_isolation() -> Self {
        let mut settings = Self::default();
        settings.disable(&DISABLED_FOR_EVERY_CALL);
        settings.disable(&DISABLED_FOR_ALLOWLIST);
        settings.set("features.code_mode.excluded_tool_namespaces", vec!["functions", "clock"]);
        settings.set("shell_environment_policy.inherit", "none");
        settings.set("notify", Value::Array(Vec::new()));
        settings.set("project_doc_max_bytes", 0);
        settings.set("project_root_markers", Value::Array(Vec::new()));
        settings.set("web_search", "disabled");
        settings
    }

    /// Codex injects a skill that the prompt names as `$name` even if `skills.include_instructions` is false.
    pub fn disable_skills(&mut self, skills: impl Iterator<Item = Skill>) {
        let rules: Vec<_> = skills.map(|Skill { path }| toml! { path = path enabled = false }).collect();
        self.set("skills.config", rules);
    }

    /// Codex merges these entries, by absolute path, with the user's `projects`, and does not store them.
    pub fn set_trust_levels(&mut self, trust_levels: BTreeMap<String, String>) {
        if !trust_levels.is_empty() {
            let projects = trust_levels.into_iter().map(|(path, level)| (path, toml! { trust_level = level }.into()));
            self.set("projects", projects.collect::<Table>());
        }
    }

    pub fn select_profile(&mut self, sandbox: Sandbox) {
        self.define_profile(sandbox);
        self.set("default_permissions", sandbox.get_profile_name());
    }

    pub fn into_table(self) -> Table {
        self.0
    }

    /// Formats each override as `-c KEY=VALUE`, with `VALUE` in inline TOML.
    pub fn to_flags(&self) -> Vec<String> {
        self.0.iter().flat_map(|(key, value)| ["-c".to_owned(), format!("{key}={value}")]).collect()
    }

    fn set_turn_options(&mut self, turn: &Turn) {
        self.set("approval_policy", "never");
        if let Some(effort) = &turn.model_selection.effort {
            self.set("model_reasoning_effort", effort.as_str());
        }
        if let Some(instructions) = turn.role.as_ref().and_then(|role| role.instructions.as_deref()) {
            self.set("developer_instructions", instructions);
        }
    }

    fn define_profile(&mut self, sandbox: Sandbox) {
        self.set(&format!("permissions.{}", sandbox.get_profile_name()), sandbox.build_profile());
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), value.into());
    }

    fn disable(&mut self, keys: &[&str]) {
        keys.iter().for_each(|key| self.set(key, false));
    }
}

/// Codex merges this table with the user's servers, so each of those is disabled by name.
fn disable_mcp_servers(user_config: &UserConfig) -> Table {
    user_config.mcp_servers.keys().map(|name| (name.clone(), toml! { enabled = false }.into())).collect()
}

fn build_mcp_servers(allowlist: &ToolAllowlist, user_config: &UserConfig) -> Table {
    let mut servers = disable_mcp_servers(user_config);
    let ToolAllowlist { server, tools, .. } = allowlist.clone();
    let definition = toml! {
        command = (server.command)
        args = (server.args)
        enabled = true
        required = true
        enabled_tools = tools
        default_tools_approval_mode = "approve"
    };
    servers.insert(server.name, definition.into());
    servers
}

fn list_tool_namespaces(allowlist: &ToolAllowlist, permissions: &Permissions) -> Vec<String> {
    let mut namespaces = vec![format!("mcp__{}", to_tool_identifier(&allowlist.server.name))];
    namespaces.extend((!permissions.callees.is_empty()).then(|| permissions.callee_namespace.clone()));
    namespaces
}
