//! `leaf`: one pinned call, with its disclosure.

use std::process::Command;

use dw_test_support::{Action, Running, TestEnvironment};
use serde_json::json;

use crate::ANSWER;

const ROUTES: [(&str, &[&str]); 3] = [
    ("gpt-5.6-sol", &["medium", "high", "xhigh"]),
    ("gpt-5.6-terra", &["medium", "high", "xhigh"]),
    ("gpt-5.6-luna", &["high", "xhigh"]),
];

fn leaf(environment: &TestEnvironment, rest: &[&str]) -> Command {
    let mut command =
        environment.command("codex-dw", ["leaf", "--model", "gpt-5.6-luna", "--effort", "xhigh", "--schema"]);
    command.arg(environment.write(environment.home.join("answer.json"), ANSWER)).args(rest);
    command
}

#[test]
fn the_task_goes_as_written_on_the_pinned_route_and_is_disclosed() {
    let environment = TestEnvironment::new();
    let task = "Explain {{this}} and ${args.x}:\n\"all\" of it }}";
    environment.model.on(task, [Action::reply(json!({"text": "Done"})).usage(70, 30)]);
    let mut running = Running::start(&mut leaf(&environment, &["--json", "-"]));
    running.send(task);
    running.close_input();
    let outcome = running.finish().succeeds();

    let (run, requests, report) = (environment.last_run(), environment.model.requests(), outcome.json());
    let [request] = requests.as_slice() else { panic!("{} requests", requests.len()) };
    assert_eq!((request.model.as_str(), request.effort.as_deref()), ("gpt-5.6-luna", Some("xhigh")));
    assert_eq!((&report["result"]["text"], &report["profile"]), (&json!("Done"), &json!("small")));
    assert!(outcome.stderr.contains(&format!("automatic fallback, persisted as run {}", run.id)), "{}", outcome.stderr);
    let disclosure = &report["disclosure"];
    assert_eq!(
        (&disclosure["status"], &disclosure["usage"]),
        (&json!("completed"), &json!("70 input and 30 output tokens"))
    );
    assert!(disclosure["dispatched"].as_str().unwrap().contains(&request.thread), "{disclosure}");
}

#[test]
fn a_refused_route_is_disclosed_and_never_substituted() {
    let environment = TestEnvironment::new();
    environment.model.on("Look.", [Action::http(400)]);
    environment.run(&mut leaf(&environment, &["Look."])).fails().assert_output_contains("status: failed");
    assert!(environment.model.requests().iter().all(|request| request.model == "gpt-5.6-luna"));
}

#[test]
fn it_leaves_no_workflow_behind_and_can_still_be_resumed() {
    let environment = TestEnvironment::new();
    let generated = || std::fs::read_dir(environment.codex_home.join("dynamic-workflows/leaves")).unwrap().count();
    environment.model.on("Look.", [Action::reply(json!({"text": "Seen"}))]);
    environment.model.once("Look.", Action::http(400));
    environment.run(&mut leaf(&environment, &["Look."])).fails();
    assert_eq!(generated(), 0);
    let run = environment.last_run();
    assert_eq!(environment.dw(["resume", &run.id, "--json"]).succeeds().json()["result"]["text"], "Seen");

    // As a `leaf` that is killed leaves it.
    environment.write(environment.dw(["status", "--json"]).json()["workflow"].as_str().unwrap(), "{}");
    assert_eq!(generated(), 1);
    environment.dw(["prune", "--keep", "0"]).succeeds();
    assert_eq!((generated(), environment.runs().len()), (0, 0));
}

#[test]
fn its_limits_cannot_be_lifted() {
    let environment = TestEnvironment::new();
    for flags in [&["--profile", "large"][..], &["--allow-mutation"], &["--own", "src/**"], &["--allow-drift"]] {
        environment.run(leaf(&environment, flags).arg("Look.")).fails();
    }
    environment.run(leaf(&environment, &["Look."]).env("CODEX_DW_ACTIVE", "1")).fails();
    environment
        .run(&mut leaf(&environment, &["--allow-mutation", "--own", "../**", "Edit."]))
        .fails()
        .assert_output_contains("../**");
    assert!(environment.runs().is_empty());
}

#[test]
fn a_writing_leaf_passes_the_usual_gates() {
    let environment = TestEnvironment::new();
    environment.init_repository();
    environment.model.on("Add the file", [Action::shell("mkdir -p src && echo new > src/file")]);
    environment.model.on("Is it there?", [Action::reply(json!({"accepted": true, "reason": "It is"}))]);
    let flags = |glob| ["--allow-mutation", "--own", glob, "--verify", "Is it there?", "Add the file"];
    environment
        .run(&mut leaf(&environment, &flags("docs/**")))
        .fails()
        .assert_output_contains("src/file")
        .assert_output_contains("verification: no verdict");
    environment
        .run(&mut leaf(&environment, &flags("src/**")))
        .succeeds()
        .assert_output_contains("verification: accepted");
    assert_eq!(
        environment.git(["show", &format!("codex-dw/{}/integration:src/file", environment.last_run().id)]),
        "new"
    );
    assert!(!environment.path("src/file").exists());
}

#[test]
#[ignore = "makes eight paid calls with your own Codex and login"]
fn live_every_routing_pair_is_accepted() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("answer.json"), ANSWER).unwrap();
    for (model, effort) in ROUTES.iter().flat_map(|(model, efforts)| efforts.iter().map(move |effort| (model, effort)))
    {
        let mut command = Command::new(env!("CARGO_BIN_EXE_codex-dw"));
        command.args(["leaf", "--json", "--model", model, "--effort", effort, "--schema", "answer.json"]);
        let running = Running::start(command.arg("Answer with the text `ready`.").current_dir(&directory));
        assert_eq!(running.finish().succeeds().json()["result"]["text"], "ready", "{model} at {effort}");
    }
}
