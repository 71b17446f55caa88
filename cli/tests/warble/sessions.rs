//! `session`: the seven operations, and provenance.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use dw_test_support::{Action, Gate, Running, Value, json, wait_until};

use crate::shop::{Shop, TOOL_RESULT, find, kinds, of_kind};

fn start(shop: &Shop, flags: &str) -> Running {
    shop.start("session", &format!("{} --step choose {flags}", shop.recommend("turn")))
}

/// Sends every operation at once, and gives the replies.
fn converse(shop: &Shop, flags: &str, operations: &[Value]) -> Vec<Value> {
    let mut session = start(shop, flags);
    operations.iter().for_each(|operation| session.send(&format!("{operation}\n")));
    session.close_input();
    let outcome = session.finish().assert_output_excludes(TOOL_RESULT);
    let replies: Vec<_> = of_kind(&outcome.json_lines(), "reply").into_iter().cloned().collect();
    assert_eq!(replies.len(), operations.len(), "{}{}", outcome.stdout, outcome.stderr);
    outcome.exits(i32::from(replies.iter().any(|reply| reply["ok"] == false)));
    replies
}

fn turn(input: &str) -> Value {
    json!({"op": "turn", "input": input})
}

fn thread_of(reply: &Value) -> &Value {
    assert_eq!(reply["ok"], true, "{reply}");
    &reply["result"]["session"]["threadId"]
}

fn item_types(turn: &Value) -> Vec<&str> {
    turn["items"].as_array().unwrap().iter().map(|item| item["type"].as_str().unwrap()).collect()
}

#[test]
fn a_session_is_resumed_read_and_forked_after_a_restart() {
    let shop = Shop::new();
    shop.script_recommend("turn");
    let opening = json!({"op": "turn", "id": 7, "input": "FIRST", "inputs": {"shelf": "sea"}});
    let first = converse(&shop, "", &[json!({"op": "start"}), opening]);
    assert_eq!(
        (&first[1]["id"], &first[1]["result"]["text"]),
        (&json!(7), &json!(r#"{"book":{"title":"Moby-Dick"}}"#))
    );
    let (thread, first_turn) = (thread_of(&first[0]), &first[1]["result"]["turn"]["turnId"]);

    let fork = json!({"op": "fork", "lastTurnId": first_turn});
    let second = converse(
        &shop,
        "",
        &[json!({"op": "resume", "threadId": thread}), turn("SECOND"), json!({"op": "read"}), fork],
    );
    let request = shop.model.requests_for("SECOND").pop().unwrap();
    assert!(
        request.has_prompt_containing("FIRST")
            && request.has_prompt_containing(r#"{"shelf":"sea"}"#)
            && request.model == "gpt-6.3-astra"
    );
    assert!(
        request.tools.contains(&"mcp__shop.find_books".to_owned()) && !request.tools.concat().contains("list_shelves")
    );
    let turns = second[2]["result"]["turns"].as_array().unwrap();
    assert_eq!(turns.iter().map(item_types).collect::<Vec<_>>(), [["user", "artifact", "assistant"]; 2]);
    assert!(!second[2].to_string().contains("Moby"));
    assert_eq!(&second[3]["result"]["session"]["forkedFromThreadId"], thread);

    let resume = json!({"op": "resume", "threadId": thread_of(&second[3])});
    let third = converse(&shop, "", &[resume, json!({"op": "read"}), turn("THIRD")]);
    assert_eq!(&third[0]["result"]["session"]["forkedFromThreadId"], thread);
    assert_eq!(item_types(&third[1]["result"]["turns"][0]), ["user", "assistant"]);
    let request = shop.model.requests_for("THIRD").pop().unwrap();
    assert!(request.has_prompt_containing("FIRST") && !request.has_prompt_containing("SECOND"));
    assert!(!shop.dedicated_home.join("config.toml").exists());
    shop.assert_no_processes();
}

#[test]
fn a_dispatched_thread_goes_on_only_under_its_own_binding() {
    let shop = Shop::new();
    shop.script_recommend("turn");
    let events = shop.dispatch(&format!("{} --stream-json", shop.recommend("turn"))).succeeds().json_lines();
    let threads: Vec<_> =
        of_kind(&events, "session_started").iter().map(|it| it["session"]["threadId"].clone()).collect();
    let on = |op: &str, thread: &Value| json!({"op": op, "threadId": thread});
    let replies = converse(&shop, "", &[on("resume", &threads[1]), json!({"op": "read"})]);
    assert_eq!(item_types(&replies[1]["result"]["turns"][0]), ["user", "artifact", "assistant"]);

    shop.forbid_codex();
    let refused = |flags: &str, thread: &Value, cause: &str| {
        for reply in converse(&shop, flags, &["resume", "read", "fork"].map(|op| on(op, thread))) {
            assert!(reply["error"].as_str().unwrap().contains(cause), "{reply}");
        }
    };
    refused("", &threads[0], "another step");
    refused("--step-tool choose=list_shelves", &threads[1], "another step");
    refused("", &json!("../stranger"), "no record");
    let folder = shop.dedicated_home.join("warble-session-provenance");
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    for record in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(record.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        fs::set_permissions(record, Permissions::from_mode(0o644)).unwrap();
    }
    refused("", &threads[1], "other users");
    shop.expect_no_codex();
}

#[test]
fn a_running_turn_is_steered_and_interrupted() {
    let (shop, gate, never) = (Shop::new(), Gate::new(), Gate::new());
    shop.script_recommend("turn");
    shop.model.once("FIRST", find("sea").after(&gate));
    shop.model.on("SECOND", [Action::answer().after(&never)]);
    let mut session = start(&shop, "");
    session.send(&format!("{}\n{}\n", json!({"op": "start"}), turn("FIRST")));
    gate.wait_for(1);
    session.send("{\"op\":\"steer\",\"id\":\"steer\",\"input\":\"Shorter, please.\"}\n");
    wait_until("the reply to steer", || session.stdout().contains(r#""id":"steer","ok":true"#));
    gate.open();
    session.send(&format!("{}\n", turn("SECOND")));
    never.wait_for(1);
    session.send("{\"op\":\"interrupt\"}\n");
    session.close_input();
    let events = session.finish().succeeds().json_lines();
    assert!(shop.model.requests().iter().any(|request| request.prompt == "Shorter, please."));
    let statuses: Vec<_> =
        of_kind(&events, "turn_completed").iter().map(|event| event["turn"]["status"].clone()).collect();
    assert_eq!(statuses, ["completed", "interrupted"]);
}

#[test]
fn an_operation_out_of_place_fails_and_the_session_goes_on() {
    let shop = Shop::new();
    shop.script_recommend("turn");
    let (start, steer) = (json!({"op": "start"}), json!({"op": "steer", "input": "x"}));
    let cases = [
        (turn("early"), "no thread is loaded"),
        (json!("start"), "not an operation"),
        (json!({"op": "dance"}), "not an operation"),
        (start.clone(), ""),
        (start, "already loaded"),
        (json!({"op": "read"}), ""),
        (json!({"op": "fork"}), "before its first turn"),
        (steer, "no turn is in progress"),
        (turn(" "), "blank"),
        (turn("at last"), ""),
    ];
    for (reply, (_, error)) in converse(&shop, "", &cases.clone().map(|(operation, _)| operation)).iter().zip(cases) {
        assert!(reply["ok"] == error.is_empty() && reply["error"].as_str().unwrap_or("").contains(error), "{reply}");
    }
    shop.start("session", &shop.recommend("turn"))
        .finish()
        .fails()
        .assert_output_contains("--step must be one of pick_shelf, choose");
}

#[test]
fn a_lost_connection_is_recoverable() {
    let shop = Shop::new();
    shop.script_recommend("turn");
    let mut session = start(&shop, "");
    session.send(&format!("{}\n{}\n", json!({"op": "start"}), turn("FIRST")));
    wait_until("both replies", || session.stdout().matches("\"reply\"").count() == 2);
    shop.kill_codex("app-server");
    wait_until("the disconnect", || session.stdout().contains("transport_disconnect"));
    let started: Value = serde_json::from_str(session.stdout().lines().next().unwrap()).unwrap();
    session.send(&format!(
        "{}\n{}\n",
        json!({"op": "resume", "threadId": started["session"]["threadId"]}),
        turn("SECOND")
    ));
    session.close_input();
    let events = session.finish().succeeds().json_lines();
    assert!(kinds(&events).contains("session_recoverable session_resumed reply turn_started"));
    assert!(shop.model.requests_for("SECOND")[0].has_prompt_containing("FIRST"));
}

#[test]
fn a_turn_is_told_what_a_dispatched_step_is_told() {
    let shop = Shop::new();
    shop.script_recommend("turn");
    shop.dispatch(&shop.recommend("turn")).succeeds();
    let same = json!({"op": "turn", "input": "a sea story", "inputs": {"shelf": "sea"}});
    let replies = converse(&shop, "", &[json!({"op": "start"}), turn(&"long ".repeat(250_000)), same]);
    assert!(replies[1]["error"].as_str().unwrap().contains("Codex takes at most"), "{}", replies[1]);
    let [dispatched, taken] = &shop.asked("recommend.choose")[..] else { panic!("the step was not asked twice") };
    assert_eq!(dispatched.prompt, taken.prompt);
}

#[test]
fn any_text_is_an_answer_but_a_turn_must_use_its_required_tool() {
    let shop = Shop::new();
    shop.model.on("FIRST", [find("sea"), Action::text("Try Moby-Dick!")]);
    shop.model.on("SECOND", [Action::reply(json!({"book": "from memory"}))]);
    let replies = converse(&shop, "", &[json!({"op": "start"}), turn("FIRST"), turn("SECOND"), turn("THIRD")]);
    let outcome = &replies[1]["result"];
    assert_eq!((&outcome["text"], &outcome["turn"]["status"]), (&json!("Try Moby-Dick!"), &json!("completed")));
    assert!(replies[2]["error"].as_str().unwrap().contains("is required"), "{}", replies[2]);
    assert!(replies[3]["error"].as_str().unwrap().contains("no thread is loaded"), "{}", replies[3]);
}

#[test]
fn a_resumed_thread_that_tries_a_forbidden_tool_is_stopped() {
    let shop = Shop::new();
    shop.script_recommend("turn");
    let started = converse(&shop, "", &[json!({"op": "start"}), turn("FIRST")]);
    let resume = json!({"op": "resume", "threadId": thread_of(&started[0])});
    for (attempt, name) in crate::isolation::forbidden() {
        shop.model.on("AGAIN", [attempt, find("sea"), Action::reply(json!({"book": "B"}))]);
        let error = converse(&shop, "", &[resume.clone(), turn("AGAIN")])[1]["error"].to_string();
        assert!(error.contains("isolation violation") && error.contains(name), "{error}");
    }
    shop.model.on("LAST", [find("sea"), Action::reply(json!({"book": "B"}))]);
    assert_eq!(converse(&shop, "", &[resume, turn("LAST")])[1]["ok"], true);
}
