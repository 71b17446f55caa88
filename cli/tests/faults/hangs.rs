//! A call that never ends.

use std::net::Ipv4Addr;
use std::thread;
use std::time::Duration;

use dw_test_support::{Action, Gate, Signal, codex_binary, json, wait_until};
use tokio::net::TcpSocket;

use crate::{Job, on_turn_and_exec};

on_turn_and_exec!(
    a_silent_call_is_tried_again,
    an_answer_that_came_while_the_runner_was_suspended_is_kept,
    a_network_that_is_gone_counts_as_silence,
    a_call_that_runs_out_of_time_fails_and_its_commands_stop,
);

fn a_silent_call_is_tried_again(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"idleTimeout": "3s", "retries": 10}));
    job.environment.model.once("Task a.", Action::answer().after(&Gate::new()));

    job.run().succeeds();

    assert!(job.count("agent.retry") >= 1);
    assert_eq!(job.state()["agentCallsUsed"], 1);
}

fn an_answer_that_came_while_the_runner_was_suspended_is_kept(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"idleTimeout": "4s", "retries": 10}));
    let held = Gate::new();
    job.environment.model.on("Task a.", [Action::reply(json!({"note": "x".repeat(1_000_000)})).after(&held)]);
    let running = job.start();
    held.wait_for(1);

    running.signal(Signal::STOP);
    let retries = job.count("agent.retry");
    held.open();
    thread::sleep(Duration::from_secs(6));
    running.signal(Signal::CONT);

    running.finish().succeeds();
    assert_eq!(job.count("agent.retry"), retries);
}

fn a_network_that_is_gone_counts_as_silence(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"idleTimeout": "2s", "retries": 1}));
    // A port that is bound, and not listened on, refuses connections and cannot go to another test.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let closed = format!("model_providers.scripted.base_url=\"http://{}/v1\"", socket.local_addr().unwrap());
    job.environment.use_codex(&codex_binary(), &[&closed]);

    job.run().fails().assert_output_contains("gave up after 2 tries").assert_output_contains("idleTimeout");

    job.environment.assert_no_processes();
}

fn a_call_that_runs_out_of_time_fails_and_its_commands_stop(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"timeout": "4s"}));
    job.environment.model.on("Task a.", [Action::shell("trap '' TERM; sleep 600")]);

    job.run().fails().assert_output_contains("work/ask.a").assert_output_contains("timed out after 4s");

    assert_eq!(job.count("agent.retry"), 0);
    wait_until("the command has ended", || !job.is_running("sleep 600"));
}
