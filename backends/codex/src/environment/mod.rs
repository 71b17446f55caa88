//! The environment variables of commands, whether the model or the workflow starts them.

mod git_config;
mod home;

use std::collections::BTreeMap;

use dw_agent::WorkingDirectories;
use dw_ir::{Failure, Permissions};
use toml::{Table, toml};

pub(crate) use self::home::CommandHome;
use crate::CodexProcessConfig;
use crate::protocol::{FilterAction, ShellEnvironmentPolicy};
use crate::sandbox::format_path;

/// Environment variables by name.
pub(crate) type Variables = BTreeMap<String, String>;

/// Set to `1` for every command of a run, so that a `codex-dw` started by a model detects that it is nested.
pub const NESTING_MARKER: &str = "CODEX_DW_ACTIVE";

/// Commands do not inherit a variable whose name contains one of these, in any case.
const SECRET_SUBSTRINGS: [&str; 7] = ["KEY", "SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL"];

/// These tool settings hold no secret, although their names match `SECRET_SUBSTRINGS`.
const PUBLIC_VARIABLES: [&str; 5] = [
    "COREPACK_INTEGRITY_KEYS",
    "PIP_KEYRING_PROVIDER",
    "PYTHON_KEYRING_BACKEND",
    "TOKENIZERS_PARALLELISM",
    "UV_KEYRING_PROVIDER",
];

/// Returns the variables that the runner sets for every command, and creates the directories that they name.
///
/// `passed_variables` are those that the workflow passes through. They override the runner's defaults.
pub(crate) fn prepare_command_variables(
    config: &CodexProcessConfig,
    directories: &WorkingDirectories,
    permissions: &Permissions,
    user_policy: &ShellEnvironmentPolicy,
    passed_variables: &Variables,
    command_home: Option<&CommandHome>,
) -> Result<Variables, Failure> {
    let mut variables = Variables::from([("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned())]);
    if !permissions.network {
        // Cargo otherwise tries to update its index instead of resolving from the cache.
        variables.insert("CARGO_NET_OFFLINE".to_owned(), "true".to_owned());
    }
    if excludes_secrets(user_policy) {
        variables.extend(git_config::restore_entries(config, passed_variables));
        let read_variable = |name: &str| Some((name.to_owned(), config.get_variable(name)?.to_str()?.to_owned()));
        variables.extend(PUBLIC_VARIABLES.into_iter().filter_map(read_variable));
    }
    if let Some(directory) = &directories.temporary_directory {
        let paths = home::prepare_directories(config, &directories.cwd, directory, permissions, command_home);
        variables.extend(paths.map_err(|error| home::build_creation_failure(directory, &error))?);
    }
    variables.extend(passed_variables.clone());
    variables.extend(directories.variables.clone());
    variables.extend(git_config::build_parameters(config, directories, passed_variables));
    variables.insert(NESTING_MARKER.to_owned(), "1".to_owned());
    // A permission profile makes `TMPDIR` writable, so it can name only the temporary directory.
    variables.remove("TMPDIR");
    variables.extend(directories.temporary_directory.iter().map(|path| ("TMPDIR".to_owned(), format_path(path))));
    Ok(variables)
}

/// Returns the value of each of `names` in the runner's environment.
pub(crate) fn read_passed_variables(config: &CodexProcessConfig, names: &[String]) -> Result<Variables, Failure> {
    let read_variable = |name: &String| {
        let reject = |problem| Failure::failed(format!("`env` names the variable `{name}`, which {problem}"));
        if name == "TMPDIR" {
            return Err(reject("is always the command's private temporary directory"));
        }
        let entry = config.environment.iter().rfind(|(key, _)| key == name.as_str());
        let (_, value) = entry.ok_or_else(|| reject("is not set"))?;
        Ok((name.clone(), value.to_str().ok_or_else(|| reject("is not valid UTF-8"))?.to_owned()))
    };
    names.iter().map(read_variable).collect()
}

/// Whether the variable `name` must be removed from the environment of commands.
pub(crate) fn is_excluded_variable(name: &str, user_policy: &ShellEnvironmentPolicy) -> bool {
    let name = name.to_uppercase();
    let is_set_by_user = user_policy.set.keys().any(|key| key.to_uppercase() == name);
    !is_set_by_user && excludes_secrets(user_policy) && looks_secret(&name)
}

/// Whether the variable `name` looks secret and is not one of [`PUBLIC_VARIABLES`].
pub(crate) fn is_secret_name(name: &str) -> bool {
    looks_secret(name) && !PUBLIC_VARIABLES.contains(&name)
}

fn looks_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    SECRET_SUBSTRINGS.iter().any(|secret| name.contains(secret))
}

fn excludes_secrets(user_policy: &ShellEnvironmentPolicy) -> bool {
    !user_policy.ignore_default_excludes && !has_allowlist(user_policy)
}

fn has_allowlist(policy: &ShellEnvironmentPolicy) -> bool {
    !policy.include_only.is_empty()
        || policy.filters.iter().flatten().any(|(_, action)| *action == FilterAction::Include)
}

/// Builds the override of `shell_environment_policy`, with `variables` and `extra_variables` in its `set` table.
///
/// The override uses the same form as `user_policy`, because one form discards the user's rules in the other form. An
/// overriding list replaces the user's list, so it repeats the user's entries.
pub(crate) fn build_environment_policy(
    mut variables: Variables,
    user_policy: &ShellEnvironmentPolicy,
    extra_variables: &[(&str, &str)],
) -> Table {
    let secrets = SECRET_SUBSTRINGS.iter().filter(|_| excludes_secrets(user_policy));
    let excluded = secrets.map(|secret| format!("*{secret}*"));
    let included = variables.keys().filter(|_| has_allowlist(user_policy)).cloned();
    let mut policy = if user_policy.filters.is_some() {
        let rules =
            excluded.map(|pattern| (pattern, "exclude".into())).chain(included.map(|name| (name, "include".into())));
        let filters: Table = rules.collect();
        toml! { filters = filters }
    } else {
        let exclude: Vec<_> = user_policy.exclude.iter().cloned().chain(excluded).collect();
        let include_only: Vec<_> = user_policy.include_only.iter().cloned().chain(included).collect();
        toml! { exclude = exclude include_only = include_only }
    };
    variables.extend(extra_variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
    policy.insert("set".to_owned(), variables.into());
    policy
}
