//! Calls that may use only the MCP tools of an allowlist.

use dw_agent::{AgentBackend, Turn};
use dw_codex::{AppServer, CodexProcessConfig, ExecReader};
use dw_ir::{Callee, FailureKind, McpServer, ToolAllowlist, Tools};
use dw_test_support::{Action, TestEnvironment, json};

use crate::{
    BackendFactory, RecordingObserver, build_config, build_config_with_variables, build_turn, on_both_transports,
};

on_both_transports!(
    only_allowlisted_tools_are_offered,
    a_tool_that_is_hidden_but_still_runs_is_a_violation,
    billing_variables_are_removed,
);

const SPECIAL_CHARACTERS: &str = "a \"b\" \\n\n\t\u{7f}\u{1}\u{1b}\r\n'''é😀 = [x] #";

fn build_allowlist_turn(environment: &TestEnvironment, model: &str) -> Turn {
    let mut args = environment.mcp_server();
    args.push(SPECIAL_CHARACTERS.to_owned());
    let server = McpServer { name: "my-data".to_owned(), command: args.remove(0), args };
    let mut turn = build_turn(environment, "Query");
    turn.permissions.tools =
        Tools::Only(ToolAllowlist { server, tools: vec!["echo".into(), "fail".into()], required: false });
    turn.model_selection.model = Some(model.to_owned());
    turn
}

async fn only_allowlisted_tools_are_offered(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let started = environment.root.join("started");
    environment.configure_codex(&format!(
        "developer_instructions = 'PRIVATE'\nmcp_servers.theirs = {{ command = 'touch', args = [{started:?}], required = true }}"
    ));
    environment.write("AGENTS.md", "PRIVATE");
    let calls = [Action::mcp("my-data", "echo", json!({"n": 1})), Action::mcp("my-data", "fail", json!({}))];
    environment.model.on("Query", calls);
    let backend = create_backend(build_config(&environment));

    for model in ["gpt-5.6-luna", "gpt-6.3-astra"] {
        let observer = RecordingObserver::default();
        observer.run_turn(&*backend, &build_allowlist_turn(&environment, model)).await.unwrap();

        assert_eq!(
            observer.list_completed_items(),
            ["mcp_tool_call completed", "mcp_tool_call failed", "agent_message"]
        );
        let request = environment.model.requests().pop().unwrap();
        let allowed = ["exec", "wait", "send_message_to_user_async"];
        let tools: Vec<_> = request.tools.iter().filter(|tool| !allowed.contains(&tool.as_str())).collect();
        assert_eq!(tools, ["mcp__my_data.echo", "mcp__my_data.fail"]);
        assert!(
            request.tool_outputs[0].contains(&json!([SPECIAL_CHARACTERS]).to_string()),
            "{:?}",
            request.tool_outputs
        );
        assert!(!request.body.to_string().contains("PRIVATE"));
    }
    assert!(!started.exists(), "the user's own MCP server was started");
    backend.shutdown().await;
    environment.assert_no_processes();
}

async fn a_tool_that_is_hidden_but_still_runs_is_a_violation(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment
        .model
        .on("Query", [Action::tool("read_mcp_resource", json!({"server": "my-data", "uri": "file:///x"}))]);
    let backend = create_backend(build_config(&environment));

    let failure = RecordingObserver::default()
        .run_turn(&*backend, &build_allowlist_turn(&environment, "gpt-5.5"))
        .await
        .unwrap_err();

    assert_eq!(failure.kind, FailureKind::Violation);
    assert_eq!(failure.message, "isolation violation: the MCP tool my-data.read_mcp_resource was not granted");
}

async fn billing_variables_are_removed(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let config = build_config_with_variables(
        &environment,
        &[("OPENAI_API_KEY", "billed"), ("openai_org_id", "billed"), ("PLAIN", "kept")],
    );
    let program = environment.write_program("spy", "env >> \"$HOME/environment\"; exec codex \"$@\"");
    let backend = create_backend(CodexProcessConfig { program, ..config });

    RecordingObserver::default().run_turn(&*backend, &build_allowlist_turn(&environment, "gpt-5.5")).await.unwrap();

    let actual = environment.read(environment.home.join("environment"));
    assert!(actual.contains("PLAIN=kept") && !actual.contains("billed"), "{actual}");
}

#[tokio::test]
async fn callees_are_tools_and_a_dedicated_home_gets_no_configuration() {
    let environment = TestEnvironment::new();
    environment.init_repository();
    let call = |request: &str| Action::tool("callees.look_up", json!({"request": request}));
    environment.model.on("Query", [call("one"), call("two")]);
    let backend = AppServer::new(CodexProcessConfig {
        home: Some(environment.home.clone()),
        is_isolated: true,
        ..build_config(&environment)
    });
    let (observer, mut turn) = (RecordingObserver::default(), build_allowlist_turn(&environment, "gpt-5.6-luna"));
    turn.permissions.callees = vec![Callee { alias: "look_up".to_owned(), component: "search".to_owned() }];
    turn.is_durable = false;

    backend.check_ready().await.unwrap();
    observer.run_turn(&backend, &turn).await.unwrap();

    let expected_invocations = ["one", "two"].map(|request| ("look_up".to_owned(), json!({"request": request})));
    assert_eq!(*observer.invocations.borrow(), expected_invocations);
    assert!(environment.model.requests()[0].tools.contains(&"callees.look_up".to_owned()));
    assert_eq!(environment.model.tool_output("Query"), "look_up has answered\nlook_up has answered");
    assert!(!environment.home.join("config.toml").exists() && !environment.home.join("sessions").exists());
}

#[test]
fn a_tool_call_item_is_checked_by_its_tool_name() {
    let (turn, observer) =
        (build_allowlist_turn(&TestEnvironment::new(), "gpt-5.6-luna"), RecordingObserver::default());
    let read = |tool: &str| {
        let event = json!({"type": "item.completed", "item": {"id": "item_0", "type": "tool_call", "tool": tool}});
        ExecReader::new(&turn.permissions, &observer).handle_event(event).map_err(|failure| failure.message)
    };
    for tool in ["exec", "wait", "update_plan", "mcp__my_dataecho"] {
        assert_eq!(read(tool), Ok(None), "{tool}");
    }
    for (tool, name) in [("apply_patch", "apply_patch"), ("mcp__my_dataother", "my-data.other"), ("", "not granted")] {
        assert!(read(tool).unwrap_err().contains(name), "{tool}");
    }
}
