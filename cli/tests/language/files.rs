//! Finding a workflow, and reading it as people save it.

use std::fs;

use dw_test_support::{Running, TestEnvironment};
use serde_json::json;

use crate::{ANY, one_call};

#[test]
fn a_name_is_looked_up_in_the_project_then_in_the_users_directory() {
    let environment = TestEnvironment::new();
    let user = environment.codex_home.join("dynamic-workflows/workflows/team/v1.2.yaml");
    let in_order_of_rising_precedence =
        [user, ".codex/dynamic-workflows/team/v1.2.yml".into(), ".codex/dynamic-workflows/team/v1.2.yaml".into()];
    for path in in_order_of_rising_precedence {
        let path = environment.write(path, one_call(ANY, "Go."));
        assert_eq!(environment.dw(["validate", "team/v1.2"]).succeeds().json()["path"], json!(path));
    }
    environment.dw(["validate", "team/../team/v1.2"]).fails();
    environment.dw(["validate", "team/v1.3"]).fails().assert_output_contains("did you mean `team/v1.2`?");
}

#[test]
fn a_path_starts_at_the_working_directory_and_a_bare_word_is_no_path() {
    let environment = TestEnvironment::new();
    let path = environment.write("sub/Review.YAML", one_call(ANY, "Go."));
    assert_eq!(environment.dw(["validate", "--cwd", "sub", "./Review.YAML"]).succeeds().json()["path"], json!(path));
    environment
        .dw(["validate", "--cwd", "sub", "Review"])
        .fails()
        .assert_output_contains("did you mean `Review.YAML`?");
    environment.dw(["validate", "sub/"]).fails().assert_output_contains("is a directory");
    environment.dw(["validate", "gone.yaml"]).fails().assert_output_contains("there is no file");
    environment.write("notes.txt", one_call(ANY, "Go."));
    environment.dw(["validate", "notes.txt"]).fails().assert_output_contains("extension");
}

#[test]
fn a_workflow_can_come_through_a_pipe() {
    let environment = TestEnvironment::new();
    let mut running = Running::start(&mut environment.command("codex-dw", ["validate", "/dev/stdin"]));
    running.send(&one_call(ANY, "Go."));
    running.close_input();
    assert_eq!(running.finish().succeeds().json()["name"], "one");
    environment.write("w.yaml", one_call(ANY, "Go."));
    environment.run(&mut environment.command("sh", ["-c", "codex-dw validate /dev/stdin < w.yaml"])).succeeds();
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_prompt() {
    let environment = TestEnvironment::new();
    let clean = one_call(ANY, "|\n        Café 😀\n\n        naïve");
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let savings = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.trim_end().into(),
    ];
    for bytes in savings {
        environment.write("révision 1.yaml", bytes);
        environment.dw(["run", "révision 1.yaml", "--dry-run"]).succeeds();
        assert_eq!(environment.last_run().state()["calls"]["ask/it"]["prompt"], "Café 😀\n\nnaïve\n");
    }
}

#[test]
fn other_encodings_and_oversized_files_are_refused_by_cause() {
    let environment = TestEnvironment::new();
    let text = one_call(ANY, "Café");
    let latin1 = text.chars().map(|character| character as u8).collect();
    for (bytes, message) in [(latin1, "line 10 is not UTF-8"), (utf16(&text, u16::to_le_bytes), "line 1 is not UTF-8")]
    {
        environment.write("w.yaml", bytes);
        environment.dw(["validate", "w.yaml"]).fails().assert_output_contains(message);
    }
    fs::File::create(environment.path("w.yaml")).unwrap().set_len(1 << 30).unwrap();
    environment.dw(["validate", "w.yaml"]).fails().assert_output_contains("16 MiB");
}
