//! Renders and runs the programs of a worktree, and separates a defect of its files from a fault of the environment.

use std::env;
use std::time::Duration;

use dw_agent::{CommandOutput, CommandRequest, SandboxDenial, WorkingDirectories};
use dw_ir::{Failure, FailureKind, Permissions, Program, Unresolved};
use dw_journal::RenderedProgram;
use serde::Deserialize;
use serde_json::json;

use crate::calls::commands::{CommandExecutor, CommandJob};
use crate::context::Context;
use crate::environment::Environment;

/// Why a setup command or a check did not pass.
pub(crate) enum ProgramFailure {
    /// The files may be the cause, so a worker could repair it: a non-zero exit, a timeout or too much output.
    Defect(Failure),
    /// No change to the files would help.
    Fault(Failure),
}

impl From<Failure> for ProgramFailure {
    fn from(failure: Failure) -> Self {
        Self::Fault(failure)
    }
}

impl From<ProgramFailure> for Failure {
    fn from(failure: ProgramFailure) -> Self {
        let (ProgramFailure::Defect(failure) | ProgramFailure::Fault(failure)) = failure;
        failure
    }
}

pub(crate) fn render_program(program: &Program, values: &Environment) -> Result<RenderedProgram, Unresolved> {
    Ok(RenderedProgram { argv: values.render_argv(&program.argv)?, network: program.network, env: program.env.clone() })
}

/// A job that must exit with 0. It has the `inherited` permissions, unless `program` declares its network access.
pub(crate) fn create_program_job(
    id: String,
    hash: String,
    program: &RenderedProgram,
    directories: WorkingDirectories,
    inherited: &Permissions,
    timeout: Duration,
) -> CommandJob {
    let permissions = Permissions { network: program.network.unwrap_or(inherited.network), ..inherited.clone() };
    let (argv, env) = (program.argv.clone(), program.env.clone());
    let request = CommandRequest { argv, stdin: None, env, directories, permissions, timeout };
    CommandJob { id, hash, request, allow_failure: false, read_patterns: None }
}

pub(crate) async fn run_program(
    commands: CommandExecutor<'_>,
    job: &CommandJob,
    context: &Context,
) -> Result<(), ProgramFailure> {
    commands.execute_command(job, context).await.map(drop).map_err(|failure| classify_failure(failure, &job.request))
}

fn classify_failure(mut failure: Failure, request: &CommandRequest) -> ProgramFailure {
    let CommandRequest { argv, env, permissions, .. } = request;
    let Some(output) = failure.value.as_deref().and_then(|value| CommandOutput::deserialize(value).ok()) else {
        let has_variables = env.iter().all(|name| env::var_os(name).is_some());
        let is_defect = matches!(failure.kind, FailureKind::Timeout | FailureKind::Failed) && has_variables;
        return if is_defect { ProgramFailure::Defect(failure) } else { ProgramFailure::Fault(failure) };
    };
    if !permissions.network && output.find_sandbox_denial() == Some(SandboxDenial::Network) {
        failure.message += &format!(
            "\nThe sandbox denied it network access. To give this command `networkAccess`, write it as {{run: {}, \
             networkAccess: true}}",
            json!(argv)
        );
        return ProgramFailure::Fault(failure);
    }
    if let Some(cause) = describe_temporary_write(&output) {
        failure.message += &format!("\n{cause}");
        return ProgramFailure::Fault(failure);
    }
    // A worker can create a program that is named by its path, but cannot install one on `PATH`.
    let is_missing_from_path = output.is_unstarted && argv.first().is_none_or(|program| !program.contains('/'));
    if is_missing_from_path || is_missing_in_shell(&output, argv) {
        return ProgramFailure::Fault(failure);
    }
    ProgramFailure::Defect(failure)
}

/// Whether a shell did not find a program on `PATH` that `argv` itself names, so that no file is the cause.
fn is_missing_in_shell(output: &CommandOutput, argv: &[String]) -> bool {
    const NOT_FOUND_EXIT_CODE: i32 = 127;
    let lines = output.stderr.lines().filter(|_| output.exit_code == NOT_FOUND_EXIT_CODE);
    let prefixes =
        lines.filter_map(|line| line.strip_suffix(": not found").or(line.strip_suffix(": command not found")));
    let mut programs = prefixes.filter_map(|prefix| prefix.rsplit(' ').next()).filter(|name| !name.contains('/'));
    programs.any(|name| argv.iter().flat_map(|argument| argument.split([' ', ';', '&', '|'])).any(|word| word == name))
}

/// Explains the failure of a command that was denied a write to `/tmp`, which no sandbox of a run allows.
pub(super) fn describe_temporary_write(output: &CommandOutput) -> Option<&'static str> {
    let is_denied_line = |line: &str| {
        let line = CommandOutput { exit_code: output.exit_code, stderr: line.to_owned(), ..CommandOutput::default() };
        line.find_sandbox_denial() == Some(SandboxDenial::Write)
    };
    // A path below the run's own directories can also start with `/tmp`, but has more components.
    let is_shared_path = |word: &str| word.strip_prefix("/tmp/").is_some_and(|name| !name.contains('/'));
    let lines = output.stdout.lines().chain(output.stderr.lines());
    let mut lines = lines.filter(|line| line.split([' ', '\'', '"', '`', ':']).any(is_shared_path));
    lines.any(is_denied_line).then_some("The sandbox denied it a write to /tmp. Make it use $TMPDIR, which is writable")
}
