//! Fuzz targets for Codex's output during a turn: its JSON lines and its standard error.

use std::cell::RefCell;

use async_trait::async_trait;
use dw_agent::{ToolReply, TurnEvent, TurnObserver};
use dw_codex::protocol::ServerMessage;
use dw_codex::stderr::extract_error_message;
use dw_codex::{ExecReader, TurnReader, check_log_line};
use dw_ir::{Callee, Failure, FailureKind, McpServer, Permissions, ToolAllowlist, Tools};
use serde_json::Value;

/// The item fields that hold a command line, tool arguments or a tool result. They must not affect any event.
const PRIVATE_FIELDS: [&str; 6] =
    ["command", "arguments", "result", "aggregated_output", "aggregatedOutput", "contentItems"];

type Outcome = Option<Result<String, Failure>>;

pub fn exec(text: &str) {
    check_stream(text, "/item", |messages, permissions, observer| {
        let mut reader = ExecReader::new(permissions, observer);
        messages.iter().find_map(|message| reader.handle_event(message.clone()).transpose())
    });
}

pub fn app_server(text: &str) {
    check_stream(text, "/params/item", |messages, permissions, observer| {
        let mut reader = TurnReader::new("turn".to_owned(), permissions, true, observer);
        messages.iter().cloned().filter_map(ServerMessage::decode).find_map(|message| {
            let outcome = reader.handle_message(message).transpose();
            let call = reader.take_tool_call();
            assert!(call.is_none_or(|call| permissions.callees.iter().any(|callee| callee.alias == call.alias)));
            outcome
        })
    });
}

pub fn stderr(text: &str) {
    for line in text.lines() {
        assert_eq!(check_log_line(line, &Permissions::default()), Ok(()));
        assert!(
            check_log_line(line, &build_allowlist_permissions())
                .err()
                .is_none_or(|failure| failure.kind == FailureKind::Violation)
        );
    }
    assert!(extract_error_message(text).lines().count() <= 4);
    // The error message excludes any text in the log record of a script.
    let logged = format!("2027-01-01T00:00:00.000000Z  INFO output={text} event.timestamp=0\nError: no");
    assert_eq!(extract_error_message(&logged), "Error: no");
}

fn check_stream(text: &str, item_pointer: &str, read_stream: fn(&[Value], &Permissions, &EventLog) -> Outcome) {
    let messages: Vec<Value> = text.lines().filter_map(|line| line.parse().ok()).filter(Value::is_object).collect();
    let mut redacted = messages.clone();
    for item in redacted.iter_mut().filter_map(|message| message.pointer_mut(item_pointer)?.as_object_mut()) {
        item.retain(|key, _| !PRIVATE_FIELDS.contains(&key.as_str()));
    }
    for permissions in [Permissions::default(), build_allowlist_permissions()] {
        let [(outcome, events), without_secrets] = [&messages, &redacted].map(|messages| {
            let log = EventLog::default();
            (read_stream(messages, &permissions, &log), log.0.into_inner())
        });
        assert_eq!((&outcome, &events), (&without_secrets.0, &without_secrets.1));
        let Some(Ok(answer)) = outcome else { continue };
        let last = events.iter().rfind(|event| matches!(event, TurnEvent::Message { .. }));
        assert!(!answer.trim().is_empty() && last == Some(&TurnEvent::Message { text: answer }));
        assert_eq!(events.last(), Some(&TurnEvent::Completed));
        if permissions.tools != Tools::Inherited {
            assert_calls_completed(&events);
        }
    }
}

/// Under an allowlist, every tool call that started has completed, and only a call to an allowed tool succeeds.
fn assert_calls_completed(events: &[TurnEvent]) {
    let mut open = Vec::new();
    for event in events {
        match event {
            TurnEvent::ItemStarted(item) => open.push((&item.item_id, &item.tool)),
            TurnEvent::ItemCompleted(item) => {
                let started =
                    open.iter().position(|call| *call == (&item.item_id, &item.tool)).map(|index| open.remove(index));
                let is_allowed = (item.server.as_deref(), item.tool.as_deref()) == (Some("data"), Some("query"));
                assert!(!item.is_successful_tool_call() || is_allowed && started.is_some(), "{item:?}");
            }
            _ => {}
        }
    }
    assert_eq!(open, []);
}

fn build_allowlist_permissions() -> Permissions {
    let server = McpServer { name: "data".to_owned(), command: String::new(), args: Vec::new() };
    Permissions {
        tools: Tools::Only(ToolAllowlist { server, tools: vec!["query".to_owned()], required: false }),
        callees: vec![Callee { alias: "ask".to_owned(), component: "other".to_owned() }],
        callee_namespace: "warble_components".to_owned(),
        ..Permissions::default()
    }
}

#[derive(Default)]
struct EventLog(RefCell<Vec<TurnEvent>>);

#[async_trait(?Send)]
impl TurnObserver for EventLog {
    fn on_event(&self, event: TurnEvent) {
        self.0.borrow_mut().push(event);
    }

    async fn invoke_tool(&self, _: &str, _: Value) -> Result<ToolReply, Failure> {
        unreachable!("a reader only queues the calls to a callee")
    }
}
