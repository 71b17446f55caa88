use std::fs;

use dw_test_support::{Action, TestEnvironment};
use serde_json::json;

use crate::{TRANSPORTS, asked, draft_then_edit, edit, workflow};

#[test]
fn an_edit_reruns_that_call_and_whatever_its_new_answer_changes() {
    for transport in TRANSPORTS {
        let environment = TestEnvironment::new();
        workflow(
            &environment,
            r#"
phases:
  - id: drafts
    type: parallel
    agents:
      - {id: one, prompt: "Draft one.", outputSchema: $TEXT}
      - {id: two, prompt: "Draft two.", outputSchema: $TEXT}
  - id: edits
    type: parallel
    agents:
      - {id: one, prompt: "Edit one {{outputs.drafts.one}}.", outputSchema: $TEXT}
      - {id: two, prompt: "Edit two {{outputs.drafts.two}}.", outputSchema: $TEXT}"#,
        );
        environment.dw(["run", "w.yaml", "--transport", transport]).succeeds();
        let id = environment.last_run().id;

        edit(&environment, "Draft one.", "Draft one again.");
        environment.dw(["resume", &id]).succeeds().assert_output_contains("drafts/one runs again: its prompt changed");
        assert_eq!(environment.model.requests().len(), 5, "the same answer changes nothing after it");
        let drafts = environment.model.requests_for("Draft one");
        assert_ne!(drafts[0].thread, drafts[1].thread);

        edit(&environment, "again", "anew");
        environment.model.on("anew", [Action::reply(json!({"text": "new"}))]);
        environment.dw(["resume", &id]).succeeds().assert_output_contains("edits/one runs again");
        assert_eq!(
            [asked(&environment, "Draft two"), asked(&environment, "Edit one"), asked(&environment, "Edit two")],
            [1, 2, 1]
        );
    }
}

#[test]
fn a_finished_run_resumes_from_its_snapshot_without_codex() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    let first = environment.dw(["run", "w.yaml"]).succeeds();
    fs::remove_file(environment.path("w.yaml")).unwrap();
    let again = environment
        .dw(["resume", &environment.last_run().id, "--codex-bin", "/nowhere/codex"])
        .succeeds()
        .assert_output_contains("reused");
    assert_eq!(again.stdout, first.stdout);
}

#[test]
fn rerun_names_a_call_or_a_phase() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.dw(["run", "w.yaml"]).succeeds();
    let id = environment.last_run().id;
    environment.dw(["resume", &id, "--rerun", "draft/write"]).succeeds();
    environment.dw(["resume", &id, "--rerun", "edit"]).succeeds();
    environment.dw(["resume", &id]).succeeds();
    assert_eq!([asked(&environment, "Write"), asked(&environment, "Polish")], [2, 2]);
    environment.dw(["resume", &id, "--rerun", "drfat"]).fails().assert_output_contains("did you mean `draft`");
}

#[test]
fn a_refused_resume_leaves_the_run_as_it_was() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.dw(["run", "w.yaml"]).succeeds();
    let run = environment.last_run();
    let before = (run.state(), run.events());
    edit(&environment, "outputs.draft", "outputs.darft");
    environment.dw(["resume", &run.id]).fails().assert_output_contains("darft");
    assert_eq!((run.state(), run.events()), before);
}

#[test]
fn another_workflow_is_remembered_and_outputs_of_dropped_phases_go() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.dw(["run", "w.yaml"]).succeeds();
    let run = environment.last_run();
    let other = environment.write("other.yaml", environment.read("w.yaml").replace("id: edit", "id: review"));
    environment.dw(["resume", &run.id, "--workflow", "other.yaml", "--detach"]).succeeds();
    environment.dw(["status", "--watch"]).succeeds();

    let state = run.state();
    assert_eq!((&state["status"], &state["workflowPath"]), (&json!("completed"), &json!(other)));
    assert_eq!(state["outputs"].as_object().unwrap().keys().collect::<Vec<_>>(), ["draft", "review"]);
    assert_eq!(asked(&environment, "Write"), 1);
}

#[test]
fn a_detached_resume_that_could_make_no_call_is_refused_in_the_foreground() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.dw(["run", "w.yaml"]).succeeds();
    let run = environment.last_run();
    let before = run.events();
    edit(&environment, "Polish", "Buff");
    environment
        .dw(["resume", &run.id, "--detach", "--codex-bin", "./absent"])
        .fails()
        .assert_output_contains("cannot start Codex");
    assert_eq!(run.events(), before);
}

#[test]
fn a_piped_workflow_resumes_from_its_snapshot_whatever_the_input_is_now() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    let shell = |line: &str| environment.run(&mut environment.command("sh", ["-c", line]));
    shell("cat w.yaml | codex-dw run /dev/stdin --dry-run").succeeds();
    environment.write("other", "phases: []");
    shell(&format!("codex-dw resume {} < other", environment.last_run().id))
        .succeeds()
        .assert_output_contains("edit/polish reused");
}

#[test]
fn a_resume_takes_the_given_arguments_and_the_defaults_as_they_are_now() {
    let environment = TestEnvironment::new();
    let say = r#"phases: [{id: say, type: agent, agent: {id: say, prompt: "Say {{args}}.", outputSchema: $TEXT}}]"#;
    workflow(&environment, say);
    let closed = "additionalProperties: false, properties: {a: {default: 0}, b: {default: 2}, c: {default: 3}}";
    edit(&environment, "argsSchema: {type: object}", &format!("argsSchema: {{type: object, {closed}}}"));
    environment.dw(["run", "w.yaml", "--args-json", r#"{"a": 1}"#]).succeeds();

    for (from, to, now) in [("b: {default: 2}, ", "", json!({"a": 1, "c": 3})), (": 3", ": 4", json!({"a": 1, "c": 4}))]
    {
        edit(&environment, from, to);
        environment.dw(["resume", &environment.last_run().id]).succeeds();

        assert_eq!(asked(&environment, &format!("Say {now}.")), 1);
        assert_eq!(environment.last_run().state()["args"], now);
    }

    edit(&environment, "c: {default: 4}}", "c: {}}, required: [c]");
    environment.dw(["resume", &environment.last_run().id]).succeeds().assert_output_contains("reused");
}

#[test]
fn a_resume_that_fails_does_not_keep_the_earlier_result() {
    let environment = TestEnvironment::new();
    workflow(&environment, r#"phases: [{id: test, type: command, command: {id: test, run: ["true"]}}]"#);
    environment.dw(["run", "w.yaml"]).succeeds();
    assert_eq!(environment.last_run().state()["result"]["ok"], true);

    edit(&environment, r#"["true"]"#, r#"["false"]"#);
    environment.dw(["resume", &environment.last_run().id]).fails();

    assert_eq!(environment.last_run().state()["result"], json!(null));
}

#[test]
fn arguments_that_their_defaults_make_too_deep_to_store_are_refused() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    let deep_default = format!("{}{}", "[".repeat(40), "]".repeat(40));
    let schema = format!(r##"{{type: object, properties: {{a: {{$ref: "#"}}, b: {{default: {deep_default}}}}}}}"##);
    edit(&environment, "argsSchema: {type: object}", &format!("argsSchema: {schema}"));
    let args = |depth| format!("{}{{}}{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));

    environment
        .dw(["run", "w.yaml", "--dry-run", "--args-json", &args(95)])
        .fails()
        .assert_output_contains("more than 100 levels deep");
    environment.dw(["run", "w.yaml", "--dry-run", "--args-json", &args(50)]).succeeds();
    environment.dw(["resume", &environment.last_run().id]).succeeds();
}
