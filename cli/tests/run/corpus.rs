use std::fs;
use std::path::Path;

use dw_test_support::TestEnvironment;
use serde_json::Value;

use crate::TRANSPORTS;

#[test]
fn read_only_workflows_give_the_recorded_results() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/corpus/dw/valid");
    let expected: Value = serde_json::from_slice(&fs::read(corpus.join("expected.json")).unwrap()).unwrap();
    for name in ["scoped-review.yaml", "design-tournament.json", "routed-leaf.yaml"] {
        for transport in ["turn", "exec", "orchestrate"] {
            let (environment, expected) = (TestEnvironment::new(), &expected[name]);
            environment.write(name, fs::read(corpus.join(name)).unwrap());
            let args = expected["args"].to_string();
            let printed = environment
                .dw(["run", name, "--transport", transport, "--args-json", &args, "--json"])
                .succeeds()
                .json();

            let state = environment.last_run().state();
            assert_eq!((&printed["result"], &state["result"]), (&expected["result"], &expected["result"]));
            assert_eq!(state["agentCallsUsed"], expected["agentCallsUsed"]);
            let calls = state["calls"].as_object().unwrap();
            let prompts: Value = calls.iter().map(|(id, call)| (id.clone(), call["prompt"].clone())).collect();
            assert_eq!(prompts, expected["prompts"], "{name} on {transport}");
        }
    }
}

#[test]
fn the_example_runs_dry_without_codex_and_then_for_real() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/review.workflow.yaml");
    let environment = TestEnvironment::new();
    environment
        .dw(["run", example, "--dry-run", "--codex-bin", "/nowhere/codex"])
        .succeeds()
        .assert_output_contains("dry run")
        .assert_output_contains("\"verdict\"");
    environment.dw(["status"]).succeeds().assert_output_contains("dry run");
    environment
        .dw(["resume", &environment.last_run().id, "--transport", "turn"])
        .fails()
        .assert_output_contains("made up");
    assert_eq!(environment.model.requests().len(), 0);

    for transport in TRANSPORTS {
        environment
            .dw(["run", example, "--transport", transport])
            .succeeds()
            .assert_output_excludes("dry run")
            .assert_output_contains("4 completed");
    }
    assert_eq!(environment.model.requests().len(), 8);
}
