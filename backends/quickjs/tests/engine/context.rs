//! The methods of the context.

use dw_ir::{FailureKind, PauseReason};
use serde_json::json;

use crate::{assert_failure_contains, run_body};

#[test]
fn nested_phases_record_their_start_and_status() {
    let (result, host) = run_body(
        r#"
        const { phase, agent, log } = context;
        await phase("outer", () => phase("inner", () => agent("fail", "Go.", options)).catch(() => log("caught", null)));
        await log("frozen");
        return [Object.isFrozen(context), await agent("a", "Go.", { ...options, phaseId: "named" })];"#,
    );
    assert_eq!(result, Ok(json!([true, { "id": "a" }])));
    let expected = "started outer, started inner, call inner/fail, failed inner, log caught null, completed outer, \
        log frozen, call named/a";
    assert_eq!(host.events.borrow().join(", "), expected);
}

#[test]
fn parallel_waits_for_all_and_throws_the_first_failure_in_key_order() {
    let execution = run_body(
        r#"await context.parallel("all", {
        slow: async () => { await context.agent("first", "Go.", options); return context.agent("fail-1", "Go.", options); },
        quick: () => { throw new Error("quick"); },
    });"#,
    );
    assert_failure_contains(&execution, &["fail-1 went wrong", "main.ts:5:"]);
    assert_eq!(run_body("return context.parallel('none', {});").0, Ok(json!({})));
}

#[test]
fn a_pipeline_failure_stops_only_the_worker_that_failed() {
    let execution = run_body(
        r#"await context.pipeline("all", ["fail", "b", "c", "d"], (id) => context.agent(id, "Go.", options), { concurrency: 2 });"#,
    );
    assert_failure_contains(&execution, &["fail went wrong"]);
    assert_eq!(execution.1.list_calls(), ["workflow/fail", "workflow/b", "workflow/c", "workflow/d"]);
    let (_, host) = run_body(
        r#"await context.pipeline("all", ["fail", "b"], (id) => context.agent(id, "Go.", options), { concurrency: 1 });"#,
    );
    assert_eq!(host.list_calls(), ["workflow/fail"]);
}

#[test]
fn on_error_continue_yields_outcomes() {
    let (result, _) = run_body(
        r#"const ask = (id) => context.agent(id, "Go.", options), onError = "continue";
        return [await context.pipeline("p", ["fail", "b"], ask, { onError }), await context.parallel("p", { none() {} }, { onError })];"#,
    );
    let (failed, succeeded) = (
        json!({ "ok": false, "value": null, "error": "fail went wrong" }),
        json!({ "ok": true, "value": { "id": "b" }, "error": null }),
    );
    assert_eq!(result, Ok(json!([[failed, succeeded], { "none": { "ok": true, "value": null, "error": null } }])));
}

#[test]
fn a_loop_ends_on_a_truthy_condition_and_throws_at_max_iterations() {
    let create_body = |max_iterations| {
        format!(
            "return context.loop('l', (round) => round, {{ maxIterations: {max_iterations}, until: async (n) => n > 1 && 'yes' }});"
        )
    };
    assert_eq!(run_body(&create_body(3)).0, Ok(json!(2)));
    assert_failure_contains(&run_body(&create_body(2)), &["`l` used all 2", "main.ts:4:"]);
}

#[test]
fn an_invalid_argument_rejects_with_a_catchable_error() {
    for (call, expected_message) in [
        ("context.agent('a b', 'Go.', options)", "cannot be an id"),
        ("context.agent(7, 'Go.', options)", "must be text"),
        ("context.agent('a', ' ', options)", "blank"),
        ("context.agent('a', 'Go.', { ...options, model: undefined })", "`model` is undefined"),
        ("context.agent('a', 'Go.', { ...options, input: [{ at: new Date() }] })", "`input.0.at` is a Date"),
        ("context.phase('a', () => context.phase('a', () => 1))", "used twice"),
        ("context.phase('a', 1)", "must be a function"),
        ("context.parallel('a', { 'b c': () => 1 })", "branch's name"),
        ("context.pipeline('a', 'text', () => 1)", "must be an array"),
        ("context.pipeline('a', [1, 1], () => 1, { key: (item) => item })", "have the key `1`"),
        ("context.pipeline('a', [1], () => 1, { concurrency: 17 })", "1 to 16"),
        ("context.loop('a', () => 1, { maxIterations: 101, until: () => true })", "1 to 100"),
        ("context.log('')", "blank"),
    ] {
        let (result, host) = run_body(&format!("return {call}.catch((error) => error.message);"));
        assert!(result.as_ref().unwrap().as_str().unwrap().contains(expected_message), "{call}: {result:?}");
        assert_eq!(host.list_calls(), [""; 0]);
    }
}

#[test]
fn two_calls_cannot_share_a_recorded_id() {
    let execution = run_body(
        r#"await context.agent("b/c", "Go.", { ...options, phaseId: "a" });
        await context.agent("c", "Go.", { ...options, phaseId: "a/b" });"#,
    );
    assert_failure_contains(&execution, &["recorded as `a/b/c`"]);
}

#[test]
fn an_invalid_option_failure_cannot_be_caught() {
    let execution = run_body(
        r#"try { await context.agent("a", "Go.", { ...options, workingDirectory: "/" }); } catch {}
        return context.agent("b", "Go.", options).catch(() => "went on");"#,
    );
    assert_failure_contains(&execution, &["workingDirectory", "main.ts:4:"]);
    assert_eq!(execution.1.list_calls(), [""; 0]);
}

#[test]
fn a_pause_cannot_be_caught_and_does_not_cancel_other_tasks() {
    let (result, host) = run_body(
        r#"setInterval(() => {}, 1);
        await context.phase("both", () => Promise.all([
            context.agent("pause", "Go.", options).catch(() => context.log("caught")).finally(() => context.log("finally")),
            context.agent("a", "Go.", options).then(() => context.agent("b", "Go.", options)),
        ]));"#,
    );
    assert_eq!(result.unwrap_err().kind, FailureKind::Paused(PauseReason::CallBudget));
    assert_eq!(host.events.borrow().join(", "), "started both, call both/pause, call both/a, call both/b, failed both");
}

#[test]
fn outstanding_calls_are_cancelled_and_drained_when_the_script_ends() {
    for (last_statement, expected_message) in
        [("return 1;", "await workflow/hang"), ("throw new Error('mine');", "mine")]
    {
        let execution = run_body(&format!(
            "context.agent('hang', 'Go.', options); await context.agent('a', 'Go.', options); {last_statement}"
        ));
        assert_failure_contains(&execution, &[expected_message, "main.ts:4:"]);
        assert_eq!(execution.1.events.borrow().last().unwrap(), "cancelled hang");
    }
}

#[test]
fn a_rejection_fails_the_run_only_if_unhandled_at_the_end() {
    let prefix = "const late = context.agent('fail', 'Go.', options); await context.agent('a', 'Go.', options);";
    assert_eq!(run_body(&format!("{prefix} return late.catch(() => 'handled');")).0, Ok(json!("handled")));
    assert_failure_contains(&run_body(&format!("{prefix} return 'ignored';")), &["fail went wrong"]);
}

#[test]
fn the_result_must_be_plain_json() {
    for (expression, expected_message) in [
        ("undefined", "it is undefined"),
        ("{ a: [1, , 2] }", "`a.1` is undefined"),
        ("[NaN]", "`0` is NaN"),
        ("{ names: new Set() }", "`names` is a Set"),
        ("1n", "a bigint"),
        ("((ring) => (ring.next = ring))({})", "circular"),
        ("Array.from({ length: 500 }).reduce((inner) => [inner], 0)", "levels deep"),
    ] {
        assert_failure_contains(&run_body(&format!("return {expression};")), &[expected_message]);
    }
    let (result, _) =
        run_body("const shared = {}; return ['😀'.slice(0, 1), 'a\\0b', shared, shared, Object.create(null)];");
    assert_eq!(result, Ok(json!(["\u{fffd}", "a\0b", {}, {}, {}])));
}
