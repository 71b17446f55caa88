//! The session operations that start, resume, read and fork threads. A session has at most one loaded thread.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use dw_agent::{AgentBackend, Turn, WorkingDirectories};
use dw_codex::protocol::{StoredTurn, ThreadForkParams, ThreadReadParams, ThreadUnsubscribeParams};
use dw_codex::{AppServer, CodexProcessConfig, RpcClient};
use dw_ir::{Call, Failure};
use dw_planner::Plan;
use serde_json::Value;
use tokio::sync::watch;

use crate::events::{Listener, TurnEnd};
use crate::{DedicatedHome, History, Provenance, SessionRef, TurnRef, history, list_step_calls};

/// The step that a session runs. It is fixed for the lifetime of the session.
pub struct Step {
    /// The component, lowered and checked.
    pub plan: Plan,
    /// The name of a step of `plan`.
    pub name: String,
    /// The hash that identifies the step in the provenance records of its threads.
    pub binding_hash: String,
    /// The working directory of every turn.
    pub project: PathBuf,
}

/// A multi-turn conversation with one step. Codex starts when the first operation needs it.
pub struct Session {
    pub(crate) step: Step,
    pub(crate) call: Call,
    pub(crate) server: Rc<AppServer>,
    pub(crate) provenance: Provenance,
    pub(crate) listener: Listener,
    /// The turn in progress. Its id is empty until Codex reports the start of the turn.
    pub(crate) active_turn: RefCell<Option<watch::Receiver<TurnRef>>>,
    loaded: RefCell<Option<LoadedThread>>,
}

#[derive(Clone)]
pub(crate) struct LoadedThread {
    pub thread: String,
    pub client: Rc<RpcClient>,
    /// Whether this session started the thread instead of resuming it.
    is_new: bool,
}

impl Session {
    /// `listener` receives each event as it occurs. Fails if `step.plan` has no step `step.name`.
    pub fn new(
        step: Step,
        config: CodexProcessConfig,
        home: &DedicatedHome,
        listener: impl Fn(Value) + 'static,
    ) -> Result<Self, Failure> {
        let call = list_step_calls(&step.plan).find(|(name, _)| *name == step.name).map(|(_, call)| call.clone());
        Ok(Self {
            call: call.ok_or_else(|| Failure::fatal(format!("unknown step `{}`", step.name)))?,
            server: Rc::new(AppServer::new(CodexProcessConfig {
                home: Some(home.path().to_owned()),
                is_isolated: true,
                ..config
            })),
            provenance: Provenance::open(home, step.binding_hash.clone())?,
            step,
            listener: Rc::new(listener),
            active_turn: RefCell::default(),
            loaded: RefCell::default(),
        })
    }

    /// Starts and loads a new thread. Fails if a thread is already loaded.
    pub async fn start(&self) -> Result<SessionRef, Failure> {
        self.check_no_other_thread(None)?;
        self.server.check_ready().await?;
        let thread = self.server.open_thread(&self.build_thread_template(None)).await?;
        self.provenance.create_record(&thread)?;
        self.set_loaded_thread(SessionRef::new(&thread, None), true).await
    }

    /// Loads `thread`, which must belong to this step. Restarts Codex if the connection was lost.
    pub async fn resume(&self, thread: &str) -> Result<SessionRef, Failure> {
        self.check_idle()?;
        self.check_no_other_thread(Some(thread))?;
        let (session, ..) = self.read_stored_thread(thread, false).await?;
        self.server.open_thread(&self.build_thread_template(Some(thread))).await?;
        self.set_loaded_thread(session, false).await
    }

    /// Returns the history of `thread`, which must belong to this step and need not be loaded.
    pub async fn read(&self, thread: &str) -> Result<History, Failure> {
        if self.has_no_turns(thread)? {
            return Ok(History { session: SessionRef::new(thread, None), turns: Vec::new() });
        }
        let (session, stored_turns, recorded_turn_ids) = self.read_stored_thread(thread, true).await?;
        history::build_history(session, stored_turns, &recorded_turn_ids, &self.call.permissions)
    }

    /// Copies the thread up to and including `last_turn`, or every turn for `None`. The copy is not loaded.
    pub async fn fork(&self, thread: &str, last_turn: Option<&str>) -> Result<SessionRef, Failure> {
        self.check_idle()?;
        if self.has_no_turns(thread)? {
            return Err(Failure::failed("a thread cannot be forked before its first turn"));
        }
        self.server.check_ready().await?;
        let settings = self.server.build_thread_settings(&self.build_thread_template(None)).await?;
        let params =
            ThreadForkParams { settings, thread_id: thread.to_owned(), last_turn_id: last_turn.map(str::to_owned) };
        let client = self.server.get_client().await?;
        let fork = client.request(&params).await?.thread;
        if fork.id == thread || fork.forked_from_id.as_deref() != Some(thread) {
            return Err(Failure::failed(format!("protocol violation: thread {} is not a fork of {thread}", fork.id)));
        }
        // Codex holds a lock on every loaded thread.
        client.request(&ThreadUnsubscribeParams { thread_id: fork.id.clone() }).await?;
        self.provenance.create_record(&fork.id)?;
        let session = SessionRef::new(&fork.id, Some(thread));
        (self.listener)(session.to_event("session_forked"));
        Ok(session)
    }

    /// Returns the id of the loaded thread. Fails if no thread is loaded.
    pub fn get_thread_id(&self) -> Result<String, Failure> {
        self.get_loaded_thread().map(|loaded| loaded.thread)
    }

    /// Waits until the connection is lost, then emits `session_recoverable`. Must not be polled during a turn.
    pub async fn wait_until_disconnected(&self) {
        let Ok(LoadedThread { thread, client, .. }) = self.get_loaded_thread() else {
            return std::future::pending().await;
        };
        client.wait_until_closed().await;
        self.loaded.take();
        let turn = TurnRef { thread_id: thread, ..TurnRef::default() };
        (self.listener)(TurnEnd::Recoverable("transport_disconnect").to_event(&turn));
    }

    /// Unloads the thread and terminates Codex.
    pub async fn close(&self) {
        self.loaded.take();
        self.server.shutdown().await;
    }

    pub(crate) fn get_loaded_thread(&self) -> Result<LoadedThread, Failure> {
        self.loaded.borrow().clone().ok_or_else(|| Failure::failed("no thread is loaded; start or resume one"))
    }

    /// Builds a `Turn` that only carries the settings of a thread, and is never run.
    fn build_thread_template(&self, thread: Option<&str>) -> Turn {
        let Self { step: Step { name, project, .. }, call, .. } = self;
        Turn {
            call_id: name.clone(),
            thread_id: thread.map(str::to_owned),
            prompt: String::new(),
            schema: call.output.json().clone(),
            wire_schema: None,
            model_selection: call.model_selection.clone(),
            role: call.role.clone(),
            project_instructions: None,
            permissions: call.permissions.clone(),
            directories: WorkingDirectories::new(project.clone()),
            is_durable: true,
        }
    }

    async fn set_loaded_thread(&self, session: SessionRef, is_new: bool) -> Result<SessionRef, Failure> {
        let client = self.server.get_client().await?;
        self.loaded.replace(Some(LoadedThread { thread: session.thread_id.clone(), client, is_new }));
        (self.listener)(session.to_event(if is_new { "session_started" } else { "session_resumed" }));
        Ok(session)
    }

    /// Returns the reference to `thread`, its stored turns, and the turn ids in its provenance record.
    async fn read_stored_thread(
        &self,
        thread: &str,
        include_turns: bool,
    ) -> Result<(SessionRef, Vec<StoredTurn>, Vec<String>), Failure> {
        let recorded_turn_ids = self.provenance.list_turns(thread)?;
        self.server.check_ready().await?;
        let params = ThreadReadParams { thread_id: thread.to_owned(), include_turns };
        let stored = self.server.get_client().await?.request(&params).await?.thread;
        if stored.id != thread {
            return Err(Failure::failed(format!(
                "protocol violation: Codex returned thread {}, not {thread}",
                stored.id
            )));
        }
        Ok((SessionRef::new(thread, stored.forked_from_id.as_deref()), stored.turns, recorded_turn_ids))
    }

    /// Codex does not store a thread before its first turn. Fails unless `thread` belongs to this step.
    fn has_no_turns(&self, thread: &str) -> Result<bool, Failure> {
        let recorded_turn_ids = self.provenance.list_turns(thread)?;
        Ok(recorded_turn_ids.is_empty()
            && self.get_loaded_thread().is_ok_and(|loaded| loaded.is_new && loaded.thread == thread))
    }

    fn check_no_other_thread(&self, thread: Option<&str>) -> Result<(), Failure> {
        match self.get_thread_id() {
            Ok(loaded) if Some(loaded.as_str()) != thread => {
                Err(Failure::failed(format!("thread {loaded} is already loaded, and a session loads only one")))
            }
            _ => Ok(()),
        }
    }
}
