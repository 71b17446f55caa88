//! The settings of the user's `config.toml` that affect a call, as `config/read` reports them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::deserialize_or_default;

#[derive(Serialize, JsonSchema)]
pub(crate) struct ConfigReadParams {
    /// Adds the project configuration that applies in this directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ConfigReadResponse {
    pub config: UserConfig,
}

/// The default value stands for a configuration that is ignored. Codex reports an unset table as null.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct UserConfig {
    pub model: Option<String>,
    pub developer_instructions: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub project_doc_fallback_filenames: Vec<String>,
    pub project_doc_max_bytes: Option<usize>,
    /// By absolute path.
    #[serde(deserialize_with = "deserialize_or_default")]
    pub projects: BTreeMap<String, ProjectConfig>,
    /// Only the server names are used.
    #[serde(deserialize_with = "deserialize_or_default")]
    pub mcp_servers: BTreeMap<String, Value>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub shell_environment_policy: ShellEnvironmentPolicy,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub features: Features,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProjectConfig {
    /// `trusted` or `untrusted`.
    pub trust_level: Option<String>,
}

/// Has two exclusive forms: the lists `exclude` and `include_only`, or the table `filters`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ShellEnvironmentPolicy {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub ignore_default_excludes: bool,
    /// Only the variable names are used.
    #[serde(deserialize_with = "deserialize_or_default")]
    pub set: BTreeMap<String, Value>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub exclude: Vec<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub include_only: Vec<String>,
    /// The action for each name pattern.
    #[serde(deserialize_with = "deserialize_or_default")]
    pub filters: Option<BTreeMap<String, FilterAction>>,
}

#[derive(PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FilterAction {
    Include,
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Features {
    /// `None` if the user has not set the feature.
    pub shell_snapshot: Option<Value>,
}
