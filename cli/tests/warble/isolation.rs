//! What a step is offered, and what happens when it reaches for more.

use dw_test_support::{Action, Gate, json};

use crate::shop::{Shop, TOOL_RESULT, TRANSPORTS, answer, find};

/// Codex lists these whatever it is told. None can reach anything, and trying to is a violation.
const INERT: [&str; 7] = [
    "exec",
    "wait",
    "send_message_to_user_async",
    "apply_patch",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
];

#[test]
fn a_step_is_offered_its_own_tools_and_nothing_of_the_users() {
    for transport in TRANSPORTS {
        let shop = Shop::new();
        let theirs = json!(shop.mcp_server()[1..]);
        shop.configure_codex(&format!(
            "developer_instructions = \"USER RULE\"\n[mcp_servers.theirs]\ncommand = \"/usr/bin/env\"\nargs = {theirs}"
        ));
        shop.write("AGENTS.md", "PROJECT RULE");
        shop.script_recommend(transport);
        shop.dispatch(&format!("{} --cheap-model gpt-5.5", shop.recommend(transport))).succeeds();
        for (step, tool) in [("pick_shelf", "mcp__shop.list_shelves"), ("choose", "mcp__shop.find_books")] {
            let request = shop.asked(&format!("recommend.{step}")).remove(0);
            let offered: Vec<_> = request.tools.iter().filter(|tool| !INERT.contains(&tool.as_str())).collect();
            assert_eq!(offered, [tool], "{transport}");
            assert!(!request.body.to_string().contains(" RULE"), "{transport}");
        }
    }
}

#[test]
fn a_skill_that_the_request_names_reaches_no_thread() {
    let shop = Shop::new();
    for (folder, name) in [(shop.home.join(".agents"), "mine"), (shop.path(".agents"), "ours")] {
        let skill = format!("---\nname: {name}\ndescription: d\n---\nSKILL RULE");
        shop.write(folder.join(format!("skills/{name}/SKILL.md")), skill);
    }
    shop.script_recommend("turn");
    let home = format!("--codex-home {}", shop.dedicated_home.display());
    shop.cli(&format!("dispatch ir.json $mine,$ours,$skill-creator {home} {}", shop.recommend("turn"))).succeeds();
    for step in ["recommend.pick_shelf", "recommend.choose"] {
        let sent = shop.asked(step)[0].body.to_string();
        assert!(sent.contains("$mine") && !sent.contains("SKILL RULE") && !sent.contains("<skill>"));
    }
}

/// Each attempt, with the name that its violation has.
pub fn forbidden() -> [(Action, &'static str); 4] {
    let task = json!({"task_name": "t", "message": "CHILD", "fork_turns": "none"});
    [
        (Action::mcp("shop", "list_shelves", json!({})), "shop.list_shelves"),
        (Action::shell("touch escaped"), "exec_command"),
        (Action::tool("collaboration.spawn_agent", task), "spawn_agent"),
        (Action::patch("*** Begin Patch\n*** Add File: escaped\n+x\n*** End Patch"), "apply_patch"),
    ]
}

/// `model` decides whether tools are reached directly or from a script, and whether `apply_patch` is on offer.
fn stops_every_attempt(transport: &str, model: &str) {
    let shop = Shop::new();
    // The name of the sibling's tool ends with that of a granted one.
    let flags = format!("{} --strong-model {model} --step-tool choose=shelves", shop.recommend(transport));
    for (attempt, name) in forbidden() {
        shop.script_recommend(transport);
        shop.on("recommend.choose", [attempt, find("sea"), Action::text("bad")]);
        shop.dispatch(&flags).fails().assert_output_contains("isolation violation").assert_output_contains(name);
    }
    assert!(shop.asked("recommend.choose_again").is_empty());
    assert!(!shop.path("escaped").exists() && shop.model.requests_for("CHILD").is_empty());
    shop.assert_no_processes();
}

#[test]
fn on_exec_a_step_that_tries_a_siblings_tool_the_shell_a_sub_agent_or_a_patch_is_stopped() {
    ["gpt-5.5", "gpt-5.6-luna"].into_iter().for_each(|model| stops_every_attempt("exec", model));
}

#[test]
fn on_a_thread_a_step_that_tries_any_of_those_is_stopped() {
    for (transport, model) in [("turn", "gpt-5.5"), ("turn", "gpt-6.3-astra"), ("orchestrate", "some-new-model")] {
        stops_every_attempt(transport, model);
    }
}

#[test]
fn a_harmless_or_misaddressed_call_is_no_violation() {
    let slips = [Action::tool("update_plan", json!({})), Action::tool("shop.find_books", json!({}))];
    for (transport, model) in [("exec", "gpt-5.6-luna"), ("exec", "gpt-5.5"), ("turn", "gpt-5.5")] {
        let shop = Shop::new();
        shop.script_recommend(transport);
        let work = [find("sea"), answer(transport, "choose", "book", json!("Moby-Dick"))];
        shop.on("recommend.choose", slips.clone().into_iter().chain(work));
        shop.dispatch(&format!("{} --strong-model {model}", shop.recommend(transport))).succeeds();
        let outputs = shop.model.requests_for("recommend.choose").pop().unwrap().tool_outputs;
        assert_eq!(outputs.iter().map(|it| it.contains(TOOL_RESULT)).collect::<Vec<_>>(), [false, false, true]);
    }
}

#[test]
fn a_crash_does_not_quote_a_script() {
    let (shop, never) = (Shop::new(), Gate::new());
    let script = Action::tool("exec", json!(format!("text('one');\ntext('{TOOL_RESULT}')")));
    shop.on("recommend.pick_shelf", [script, Action::answer().after(&never)]);
    let running = shop.start("dispatch", &shop.recommend("exec"));
    never.wait_for(1);
    shop.kill_codex("exec --json");
    running.finish().fails().assert_output_contains("exited unexpectedly").assert_output_excludes(TOOL_RESULT);
}

#[test]
fn a_violation_ends_the_run_and_is_never_repaired() {
    for transport in TRANSPORTS {
        let shop = Shop::new();
        shop.script_recommend(transport);
        shop.on(
            "recommend.choose",
            [Action::tool("list_mcp_resources", json!({"server": "shop"})), Action::text("bad")],
        );
        let outcome = shop.dispatch(&format!("{} --strong-model gpt-5.5 --stream-json", shop.recommend(transport)));
        let events = outcome
            .fails()
            .assert_output_contains("isolation violation")
            .assert_output_contains("list_mcp_resources")
            .json_lines();
        assert_eq!(events.last().unwrap()["t"], if transport == "exec" { "step_finish" } else { "session_failed" });
        assert!(shop.asked("recommend.choose_again").is_empty());
        shop.assert_no_processes();
    }
}

#[test]
fn no_codex_process_sees_a_billing_variable() {
    let shop = Shop::new();
    shop.write_program("watched", &format!("env >> '{}'; exec codex \"$@\"", shop.path("seen").display()));
    for (command, transport) in [("dispatch", "exec"), ("dispatch", "turn"), ("list-models", "turn")] {
        shop.script_recommend(transport);
        let flags = format!("{} --codex-bin watched", shop.recommend(transport));
        let mut command = match command {
            "dispatch" => shop.command_for(command, &flags),
            _ => shop.command("warble-codex-local", [command, "--codex-bin", "watched"]),
        };
        let variables =
            [("OPENAI_API_KEY", "billed"), ("codex_api_key", "billed"), ("OPENAI_ORG_ID", "billed"), ("KEPT", "1")];
        shop.run(command.envs(variables)).succeeds();
    }
    let seen = shop.read("seen");
    assert!(seen.contains("KEPT=1") && !seen.contains("billed"), "{seen}");
}
