//! Coordinators that exceed a resource limit, never finish, or throw unusual values.

use std::time::Duration;

use dw_ir::FailureKind;
use dw_quickjs::Limits;
use serde_json::json;

use crate::{assert_failure_contains, execute_bundle, lower_files, run_body, wrap_body};

#[track_caller]
fn assert_limit_exceeded(limits: Limits, body: &str, expected_parts: &[&str]) {
    assert_failure_contains(
        &execute_bundle(&lower_files(&[("main.ts", &wrap_body(body))]).bundle, json!({}), limits),
        expected_parts,
    );
}

#[test]
fn cpu_limit_interrupts_every_kind_of_infinite_loop() {
    let limits = Limits { cpu_time: Duration::from_millis(300), ..Limits::default() };
    for body in [
        "for (;;) {}",
        "for (;;) try { for (;;) {} } catch {} finally { continue; }",
        "for (;;) await null;",
        "const again = () => Promise.resolve().then(again, again); await again();",
        "for (;;) await new Promise(() => { for (;;) {} }).catch(() => {});",
        "/(a+)+$/.test('a'.repeat(60) + '!');",
    ] {
        assert_limit_exceeded(limits, body, &["CPU time"]);
    }
}

#[test]
fn memory_limit_failure_cannot_be_caught() {
    let limits = Limits { memory_bytes: 16 << 20, ..Limits::default() };
    for body in [
        "const all = []; for (;;) all.push('x'.repeat(1000) + all.length);",
        "const all = []; for (;;) all.push(new Uint8Array(1 << 20));",
        "for (let list = null; ; ) list = { list };",
        "try { new ArrayBuffer(1 << 30); } catch {} return 'went on';",
    ] {
        assert_limit_exceeded(limits, body, &["out of memory", "16 MB"]);
    }
}

#[test]
fn infinite_recursion_reports_a_stack_overflow() {
    assert_failure_contains(
        &run_body("const down = (n: number): number => down(n + 1) + 1;\nreturn down(0);"),
        &["stack overflow", "main.ts:4:"],
    );
    assert_failure_contains(&run_body("const down = async () => down(); await down();"), &["stack overflow"]);
    assert_eq!(run_body("const down = (n) => (n ? down(n - 1) + 1 : 0); return down(1000);").0, Ok(json!(1000)));
}

#[test]
fn a_promise_that_cannot_settle_is_an_error() {
    assert_failure_contains(
        &run_body("await context.agent('a', 'Go.', options); await new Promise(() => {});"),
        &["never settle"],
    );
    assert_failure_contains(
        &run_body("await new Promise(async () => { throw new Error('the cause'); });"),
        &["the cause"],
    );
}

#[test]
fn request_limit_fails_the_run() {
    let limits = Limits { max_requests: 50, ..Limits::default() };
    assert_limit_exceeded(limits, "for (;;) await context.log('again').catch(() => {});", &["more than 50 requests"]);
}

#[test]
fn cancellation_interrupts_a_busy_loop_and_a_timer() {
    for blocking_code in ["for (;;) {}", "await new Promise((done) => setTimeout(done, 1e9));"] {
        assert_eq!(
            run_body(&format!("context.log('stop'); {blocking_code}")).0.unwrap_err().kind,
            FailureKind::Cancelled
        );
    }
}

#[test]
fn failure_message_includes_the_exception_and_standard_error() {
    assert_failure_contains(
        &run_body("console.error('about', { to: 1 }); throw { code: 7 };"),
        &[r#"threw {"code":7}"#, r#"about {"to":1}"#],
    );
    let subclass = "class Mine extends Error { constructor() { super('mine'); } }\nthrow new Mine();";
    assert_failure_contains(&run_body(subclass), &["mine\n  at main.ts:5:"]);
    assert_failure_contains(&run_body("for (let text = 'x'; ; text += text);"), &["out of memory"]);
    assert_failure_contains(&run_body("throw null;"), &["threw null"]);
    for scheduler in ["setTimeout", "queueMicrotask"] {
        let body = format!(
            "{scheduler}(() => {{ throw new RangeError('late'); }}); await context.agent('hang', 'Go.', options);"
        );
        assert_failure_contains(&run_body(&body), &["RangeError: late", "main.ts:4:"]);
    }
}
