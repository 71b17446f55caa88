//! The Git configuration that commands receive through environment variables.

use std::path::Path;

use dw_agent::WorkingDirectories;

use super::{Variables, looks_secret};
use crate::CodexProcessConfig;
use crate::sandbox::format_path;

/// Replaces the key of an entry that holds a credential. Git ignores it.
const WITHHELD_KEY: &str = "codex-dw.withheld";
/// The variable through which `git -c` configures its child processes. It is independent of `GIT_CONFIG_COUNT`.
const PARAMETERS_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

/// Sets each `GIT_CONFIG_KEY_n`, which looks secret by its name, because Git fails if one is missing.
///
/// An entry that holds a credential is blanked, unless `passed_variables` has its key or value. Other values are
/// inherited instead of being returned, because the result can become an argument of `codex exec`.
pub(super) fn restore_entries(config: &CodexProcessConfig, passed_variables: &Variables) -> Variables {
    let mut variables = Variables::new();
    for (name, key) in &config.environment {
        let Some(index) = name.to_str().and_then(|name| name.strip_prefix("GIT_CONFIG_KEY_")) else { continue };
        let (key_name, value_name) = (format!("GIT_CONFIG_KEY_{index}"), format!("GIT_CONFIG_VALUE_{index}"));
        let (key, value) = (key.to_string_lossy(), config.get_variable(&value_name).unwrap_or_default());
        let is_passed = passed_variables.contains_key(&key_name) || passed_variables.contains_key(&value_name);
        if !is_passed && (is_credential_setting(&key) || has_url_credential(&value.to_string_lossy())) {
            variables.extend([(key_name, WITHHELD_KEY.to_owned()), (value_name, String::new())]);
        } else {
            variables.insert(key_name, key.into_owned());
        }
    }
    variables
}

/// Returns the value of `GIT_CONFIG_PARAMETERS`, or `None` if commands can inherit it unchanged.
///
/// The inherited settings are omitted if one holds a credential, unless `passed_variables` has the variable. The
/// settings in `directories.variables` are appended.
pub(super) fn build_parameters(
    config: &CodexProcessConfig,
    directories: &WorkingDirectories,
    passed_variables: &Variables,
) -> Option<(String, String)> {
    let inherited = config.get_variable(PARAMETERS_VARIABLE).map(|value| value.to_string_lossy().into_owned());
    let is_permitted =
        |value: &String| passed_variables.contains_key(PARAMETERS_VARIABLE) || !is_credential_setting(value);
    let settings = [
        inherited.clone().filter(is_permitted),
        directories.temporary_directory.as_deref().map(build_lfs_storage_setting),
        directories.variables.get(PARAMETERS_VARIABLE).cloned(),
    ];
    let value = settings.into_iter().flatten().collect::<Vec<_>>().join(" ");
    (value != inherited.unwrap_or_default()).then(|| (PARAMETERS_VARIABLE.to_owned(), value))
}

/// Git LFS writes to its storage whenever Git reads a changed file, and the sandbox keeps `.git` read-only.
fn build_lfs_storage_setting(temporary_directory: &Path) -> String {
    let storage = format_path(&temporary_directory.join(".git-lfs")).replace('\'', r"'\''");
    format!("'lfs.storage={storage}'")
}

fn is_credential_setting(text: &str) -> bool {
    looks_secret(text) || text.to_lowercase().contains("extraheader") || has_url_credential(text)
}

/// Whether `text` has a URL with a query or with user information. The user name of an SSH URL is no credential.
fn has_url_credential(text: &str) -> bool {
    text.match_indices("://").any(|(index, separator)| {
        let remainder = &text[index + separator.len()..];
        let user_information = remainder.split('/').next().and_then(|authority| authority.rsplit_once('@'));
        remainder.contains('?')
            || user_information.is_some_and(|(user, _)| user.contains(':') || !text[..index].ends_with("ssh"))
    })
}
