//! Components that call one another.

use dw_test_support::{Action, Gate, Signal, Value, json};

use crate::shop::{Shop, TOOL_RESULT, find, keys, of_kind};

pub const COMPOSED: &str = "--transport orchestrate --component window --component-bindings bindings.json";

pub fn ask(request: &str) -> Action {
    Action::tool("warble_components.recommend", json!({"request": request}))
}

pub fn display() -> Action {
    Action::reply(
        json!({"display": {"verified": true, "blocks": [{"type": "card", "title": "T", "author": "A", "blurb": null}]}}),
    )
}

fn shop_with(limits: Value) -> Shop {
    let shop = Shop::new();
    shop.edit("bindings.json", |bindings| bindings["limits"] = limits);
    shop.script_recommend("composed");
    shop
}

/// Has the entry make these calls, and gives what it was told of each, and the events of those that ended.
fn call(shop: &Shop, calls: impl IntoIterator<Item = Action>) -> (Vec<Value>, Vec<Value>) {
    shop.on("window.arrange", calls.into_iter().chain([display()]));
    let mut events = shop.dispatch(&format!("{COMPOSED} --stream-json")).succeeds().json_lines();
    events.retain(|event| event["t"] == "component_call" && event["status"] != "running");
    (replies(shop, "window.arrange"), events)
}

fn replies(shop: &Shop, step: &str) -> Vec<Value> {
    let outputs = shop.model.requests_for(step).pop().unwrap().tool_outputs;
    outputs.iter().map(|output| serde_json::from_str(output).unwrap_or_else(|_| json!(output))).collect()
}

/// Puts a copy of `window` between the entry and `recommend`.
fn add_a_level(shop: &Shop) {
    shop.edit("ir.json", |ir| {
        let mut corner = ir["components"][2].clone();
        (corner["id"], corner["entrypoint"]) = (json!("corner"), json!(false));
        ir["components"][2]["llm_calls"][0]["component_calls"][0]["component"] = json!("corner");
        ir["components"].as_array_mut().unwrap().push(corner);
    });
    shop.edit("bindings.json", |bindings| bindings["components"]["corner"] = bindings["components"]["window"].clone());
    shop.on("corner.arrange", [ask("from the corner"), display()]);
}

#[test]
fn two_levels_run_and_leave_nothing_behind() {
    let shop = shop_with(json!({}));
    add_a_level(&shop);
    shop.on(
        "window.arrange",
        [Action::tool("warble_components.recommend", json!({"request": "left", "input": {"n": 1}})), display()],
    );
    let events =
        shop.dispatch(&format!("{COMPOSED} --stream-json")).succeeds().assert_output_excludes(TOOL_RESULT).json_lines();

    let calls = of_kind(&events, "component_call");
    let fields = "t callId parentCallId caller step alias callee depth attempt status requestBytes resultBytes steps";
    assert_eq!(keys(calls[0]), fields);
    let summary = |call: &&Value| {
        ["caller", "step", "callee", "depth", "attempt", "status", "steps"]
            .map(|key| call[key].to_string())
            .join(" ")
            .replace('"', "")
    };
    let expected = [
        "window arrange corner 1 1 running 0",
        "corner arrange recommend 2 2 running 0",
        "corner arrange recommend 2 2 ok 2",
        "window arrange corner 1 1 ok 1",
    ];
    assert_eq!(calls.iter().map(summary).collect::<Vec<_>>(), expected);
    assert_eq!((&calls[0]["parentCallId"], &calls[1]["parentCallId"]), (&Value::Null, &calls[0]["callId"]));
    assert_eq!(calls[0]["requestBytes"], r#"{"request":"left","input":{"n":1}}"#.len());
    assert!(
        events[4]["text"].as_str().unwrap().starts_with(r#"{"verified":true,"#),
        "the entry's value is not normalised"
    );

    assert_eq!(
        replies(&shop, "corner.arrange"),
        [json!({"status": "ok", "output": {"kind": "value", "value": {"title": "Moby-Dick"}}})]
    );
    let output = json!({"kind": "render", "blocks": [{"type": "card", "title": "T", "author": "A"}]});
    assert_eq!(
        replies(&shop, "window.arrange"),
        [json!({"status": "ok", "output": output, "provenance": {"verified": true}})]
    );

    let callee = shop.asked("recommend.choose").remove(0);
    assert!(
        callee.prompt.contains(r#"{"request":"from the corner","input":{}}"#)
            && callee.prompt.contains("at least one copy")
    );
    assert!(!callee.prompt.contains("a sea story") && !callee.prompt.contains("room for two"));
    assert!(callee.tools.iter().all(|tool| !tool.contains("warble_components")));
    assert_eq!([shop.files_holding(TOOL_RESULT), shop.files_holding("from the corner")].concat(), [""; 0]);
    shop.assert_no_processes();
}

#[test]
fn a_waiting_caller_holds_no_slot() {
    // Five callers wait above the last callee, and a budget this small comes with four slots.
    let shop = shop_with(json!({"maxSteps": 7}));
    shop.edit("ir.json", |ir| {
        for level in 0..4 {
            let mut link = ir["components"][2].clone();
            link["id"] = json!(format!("link{level}"));
            ir["components"][2]["llm_calls"][0]["component_calls"][0]["component"] = link["id"].clone();
            shop.edit("bindings.json", |it| {
                it["components"][format!("link{level}")] = it["components"]["window"].clone()
            });
            shop.on(&format!("link{level}.arrange"), [ask("on"), display()]);
            ir["components"].as_array_mut().unwrap().push(link);
        }
    });
    let (_, ended) = call(&shop, [ask("down")]);
    assert_eq!((&ended[0]["depth"], &ended[0]["status"]), (&json!(5), &json!("ok")));
}

#[test]
fn a_callees_failure_is_a_fixed_reply() {
    let shop = shop_with(json!({}));
    let gave_up = |key: &str| Action::reply(json!({key: {"status": "error", "message": "PRIVATE"}}));
    for (choose, repair, status, code) in [
        (gave_up("book"), Some(gave_up("second_book")), "error", "callee_failed"),
        (Action::text("PRIVATE"), Some(Action::text("PRIVATE")), "error", "invalid_result"),
        (Action::reply(json!({"book": {"status": "refused", "why": "PRIVATE"}})), None, "refused", "callee_refused"),
        (Action::reply(json!({"book": "PRIVATE, with no tool"})), Some(Action::http(400)), "error", "callee_failed"),
        (Action::truncated_stream(), Some(Action::truncated_stream()), "error", "transient_transport"),
    ] {
        shop.model.reset();
        shop.script_recommend("composed");
        shop.on("recommend.choose", [choose]);
        shop.on("recommend.choose_again", [find("sea")].into_iter().chain(repair.clone()));
        let (replies, ended) = call(&shop, [ask("one")]);
        assert_eq!([&replies[0]["status"], &ended[0]["status"], &replies[0]["code"]], [status, status, code]);
        assert_eq!(replies[0]["retryable"] == true, code == "transient_transport");
        assert!(!replies[0].to_string().contains("PRIVATE"));
        assert_eq!(shop.asked("recommend.choose_again").len(), usize::from(repair.is_some()), "{code}");
    }
}

#[test]
fn a_callee_repairs_itself() {
    let shop = shop_with(json!({}));
    let reply = |book| Action::reply(json!({"book": book}));
    for choose in [reply(json!({"ok": false})), reply(json!("without its tool")), Action::http(400)] {
        shop.on("recommend.choose", [choose]);
        let (replies, ended) = call(&shop, [ask("one")]);
        assert_eq!((&replies[0]["output"]["value"]["title"], &ended[0]["steps"]), (&json!("The Moonstone"), &json!(3)));
    }
}

#[test]
fn after_codex_dies_the_entry_is_repaired_but_not_a_callee_that_nobody_waits_for() {
    let (shop, never) = (shop_with(json!({})), Gate::new());
    shop.edit_component("window", |window| {
        let mut again = window["llm_calls"][0].clone();
        (again["name"], again["conditional"]) = (json!("again"), json!(true));
        again["when"] = json!({"guard": "on_failure", "target": "arrange"});
        window["llm_calls"].as_array_mut().unwrap().push(again);
    });
    shop.on("recommend.choose", [Action::answer().after(&never)]);
    shop.on("window.arrange", [ask("one")]);
    shop.on("window.again", [display()]);
    let running = shop.start("dispatch", &format!("{COMPOSED} --stream-json"));
    never.wait_for(1);
    shop.kill_codex("app-server");
    assert_eq!(running.finish().succeeds().json_lines()[1]["status"], "late_discarded");
    assert!(shop.asked("recommend.choose_again").is_empty());
    shop.assert_no_processes();
}

#[test]
fn a_bad_request_uses_no_attempt() {
    let shop = shop_with(json!({"maxAttempts": 1, "maxRequestBytes": 40}));
    let with = |arguments| Action::tool("warble_components.recommend", arguments);
    let bad = [
        ask(" "),
        with(json!({"request": "x", "input": 1})),
        with(json!({"request": "x", "y": 1})),
        ask(&"é".repeat(8)),
    ];
    let (replies, ended) = call(&shop, bad.into_iter().chain([ask("fourteen bytes"), ask("two")]));
    let codes: Vec<_> = replies.iter().map(|reply| reply["code"].as_str().unwrap_or("ok")).collect();
    assert_eq!(codes, [["invalid_request"; 4].as_slice(), &["ok", "budget_exhausted"]].concat());
    assert_eq!(ended.len(), 1);
}

#[test]
fn steps_and_results_are_limited() {
    for (limits, code, steps) in [
        (json!({"maxSteps": 1}), "budget_exhausted", None),
        (json!({"maxSteps": 2}), "budget_exhausted", Some(1)),
        (json!({"maxStepsPerChild": 1}), "budget_exhausted", Some(1)),
        (json!({"maxResultBytes": 120}), "invalid_result", Some(2)),
    ] {
        let shop = shop_with(limits);
        shop.on("recommend.choose", [find("sea"), Action::reply(json!({"book": "x".repeat(100)}))]);
        let (replies, ended) = call(&shop, [ask("one")]);
        assert_eq!(
            (replies[0]["code"].as_str(), ended.first().and_then(|it| it["steps"].as_u64())),
            (Some(code), steps)
        );
    }
}

#[test]
fn depth_is_limited() {
    let shop = shop_with(json!({"maxDepth": 1}));
    add_a_level(&shop);
    assert_eq!(call(&shop, [ask("one")]).1.len(), 1);
    assert_eq!(replies(&shop, "corner.arrange")[0]["code"], "budget_exhausted");
}

#[test]
fn the_entrys_failure_has_a_code() {
    let shop = shop_with(json!({"maxResultBytes": 200}));
    for (action, code) in [
        (Action::reply(json!({"display": {"blocks": [], "verified": true}})), "invalid_result"),
        (display().with_commentary("x".repeat(201)), "invalid_result"),
        (Action::reply(json!({"display": {"status": "refused"}})), "callee_failed"),
    ] {
        shop.on("window.arrange", [action]);
        shop.dispatch(COMPOSED).fails().assert_output_contains(&format!("error: component invocation {code}"));
    }
}

#[test]
fn a_callees_violation_ends_the_run() {
    let shop = shop_with(json!({}));
    shop.edit("bindings.json", |bindings| bindings["components"]["recommend"]["models"]["cheap"] = json!("gpt-5.5"));
    shop.on("recommend.pick_shelf", [Action::tool("list_mcp_resources", json!({"server": "shop"}))]);
    shop.on("window.arrange", [ask("one"), display()]);
    shop.dispatch(COMPOSED)
        .fails()
        .assert_output_contains("component invocation unauthorized_call")
        .assert_output_contains("isolation violation");
    assert_eq!(shop.model.requests_for("window.arrange").len(), 1);
    shop.assert_no_processes();
}

#[test]
fn a_signal_or_the_deadline_cancels_every_level() {
    let (shop, never) = (shop_with(json!({})), Gate::new());
    shop.on("recommend.choose", [Action::answer().after(&never)]);
    shop.on("window.arrange", [ask("one"), display()]);
    let running = shop.start("dispatch", &format!("{COMPOSED} --stream-json"));
    never.wait_for(1);
    running.signal(Signal::TERM);
    let events = running.finish().fails().assert_output_contains("component invocation cancelled").json_lines();
    assert_eq!(events.last().unwrap()["status"], "late_discarded");
    shop.assert_no_processes();

    shop.edit("bindings.json", |bindings| bindings["limits"]["timeoutMs"] = json!(1500));
    shop.dispatch(COMPOSED)
        .fails()
        .assert_output_contains("component invocation cancelled")
        .assert_output_contains("timed out");
    shop.assert_no_processes();
}
