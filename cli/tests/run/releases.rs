//! Runs stored by released versions, one in each `tests/stored/v*` directory.
//!
//! The fixtures are never regenerated: a change that breaks one needs a migration.

use std::fs;
use std::path::{Path, PathBuf};

use dw_test_support::{Run, TestEnvironment, Value};

/// Replaces the root directory of the test environment in fixtures.
const ROOT_PLACEHOLDER: &str = "@WORLD@";

/// The events that start work which a resume of an unchanged run must not repeat.
const START_EVENTS: [&str; 3] = ["agent.started", "verifier.started", "command.started"];

pub fn get_fixture_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/stored").join(path)
}

/// Whether `actual` has every field of `expected`, at any depth, with the same value.
fn contains_fields(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => {
            fields.iter().all(|(name, value)| actual.get(name).is_some_and(|actual| contains_fields(actual, value)))
        }
        _ => actual == expected,
    }
}

/// Copies the journal of `fixture` into `environment`, and imports its repository if it has one. Returns the run and
/// the state that the release reported for it. In the stream, `refs/unreachable/` holds the objects that had no ref.
fn restore_run(environment: &TestEnvironment, fixture: &Path) -> (Run, Value) {
    let root = environment.root.to_str().unwrap();
    let read_fixture = |name| fs::read_to_string(fixture.join(name)).unwrap().replace(ROOT_PLACEHOLDER, root);
    let state: Value = serde_json::from_str(&read_fixture("state.json")).unwrap();
    let journal_path = format!("dynamic-workflows/runs/{}/events.jsonl", state["id"].as_str().unwrap());
    environment.write(environment.codex_home.join(journal_path), read_fixture("events.jsonl"));
    if !state["git"].is_null() {
        environment.git(["init", "--quiet", "--initial-branch=main"]);
        let mut import = environment.command("sh", ["-c", r#"git fast-import --quiet < "$0""#]);
        environment.run(import.arg(fixture.join("repository.fast-export"))).succeeds();
        environment.git(["reset", "--quiet", "--hard"]);
    }
    (environment.last_run(), state)
}

/// Asserts that the run in `tests/stored/NAME` opens with every stored field, and that a resume ends with the stored
/// status, result, usage and integration commit without starting a call or a command.
fn assert_resumes_unchanged(name: &str) {
    let environment = TestEnvironment::new();
    let (run, expected) = restore_run(&environment, &get_fixture_path(name));
    let opened = environment.dw(["inspect", &run.id]).succeeds().json();
    assert!(contains_fields(&opened, &expected), "{opened:#}");
    let stored_event_count = run.events().len();

    let outcome = environment.dw(["resume", &run.id, "--json"]);

    let report = if expected["status"] == "completed" { outcome.succeeds() } else { outcome.pauses() }.json();
    assert_eq!(report["result"], expected["result"]);
    assert_eq!(environment.model.requests().len(), 0);
    let mut started = run.events().split_off(stored_event_count);
    started.retain(|event| START_EVENTS.iter().any(|kind| event["type"] == *kind));
    assert_eq!(started, [Value::Null; 0]);
    let actual = run.state();
    for field in ["status", "stopReason", "outputs", "agentCallsUsed", "usage", "git"] {
        assert_eq!(actual[field], expected[field], "{field}");
    }
    if let Some(branch) = expected["git"]["integrationBranch"].as_str() {
        assert_eq!(environment.git(["rev-parse", branch]), expected["git"]["integrationHead"]);
    }
}

#[test]
fn declarative_phases_resume_without_a_call() {
    assert_resumes_unchanged("v1-phases");
}

#[test]
fn a_script_resumes_without_a_call() {
    assert_resumes_unchanged("v1-script");
}

#[test]
fn a_writer_resumes_without_a_call() {
    assert_resumes_unchanged("v1-writer");
}

/// The fingerprint of a repair includes the start time of the first round, so no golden value can pin it.
#[test]
fn writers_with_checks_setup_and_a_repair_resume_without_a_call() {
    assert_resumes_unchanged("v1-repair");
}

/// The journal has `sight` records with `isTimed`, which name the revision that each call was given.
#[test]
fn a_script_with_concurrent_writers_resumes_without_a_call() {
    assert_resumes_unchanged("v1-concurrent-writers");
}

/// Failure kinds: `violation`, and a `gaveUp` whose value the resume passes to the stored repair step.
#[test]
fn a_warble_run_with_a_repair_step_resumes_without_a_call() {
    assert_resumes_unchanged("v1-warble-repair");
}

/// Failure kind: `declined`. The journal has `component.call` records.
#[test]
fn a_warble_composition_resumes_without_a_call() {
    assert_resumes_unchanged("v1-warble-composition");
}

/// Failure kinds: `invalidAnswer`, `transient`, `throttled`, `refused`, `timeout`, `cancelled`, and `limit` with
/// `usageLimit` and `login`. The run has one approved and one pending approval.
#[test]
fn a_run_with_failed_calls_pauses_again_at_its_approval() {
    assert_resumes_unchanged("v1-call-failures");
}

/// Failure kinds: `fatal`, `failed`, and `limit` with `tokenBudget` and `callBudget`. The last candidate is unverified.
#[test]
fn a_run_with_failed_writers_pauses_again_at_its_call_budget() {
    assert_resumes_unchanged("v1-writer-failures");
}
