//! `codex-dw doctor`: checks Codex, Git and the state directory without a model request.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use dw_agent::{AgentBackend, CancellationToken, CommandRequest, CommandRunner, WorkingDirectories};
use dw_codex::{AppServer, Login};
use dw_ir::Permissions;
use serde::Serialize;

use crate::args::CodexFlags;
use crate::error::{Context, Error, Exit, Result, format_error};
use crate::render::terminal;
use crate::{environment, runtime};

const SANDBOX_TIMEOUT: Duration = Duration::from_secs(30);
const SANDBOX_FIX: &str = if cfg!(target_os = "linux") {
    "Install bubblewrap and allow unprivileged user namespaces (in a container, its runtime has to allow them)"
} else {
    "Run codex-dw outside any other sandbox, because they do not nest"
};

#[derive(clap::Args)]
#[command(after_help = "Example:
  codex-dw doctor")]
pub struct Args {
    /// Print the checks as a JSON array
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    codex: CodexFlags,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    /// The result of the check. For a failed check, it ends with the fix.
    detail: String,
}

impl Check {
    fn new(name: &'static str, result: Result<String>) -> Self {
        Self { name, ok: result.is_ok(), detail: result.unwrap_or_else(|error| format_error(&error)) }
    }

    fn format_line(&self) -> String {
        format!("{:<8} {:<8} {}", if self.ok { "ok" } else { "problem" }, self.name, self.detail)
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let mut checks = runtime::block_on(async { Ok(check_codex(&args.codex.resolve_program()).await) })?;
    checks.extend([Check::new("git", check_git()), Check::new("state", check_state_directory())]);
    if args.json {
        terminal::print_json(&checks)?;
    } else {
        terminal::print_line(&terminal::escape_control_characters(
            &checks.iter().map(Check::format_line).collect::<Vec<_>>().join("\n"),
        ))?;
    }
    Ok(if checks.iter().all(|check| check.ok) { Exit::Done } else { Exit::Failed })
}

/// Omits the checks that depend on a failed check.
async fn check_codex(program: &Path) -> Vec<Check> {
    let config = environment::create_codex_config(program);
    let mut checks = vec![Check::new("codex", config.check_version().await.map_err(Error::from))];
    let server = AppServer::new(config);
    if checks[0].ok {
        checks.push(Check::new("config", check_configuration(&server).await));
    }
    if checks.iter().all(|check| check.ok) {
        checks.push(Check::new("login", check_login(&server).await));
        checks.push(Check::new("sandbox", check_sandbox(&server).await));
        checks.push(Check::new("shell", check_login_profile(&server).await));
    }
    server.shutdown().await;
    checks
}

async fn check_configuration(server: &AppServer) -> Result<String> {
    server.check_configuration().await?;
    Ok("Codex accepts its configuration".to_owned())
}

async fn check_login(server: &AppServer) -> Result<String> {
    Ok(match server.check_login().await? {
        Login::Account(account_type) => format!("logged in ({account_type})"),
        Login::NotRequired => "the configured model provider needs none".to_owned(),
    })
}

async fn check_sandbox(server: &AppServer) -> Result<String> {
    let directory = tempfile::tempdir().context("cannot make a temporary directory; set TMPDIR")?;
    let command = CommandRequest {
        argv: ["/bin/sh", "-c", "echo started; echo > written"].map(str::to_owned).into(),
        stdin: None,
        env: Vec::new(),
        directories: WorkingDirectories::new(directory.path().to_owned()),
        permissions: Permissions::default(),
        timeout: SANDBOX_TIMEOUT,
    };
    let problem = match server.run_command(&command, &CancellationToken::new()).await {
        _ if directory.path().join("written").exists() => "a read-only command wrote a file".to_owned(),
        Ok(output) if output.stdout.contains("started") => {
            return Ok("a read-only command runs and cannot write".into());
        }
        Ok(output) => format!("a command did not start: {}", output.stderr.trim()),
        Err(failure) => failure.message,
    };
    Err(Error::msg(format!("{problem}. {SANDBOX_FIX}")))
}

async fn check_login_profile(server: &AppServer) -> Result<String> {
    Ok(server.probe_login_profile(&environment::resolve_working_directory(None)?).await?.to_string())
}

fn check_git() -> Result<String> {
    let output = Command::new("git").arg("--version").output().ok().filter(|output| output.status.success());
    let output = output.ok_or_else(|| Error::msg("`git` does not run. Install Git, which mutating workflows need"))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// A run must be able to create, write and lock a file in the state directory.
fn check_state_directory() -> Result<String> {
    let directory = environment::get_state_directory()?;
    let lock_test_file = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
        let mut file = tempfile::tempfile_in(&directory)?;
        std::io::Write::write_all(&mut file, b"\n")?;
        file.lock()
    };
    let path = directory.display();
    lock_test_file()
        .map_err(|error| Error::msg(format!("{path}: {error}. Make it a writable directory, or set CODEX_HOME")))?;
    Ok(format!("{path} is writable"))
}
