//! Stores a prepared run and executes it. Every path shuts the backend down before it returns.

use std::rc::Rc;

use dw_agent::{Backend, CancellationToken};
use dw_codex::CodexProcessConfig;
use dw_executor::{RunObserver, Services, Unattended};
use dw_ir::{Failure, Op, Tools};
use dw_journal::{Event, GitEvent, Journal, RunState, RunStore, Settings};
use dw_planner::Plan;
use serde_json::Value;

use crate::backend::create_backend;
use crate::error::RunnerError;
use crate::script::create_script_engine;

/// A run that has passed every check that needs no backend. Dropping it leaves the store unchanged.
#[must_use = "a prepared run does nothing until it is executed or detached"]
pub struct PreparedRun {
    pub(crate) plan: Plan,
    pub(crate) settings: Settings,
    pub(crate) origin: RunOrigin,
}

pub(crate) enum RunOrigin {
    New(RunStore),
    Resumed {
        journal: Journal,
        rerun: Vec<String>,
    },
    /// The parent process has already checked the backend and stored the settings.
    Detached(Journal),
}

/// The caller's side of one execution.
pub struct ExecutionContext<'a> {
    /// The program and the whole environment of each Codex process.
    pub codex: CodexProcessConfig,
    /// Stops the run, which can then be resumed.
    pub cancel: CancellationToken,
    /// Follows the run and answers its approvals.
    pub observer: Rc<dyn RunObserver>,
    /// The Codex thread that requested the run. A run that may change files records it as the reviewer.
    pub reviewer_session: Option<String>,
    /// Called once the run is stored and has an id, before any work starts.
    pub on_start: Option<&'a dyn Fn(&RunState)>,
    /// Called after the observer's last event, before the backend shuts down.
    pub on_finish: Option<&'a dyn Fn()>,
}

/// A run whose execution has ended, and whose lock is released.
pub struct FinishedRun {
    /// The plan that was executed.
    pub plan: Plan,
    /// The state after the final record.
    pub state: RunState,
    /// The workflow's result, or the failure, pause or cancellation that ended the execution.
    pub outcome: Result<Value, Failure>,
}

impl ExecutionContext<'_> {
    /// A context with a new cancellation token and no observer, so an approval pauses the run.
    pub fn new(codex: CodexProcessConfig) -> Self {
        Self {
            codex,
            cancel: CancellationToken::new(),
            observer: Rc::new(Unattended),
            reviewer_session: None,
            on_start: None,
            on_finish: None,
        }
    }
}

impl PreparedRun {
    /// The plan that the run will execute.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Executes the run until it completes, fails, pauses or is stopped.
    ///
    /// A new run is not stored unless its backend is ready. A resume needs the backend only for work that is not reused.
    pub async fn execute(self, context: ExecutionContext<'_>) -> Result<FinishedRun, RunnerError> {
        let ExecutionContext { codex, cancel, observer, reviewer_session, on_start, on_finish } = context;
        let backend = create_backend(self.settings.transport, codex);
        let execution = async {
            if matches!(self.origin, RunOrigin::New(_)) {
                self.check_backend_ready(&*backend, &cancel).await?;
            }
            let (plan, mut journal) = self.store_settings()?;
            on_start.inspect(|on_start| on_start(&journal.state()));
            if let Some(session_id) = reviewer_session.filter(|_| journal.state().settings.allow_mutation) {
                journal.append_event(None, None, Event::Git(Box::new(GitEvent::Reviewer { session_id })));
            }
            // A thread on disk would contain the arguments and results of allowlisted tools and of components.
            let has_private_calls =
                contains_op(&plan, |op| matches!(op, Op::Call(call) if call.permissions.tools != Tools::Inherited));
            let services = Services {
                backend: backend.clone(),
                scripts: Some(create_script_engine()),
                tools: dw_warble_backend::create_tool_runtime(&plan),
                observer,
                cancel,
                durable_threads: !has_private_calls,
            };
            let outcome = dw_executor::execute_plan(&plan, &mut journal, &services).await;
            on_finish.inspect(|on_finish| on_finish());
            Ok::<_, RunnerError>((plan, journal, outcome))
        };
        let result = execution.await;
        // The run stays locked until Codex has released its threads, which the next resume may continue.
        backend.shutdown().await;
        result.map(|(plan, journal, outcome)| FinishedRun { plan, state: journal.into_state(), outcome })
    }

    /// Passes without a check if the plan makes no call.
    pub(crate) async fn check_backend_ready(
        &self,
        backend: &dyn Backend,
        cancel: &CancellationToken,
    ) -> Result<(), RunnerError> {
        if !contains_op(&self.plan, |op| matches!(op, Op::Call(_) | Op::Mutate(_) | Op::Script(_))) {
            return Ok(());
        }
        let readiness = cancel.run_until_cancelled(backend.check_ready()).await.ok_or(RunnerError::Cancelled)?;
        readiness.map_err(RunnerError::BackendNotReady)
    }

    /// Creates the run or records its resume. The run is then pending and locked.
    pub(crate) fn store_settings(self) -> Result<(Plan, Journal), RunnerError> {
        let journal = match self.origin {
            RunOrigin::New(store) => store.create_run(self.settings)?,
            RunOrigin::Resumed { journal, rerun } => {
                journal.write_snapshot(&self.settings.workflow)?;
                journal.append_event(None, None, Event::RunResumed { settings: Box::new(self.settings), rerun });
                journal
            }
            RunOrigin::Detached(journal) => journal,
        };
        Ok((self.plan, journal))
    }
}

fn contains_op(plan: &Plan, predicate: impl Fn(&Op) -> bool) -> bool {
    plan.workflow().body.nodes().any(|phase| phase.contains(&predicate))
}
