//! Runs a component once. The journal is in memory, so a dispatch cannot be resumed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use dw_agent::{Backend, CancellationToken, run_with_timeout};
use dw_executor::Services;
use dw_ir::Failure;
use dw_journal::{Journal, Settings, TransportKind};
use dw_planner::Plan;
use serde_json::Value;

use crate::Provenance;
use crate::events::{EventFormat, EventReporter, Listener, OrchestrationEvents, StepEvents, ThreadReporting};

/// The inputs of one run of a component.
pub struct Dispatch {
    /// The checked component, with the request as its argument.
    pub plan: Plan,
    /// The working directory of every step.
    pub project: PathBuf,
    /// Selects the event format, and whether threads are stored.
    pub transport_kind: TransportKind,
    /// Limits the start of Codex and, on `orchestrate`, the whole run. Each step also has its own timeout.
    pub timeout: Duration,
    /// By step name. Only the threads of these steps can be resumed by a session.
    pub provenance: HashMap<String, Provenance>,
}

impl Dispatch {
    /// Returns the final text, and passes each event to `listener`. The caller must shut down the backend afterwards.
    pub async fn run(
        self,
        backend: Rc<dyn Backend>,
        cancel: CancellationToken,
        listener: impl Fn(Value) + 'static,
    ) -> Result<String, Failure> {
        let Self { plan, project, transport_kind: kind, timeout, provenance } = self;
        let listener: Listener = Rc::new(listener);
        let is_composed = plan.workflow().composition.is_some();
        let (event_format, run_timeout) = match kind {
            _ if is_composed => (EventFormat::Composed(listener), Duration::MAX),
            TransportKind::Orchestrate => {
                (EventFormat::Orchestrated(Box::new(OrchestrationEvents::new(&plan, listener))), timeout)
            }
            TransportKind::Exec => {
                (EventFormat::StepEvents(StepEvents::new(ThreadReporting::Hidden, listener)), Duration::MAX)
            }
            _ => (EventFormat::StepEvents(StepEvents::new(ThreadReporting::PerStep, listener)), Duration::MAX),
        };
        // For a composition, its own timeout and error codes apply to the start of Codex.
        if !is_composed {
            let start =
                async { cancel.run_until_cancelled(backend.check_ready()).await.ok_or_else(Failure::cancelled)? };
            run_with_timeout(timeout, &cancel, start).await?;
        }

        // An `artifact` event refers to a tool result by thread, turn and item id, so those threads must be stored.
        let durable_threads = kind != TransportKind::Exec && !is_composed;
        let reporter = Rc::new(EventReporter::new(event_format, provenance, cancel.clone()));
        let services = Services {
            scripts: None,
            tools: crate::create_tool_runtime(&plan),
            backend,
            observer: reporter.clone(),
            cancel,
            durable_threads,
        };
        let mut journal = Journal::in_memory(Settings::for_plan(&plan, project, kind));
        let outcome =
            run_with_timeout(run_timeout, &services.cancel, dw_executor::execute_plan(&plan, &mut journal, &services))
                .await;
        let result = reporter.finish(outcome, services.backend.is_connected().await)?;
        Ok(if kind == TransportKind::Orchestrate { result.to_string() } else { reporter.take_last_message() })
    }
}
