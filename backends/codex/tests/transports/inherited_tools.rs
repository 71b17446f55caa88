//! The permissions of a call that uses Codex's own tools.

use std::fs;

use dw_ir::{Filesystem, ModelSelection};
use dw_test_support::{Action, TestEnvironment, json};

use crate::{
    BackendFactory, RecordingObserver, build_config, build_config_with_variables, build_turn, on_both_transports,
};

on_both_transports!(
    the_model_selection_and_schema_are_sent,
    sub_agents_are_disabled_in_every_configuration,
    commands_inherit_secrets_only_if_the_user_policy_allows_it,
    a_writer_writes_only_its_working_and_temporary_directories,
    an_allow_rule_does_not_disable_the_sandbox,
    network_access_matches_the_permissions,
);

async fn the_model_selection_and_schema_are_sent(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let backend = create_backend(build_config(&environment));
    let schema = json!({"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]});
    let mut turn = build_turn(&environment, "-Review \"this\"\u{2028}é");
    turn.model_selection = ModelSelection { model: Some("gpt-5.6-luna".to_owned()), effort: Some("xhigh".to_owned()) };
    turn.wire_schema = Some(schema.clone());

    backend.check_ready().await.unwrap();
    let observer = RecordingObserver::default();
    assert_eq!(observer.run_turn(&*backend, &turn).await.unwrap(), r#"{"ok":true}"#);

    let request = environment.model.requests().pop().unwrap();
    assert_eq!((request.prompt, Some(request.thread)), (turn.prompt, observer.get_thread_id()));
    assert_eq!(ModelSelection { model: Some(request.model), effort: request.effort }, turn.model_selection);
    assert_eq!(request.schema, Some(schema));
    assert_eq!(observer.list_completed_items(), ["agent_message"]);
    backend.shutdown().await;
    environment.assert_no_processes();
}

async fn sub_agents_are_disabled_in_every_configuration(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment
        .configure_codex("features.multi_agent_v2 = true\nagents.enabled = true\ndeveloper_instructions = 'Be brief'");
    let backend = create_backend(build_config(&environment));
    for model in ["gpt-6.3-astra", "gpt-5.6-luna", "gpt-5.5", "unlisted"] {
        let mut turn = build_turn(&environment, model);
        turn.model_selection.model = Some(model.to_owned());
        RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();

        let request = environment.model.requests().pop().unwrap();
        assert!(!request.body.to_string().contains("spawn_agent"), "{model} is offered {:?}", request.tools);
        assert!(request.instructions().contains("Be brief"));
    }
}

async fn commands_inherit_secrets_only_if_the_user_policy_allows_it(create_backend: BackendFactory) {
    let cases = [
        ("", "CODEX_DW_ACTIVE=1 OTHER=o PLAIN=p"),
        ("ignore_default_excludes = true", "CODEX_DW_ACTIVE=1 DB_PASSWORD=d OTHER=o PLAIN=p my_token=t"),
        ("exclude = ['OTHER']\nset = { my_token = 'mine' }", "CODEX_DW_ACTIVE=1 PLAIN=p my_token=mine"),
        ("filters = { OTHER = 'exclude' }", "CODEX_DW_ACTIVE=1 PLAIN=p"),
        ("include_only = ['PATH', 'HOME', 'DB_PASSWORD']", "CODEX_DW_ACTIVE=1 DB_PASSWORD=d"),
        ("filters = { PATH = 'include', HOME = 'include', PLAIN = 'include' }", "CODEX_DW_ACTIVE=1 PLAIN=p"),
        ("inherit = 'core'", "CODEX_DW_ACTIVE=1"),
    ];
    let environment = TestEnvironment::new();
    let listing = "echo \"<$(env | grep -E '^(CODEX_DW_ACTIVE|DB_|OTHER|PLAIN|my_)' | LC_ALL=C sort | xargs)>\"";
    environment.model.on("Look", [Action::shell(listing)]);
    let variables = [("my_token", "t"), ("DB_PASSWORD", "d"), ("PLAIN", "p"), ("OTHER", "o")];
    for (policy, expected) in cases {
        environment.configure_codex(&format!("[shell_environment_policy]\n{policy}"));
        let backend = create_backend(build_config_with_variables(&environment, &variables));
        RecordingObserver::default().run_turn(&*backend, &build_turn(&environment, "Look")).await.unwrap();

        let actual = environment.model.tool_output("Look");
        assert!(actual.contains(&format!("<{expected}>")), "with `{policy}` the command saw {actual}");
    }
}

async fn a_writer_writes_only_its_working_and_temporary_directories(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.init_repository();
    let config = format!(
        "sandbox_mode = 'danger-full-access'\nsandbox_workspace_write.writable_roots = [{:?}]",
        environment.home
    );
    environment.configure_codex(&config);
    let (temporary_directory, shared) = (environment.root.join("temp\"orary é"), tempfile::tempdir_in("/tmp").unwrap());
    fs::create_dir(&temporary_directory).unwrap();
    let attempt = format!("touch here \"$TMPDIR/file\" \"$HOME/home\" {}/tmp; true", shared.path().display());
    environment.model.on("Write", [Action::shell(attempt)]);
    let targets = [
        environment.path("here"),
        temporary_directory.join("file"),
        environment.home.join("home"),
        shared.path().join("tmp"),
    ];
    let backend =
        create_backend(build_config_with_variables(&environment, &[("TMPDIR", shared.path().to_str().unwrap())]));
    let mut turn = build_turn(&environment, "Write");
    turn.directories.temporary_directory = Some(temporary_directory);

    RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();
    assert_eq!(targets.each_ref().map(|target| target.exists()), [false, true, false, false]);

    fs::remove_file(&targets[1]).unwrap();
    turn.permissions.filesystem = Filesystem::WorkspaceWrite;
    RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();
    assert_eq!(targets.each_ref().map(|target| target.exists()), [true, true, false, false]);
    assert_eq!(
        environment.read(environment.codex_home.join("config.toml")),
        config,
        "the repository was marked as trusted"
    );
}

async fn an_allow_rule_does_not_disable_the_sandbox(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.write(environment.home.join(".codex/auth.json"), "{}");
    environment.write(
        environment.codex_home.join("rules/default.rules"),
        r#"prefix_rule(pattern=["touch"], decision="allow")"#,
    );
    environment.model.on("Write", [Action::shell("touch inside ../outside")]);
    let (backend, mut turn) = (create_backend(build_config(&environment)), build_turn(&environment, "Write"));

    for (filesystem, inside) in [(Filesystem::ReadOnly, false), (Filesystem::WorkspaceWrite, true)] {
        turn.permissions.filesystem = filesystem;
        RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();
        assert_eq!(["inside", "../outside"].map(|file| environment.path(file).exists()), [inside, false]);
    }
}

async fn network_access_matches_the_permissions(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.configure_codex("web_search = 'live'\nsandbox_workspace_write.network_access = true");
    let fetch =
        format!("fetch('{}').then(() => console.log('online'), () => console.log('offline'))", environment.model.url());
    environment.write("fetch.js", fetch);
    let node = environment.run(&mut environment.command("node", ["-p", "process.execPath"])).stdout;
    environment.model.on("Connect", [Action::shell(format!("{} fetch.js", node.trim()))]);
    let backend = create_backend(build_config(&environment));
    for filesystem in [Filesystem::ReadOnly, Filesystem::WorkspaceWrite] {
        for (network, expected) in [(false, "offline"), (true, "online")] {
            let mut turn = build_turn(&environment, "Connect");
            turn.model_selection.model = Some("gpt-5.5".to_owned());
            (turn.permissions.filesystem, turn.permissions.network) = (filesystem, network);
            RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();

            assert!(environment.model.tool_output("Connect").contains(expected), "{filesystem:?} is not {expected}");
            assert_eq!(environment.model.requests().pop().unwrap().tools.contains(&"web_search".to_owned()), network);
        }
    }
}
