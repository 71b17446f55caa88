use dw_test_support::Action;
use serde_json::json;

use crate::{AREAS, REVIEW, environment};

#[test]
fn each_format_is_as_its_snapshot_shows() {
    let environment = environment();
    for format in ["text", "json", "mermaid", "dot"] {
        insta::assert_snapshot!(
            format,
            environment.dw(["plan", "review.yaml", AREAS, "--format", format]).succeeds().stdout
        );
    }
    insta::assert_snapshot!("writer", environment.dw(["plan", "fix.yaml"]).succeeds().stdout);
}

#[test]
fn no_codex_is_started_and_nothing_is_stored() {
    let environment = environment();
    let codex = environment.write_program("tattle", "touch \"$0.started\"");
    environment
        .dw(["plan", "fix.yaml", "--codex-bin", codex.to_str().unwrap()])
        .succeeds()
        .assert_output_contains("will need --allow-mutation");
    environment.dw(["plan", "fix.yaml", "--allow-mutation"]).succeeds().assert_output_excludes("will need");
    assert!(!environment.path("tattle.started").exists() && environment.runs().is_empty());
}

#[test]
fn without_its_required_arguments_a_workflow_is_planned_for_any() {
    let environment = environment();
    assert_eq!(
        environment.dw(["plan", "review.yaml", "--json"]).succeeds().json()["calls"],
        json!({ "min": 2, "max": 6 })
    );
    environment.write("review.yaml", REVIEW.replace("maxItems: 4, ", ""));
    assert_eq!(
        environment.dw(["plan", "review.yaml", "--json"]).succeeds().json()["calls"],
        json!({ "min": 2, "max": null })
    );
    environment.dw(["plan", "review.yaml", "--args-json", "{}"]).fails().assert_output_contains("`areas` is required");
}

#[test]
fn however_the_file_is_saved_the_plan_is_the_same() {
    let environment = environment();
    let plan = || environment.dw(["plan", "review.yaml", AREAS, "--json"]).succeeds().stdout;
    let (clean, windows) = (plan(), format!("\u{feff}{}", REVIEW.replace('\n', "\r\n")));
    for saved in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        environment.write("review.yaml", saved);
        assert_eq!(plan(), clean);
    }
}

#[test]
fn an_argument_stays_text_in_every_format() {
    let environment = environment();
    environment.write("fix.yaml", crate::FIX.replace("[ls, -a]", "[ls, '{{args.x}}']"));
    let plan = |format| {
        environment
            .dw(["plan", "fix.yaml", "--arg", "x=\u{1b}[2J\"]\n<b>`", "--verbose", "--format", format])
            .succeeds()
    };
    for format in ["text", "json", "mermaid", "dot", "html"] {
        plan(format).assert_output_excludes("\u{1b}");
    }
    plan("mermaid").assert_output_excludes("<b>").assert_output_excludes("`");
    plan("html").assert_output_excludes("<b>");
    plan("dot").assert_output_contains(r#"[2J\\\"]"#);
}

#[test]
fn a_wide_phase_is_cut_short_but_never_its_commands() {
    let environment = environment();
    let stages: String =
        (0..30).map(|n| format!("      - {{ id: s{n}, prompt: Again., outputSchema: *answer }}\n")).collect();
    environment.write(
        "review.yaml",
        REVIEW.replace(
            "  - id: report\n",
            &format!("{stages}      - {{ id: last, run: [make, check] }}\n  - id: report\n"),
        ),
    );
    let plan = ["plan", "review.yaml", AREAS, "--profile", "large"];
    environment
        .dw(plan)
        .succeeds()
        .assert_output_contains("and 19 more")
        .assert_output_contains("make check")
        .assert_output_excludes("s29");
    environment
        .dw(plan.into_iter().chain(["--verbose"]))
        .succeeds()
        .assert_output_contains("s29")
        .assert_output_contains("Read web.")
        .assert_output_contains(r#" is "web""#);
}

#[test]
fn history_gives_an_estimate_and_a_forecast() {
    let environment = environment();
    environment.dw(["run", "review.yaml", AREAS, "--dry-run"]).succeeds();
    environment.dw(["plan", "review.yaml", AREAS]).succeeds().assert_output_excludes("estimate");
    let id =
        environment.dw(["run", "review.yaml", AREAS, "--json"]).succeeds().json()["id"].as_str().unwrap().to_owned();
    environment
        .dw(["plan", "review.yaml", AREAS])
        .succeeds()
        .assert_output_contains("estimate")
        .assert_output_contains("about 480 tokens");
    environment.dw(["plan", "review.yaml", "--arg=areas=[]"]).succeeds().assert_output_contains("about 240 tokens");

    environment.write("review.yaml", REVIEW.replace("Be brief.", "Be thorough."));
    let (journal, requests) = (environment.last_run().events(), environment.model.requests().len());
    let forecast = environment.dw(["plan", "--resume", &id, "--json"]).succeeds().json()["resume"].take();
    assert_eq!(forecast["reused"].as_array().unwrap().len(), 2);
    assert!(forecast["run"]["survey/look"].as_str().unwrap().contains("prompt"));
    assert_eq!(forecast["undecided"], json!(["report/write"]));
    environment
        .dw(["plan", "--resume", &id, "--rerun", "read"])
        .succeeds()
        .assert_output_contains("would reuse 0, and begin by running 3");
    assert_eq!((environment.last_run().events(), environment.model.requests().len()), (journal, requests));
}

#[test]
fn a_run_whose_model_calls_components_cannot_move_to_exec() {
    let environment = environment();
    let bindings = include_str!("../../../tests/corpus/warble/bindings.json");
    environment.write("bindings.json", bindings.replace("/opt/example/mcp-server", "/usr/bin/false"));
    environment.write("ir.json", include_str!("../../../tests/corpus/warble/tide-board.ir.json"));
    environment.model.add_rule(|_| Some(Action::http(400)));
    let flags =
        "ir.json --transport orchestrate --component summary --component-bindings bindings.json --arg request=x";
    environment.dw(format!("plan {flags}").split(' ')).succeeds().assert_output_contains("may call  measure");
    environment.dw(format!("run {flags}").split(' ')).fails();
    let refusal =
        environment.dw(["plan", "--resume", &environment.last_run().id, "--transport", "exec"]).fails().stderr;
    insta::assert_snapshot!(
        "unsupported-transport",
        refusal.replace(&format!("{}/", environment.project.display()), "")
    );
}
