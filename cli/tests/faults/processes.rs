//! Codex dies or sticks, or we do.

use std::fs;

use dw_test_support::{Action, Gate, Process, Running, Signal, codex_binary, codex_launcher, json, wait_until};

use crate::{Job, on_turn_and_exec};

on_turn_and_exec!(
    calls_in_flight_are_retried_when_codex_dies,
    a_codex_that_stops_answering_is_replaced,
    a_saved_thread_that_is_gone_or_locked_is_replaced,
    nothing_survives_a_signal_and_no_finished_call_is_repeated,
    a_second_interrupt_exits_at_once,
);

/// The Codex processes that are running turns.
fn codex_processes(job: &Job) -> Vec<Process> {
    let (program, role) = (codex_binary(), if job.transport == "exec" { " exec --json" } else { " app-server " });
    let is_codex = |process: &Process| process.command.starts_with(program.to_str().unwrap());
    job.environment
        .processes()
        .into_iter()
        .filter(|process| is_codex(process) && process.command.contains(role))
        .collect()
}

/// Its server is one that does not exit when its input closes.
fn configure_mcp_server(job: &Job) {
    let mut argv = job.environment.mcp_server();
    argv.push("--linger".to_owned());
    job.environment.configure_codex(&format!(
        "mcp_servers.mine = {{ command = {:?}, args = {:?} }}",
        argv[0],
        &argv[1..]
    ));
}

fn calls_in_flight_are_retried_when_codex_dies(transport: &'static str) {
    let job = Job::new(transport, &["done", "held1", "held2"], json!({"concurrency": 2}));
    configure_mcp_server(&job);
    let held = Gate::new();
    job.environment.model.times(2, "Task held", Action::answer().after(&held));
    let running = job.start();
    held.wait_for(2);

    codex_processes(&job).iter().for_each(|codex| codex.signal(Signal::KILL));

    running.finish().succeeds();
    assert_eq!(["done", "held1", "held2"].map(|task| job.requests(task)), [1, 2, 2]);
    assert_eq!(job.state()["agentCallsUsed"], 3);
    job.environment.assert_no_processes();
}

fn a_codex_that_stops_answering_is_replaced(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({"idleTimeout": "4s", "retries": 10}));
    let held = Gate::new();
    job.environment.model.on("Task a.", [Action::answer().after(&held)]);
    let running = job.start();
    held.wait_for(1);

    codex_processes(&job).iter().for_each(|codex| codex.signal(Signal::STOP));
    held.open();

    running.finish().succeeds();
    assert!(job.count("agent.retry") >= 1);
    job.environment.assert_no_processes();
}

fn a_saved_thread_that_is_gone_or_locked_is_replaced(transport: &'static str) {
    for is_locked in [false, true] {
        let job = Job::new(transport, &["a"], json!({"retries": 0}));
        let (environment, held) = (&job.environment, Gate::new());
        environment.model.times(1 + usize::from(is_locked), "Task a.", Action::answer().after(&held));
        let running = job.start();
        held.wait_for(1);
        wait_until("the thread is saved", || job.count("agent.thread") == 1);
        running.signal(Signal::INT);
        running.finish().fails();
        let saved = environment.model.requests().remove(0).thread;
        let holder = is_locked.then(|| {
            let args = ["exec", "--skip-git-repo-check", "resume", &saved, "Hold on."];
            let mut holder = Running::start(&mut environment.command("codex", args));
            holder.close_input();
            held.wait_for(2);
            holder
        });
        if holder.is_none() {
            fs::remove_dir_all(environment.codex_home.join("sessions")).unwrap();
        }

        job.resume().succeeds();

        assert_ne!(environment.model.requests().pop().unwrap().thread, saved);
        assert_eq!(job.state()["agentCallsUsed"], 1);
    }
}

fn nothing_survives_a_signal_and_no_finished_call_is_repeated(transport: &'static str) {
    for signal in [Signal::KILL, Signal::HUP, Signal::INT] {
        let job = Job::new(transport, &["done", "busy"], json!({"concurrency": 1}));
        job.environment.use_codex(&codex_launcher(), &[]);
        configure_mcp_server(&job);
        let work = [Action::mcp("mine", "echo", json!({})), Action::shell("trap '' TERM HUP INT; sleep 600")];
        job.environment.model.on("Task busy.", work);
        let running = job.start();
        wait_until("the command runs", || job.is_running("sleep 600"));
        assert!(job.is_running("--linger"));

        running.signal(signal);

        assert_ne!(running.finish().code, Some(0));
        job.environment.assert_no_processes();
        job.environment.model.reset();
        job.environment.configure_codex("");
        job.resume().succeeds();
        assert_eq!((job.requests("done"), job.requests("busy")), (0, 1), "after {signal:?}");
    }
}

fn a_second_interrupt_exits_at_once(transport: &'static str) {
    let job = Job::new(transport, &["a"], json!({}));
    let held = Gate::new();
    job.environment.model.once("Task a.", Action::answer().after(&held));
    let mut running = job.start();
    held.wait_for(1);
    // A Codex that is stuck makes stopping in good order slow.
    codex_processes(&job).iter().for_each(|codex| codex.signal(Signal::STOP));

    wait_until("it exits", || {
        running.signal(Signal::INT);
        running.has_exited()
    });

    running.finish().fails().assert_output_excludes("To go on");
    job.environment.assert_no_processes();
    job.resume().succeeds();
}

/// Codex's real sandbox is stranded only if it is signalled within a few milliseconds of its start, so a look-alike
/// stands in for it.
#[cfg(target_os = "linux")]
#[test]
fn a_stranded_sandbox_is_ended_but_not_a_daemon_or_anothers_sandbox() {
    let job = Job::new("turn", &["a"], json!({}));
    let (environment, held) = (&job.environment, Gate::new());
    let real = environment.write_program("real-codex", &environment.read(&environment.codex));
    let strand = |name| format!("(setsid bash -c 'trap \"\" TERM; exec -a {name} sleep 600' <&- >&- 2>&- &)");
    let (ours, daemon) = (strand("bwrap-ours"), strand("daemon"));
    let wrapper = format!("case $* in *app-server*) {ours}; {daemon}; esac\nexec '{}' \"$@\"", real.display());
    environment.write_program(&environment.codex, &wrapper);
    environment.run(&mut environment.command("sh", ["-c", &strand("bwrap-theirs")])).succeeds();
    let left = || {
        let names =
            environment.processes().into_iter().filter_map(|it| Some(it.command.split_once(" 600")?.0.to_owned()));
        names.filter(|name| !name.contains(' ')).collect::<std::collections::BTreeSet<_>>()
    };
    environment.model.on("Task a.", [Action::answer().after(&held)]);
    let running = job.start();
    held.wait_for(1);
    wait_until("all three have started", || left().len() == 3);

    running.signal(Signal::KILL);

    wait_until("ours has gone", || !left().contains("bwrap-ours"));
    assert!(left().iter().eq(["bwrap-theirs", "daemon"]), "{:?}", left());
}
