//! Seeing a run while it happens.

use dw_test_support::{Action, Gate, Running, TestEnvironment, wait_until};

use crate::{draft_then_edit, workflow};

/// Runs a shell line with a pseudo-terminal as its input and output.
pub fn on_a_terminal(environment: &TestEnvironment, line: &str) -> Running {
    let args: &[&str] =
        if cfg!(target_os = "macos") { &["-q", "/dev/null", "sh", "-c", line] } else { &["-qec", line, "/dev/null"] };
    Running::start(&mut environment.command("script", args))
}

#[test]
fn the_live_view_fits_a_small_terminal_and_shows_what_waits() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
runtime: {profile: medium}
phases:
  - id: a-phase-with-a-long-name
    type: pipeline
    items: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
    concurrency: 10
    stages: [{id: s, prompt: Go., outputSchema: $TEXT}]"#,
    );
    let gate = Gate::new();
    environment.model.on("Go.", [Action::answer().after(&gate)]);
    let running = on_a_terminal(&environment, "stty cols 40 rows 10; codex-dw run w.yaml");
    let frame = || running.stdout().rsplit("\x1b[J").nth(1).unwrap_or_default().to_owned();
    // A frame begins by going up over the one before, which is as tall only once the view is full.
    wait_until("all is drawn, and drawn again", || {
        let frame = frame();
        frame.starts_with("\x1b[9F") && frame.contains("8 running, 2 waiting") && frame.contains("thinking")
    });

    let frame = frame();
    let rows: Vec<_> = frame.trim_start_matches("\x1b[9F").lines().map(|row| row.trim_end_matches("\x1b[K")).collect();
    assert!(rows.len() < 10 && rows.iter().all(|row| row.chars().count() < 40 && !row.contains('\x1b')), "{rows:#?}");
    assert!(frame.contains("and 4 more") && frame.contains("8/50 calls") && frame.contains("0/10 items"), "{frame}");
    gate.open();
    running.finish().succeeds().assert_output_contains("10 completed");
}

#[test]
fn without_a_terminal_progress_is_lines_on_stderr() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    let outcome = environment.dw(["run", "w.yaml", "--dry-run"]).succeeds().assert_output_excludes("\x1b");
    assert!(outcome.stderr.contains("draft/write started\n") && !outcome.stdout.contains("draft/write"));
    assert_eq!(environment.dw(["run", "w.yaml", "--dry-run", "--quiet"]).succeeds().stderr, "");
}

#[test]
fn watch_and_follow_end_with_the_run() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    let gate = Gate::new();
    environment.model.on("Polish", [Action::answer().after(&gate)]);
    environment.dw(["run", "w.yaml", "--detach"]).succeeds();
    gate.wait_for(1);
    let (watch, follow) = (environment.start_dw(["status", "--watch"]), environment.start_dw(["events", "--follow"]));
    wait_until("both have begun", || watch.stdout().contains("  running") && follow.stdout().contains("edit/polish"));
    gate.open();

    watch
        .finish()
        .succeeds()
        .assert_output_contains("edit/polish completed")
        .assert_output_contains("2 completed, 0 running");
    assert_eq!(follow.finish().succeeds().json_lines(), environment.last_run().events());
}
