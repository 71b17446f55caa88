//! `validate` and `explain`, and the flags that give a workflow its arguments.

use dw_test_support::TestEnvironment;
use serde_json::json;

use crate::{ANSWER, ANY, one_call};

/// Has `good.yaml`, `warned.yaml` and `bad.yaml`.
fn environment() -> TestEnvironment {
    let environment = TestEnvironment::new();
    for (name, prompt) in
        [("good", "Go."), ("warned", "Read ${args.path}."), ("bad", "Café, 100% {{args.path | nope}}")]
    {
        environment.write(format!("{name}.yaml"), one_call(ANY, prompt));
    }
    environment
}

#[test]
fn standard_output_holds_the_verdict_or_nothing() {
    let environment = environment();
    let outcome = environment.dw(["validate", "warned.yaml"]).succeeds();
    let verdict = json!({"valid": true, "path": environment.path("warned.yaml"), "kind": "declarative", "name": "one"});
    assert_eq!(outcome.json(), verdict);
    assert!(outcome.stderr.contains("warned.yaml:10:20"), "{}", outcome.stderr);
    assert_eq!(
        environment
            .dw(["validate", "bad.yaml"])
            .fails()
            .assert_output_contains("codex-dw: bad.yaml has 1 error")
            .stdout,
        ""
    );
    assert_eq!(
        environment
            .dw(["validate", "warned.yaml", "--deny-warnings"])
            .fails()
            .assert_output_contains("1 warning")
            .stdout,
        ""
    );
    environment.dw(["validate", "good.yaml", "--deny-warnings"]).succeeds();
}

#[test]
fn json_reports_every_file_and_counts_columns_in_characters() {
    let environment = environment();
    let verdicts =
        environment.dw(["validate", "--format", "json", "gone.yaml", "bad.yaml", "good.yaml"]).fails().json();
    assert_eq!([0, 1, 2].map(|index| verdicts[index]["valid"].clone()), [false, false, true]);
    assert_eq!(verdicts[0]["diagnostics"][0]["code"], "unreadable");
    let expected = json!([{
        "code": "bad-placeholder", "severity": "error", "message": "there is no filter `nope`", "label": null,
        "help": "the filters are `text` and `default: JSON`", "file": environment.path("bad.yaml"), "line": 10, "column": 40,
    }]);
    assert_eq!((&verdicts[1]["diagnostics"], &verdicts[2]["diagnostics"]), (&expected, &json!([])));
}

#[test]
fn a_github_annotation_is_one_line_whatever_it_quotes() {
    let environment = TestEnvironment::new();
    environment.write("a,b.yaml", one_call(ANY, "Go.") + "\"50%\\n::notice::x\": 1\n");
    let annotation = environment.dw(["validate", "--format", "github", "a,b.yaml"]).fails().stdout;
    let start =
        "::error file=a%2Cb.yaml,line=12,col=1,title=unknown-field::a workflow has no field `50%25\\n::notice::x`%0A";
    assert!(annotation.starts_with(start) && annotation.lines().count() == 1, "{annotation}");
}

#[test]
fn a_files_text_cannot_drive_the_terminal() {
    let environment = TestEnvironment::new();
    environment.write("w.yaml", one_call(ANY, "\"\u{202e} {{a b}}\"") + "\"\\e[2J\\u009b\": 1\n");
    let shown = environment
        .dw(["validate", "w.yaml"])
        .fails()
        .assert_output_contains(r"\u{202e}")
        .assert_output_contains(r"\u{1b}[2J")
        .stderr;
    assert!(!shown.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{shown}");
}

#[test]
fn thousands_of_mistakes_on_one_line_give_a_bounded_display_and_a_full_list() {
    let environment = TestEnvironment::new();
    environment.write("w.yaml", one_call(ANY, &format!("Go {}", "é {{a b}} ".repeat(5000))));
    let shown = environment
        .dw(["validate", "w.yaml"])
        .fails()
        .assert_output_contains("and 4900 more")
        .assert_output_contains("w.yaml:10:1010]")
        .stderr;
    assert!(shown.len() < 200_000, "{} bytes", shown.len());
    let listed = environment.dw(["validate", "w.yaml", "--format", "json"]).fails().json();
    assert_eq!(listed["diagnostics"][4999]["column"], 20 + 4999 * 10);
}

#[test]
fn a_mistake_under_an_anchor_is_reported_once() {
    let environment = TestEnvironment::new();
    let second =
        format!("  - {{ id: again, type: agent, agent: {{ id: it, prompt: *task, outputSchema: {ANSWER} }} }}");
    environment.write("w.yaml", one_call(ANY, "&task Read {{a b}}") + &second);
    environment.dw(["validate", "w.yaml"]).fails().assert_output_contains("has 1 error");
}

const TYPED: &str = r##"{ type: object, additionalProperties: false, $defs: { text: { type: string } }, properties: {
    version: { $ref: "#/$defs/text" }, note: { type: [string, "null"] }, count: { type: integer }, tags: { type: array },
    anything: {}, kept: { type: boolean } } }"##;

#[test]
fn an_argument_is_typed_by_its_schema() {
    let environment = TestEnvironment::new();
    environment.write("w.yaml", one_call(TYPED, "Use {{args}}."));
    environment.write("args.json", "\u{feff}{\"kept\": true,\r\n\"count\": 1}");
    let assignments = ["version=1.10", "note=null", "count=3", r#"tags=["a=b"]"#, "anything=007"];
    let flags = assignments.into_iter().flat_map(|assignment| ["--arg", assignment]);
    environment.dw(["run", "w.yaml", "--dry-run", "--args-file", "args.json"].into_iter().chain(flags)).succeeds();
    let expected =
        json!({"kept": true, "count": 3, "version": "1.10", "note": "null", "tags": ["a=b"], "anything": "007"});
    assert_eq!(environment.last_run().state()["args"], expected);
}

#[test]
fn bad_arguments_name_their_place() {
    let environment = TestEnvironment::new();
    environment.write("w.yaml", one_call(TYPED, "Use {{args}}."));
    let deep = "[".repeat(101) + &"]".repeat(101);
    for (flags, message) in [
        (&["--arg", "count=many"][..], "--arg count=many: `count` must be an integer"),
        (&["--arg", "count"], "write NAME=VALUE"),
        (&["--arg", "verison=1"], "verison"),
        (&["--args-json", "{\n count: 1}"], "--args-json, line 2, column 2"),
        (&["--args-json", "```json\n{}\n```"], "remove the Markdown fence"),
        (&["--args-json", &deep], "100 levels"),
        (&["--args-json", "[]", "--arg", "count=1"], "not an object"),
        (&["--args-file", "gone.json"], "cannot read gone.json"),
    ] {
        environment.dw(["validate", "w.yaml"].iter().chain(flags)).fails().assert_output_contains(message);
    }
}

#[test]
fn explain_takes_a_code_as_it_is_shown() {
    let environment = TestEnvironment::new();
    environment
        .dw(["explain", "error[bad-duration]"])
        .succeeds()
        .assert_output_contains("bad-duration\n\nA duration has no unit");
    environment.dw(["explain", "bad-durration"]).fails().assert_output_contains("did you mean `bad-duration`?");
}

#[test]
fn a_dry_run_can_pipe_one_pipelines_answers_into_another() {
    let environment = TestEnvironment::new();
    let pipeline = |id, items| {
        format!(
            "  - {{id: {id}, type: pipeline, items: {items}, stages: [{{id: s, prompt: Go., outputSchema: {ANSWER}}}]}}\n"
        )
    };
    environment
        .write("w.yaml", one_call(ANY, "Go.") + &pipeline("a", "[x, y, z]") + &pipeline("b", "{select: outputs.a}"));
    let run = environment.dw(["run", "w.yaml", "--dry-run", "--json"]).succeeds().json();
    assert_eq!(run["result"].as_array().unwrap().len(), 3);
}
