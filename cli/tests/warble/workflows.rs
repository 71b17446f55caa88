//! Warble IR as a workflow of `codex-dw`.

use dw_test_support::{Action, Outcome, Value, json};

use crate::composition::{COMPOSED, ask, display};
use crate::shop::{Shop, TOOL_RESULT, VOUCH, shipped};

const CHAIN: &str = r#"
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: {name: chain, description: The two steps of recommend}
argsSchema: {type: object, properties: {request: {type: string}}, required: [request]}
phases:
  - id: pick_shelf
    type: agent
    agent:
      id: pick_shelf
      model: gpt-5.6-luna
      prompt: "Step: recommend.pick_shelf. {{args.request | text}}"
      outputSchema: {type: object, properties: {shelf: {type: string}}, required: [shelf]}
  - id: choose
    type: agent
    agent:
      id: choose
      model: gpt-6.3-astra
      prompt: "Step: recommend.choose. {{args.request | text}} {{outputs.pick_shelf}}"
      outputSchema: {type: object, properties: {book: {type: string}}, required: [book]}
"#;

#[track_caller]
fn dw(shop: &Shop, line: &str) -> Outcome {
    shop.dw(line.split_whitespace())
}

#[test]
fn a_chain_makes_the_same_calls_in_yaml_and_in_warble_ir() {
    let calls = |workflow: &dyn Fn(&Shop) -> String| {
        let shop = Shop::new();
        shop.on("recommend.pick_shelf", [Action::reply(json!({"shelf": "sea"}))]);
        shop.on("recommend.choose", [Action::reply(json!({"book": "Moby-Dick"}))]);
        dw(&shop, &format!("run {} --arg request=whales", workflow(&shop)))
            .succeeds()
            .assert_output_contains("Moby-Dick");
        let seen = |request: dw_test_support::Request| {
            (
                request.has_prompt_containing("whales"),
                request.has_prompt_containing(r#"{"shelf":"sea"}"#),
                request.model,
            )
        };
        let of_calls = shop.last_run().events().into_iter().filter(|event| event["callId"].is_string());
        let journal: Vec<_> = of_calls.map(|event| format!("{} {}", event["callId"], event["type"])).collect();
        (shop.model.requests().into_iter().map(seen).collect::<Vec<_>>(), journal)
    };
    let yaml = calls(&|shop| shop.write("chain.yaml", CHAIN).display().to_string());
    let warble = calls(&|shop| format!("ir.json {}", shop.recommend("turn").replace("--require-tool choose", "")));
    assert_eq!(yaml.0, [(true, false, "gpt-5.6-luna".to_owned()), (true, true, "gpt-6.3-astra".to_owned())]);
    assert_eq!(yaml, warble);
}

#[test]
fn validate_plan_and_a_dry_run_take_the_binding_flags() {
    let shop = Shop::new();
    shop.forbid_codex();
    for flags in [shop.recommend("exec"), shop.recommend("orchestrate"), COMPOSED.to_owned()] {
        let verdict = dw(&shop, &format!("validate ir.json {flags} --deny-warnings")).succeeds().json();
        assert_eq!(verdict["kind"], "warble");
        dw(&shop, &format!("plan ir.json {flags}")).succeeds().assert_output_contains("gpt-6.3-astra");
        dw(&shop, &format!("run ir.json {flags} --arg request=x --dry-run")).succeeds();
    }
    dw(&shop, &format!("run ir.json {COMPOSED}")).fails().assert_output_contains("request");
    dw(&shop, "validate ir.json").fails().assert_output_contains("--server-command");
    shop.write("chain.yaml", CHAIN);
    dw(&shop, "validate chain.yaml --model other").fails().assert_output_contains("not Warble IR");
    shop.expect_no_codex();
}

#[test]
fn a_run_is_resumed_as_it_was_bound() {
    let shop = Shop::new();
    shop.script_recommend("turn");
    shop.model.once(": recommend.choose. ", Action::http(400));
    dw(&shop, &format!("run ir.json {} --arg request=whales", shop.recommend("turn"))).fails();
    std::fs::remove_file(shop.path("ir.json")).unwrap();
    let report = dw(&shop, &format!("resume {} --json", shop.last_run().id)).succeeds().json();
    assert_eq!(report["result"], json!({"title": "Moby-Dick"}));
    assert_eq!((shop.asked("recommend.pick_shelf").len(), shop.asked("recommend.choose").len()), (1, 2));
    assert_eq!(shop.files_holding(TOOL_RESULT), [""; 0]);
}

#[test]
fn a_resume_does_not_pay_again_for_a_step_that_went_to_its_repair() {
    let shop = Shop::new();
    shop.script_recommend("orchestrate");
    let failed = json!({"warble_step": "choose", "produces": "book", "ok": false, "value": "poetry", "error": "none"});
    shop.on("recommend.choose", [Action::reply(failed)]);
    shop.model.once(": recommend.choose_again. ", Action::http(400));
    dw(&shop, &format!("run ir.json {} --arg request=whales", shop.recommend("orchestrate"))).fails();
    let resume = |flags: &str| {
        dw(&shop, &format!("resume {} {flags}", shop.last_run().id)).succeeds().assert_output_contains("The Moonstone");
        ["choose", "choose_again"].map(|step| shop.asked(&format!("recommend.{step}")).len())
    };
    assert_eq!([resume(""), resume(""), resume("--rerun choose")], [[1, 2], [1, 2], [2, 2]]);
    let repairs = shop.asked("recommend.choose_again");
    assert_eq!(repairs[0].prompt, repairs[1].prompt);
}

#[test]
fn a_stored_run_keeps_nothing_of_a_callee_or_of_the_users_servers() {
    let shop = Shop::new();
    let theirs = json!(shop.mcp_server()[1..]);
    shop.configure_codex(&format!("[mcp_servers.theirs]\ncommand = \"/usr/bin/env\"\nargs = {theirs}"));
    shop.script_recommend("composed");
    shop.on("window.arrange", [ask("CALLEE REQUEST"), display()]);
    dw(&shop, &format!("run ir.json {COMPOSED} --arg request=sea")).succeeds();
    assert!(shop.model.tool_output("window.arrange").contains("Moby-Dick"));
    assert!(shop.model.requests().iter().all(|request| !request.tools.concat().contains("theirs")));
    for text in ["CALLEE REQUEST", "Moby-Dick", TOOL_RESULT] {
        assert_eq!(shop.files_holding(text), [""; 0], "{text}");
    }
    let run = shop.last_run();
    let is_call = |event: &&Value| event["type"] == "component.call";
    assert_eq!((run.events().iter().filter(is_call).count(), &run.state()["agentCallsUsed"]), (2, &json!(3)));
}

#[test]
fn a_server_is_never_merged_with_the_users_of_the_same_name() {
    let shop = Shop::new();
    shop.configure_codex("[mcp_servers.shop]\ncommand = \"theirs\"\ndisabled_tools = [\"find_books\"]");
    dw(&shop, &format!("run ir.json {} --arg request=sea", shop.recommend("turn")))
        .fails()
        .assert_output_contains("--server");
    assert!(shop.model.requests().is_empty());
}

#[test]
fn the_examples_commands_work_as_written() {
    let shop = Shop::new();
    std::fs::create_dir(shop.home.join(".codex-warble")).unwrap();
    shop.on("recommend.pick_shelf", [Action::reply(json!({"shelf": "sea"}))]);
    shop.on(
        "recommend.choose",
        [Action::mcp("setup", "find_books", json!({"shelf": "sea"})), Action::reply(json!({"book": "B"}))],
    );
    shop.on("survey.take_stock", [Action::reply(json!({"sold_out": []}))]);
    shop.on("window.arrange", [display()]);
    let readme = std::fs::read_to_string(shipped("examples/warble/README.md")).unwrap();
    let blocks: Vec<_> =
        readme.split("```sh\n").filter_map(|rest| rest.split_once("```")).map(|(block, _)| block).collect();
    let commands = blocks[1..].concat();
    let outcome = shop.run(shop.command("sh", ["-ec", &commands]).current_dir(shipped("examples/warble")));
    outcome
        .succeeds()
        .assert_output_contains(r#"{"book":"B"}"#)
        .assert_output_contains("sold_out")
        .assert_output_contains("\"blocks\"")
        .assert_output_contains("may call");
    assert!(shop.model.tool_output("recommend.choose").contains(TOOL_RESULT));
}

#[test]
fn a_resume_asks_the_verifier_that_the_run_was_given() {
    let shop = Shop::new();
    shop.edit("context.json", |context| context["dimensions"] = json!([]));
    shop.write_program("verifier", VOUCH);
    let run = "run ir.json --dry-run --transport turn --component survey --server-command server --context context.json \
               --arg request=whales";
    dw(&shop, run).fails().assert_output_contains("context preconditions");
    dw(&shop, &format!("{run} --warble-bin verifier")).succeeds();

    dw(&shop, &format!("resume {}", shop.last_run().id)).succeeds();
}
