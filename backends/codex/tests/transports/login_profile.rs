//! The variables that a model's commands inherit from the user's login profile.

use dw_test_support::{Action, TestEnvironment};

use crate::{BackendFactory, RecordingObserver, build_config_with_variables, build_turn, on_both_transports};

on_both_transports!(
    a_slow_profile_runs_once_for_all_the_commands_of_a_call,
    an_exported_secret_is_withheld_from_the_first_command,
    a_secret_in_a_file_that_every_shell_reads_is_withheld,
    a_secret_in_the_bashrc_is_withheld_under_ssh,
    a_profile_is_read_if_it_exports_nothing_that_is_withheld,
    a_profile_that_replaces_the_shell_is_skipped,
    a_profile_that_resets_the_path_does_not_hide_ripgrep,
);

const PRINT_VARIABLES: &str = "echo \"<$OWN|$PLAIN|$MY_TOKEN>\"";

/// Runs `command` as the first command of a call, which starts before any shell snapshot is ready.
async fn get_first_command_output(
    create_backend: BackendFactory,
    environment: &TestEnvironment,
    variables: &[(&str, &str)],
    command: &str,
) -> String {
    environment.model.on("Look", [Action::shell(command)]);
    RecordingObserver::default()
        .run_turn(
            &*create_backend(build_config_with_variables(environment, variables)),
            &build_turn(environment, "Look"),
        )
        .await
        .unwrap();
    environment.model.tool_output("Look")
}

fn create_environment_with_profile(profile: &str) -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write(environment.home.join(".profile"), profile);
    environment
}

/// Each login shell exports a random `STAMP`. Codex takes its snapshot in the background, so the first commands still
/// run a login shell. The model requests commands until two consecutive ones print the same `STAMP`.
async fn a_slow_profile_runs_once_for_all_the_commands_of_a_call(create_backend: BackendFactory) {
    fn has_repeated(outputs: &[String]) -> bool {
        let mut stamps = outputs.iter().rev().filter_map(|output| Some(output.split_once('<')?.1.split_once('>')?.0));
        stamps.next().is_some_and(|last| stamps.next() == Some(last))
    }
    let environment = create_environment_with_profile("sleep 0.1\nexport STAMP=$(od -An -N8 -tx8 /dev/urandom)");
    environment.model.add_rule(|request| {
        let should_continue = !has_repeated(&request.tool_outputs) && request.tool_outputs.len() < 30;
        should_continue.then(|| Action::shell("echo \"<${STAMP:?}>\""))
    });

    RecordingObserver::default()
        .run_turn(&*create_backend(build_config_with_variables(&environment, &[])), &build_turn(&environment, "Stamp"))
        .await
        .unwrap();

    let outputs = environment.model.requests().pop().unwrap().tool_outputs;
    assert!(has_repeated(&outputs), "every command logged in: {outputs:#?}");
}

async fn an_exported_secret_is_withheld_from_the_first_command(create_backend: BackendFactory) {
    for before in ["", "sleep 1", "printf 'Welcome, \\377'; sleep 60 &"] {
        let environment = create_environment_with_profile(&format!("{before}\nexport PLAIN=p MY_TOKEN=t"));
        // Codex ignores `SHELL`.
        let output = get_first_command_output(
            create_backend,
            &environment,
            &[("OWN", "o"), ("SHELL", "/bin/false")],
            PRINT_VARIABLES,
        )
        .await;
        assert!(output.contains("<o||>"), "after `{before}`: {output}");
    }
}

async fn a_secret_in_a_file_that_every_shell_reads_is_withheld(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    let file = environment.write(environment.home.join(".zshenv"), "export MY_TOKEN=t");
    let output = get_first_command_output(
        create_backend,
        &environment,
        &[("OWN", "o"), ("BASH_ENV", file.to_str().unwrap())],
        PRINT_VARIABLES,
    )
    .await;
    assert!(output.contains("<o||>"), "{output}");
}

async fn a_secret_in_the_bashrc_is_withheld_under_ssh(create_backend: BackendFactory) {
    let environment = create_environment_with_profile(". ~/.bashrc");
    environment.write(environment.home.join(".bashrc"), "export MY_TOKEN=t");
    let output = get_first_command_output(
        create_backend,
        &environment,
        &[("OWN", "o"), ("SSH_CLIENT", "::1"), ("SHLVL", "0")],
        PRINT_VARIABLES,
    )
    .await;
    assert!(output.contains("<o||>"), "{output}");
}

async fn a_profile_is_read_if_it_exports_nothing_that_is_withheld(create_backend: BackendFactory) {
    let cases = [
        ("export PLAIN=p LINES_OF='a\nKEY=b'; echo 'KEY=loaded'; LOCAL_KEY=k", "", "<|p|>"),
        ("export PLAIN=p MY_TOKEN=t", "shell_environment_policy.ignore_default_excludes = true", "<|p|t>"),
    ];
    for (profile, configuration, expected) in cases {
        let environment = create_environment_with_profile(profile);
        environment.configure_codex(configuration);
        let output =
            get_first_command_output(create_backend, &environment, &[("OTHER_TOKEN", "inherited")], PRINT_VARIABLES)
                .await;
        assert!(output.contains(expected), "{profile}: {output}");
    }
}

async fn a_profile_that_replaces_the_shell_is_skipped(create_backend: BackendFactory) {
    let output = get_first_command_output(
        create_backend,
        &create_environment_with_profile("exec sh"),
        &[("OWN", "o")],
        PRINT_VARIABLES,
    )
    .await;
    assert!(output.contains("<o||>"), "{output}");
}

async fn a_profile_that_resets_the_path_does_not_hide_ripgrep(create_backend: BackendFactory) {
    for profile in ["PATH=/usr/bin:/bin", "PATH=/usr/bin:/bin; sleep 1", "PATH=/usr/bin:/bin; export MY_TOKEN=t"] {
        let output =
            get_first_command_output(create_backend, &create_environment_with_profile(profile), &[], "command -v rg")
                .await;
        assert!(output.contains("codex-path/rg"), "{profile}: {output}");
    }
}
