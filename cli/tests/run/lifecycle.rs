//! Detaching, stopping, and who holds a run.

use std::fs;

use dw_test_support::{Action, Gate, Process, Run, Running, Signal, TestEnvironment, wait_until};
use serde_json::{Value, json};

use crate::{asked, draft_then_edit};

/// A run whose first call is done and whose second is held at the gate.
fn held(environment: &TestEnvironment, start: impl FnOnce() -> Running) -> (Running, Gate) {
    draft_then_edit(environment);
    let gate = Gate::new();
    environment.model.once("Polish", Action::answer().after(&gate));
    let running = start();
    gate.wait_for(1);
    (running, gate)
}

/// A run that has spent its tokens on its first call.
fn paused(environment: &TestEnvironment) -> Run {
    draft_then_edit(environment);
    environment.dw(["run", "w.yaml", "--max-tokens", "1"]).pauses();
    environment.last_run()
}

fn status(environment: &TestEnvironment) -> Value {
    environment.dw(["status", "--json"]).succeeds().json()["status"].clone()
}

#[test]
fn a_detached_run_can_be_stopped_and_resumed() {
    let environment = TestEnvironment::new();
    let (starter, _gate) = held(&environment, || environment.start_dw(["run", "w.yaml", "--detach"]));
    let run = environment.last_run();
    assert_eq!(starter.finish().succeeds().json(), json!({"id": run.id, "status": "pending", "detached": true}));
    wait_until("the thread id is saved", || run.state()["calls"]["edit/polish"]["threadId"].is_string());

    environment.dw(["stop", &run.id]).succeeds().assert_output_contains("  stop");
    run.wait_for_status("stopped");
    environment.assert_no_processes();
    assert!(!run.directory.join("stop.request").exists() && !run.directory.join("run.lock").exists());
    environment.dw(["resume", &run.id]).succeeds();
    assert_eq!(asked(&environment, "Write"), 1);
    environment.dw(["stop", &run.id]).succeeds().assert_output_contains("  completed");
}

#[test]
fn a_stop_that_comes_before_the_runner_starts_no_call() {
    let environment = TestEnvironment::new();
    let run = paused(&environment);
    // What `resume --detach` leaves for its runner, which is then late.
    let mut resumed = run.events()[0].clone();
    resumed["type"] = json!("run.resumed");
    resumed["data"]["rerun"] = json!([]);
    resumed["data"]["settings"]["maxTokens"] = json!(1000);
    let journal = run.directory.join("events.jsonl");
    environment.write(&journal, format!("{}{resumed}\n", environment.read(&journal)));
    environment.write(run.directory.join("stop.request"), "{}");

    let lock = fs::File::options().append(true).open(&journal).unwrap();
    lock.lock().unwrap();
    assert!(!environment.command("codex-dw", ["__execute", &run.id]).stdin(lock).output().unwrap().status.success());
    assert_eq!((status(&environment), asked(&environment, "Polish")), (json!("stopped"), 0));
}

#[test]
fn a_suspended_runner_keeps_its_run_and_a_dead_one_loses_it() {
    let environment = TestEnvironment::new();
    let (running, _gate) = held(&environment, || environment.start_dw(["run", "w.yaml"]));
    let run = environment.last_run();
    run.wait_for_status("running");
    running.signal(Signal::STOP);
    let stale = json!({"pid": 1, "token": "t", "heartbeatAt": "2020-01-01T00:00:00.000Z"}).to_string();
    environment.write(run.directory.join("run.lock"), stale);
    assert_eq!(status(&environment), "running");
    environment.dw(["resume", &run.id]).fails().assert_output_contains("in use");

    running.signal(Signal::KILL);
    running.finish();
    environment.assert_no_processes();
    let reused_pid = json!({"pid": std::process::id(), "token": "t", "heartbeatAt": "2099-01-01T00:00:00.000Z"});
    environment.write(run.directory.join("run.lock"), reused_pid.to_string());
    assert_eq!((status(&environment), &run.state()["status"]), (json!("stopped"), &json!("stopped")));
    environment.dw(["resume", &run.id]).succeeds();
    assert_eq!(asked(&environment, "Write"), 1);
}

#[test]
fn a_resume_waits_for_a_runner_that_is_still_ending_codex() {
    let environment = TestEnvironment::new();
    let run = paused(&environment);
    let lock = fs::File::open(run.directory.join("events.jsonl")).unwrap();
    lock.lock().unwrap();

    let mut resume = environment.start_dw(["resume", &run.id, "--max-tokens", "999"]);
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(!resume.has_exited(), "{}", resume.stderr());
    lock.unlock().unwrap();

    resume.finish().succeeds();
}

#[test]
fn of_two_resumes_at_once_exactly_one_runs() {
    let environment = TestEnvironment::new();
    let (id, gate) = (paused(&environment).id, Gate::new());
    environment.model.on("Polish", [Action::answer().after(&gate)]);
    let mut both = [(); 2].map(|()| environment.start_dw(["resume", &id, "--max-tokens", "999"]));
    wait_until("one gives up", || both.iter_mut().any(Running::has_exited));
    gate.open();
    let mut codes = both.map(|running| running.finish().code);
    codes.sort();
    assert_eq!((codes, asked(&environment, "Polish")), ([Some(0), Some(1)], 1));
}

#[test]
fn nohup_keeps_a_run_going_through_a_hangup() {
    let environment = TestEnvironment::new();
    let (running, gate) =
        held(&environment, || Running::start(&mut environment.command("nohup", ["codex-dw", "run", "w.yaml"])));
    running.signal(Signal::HUP);
    gate.open();
    running.finish().succeeds();
}

#[test]
fn a_second_interrupt_does_not_wait_for_codex() {
    let environment = TestEnvironment::new();
    let (mut running, _gate) = held(&environment, || environment.start_dw(["run", "w.yaml"]));
    let codex: Vec<Process> =
        environment.processes().into_iter().filter(|process| process.command.contains("app-server")).collect();
    assert!(!codex.is_empty());
    codex.iter().for_each(|process| process.signal(Signal::STOP));
    running.signal(Signal::INT);
    wait_until("it is stopping", || running.stderr().contains("stopping"));
    running.signal(Signal::INT);
    wait_until("it has ended", || running.has_exited());
    running.finish().fails().assert_output_excludes("To go on");
    environment.assert_no_processes();
    assert_eq!(status(&environment), "stopped");
}
