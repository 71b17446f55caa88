//! Runs on disk: their files, their damage, and finding and removing them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use dw_test_support::{Run, TestEnvironment};
use serde_json::json;

use crate::{asked, draft_then_edit};

fn dry_run(environment: &TestEnvironment) -> Run {
    draft_then_edit(environment);
    environment.dw(["run", "w.yaml", "--dry-run"]).succeeds();
    environment.last_run()
}

#[test]
fn a_run_is_private_and_has_the_documented_shape() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.dw(["run", "w.yaml"]).succeeds();
    let run = environment.last_run();
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(run.directory.clone()), 0o700);
    for path in fs::read_dir(&run.directory).unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(mode(path.clone()), if path.is_dir() { 0o700 } else { 0o600 }, "{}", path.display());
    }
    assert_eq!(environment.read(run.directory.join("workflow.snapshot.yaml")), environment.read("w.yaml"));

    let state = run.state();
    assert_eq!(state, environment.dw(["inspect"]).json());
    assert_eq!(state["calls"]["draft/write"], environment.dw(["inspect", &run.id, "draft/write"]).json());
    let fixed = ["schemaVersion", "workflowKind", "profile", "concurrency", "maxAgents", "allowMutation"];
    assert_eq!(json!(fixed.map(|key| &state[key])), json!([1, "declarative", "small", 4, 25, false]));
    let calls = json!({"completed": 2, "failed": 0, "running": 0, "total": 2});
    assert_eq!(
        environment.dw(["status", "--json"]).json(),
        json!({"id": run.id, "status": "completed", "workflow": environment.path("w.yaml"), "profile": "small", "calls": calls, "tokens": 240})
    );
    environment.dw(["inspect", &run.id, "draft/wrote"]).fails().assert_output_contains("did you mean `draft/write`");
}

#[test]
fn lost_views_and_a_torn_last_line_are_rebuilt_from_the_journal() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.dw(["run", "w.yaml"]).succeeds();
    let run = environment.last_run();
    let (whole, state_file, journal) =
        (run.state(), run.directory.join("state.json"), run.directory.join("events.jsonl"));

    environment.write(&state_file, "{\"schemaVer");
    environment.dw(["status"]).succeeds().assert_output_contains("completed");
    assert_eq!(run.state(), whole);
    fs::remove_file(&state_file).unwrap();
    fs::remove_file(run.directory.join("summary.json")).unwrap();
    assert_eq!((environment.dw(["inspect"]).json(), run.state()), (whole.clone(), whole.clone()));

    let lines = environment.read(&journal);
    environment.write(&journal, &lines[..lines.len() - 20]);
    environment.dw(["resume", &run.id]).succeeds();
    assert_eq!((&run.state()["result"], environment.model.requests().len()), (&whole["result"], 2));
    assert_eq!(run.events().last().unwrap()["type"], "run.completed");
}

#[test]
fn one_damaged_run_breaks_no_command_on_another() {
    let environment = TestEnvironment::new();
    let (good, bad) = (dry_run(&environment), dry_run(&environment));
    let journal = bad.directory.join("events.jsonl");
    environment.write(&journal, environment.read(&journal).replacen("\n{", "\n?{", 1));

    environment.dw(["status", &bad.id]).fails().assert_output_contains("events.jsonl").assert_output_contains("line 2");
    environment.dw(["status"]).succeeds().assert_output_contains(&good.id);
    assert_eq!(
        environment
            .dw(["list", "--json"])
            .succeeds()
            .assert_output_contains("skipped")
            .json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
    environment.dw(["prune", "--keep", "0"]).succeeds().assert_output_contains(&format!("kept {}", bad.id));
    assert!(bad.directory.exists() && !good.directory.exists());
}

#[test]
fn a_run_in_the_making_is_not_seen() {
    let environment = TestEnvironment::new();
    let (whole, draft) = (dry_run(&environment), dry_run(&environment));
    fs::rename(&draft.directory, draft.directory.with_file_name(format!(".{}", draft.id))).unwrap();

    assert_eq!(environment.last_run().id, whole.id);
    environment.dw(["status"]).succeeds().assert_output_contains(&whole.id);
    environment.dw(["list"]).succeeds().assert_output_excludes(&draft.id);
}

#[test]
fn a_journal_from_a_later_release_is_left_alone() {
    let environment = TestEnvironment::new();
    let run = dry_run(&environment);
    let journal = run.directory.join("events.jsonl");
    let later = environment.read(&journal).replace("\"journalVersion\":1", "\"journalVersion\":99");
    environment.write(&journal, &later);
    environment.dw(["resume", &run.id]).fails().assert_output_contains("version 99");
    assert_eq!(environment.read(&journal), later);
}

#[test]
fn a_full_disk_ends_the_run_with_its_cause_and_it_resumes() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.model.on("Polish", [dw_test_support::Action::reply(json!({"text": "long ".repeat(100_000)}))]);
    // Writes past the soft limit fail as they do on a full disk. Codex lifts it again for its own files.
    let real = environment.write_program("codex-unlimited", "ulimit -S -f unlimited; exec codex \"$@\"");
    let limited = format!("trap '' XFSZ; ulimit -S -f 200; exec codex-dw run w.yaml --codex-bin {}", real.display());
    environment
        .run(&mut environment.command("sh", ["-c", &limited]))
        .fails()
        .assert_output_contains("cannot write")
        .assert_output_contains("events.jsonl");

    environment.dw(["resume", &environment.last_run().id]).succeeds();
    assert_eq!(asked(&environment, "Write"), 1);
}

#[test]
fn a_closed_stdout_is_a_quiet_exit() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    for args in [&["run", "w.yaml", "--dry-run", "--quiet"][..], &["inspect"], &["events"], &["list"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = environment.command("codex-dw", args).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn a_run_is_found_by_any_unique_start_or_end_of_its_id() {
    let environment = TestEnvironment::new();
    environment.dw(["status"]).fails().assert_output_contains("no runs");
    let (older, newer) = (dry_run(&environment), dry_run(&environment));
    environment.dw(["status"]).succeeds().assert_output_contains(&newer.id);
    environment.dw(["status", &older.id[25..]]).succeeds().assert_output_contains(&older.id);
    environment.dw(["status", &older.id[..24]]).succeeds().assert_output_contains(&older.id);
    environment.dw(["status", &older.id[..2]]).fails().assert_output_contains("2 runs");
    for unknown in ["..", "", "../runs", "zzz"] {
        environment.dw(["status", unknown]).fails().assert_output_contains("no run");
    }
}

#[test]
fn prune_removes_only_what_is_old_enough() {
    let environment = TestEnvironment::new();
    let (older, newer) = (dry_run(&environment), dry_run(&environment));
    environment.dw(["prune"]).succeeds().assert_output_contains("removed 0");
    environment.dw(["prune", "--older-than", "0s", "--dry-run"]).succeeds().assert_output_contains("would remove 2");
    environment.dw(["prune", "--keep", "1"]).succeeds().assert_output_contains(&format!("removed {}", older.id));
    environment.dw(["list"]).succeeds().assert_output_contains(&newer.id).assert_output_excludes(&older.id);
}

#[test]
fn runs_of_the_typescript_tool_are_shown_and_never_changed() {
    let environment = TestEnvironment::new();
    let id = "2026-07-22T09-05-01-123Z-1fbe2260";
    let directory = environment.codex_home.join("dynamic-workflows/runs").join(id);
    let at = "2026-07-22T09:05:01.123Z";
    let state = json!({
        "schemaVersion": 1, "id": id, "status": "running", "workflowPath": "/old/review.yaml", "profile": "small",
        "createdAt": at, "updatedAt": at, "usage": {"inputTokens": 5, "outputTokens": 2},
        "calls": {"p/a": {"id": "p/a", "status": "completed"}},
    });
    environment.write(directory.join("state.json"), state.to_string());
    environment.write(
        directory.join("events.jsonl"),
        format!("{}\n", json!({"type": "run.created", "timestamp": at, "runId": id})),
    );

    environment
        .dw(["status"])
        .succeeds()
        .assert_output_contains("  stopped")
        .assert_output_contains("1 completed")
        .assert_output_contains("tokens: 7");
    environment.dw(["list"]).succeeds().assert_output_contains(id);
    assert_eq!(environment.dw(["inspect"]).json(), state);
    environment.dw(["resume", id]).fails().assert_output_contains("TypeScript");
    environment.dw(["prune"]).succeeds().assert_output_contains("kept");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
}
