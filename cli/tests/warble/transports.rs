//! A dispatch on each transport: prompts, final text, events, repair and rendering.

use dw_test_support::{Action, Gate, Signal, Value, json, wait_until};

use crate::shop::{Shop, TOOL_RESULT, TRANSPORTS, answer, find, keys, kinds, of_kind};

fn stream(transport: &str) -> Vec<Value> {
    let shop = Shop::new();
    shop.script_recommend(transport);
    let outcome = shop.dispatch(&format!("{} --stream-json", shop.recommend(transport)));
    outcome.succeeds().assert_output_excludes(TOOL_RESULT).json_lines()
}

#[test]
fn steps_get_their_model_the_brief_the_request_and_only_what_they_consume() {
    for transport in TRANSPORTS {
        let shop = Shop::new();
        shop.script_recommend(transport);
        let text =
            if transport == "orchestrate" { r#"{"title":"Moby-Dick"}"# } else { r#"{"book":{"title":"Moby-Dick"}}"# };
        assert_eq!(shop.dispatch(&shop.recommend(transport)).succeeds().stdout, format!("{text}\n"));

        let (first, second) = (shop.asked("recommend.pick_shelf").remove(0), shop.asked("recommend.choose").remove(0));
        assert_eq!((first.model.as_str(), second.model.as_str()), ("gpt-5.6-luna", "gpt-6.3-astra"));
        assert_ne!(first.thread, second.thread);
        assert!(
            second.prompt.contains("a sea story") && second.prompt.contains(r#"{"shelf":"sea"}"#),
            "{}",
            second.prompt
        );
        assert!(second.prompt.contains("shop.find_books, called as mcp__shop__find_books"));
        assert!(!second.body.to_string().contains("List the shelves"));
        let told = if transport == "orchestrate" { second.instructions() } else { second.prompt };
        assert!(told.contains("You work in a small bookshop."), "{transport}");
        assert!(shop.model.tool_output("recommend.choose").contains(TOOL_RESULT));
        assert!(shop.asked("recommend.choose_again").is_empty());
        assert!(shop.runs().is_empty());
        let threads = shop.dedicated_home.join("sessions");
        assert!(shop.files_holding(TOOL_RESULT).iter().all(|file| file.starts_with(threads.to_str().unwrap())));
        shop.assert_no_processes();
    }
}

#[test]
fn exec_keeps_the_last_message_verbatim_and_nothing_on_disk() {
    let shop = Shop::new();
    shop.script_recommend("exec");
    shop.on("recommend.choose", [find("sea").with_commentary("Let me look."), Action::text("{ \"book\": 1.50 }")]);
    assert_eq!(shop.dispatch(&shop.recommend("exec")).succeeds().stdout, "{ \"book\": 1.50 }\n");
    assert_eq!(shop.files_holding(TOOL_RESULT), [""; 0]);
}

#[test]
fn exec_streams_steps() {
    let events = stream("exec");
    assert_eq!(kinds(&events), ["step_start tool_call tool_result answer step_finish"; 2].join(" "));
    assert_eq!(events[0].to_string(), r#"{"t":"step_start","id":"pick_shelf","name":"pick_shelf"}"#);
    assert_eq!(events[1], json!({"t": "tool_call", "id": events[2]["id"], "name": "shop.list_shelves"}));
    assert_eq!(events[9].to_string(), r#"{"t":"step_finish","id":"choose","ok":true}"#);
}

#[test]
fn turn_streams_a_session_for_each_step() {
    let events = stream("turn");
    let step =
        "session_started turn_started step_start tool_call artifact tool_result answer step_finish turn_completed";
    assert_eq!(kinds(&events), [step; 2].join(" "));
    assert_eq!(keys(&events[0]["session"]), "version target threadId forkedFromThreadId");
    assert_eq!(keys(&events[2]), "threadId turnId t id name");
    assert_eq!(keys(&events[4]["reference"]), "version kind threadId turnId itemId server tool ok");
    let turn =
        json!({"threadId": events[0]["session"]["threadId"], "turnId": events[2]["turnId"], "status": "completed"});
    assert_eq!(events[8]["turn"], turn);
}

#[test]
fn orchestrate_streams_agents_under_one_parent() {
    let events = stream("orchestrate");
    let agents = ["agent_started artifact step_finished"; 2].join(" ");
    assert_eq!(kinds(&events), format!("session_started turn_started {agents} turn_completed answer"));
    assert_eq!(keys(&events[5]), "t parentThreadId parentTurnId step agentRole agentThreadId model");
    assert_eq!((&events[5]["agentRole"], &events[5]["model"]), (&json!("warble_choose"), &json!("gpt-6.3-astra")));
    assert_eq!(events[5]["parentTurnId"], events[1]["turn"]["turnId"]);
    let reference = "version kind parentThreadId parentTurnId agentThreadId step agentRole itemId server tool ok";
    assert_eq!(keys(&events[6]["reference"]), reference);
    assert_eq!(events[9]["text"], r#"{"title":"Moby-Dick"}"#);
}

#[test]
fn a_bad_answer_goes_to_the_repair_which_is_told_why() {
    for transport in TRANSPORTS {
        let shop = Shop::new();
        shop.script_recommend(transport);
        shop.on("recommend.choose", [find("sea"), Action::text("Try Moby-Dick!")]);
        shop.dispatch(&shop.recommend(transport)).succeeds().assert_output_contains("The Moonstone");
        assert_eq!(shop.asked("recommend.choose").len(), 1);
        let repair = shop.asked("recommend.choose_again").remove(0).prompt;
        assert!(repair.contains("the answer is not JSON") && repair.contains(r#"{"shelf":"sea"}"#), "{repair}");
    }
}

#[test]
fn a_step_that_reports_failure_hands_its_value_to_the_repair() {
    let shop = Shop::new();
    shop.script_recommend("orchestrate");
    let failed = json!({"warble_step": "choose", "produces": "book", "ok": false, "value": "tried poetry", "error": "no such shelf"});
    shop.on("recommend.choose", [find("poetry"), Action::reply(failed)]);
    let events = shop.dispatch(&format!("{} --stream-json", shop.recommend("orchestrate"))).succeeds().json_lines();
    let finished: Vec<_> = of_kind(&events, "step_finished").into_iter().map(|event| event["ok"].clone()).collect();
    assert_eq!(finished, [true, false, true]);
    assert_eq!(of_kind(&events, "artifact")[1]["reference"]["ok"], false);
    let repair = shop.asked("recommend.choose_again").remove(0).prompt;
    assert!(
        repair.contains("no such shelf") && repair.contains(r#"{"shelf":"sea","book":"tried poetry"}"#),
        "{repair}"
    );
}

#[test]
fn a_gated_result_may_have_any_shape_but_may_not_be_unverified() {
    let shop = Shop::new();
    shop.edit_component("recommend", |component| {
        component["guardrails"].as_array_mut().unwrap().push(json!({"name": "deterministic_gate", "locked": true}));
    });
    shop.script_recommend("orchestrate");
    shop.on("recommend.choose", [find("sea"), answer("orchestrate", "choose", "book", json!({"verified": false}))]);
    shop.on("recommend.choose_again", [answer("orchestrate", "choose_again", "second_book", json!([1, "two"]))]);
    assert_eq!(shop.dispatch(&shop.recommend("orchestrate")).succeeds().stdout, "[1,\"two\"]\n");
}

#[test]
fn later_steps_run_before_the_repair_of_an_early_one() {
    let shop = Shop::new();
    shop.edit_component("recommend", |component| component["llm_calls"][2]["when"]["target"] = json!("pick_shelf"));
    shop.script_recommend("turn");
    shop.on("recommend.pick_shelf", [Action::reply(json!({"shelf": null}))]);
    shop.dispatch(&shop.recommend("turn")).succeeds().assert_output_contains("second_book");
    assert!(shop.asked("recommend.choose")[0].prompt.contains("Input (JSON):\n{}"));
    assert!(shop.asked("recommend.choose_again")[0].prompt.contains(r#"{"book":{"title":"Moby-Dick"}}"#));
}

#[test]
fn nothing_else_is_repaired_and_a_repair_runs_once() {
    let shop = Shop::new();
    let flags = format!("{} --stream-json", shop.recommend("exec"));
    let bad = || Action::reply(json!({"book": "x", "spare": 1}));
    for (step, actions, fault) in [
        ("pick_shelf", vec![bad()], "does not fit"),
        ("choose", vec![answer("exec", "choose", "book", json!("from memory"))], "is required"),
        ("choose", vec![bad()], r#""id":"choose","ok":false"#),
        ("choose", vec![find("poetry"), answer("exec", "choose", "book", json!("x"))], "allowlisted MCP tool failed"),
        ("choose", vec![Action::http(400)], r#""ok":false,"detail":"codex turn failed""#),
    ] {
        shop.script_recommend("exec");
        shop.on(&format!("recommend.{step}"), actions);
        shop.dispatch(&flags)
            .fails()
            .assert_output_contains(fault)
            .assert_output_contains(&format!("error: {step}/"))
            .assert_output_excludes("there is no shelf");
        assert!(shop.asked("recommend.choose_again").is_empty());
    }
    shop.on("recommend.choose", [find("sea"), bad()]);
    shop.on("recommend.choose_again", [bad()]);
    shop.dispatch(&flags).fails().assert_output_contains("error: choose_again/");
    assert_eq!(shop.asked("recommend.choose_again").len(), 1);
}

#[test]
fn a_turn_without_its_required_tool_does_not_look_successful() {
    let shop = Shop::new();
    shop.script_recommend("turn");
    shop.on("recommend.choose", [answer("turn", "choose", "book", json!("from memory"))]);
    let outcome = shop
        .dispatch(&format!("{} --stream-json", shop.recommend("turn")))
        .fails()
        .assert_output_contains("is required");
    assert!(kinds(&outcome.json_lines()).ends_with("step_start answer session_failed"));
}

#[test]
fn on_exec_the_backend_is_given_the_shape_of_the_answer() {
    let shop = Shop::new();
    let outcome = shop.dispatch(&shop.recommend("exec").replace("--require-tool choose", "")).succeeds();
    assert!(outcome.json()["book"].is_string());
}

#[test]
fn a_borrowed_action_is_named_to_the_model_and_needs_a_tool() {
    let shop = Shop::new();
    shop.edit_component("recommend", |component| component["borrowed_actions"] = json!(["reserve"]));
    let bare = "--transport exec --component recommend --server-command server";
    shop.cli(&format!("manifest ir.json {bare}")).succeeds();
    shop.dispatch(bare).fails().assert_output_contains("borrows the action `reserve`");
    shop.script_recommend("exec");
    assert_eq!(shop.dispatch(&shop.recommend("exec")).succeeds().stderr, "");
    assert!(shop.asked("recommend.choose")[0].prompt.contains("The action reserve"));
}

#[test]
fn a_render_is_normalised_or_degrades() {
    let shop = Shop::new();
    let flags = format!("{} --stream-json", shop.lone_window());
    let render = |value: Value| {
        shop.on("window.arrange", [answer("orchestrate", "arrange", "display", value)]);
        shop.dispatch(&flags).succeeds().json_lines()
    };
    let card = json!({"type": "card", "title": "T", "author": "A", "blurb": null});
    let events = render(json!({"verified": true, "summary": "S", "blocks": [card, card]}));
    assert!(kinds(&events).ends_with("step_finished render_artifact turn_completed answer"));
    let reference = &events[4]["reference"];
    assert_eq!((&reference["blockTypes"], &reference["step"]), (&json!(["card", "card"]), &json!("arrange")));
    let card = r#"{"type":"card","title":"T","author":"A"}"#;
    assert_eq!(events[6]["text"], format!(r#"{{"blocks":[{card},{card}],"summary":"S","verified":true}}"#));

    let untitled = json!({"verified": true, "blocks": [{"type": "card", "author": "A", "blurb": null}]});
    let events = render(untitled.clone());
    assert!(kinds(&events).ends_with("step_finished render_degraded turn_completed answer"));
    assert_eq!(events[4]["reason"], "invalid_render_envelope");
    assert_eq!(events[6]["text"], untitled.to_string());
}

#[test]
fn the_context_reaches_the_model() {
    let shop = Shop::new();
    shop.on("survey.take_stock", [Action::reply(json!({"sold_out": []}))]);
    shop.dispatch("--transport turn --component survey --server-command server --context context.json").succeeds();
    assert!(shop.asked("survey.take_stock")[0].prompt.contains(r#"{"context_version":2,"#));
}

#[test]
fn a_deadline_ends_the_run_and_its_processes() {
    for transport in TRANSPORTS {
        let (shop, never) = (Shop::new(), Gate::new());
        shop.on("recommend.pick_shelf", [Action::answer().after(&never)]);
        let outcome = shop.dispatch(&format!("{} --timeout 1500 --stream-json", shop.recommend(transport)));
        let events = outcome.fails().assert_output_contains("timed out").json_lines();
        // On a slow machine the deadline may pass before Codex has started.
        assert!(
            transport == "exec" || events.last().is_none_or(|event| event["reason"] == "turn_timeout"),
            "{events:?}"
        );
        shop.assert_no_processes();
    }
}

#[test]
fn events_are_live_and_ctrl_c_leaves_nothing_behind() {
    for transport in TRANSPORTS {
        let (shop, never) = (Shop::new(), Gate::new());
        shop.script_recommend(transport);
        shop.on("recommend.choose", [Action::answer().after(&never)]);
        let temporary = shop.write(shop.root.join("scratch/kept"), "").with_file_name("");
        let mut command = shop.command_for("dispatch", &format!("{} --stream-json", shop.recommend(transport)));
        let running = dw_test_support::Running::start(command.env("TMPDIR", &temporary));
        never.wait_for(1);
        wait_until("the first step's events", || running.stdout().contains("step_finish"));
        running.signal(Signal::INT);
        let outcome = running.finish().fails().assert_output_contains("error: ");
        assert_eq!(outcome.stdout.contains("turn_cancelled"), transport == "orchestrate");
        shop.assert_no_processes();
        assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 1);
    }
}

#[test]
fn a_server_that_cannot_start_is_named() {
    for transport in TRANSPORTS {
        let shop = Shop::new();
        let mut command = shop.command_for("dispatch", &format!("{} --server-command gone", shop.recommend(transport)));
        shop.run(command.env("RUST_BACKTRACE", "1")).fails().assert_output_contains("shop: No such file");
        assert!(shop.model.requests().is_empty());
    }
}

#[test]
fn a_crash_is_told_from_a_failed_turn() {
    for transport in ["turn", "orchestrate"] {
        let (shop, never) = (Shop::new(), Gate::new());
        let flags = format!("{} --stream-json", shop.recommend(transport));
        shop.on("recommend.pick_shelf", [Action::truncated_stream()]);
        assert_eq!(shop.dispatch(&flags).fails().json_lines().last().unwrap()["turn"]["status"], "failed");

        shop.on("recommend.pick_shelf", [Action::answer().after(&never)]);
        let running = shop.start("dispatch", &flags);
        never.wait_for(1);
        shop.kill_codex("app-server");
        assert_eq!(running.finish().fails().json_lines().last().unwrap()["reason"], "app_server_crash");
        shop.assert_no_processes();
    }
}

#[test]
fn an_answer_with_crlf_line_ends_is_printed_as_json() {
    let shop = Shop::new();
    shop.script_recommend("exec");
    let answer = "{\r\n\"book\": {\"title\": \"a\\r\\nb\"}\r\n}";
    shop.on("recommend.choose", [find("sea"), Action::text(answer)]);

    let printed = shop.dispatch(&shop.recommend("exec")).succeeds().json();

    assert_eq!(printed, json!({"book": {"title": "a\r\nb"}}));
}
