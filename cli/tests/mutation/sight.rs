use dw_test_support::{Action, Gate, TestEnvironment, json};

use crate::support::*;

#[test]
fn a_stage_sees_its_own_item_and_a_later_phase_sees_everything() {
    let stages = json!([
        writer("edit", "Edit {{item.name | text}}.", "src/{{item.name}}"),
        { "id": "build", "run": ["sh", "-c", "mkdir -p out; touch out/built; ls . out | xargs"] },
        reader("look", "Look at {{item.name | text}}, built as {{input.stdout}}."),
    ]);
    let test = json!({ "id": "test", "type": "command", "command": { "id": "cat", "run": ["cat", "a", "b"] } });
    let environment = TestEnvironment::new();
    environment.write(".gitignore", "out\n");
    environment.write("src/keep", "");
    environment.init_repository();
    let phases = json!([pipeline("edit", stages), phase("more", writer("more", "Add more.", "src/a")), test]);
    let flow = environment.write("flow.json", workflow(phases).to_string());
    for name in ["a", "b"] {
        environment.agent_runs(
            &format!("Edit {name}."),
            &format!("echo {name} > src/{name}; mkdir src/out; touch src/out/of-{name}"),
        );
    }
    environment.agent_runs("Look at", "echo saw $(ls)");
    environment.agent_runs("Add more.", "cat src/b >> src/a");
    let outcome =
        environment.dw(["run", flow.to_str().unwrap(), "--allow-mutation", "--cwd", "src", "--json"]).succeeds();

    assert_eq!(outcome.json()["result"]["stdout"], "a\nb\nb\n");
    assert!(environment.model.tool_output("Look at b").contains("saw b keep out"));
    assert!(!environment.model.requests_for(r#"built as ".: b keep out out: built\n""#).is_empty());
    assert_eq!(environment.integrated(), json!({ "src/a": "a\nb\n", "src/b": "b\n" }));
    assert_eq!(environment.git(["worktree", "list"]).lines().count(), 2, "one worktree serves the whole run");
    environment.expect_untouched();

    environment.dw(["clean", &environment.last_run().id]).succeeds();
    environment.git(["gc", "-q", "--prune=now"]);
    environment.model.reset();
    environment.resume(&[]).succeeds();
    assert!(environment.model.requests().is_empty());
}

/// A coordinator in which `edit(name)` is a writer.
fn script(body: &str) -> String {
    let mut options = writer("", "", "**");
    options.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "prompt");
    format!(
        r#"export const meta = {{ name: "edit", description: "Change some files.", argsSchema: {{}} }};
        export async function run({{ agent, phase, pipeline }}) {{
          const edit = (name) => agent(name, `Edit ${{name}}.`, {options});
          {body}
        }}"#
    )
}

#[test]
fn a_scripts_call_runs_again_if_a_writer_that_it_saw_is_removed() {
    let flow = |names: &str| script(&format!("await Promise.all({names}.map(edit)); return edit('last');"));
    let environment = TestEnvironment::new();
    environment.init_repository();
    environment.write("flow.ts", flow("['a', 'b']"));
    for (name, file) in [("a", "a"), ("b", "b"), ("last", "a")] {
        environment.agent_runs(&format!("Edit {name}."), &format!("echo {name} >> {file}"));
    }
    environment.dw(["run", "flow.ts", "--allow-mutation"]).succeeds();

    environment.write("flow.ts", flow("['b', 'a']"));
    environment.resume(&[]).succeeds();
    assert_eq!(
        (environment.integrated(), environment.calls_used()),
        (json!({ "a": "a\nlast\n", "b": "b\n" }), json!(6))
    );

    environment.write("flow.ts", flow("['b']"));
    environment.resume(&[]).succeeds().assert_output_contains("last runs again: its checkout changed");
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "last\n", "b": "b\n" }), json!(8)));
}

#[test]
fn a_scripts_writers_see_earlier_ones_and_a_resume_sees_what_the_run_saw() {
    let environment = TestEnvironment::new();
    environment.init_repository();
    let body = r#"await edit("first");
        await edit("second");
        return pipeline("all", ["slow", "quick", "late"], (name) => phase(name, () => edit(name)), { concurrency: 2 });"#;
    environment.write("flow.ts", script(body));
    for (name, file) in [("first", "a"), ("second", "a"), ("slow", "b"), ("quick", "c"), ("late", "c")] {
        environment.agent_runs(&format!("Edit {name}."), &format!("echo {name} >> {file}"));
    }
    let (slow, late) = (Gate::new(), Gate::new());
    environment.model.once("Edit slow.", Action::shell("echo slow >> b").after(&slow));
    environment.model.once("Edit late.", Action::shell("echo late >> c").after(&late));
    let running = environment.start_dw(["run", "flow.ts", "--allow-mutation"]);
    late.wait_for(1);
    [slow, late].iter().for_each(Gate::open);
    running.finish().succeeds();

    environment.resume(&[]).succeeds();
    let files = json!({ "a": "first\nsecond\n", "b": "slow\n", "c": "quick\nlate\n" });
    assert_eq!((environment.integrated(), environment.calls_used()), (files, json!(10)));
}

#[test]
fn a_later_command_goes_without_the_setup_that_needs_an_item() {
    let stages = json!([writer("edit", "Edit {{item.name | text}}.", "{{item.name}}")]);
    let list = json!({ "id": "list", "type": "command", "command": { "id": "ls", "run": ["ls", "out"] } });
    let each = pipeline("each", json!([{ "id": "ls", "run": ["ls", "out"] }]));
    let mut flow = workflow(json!([pipeline("edit", stages), each, list]));
    flow["runtime"] = json!({ "setup": [["mkdir", "-p", "out/shared"], ["touch", "out/{{item.name}}"]] });
    let environment = project(&flow);
    environment.agent_runs("Edit b.", "ls out > b");

    let outcome = environment.dw([&RUN[..], &["--json"]].concat()).succeeds();

    assert_eq!(environment.integrated(), json!({ "b": "b\nshared\n" }));
    assert_eq!(outcome.json()["result"]["stdout"], "shared\n");
}
