//! An approval: a question that only a person can answer. An answer is valid for the message that was shown, and for
//! the integrated changes that preceded it.

use dw_ir::{Approval, Failure};
use dw_journal::Event;
use serde_json::json;

use crate::context::Context;
use crate::error::{ExecutionError, Locate, Outcome};
use crate::halt::HaltState;
use crate::interpreter::evaluator::Frame;
use crate::modes::effects::EffectPolicy;
use crate::observer::RunObserver;
use crate::results::reuse::{ApprovalIdentity, RerunReason};
use crate::results::store::ResultStore;

pub(super) struct ApprovalStep<'a> {
    pub observer: &'a dyn RunObserver,
    pub results: ResultStore<'a>,
    pub effects: &'a dyn EffectPolicy,
    pub halt: &'a HaltState<'a>,
}

impl ApprovalStep<'_> {
    pub async fn run_approval(self, approval: &Approval, frame: &Frame) -> Outcome {
        let Frame { context, view } = frame;
        let id = context.path.to_string();
        let message = approval.message.render(&context.values).with_location(&id)?;
        let integrated_work = view.get_tree().map_or_default(|tree| tree.to_string());
        let identity = ApprovalIdentity { message, integrated_work };
        let is_approved = match self.results.look_up_approval(context, &id, &identity) {
            Some(is_approved) => is_approved,
            None => self.request_answer(&id, identity, context).await?,
        };
        is_approved.then(|| json!({ "approved": true })).ok_or(ExecutionError::ApprovalRejected).with_location(&id)
    }

    async fn request_answer(&self, id: &str, identity: ApprovalIdentity, context: &Context) -> Result<bool, Failure> {
        let ApprovalIdentity { message, integrated_work } = identity;
        self.effects.begin_work(id, Some(&RerunReason::ApprovalUnanswered))?;
        self.halt.check_can_start(&context.cancel)?;
        let request = Event::ApprovalRequested { message: message.clone(), integrated_work: Some(integrated_work) };
        self.results.record_work_event(context, id, request);
        let answer = match context.values.policy.get_automatic_approval() {
            answer @ Some(_) => answer,
            None => {
                let answer = context.cancel.run_until_cancelled(self.observer.request_approval(id, &message));
                answer.await.ok_or_else(Failure::cancelled)?
            }
        };
        let approved = answer.ok_or(ExecutionError::AwaitingApproval { message }).with_location(id)?;
        self.results.record_work_event(context, id, Event::ApprovalAnswered { approved });
        self.results.sync_to_disk().await.map(|()| approved)
    }
}
