//! The interface through which a caller follows a run.

use async_trait::async_trait;
use dw_agent::TurnEvent;
use dw_journal::{Record, RunState, StalePolicy};

/// Receives progress events and answers approval requests. Called on the executor thread; must not block.
#[async_trait(?Send)]
pub trait RunObserver {
    /// Receives each journal record, with the state that includes it.
    fn on_record(&self, _record: &Record, _state: &RunState) {}

    /// Receives the state every 100 ms.
    fn on_tick(&self, _state: &RunState) {}

    /// Receives every event of a turn, including those that the journal omits, such as a message's text.
    fn on_turn_event(&self, _call_id: &str, _event: &TurnEvent) {}

    /// Asks a person to answer the approval `id`. Returning `None` pauses the run.
    async fn request_approval(&self, _id: &str, _message: &str) -> Option<bool> {
        None
    }

    /// Asks a person what to do with the stale paid results that `message` names. Returning `None` pauses the run.
    async fn request_stale_policy(&self, _message: &str) -> Option<StalePolicy> {
        None
    }
}

/// An observer that ignores events and answers no approval.
pub struct Unattended;

#[async_trait(?Send)]
impl RunObserver for Unattended {}
