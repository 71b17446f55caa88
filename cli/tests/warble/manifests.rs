//! `manifest` and `describe`.

use dw_test_support::{TestEnvironment, json};

use crate::shop::{Shop, shipped};

const SERVER: &str = "--server-command /opt/example/mcp-server";

fn in_corpus(line: &str) -> dw_test_support::Outcome {
    let environment = TestEnvironment::new();
    environment.run(
        environment.command("warble-codex-local", line.split_whitespace()).current_dir(shipped("tests/corpus/warble")),
    )
}

#[test]
fn the_corpus_gives_its_expected_bytes() {
    let import = format!(
        "manifest import-feed.ir.json --transport exec --component import_feed {SERVER} --server feeds \
         --model one-model --step-tool inspect=peek --step-tool register=register_feed \
         --step-tool retry_register=register_feed --require-tool register"
    );
    let tide = "tide-board.ir.json --component summary --transport orchestrate --component-bindings bindings.json";
    let sibling = format!("describe slotted-notes.ir.json --transport exec --component count_words {SERVER}");
    for (line, expected) in [
        (import, "import.manifest"),
        (format!("manifest {tide}"), "tide.manifest"),
        (format!("describe {tide}"), "tide.manifest"),
        (sibling, "slotted.sibling"),
    ] {
        let expected = std::fs::read_to_string(shipped(&format!("tests/corpus/warble/expected/{expected}.json")));
        assert_eq!(in_corpus(&line).succeeds().stdout, expected.unwrap(), "{line}");
    }
}

#[test]
fn the_corpus_is_refused_where_it_should_be() {
    let tide = "manifest tide-board.ir.json --transport orchestrate --component";
    in_corpus(&format!("{tide} summary --component-bindings bindings.stale-context.json"))
        .fails()
        .assert_output_contains("error: unsupported_callee: the context preconditions of component `measure`")
        .assert_output_contains(r#"'model_has_timestamp' failed for {"model":"readings"}"#)
        .assert_output_excludes("mdl_parseable");
    in_corpus(&format!("{tide} measure --component-bindings bindings.json"))
        .fails()
        .assert_output_contains("entrypoint:false");
    in_corpus(&format!("{tide} summary {SERVER} --cheap-model a --strong-model b"))
        .fails()
        .assert_output_contains("wall-hit")
        .assert_output_contains("component_invocation");
    in_corpus(&format!("manifest slotted-notes.ir.json --transport exec --component draft_note {SERVER}"))
        .fails()
        .assert_output_contains("slots");
}

#[test]
fn a_context_free_profile_runs_on_every_transport() {
    for transport in ["exec", "turn", "orchestrate"] {
        let flags = format!("--transport {transport} --component summarize {SERVER} --cheap-model a --strong-model b");
        let manifest = in_corpus(&format!("manifest context-free.ir.json {flags}")).succeeds().json();
        assert_eq!(manifest["agents"][0]["steps"][0]["model"], "a");
    }
}

#[test]
fn each_form_has_its_shape() {
    let shop = Shop::new();
    let both = |flags: &str| {
        ["manifest", "describe"].map(|it| shop.cli(&format!("{it} ir.json {flags}")).succeeds().stdout).concat()
    };
    let survey = "--transport turn --component survey --server-command server --step-tool take_stock=find_books";
    insta::assert_snapshot!("turn", both(survey));
    insta::assert_snapshot!("value", both(&shop.recommend("orchestrate")));
    insta::assert_snapshot!("render", both(&shop.lone_window()));
    shop.edit_component("window", |window| window["entrypoint"] = json!(false));
    insta::assert_snapshot!("whole", both("--transport exec --server-command server --step-tool choose=find_books"));
}

#[test]
fn thresholds_and_repairs_are_the_components_own() {
    let shop = Shop::new();
    shop.edit_component("recommend", |component| {
        component["llm_calls"].as_array_mut().unwrap().truncate(1);
        component["guardrails"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "row_limit", "locked": false, "threshold": 25}));
    });
    let flags =
        "--transport orchestrate --component recommend --server-command server --cheap-model a --strong-model b";
    let guardrails = &shop.cli(&format!("manifest ir.json {flags}")).succeeds().json()["agents"][0]["guardrails"];
    assert_eq!(guardrails["row_limit"], json!({"threshold": 25}));
    assert_eq!(guardrails["statement_timeout"], json!({"threshold": null}));
    assert_eq!(guardrails["conditional_repair"], json!({"guard": null, "max_attempts": 0, "exhaustion": "loud_fail"}));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let shop = Shop::new();
    let line = "manifest ir.json --transport orchestrate --component window --component-bindings bindings.json";
    let clean = shop.cli(line).succeeds().stdout;
    shop.edit("ir.json", |ir| ir["warble_ir_version"] = json!("0.8"));
    shop.write("ir.json", format!("\u{feff}{}", shop.read("ir.json").replace('\n', "\r\n")));
    let utf16 =
        format!("\u{feff}{}", shop.read("bindings.json")).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    shop.write("bindings.json", utf16);
    assert_eq!(shop.cli(line).succeeds().stdout, clean);
}
