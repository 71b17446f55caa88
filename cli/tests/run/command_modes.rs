//! What a command step may write, and its input and output.

use dw_test_support::{Action, Outcome, TestEnvironment, json};

use crate::{TRANSPORTS, workflow};

fn create_repository() -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write(".gitignore", "out\n");
    environment.write("sub/note", "committed\n");
    environment.init_repository();
    environment
}

/// `fields` are those of a command, in YAML's flow style.
fn run_command(environment: &TestEnvironment, fields: &str) -> Outcome {
    workflow(environment, &format!("phases: [{{id: p, type: command, command: {{id: c, {fields}}}}}]"));
    environment.dw(["run", "w.yaml", "--json"])
}

#[track_caller]
fn assert_checkout_status(environment: &TestEnvironment, expected: &str) {
    assert_eq!(environment.git(["status", "--porcelain", "--ignored", "--", ":!w.yaml"]), expected);
}

#[test]
fn every_call_and_command_has_a_private_temporary_directory() {
    for transport in TRANSPORTS {
        let environment = create_repository();
        let script = "ls $TMPDIR; echo written > $TMPDIR/file && cat $TMPDIR/file";
        workflow(
            &environment,
            &format!(
                "phases:\n  - {{id: a, type: agent, agent: {{id: a, prompt: Go., outputSchema: $TEXT}}}}\n  \
                 - {{id: p, type: command, after: [a], command: {{id: c, run: [sh, -c, '{script}']}}}}"
            ),
        );
        environment.model.on("Go.", [Action::shell(script)]);
        let result = environment.dw(["run", "w.yaml", "--json", "--transport", transport]).succeeds().json();
        assert_eq!(result["result"]["stdout"], "written\n");
        let output = environment.model.tool_output("Go.");
        assert!(output.contains("written"), "{transport}: {output}");
    }
}

#[test]
fn the_temporary_directories_of_a_fan_out_differ_and_keep_its_common_prompt_prefix() {
    for transport in TRANSPORTS {
        let environment = create_repository();
        let stages = "stages: [{id: s, prompt: 'Go {{item}}.', outputSchema: $TEXT}]";
        workflow(&environment, &format!("phases: [{{id: p, type: pipeline, items: [1, 2], {stages}}}]"));
        environment.model.on("Go ", [Action::shell("touch $TMPDIR/file && echo created $TMPDIR")]);
        environment.dw(["run", "w.yaml", "--transport", transport]).succeeds();
        let [first, second] = ["Go 1.", "Go 2."].map(|prompt| {
            let body = environment.model.requests_for(prompt)[0].body.clone();
            let messages: String =
                body["input"].as_array().unwrap().iter().map(|item| item["content"].to_string()).collect();
            let output = environment.model.tool_output(prompt);
            (messages.replace(prompt, ""), output.split_once("created ").expect(&output).1.to_owned())
        });
        assert_eq!(first.0, second.0, "{transport}");
        assert_ne!(first.1, second.1, "{transport}");
    }
}

#[test]
fn a_denied_write_runs_the_command_again_as_a_build_of_the_uncommitted_files() {
    let environment = create_repository();
    environment.write("sub/note", "uncommitted\n");
    let outcome = run_command(&environment, "run: [sh, -c, 'cp sub/note out && cat out'], allowFailure: true");
    assert_eq!(outcome.succeeds().json()["result"]["stdout"], "uncommitted\n");
    assert_checkout_status(&environment, " M sub/note");
}

#[test]
fn a_read_only_command_that_changes_a_file_that_git_does_not_ignore_fails() {
    let environment = create_repository();
    run_command(&environment, "run: [touch, made], allowFailure: true")
        .fails()
        .assert_output_contains("`made`")
        .assert_output_contains("mode: build");
    assert_checkout_status(&environment, "");
}

#[test]
fn the_writes_of_a_build_are_discarded() {
    let environment = create_repository();
    let stage = "{id: c, mode: build, run: [sh, -c, 'echo {{item}} | tee -a note out > /dev/null; cat note out']}";
    workflow(
        &environment,
        &format!("phases: [{{id: p, type: pipeline, items: [a, b], concurrency: 1, stages: [{stage}]}}]"),
    );
    let result = environment.dw(["run", "../w.yaml", "--json", "--cwd", "sub"]).succeeds().json()["result"].take();
    assert_eq!([&result[0]["stdout"], &result[1]["stdout"]], ["committed\na\na\n", "committed\nb\nb\n"]);
    assert_checkout_status(&environment, "");
    let files =
        environment.run(environment.command("find", [&environment.last_run().directory]).args(["-name", "note"]));
    assert_eq!(files.stdout, "");
}

#[test]
fn setup_runs_before_a_build() {
    let environment = create_repository();
    workflow(
        &environment,
        "runtime: {setup: [[sh, -c, 'echo installed > out']]}\n\
         phases: [{id: p, type: command, command: {id: c, mode: build, run: [cat, out]}}]",
    );
    assert_eq!(environment.dw(["run", "w.yaml", "--json"]).succeeds().json()["result"]["stdout"], "installed\n");
}

#[test]
fn output_is_whole_and_an_invalid_byte_spoils_only_itself() {
    let environment = create_repository();
    let outcome = run_command(&environment, r#"run: [sh, -c, "printf 'caf\\351 é\\n'; seq 200000"]"#).succeeds();
    let numbers: String = (1..=200_000).map(|number| format!("{number}\n")).collect();
    assert!(outcome.json()["result"]["stdout"] == format!("caf\u{fffd} é\n{numbers}"));
}

#[test]
fn a_large_answer_reaches_a_command_through_stdin() {
    let environment = create_repository();
    workflow(
        &environment,
        r#"
phases:
  - {id: a, type: agent, agent: {id: a, prompt: Go., outputSchema: $TEXT}}
  - {id: p, type: command, command: {id: c, run: [cat], stdin: "{{outputs.a.text}}"}}"#,
    );
    let text = "é \"$x\"\n".repeat(20_000);
    environment.model.on("Go.", [Action::reply(json!({ "text": text }))]);
    assert!(environment.dw(["run", "w.yaml", "--json"]).succeeds().json()["result"]["stdout"] == text);
}

#[test]
fn a_variable_that_env_names_reaches_the_command_and_no_stored_file() {
    let environment = create_repository();
    let script = "echo ${#NPM_TOKEN} $NPM_TOKEN ${OTHER_TOKEN:-unset}";
    let command = json!({ "id": "c", "run": ["sh", "-c", script], "env": ["NPM_TOKEN"] });
    workflow(&environment, &format!("phases: [{{id: p, type: command, command: {command}}}]"));
    let mut run = environment.command("codex-dw", ["run", "w.yaml", "--json"]);
    let outcome = environment.run(run.envs([("NPM_TOKEN", "value-of-token"), ("OTHER_TOKEN", "other")])).succeeds();
    let stdout = outcome.json()["result"]["stdout"].as_str().unwrap().to_owned();
    assert!(stdout.starts_with("14 ") && stdout.ends_with(" unset\n"), "{stdout}");
    outcome.assert_output_excludes("value-of-token");
    environment.run(environment.command("grep", ["-r", "value-of-token"]).arg(&environment.codex_home)).exits(1);
}

#[test]
fn a_denial_by_the_sandbox_is_an_error_and_not_a_result() {
    let environment = create_repository();
    run_command(&environment, "run: [touch, /tmp/codex-dw-denied], allowFailure: true")
        .fails()
        .assert_output_contains("$TMPDIR")
        .assert_output_excludes("To go on");
    let listen =
        "run: [node, -e, 'require(\"net\").createServer().listen(0, \"127.0.0.1\", process.exit)'], allowFailure: true";
    run_command(&environment, listen).fails().assert_output_contains("networkAccess: true");
    for has_network in [false, true] {
        let outcome = run_command(&environment, &format!("{listen}, networkAccess: {has_network}"));
        assert_eq!(outcome.succeeds().json()["result"]["ok"], has_network);
    }
}
