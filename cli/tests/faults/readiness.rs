//! A Codex that cannot be used is found out before any call, by `run` and by `doctor`.

use dw_test_support::{Action, CODEX_VERSION, TestEnvironment, codex_binary, json};

use crate::{Job, on_turn_and_exec};

on_turn_and_exec!(an_unusable_codex_gets_one_error_with_the_next_step);

const NEEDS_LOGIN: [&str; 1] = ["model_providers.scripted.requires_openai_auth=true"];

fn an_unusable_codex_gets_one_error_with_the_next_step(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({}));
    let environment = &job.environment;

    environment
        .run(environment.command("codex-dw", job.arguments()).env("CODEX_DW_CODEX_BIN", "./absent"))
        .fails()
        .assert_output_contains("npm install");

    environment.use_codex(&codex_binary(), &NEEDS_LOGIN);
    job.run().fails().assert_output_contains("not logged in").assert_output_contains("codex login");

    environment.configure_codex("model = ");
    environment.use_codex(&codex_binary(), &[]);
    job.run().fails().assert_output_contains("config.toml:1");

    environment.write_program(&environment.codex, "[ \"$1\" = --version ] && echo codex-cli 0.144.5");
    job.run().fails().assert_output_contains("0.144.5 is too old").assert_output_contains("npm install");

    environment.write_program(&environment.codex, "exit 0");
    job.run()
        .fails()
        .assert_output_contains("exited unexpectedly")
        .assert_output_contains("Check that `codex` is the Codex CLI");

    assert!(environment.runs().is_empty() && environment.model.requests().is_empty());
    environment.assert_no_processes();
}

#[test]
fn a_key_in_the_environment_is_a_login_for_exec_only() {
    for (transport, code) in [("exec", 0), ("turn", 1)] {
        let job = Job::new(transport, &["a"], json!({}));
        job.environment.use_codex(&codex_binary(), &NEEDS_LOGIN);
        let outcome =
            job.environment.run(job.environment.command("codex-dw", job.arguments()).env("CODEX_API_KEY", "made-up"));
        assert_eq!(outcome.exits(code).stderr.contains("--transport exec"), code == 1);
    }
}

#[test]
fn codex_from_npm_runs_without_node_and_with_its_own_tools() {
    let job = Job::new("turn", &["a"], json!({}));
    let environment = &job.environment;
    environment.use_codex_from_npm();
    environment.write_program(environment.codex.with_file_name("node"), "exit 1");
    environment.model.on("Task a.", [Action::shell("echo \"<$(echo works | rg -o wo..s)>\"")]);

    job.run().succeeds();

    assert!(environment.model.tool_output("Task a.").contains("<works>"));
}

#[test]
fn doctor_passes_a_sound_machine_without_calling_a_model() {
    let environment = TestEnvironment::new();

    let report = environment
        .dw(["doctor"])
        .succeeds()
        .assert_output_contains(CODEX_VERSION)
        .assert_output_excludes("problem")
        .stdout;

    assert_eq!(report.lines().filter(|line| line.starts_with("ok")).count(), 7, "{report}");
    assert!(environment.model.requests().is_empty());
    environment.assert_no_processes();
}

#[test]
fn doctor_says_why_a_login_profile_is_left_out_without_showing_the_secret() {
    let environment = TestEnvironment::new();
    environment.dw(["doctor"]).succeeds().assert_output_contains("commands read your login profile");

    environment.write(environment.home.join(".profile"), "export GH_TOKEN=hunter2");

    environment
        .dw(["doctor"])
        .succeeds()
        .assert_output_contains("because it exports `GH_TOKEN`")
        .assert_output_excludes("hunter2");
}

#[test]
fn doctor_names_each_problem_with_its_fix() {
    let environment = TestEnvironment::new();
    environment.use_codex(&codex_binary(), &NEEDS_LOGIN);
    environment.write_program(environment.codex.with_file_name("git"), "exit 1");
    environment.write(environment.codex_home.join("dynamic-workflows"), "a file in the way");

    let checks = environment
        .dw(["doctor", "--json"])
        .fails()
        .assert_output_contains("codex login")
        .assert_output_contains("Install Git")
        .assert_output_contains("CODEX_HOME")
        .json();

    let failed = checks.as_array().unwrap().iter().filter(|check| check["ok"] == false);
    assert_eq!(failed.map(|check| &check["name"]).collect::<Vec<_>>(), ["login", "git", "state"]);
    environment
        .dw(["doctor", "--codex-bin", "absent"])
        .fails()
        .assert_output_contains("npm install")
        .assert_output_excludes("login");
}
