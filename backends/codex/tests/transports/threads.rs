//! Resuming, releasing, naming and interrupting threads.

use dw_agent::{AgentBackend, TurnEvent};
use dw_codex::AppServer;
use dw_codex::protocol::Request;
use dw_ir::{FailureKind, Filesystem, Role};
use dw_test_support::{Action, Gate, TestEnvironment, Value, json};

use crate::{BackendFactory, RecordingObserver, build_config, build_turn, on_both_transports, wait_until};

on_both_transports!(
    another_process_resumes_a_thread_with_all_settings,
    a_missing_or_locked_thread_is_reported_lost,
    the_user_can_open_a_thread_in_codex,
    cancelling_stops_the_shell_command,
    a_background_command_is_terminated_with_its_turn,
);

async fn another_process_resumes_a_thread_with_all_settings(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let (first, second, observer) = (
        create_backend(build_config(&environment)),
        create_backend(build_config(&environment)),
        RecordingObserver::default(),
    );
    let mut first_turn = build_turn(&environment, "First");
    first_turn.model_selection.model = Some("gpt-5.5".to_owned());
    observer.run_turn(&*first, &first_turn).await.unwrap();
    first.shutdown().await;

    environment.model.on("Second", [Action::shell("touch written")]);
    let mut turn = build_turn(&environment, "Second");
    turn.thread_id = observer.get_thread_id();
    turn.model_selection.model = first_turn.model_selection.model;
    turn.model_selection.effort = Some("low".to_owned());
    turn.wire_schema = Some(json!({"type": "object"}));
    turn.permissions.filesystem = Filesystem::WorkspaceWrite;
    observer.run_turn(&*second, &turn).await.unwrap();

    let request = environment.model.requests().pop().unwrap();
    assert_eq!(request.prompts, ["First", "Second"]);
    assert_eq!(
        (&*request.model, request.effort.as_deref(), request.schema),
        ("gpt-5.5", Some("low"), turn.wire_schema)
    );
    assert!(environment.path("written").exists());
    let total = observer.events.borrow().iter().rev().find_map(|event| match event {
        TurnEvent::Usage(total) => Some(total.total_tokens()),
        _ => None,
    });
    assert_eq!(total, Some(3 * 120));
}

async fn a_missing_or_locked_thread_is_reported_lost(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let (lock_owner, lock_observer) = (AppServer::new(build_config(&environment)), RecordingObserver::default());
    lock_observer.run_turn(&lock_owner, &build_turn(&environment, "Hold")).await.unwrap();

    let backend = create_backend(build_config(&environment));
    for thread in [&*lock_observer.get_thread_id().unwrap(), "01a2d68e-2552-7271-aa3a-31ee4074fa00", "--last"] {
        let (observer, mut turn) = (RecordingObserver::default(), build_turn(&environment, "Go on"));
        turn.thread_id = Some(thread.to_owned());
        assert_eq!(observer.run_turn(&*backend, &turn).await.unwrap_err().kind, FailureKind::Transient);
        assert_eq!(*observer.events.borrow(), [TurnEvent::ThreadLost]);
    }
    assert!(environment.model.requests_for("Go on").is_empty());
}

async fn the_user_can_open_a_thread_in_codex(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    for flags in [&[][..], &["--sandbox", "read-only"]] {
        let (backend, observer, mut turn) = (
            create_backend(build_config(&environment)),
            RecordingObserver::default(),
            build_turn(&environment, "First"),
        );
        turn.permissions.filesystem = Filesystem::WorkspaceWrite;
        observer.run_turn(&*backend, &turn).await.unwrap();
        backend.shutdown().await;

        let mut codex = environment.command("codex", ["exec", "--skip-git-repo-check"]);
        environment.run(codex.args(flags).args(["resume", &observer.get_thread_id().unwrap(), "Why?"])).succeeds();

        assert_eq!(environment.model.requests().pop().unwrap().prompts, ["First", "Why?"]);
        environment.write(environment.codex_home.join("rules/default.rules"), "");
    }
}

/// Returns the whole thread object, including the fields that the backend does not read.
async fn read_thread(backend: &AppServer, thread_id: Option<String>) -> Value {
    #[derive(serde::Serialize)]
    struct UntypedThreadRead(Value);

    impl Request for UntypedThreadRead {
        const METHOD: &'static str = "thread/read";
        type Response = Value;
    }

    let params = UntypedThreadRead(json!({"threadId": thread_id}));
    backend.get_client().await.unwrap().request(&params).await.unwrap()["thread"].take()
}

fn is_sleeping(environment: &TestEnvironment) -> bool {
    environment.processes().iter().any(|process| process.command.starts_with("sleep 600"))
}

async fn cancelling_stops_the_shell_command(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.model.on("Wait", [Action::shell("trap '' TERM INT; sleep 600 & wait")]);
    let (backend, observer, turn) =
        (create_backend(build_config(&environment)), RecordingObserver::default(), build_turn(&environment, "Wait"));
    let cancellation = async {
        wait_until(|| is_sleeping(&environment)).await;
        observer.cancel.cancel();
    };

    let (outcome, ()) = tokio::join!(observer.run_turn(&*backend, &turn), cancellation);

    assert_eq!(outcome.unwrap_err().kind, FailureKind::Cancelled);
    wait_until(|| !is_sleeping(&environment)).await;
}

async fn a_background_command_is_terminated_with_its_turn(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let gate = Gate::new();
    environment.model.on("Serve", [Action::background("sleep 600"), Action::answer().after(&gate)]);
    let (backend, observer, turn) =
        (create_backend(build_config(&environment)), RecordingObserver::default(), build_turn(&environment, "Serve"));
    let release_answer = async {
        wait_until(|| is_sleeping(&environment)).await;
        gate.open();
    };

    tokio::join!(observer.run_turn(&*backend, &turn), release_answer).0.unwrap();

    wait_until(|| !is_sleeping(&environment)).await;
}

#[tokio::test]
async fn a_turn_cancelled_during_its_start_is_interrupted() {
    let environment = TestEnvironment::new();
    environment.model.on("Wait", [Action::answer().after(&Gate::new())]);
    let (backend, observer, mut turn) =
        (AppServer::new(build_config(&environment)), RecordingObserver::default(), build_turn(&environment, "Wait"));
    turn.thread_id = Some(backend.open_thread(&turn).await.unwrap());
    let cancellation = async {
        while observer.get_thread_id().is_none() {
            tokio::task::yield_now().await;
        }
        observer.cancel.cancel();
    };

    let (outcome, ()) = tokio::join!(observer.run_turn(&backend, &turn), cancellation);

    assert_eq!(outcome.unwrap_err().kind, FailureKind::Cancelled);
    assert_eq!(read_thread(&backend, turn.thread_id).await["status"]["type"], "idle");
}

#[tokio::test]
async fn releasing_a_thread_terminates_its_mcp_servers() {
    let environment = TestEnvironment::new();
    let argv = environment.mcp_server();
    environment.configure_codex(&format!("mcp_servers.mine = {{ command = {:?}, args = {:?} }}", argv[0], &argv[1..]));
    environment.model.on("Call", [Action::mcp("mine", "echo", json!({}))]);
    let is_mcp_server_running =
        || environment.processes().iter().any(|process| process.command.contains("mcp_server.mjs"));
    let (backend, observer) = (AppServer::new(build_config(&environment)), RecordingObserver::default());
    observer.run_turn(&backend, &build_turn(&environment, "Call")).await.unwrap();
    assert!(is_mcp_server_running());

    backend.release_thread(&observer.get_thread_id().unwrap()).await;

    wait_until(|| !is_mcp_server_running()).await;
    assert!(backend.get_client().await.unwrap().is_open());
}

#[tokio::test]
async fn orchestrate_names_its_threads_and_refuses_a_reroute() {
    let environment = TestEnvironment::new();
    let (backend, observer) = (AppServer::new_orchestrating(build_config(&environment)), RecordingObserver::default());
    let mut turn = build_turn(&environment, "Plan");
    turn.model_selection.model = Some("gpt-5.5".to_owned());
    let instructions = Some("You plan \"well\".".to_owned());
    turn.role = Some(Role { name: "planner".to_owned(), tier: "strong".to_owned(), instructions });
    observer.run_turn(&backend, &turn).await.unwrap();

    assert_eq!(read_thread(&backend, observer.get_thread_id()).await["name"], "planner");
    assert!(environment.model.requests()[0].instructions().contains("You plan \"well\"."));

    environment.model.on("Plan", [Action::answer().header("openai-model", "gpt-5.2")]);
    let failure = observer.run_turn(&backend, &turn).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Violation);
    assert!(failure.message.contains("gpt-5.2"), "{failure}");
}
