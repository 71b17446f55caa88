//! Runs a program in Codex's sandbox through `command/exec`, with no thread and no model request.

use std::collections::BTreeMap;
use std::convert::Infallible;

use base64::prelude::{BASE64_STANDARD, Engine};
use dw_agent::{CancellationToken, CommandOutput, CommandRequest, MAX_STREAM_BYTES};
use dw_ir::{Failure, FailureKind};

use super::server::Server;
use crate::CodexProcessConfig;
use crate::environment::{
    CommandHome, Variables, is_excluded_variable, prepare_command_variables, read_passed_variables,
};
use crate::protocol::{
    CommandExecParams, CommandTerminateParams, CommandWriteParams, OutputStream, ServerEvent, ServerMessage,
};
use crate::redaction::redact_values;
use crate::rpc::Subscription;
use crate::sandbox::{Sandbox, check_directories, format_path};

/// Codex queues 128 chunks for a program that is not reading. A full queue would block `command/exec/terminate`.
const STDIN_CHUNK_BYTES: usize = MAX_STREAM_BYTES / 32;
/// The exit code of a shell that cannot find a program.
const NOT_FOUND_EXIT_CODE: i32 = 127;
/// The Linux sandbox panics if it cannot execute the program.
const PANIC_EXIT_CODE: i32 = 101;

pub(super) async fn run_command(
    server: &Server,
    config: &CodexProcessConfig,
    command: &CommandRequest,
    cancel: &CancellationToken,
) -> Result<CommandOutput, Failure> {
    check_directories(&command.directories)?;
    if let Some(stdin) = command.stdin.as_ref().filter(|stdin| stdin.len() > MAX_STREAM_BYTES) {
        return Err(Failure::failed(format!("`stdin` has {} bytes, which exceeds {}", stdin.len(), describe_limit())));
    }
    let passed_variables = read_passed_variables(config, &command.env)?;
    let CommandRequest { directories, permissions, .. } = command;
    let (user_config, _) = server.run_cancellable(cancel, server.get_project_config(directories)).await?;
    let user_policy = &user_config.shell_environment_policy;
    // The permission profile would make an inherited `TMPDIR` writable.
    let mut env = BTreeMap::from([("TMPDIR".to_owned(), None)]);
    let names = config.environment.iter().filter_map(|(name, _)| name.to_str());
    env.extend(names.filter(|name| is_excluded_variable(name, user_policy)).map(|name| (name.to_owned(), None)));
    let home = CommandHome::create(command)?;
    let variables =
        prepare_command_variables(config, directories, permissions, user_policy, &passed_variables, home.as_ref())?;
    env.extend(variables.into_iter().map(|(name, value)| (name, Some(value))));

    let params = CommandExecParams {
        process_id: uuid::Uuid::new_v4().to_string(),
        command: command.argv.clone(),
        cwd: format_path(&directories.cwd),
        env,
        permission_profile: Sandbox::for_command(permissions, directories).get_profile_name(),
        // The extra byte distinguishes a stream that exceeds the limit from one that reaches it.
        output_bytes_cap: MAX_STREAM_BYTES + 1,
        // Codex reports its own timeout as exit code 124, which the program could also return.
        disable_timeout: true,
        stream_stdin: command.stdin.is_some(),
        stream_stdout_stderr: true,
    };
    let outcome = execute_program(server, &params, command, cancel).await;
    let removal = home.map_or(Ok(()), CommandHome::remove);
    let (exit_code, streams) = outcome?;
    removal?;
    Ok(streams.into_output(exit_code, command, &passed_variables))
}

/// Returns the exit code and the output. Terminates the program before it returns a failure.
async fn execute_program(
    server: &Server,
    params: &CommandExecParams,
    command: &CommandRequest,
    cancel: &CancellationToken,
) -> Result<(i32, OutputStreams), Failure> {
    let (mut messages, mut streams) = (server.client.subscribe(&params.process_id), OutputStreams::default());
    let mut request = std::pin::pin!(server.client.request_without_timeout(params));
    let exchange_data = async {
        let write_input = async {
            write_stdin(server, &params.process_id, command.stdin.as_deref()).await;
            Ok(())
        };
        let Err(failure) = tokio::try_join!(streams.read_chunks(&mut messages), write_input);
        failure
    };
    // `biased` sends `command/exec` before the first write. Codex handles the requests for one process in order.
    let outcome = tokio::select! {
        biased;
        response = &mut request => Ok(response?.exit_code),
        () = cancel.cancelled() => Err(Failure::cancelled()),
        () = tokio::time::sleep(command.timeout) => {
            let message = format!("timed out after {}", humantime::format_duration(command.timeout));
            Err(Failure::new(FailureKind::Timeout, message))
        }
        failure = exchange_data => Err(failure),
    };
    if outcome.is_err() {
        server.stop_work(request, &CommandTerminateParams { process_id: params.process_id.clone() }).await;
    }
    let exit_code = outcome?;
    while let Some(message) = messages.try_receive() {
        streams.append_chunk(message)?;
    }
    Ok((exit_code, streams))
}

/// Ignores a rejected write, which means that the program has exited or has closed its standard input.
async fn write_stdin(server: &Server, process_id: &str, stdin: Option<&str>) {
    let Some(stdin) = stdin else { return };
    for chunk in stdin.as_bytes().chunks(STDIN_CHUNK_BYTES).chain([&[][..]]) {
        let (process_id, delta_base64) = (process_id.to_owned(), BASE64_STANDARD.encode(chunk));
        let params = CommandWriteParams { process_id, delta_base64, close_stdin: chunk.is_empty() };
        if server.client.request_without_timeout(&params).await.is_err() {
            return;
        }
    }
}

fn describe_limit() -> String {
    format!("the limit of {} MiB ({MAX_STREAM_BYTES} bytes)", MAX_STREAM_BYTES >> 20)
}

#[derive(Default)]
struct OutputStreams {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl OutputStreams {
    async fn read_chunks(&mut self, messages: &mut Subscription<'_>) -> Result<Infallible, Failure> {
        loop {
            self.append_chunk(messages.receive().await?)?;
        }
    }

    fn append_chunk(&mut self, message: ServerMessage) -> Result<(), Failure> {
        let ServerEvent::CommandOutputDelta(chunk) = message.event? else { return Ok(()) };
        let (name, buffer) = match chunk.stream {
            OutputStream::Stdout => ("stdout", &mut self.stdout),
            OutputStream::Stderr => ("stderr", &mut self.stderr),
            OutputStream::Unknown => return Ok(()),
        };
        BASE64_STANDARD.decode_vec(chunk.delta_base64, buffer).map_err(|error| {
            Failure::new(
                FailureKind::Violation,
                format!("protocol violation: a chunk of {name} is not Base64: {error}"),
            )
        })?;
        if buffer.len() > MAX_STREAM_BYTES {
            return Err(Failure::failed(format!("the command's {name} exceeds {}", describe_limit())));
        }
        Ok(())
    }

    fn into_output(self, exit_code: i32, command: &CommandRequest, passed_variables: &Variables) -> CommandOutput {
        if exit_code == PANIC_EXIT_CODE
            && let Some(program) = command.argv.first()
            && let prefix = format!("Failed to execvp {program}: ")
            && let Some(reason) =
                String::from_utf8_lossy(&self.stderr).lines().find_map(|line| line.strip_prefix(&prefix))
        {
            let stderr = redact_values(&format!("cannot run {program}: {reason}\n"), passed_variables);
            return CommandOutput { exit_code: NOT_FOUND_EXIT_CODE, stdout: String::new(), stderr, is_unstarted: true };
        }
        let [stdout, stderr] =
            [self.stdout, self.stderr].map(|bytes| redact_values(&String::from_utf8_lossy(&bytes), passed_variables));
        CommandOutput { exit_code, stdout, stderr, is_unstarted: false }
    }
}
