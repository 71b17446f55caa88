//! The session operations that run, steer and interrupt a turn on the loaded thread.

use std::rc::Rc;

use async_trait::async_trait;
use dw_agent::{AgentBackend, CancellationToken, CommandOutput, CommandRequest, CommandRunner, Turn, TurnObserver};
use dw_codex::AppServer;
use dw_codex::protocol::{TurnInterruptParams, TurnSteerParams, UserInput};
use dw_executor::Services;
use dw_ir::{Call, Failure, Input};
use dw_journal::{Journal, Settings, TransportKind};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::events::{EventFormat, EventReporter, StepEvents, ThreadReporting, TurnEnd};
use crate::session::LoadedThread;
use crate::{Session, Step, TurnRef, TurnStatus};

/// The result of a session's `turn` operation.
#[derive(Debug, Serialize)]
pub struct TurnOutcome {
    /// Its status is `Completed` or `Interrupted`.
    pub turn: TurnRef,
    /// The last agent message, or `None` if the turn was interrupted.
    pub text: Option<String>,
}

impl Session {
    /// Runs the step for `request` until the turn ends. `inputs` are the artifacts that the step consumes.
    pub async fn run_turn(&self, request: &str, inputs: Option<Map<String, Value>>) -> Result<TurnOutcome, Failure> {
        let LoadedThread { thread, client, .. } = self.get_loaded_thread()?;
        self.check_idle()?;
        let Step { plan, name, project, .. } = &self.step;
        let call = Call { input: inputs.map_or(Input::None, |it| Input::Literal(it.into())), ..self.call.clone() };
        // The prompt of a repair step requires a failure message in its input.
        let (args, input) = (json!({"request": require_non_blank(request)?}), json!({"message": "The request says."}));

        let (event_format, cancel) =
            (StepEvents::new(ThreadReporting::Loaded, self.listener.clone()), CancellationToken::new());
        let provenance = [(name.clone(), self.provenance.clone())].into();
        let reporter = Rc::new(EventReporter::new(EventFormat::StepEvents(event_format), provenance, cancel.clone()));
        let backend = Rc::new(SessionThreadBackend { server: self.server.clone(), thread });
        let services = Services {
            scripts: None,
            tools: Rc::new(dw_executor::NoTools),
            backend,
            observer: reporter.clone(),
            cancel,
            durable_threads: true,
        };
        let mut journal = Journal::in_memory(Settings::for_plan(plan, project.clone(), TransportKind::Turn));
        self.active_turn.replace(Some(reporter.watch_turn()));
        let outcome = dw_executor::execute_call(plan, &mut journal, &services, (name, &call), args, input).await;
        self.active_turn.take();

        let turn = reporter.watch_turn().borrow().clone();
        let failure = match reporter.finish(outcome, client.is_open()) {
            Err(failure) if !failure.kind.is_bad_answer() => failure,
            // A session runs no repair step, so an invalid answer is returned to the caller.
            _ => return Ok(TurnOutcome { turn, text: Some(reporter.take_last_message()) }),
        };
        match TurnEnd::from_step_failure(failure.kind, turn.status, client.is_open()) {
            TurnEnd::Turn(status @ TurnStatus::Interrupted) => {
                return Ok(TurnOutcome { turn: TurnRef { status, ..turn }, text: None });
            }
            TurnEnd::Turn(_) => {}
            TurnEnd::Recoverable(_) | TurnEnd::Violation => self.close().await,
        }
        Err(failure)
    }

    /// Adds `text`, unchanged, to the turn in progress.
    pub async fn steer(&self, text: &str) -> Result<TurnRef, Failure> {
        let input = vec![UserInput::Text { text: require_non_blank(text)?.to_owned() }];
        let (loaded, turn) = self.wait_for_active_turn().await?;
        let params =
            TurnSteerParams { thread_id: turn.thread_id.clone(), expected_turn_id: turn.turn_id.clone(), input };
        let steered_id = loaded.client.request(&params).await?.turn_id;
        if steered_id != turn.turn_id {
            return Err(Failure::failed(format!(
                "protocol violation: Codex steered turn {steered_id}, not {}",
                turn.turn_id
            )));
        }
        Ok(turn)
    }

    /// Interrupts the turn in progress, whose `turn` operation then returns with the status `Interrupted`.
    pub async fn interrupt(&self) -> Result<(), Failure> {
        let (loaded, turn) = self.wait_for_active_turn().await?;
        loaded.client.request(&TurnInterruptParams { thread_id: turn.thread_id, turn_id: turn.turn_id }).await?;
        Ok(())
    }

    pub(crate) fn check_idle(&self) -> Result<(), Failure> {
        if self.active_turn.borrow().is_none() { Ok(()) } else { Err(Failure::failed("a turn is in progress")) }
    }

    async fn wait_for_active_turn(&self) -> Result<(LoadedThread, TurnRef), Failure> {
        let (loaded, idle_error) = (self.get_loaded_thread()?, || Failure::failed("no turn is in progress"));
        let mut active_turn = self.active_turn.borrow().clone().ok_or_else(idle_error)?;
        let started_turn = active_turn.wait_for(|turn| !turn.turn_id.is_empty()).await.map_err(|_| idle_error())?;
        Ok((loaded, started_turn.clone()))
    }
}

/// Runs every turn on the session's thread, and keeps that thread loaded after the call ends.
struct SessionThreadBackend {
    server: Rc<AppServer>,
    thread: String,
}

#[async_trait(?Send)]
impl AgentBackend for SessionThreadBackend {
    fn capabilities(&self) -> dw_agent::BackendCapabilities {
        self.server.capabilities()
    }

    async fn check_ready(&self) -> Result<(), Failure> {
        self.server.check_ready().await
    }

    async fn run_turn(
        &self,
        turn: &Turn,
        observer: &dyn TurnObserver,
        cancel: &CancellationToken,
    ) -> Result<String, Failure> {
        self.server.run_turn(&Turn { thread_id: Some(self.thread.clone()), ..turn.clone() }, observer, cancel).await
    }

    async fn release_thread(&self, _: &str) {}

    async fn shutdown(&self) {}
}

#[async_trait(?Send)]
impl CommandRunner for SessionThreadBackend {
    async fn run_command(
        &self,
        command: &CommandRequest,
        cancel: &CancellationToken,
    ) -> Result<CommandOutput, Failure> {
        self.server.run_command(command, cancel).await
    }
}

fn require_non_blank(text: &str) -> Result<&str, Failure> {
    if text.trim().is_empty() { Err(Failure::failed("the input must not be blank")) } else { Ok(text) }
}
