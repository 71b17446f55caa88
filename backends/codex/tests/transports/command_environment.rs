//! The directories and variables that the commands of a model and of a workflow share.

use std::fs;

use dw_agent::{Backend, CancellationToken, CommandRequest, CommandRunner, Turn};
use dw_codex::AppServer;
use dw_ir::Filesystem;
use dw_test_support::{Action, TestEnvironment};

use crate::commands::build_request;
use crate::{
    BackendFactory, RecordingObserver, build_config, build_config_with_variables, build_turn, on_both_transports,
};

on_both_transports!(
    read_only_access_writes_only_the_temporary_directory,
    a_read_only_thread_resumes_without_our_profiles,
    variables_override_the_login_profile,
    git_configuration_is_inherited_without_credentials,
    git_parameters_are_appended_to_the_filtered_value,
    #[ignore = "needs git-lfs"]
    git_reads_changed_lfs_files,
    a_writer_has_a_private_home_that_mirrors_the_real_one,
);

fn build_turn_with_temporary_directory(environment: &TestEnvironment) -> Turn {
    let (mut turn, directory) = (build_turn(environment, "Run"), environment.root.join("temp'orary é"));
    fs::create_dir(&directory).unwrap();
    turn.directories.temporary_directory = Some(directory);
    turn
}

/// Runs `script` as a workflow's command and as a model's command, with the directories and permissions of `turn`.
async fn assert_both_print(
    environment: &TestEnvironment,
    backend: &dyn Backend,
    turn: &Turn,
    script: &str,
    expected: &str,
) {
    let command = CommandRequest {
        directories: turn.directories.clone(),
        permissions: turn.permissions.clone(),
        ..build_request(environment, &["sh", "-c", script])
    };
    let output = backend.run_command(&command, &CancellationToken::new()).await.unwrap();
    assert!(output.stdout.contains(expected), "{output:?}");

    environment.model.reset();
    environment.model.on("Run", [Action::shell(script)]);
    RecordingObserver::default().run_turn(backend, turn).await.unwrap();
    let output = environment.model.tool_output("Run");
    assert!(output.contains(expected), "{output}");
}

async fn read_only_access_writes_only_the_temporary_directory(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let shared = tempfile::tempdir_in("/tmp").unwrap();
    let shared = shared.path().to_str().unwrap();
    let backend = create_backend(build_config_with_variables(&environment, &[("TMPDIR", shared)]));
    let mut turn = build_turn_with_temporary_directory(&environment);
    turn.model_selection.model = Some("gpt-5.5".to_owned());
    let script = format!(
        r#"for d in "$TMPDIR" . .. "$HOME" /tmp {shared}; do test -w "$d" && printf y || printf n; done; echo "$PYTHONDONTWRITEBYTECODE""#
    );
    for has_rules in [false, true] {
        if has_rules {
            let rule = r#"prefix_rule(pattern=["touch"], decision="allow")"#;
            environment.write(environment.codex_home.join("rules/default.rules"), rule);
        }
        assert_both_print(&environment, &*backend, &turn, &script, "ynnnnn1").await;
        assert!(environment.model.requests()[0].instructions().contains("The working directory is read-only"));

        let add_file = |path: &str| Action::patch(format!("*** Begin Patch\n*** Add File: {path}\n+a\n*** End Patch"));
        environment.model.reset();
        environment.model.on("Run", [add_file("patched"), add_file(&format!("{shared}/patched"))]);
        RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();
        let is_patched = [".", shared].map(|directory| environment.path(directory).join("patched").exists());
        assert_eq!(is_patched, [false; 2], "has_rules: {has_rules}");
    }
}

async fn a_read_only_thread_resumes_without_our_profiles(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let (backend, observer) = (create_backend(build_config(&environment)), RecordingObserver::default());
    observer.run_turn(&*backend, &build_turn_with_temporary_directory(&environment)).await.unwrap();
    let thread_id = observer.get_thread_id().unwrap();
    backend.release_thread(&thread_id).await;
    backend.shutdown().await;

    let arguments = ["exec", "--skip-git-repo-check", "resume", &thread_id, "Continue"];
    environment.run(&mut environment.command("codex", arguments)).succeeds();

    assert_eq!(environment.model.requests_for("Continue")[0].thread, thread_id);
}

async fn variables_override_the_login_profile(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.write(environment.home.join(".profile"), "export PATH=/usr/bin:/bin VIRTUAL_ENV=checkout");
    environment.write_program("venv/bin/tool", "echo \"<$VIRTUAL_ENV>\"");
    let (backend, mut turn) = (create_backend(build_config(&environment)), build_turn(&environment, "Run"));
    let path = format!("{}:/usr/bin:/bin", environment.path("venv/bin").display());
    turn.directories.variables = [("PATH".to_owned(), path), ("VIRTUAL_ENV".to_owned(), "worktree".to_owned())].into();

    assert_both_print(&environment, &*backend, &turn, "tool", "<worktree>").await;
}

async fn git_configuration_is_inherited_without_credentials(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let variables = [
        ("GIT_CONFIG_COUNT", "4"),
        ("GIT_CONFIG_KEY_0", "http.https://example.invalid/.extraHeader"),
        ("GIT_CONFIG_VALUE_0", "Authorization: hunter2"),
        ("GIT_CONFIG_KEY_1", "url.https://hunter2@example.invalid/.insteadOf"),
        ("GIT_CONFIG_VALUE_1", "https://example.invalid/"),
        ("GIT_CONFIG_KEY_2", "http.proxy"),
        ("GIT_CONFIG_VALUE_2", "http://user:hunter2@example.invalid"),
        ("GIT_CONFIG_KEY_3", "user.name"),
        ("GIT_CONFIG_VALUE_3", "Ada"),
    ];
    let backend = create_backend(build_config_with_variables(&environment, &variables));
    let script = "echo \"<$(git config user.name) $(env | grep -c 'hunte[r]2')>\"";

    assert_both_print(&environment, &*backend, &build_turn(&environment, "Run"), script, "<Ada 0>").await;
}

async fn git_parameters_are_appended_to_the_filtered_value(create_backend: BackendFactory) {
    for (inherited, expected) in
        [("'http.extraheader'='hunter2'", "< added 0>"), ("'dw.first'='kept'", "<kept added 0>")]
    {
        let environment = TestEnvironment::new();
        let backend =
            create_backend(build_config_with_variables(&environment, &[("GIT_CONFIG_PARAMETERS", inherited)]));
        let mut turn = build_turn_with_temporary_directory(&environment);
        turn.directories.variables = [("GIT_CONFIG_PARAMETERS".to_owned(), "'dw.second'='added'".to_owned())].into();
        let script = "echo \"<$(git config dw.first) $(git config dw.second) $(env | grep -c 'hunte[r]2')>\"";

        assert_both_print(&environment, &*backend, &turn, script, expected).await;
    }
}

async fn git_reads_changed_lfs_files(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.init_repository();
    let installation = environment.run(&mut environment.command("git", ["lfs", "install"]));
    assert!(installation.stdout.contains("Git LFS initialized"), "install `git-lfs`: {}", installation.stderr);
    environment.git(["lfs", "track", "*.bin"]);
    environment.write("changed.bin", "old");
    environment.write("touched.bin", "same");
    environment.commit("Add large files");
    environment.write("changed.bin", "new");
    environment.run(&mut environment.command("touch", ["-t", "200101010000", "touched.bin"])).succeeds();
    let (backend, mut turn) =
        (create_backend(build_config(&environment)), build_turn_with_temporary_directory(&environment));

    for filesystem in [Filesystem::ReadOnly, Filesystem::WorkspaceWrite] {
        turn.permissions.filesystem = filesystem;
        let script = "echo \"<$(git status --porcelain 2>&1) $(git diff | grep -c '^[+-]oid')>\"";
        assert_both_print(&environment, &*backend, &turn, script, "< M changed.bin 2>").await;
    }
}

async fn a_writer_has_a_private_home_that_mirrors_the_real_one(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let cache = environment.root.join("cache");
    environment.write(environment.home.join(".npmrc"), "a");
    environment.write(environment.home.join(".cargo/registry/src/index/crate/lib.rs"), "b");
    environment.write(cache.join("browsers/chromium"), "c");
    environment.write(cache.join("pnpm/metadata"), "");
    let backend =
        create_backend(build_config_with_variables(&environment, &[("XDG_CACHE_HOME", cache.to_str().unwrap())]));
    let mut turn = build_turn_with_temporary_directory(&environment);
    turn.permissions.filesystem = Filesystem::WorkspaceWrite;
    let read_files =
        r#"cat ~/.npmrc "$CARGO_HOME/registry/src/index/crate/lib.rs" "$XDG_CACHE_HOME/browsers/chromium""#;
    let write_files = r#"for d in ~/.new "$XDG_RUNTIME_DIR" "$XDG_CACHE_HOME/pnpm" "$XDG_CACHE_HOME/browsers" "$CARGO_HOME/registry/index"
        do (mkdir -p "$d" && touch "$d/file") 2>/dev/null && printf y || printf n; done"#;

    // Cargo's private home replaces the user's from the first command that has network access.
    for (network, expected) in [(false, "abcyyynn"), (true, "abcyyyny"), (false, "abcyyyny")] {
        turn.permissions.network = network;
        assert_both_print(&environment, &*backend, &turn, &format!("{read_files}; {write_files}"), expected).await;
    }
    assert!(!environment.home.join(".new").exists() && !cache.join("pnpm/file").exists());
}

#[tokio::test]
async fn a_command_with_env_shares_only_package_caches() {
    let environment = TestEnvironment::new();
    environment.write(environment.home.join(".m2/settings.xml"), "settings\n");
    let backend = AppServer::new(build_config_with_variables(&environment, &[("NPM_TOKEN", "hunter2")]));
    let mut turn = build_turn_with_temporary_directory(&environment);
    (turn.permissions.filesystem, turn.permissions.network) = (Filesystem::WorkspaceWrite, true);
    let script = r#"set -e; npm config set //registry.example/:_authToken "$NPM_TOKEN"; grep -c hunter2 ~/.npmrc
        mkdir -p ~/.cache/huggingface ~/.cache/node/corepack/v1 "$CARGO_HOME/registry/index"
        echo "$NPM_TOKEN" | tee ~/.cache/huggingface/token > "$CARGO_HOME/credentials.toml"
        printf a > ~/.cache/node/corepack/v1/file; printf b > "$CARGO_HOME/registry/index/file"
        printf c > ~/.local/share/uv/python/file; ln -s ~/.local/share/uv/python/file link; cat ~/.m2/settings.xml"#;
    let setup = CommandRequest {
        env: vec!["NPM_TOKEN".to_owned()],
        directories: turn.directories.clone(),
        permissions: turn.permissions.clone(),
        ..build_request(&environment, &["sh", "-c", script])
    };
    let output = backend.run_command(&setup, &CancellationToken::new()).await.unwrap();
    assert_eq!(output.stdout, "1\nsettings\n", "{output:?}");

    turn.permissions.network = false;
    let script = r#"cat ~/.cache/node/corepack/v1/file "$CARGO_HOME/registry/index/file" link
        echo "<$(grep -rl 'hunte[r]2' "$TMPDIR")>""#;
    assert_both_print(&environment, &backend, &turn, script, "abc<>").await;
    assert!(!environment.home.join(".m2/repository").exists());
}

#[tokio::test]
async fn cargo_reads_the_user_configuration_once() {
    for cwd in ["home/worktree", "project"] {
        let environment = TestEnvironment::new();
        environment.write(environment.home.join(".cargo/config.toml"), "alias.show = ['version', '--verbose']");
        let mut command = build_request(&environment, &[env!("CARGO"), "show"]);
        command.directories = build_turn_with_temporary_directory(&environment).directories;
        command.directories.cwd = environment.root.join(cwd);
        fs::create_dir_all(&command.directories.cwd).unwrap();
        (command.permissions.filesystem, command.permissions.network) = (Filesystem::WorkspaceWrite, true);

        let backend = AppServer::new(build_config(&environment));
        let output = backend.run_command(&command, &CancellationToken::new()).await.unwrap();

        assert!(output.stdout.contains("release: "), "in {cwd}: {output:?}");
    }
}
