//! `warble-codex-local session`: reads one operation a line, and prints its events and its reply.

use std::pin::pin;

use anyhow::{bail, ensure};
use dw_ir::Failure;
use dw_warble_backend::{Session, Step};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, Split, Stdin};

use super::{BoundProfile, Cli, print_event};
use crate::error::{Context, Exit, Result};
use crate::runtime::{block_on, cancel_on_signals};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Operation {
    Start {},
    Resume { thread_id: String },
    Read { thread_id: Option<String> },
    Turn { input: String, inputs: Option<Map<String, Value>> },
    Steer { input: String },
    Interrupt {},
    Fork { thread_id: Option<String>, last_turn_id: Option<String> },
}

struct Request {
    /// Any JSON value. The reply repeats it.
    id: Value,
    operation: Result<Operation, Failure>,
}

pub(super) fn run(cli: &Cli, profile: &BoundProfile) -> Result<Exit> {
    let home = cli.open_dedicated_home()?;
    let step = select_step(cli, profile)?;
    block_on(async {
        let cancel = cancel_on_signals()?;
        let session = Session::new(step, cli.create_codex_config(profile.prepared.timeout()), &home, print_event)?;
        let mut reader = RequestReader { lines: BufReader::new(tokio::io::stdin()).split(b'\n'), pending: None };
        let failure_count = cancel.run_until_cancelled(serve_requests(&session, &mut reader)).await;
        session.close().await;
        match failure_count.context("interrupted")? {
            0 => Ok(Exit::Done),
            count => bail!("{count} of the session's operations failed"),
        }
    })
}

fn select_step(cli: &Cli, profile: &BoundProfile) -> Result<Step> {
    let plan = profile.create_plan(None)?;
    ensure!(
        plan.workflow().composition.is_none(),
        "a session cannot take --component-bindings, since a composition keeps no threads"
    );
    let project = cli.resolve_project()?;
    let steps = profile.prepared.list_session_steps(&project);
    let is_selected = |name: &str| cli.step.as_deref().map_or(steps.len() == 1, |requested| requested == name);
    let Some(step) = steps.iter().find(|step| is_selected(&step.name)) else {
        let names: Vec<_> = steps.iter().map(|step| step.name.as_str()).collect();
        let prefix = cli.step.as_ref().map_or_default(|name| format!("unknown step `{name}`: "));
        bail!("{prefix}--step must be one of {}", names.join(", "));
    };
    Ok(Step { plan, name: step.name.clone(), binding_hash: step.binding_hash.clone(), project })
}

/// Executes the operations in order, and returns the number that failed. During a turn, `steer` and `interrupt` execute
/// immediately, and any other operation waits for the turn to end.
async fn serve_requests(session: &Session, reader: &mut RequestReader) -> usize {
    let mut failure_count = 0;
    loop {
        let request = tokio::select! {
            biased;
            () = session.wait_until_disconnected() => continue,
            request = reader.read_request() => request,
        };
        let Some(request) = request else { return failure_count };
        let mut is_turn = matches!(request.operation, Ok(Operation::Turn { .. }));
        let mut running = pin!(execute_request(session, request));
        let has_failed = loop {
            let request = tokio::select! {
                biased;
                has_failed = &mut running => break has_failed,
                request = reader.read_request(), if is_turn => request,
            };
            let Some(request @ Request { operation: Ok(Operation::Steer { .. } | Operation::Interrupt {}), .. }) =
                request
            else {
                (reader.pending, is_turn) = (request, false);
                continue;
            };
            // The turn must still be polled, because the control operation waits for the turn's id.
            let mut control = pin!(execute_request(session, request));
            tokio::select! {
                biased;
                has_failed = &mut control => failure_count += usize::from(has_failed),
                has_failed = &mut running => {
                    failure_count += usize::from(control.await);
                    break has_failed;
                }
            }
        };
        failure_count += usize::from(has_failed);
    }
}

/// Prints the reply, and returns whether the operation failed.
async fn execute_request(session: &Session, Request { id, operation }: Request) -> bool {
    let resolve_thread = |thread_id: Option<String>| thread_id.map_or_else(|| session.get_thread_id(), Ok);
    let outcome = async {
        Ok::<_, Failure>(match operation? {
            Operation::Start {} => json!({"session": session.start().await?}),
            Operation::Resume { thread_id } => json!({"session": session.resume(&thread_id).await?}),
            Operation::Read { thread_id } => json!(session.read(&resolve_thread(thread_id)?).await?),
            Operation::Turn { input, inputs } => json!(session.run_turn(&input, inputs).await?),
            Operation::Steer { input } => json!({"turn": session.steer(&input).await?}),
            Operation::Interrupt {} => session.interrupt().await.map(|()| json!({}))?,
            Operation::Fork { thread_id, last_turn_id } => {
                json!({"session": session.fork(&resolve_thread(thread_id)?, last_turn_id.as_deref()).await?})
            }
        })
    };
    let outcome = outcome.await;
    print_event(match &outcome {
        Ok(result) => json!({"t": "reply", "id": id, "ok": true, "result": result}),
        Err(failure) => json!({"t": "reply", "id": id, "ok": false, "error": failure.message}),
    });
    outcome.is_err()
}

struct RequestReader {
    lines: Split<BufReader<Stdin>>,
    /// A request that was read during a turn, and is not executed yet.
    pending: Option<Request>,
}

impl RequestReader {
    /// Cancellation-safe. Returns `None` at the end of the input.
    async fn read_request(&mut self) -> Option<Request> {
        while self.pending.is_none() {
            let bytes = self.lines.next_segment().await.ok()??;
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
            self.pending = (!bytes.is_empty()).then(|| parse_request(bytes));
        }
        self.pending.take()
    }
}

fn parse_request(bytes: &[u8]) -> Request {
    let mut id = Value::Null;
    let operation = serde_json::from_slice(bytes).and_then(|mut fields: Map<_, _>| {
        id = fields.remove("id").unwrap_or_default();
        // An internally tagged enum can deserialise an arbitrary-precision number from text, but not from a `Value`.
        serde_json::from_str(&Value::Object(fields).to_string())
    });
    Request { id, operation: operation.map_err(|error| Failure::failed(format!("not an operation: {error}"))) }
}
