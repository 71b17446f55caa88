use std::fs;

use dw_test_support::{Action, Gate, Signal, TestEnvironment, wait_until};
use serde_json::json;

use crate::{asked, coordinator, has_event};

#[test]
fn a_resume_sees_answers_in_the_order_they_first_came() {
    let (environment, gate) = (TestEnvironment::new(), Gate::new());
    coordinator(
        &environment,
        r#"const order: string[] = [];
        await Promise.all(["slow", "quick"].map(async (id) => {
            await ask(id, `Be ${id}.`);
            await ask(`${id}-again`, "Again.");
            order.push(id);
        }));
        await ask("sum", `Sum up ${order}.`);
        return order;"#,
    );
    environment.model.on("Be slow", [Action::answer().after(&gate)]);
    let running = environment.start_dw(["run", "w.ts"]);
    wait_until("the quick lane ends", || has_event(&environment, "agent.completed", "workflow/quick-again"));
    gate.open();
    running.finish().succeeds();

    let resumed = environment.dw(["resume", &environment.last_run().id, "--json"]).succeeds().json();
    assert_eq!((&resumed["result"], environment.model.requests().len()), (&json!(["quick", "slow"]), 5));
}

#[test]
fn a_run_killed_inside_a_phase_resumes_after_its_sources_are_deleted() {
    let (environment, gate) = (TestEnvironment::new(), Gate::new());
    coordinator(
        &environment,
        r#"return context.phase("work", async () => [await ask("a", FIRST), await ask("b", "Second.")]);"#,
    );
    environment.write("w.ts", environment.read("w.ts") + "import { FIRST } from './lib/prompts.ts';");
    environment.write("lib/prompts.ts", "export const FIRST: string = 'First.';");
    environment.model.once("Second.", Action::answer().after(&gate));
    let running = environment.start_dw(["run", "w.ts"]);
    gate.wait_for(1);
    running.signal(Signal::KILL);
    running.finish();
    environment.assert_no_processes();
    fs::remove_file(environment.path("w.ts")).unwrap();
    fs::remove_dir_all(environment.path("lib")).unwrap();

    let run = environment.last_run();
    environment.dw(["resume", &run.id]).succeeds();
    assert_eq!([asked(&environment, "First."), asked(&environment, "Second.")], [1, 2]);
    assert_eq!(run.state()["phases"]["work"]["status"], "completed");
    assert!(run.directory.join("workflow.snapshot.mjs").is_file());
}

#[test]
fn an_error_shows_its_source_and_the_corrected_script_reuses_what_was_paid_for() {
    let environment = TestEnvironment::new();
    coordinator(&environment, "const { text } = await ask('a', 'First.');\nreturn ask('b', text.missing.trim());");
    environment
        .dw(["run", "w.ts"])
        .fails()
        .assert_output_contains("TypeError")
        .assert_output_contains("w.ts:6:")
        .assert_output_contains("6 | return ask('b', text.missing");
    environment.write("w.ts", environment.read("w.ts").replace(".missing", ""));
    let id = environment.last_run().id;
    environment.dw(["plan", "--resume", &id]).succeeds().assert_output_contains("workflow/b");
    environment.dw(["resume", &id]).succeeds();
    assert_eq!(environment.model.requests().len(), 2);
}

#[test]
fn stop_interrupts_a_spinning_script() {
    let environment = TestEnvironment::new();
    coordinator(&environment, "await ask('a', 'First.'); context.log('spinning'); for (;;) {}");
    let running = environment.start_dw(["run", "w.ts"]);
    wait_until("it spins", || has_event(&environment, "workflow.log", ""));
    environment.dw(["stop", &environment.last_run().id]).succeeds();
    running.finish().fails();
    let state = environment.last_run().state();
    assert_eq!((&state["status"], &state["calls"]["workflow/a"]["status"]), (&json!("stopped"), &json!("completed")));
}

#[test]
fn an_uncaught_error_cancels_the_running_calls() {
    let (environment, gate) = (TestEnvironment::new(), Gate::new());
    coordinator(&environment, "return Promise.all([ask('held', 'Held.'), ask('bad', 'Bad.')]);");
    environment.model.on("Held.", [Action::answer().after(&Gate::new())]);
    environment.model.on("Bad.", [Action::http(400).after(&gate)]);
    let running = environment.start_dw(["run", "w.ts"]);
    wait_until("both are asked", || environment.model.requests().len() == 2);
    gate.open();
    running.finish().fails().assert_output_contains("workflow/bad").assert_output_contains("w.ts:5:");
    assert_eq!(environment.last_run().state()["calls"]["workflow/held"]["status"], "stopped");
    environment.assert_no_processes();
}

#[test]
fn a_reader_that_came_after_a_writer_does_so_again() {
    let (environment, gate) = (TestEnvironment::new(), Gate::new());
    coordinator(
        &environment,
        r#"const verification = { prompt: "Judge it.", outputSchema: strict({ accepted: { type: "boolean" } }) };
        return Promise.all([
            ask("slow", "Be slow.").then(() => ask("read", "Read it.")),
            ask("write", "Write it.", { mode: "mutating", ownership: ["a"], verification }).then(() => context.log("written")),
        ]).then(() => null);"#,
    );
    environment.init_repository();
    environment.model.on("Be slow.", [Action::answer().after(&gate)]);
    environment.model.on("Write it.", [Action::shell("echo a > a"), Action::answer()]);
    environment.model.on("Judge it.", [Action::reply(json!({ "accepted": true }))]);
    let running = environment.start_dw(["run", "w.ts", "--allow-mutation"]);
    wait_until("the writer ends", || has_event(&environment, "workflow.log", ""));
    gate.open();
    running.finish().succeeds();
    environment.dw(["resume", &environment.last_run().id]).succeeds();
    assert_eq!(asked(&environment, "Read it."), 1);
}

#[test]
fn lanes_that_read_write_and_read_again_are_all_reused() {
    let environment = TestEnvironment::new();
    coordinator(
        &environment,
        r#"const verification = { prompt: "Judge it.", outputSchema: strict({ accepted: { type: "boolean" } }) };
        return context.phase("migrate", () => context.pipeline("all", ["a", "b", "c"], async (name) => {
            await ask(`plan-${name}`, `Plan ${name}.`);
            await ask(`write-${name}`, `Write ${name}.`, { mode: "mutating", ownership: [name], verification });
            return ask(`read-${name}`, `Read ${name}.`);
        }, { concurrency: 2 }));"#,
    );
    environment.init_repository();
    for name in ["a", "b", "c"] {
        environment
            .model
            .on(&format!("Write {name}."), [Action::shell(format!("echo {name} > {name}")), Action::answer()]);
    }
    environment.model.on("Judge it.", [Action::reply(json!({ "accepted": true }))]);
    environment.dw(["run", "w.ts", "--allow-mutation"]).succeeds();
    let run = environment.last_run();
    assert_eq!(run.state()["git"]["integratedPaths"], json!(["a", "b", "c"]));
    for _ in 0..2 {
        environment.dw(["resume", &run.id]).succeeds().assert_output_excludes("runs again");
    }
    assert_eq!(run.state()["agentCallsUsed"], 12);
}
