//! Runs and records sandboxed commands: steps, checks and setup. A command costs no call.

use dw_agent::{CancellationToken, CommandOutput, CommandRequest, CommandRunner};
use dw_ir::{Failure, RetryPolicy};
use dw_journal::Event;
use serde_json::{Value, json};

use crate::calls::retry::{RetryableOperation, run_with_retries};
use crate::context::Context;
use crate::error::Locate;
use crate::results::store::ResultStore;

/// The error of a failed command quotes this many characters from the end of each output stream.
const QUOTED_CHARS: usize = 2000;

#[derive(Clone, Copy)]
pub(crate) struct CommandExecutor<'a> {
    pub runner: &'a dyn CommandRunner,
    pub results: ResultStore<'a>,
}

/// A command with its values resolved.
pub(crate) struct CommandJob {
    pub id: String,
    /// Identifies the command and the tree that it runs on.
    pub hash: String,
    pub request: CommandRequest,
    /// Whether a non-zero exit code is an output instead of a failure.
    pub allow_failure: bool,
    /// The `reads` of a command step. `None` for the whole tree.
    pub read_patterns: Option<Vec<String>>,
}

/// A command is lost when the backend process that runs it dies. The next attempt starts a new process.
struct CommandAttempt<'a> {
    runner: &'a dyn CommandRunner,
    request: &'a CommandRequest,
    cancel: &'a CancellationToken,
}

impl RetryableOperation for CommandAttempt<'_> {
    type Output = CommandOutput;

    async fn run_attempt(&mut self) -> Result<CommandOutput, Failure> {
        self.runner.run_command(self.request, self.cancel).await
    }
}

impl CommandExecutor<'_> {
    /// The failure of a command that exited has the [`CommandOutput`] as its value.
    pub async fn execute_command(&self, job: &CommandJob, context: &Context) -> Result<CommandOutput, Failure> {
        self.record_command(job, context, self.run_process(&job.request, &context.cancel)).await
    }

    /// As [`Self::execute_command`], for a command that `execution` runs.
    pub async fn record_command(
        &self,
        job: &CommandJob,
        context: &Context,
        execution: impl Future<Output = Result<CommandOutput, Failure>>,
    ) -> Result<CommandOutput, Failure> {
        let CommandJob { id, hash, request, allow_failure, read_patterns } = job;
        let record_event = |event| self.results.record_work_event(context, id, event);
        record_event(Event::CommandStarted {
            hash: hash.clone(),
            argv: request.argv.clone(),
            read_patterns: read_patterns.clone(),
            network_access: request.permissions.network,
        });
        self.results.check_writable()?;
        let outcome = match execution.await {
            Ok(output) if output.exit_code != 0 && !allow_failure => {
                Err(Failure { value: Some(Box::new(json!(output))), ..Failure::failed(job.describe_exit(&output)) })
            }
            outcome => outcome,
        };
        record_event(match &outcome {
            Ok(output) => Event::CommandCompleted(output.clone()),
            Err(failure) => Event::CommandFailed { error: failure.message.clone() },
        });
        outcome.with_location(id)
    }

    /// Runs `request` and records nothing.
    pub async fn run_process(
        &self,
        request: &CommandRequest,
        cancel: &CancellationToken,
    ) -> Result<CommandOutput, Failure> {
        run_with_retries(&mut CommandAttempt { runner: self.runner, request, cancel }, RetryPolicy::default()).await
    }
}

impl CommandJob {
    /// Names the argv and the exit code, and quotes the end of each stream.
    pub fn describe_exit(&self, output: &CommandOutput) -> String {
        let mut message = format!("{} exited with {}", Value::from(&self.request.argv[..]), output.exit_code);
        for stream in [&output.stdout, &output.stderr].map(|stream| stream.trim_end()) {
            match stream.char_indices().nth_back(QUOTED_CHARS) {
                Some((start, _)) => message += &format!("\n[cut] ...{}", &stream[start..]),
                None if stream.is_empty() => {}
                None => message += &format!("\n{stream}"),
            }
        }
        message
    }
}

/// The value of a command's node, in any mode.
pub(crate) fn format_command_result(output: &CommandOutput) -> Value {
    let CommandOutput { exit_code, stdout, stderr, .. } = output;
    json!({ "ok": *exit_code == 0, "exitCode": exit_code, "stdout": stdout, "stderr": stderr })
}
