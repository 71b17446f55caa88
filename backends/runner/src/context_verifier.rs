//! Runs the external program that checks the context preconditions of Warble IR.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::runtime::block_on;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;

/// Runs `program check-context` with `request` as its standard input, for at most 10 seconds. Returns its standard
/// output, or the message for a diagnostic. Must not be called from asynchronous code.
pub fn run_context_verifier(program: &Path, request: &str) -> Result<String, String> {
    let format_error = |error: &dyn Display| format!("`{} check-context` failed: {error}", program.display());
    block_on(async { tokio::time::timeout(TIMEOUT, execute_request(program, request)).await })
        .map_err(|error| format_error(&error))?
        .map_err(|elapsed| format_error(&elapsed))?
        .map_err(|error| format_error(&error))
}

async fn execute_request(program: &Path, request: &str) -> io::Result<String> {
    let mut command = Command::new(program);
    command.arg("check-context").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn()?;
    let stdin = child.stdin.take();
    // A write error is ignored, because a verifier that closes its input reports the reason on standard error.
    let write = async { Some(stdin?.write_all(request.as_bytes()).await) };
    let (_, stdout, stderr) = tokio::join!(write, read_pipe(child.stdout.take()), read_pipe(child.stderr.take()));
    let status = child.wait().await?;
    if status.success() {
        return stdout;
    }
    Err(io::Error::other(stderr?.lines().next().map_or_else(|| status.to_string(), str::to_owned)))
}

async fn read_pipe(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut text = String::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_OUTPUT_BYTES).read_to_string(&mut text).await?;
    }
    Ok(text)
}
