//! `list-models`. The faults need a fake Codex.

use dw_test_support::{TestEnvironment, json};

use crate::shop::keys;

#[test]
fn the_real_catalogue_is_one_line() {
    let environment = TestEnvironment::new();
    let outcome = environment.warble(["list-models"]).succeeds();
    assert!(outcome.stdout.starts_with(r#"{"version":1,"status":"ready","provider":"codex","models":[{"#));
    let model = &outcome.json_lines()[0]["models"][0];
    assert_eq!(keys(model), "model displayName description isDefault reasoningEfforts");
    assert_eq!(keys(&model["reasoningEfforts"][0]), "value displayName description");
    environment.assert_no_processes();
    environment.warble(["list-models", "--timeout", "soon"]).fails().assert_output_contains("--timeout");
    environment.warble(["list-models", "ir.json"]).fails();
}

/// A Codex that greets, and then gives these replies in order.
fn fake(environment: &TestEnvironment, replies: &[&str]) {
    let replies = replies.iter().zip(2..).map(|(reply, id)| format!("read -r line; echo '{{\"id\":{id},{reply}}}'\n"));
    let greeting = r#"read -r line; echo '{"id":1,"result":{"codexHome":"/"}}'; read -r line"#;
    environment
        .write_program(&environment.codex, &format!("{greeting}\n{}exec sleep 600", replies.collect::<String>()));
}

#[test]
fn pages_are_followed_and_hidden_models_dropped() {
    let environment = TestEnvironment::new();
    let first = r#""result":{"data":[{"model":"a","displayName":"A"},{"hidden":true}],"nextCursor":"more"}"#;
    fake(&environment, &[first, r#""result":{"data":[{"model":"b","displayName":"B","description":null}]}"#]);
    let models = json!([{"model": "a", "displayName": "A"}, {"model": "b", "displayName": "B"}]);
    assert_eq!(environment.warble(["list-models"]).succeeds().json()["models"], models);
}

#[test]
fn an_unavailable_catalogue_has_a_code() {
    let environment = TestEnvironment::new();
    for (replies, flags, code, retryable) in [
        (&[r#""error":{"code":1,"message":"Please Sign In"}"#][..], "", "not_authenticated", false),
        (&[r#""error":{"code":1,"message":"no"}"#], "", "protocol_error", false),
        (&[r#""result":{"data":[{"model":1}]}"#], "", "protocol_error", false),
        (&[], "--codex-home gone", "protocol_error", false),
        (&[], "--project gone", "protocol_error", false),
        (&[], "--timeout 200", "timeout", true),
        (&[], "--codex-bin ./gone", "runtime_unavailable", true),
    ] {
        fake(&environment, replies);
        let report = environment.warble(["list-models"].into_iter().chain(flags.split_whitespace())).succeeds().json();
        assert_eq!(
            report,
            json!({"version": 1, "status": "unavailable", "provider": "codex", "code": code, "retryable": retryable})
        );
        environment.assert_no_processes();
    }
}
