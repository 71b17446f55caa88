//! The one path that every model call takes: look up, acquire a permit, charge, record, send, validate.
//!
//! [`CallRunner::run_call`] is the whole path. A writer takes the same steps separately, so that it can hold one permit
//! across its calls and verify a change before its call completes.

use std::fmt::Display;
use std::rc::Rc;

use dw_agent::{ProjectSettings, WorkingDirectories};
use dw_ir::{Call, Failure, ModelSelection, Tools};
use dw_journal::{Assignment, CallStart, Event};
use dw_planner::Limits;
use tokio::sync::OnceCell;

use crate::calls::conversation::Conversation;
use crate::calls::hooks::CallHooks;
use crate::calls::monitor::ActiveCall;
use crate::calls::request::CallRequest;
use crate::calls::semaphore::{Permit, PrioritySemaphore};
use crate::context::Context;
use crate::error::{ExecutionError, Locate, Outcome};
use crate::halt::HaltState;
use crate::modes::effects::EffectPolicy;
use crate::results::store::{LookupResult, PendingCall, ResultStore};
use crate::services::Services;

/// Owns the concurrency permits and the backend's readiness, and enforces the budget.
pub(crate) struct CallRunner<'a> {
    services: &'a Services,
    results: ResultStore<'a>,
    halt: Rc<HaltState<'a>>,
    effects: &'a dyn EffectPolicy,
    limits: Limits,
    semaphore: PrioritySemaphore,
    /// Checked before the first call is charged, so that a run that reuses every call starts no backend process.
    readiness: OnceCell<Result<(), Failure>>,
    project_settings: OnceCell<ProjectSettings>,
}

/// Where a request runs.
pub(crate) struct CallSite<'a> {
    pub permit: &'a Permit<'a>,
    pub directories: WorkingDirectories,
    /// Set for a worker.
    pub assignment: Option<Assignment>,
    pub hooks: &'a dyn CallHooks,
}

impl<'a> CallRunner<'a> {
    pub fn new(
        services: &'a Services,
        results: ResultStore<'a>,
        halt: Rc<HaltState<'a>>,
        effects: &'a dyn EffectPolicy,
        limits: Limits,
    ) -> Self {
        let semaphore = PrioritySemaphore::new(limits.concurrency as usize);
        Self {
            services,
            results,
            halt,
            effects,
            limits,
            semaphore,
            readiness: OnceCell::new(),
            project_settings: OnceCell::new(),
        }
    }

    /// Reuses or sends `request`. `prepare_directories` is awaited only if the request is sent.
    pub async fn run_call(
        &self,
        request: &CallRequest<'_>,
        context: &Context,
        hooks: &dyn CallHooks,
        prepare_directories: impl Future<Output = Result<WorkingDirectories, Failure>>,
    ) -> Outcome {
        let id = &request.id;
        match self.look_up_request(request, context) {
            LookupResult::Completed(output) => Ok(output),
            LookupResult::Failed(failure) => Err(failure),
            LookupResult::Answered(output) => self.complete_call(request, context).await.map(|()| output),
            LookupResult::Pending(pending) => {
                self.effects.begin_work(id, pending.rerun_reason().map(|reason| reason as &dyn Display))?;
                self.services.tools.admit_call(context.invocation).with_location(id)?;
                let permit = self.acquire_permit(id, context).await?;
                let directories = prepare_directories.await.with_location(id)?;
                let site = CallSite { permit: &permit, directories, assignment: None, hooks };
                let outcome = self.execute_request(request, &pending, site, context).await;
                hooks.release_directories().await;
                let output = outcome?;
                self.complete_call(request, context).await.map(|()| output)
            }
        }
    }

    /// Looks up `request`, and records that its stored result is reused if there is one.
    pub fn look_up_request(&self, request: &CallRequest, context: &Context) -> LookupResult {
        let record_event = |event| self.results.record_work_event(context, &request.id, event);
        let stored = self.results.look_up_call(context, &request.id, &request.fingerprint);
        let lookup = match self.results.exclude_stale_call(stored, &request.id, request.reads.as_ref(), self.effects) {
            Ok(lookup) => lookup,
            Err(pause) => return LookupResult::Failed(self.halt.report_failure(pause)),
        };
        match lookup {
            completed @ LookupResult::Completed(_) => {
                record_event(Event::AgentCached);
                completed
            }
            LookupResult::Failed(failure) => {
                record_event(Event::AgentCached);
                LookupResult::Failed(failure.with_location(&request.id))
            }
            answered @ LookupResult::Answered(_) => {
                record_event(Event::AgentResumed);
                answered
            }
            pending @ LookupResult::Pending(_) => pending,
        }
    }

    /// Waits until the call, command or writer `id` may run.
    pub async fn acquire_permit(&self, id: &str, context: &Context) -> Result<Permit<'_>, Failure> {
        self.halt.check_can_start(&context.cancel)?;
        let on_queued = || self.results.record_work_event(context, id, Event::AgentQueued);
        let permit =
            context.cancel.run_until_cancelled(self.semaphore.acquire_permit(context.priority, on_queued)).await;
        self.halt.check_can_start(&context.cancel)?;
        permit.ok_or_else(Failure::cancelled)
    }

    /// Charges `request` to the budget and sends it. Records the answer or the failure, but not the call's completion.
    pub async fn execute_request(
        &self,
        request: &CallRequest<'_>,
        pending: &PendingCall,
        site: CallSite<'_>,
        context: &Context,
    ) -> Outcome {
        let CallSite { permit, directories, assignment, hooks } = site;
        let contract = request.get_contract().with_location(&request.id)?;
        let (charged, thread) = match pending {
            PendingCall::Interrupted { thread } => (false, thread.clone()),
            PendingCall::New { .. } => (true, None),
        };
        self.check_backend_ready(context).await?;
        let model_selection = self.resolve_model(request.call(), context).await.with_location(&request.id)?;
        self.halt.check_can_start(&context.cancel)?;
        self.check_budget(charged).with_location(&request.id)?;

        let (services, results, semaphore) = (self.services, self.results, &self.semaphore);
        let call = ActiveCall { request, context, permit, hooks, services, results, semaphore };
        call.record_event(request.kind.create_start_event(CallStart {
            fingerprint: request.fingerprint.clone(),
            prompt: request.prompt.clone(),
            output_schema: request.call().output.json().clone(),
            input: request.input.clone(),
            read_patterns: request.reads.as_ref().map(|reads| reads.patterns().to_vec()),
            model_selection: model_selection.clone(),
            assignment,
            charged,
            rerun_reason: pending.rerun_reason().map(ToString::to_string),
        }));
        results.check_writable()?;

        let output =
            Conversation::new(call, &self.halt, contract, model_selection, directories, thread).run_turns().await;
        let output = output.map_err(|failure| self.fail_call(request, context, failure))?;
        call.record_event(Event::AgentOutput { output: output.clone() });
        Ok(output)
    }

    pub async fn complete_call(&self, request: &CallRequest<'_>, context: &Context) -> Result<(), Failure> {
        self.results.record_work_event(context, &request.id, request.kind.create_completion_event());
        self.results.sync_to_disk().await
    }

    /// Records the failure of a started call, and returns the failure with the call's id as its location.
    pub fn fail_call(&self, request: &CallRequest, context: &Context, failure: Failure) -> Failure {
        self.results.record_work_event(context, &request.id, request.kind.create_failure_event(&failure));
        self.halt.report_failure(failure.with_location(&request.id))
    }

    /// The backend's settings for the run's working directory, as of the first request for them.
    pub async fn get_project_settings(&self, context: &Context) -> Result<&ProjectSettings, Failure> {
        self.check_backend_ready(context).await?;
        let directory = self.results.state().settings.working_directory.clone();
        let settings = self.project_settings.get_or_try_init(|| self.services.backend.describe_project(&directory));
        context.cancel.run_until_cancelled(settings).await.ok_or_else(Failure::cancelled)?
    }

    /// The first call that inherits its model fixes that model for the run. A call whose tools are an allowlist ignores
    /// the user's configuration, and so inherits nothing from it.
    async fn resolve_model(&self, call: &Call, context: &Context) -> Result<ModelSelection, Failure> {
        if call.model_selection.model.is_some() || call.permissions.tools != Tools::Inherited {
            return Ok(call.model_selection.clone());
        }
        let is_resolved = || self.results.state().inherited_model.is_some();
        if !is_resolved()
            && let Some(model) = self.get_project_settings(context).await?.model.clone()
            && !is_resolved()
        {
            self.results.record_run_event(Event::RunModel { model });
        }
        Ok(ModelSelection { model: self.results.state().inherited_model.clone(), ..call.model_selection.clone() })
    }

    /// A backend that is not ready fails every call, so its failure is never recoverable.
    async fn check_backend_ready(&self, context: &Context) -> Result<(), Failure> {
        let readiness = self.readiness.get_or_init(|| self.services.backend.check_ready());
        let readiness = context.cancel.run_until_cancelled(readiness).await.ok_or_else(Failure::cancelled)?;
        readiness.clone().map_err(|failure| {
            self.halt.report_failure(if failure.is_recoverable() { Failure::fatal(failure.message) } else { failure })
        })
    }

    /// An exhausted budget does not halt the execution here, because an interrupted call that is already charged can
    /// still continue. A writer does halt it, because the next writer would have no call left for its verifier.
    fn check_budget(&self, charged: bool) -> Result<(), ExecutionError> {
        let state = self.results.state();
        let used = state.usage.total_tokens();
        match self.limits.max_tokens {
            Some(limit) if used >= limit => Err(ExecutionError::TokenBudgetExhausted { used, limit }),
            _ if charged && state.agent_calls_used >= self.limits.max_agents => {
                Err(ExecutionError::CallBudgetExhausted { limit: self.limits.max_agents })
            }
            _ => Ok(()),
        }
    }
}
