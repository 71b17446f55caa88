//! Converts journal records and turn events into Warble events, for a dispatch or for one turn of a session.

use std::cell::RefCell;
use std::collections::HashMap;

use dw_agent::{CancellationToken, TurnEvent};
use dw_executor::RunObserver;
use dw_ir::Failure;
use dw_journal::{Event, Record, RunState};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{Listener, OrchestrationEvents, StepEvents, TurnEnd, TurnRef, TurnStatus, merge_objects};
use crate::Provenance;

/// The set of events to emit.
pub(crate) enum EventFormat {
    StepEvents(StepEvents),
    Orchestrated(Box<OrchestrationEvents>),
    Composed(Listener),
}

/// Tracks one current step and turn. Only a composition runs several at once, and its events use neither.
pub(crate) struct EventReporter {
    event_format: RefCell<EventFormat>,
    step: RefCell<String>,
    turn: watch::Sender<TurnRef>,
    last_message: RefCell<String>,
    /// By step name.
    provenance: HashMap<String, Provenance>,
    /// The first failure to record provenance, which also cancels the run.
    provenance_failure: RefCell<Option<Failure>>,
    cancel: CancellationToken,
}

impl EventReporter {
    pub fn new(event_format: EventFormat, provenance: HashMap<String, Provenance>, cancel: CancellationToken) -> Self {
        let (step, turn, last_message, provenance_failure) = Default::default();
        Self {
            event_format: RefCell::new(event_format),
            step,
            turn,
            last_message,
            provenance,
            provenance_failure,
            cancel,
        }
    }

    /// Subscribes to the ids and status of the latest turn.
    pub fn watch_turn(&self) -> watch::Receiver<TurnRef> {
        self.turn.subscribe()
    }

    pub fn take_last_message(&self) -> String {
        self.last_message.take()
    }

    /// Emits the final events, including the end of a turn that a failure left open.
    pub fn finish(&self, outcome: Result<Value, Failure>, is_connected: bool) -> Result<Value, Failure> {
        let outcome = self.provenance_failure.take().map_or(outcome, Err);
        let turn = self.turn.borrow();
        match (&mut *self.event_format.borrow_mut(), &outcome) {
            (EventFormat::StepEvents(events), Err(failure)) => {
                events.end_step(
                    &self.step.borrow(),
                    &turn,
                    TurnEnd::from_step_failure(failure.kind, turn.status, is_connected),
                );
            }
            (EventFormat::Orchestrated(events), Ok(result)) => events.complete(result),
            (EventFormat::Orchestrated(events), Err(failure)) => {
                events.fail(TurnEnd::from_failure(failure.kind, is_connected))
            }
            (EventFormat::Composed(listener), Ok(result)) => listener(super::build_answer_event(&result.to_string())),
            (EventFormat::StepEvents(_), Ok(_)) | (EventFormat::Composed(_), Err(_)) => {}
        }
        outcome
    }

    fn record_provenance(&self, turn: &TurnRef) {
        if let Some(provenance) = self.provenance.get(&*self.step.borrow())
            && let Err(failure) = provenance.add_turn(&turn.thread_id, &turn.turn_id)
        {
            self.provenance_failure.borrow_mut().get_or_insert(failure);
            self.cancel.cancel();
        }
    }
}

impl RunObserver for EventReporter {
    fn on_record(&self, record: &Record, _: &RunState) {
        if let (Event::AgentStarted(_), Some(step)) = (&record.event, &record.phase_id) {
            self.step.replace(step.clone());
            self.turn.send_replace(TurnRef::default());
        }
        let (step, turn) = (self.step.borrow(), self.turn.borrow());
        match (&mut *self.event_format.borrow_mut(), &record.event) {
            (EventFormat::StepEvents(events), event) => events.on_journal_event(&step, &turn, event),
            (EventFormat::Orchestrated(events), event) => events.on_journal_event(&step, &turn, event),
            (EventFormat::Composed(listener), Event::ComponentCall(call)) => {
                listener(merge_objects([json!({"t": "component_call"}), json!(call)]));
            }
            (EventFormat::Composed(_), _) => {}
        }
    }

    fn on_turn_event(&self, _: &str, event: &TurnEvent) {
        match event {
            TurnEvent::Thread { id } => self.turn.send_modify(|turn| turn.thread_id.clone_from(id)),
            TurnEvent::Started { id: Some(id) } => {
                self.turn.send_modify(|turn| turn.turn_id.clone_from(id));
                self.record_provenance(&self.turn.borrow());
            }
            TurnEvent::Message { text } => self.last_message.borrow_mut().clone_from(text),
            TurnEvent::Completed => self.turn.send_modify(|turn| turn.status = TurnStatus::Completed),
            _ => {}
        }
        let (step, turn) = (self.step.borrow(), self.turn.borrow());
        match &mut *self.event_format.borrow_mut() {
            EventFormat::StepEvents(events) => events.on_turn_event(&step, &turn, event),
            EventFormat::Orchestrated(events) => events.on_turn_event(&step, &turn, event),
            EventFormat::Composed(_) => {}
        }
    }
}
