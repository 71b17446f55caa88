//! The pinned Codex CLI, installed from npm into the target directory the first time it is needed.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub const CODEX_VERSION: &str = "0.182.0";

/// Names a directory in which `npm install @openai/codex` has already been run.
const OVERRIDE: &str = "CODEX_DW_TEST_CODEX_PREFIX";

static PREFIX: LazyLock<Result<PathBuf, String>> =
    LazyLock::new(|| env::var_os(OVERRIDE).map_or_else(install, |prefix| Ok(prefix.into())));

/// The Node script that npm puts on `PATH`.
pub fn codex_launcher() -> PathBuf {
    packages().join("codex/bin/codex.js")
}

/// The native program, which starts much faster than its launcher.
pub fn codex_binary() -> PathBuf {
    let entries =
        |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let targets = entries(packages()).flat_map(|package| entries(package.join("vendor")));
    let found = targets.map(|target| target.join("bin/codex")).find(|binary| binary.is_file());
    found.unwrap_or_else(|| panic!("{} holds no Codex binary for this platform", packages().display()))
}

fn packages() -> PathBuf {
    let prefix = PREFIX.as_ref().unwrap_or_else(|reason| {
        panic!("cannot install @openai/codex {CODEX_VERSION}: {reason}\nInstall npm, or set {OVERRIDE}.")
    });
    prefix.join("node_modules/@openai")
}

/// Where our two commands are. Cargo tells their own package's tests, and builds the benchmark beside them.
pub(crate) fn binaries_directory() -> PathBuf {
    let own = || env::current_exe().expect("the running program has a path");
    env::var_os("CARGO_BIN_EXE_codex-dw").map_or_else(own, PathBuf::from).with_file_name("")
}

fn install() -> Result<PathBuf, String> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in tests/support");
    let target = workspace.join("target");
    fs::create_dir_all(&target).map_err(|error| error.to_string())?;
    let prefix = target.join(format!("codex-{CODEX_VERSION}"));
    let lock = File::create(prefix.with_added_extension("lock")).map_err(|error| error.to_string())?;
    lock.lock().map_err(|error| error.to_string())?;
    if !prefix.exists() {
        // An interrupted download never looks like an installation.
        let partial = prefix.with_added_extension("partial");
        npm_install(&partial)?;
        fs::rename(&partial, &prefix).map_err(|error| error.to_string())?;
    }
    Ok(prefix)
}

fn npm_install(prefix: &Path) -> Result<(), String> {
    let output = Command::new("npm")
        .args(["install", "--no-audit", "--no-fund", "--no-save", "--ignore-scripts", "--prefix"])
        .arg(prefix)
        .arg(format!("@openai/codex@{CODEX_VERSION}"))
        .output()
        .map_err(|error| format!("npm: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy_owned(output.stderr)) }
}
