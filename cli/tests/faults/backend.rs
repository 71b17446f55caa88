//! The backend fails, throttles, runs out or refuses.

use dw_test_support::{Action, Gate, codex_binary, json, wait_until};

use crate::{Job, on_turn_and_exec};

on_turn_and_exec!(
    transient_faults_are_retried_at_no_cost_in_budget,
    a_reconnecting_notice_is_not_a_failure,
    a_refused_websocket_is_not_a_refused_call,
    retries_run_out_and_resume_goes_on,
    a_throttled_run_starts_fewer_calls_and_then_recovers,
    a_call_that_is_throttled_again_waits_for_the_others,
    a_usage_limit_pauses_the_run_once_running_calls_have_finished,
    a_spent_quota_or_an_expired_login_pauses_the_run,
    a_refusal_fails_the_call_at_once_with_its_reason,
    only_the_last_message_of_a_completed_turn_counts,
);

const CODEX_RETRIES: [&str; 1] = ["model_providers.scripted.stream_max_retries=50"];

fn transient_faults_are_retried_at_no_cost_in_budget(transport: &'static str) {
    let faults = [
        ("cut", Action::truncated_stream()),
        ("broken", Action::failed_stream("server_error")),
        ("internal", Action::http(500)),
        ("gateway", Action::http(502)),
        ("overloaded", Action::http_error(503, json!({"code": "server_is_overloaded"}))),
        ("throttled", Action::http(429)),
        ("told-to-wait", Action::http(429).header("Retry-After", "1")),
        ("rate-limited", Action::failed_stream("rate_limit_exceeded")),
    ];
    let tasks = faults.each_ref().map(|(task, _)| *task);
    let job = Job::new(transport, &tasks, json!({"profile": "medium", "maxAgents": tasks.len()}));
    for (task, fault) in faults {
        job.environment.model.once(&format!("Task {task}."), fault);
    }

    job.run().succeeds();

    assert_eq!(tasks.map(|task| job.requests(task)), [2; 8]);
    assert_eq!(job.state()["agentCallsUsed"], 8);
    assert_eq!(job.state()["usage"]["inputTokens"], 8 * 100);
}

fn a_reconnecting_notice_is_not_a_failure(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"retries": 0}));
    job.environment.use_codex(&codex_binary(), &CODEX_RETRIES);
    job.environment.model.once("Task a.", Action::truncated_stream());

    job.run().succeeds();

    assert_eq!((job.count("codex.reconnecting"), job.requests("a")), (1, 2));
}

fn a_refused_websocket_is_not_a_refused_call(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"retries": 0}));
    let provider =
        ["supports_websockets=true", "stream_max_retries=2"].map(|key| format!("model_providers.scripted.{key}"));
    job.environment.use_codex(&codex_binary(), &provider.each_ref().map(String::as_str));

    job.run().succeeds();

    assert!(job.count("codex.reconnecting") >= 1);
}

fn retries_run_out_and_resume_goes_on(transport: &'static str) {
    let job = Job::new(transport, &["a", "b"], json!({"retries": 1, "concurrency": 1}));
    job.environment.model.times(2, "Task b.", Action::http(502));

    job.run()
        .fails()
        .assert_output_contains("work/ask.b")
        .assert_output_contains("gave up after 2 tries")
        .assert_output_contains("502");
    job.resume().succeeds();

    assert_eq!((job.requests("a"), job.requests("b")), (1, 3));
    assert_eq!(job.state()["agentCallsUsed"], 2);
}

fn a_throttled_run_starts_fewer_calls_and_then_recovers(transport: &'static str) {
    let job = Job::new(transport, &["a", "b", "c", "late1", "late2", "late3"], json!({"concurrency": 3}));
    job.environment.use_codex(&codex_binary(), &CODEX_RETRIES);
    let (first, retried, late) = (Gate::new(), Gate::new(), Gate::new());
    let model = &job.environment.model;
    model.on("Task late", [Action::answer().after(&late)]);
    model.on("Task c.", [Action::answer().after(&first)]);
    // Codex gives up on the first of these, and retries the second by itself.
    for (task, fault) in [("Task a.", Action::http(429)), ("Task b.", Action::http(429).header("Retry-After", "1"))] {
        model.on(task, [Action::answer().after(&retried)]);
        model.once(task, fault);
    }
    let running = job.start();

    retried.wait_for(2);
    first.open();
    wait_until("the next call is made to wait", || job.count("agent.queued") == 1);
    assert_eq!((job.count("agent.completed"), job.count("agent.started")), (1, 3));

    retried.open();
    late.wait_for(3);
    late.open();
    running.finish().succeeds();
}

fn a_call_that_is_throttled_again_waits_for_the_others(transport: &'static str) {
    let job = Job::new(transport, &["slow", "extra"], json!({"retries": 2}));
    let slow = Gate::new();
    job.environment.model.on("Task slow.", [Action::answer().after(&slow)]);
    job.environment.model.on("Task extra.", [Action::http(429)]);
    let running = job.start();
    wait_until("it is made to wait", || job.count("agent.queued") == 1);
    assert_eq!(job.requests("extra"), 2);

    job.environment.model.on("Task extra.", [Action::answer()]);
    slow.open();

    running.finish().succeeds();
}

fn a_usage_limit_pauses_the_run_once_running_calls_have_finished(transport: &'static str) {
    let job = Job::new(transport, &["slow", "limited", "later"], json!({"concurrency": 2}));
    let (slow, limited) = (Gate::new(), Gate::new());
    let new_year_2100 = 4_102_488_000_u64;
    let limit = Action::http_error(429, json!({"type": "usage_limit_reached", "resets_at": new_year_2100}));
    job.environment.model.on("Task slow.", [Action::answer().after(&slow)]);
    job.environment.model.once("Task limited.", limit.after(&limited));
    let running = job.start();
    slow.wait_for(1);
    limited.open();
    wait_until("the limit is reached", || job.count("agent.failed") == 1);
    slow.open();

    running
        .finish()
        .pauses()
        .assert_output_contains("usage limit")
        .assert_output_contains("2100")
        .assert_output_contains("codex-dw resume");

    let state = job.state();
    assert_eq!((&state["status"], &state["stopReason"]), (&json!("stopped"), &json!("usageLimit")));
    assert_eq!(["slow", "limited", "later"].map(|task| job.requests(task)), [1, 1, 0]);
    job.resume().succeeds();
    assert_eq!(["slow", "limited", "later"].map(|task| job.requests(task)), [1, 2, 1]);
    assert_eq!(job.state()["agentCallsUsed"], 3);
}

fn a_spent_quota_or_an_expired_login_pauses_the_run(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({}));
    for (fault, reason, advice) in [
        (
            Action::http_error(429, json!({"type": "insufficient_quota", "code": "insufficient_quota"})),
            "usageLimit",
            "Quota",
        ),
        (Action::failed_stream("insufficient_quota"), "usageLimit", "Quota"),
        (Action::http(401), "login", "codex login"),
    ] {
        job.environment.model.reset();
        job.environment.model.on("Task a.", [fault]);

        job.run().pauses().assert_output_contains(advice);

        assert_eq!((job.state()["stopReason"].as_str(), job.requests("a")), (Some(reason), 1));
    }
}

fn a_refusal_fails_the_call_at_once_with_its_reason(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"model": "gpt-imagined"}));
    job.environment.use_codex(&codex_binary(), &CODEX_RETRIES);
    let unknown = json!({"code": "model_not_found", "message": "The model `gpt-imagined` does not exist"});
    for (fault, reason) in [
        (Action::http_error(400, json!({"message": "No property may be called `rate limit`"})), "No property may"),
        (Action::http_error(404, unknown), "does not exist"),
        (Action::failed_stream("context_length_exceeded"), "context window"),
        (Action::http_error(403, json!({"message": "Not in your region"})), "Not in your region"),
    ] {
        job.environment.model.reset();
        job.environment.model.on("Task a.", [fault]);

        job.run().fails().assert_output_contains("work/ask.a").assert_output_contains(reason);

        assert!(job.environment.model.requests().iter().all(|request| request.model == "gpt-imagined"));
        assert_eq!((job.count("agent.retry"), job.count("codex.reconnecting")), (0, 0));
        assert_eq!(job.state()["agentCallsUsed"], 0);
    }
}

fn only_the_last_message_of_a_completed_turn_counts(transport: &'static str) {
    let tasks = ["remark", "silent", "remark-only", "cut"];
    let job = Job::new(transport, &tasks, json!({}));
    let (model, early) = (&job.environment.model, json!({"note": "early"}).to_string());
    model.add_rule(|_| Some(Action::reply(json!({"note": "last"}))));
    model.once("Task remark.", Action::shell("true").with_commentary(&early));
    model.once("Task silent.", Action::no_message());
    model.once("Task remark-only.", Action::no_message());
    model.once("Task remark-only.", Action::shell("true").with_commentary(&early));
    model.once("Task cut.", Action::truncated_stream().with_commentary(&early));

    let result = job.run().succeeds().json()["result"].take();

    assert_eq!(result, json!(tasks.map(|_| json!({"note": "last"}))));
}
