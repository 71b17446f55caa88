//! `--dry-run` on answers whose schemas leave things out.

use dw_test_support::TestEnvironment;
use serde_json::json;

use crate::workflow;

#[test]
fn a_dry_run_makes_up_what_is_read_from_an_open_answer_and_a_real_run_does_not() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
phases:
  - {id: scan, type: agent, agent: {id: a, prompt: Scan., outputSchema: {type: object}}}
  - id: each
    type: pipeline
    when: outputs.scan.any
    items: {select: outputs.scan.files}
    key: path
    stages: [{id: s, prompt: "Read {{item.path}} to {{item.depth | default: 3}}.", outputSchema: {type: object}}]
  - {id: fix, type: loop, maxIterations: 2, until: done, agent: {id: a, prompt: "{{outputs.each}}", outputSchema: {type: object}}}
result: outputs.fix.summary"#,
    );
    assert_eq!(environment.dw(["run", "w.yaml", "--dry-run", "--json"]).succeeds().json()["result"], "example");
    let calls = environment.last_run().state()["calls"].take();
    assert_eq!(calls.as_object().unwrap().keys().collect::<Vec<_>>(), ["scan/a", "each/s.0", "each/s.1", "fix/a.0"]);
    assert_eq!(calls["each/s.1"]["prompt"], json!("Read \"example\" to 3."));

    environment.model.on("Scan.", [dw_test_support::Action::reply(json!({}))]);
    environment
        .dw(["run", "w.yaml"])
        .fails()
        .assert_output_contains("there is no field `any`")
        .assert_output_contains("--rerun")
        .assert_output_excludes("To go on");
    assert_eq!(environment.dw(["report"]).succeeds().stderr, "");
}

#[test]
fn a_dry_run_still_fails_on_a_read_of_a_skipped_phase() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
phases:
  - {id: ask, type: agent, agent: {id: a, prompt: Ask., outputSchema: $FLAG}}
  - {id: a, type: agent, when: {select: outputs.ask.flag, equals: false}, agent: {id: a, prompt: Go., outputSchema: $TEXT}}
  - {id: b, type: agent, agent: {id: a, prompt: "{{outputs.a.text}}", outputSchema: $TEXT}}"#,
    );
    environment.dw(["run", "w.yaml", "--dry-run"]).fails().assert_output_contains("null has no field `text`");
}

// macOS cannot hold such a name.
#[cfg(target_os = "linux")]
#[test]
fn a_working_directory_whose_name_is_not_utf8_is_refused_by_name() {
    use std::os::unix::ffi::OsStrExt;

    let environment = TestEnvironment::new();
    let directory = environment.path(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&directory).unwrap();
    let workflow = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/review.workflow.yaml");

    let mut command = environment.command("codex-dw", ["run", "--dry-run", workflow]);
    environment
        .run(command.current_dir(directory))
        .fails()
        .assert_output_contains("caf\u{fffd}: a run cannot use a path that is not UTF-8");

    assert!(environment.runs().is_empty());
}
