//! What a verifier is told, the id that it is recorded under, and when a candidate is judged again.

use dw_test_support::{Action, TestEnvironment, Value, json};

use crate::support::*;

/// What the verifier is asked after a worker's `prompt` for one item.
fn verifier_prompt(item: &str, prompt: &str, verification: &str) -> String {
    let mut stage = writer("edit", prompt, "**");
    stage["verification"]["prompt"] = json!(verification);
    let environment =
        project(&workflow(json!([{ "id": "edit", "type": "pipeline", "items": [item], "stages": [stage] }])));
    environment.dw(RUN).succeeds();
    environment.model.requests().into_iter().find(is_verifier).unwrap().prompt
}

#[test]
fn the_workers_input_is_told_once() {
    for prompt in ["Edit {{item}}.", "Edit it."] {
        assert_eq!(verifier_prompt("the-item", prompt, "Judge it.").matches("the-item").count(), 1, "{prompt}");
    }
}

#[test]
fn a_task_that_would_not_fit_beside_the_verifiers_prompt_is_cut_short() {
    let item = "é".repeat(600_000);

    let asked = verifier_prompt(&item, "Edit {{item}}.", "Judge {{item}}.");

    assert!(asked.contains(&format!("Judge \"{item}\".")));
    assert!(asked.contains("<task>\nEdit \"éé") && asked.contains("é…\n</task>\nThe worker changed nothing."));
}

#[test]
fn keys_that_spell_a_writers_other_calls_are_refused_before_any_writer_is_paid() {
    for taken in ["x.verify", "x.repair.1", "x.repair.1.verify"] {
        let mut list = reader("list", "List them.");
        list["outputSchema"] = json!({ "type": "object" });
        let mut stage = writer("edit", "Edit it.", "**");
        stage["verification"]["repairs"] = json!(1);
        let items = json!({ "select": "outputs.list.all" });
        let edit = json!({ "id": "edit", "type": "pipeline", "items": items, "key": "name", "stages": [stage] });
        let environment = project(&workflow(json!([phase("list", list), edit])));
        environment.model.on("List them.", [Action::reply(json!({ "all": [{ "name": "x" }, { "name": taken }] }))]);

        environment.dw(RUN).fails().assert_output_contains(&format!("two calls the id `edit.{taken}`"));

        assert_eq!(environment.calls_used(), 1);
    }
}

#[test]
fn a_scripts_call_cannot_take_the_id_of_a_writers_other_call() {
    let run = |second: &str| {
        let options = |mut agent: Value| {
            agent.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "prompt");
            agent
        };
        let (environment, writes, reads) =
            (TestEnvironment::new(), options(writer("", "", "**")), options(reader("", "")));
        let source = format!(
            r#"export const meta = {{ name: "ids", description: "Two calls.", argsSchema: {{}} }};
            export async function run({{ agent, command }}) {{
              await agent("fix", "Fix it.", {writes});
              const reads = {reads};
              return {second};
            }}"#
        );
        environment.write("flow.ts", source);
        environment.dw(["run", "flow.ts", "--dry-run"])
    };
    run("agent('fix.verify', 'Look.', reads)")
        .fails()
        .assert_output_contains("two calls would be recorded as")
        .assert_output_contains("/fix.verify`");
    // This writer has no repairs, and commands are recorded apart from calls.
    run("agent('fix.repair.1', 'Look.', reads)").succeeds();
    run("command('fix.verify', ['true'])").succeeds();
}

/// One writer, whose check passes while the file `ready` is in the home directory or its worktree has `out`.
fn checked_writer() -> (TestEnvironment, Value) {
    let mut agent = writer("edit", "Edit it.", "a");
    agent["verification"]["commands"] = json!([["sh", "-c", "test -e ~/ready || test -e out"]]);
    let flow = workflow(json!([phase("edit", agent)]));
    let environment = project(&flow);
    environment.agent_runs("Edit it.", "echo a >> a");
    (environment, flow)
}

fn workers_asked(environment: &TestEnvironment) -> usize {
    environment.model.requests().iter().filter(|request| request.step == 0 && !is_verifier(request)).count()
}

#[test]
fn correcting_the_setup_has_a_rejected_candidate_judged_again() {
    let (environment, mut flow) = checked_writer();
    environment.dw(RUN).fails().assert_output_contains("exited with 1");

    flow["runtime"] = json!({ "setup": [["mkdir", "out"]] });
    environment.write("flow.json", flow.to_string());
    environment.resume(&[]).succeeds();
    assert_eq!((environment.integrated(), workers_asked(&environment)), (json!({ "a": "a\n" }), 1));

    flow["runtime"] = json!({ "setup": [["false"]] });
    environment.write("flow.json", flow.to_string());
    environment.resume(&[]).succeeds();
    assert_eq!(environment.calls_used(), 2, "an acceptance stands");
}

#[test]
fn rerunning_a_check_or_a_verifier_does_not_pay_for_the_worker() {
    let (environment, _) = checked_writer();
    let [check, verifier] = [["--rerun", "edit/edit.check.1"], ["--rerun", "edit/edit.verify"]];
    environment.dw(RUN).fails().assert_output_contains("exited with 1");

    let ready = environment.write(environment.home.join("ready"), "");
    environment.model.once("Judge it.", rejection("not today"));
    environment.resume(&check).fails().assert_output_contains("not today");
    environment.resume(&verifier).succeeds();
    assert_eq!(environment.integrated(), json!({ "a": "a\n" }));

    std::fs::remove_file(ready).unwrap();
    environment.resume(&check).fails().assert_output_contains("exited with 1");
    assert_eq!((environment.integrated(), workers_asked(&environment)), (json!({}), 1));

    environment.resume(&[]).fails().assert_output_contains("exited with 1");
    assert_eq!(workers_asked(&environment), 2, "a plain resume starts a rejected writer again");
}

#[test]
fn a_plan_counts_the_verifier_of_a_phase_that_is_rerun() {
    let environment = project(&workflow(json!([phase("edit", writer("edit", "Edit it.", "a"))])));
    environment.dw(RUN).succeeds();

    let plan = environment.dw(["plan", "--resume", &environment.last_run().id, "--rerun", "edit"]).succeeds();

    plan.assert_output_contains("edit/edit.verify: --rerun names it").assert_output_excludes("undecided");
}

#[test]
fn naming_any_check_of_a_repaired_writer_judges_its_last_candidate() {
    let (environment, mut flow) = checked_writer();
    flow["phases"][0]["agent"]["verification"]["repairs"] = json!(1);
    environment.write("flow.json", flow.to_string());
    environment.dw(RUN).fails().assert_output_contains("exited with 1");

    let ready = environment.write(environment.home.join("ready"), "");
    environment.resume(&["--rerun", "edit/edit.check.1"]).succeeds();
    assert_eq!((environment.integrated(), workers_asked(&environment)), (json!({ "a": "a\na\n" }), 2));
    let plan = environment.dw(["plan", "--resume", &environment.last_run().id, "--rerun", "edit"]).succeeds();
    plan.assert_output_contains("undecided").assert_output_excludes("repair.1: --rerun");

    std::fs::remove_file(ready).unwrap();
    environment.resume(&["--rerun", "edit/edit.check"]).fails().assert_output_contains("exited with 1");
    assert_eq!((environment.integrated(), workers_asked(&environment)), (json!({}), 2));
}

#[test]
fn a_setup_that_fails_on_a_stored_candidate_rejects_it() {
    let (environment, mut flow) = checked_writer();
    environment.dw(RUN).fails();
    flow["runtime"] = json!({ "setup": [["sh", "-c", "test ! -e a && mkdir out"]] });
    environment.write("flow.json", flow.to_string());

    environment.resume(&[]).fails().assert_output_contains("rejected: edit/edit.setup.1");
    assert_eq!(workers_asked(&environment), 1);

    environment.agent_runs("edit/edit.setup.1", "true");
    environment.resume(&[]).succeeds();
}
