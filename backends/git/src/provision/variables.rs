//! Computes the environment variables that make a process in a worktree load the worktree's code.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::python_overlay::prepare_overlay;
use super::quoting::{escape_glob, quote_for_shell};
use super::relocation::Relocation;
use super::selection::{CARGO_DIRECTORY_NAME, is_virtual_environment};
use super::state::{GitConfig, ProvisionState};
use crate::Result;

/// Variables whose value is a list of paths, separated by `:`, from which code is loaded.
const SEARCH_PATH_VARIABLES: [&str; 21] = [
    "BUNDLE_GEMFILE",
    "CLASSPATH",
    "CMAKE_PREFIX_PATH",
    "CONDA_PREFIX",
    "CPATH",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "GOWORK",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "MYPYPATH",
    "NODE_PATH",
    "PATH",
    "PERL5LIB",
    "PKG_CONFIG_PATH",
    "PYTHONPATH",
    "RUBYLIB",
    "UV_PROJECT",
    "UV_PROJECT_ENVIRONMENT",
    "UV_PYTHON",
    "VIRTUAL_ENV",
];

/// Cargo decides by mtime whether an artifact is current, so a shared directory could supply another worktree's build.
const CARGO_DIRECTORY_VARIABLES: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// The variable through which `git -c` passes settings to its subprocesses. It is independent of `GIT_CONFIG_COUNT`.
const GIT_CONFIG_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

pub(super) fn build_variables(
    relocation: &Relocation,
    state: &ProvisionState,
    environment: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>> {
    let get_variable = |name: &str| environment.get(name).filter(|value| !value.is_empty());
    let contains_home = get_variable("HOME").is_some_and(|home| relocation.relocate_path(Path::new(home)).is_some());
    let mut variables = BTreeMap::new();
    for (name, value) in SEARCH_PATH_VARIABLES.into_iter().filter_map(|name| Some((name, get_variable(name)?))) {
        let relocate_entry = |entry: &str| {
            // An interpreter or a toolchain that the worktree lacks remains usable where it is installed.
            let is_installation = || contains_home || is_in_python_environment(Path::new(entry), relocation);
            let relocated =
                relocation.relocate_path(Path::new(entry)).filter(|path| path.exists() || !is_installation());
            relocated.map_or_else(|| entry.to_owned(), |path| format_path(&path))
        };
        variables.insert(name.to_owned(), value.split(':').map(relocate_entry).collect::<Vec<_>>().join(":"));
    }
    for (name, value) in CARGO_DIRECTORY_VARIABLES.into_iter().filter_map(|name| Some((name, get_variable(name)?))) {
        if Path::new(value).is_absolute() || value.starts_with("..") || value.starts_with('{') {
            let relocated = relocation.relocate_path(Path::new(value));
            let directory = relocated.unwrap_or_else(|| relocation.worktree_root().join(CARGO_DIRECTORY_NAME));
            variables.insert(name.to_owned(), format_path(&directory));
        }
    }
    if let Some(hook_directory) = state.find_python_hook() {
        substitute_python_overlays(&mut variables, relocation, state, &hook_directory)?;
        let entries = [format_path(&hook_directory)].into_iter().chain(variables.remove("PYTHONPATH"));
        variables.insert("PYTHONPATH".to_owned(), entries.collect::<Vec<_>>().join(":"));
        variables.insert("CODEX_DW_CHECKOUT_ROOT".to_owned(), format_path(relocation.checkout_root()));
        variables.insert("CODEX_DW_WORKTREE_ROOT".to_owned(), format_path(relocation.worktree_root()));
    }
    variables.retain(|name, value| environment.get(name) != Some(value));
    // The inherited settings can hold credentials, so the backend filters them and appends these.
    let config_paths = [GitConfig::Excludes, GitConfig::Lfs].map(|config| state.get_git_config_path(config));
    for config_path in config_paths.iter().filter(|path| path.exists()) {
        // The condition leaves other repositories, such as those that a test creates, unaffected.
        let git_dir = state.git_dir().canonicalize().unwrap_or_else(|_| state.git_dir().to_owned());
        let pattern = String::from_utf8_lossy_owned(escape_glob(git_dir.as_os_str().as_bytes()));
        let parts = [format!("includeIf.gitdir:{pattern}.path"), format_path(config_path)];
        let setting = parts.map(|part| quote_for_shell(&part)).join("=");
        let previous = variables.remove(GIT_CONFIG_VARIABLE);
        variables.insert(
            GIT_CONFIG_VARIABLE.to_owned(),
            previous.into_iter().chain([setting]).collect::<Vec<_>>().join(" "),
        );
    }
    Ok(variables)
}

/// Replaces each virtual environment in `VIRTUAL_ENV` and `PATH` that is outside the worktree with its overlay.
fn substitute_python_overlays(
    variables: &mut BTreeMap<String, String>,
    relocation: &Relocation,
    state: &ProvisionState,
    hook_directory: &Path,
) -> Result<()> {
    let overlays_directory = state.get_python_overlays_directory();
    let is_external = |root: &&Path| {
        root.is_absolute() && !root.starts_with(relocation.worktree_root()) && is_virtual_environment(root)
    };
    let get_overlay = |root: &Path| prepare_overlay(root, &overlays_directory, hook_directory);
    if let Some(value) = variables.get_mut("VIRTUAL_ENV")
        && let Some(root) = Some(Path::new(value)).filter(is_external)
    {
        *value = format_path(&get_overlay(root)?);
    }
    if let Some(value) = variables.get_mut("PATH") {
        let substitute_entry = |entry: &str| {
            let root = Path::new(entry).parent().filter(|_| Path::new(entry).ends_with("bin")).filter(is_external);
            root.map_or_else(|| Ok(entry.to_owned()), |root| Ok(format_path(&get_overlay(root)?.join("bin"))))
        };
        *value = value.split(':').map(substitute_entry).collect::<Result<Vec<_>>>()?.join(":");
    }
    Ok(())
}

fn format_path(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Whether `path` is in a virtual environment or a Conda environment that is itself in the checkout.
fn is_in_python_environment(path: &Path, relocation: &Relocation) -> bool {
    let mut ancestors = path.ancestors().take_while(|ancestor| relocation.relocate_path(ancestor).is_some());
    ancestors.any(|ancestor| is_virtual_environment(ancestor) || ancestor.join("conda-meta").is_dir())
}
