use std::fs;

use dw_test_support::{Action, TestEnvironment};
use serde_json::{Value, json};

use crate::{call_ids, coordinator, shipped};

fn read_json(path: &str) -> Value {
    serde_json::from_slice(&fs::read(shipped(path)).unwrap()).unwrap()
}

#[test]
fn coordinators_in_every_style_are_planned_without_complaint_and_run() {
    let environment = TestEnvironment::new();
    for (file, expected) in read_json("tests/coordinators/expected.json").as_object().unwrap() {
        let path = shipped(&format!("tests/coordinators/{file}"));
        let path = path.to_str().unwrap();
        let verdict = environment.dw(["validate", path, "--format", "json"]).succeeds().json();
        assert_eq!(verdict["diagnostics"], json!([]), "{file}");
        let planned = &environment.dw(["plan", path, "--format", "json"]).succeeds().json()["calls"];
        assert_eq!(json!([planned["min"], planned["max"]]), expected["planned"], "{file}");
        assert_eq!(environment.dw(["run", path, "--json"]).succeeds().json()["result"], expected["result"], "{file}");
        assert_eq!(json!(call_ids(&environment)), expected["calls"], "{file}");
        environment.model.take_requests();
        let resumed = environment.dw(["resume", &environment.last_run().id, "--json"]).succeeds().json();
        assert_eq!((&resumed["result"], environment.model.requests().len()), (&expected["result"], 0), "{file}");
    }
}

#[test]
fn the_corpus_coordinator_gives_its_recorded_result() {
    let (environment, expected) =
        (TestEnvironment::new(), &read_json("tests/corpus/dw/valid/expected.json")["triage.ts"]);
    environment.model.on("our code? Please add", [Action::reply(json!({ "real": false }))]);
    let path = shipped("tests/corpus/dw/valid/triage.ts");
    environment.dw(["run", path.to_str().unwrap(), "--args-json", &expected["args"].to_string()]).succeeds();

    let run = environment.last_run();
    let state = run.state();
    assert_eq!((&state["result"], &state["agentCallsUsed"]), (&expected["result"], &expected["agentCallsUsed"]));
    let calls = state["calls"].as_object().unwrap().iter();
    assert_eq!(calls.map(|(id, call)| (id.clone(), call["prompt"].clone())).collect::<Value>(), expected["prompts"]);
    assert_eq!((&state["workflowKind"], &state["outputs"]), (&json!("typescript"), &json!({})));
    assert_eq!(state["phases"]["plan"]["calls"], json!(["plan/order-0"]));
    let log = run.events().into_iter().find(|event| event["type"] == "workflow.log").unwrap();
    assert_eq!(log["data"], json!({ "message": "triage finished", "value": { "reports": 2, "defects": 1 } }));
}

#[test]
fn the_example_hands_the_reviews_to_its_synthesis() {
    let environment = TestEnvironment::new();
    environment
        .model
        .on("for security", [Action::reply(json!({ "findings": [{ "file": "a.rs", "problem": "it leaks" }] }))]);
    environment.dw(["run", shipped("examples/typescript-review.workflow.ts").to_str().unwrap()]).succeeds();
    assert!(environment.model.requests_for("Merge these reviews")[0].prompt.contains("it leaks"));
    assert_eq!(call_ids(&environment).len(), 4);
    environment.dw(["types"]).succeeds().assert_output_contains(r#"declare module "codex-dynamic-workflows""#);
}

#[test]
fn the_same_workflow_in_yaml_and_typescript_makes_the_same_calls() {
    let environment = TestEnvironment::new();
    environment.write(
        "w.yaml",
        r#"apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: {name: test, description: A test.}
argsSchema: {type: object}
phases:
  - id: scan
    type: pipeline
    items: [{name: api}, {name: web}]
    key: name
    stages:
      - id: read
        prompt: "Read {{item}}."
        reasoningEffort: low
        outputSchema: &text {type: object, additionalProperties: false, required: [text], properties: {text: {type: string}}}
  - {id: sum, type: agent, agent: {id: all, prompt: "Sum {{outputs.scan}}.", input: {brief: true}, model: other, outputSchema: *text}}"#,
    );
    coordinator(
        &environment,
        r#"const scan = await context.phase("scan", () => context.pipeline("items", [{ name: "api" }, { name: "web" }],
            (item) => ask(`read.${item.name}`, `Read ${JSON.stringify(item)}.`, { reasoningEffort: "low" })));
        return context.phase("sum", () => ask("all", `Sum ${JSON.stringify(scan)}.`, { input: { brief: true }, model: "other" }));"#,
    );
    let [yaml, script] = ["w.yaml", "w.ts"].map(|file| {
        let result = environment.dw(["run", file, "--json"]).succeeds().json()["result"].clone();
        let requests = environment.model.take_requests().into_iter();
        let mut sent: Vec<_> =
            requests.map(|it| json!([it.prompt, it.model, it.effort, it.schema]).to_string()).collect();
        sent.sort();
        (result, call_ids(&environment), sent)
    });
    assert_eq!(yaml, script);
}

#[test]
fn a_computed_meta_is_not_loaded_by_validate_and_applies_before_anything_is_created() {
    let environment = TestEnvironment::new();
    let path = shipped("tests/coordinators/computed-meta.ts");
    let path = path.to_str().unwrap();
    environment.dw(["run", path, "--args-json", r#"{"topic": 1}"#]).fails().assert_output_contains("topic");
    environment.write("w.ts", format!("throw new Error('it ran');\n{}", fs::read_to_string(path).unwrap()));
    environment.dw(["validate", "w.ts"]).succeeds();
    environment.dw(["plan", "w.ts"]).fails().assert_output_contains("it ran");
    environment.dw(["run", "w.ts"]).fails().assert_output_contains("it ran").assert_output_contains("w.ts:1:");
    assert!(environment.runs().is_empty());
    environment.dw(["run", path, "--dry-run"]).succeeds();
    assert_eq!(environment.last_run().state()["profile"], "medium");
}

#[test]
fn a_plan_holds_the_meta_that_a_script_computes() {
    let environment = TestEnvironment::new();
    let path = shipped("tests/coordinators/computed-meta.ts");
    let plan = environment.dw(["plan", path.to_str().unwrap(), "--json"]).succeeds().json();
    assert_eq!(plan["limits"]["profile"], "medium");
    environment.dw(["plan", path.to_str().unwrap(), "--out", "plan.json"]).succeeds();
    environment.dw(["run", "--plan", "plan.json", "--dry-run"]).succeeds();
}

#[test]
fn a_plan_shows_which_calls_are_under_way_together() {
    let environment = TestEnvironment::new();
    for (body, peak) in [
        ("const asked = ['a', 'b', 'c'].map((id) => ask(id, 'Go.')); return Promise.all(asked);", 3),
        ("return Promise.all([await ask('a', 'Go.'), await ask('b', 'Go.')]);", 1),
    ] {
        coordinator(&environment, body);
        assert_eq!(environment.dw(["plan", "w.ts", "--json"]).succeeds().json()["peakConcurrency"], peak, "{body}");
    }
}

#[test]
fn only_the_costlier_side_of_a_choice_counts() {
    let environment = TestEnvironment::new();
    let many = |count| format!("for (let i = 0; i < {count}; i++) await ask(`a-${{i}}`, 'Go.');");
    coordinator(
        &environment,
        &format!("if (args.deep) {{ {} await ask('b', 'Go.'); }} else {} return 1;", many(20), many(15)),
    );
    let plan = environment.dw(["plan", "w.ts", "--json"]).succeeds().assert_output_excludes("over-budget").json();
    assert_eq!((&plan["calls"]["max"], &plan["phases"][0]["type"]), (&json!(21), &json!("choice")));
}

#[test]
fn a_mistake_under_a_condition_stops_only_a_run_that_gets_to_it() {
    let environment = TestEnvironment::new();
    let verification = "{ prompt: 'Good?', outputSchema: strict({ accepted: { type: 'boolean' } }) }";
    for (code, options) in [
        ("bad-schema", "{ outputSchema: { type: 'strnig' } }".to_owned()),
        ("output-not-object", "{ outputSchema: { type: 'string' } }".to_owned()),
        ("bad-glob", format!("{{ mode: 'mutating', ownership: ['../x'], verification: {verification} }}")),
    ] {
        let go = format!("const options = {options}; const go = (id: string) => ask(id, 'Go.', options);");
        coordinator(&environment, &format!("{go} if (args.more) await context.phase('p', () => go('a')); return 1;"));
        environment.dw(["run", "w.ts", "--dry-run"]).succeeds().assert_output_contains(&format!("warning[{code}]"));
        environment.dw(["run", "w.ts", "--dry-run", "--arg", "more=true"]).fails().assert_output_contains("p/a");
        for sure in [
            "if (args.more) await go('a'); return go('b');",
            "try { return await go('a'); } catch { return 1; }",
            "return context.pipeline('p', args.files.slice(0, 3), go);",
        ] {
            coordinator(&environment, &format!("{go} {sure}"));
            environment
                .dw(["validate", "w.ts"])
                .fails()
                .assert_output_contains(&format!("error[{code}]"))
                .assert_output_excludes(&format!("warning[{code}]"));
        }
    }
}

#[test]
fn phases_that_nest_very_deeply_leave_the_bound_open() {
    let environment = TestEnvironment::new();
    let level = |n: usize| format!("const f{} = () => context.phase('p{n}', f{n});\n", n + 1);
    let levels: String = (0..2010).map(level).collect();
    coordinator(&environment, &format!("const f0 = () => ask('a', 'Go.'); {levels} return f2010();"));
    assert_eq!(environment.dw(["plan", "w.ts", "--json"]).succeeds().json()["calls"], json!({ "min": 0, "max": null }));
}

#[test]
fn a_plan_does_not_show_defaults_for_options_that_are_computed() {
    let environment = TestEnvironment::new();
    coordinator(
        &environment,
        "return ask('a', 'Go.', { input: { args }, model: args.model, networkAccess: args.online });",
    );
    let plan = environment.dw(["plan", "w.ts", "--json"]).succeeds().json();
    let shown = ["input", "model", "network"].map(|key| plan["phases"][0][key].clone());
    assert_eq!(json!(shown), json!(["(computed by the script)", "(computed by the script)", true]));
}

#[test]
fn a_schema_that_is_computed_gets_the_same_checks_when_it_is_used() {
    let environment = TestEnvironment::new();
    coordinator(
        &environment,
        r#"return ask("a", "Go.", { outputSchema: JSON.parse('{"type": "string"}') }).catch(() => 1);"#,
    );
    environment
        .dw(["run", "w.ts"])
        .fails()
        .assert_output_contains("workflow/a")
        .assert_output_contains("object")
        .assert_output_contains("w.ts:5:");
    assert_eq!(environment.model.requests().len(), 0);
}

#[test]
fn the_rounds_of_a_for_loop_are_all_on_the_critical_path() {
    let environment = TestEnvironment::new();
    for (body, calls) in [
        ("for (let i = 0; i < 5; i++) await ask(`a-${i}`, 'Go.'); return null;", "5 calls in a row"),
        (
            "return context.pipeline('p', [1, 2], (i: number) => ask(`a-${i}`, 'Go.'), { concurrency: 1 });",
            "1 call in a row",
        ),
    ] {
        coordinator(&environment, body);
        environment.dw(["plan", "w.ts"]).succeeds().assert_output_contains(calls);
    }
}
