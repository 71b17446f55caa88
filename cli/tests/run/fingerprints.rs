//! The hashes that decide whether a stored result is reused, for each kind of call.
//!
//! Release 0.3.0 wrote the expected values in `tests/stored/fingerprints`. They are never regenerated: a different hash
//! makes every stored run repeat that kind of call.

use std::collections::BTreeMap;
use std::fs;

use dw_test_support::{Action, TestEnvironment, Value, json};

use crate::releases::get_fixture_path;

/// The hashes of a repair and of its verifier that depend on the start time of the first round. The stored run
/// `v1-repair` pins them.
const TIME_DEPENDENT_HASHES: [&str; 3] = ["/hash", "/fields/earlier rounds", "/fields/worker"];

const WARBLE_FLAGS: &str = "--component recommend --cheap-model gpt-5.6-luna --strong-model gpt-5.5 --server shop \
    --server-command /usr/bin/env --server-arg node --server-arg mcp_server.mjs \
    --step-tool choose=echo --step-tool choose=other --step-tool choose_again=echo --require-tool choose";

fn read_fixture(name: &str) -> String {
    fs::read_to_string(get_fixture_path("fingerprints").join(name)).unwrap()
}

/// The hashes in the journal of the latest run, keyed by call id and event type.
fn collect_hashes(environment: &TestEnvironment) -> BTreeMap<String, Value> {
    let extract_hashes = |event: Value| {
        let (call_id, kind, data) = (event["callId"].as_str()?, event["type"].as_str()?, &event["data"]);
        let mut hashes = match kind {
            "agent.started" | "verifier.started" => json!({"hash": data["hash"], "fields": data["fields"]}),
            // Release 0.3.0 did not run the setup on a repair's candidate. The candidate's `setupHash` pins its hash.
            "command.started" if call_id.contains(".repair.1.setup.") => return None,
            "command.started" => json!({"hash": data["hash"]}),
            "git" if data["step"] == "candidate" => {
                json!({"tree": data["tree"], "checksHash": data["checksHash"], "setupHash": data["setupHash"]})
            }
            _ => return None,
        };
        if call_id.contains(".repair.") && data["fields"].is_object() {
            for pointer in TIME_DEPENDENT_HASHES {
                if let Some(hash) = hashes.pointer_mut(pointer) {
                    *hash = json!("time-dependent");
                }
            }
        }
        Some((format!("{call_id} {kind}"), hashes))
    };
    environment.last_run().events().into_iter().filter_map(extract_hashes).collect()
}

#[track_caller]
fn assert_hashes_match(environment: &TestEnvironment, name: &str) {
    let expected: BTreeMap<String, Value> =
        serde_json::from_str(&read_fixture(&format!("expected/{name}.json"))).unwrap();
    let actual = collect_hashes(environment);
    assert_eq!(Vec::from_iter(actual.keys()), Vec::from_iter(expected.keys()));
    for (key, hashes) in &expected {
        assert_eq!(&actual[key], hashes, "{key}");
    }
}

fn run_readers() -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write("w.yaml", read_fixture("readers.yaml"));
    environment.model.on("Refine in round 0.", [Action::reply(json!({"done": false}))]);
    environment.dw(["run", "w.yaml"]).succeeds();
    environment
}

/// The repository has fixed contents, since tree ids are part of the fingerprints.
fn run_writers(workflow: &str) -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write(".gitignore", "ignored\n");
    environment.git(["init", "--quiet", "--initial-branch=main"]);
    environment.commit("Start");
    environment.write(workflow, read_fixture(workflow));
    for (prompt, command) in [
        ("Write the note.", "if [ -f note.txt ]; then echo correct; else echo wrong; fi > new && mv new note.txt"),
        ("Create a.txt.", "echo a > a.txt"),
        ("Create log.txt.", "echo log > log.txt"),
    ] {
        environment.model.on(prompt, [Action::shell(command)]);
    }
    // The prompt of a verifier quotes the prompt of its worker.
    environment.model.on("Verify the change.", [Action::answer()]);
    environment.dw(["run", workflow, "--allow-mutation"]).succeeds();
    environment
}

/// Writes `ir.json`, `bindings.json` and the MCP server, and scripts an answer for each step that `transport` accepts.
/// The step `choose` fails, so its repair step runs.
fn prepare_warble(transport: &str) -> TestEnvironment {
    let environment = TestEnvironment::new();
    let binding_mode = if transport == "turn" { "pinned" } else { "runtime_selected" };
    environment.write("ir.json", read_fixture("warble.ir.json").replace("runtime_selected", binding_mode));
    environment.write("bindings.json", read_fixture("warble.bindings.json"));
    // The server's argv is part of the fingerprint, so its path must be relative.
    fs::copy(environment.mcp_server().last().unwrap(), environment.path("mcp_server.mjs")).unwrap();
    for (step, produces, value) in
        [("pick_shelf", "shelf", "sea"), ("choose", "book", "none"), ("choose_again", "second_book", "Moby-Dick")]
    {
        let error = (step == "choose").then_some("out of stock");
        let answer = match transport {
            "orchestrate" => {
                json!({"warble_step": step, "produces": produces, "ok": error.is_none(), "value": value, "error": error})
            }
            _ if error.is_some() => json!({"unexpected": value}),
            _ => json!({produces: value}),
        };
        let tool_call = error.map(|_| Action::mcp("shop", "echo", json!({})));
        environment.model.on(&format!(": recommend.{step}. "), tool_call.into_iter().chain([Action::reply(answer)]));
    }
    let display = json!({"verified": true, "blocks": [{"type": "card", "title": "T", "author": "A", "blurb": null}]});
    let component_call = Action::tool("warble_components.recommend", json!({"request": "a sea story"}));
    environment.model.on(": window.arrange. ", [component_call, Action::reply(json!({"display": display}))]);
    environment
}

/// `transport` is a value of `--transport`, or `composed` for a component that calls another.
fn format_warble_command(transport: &str) -> String {
    let flags = match transport {
        "composed" => "orchestrate --component window --component-bindings bindings.json".to_owned(),
        _ => format!("{transport} {WARBLE_FLAGS}"),
    };
    format!("run ir.json --arg request=whales --transport {flags}")
}

fn run_warble(transport: &str) -> TestEnvironment {
    let environment = prepare_warble(transport);
    environment.dw(format_warble_command(transport).split_whitespace()).succeeds();
    environment
}

#[test]
fn read_only_calls_and_commands_keep_their_hashes() {
    assert_hashes_match(&run_readers(), "readers");
}

#[test]
fn workers_verifiers_repairs_checks_and_later_readers_keep_their_hashes() {
    assert_hashes_match(&run_writers("writers.yaml"), "writers");
}

#[test]
fn the_calls_of_a_script_keep_their_hashes() {
    assert_hashes_match(&run_writers("script.ts"), "script");
}

#[test]
fn warble_steps_with_the_key_mapping_keep_their_hashes() {
    assert_hashes_match(&run_warble("turn"), "warble-key");
}

#[test]
fn warble_steps_with_the_text_mapping_keep_their_hashes() {
    assert_hashes_match(&run_warble("exec"), "warble-text");
}

#[test]
fn warble_steps_with_the_envelope_mapping_keep_their_hashes() {
    assert_hashes_match(&run_warble("orchestrate"), "warble-envelope");
}

#[test]
fn a_warble_step_with_the_status_mapping_and_a_callee_keeps_its_hashes() {
    assert_hashes_match(&run_warble("composed"), "warble-status");
}
