//! Streams that the real Codex does not send, replayed by a fake Codex.

use dw_codex::protocol::ServerMessage;
use dw_codex::{CodexProcessConfig, TurnReader};
use dw_ir::{Callee, Failure, FailureKind, McpServer, PauseReason, Permissions, ToolAllowlist, Tools};
use dw_test_support::{TestEnvironment, Value, json};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{BackendFactory, RecordingObserver, build_config, build_turn, create_app_server, create_exec};

/// Answers every request with the union of the required fields, and prints `$HOME/script` after the prompt.
const FAKE_CODEX: &str = r#"
[ "$1" = exec ] && { cat > /dev/null; exec cat "$HOME/script"; }
while read -r line; do
    case $line in '{"id":'*'"method":'*) ;; *) continue ;; esac
    printf '%s,"result":{"codexHome":"/","config":{},"data":[],"model":"m","thread":{"id":"t"},"turn":{"id":"u"}}}\n' "${line%%,*}"
    case $line in *'"turn/start"'*) exec cat "$HOME/script" ;; esac
done"#;

async fn replay_stream(create_backend: BackendFactory, lines: &[Value], callees: &[&str]) -> Result<String, Failure> {
    let environment = TestEnvironment::new();
    let text = |line: &Value| line.as_str().map_or_else(|| line.to_string(), str::to_owned) + "\n";
    environment.write(environment.home.join("script"), lines.iter().map(text).collect::<String>());
    let backend = create_backend(CodexProcessConfig {
        program: environment.write_program("fake-codex", FAKE_CODEX),
        ..build_config(&environment)
    });
    let server = McpServer { name: "data".to_owned(), command: "/bin/true".to_owned(), args: Vec::new() };
    let mut turn = build_turn(&environment, "Go");
    turn.permissions.tools = Tools::Only(ToolAllowlist { server, tools: vec!["query".to_owned()], required: false });
    let callee = |alias: &&str| Callee { alias: (*alias).to_owned(), component: "other".to_owned() };
    turn.permissions.callees = callees.iter().map(callee).collect();
    RecordingObserver::default().run_turn(&*backend, &turn).await
}

fn build_exec_stream(events: Vec<Value>) -> Vec<Value> {
    let start = [json!({"type": "thread.started", "thread_id": "t"}), json!({"type": "turn.started"})];
    let answer = json!({"type": "item.completed", "item": {"id": "m", "type": "agent_message", "text": "done"}});
    let usage = json!({"input_tokens": 1, "cached_input_tokens": 0, "output_tokens": 1, "reasoning_output_tokens": 0});
    [&start[..], &events, &[answer, json!({"type": "turn.completed", "usage": usage})]].concat()
}

fn build_notification(method: &str, mut params: Value) -> Value {
    (params["threadId"], params["turnId"]) = ("t".into(), "u".into());
    json!({"method": method, "params": params})
}

fn build_app_server_stream(events: Vec<Value>) -> Vec<Value> {
    let answer =
        build_notification("item/completed", json!({"item": {"id": "m", "type": "agentMessage", "text": "done"}}));
    let end = build_notification("turn/completed", json!({"turn": {"status": "completed"}}));
    [&[build_notification("turn/started", json!({}))][..], &events, &[answer, end]].concat()
}

#[tokio::test]
async fn unknown_events_are_ignored_but_an_inconsistent_item_sequence_is_a_violation() {
    let tool = |event: &str, tool: &str, status: &str| json!({"type": event, "item": {"id": "1", "type": "mcp_tool_call", "server": "data", "tool": tool, "status": status}});
    let (started, completed) =
        (tool("item.started", "query", "in_progress"), tool("item.completed", "query", "completed"));
    let allowed = vec![json!({"type": "something.new"}), json!(""), started.clone(), completed.clone()];
    assert_eq!(replay_stream(create_exec, &build_exec_stream(allowed), &[]).await.unwrap(), "done");

    for events in [
        vec![json!({"type": "item.started", "item": {"id": "1", "type": "command_execution"}})],
        vec![json!({"type": "item.completed", "item": {"id": "1", "type": "something_new"}})],
        vec![tool("item.started", "drop", "in_progress")],
        vec![started.clone()],
        vec![started.clone(), json!({"type": "item.completed", "item": {"id": "1", "type": "reasoning"}})],
        vec![completed.clone()],
        vec![started.clone(), started.clone(), completed],
        vec![started, tool("item.completed", "query", "in_progress")],
        vec![json!({"type": "turn.started"})],
        vec![json!("not JSON")],
    ] {
        let outcome = replay_stream(create_exec, &build_exec_stream(events.clone()), &[]).await;
        assert_eq!(outcome.map_err(|failure| failure.kind), Err(FailureKind::Violation), "{events:?}");
    }
}

#[tokio::test]
async fn a_callee_runs_only_for_a_declared_call_with_a_started_item() {
    let item = |method: &str, tool: &str, status: &str| {
        let item =
            json!({"id": "c", "type": "dynamicToolCall", "namespace": "callees", "tool": tool, "status": status});
        build_notification(method, json!({"item": item}))
    };
    let call = |tool: &str| {
        let mut call =
            build_notification("item/tool/call", json!({"callId": "c", "namespace": "callees", "tool": tool}));
        call["id"] = 0.into();
        call
    };
    let usage = |token_count: u64| {
        let total =
            json!({"inputTokens": token_count, "cachedInputTokens": 0, "outputTokens": 0, "reasoningOutputTokens": 0});
        build_notification("thread/tokenUsage/updated", json!({"tokenUsage": {"total": total}}))
    };
    let started = item("item/started", "ask", "inProgress");
    let allowed = vec![build_notification("something/new", json!({})), usage(1), usage(2)];
    assert_eq!(replay_stream(create_app_server, &build_app_server_stream(allowed), &["ask"]).await.unwrap(), "done");

    for events in [
        vec![call("ask")],
        vec![item("item/started", "undeclared", "inProgress"), call("undeclared")],
        vec![started.clone(), call("undeclared")],
        vec![started.clone(), call("ask"), call("ask")],
        vec![started, item("item/completed", "ask", "completed")],
        vec![usage(2), usage(1)],
        vec![json!("not JSON")],
    ] {
        let outcome = replay_stream(create_app_server, &build_app_server_stream(events.clone()), &["ask"]).await;
        assert_eq!(outcome.map_err(|failure| failure.kind), Err(FailureKind::Violation), "{events:?}");
    }
}

/// Passes the messages of a turn with Codex's own tools to a reader, without a process.
fn read_messages(observer: &RecordingObserver, events: Vec<Value>) -> Result<String, Failure> {
    let permissions = Permissions::default();
    let mut reader = TurnReader::new("u".to_owned(), &permissions, false, observer);
    let mut messages = build_app_server_stream(events).into_iter().filter_map(ServerMessage::decode);
    messages.find_map(|message| reader.handle_message(message).transpose()).unwrap()
}

#[test]
fn an_unknown_item_type_may_reuse_field_names_with_other_types() {
    let item =
        json!({"type": "somethingNew", "id": 1, "status": {"code": 1.5}, "text": [], "changes": [1], "tool": {}});
    let observer = RecordingObserver::default();

    let answer = read_messages(&observer, vec![build_notification("item/completed", json!({"item": item, "new": 1}))]);

    assert_eq!(answer.unwrap(), "done");
    assert_eq!(observer.list_completed_items(), ["something_new", "agent_message"]);
}

#[test]
fn a_known_message_without_a_required_field_fails_with_the_field_name() {
    let renamed = build_notification("thread/tokenUsage/updated", json!({"usage": {}}));

    let failure = read_messages(&RecordingObserver::default(), vec![renamed]).unwrap_err();

    assert_eq!(failure.kind, FailureKind::Violation);
    assert!(failure.message.ends_with("`thread/tokenUsage/updated` message: missing field `tokenUsage`"), "{failure}");
}

#[test]
fn an_error_is_classified_by_its_code_or_by_its_message_if_the_code_is_unknown() {
    for (code, expected) in [
        (json!("projectSpendLimitExceeded"), FailureKind::Paused(PauseReason::UsageLimit)),
        (json!({"httpConnectionFailed": {"httpStatusCode": 401}}), FailureKind::Paused(PauseReason::Login)),
        (json!({"responseStreamDisconnected": {"httpStatusCode": null}}), FailureKind::Transient),
        (json!("somethingNew"), FailureKind::Throttled),
        (json!({"somethingNew": {"detail": 1}}), FailureKind::Throttled),
        (json!(null), FailureKind::Throttled),
    ] {
        let turn = json!({"status": "failed", "error": {"message": "At capacity", "codexErrorInfo": code}});
        let outcome = read_messages(
            &RecordingObserver::default(),
            vec![build_notification("turn/completed", json!({"turn": turn}))],
        );
        assert_eq!(outcome.unwrap_err().kind, expected, "{code}");
    }
}

/// Replaces the value at `index` in a pre-order traversal of `value`.
fn corrupt_value(value: &mut Value, index: &mut usize, replacement: &Value) {
    *index = index.wrapping_sub(1);
    match value {
        _ if *index == usize::MAX => *value = replacement.clone(),
        Value::Object(members) => members.values_mut().for_each(|member| corrupt_value(member, index, replacement)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_corrupt_stream_returns_the_answer_or_a_failure_and_never_hangs(
        is_exec: bool,
        mut index in 0..24_usize,
        replacement in prop::sample::select(vec![json!(null), json!(-1), json!([]), json!({}), json!({"id": []}), json!("")]),
    ) {
        let (create_backend, mut lines): (BackendFactory, _) =
            if is_exec { (create_exec, build_exec_stream(Vec::new())) } else { (create_app_server, build_app_server_stream(Vec::new())) };
        lines.iter_mut().for_each(|line| corrupt_value(line, &mut index, &replacement));

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        if let Ok(answer) = runtime.block_on(replay_stream(create_backend, &lines, &[])) {
            prop_assert_eq!(answer, "done");
        }
    }
}
