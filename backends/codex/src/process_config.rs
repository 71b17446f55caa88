//! Selects the Codex executable, builds its environment and checks its version.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, io};

use dw_ir::{Failure, FailureKind};
use semver::Version;
use tokio::process::Command;
use tokio::time::timeout;

use crate::environment::NESTING_MARKER;

/// Earlier versions lack settings that isolation depends on.
const MINIMUM_VERSION: Version = Version::new(0, 177, 0);
/// The version that a build from source reports.
const DEVELOPMENT_VERSION: Version = Version::new(0, 0, 0);

const INSTALL_COMMAND: &str = "`npm install -g @openai/codex@latest`";

/// These variables make Codex bill an API account instead of the user's login.
const BILLING_VARIABLES: [&str; 7] = [
    "OPENAI_API_KEY",
    "CODEX_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "OPENAI_ORGANIZATION",
    "OPENAI_ORG_ID",
    "OPENAI_PROJECT",
    "OPENAI_PROJECT_ID",
];

/// The executable, environment and limits with which every Codex process of a backend starts.
#[derive(Clone, Debug)]
pub struct CodexProcessConfig {
    /// A path, or a name to search for on the `PATH` of `environment`.
    pub program: PathBuf,
    /// Codex's complete environment. Nothing is inherited from the host process.
    pub environment: Vec<(OsString, OsString)>,
    /// Overrides `CODEX_HOME`. An app-server that reports a different home is rejected.
    pub home: Option<PathBuf>,
    /// Removes the billing variables and rejects output that is not JSON. A tool allowlist implies this.
    pub is_isolated: bool,
    /// Overrides `RUST_LOG`.
    pub log_filter: Option<&'static str>,
    /// Sent to the app-server as `clientInfo.name`.
    pub client_name: &'static str,
    /// An app-server that does not respond to a request within this time is terminated.
    pub rpc_timeout: Duration,
}

impl CodexProcessConfig {
    /// Creates a configuration that is not isolated and has an `rpc_timeout` of 2 minutes.
    pub fn new(program: impl Into<PathBuf>, environment: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self {
            program: program.into(),
            environment: environment.into_iter().collect(),
            home: None,
            is_isolated: false,
            log_filter: None,
            client_name: "codex_dw",
            rpc_timeout: Duration::from_mins(2),
        }
    }

    /// Returns the output of `--version`, such as `codex-cli 0.182.0`. Fails for a version before 0.177.0.
    pub async fn check_version(&self) -> Result<String, Failure> {
        let program = self.program.display();
        let reject = |problem: &str| {
            let message = format!("`{program} --version` {problem}. Reinstall Codex with {INSTALL_COMMAND}");
            Failure::new(FailureKind::Refused, message)
        };
        let mut command = self.build_command();
        let output = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
        let output = timeout(self.rpc_timeout, output)
            .await
            .map_err(|_| reject(&format!("timed out after {}", humantime::format_duration(self.rpc_timeout))))?
            .map_err(|error| self.describe_spawn_error(&error))?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let reason = stderr.trim().lines().next().map_or_else(|| output.status.to_string(), str::to_owned);
            return Err(reject(&format!("failed ({reason})")));
        }
        let stdout = String::from_utf8_lossy(&output.stdout);
        let version = stdout.trim().lines().next_back().unwrap_or_default();
        if is_below_minimum(version) {
            let message = format!(
                "{version} is too old: {MINIMUM_VERSION} or later is required. Update it with {INSTALL_COMMAND}"
            );
            return Err(Failure::new(FailureKind::Refused, message));
        }
        Ok(version.to_owned())
    }

    pub(crate) fn build_command(&self) -> Command {
        let mut command = Command::new(self.find_native_executable().unwrap_or_else(|| self.program.clone()));
        let is_billing = |name: &OsStr| BILLING_VARIABLES.iter().any(|billing| name.eq_ignore_ascii_case(billing));
        let variables = self.environment.iter().filter(|(name, _)| !(self.is_isolated && is_billing(name)));
        command.env_clear().envs(variables.cloned()).env(NESTING_MARKER, "1");
        if self.is_isolated {
            // The user's filter could write tool results to the log.
            command.env_remove("RUST_LOG");
        }
        command.envs(self.log_filter.map(|filter| ("RUST_LOG", filter)));
        command.envs(self.home.iter().map(|home| ("CODEX_HOME", home)));
        command
    }

    /// Returns `None` for a variable that is unset or empty.
    pub(crate) fn get_variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| &**value)
    }

    pub(crate) fn describe_spawn_error(&self, error: &io::Error) -> Failure {
        Failure::fatal(format!(
            "cannot start Codex (`{}`): {error}. Install it with {INSTALL_COMMAND}, or give its path with --codex-bin",
            self.program.display()
        ))
    }

    /// Resolves npm's launcher script to the native executable, which saves one Node.js process for each start.
    fn find_native_executable(&self) -> Option<PathBuf> {
        let program = if self.program.components().count() > 1 {
            self.program.clone()
        } else {
            let directories = env::split_paths(self.get_variable("PATH")?);
            directories.map(|directory| directory.join(&self.program)).find(|path| path.is_file())?
        };
        let script = program.canonicalize().ok().filter(|script| script.ends_with("@openai/codex/bin/codex.js"))?;
        let package = script.ancestors().nth(2)?;
        let os = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
        let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let vendor_directory = format!("codex-{os}-{architecture}/vendor");
        let find_target = |scope: &Path| Some(fs::read_dir(scope.join(&vendor_directory)).ok()?.next()?.ok()?.path());
        let target = find_target(&package.join("node_modules/@openai")).or_else(|| find_target(package.parent()?))?;
        Some(target.join("bin/codex")).filter(|executable| executable.is_file())
    }
}

/// Ignores a pre-release suffix. Returns false for a build from source, and for output that contains no version.
fn is_below_minimum(version_output: &str) -> bool {
    let version = version_output.split_whitespace().find_map(|word| Version::parse(word).ok());
    let release = version.map(|version| Version::new(version.major, version.minor, version.patch));
    release.is_some_and(|release| release != DEVELOPMENT_VERSION && release < MINIMUM_VERSION)
}

#[cfg(test)]
mod tests {
    use super::is_below_minimum;

    #[test]
    fn versions_compare_numerically() {
        for version in ["0.144.5", "0.99.0", "0.20.0-alpha.3"] {
            assert!(is_below_minimum(&format!("codex-cli {version}")), "{version}");
        }
        for version in ["0.177.0-alpha.1", "0.177.4", "0.1000.0", "1.0.0", "0.0.0", "wrapper"] {
            assert!(!is_below_minimum(&format!("codex-cli {version}")), "{version}");
        }
    }
}
