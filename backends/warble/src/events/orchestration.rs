//! The events of `orchestrate`. The runner sequences the steps, so the parent thread and turn ids are synthetic.

use std::collections::HashMap;

use dw_agent::TurnEvent;
use dw_ir::Op;
use dw_journal::Event;
use dw_planner::Plan;
use serde_json::{Value, json};

use super::{
    Listener, SessionRef, TurnEnd, TurnRef, TurnStatus, VERSION, build_answer_event, build_artifact_event,
    build_tool_reference, merge_objects,
};

pub(crate) struct OrchestrationEvents {
    turn: TurnRef,
    /// By step name.
    agents: HashMap<String, Agent>,
    /// The id fields of the agent that finished last, which produced the render envelope.
    last_agent_location: Value,
    render: RenderStatus,
    listener: Listener,
}

struct Agent {
    role: Option<String>,
    model: Option<String>,
}

enum RenderStatus {
    None,
    Valid,
    Degraded,
}

impl OrchestrationEvents {
    pub fn new(plan: &Plan, listener: Listener) -> Self {
        let has_render_step = plan.workflow().body.nodes().any(|phase| matches!(phase.op, Op::Validate(_)));
        let render = if has_render_step { RenderStatus::Valid } else { RenderStatus::None };
        let agents = crate::list_step_calls(plan).map(|(step, call)| {
            let role = call.role.as_ref().map(|role| role.name.clone());
            (step.to_owned(), Agent { role, model: call.model_selection.model.clone() })
        });
        let [thread_id, turn_id] = [(); 2].map(|()| uuid::Uuid::new_v4().to_string());
        let turn = TurnRef { thread_id, turn_id, status: TurnStatus::InProgress };
        Self { turn, agents: agents.collect(), last_agent_location: Value::Null, render, listener }
    }

    pub(super) fn on_journal_event(&mut self, step: &str, child: &TurnRef, event: &Event) {
        match event {
            Event::RunStarted { .. } => {
                (self.listener)(SessionRef::new(&self.turn.thread_id, None).to_event("session_started"));
                (self.listener)(self.turn.to_event());
            }
            Event::AgentCompleted | Event::AgentFailed(_) if !child.thread_id.is_empty() => {
                self.emit_agent_event(
                    "step_finished",
                    step,
                    child,
                    json!({"ok": matches!(event, Event::AgentCompleted)}),
                );
                self.last_agent_location = self.build_agent_location(step, child);
            }
            Event::ResultDegraded { .. } => self.render = RenderStatus::Degraded,
            _ => {}
        }
    }

    pub(super) fn on_turn_event(&self, step: &str, child: &TurnRef, event: &TurnEvent) {
        match event {
            TurnEvent::Thread { .. } => {
                self.emit_agent_event("agent_started", step, child, json!({"model": self.agents[step].model}));
            }
            TurnEvent::ItemCompleted(item) => {
                build_tool_reference(self.build_agent_location(step, child), item)
                    .map(build_artifact_event)
                    .into_iter()
                    .for_each(&*self.listener);
            }
            _ => {}
        }
    }

    pub(super) fn complete(&self, result: &Value) {
        match self.render {
            RenderStatus::None => {}
            RenderStatus::Valid => {
                (self.listener)(json!({"t": "render_artifact", "reference": self.build_render_reference(result)}))
            }
            RenderStatus::Degraded => {
                let reason = json!({"reason": "invalid_render_envelope"});
                (self.listener)(merge_objects([json!({"t": "render_degraded"}), self.to_id_fields(), reason]));
            }
        }
        (self.listener)(TurnEnd::Turn(TurnStatus::Completed).to_event(&self.turn));
        (self.listener)(build_answer_event(&result.to_string()));
    }

    pub(super) fn fail(&self, turn_end: TurnEnd) {
        let is_cancelled = turn_end == TurnEnd::Turn(TurnStatus::Interrupted);
        (self.listener)(
            if is_cancelled { TurnEnd::Recoverable("turn_cancelled") } else { turn_end }.to_event(&self.turn),
        );
    }

    fn build_render_reference(&self, envelope: &Value) -> Value {
        let types: Vec<_> = envelope["blocks"].as_array().into_iter().flatten().map(|block| &block["type"]).collect();
        let contents = json!({"verified": envelope["verified"], "blockTypes": types});
        merge_objects([
            json!({"version": VERSION, "kind": "render_envelope"}),
            self.last_agent_location.clone(),
            contents,
        ])
    }

    fn emit_agent_event(&self, name: &str, step: &str, child: &TurnRef, detail: Value) {
        let agent = json!({"step": step, "agentRole": self.agents[step].role, "agentThreadId": child.thread_id});
        (self.listener)(merge_objects([json!({"t": name}), self.to_id_fields(), agent, detail]));
    }

    fn build_agent_location(&self, step: &str, child: &TurnRef) -> Value {
        merge_objects([
            self.to_id_fields(),
            json!({"agentThreadId": child.thread_id, "step": step, "agentRole": self.agents[step].role}),
        ])
    }

    fn to_id_fields(&self) -> Value {
        json!({"parentThreadId": self.turn.thread_id, "parentTurnId": self.turn.turn_id})
    }
}
