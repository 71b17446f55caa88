//! Commands, approvals, partial results, token limits and writers.

use dw_test_support::{Action, Gate, TestEnvironment, wait_until};
use serde_json::json;

use crate::{asked, call_ids, coordinator, has_event};

#[test]
fn a_command_takes_its_arguments_as_text_and_costs_no_call() {
    let environment = TestEnvironment::new();
    coordinator(
        &environment,
        r#"const { stdout } = await context.command("echo", ["printf", "%s", "$(id) {{args}}"], { timeout: "1m" });
        const { exitCode } = await context.command("allowed", ["false"], { allowFailure: true });
        return [stdout, exitCode, await context.command("refused", ["false"]).catch(() => "caught")];"#,
    );
    assert_eq!(
        environment.dw(["run", "w.ts", "--json"]).succeeds().json()["result"],
        json!(["$(id) {{args}}", 1, "caught"])
    );
    assert_eq!(environment.last_run().state()["agentCallsUsed"], 0);
}

#[test]
fn an_approval_pauses_the_run_and_the_call_beside_it_is_kept() {
    let (environment, gate) = (TestEnvironment::new(), Gate::new());
    coordinator(
        &environment,
        r#"const beside = ask("beside", "Beside.");
        await context.approve("ship", "Ship it?").catch(() => ask("rejected", "Rejected."));
        return [await beside, await ask("after", "After.")];"#,
    );
    environment.model.on("Beside.", [Action::answer().after(&gate)]);
    let running = environment.start_dw(["run", "w.ts"]);
    wait_until("the gate is reached", || has_event(&environment, "approval.requested", "ship"));
    gate.open();
    running.finish().pauses().assert_output_contains("Ship it?").assert_output_contains("codex-dw approve");

    let id = environment.last_run().id;
    environment.dw(["approve", &id, "ship"]).succeeds();
    environment.dw(["resume", &id]).succeeds();
    assert_eq!(["Beside.", "After.", "Rejected."].map(|prompt| asked(&environment, prompt)), [1, 1, 0]);
}

#[test]
fn a_failed_item_is_survived_and_alone_is_tried_again() {
    let environment = TestEnvironment::new();
    coordinator(
        &environment,
        r#"const check = (name) => ask(name, `Check ${name}.`, { retries: 0 });
        return (await context.pipeline("all", ["one", "two"], check, { onError: "continue" })).map(({ ok }) => ok);"#,
    );
    environment.model.once("Check one", Action::http(500));
    assert_eq!(environment.dw(["run", "w.ts", "--json"]).succeeds().json()["result"], json!([false, true]));
    assert_eq!(
        environment.dw(["resume", &environment.last_run().id, "--json"]).succeeds().json()["result"],
        json!([true, true])
    );
    assert_eq!([asked(&environment, "Check one"), asked(&environment, "Check two")], [2, 1]);
}

#[test]
fn a_token_limit_pauses_even_inside_a_catch() {
    let environment = TestEnvironment::new();
    coordinator(&environment, "await ask('a', 'First.'); return ask('b', 'Second.').catch(() => 'swallowed');");
    environment.write("w.ts", environment.read("w.ts").replace("argsSchema", "maxTokens: 10, argsSchema"));
    environment.dw(["run", "w.ts"]).pauses().assert_output_excludes("swallowed");
    environment.dw(["resume", &environment.last_run().id, "--max-tokens", "1000"]).succeeds();
    assert_eq!(environment.model.requests().len(), 2);
}

#[test]
fn a_writer_is_repaired_and_what_awaits_it_sees_its_work() {
    let environment = TestEnvironment::new();
    coordinator(
        &environment,
        r#"if (!args.fix) return "nothing to do";
        return context.phase("fix", async () => {
            await ask("write", "Write the note.", { mode: "mutating", ownership: ["note.txt"], verification: {
                prompt: "Judge the note.", outputSchema: strict({ accepted: { type: "boolean" } }),
                commands: [["grep", "right", "note.txt"], ["test", "-f", "ignored"]], repairs: 1,
            } });
            return (await context.command("read", ["cat", "note.txt"])).stdout;
        });"#,
    );
    environment
        .write("w.ts", environment.read("w.ts").replace("argsSchema", r#"setup: [["touch", "ignored"]], argsSchema"#));
    environment.write(".gitignore", "ignored\n");
    environment.init_repository();
    environment.dw(["run", "w.ts"]).succeeds().assert_output_contains("nothing to do");
    environment.dw(["run", "w.ts", "--arg", "fix=true"]).fails().assert_output_contains("--allow-mutation");
    assert_eq!(environment.model.requests().len(), 0);

    let write = Action::shell("if [ -f note.txt ]; then echo right > note.txt; else echo wrong > note.txt; fi");
    environment.model.on("Write the note.", [write, Action::answer()]);
    environment.model.on("Judge the note.", [Action::reply(json!({ "accepted": true }))]);
    let id = environment.last_run().id;
    assert_eq!(environment.dw(["resume", &id, "--allow-mutation", "--json"]).succeeds().json()["result"], "right\n");
    assert_eq!(call_ids(&environment), ["fix/write", "fix/write.repair.1", "fix/write.repair.1.verify"]);
    let requests = environment.model.requests().len();
    environment.dw(["resume", &id]).succeeds();
    assert_eq!(environment.model.requests().len(), requests);
}

#[test]
fn a_key_that_a_journal_would_read_as_something_else_is_refused() {
    let value = r#"{ ["$serde_json::private::" + "RawValue"]: "[1,2]" }"#;
    for body in [format!("return {value};"), format!("await context.log('note', {value}); return 1;")] {
        let environment = TestEnvironment::new();
        coordinator(&environment, &body);
        environment.dw(["run", "w.ts", "--dry-run"]).fails().assert_output_contains("cannot store the key");
    }
}

#[test]
fn a_plan_does_not_vouch_for_a_call_that_it_cannot_see() {
    let environment = TestEnvironment::new();
    let plain: String = (0..12).map(|number| format!("await ask('a{number}', 'Go.');\n")).collect();
    coordinator(&environment, &format!("{plain} return 1;"));
    environment.dw(["plan", "w.ts"]).succeeds().assert_output_contains("read-only; no network");

    let unseen = "const options = { outputSchema: strict({}) }; options.networkAccess = true;";
    coordinator(&environment, &format!("{plain} {unseen} return context.agent('last', 'Go.', options);"));

    environment
        .dw(["plan", "w.ts"])
        .succeeds()
        .assert_output_contains("may use the network")
        .assert_output_excludes("; no network")
        .assert_output_contains("\nlast ");
}
