//! Commands that run in Codex's sandbox without a model.

use std::time::Duration;

use dw_agent::{CancellationToken, CommandOutput, CommandRequest, MAX_STREAM_BYTES, SandboxDenial, WorkingDirectories};
use dw_codex::CodexProcessConfig;
use dw_ir::{FailureKind, Filesystem, Permissions};
use dw_test_support::TestEnvironment;

use crate::{
    BackendFactory, build_config, build_config_with_variables, create_app_server, on_both_transports, wait_until,
};

on_both_transports!(a_command_runs_in_the_sandbox_without_secrets);

pub fn build_request(environment: &TestEnvironment, argv: &[&str]) -> CommandRequest {
    CommandRequest {
        argv: argv.iter().map(|&word| word.to_owned()).collect(),
        stdin: None,
        env: Vec::new(),
        directories: WorkingDirectories::new(environment.project.clone()),
        permissions: Permissions::default(),
        timeout: Duration::MAX,
    }
}

async fn a_command_runs_in_the_sandbox_without_secrets(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let backend = create_backend(build_config_with_variables(&environment, &[("API_TOKEN", "secret")]));
    let script = "echo \"$1 $CODEX_DW_ACTIVE$API_TOKEN\"; cat; echo oops >&2; touch file 2>/dev/null || exit 124";
    let (mut command, cancel) =
        (build_request(&environment, &["sh", "-c", script, "sh", "$HOME; é"]), CancellationToken::new());

    let output = backend.run_command(&command, &cancel).await.unwrap();
    assert_eq!(
        output,
        CommandOutput { exit_code: 124, stdout: "$HOME; é 1\n".into(), stderr: "oops\n".into(), is_unstarted: false }
    );

    command.permissions.filesystem = Filesystem::WorkspaceWrite;
    assert_eq!(backend.run_command(&command, &cancel).await.unwrap().exit_code, 0);
    assert!(environment.path("file").exists() && environment.model.requests().is_empty());
}

#[tokio::test]
async fn a_writable_command_writes_only_its_working_and_temporary_directories() {
    let environment = TestEnvironment::new();
    environment.configure_codex(&format!(
        "sandbox_mode = 'workspace-write'\nsandbox_workspace_write.writable_roots = [{:?}]",
        environment.home
    ));
    let (cwd, temporary_directory) = (tempfile::tempdir_in("/tmp").unwrap(), tempfile::tempdir_in("/tmp").unwrap());
    std::fs::create_dir(cwd.path().join(".git")).unwrap();
    let program = environment.write_program("from-project", "cd \"${0%/*}\" && exec codex \"$@\"");
    let backend = create_app_server(CodexProcessConfig {
        program,
        ..build_config_with_variables(&environment, &[("TMPDIR", environment.home.to_str().unwrap())])
    });
    let script =
        r#"for directory in . .git "$1" "$2" "$2/../home" /tmp; do test -w "$directory" && printf y || printf n; done"#;
    let directories = [temporary_directory.path(), &environment.project].map(|directory| directory.to_str().unwrap());
    let mut command = build_request(&environment, &["sh", "-c", script, "sh", directories[0], directories[1]]);
    command.permissions.filesystem = Filesystem::WorkspaceWrite;

    for (temporary_directory, writable) in [(Some(temporary_directory.path().to_owned()), "ynynnn"), (None, "ynnnnn")] {
        command.directories =
            WorkingDirectories { temporary_directory, ..WorkingDirectories::new(cwd.path().to_owned()) };
        assert_eq!(backend.run_command(&command, &CancellationToken::new()).await.unwrap().stdout, writable);
    }
}

#[tokio::test]
async fn input_and_output_are_exact_up_to_the_limit() {
    let environment = TestEnvironment::new();
    let (backend, cancel) = (create_app_server(build_config(&environment)), CancellationToken::new());
    let mut large_input: String = (0..1_500_000).map(|index| format!("é{index}\n")).collect();
    large_input += &"-".repeat(MAX_STREAM_BYTES - large_input.len());
    let mut command = build_request(&environment, &["cat"]);
    for input in ["", "a\r\n\0", &large_input] {
        command.stdin = Some(input.to_owned());
        let output = backend.run_command(&command, &cancel).await.unwrap();
        assert!(output.stdout == input, "{} of {} bytes", output.stdout.len(), input.len());
    }

    command.argv = ["sh", "-c", r"printf 'é \351 é'; printf 'é \351 é' >&2"].map(str::to_owned).into();
    let output = backend.run_command(&command, &cancel).await.unwrap();
    assert_eq!([output.stdout, output.stderr], ["é \u{fffd} é"; 2], "the program need not read its input");

    command.stdin = Some(large_input + "-");
    let failure = backend.run_command(&command, &cancel).await.unwrap_err();
    assert!(failure.message.contains("`stdin` has 16777217 bytes, which exceeds the limit of 16 MiB"), "{failure}");
}

#[tokio::test]
async fn output_past_the_limit_fails_the_command() {
    let environment = TestEnvironment::new();
    let backend = create_app_server(build_config(&environment));
    for (script, stream) in [("head -c 16777217 /dev/zero", "stdout"), ("yes >&2; sleep 600", "stderr")] {
        let command = build_request(&environment, &["sh", "-c", script]);
        let failure = backend.run_command(&command, &CancellationToken::new()).await.unwrap_err();
        assert!(failure.message.contains(&format!("{stream} exceeds the limit of 16 MiB")), "{failure}");
    }
}

#[tokio::test]
async fn named_variables_are_passed_and_redacted() {
    let environment = TestEnvironment::new();
    let variables =
        [("NPM_TOKEN", "npm_1234"), ("OTHER_TOKEN", "other"), ("COREPACK_INTEGRITY_KEYS", "0"), ("TMPDIR", "/tmp")];
    let (backend, cancel) =
        (create_app_server(build_config_with_variables(&environment, &variables)), CancellationToken::new());
    let script = r#"echo "${#NPM_TOKEN} $NPM_TOKEN$OTHER_TOKEN $COREPACK_INTEGRITY_KEYS"; printf npm_ >&2; sleep 0.1; printf 1234 >&2"#;
    let mut command = build_request(&environment, &["sh", "-c", script]);
    command.env = vec!["NPM_TOKEN".to_owned()];

    let output = backend.run_command(&command, &cancel).await.unwrap();
    assert_eq!([output.stdout, output.stderr], ["8 [redacted: NPM_TOKEN] 0\n", "[redacted: NPM_TOKEN]"]);

    for (name, expected) in [("MISSING", "`MISSING`, which is not set"), ("TMPDIR", "`TMPDIR`, which is always")] {
        command.env = vec![name.to_owned()];
        let failure = backend.run_command(&command, &cancel).await.unwrap_err();
        assert!(failure.message.contains(expected), "{failure}");
    }
    backend.shutdown().await;
    let search = environment.run(environment.command("grep", ["-rl", "npm_1234"]).arg(&environment.codex_home));
    assert_eq!(search.stdout, "", "Codex has stored the value");
}

#[tokio::test]
async fn denials_are_distinguished_from_ordinary_failures() {
    let environment = TestEnvironment::new();
    environment.write("package.json", r#"{"name": "example", "version": "1.0.0"}"#);
    let backend = create_app_server(build_config(&environment));
    let cases: [(&[&str], _); 6] = [
        (&["touch", "file"], Some(SandboxDenial::Write)),
        (&["node", "-e", "fs.mkdirSync('a/b/c', {recursive: true})"], Some(SandboxDenial::Write)),
        (&["npm", "version", "patch"], Some(SandboxDenial::Write)),
        (&["node", "-e", "net.createServer().listen(0, '127.0.0.1').unref()"], Some(SandboxDenial::Network)),
        (&["node", "-e", "assert.equal(1, 2)"], None),
        (&["grep", "socket", "package.json"], None),
    ];
    for (argv, expected) in cases {
        let output = backend.run_command(&build_request(&environment, argv), &CancellationToken::new()).await.unwrap();
        assert_eq!((output.exit_code != 0, output.find_sandbox_denial()), (true, expected), "{argv:?}: {output:?}");
    }
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let environment = TestEnvironment::new();
    let command = build_request(&environment, &["no-such-program"]);

    let output =
        create_app_server(build_config(&environment)).run_command(&command, &CancellationToken::new()).await.unwrap();

    assert!(output.exit_code != 0 && output.stderr.contains("no-such-program") && !output.stderr.contains("panicked"));
}

#[tokio::test]
async fn timeout_and_cancellation_terminate_the_command() {
    let environment = TestEnvironment::new();
    let is_sleeping = || environment.processes().iter().any(|process| process.command.starts_with("sleep 600"));
    let (backend, cancel) = (create_app_server(build_config(&environment)), CancellationToken::new());
    let command = build_request(&environment, &["sh", "-c", "trap '' TERM; sleep 600 & wait"]);

    let short_timeout = CommandRequest { timeout: Duration::from_millis(1), ..command.clone() };
    assert_eq!(backend.run_command(&short_timeout, &cancel).await.unwrap_err().kind, FailureKind::Timeout);
    wait_until(|| !is_sleeping()).await;

    let cancellation = async {
        wait_until(is_sleeping).await;
        cancel.cancel();
    };
    let (outcome, ()) = tokio::join!(backend.run_command(&command, &cancel), cancellation);
    assert_eq!(outcome.unwrap_err().kind, FailureKind::Cancelled);
    wait_until(|| !is_sleeping()).await;
}
