//! Tracks the items of one turn on either transport, reports them to the observer, and selects the answer. No I/O.
//!
//! The answer is the last agent message, provided that it is not blank and that no tool call started after it.

use std::collections::HashMap;

use dw_agent::{Item, TurnEvent, TurnObserver};
use dw_ir::{Failure, FailureKind, Permissions, Tools};

use crate::failure::isolation_violation;
use crate::item_policy::{ItemCategory, check_item};
use crate::protocol::{ItemKind, ItemStatus, ThreadItem};

pub(crate) struct Transcript<'a> {
    permissions: &'a Permissions,
    observer: &'a dyn TurnObserver,
    has_started: bool,
    /// The tool calls that have started and not completed, by item id.
    open_calls: HashMap<String, (ItemKind, Item)>,
    answer: Option<String>,
}

impl<'a> Transcript<'a> {
    pub fn new(permissions: &'a Permissions, observer: &'a dyn TurnObserver) -> Self {
        Self { permissions, observer, has_started: false, open_calls: HashMap::new(), answer: None }
    }

    pub fn start_turn(&mut self, turn_id: Option<String>) -> Result<(), Failure> {
        self.check_protocol_invariant(!self.has_started, "the turn started twice")?;
        self.has_started = true;
        self.observer.on_event(TurnEvent::Started { id: turn_id });
        Ok(())
    }

    pub fn start_item(&mut self, item: &ThreadItem) -> Result<(), Failure> {
        let (kind, summary) = self.validate_item(item)?;
        if ItemCategory::from(kind) == ItemCategory::Conversation {
            // `codex exec` has no start event for these items, and both transports must report the same items.
            self.observer.on_event(TurnEvent::Progress);
            return Ok(());
        }
        self.answer = None;
        let is_new = self.open_calls.insert(item.id.clone(), (kind, summary.clone())).is_none();
        self.check_protocol_invariant(is_new && !item.id.is_empty(), "a tool call started twice, or has no id")?;
        self.observer.on_event(TurnEvent::ItemStarted(summary));
        Ok(())
    }

    pub fn complete_item(&mut self, item: ThreadItem) -> Result<(), Failure> {
        let (kind, summary) = self.validate_item(&item)?;
        if ItemCategory::from(kind) != ItemCategory::Conversation {
            let started = self.open_calls.remove(&item.id);
            let matches_start =
                started.is_some_and(|(started_kind, call)| started_kind == kind && call.tool == item.tool);
            let has_final_status = match item.get_status() {
                ItemStatus::Completed | ItemStatus::Failed => true,
                ItemStatus::Unknown => false,
            };
            let violation = "a tool call completed without a start event or without a final status";
            self.check_protocol_invariant(matches_start && has_final_status, violation)?;
        }
        if kind != ItemKind::UserMessage {
            self.observer.on_event(TurnEvent::ItemCompleted(summary));
        }
        if let Some(text) = item.text.filter(|_| kind == ItemKind::AgentMessage) {
            self.answer = (!text.trim().is_empty()).then(|| text.clone());
            self.observer.on_event(TurnEvent::Message { text });
        }
        Ok(())
    }

    /// Returns the answer.
    pub fn complete_turn(&mut self) -> Result<String, Failure> {
        let violation = "the turn completed without a start event or with a tool call in progress";
        self.check_protocol_invariant(self.has_started && self.open_calls.is_empty(), violation)?;
        self.observer.on_event(TurnEvent::Completed);
        self.answer.take().ok_or_else(|| Failure::new(FailureKind::Transient, "the turn ended without an answer"))
    }

    /// Whether the item `item_id` is a call to the callee `alias` that has started and not completed.
    pub fn has_open_callee_call(&self, item_id: &str, alias: &str) -> bool {
        let call = self.open_calls.get(item_id);
        call.is_some_and(|(kind, call)| *kind == ItemKind::DynamicToolCall && call.tool.as_deref() == Some(alias))
    }

    /// A shell command that the model left running is an open call even after the turn completes.
    pub fn has_open_calls(&self) -> bool {
        !self.open_calls.is_empty()
    }

    fn validate_item(&self, item: &ThreadItem) -> Result<(ItemKind, Item), Failure> {
        let (kind, summary) = (item.get_kind(), check_item(item, self.permissions)?);
        self.check_protocol_invariant(self.has_started || kind == ItemKind::Error, "an item preceded its turn")?;
        Ok((kind, summary))
    }

    /// Enforced only under a tool allowlist, whose guarantee depends on a consistent sequence of items.
    fn check_protocol_invariant(&self, is_satisfied: bool, violation: &str) -> Result<(), Failure> {
        let is_enforced = self.permissions.tools != Tools::Inherited;
        if is_enforced && !is_satisfied { Err(isolation_violation(violation)) } else { Ok(()) }
    }
}
