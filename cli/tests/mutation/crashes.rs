//! The runner is killed at each boundary of one run, and a resume must always finish it the same way.

use std::cell::Cell;
use std::env;
use std::path::PathBuf;
use std::rc::Rc;

use dw_journal::{Event, Record, RunState};
use dw_runner::{
    CodexProcessConfig, ExecutionContext, FileSystem, RunObserver, RunOptions, Runner, WorkflowInput, block_on,
};
use dw_test_support::{Signal, TestEnvironment, json};

use crate::support::*;

/// Makes this test binary the runner that is killed.
const CRASH_AFTER: &str = "CRASH_AFTER_RECORD";

/// Item `a` needs a repair, and `b` recycles its worktree. Every edit appends, so one that is made twice shows.
fn create_migration() -> TestEnvironment {
    let mut edit = writer("edit", "Edit {{item.name | text}}.", "{{item.name}}*");
    edit["verification"]["repairs"] = json!(1);
    let environment = project(&workflow(json!([pipeline("edit", json!([edit]))])));
    environment.agent_runs("Edit a.", "echo one >> a");
    environment.agent_runs("Edit b.", "echo one >> b");
    environment.agent_runs("needs a test", "echo two >> a; echo test >> a.test");
    environment.model.add_rule(|request| {
        (is_verifier(request) && request.has_prompt_containing(r#"["a"]"#)).then(|| rejection("needs a test"))
    });
    environment
}

fn resume_and_compare(environment: &TestEnvironment, point: &str) {
    environment.assert_no_processes();
    environment.expect_untouched();
    environment.resume(&[]).succeeds();
    let files = json!({ "a": "one\ntwo\n", "a.test": "test\n", "b": "one\n" });
    assert_eq!((environment.integrated(), environment.calls_used()), (files, json!(6)), "killed {point}");
    assert_eq!(environment.git(["rev-list", "--count", &environment.branch()]), "3", "killed {point}");
    environment.expect_untouched();
    let cleaned = environment.dw(["clean", &environment.last_run().id]).succeeds().json();
    assert_eq!(
        json!([cleaned["preservedBranches"], cleaned["preservedWorktrees"]]),
        json!([[environment.branch()], []]),
        "killed {point}"
    );
}

#[test]
fn killed_after_each_record() {
    if let Ok(count) = env::var(CRASH_AFTER) {
        return run_until_killed(count.parse().unwrap());
    }
    for count in 1.. {
        let environment = create_migration();
        let mut runner =
            environment.command(env::current_exe().unwrap(), ["--exact", "crashes::killed_after_each_record"]);
        let outcome = environment.run(runner.env(CRASH_AFTER, count.to_string()));
        assert_eq!(outcome.code, None, "{}", outcome.stdout);
        let last = environment.last_run().events().pop().unwrap();
        resume_and_compare(&environment, &format!("after {last}"));
        if last["type"] == "run.completed" {
            return assert!(count > 30, "only {count} records");
        }
    }
}

/// Switching a checkout's files comes between two of these commands.
#[test]
fn killed_after_each_change_to_the_repository() {
    for count in 1.. {
        let environment = create_migration();
        let git = environment.run(&mut environment.command("sh", ["-c", "command -v git"])).stdout;
        let log = environment.root.join("changes");
        let script = format!(
            r#"{} "$@" || exit
            case " $* " in *" update-ref "* | *" symbolic-ref HEAD "* | *" worktree add "* | *" worktree move "*)
                echo "$*" >> {log}; [ $(wc -l < {log}) -ne {count} ] || kill -KILL $PPID
            esac"#,
            git.trim(),
            log = log.display()
        );
        environment.write_program(environment.root.join("bin/git"), &script);
        if environment.dw(RUN).code == Some(0) {
            return assert!(count > 10, "only {count} changes");
        }
        resume_and_compare(&environment, &format!("after {:?}", environment.read(&log).lines().last()));
    }
}

/// Kills this process after the given number of records.
struct CrashInjector(Cell<usize>);

impl RunObserver for CrashInjector {
    fn on_record(&self, record: &Record, _: &RunState) {
        // These report a turn's progress, and a resume does not read them.
        let is_progress = matches!(
            record.event,
            Event::AgentUsage(_)
                | Event::ThreadStarted
                | Event::TurnStarted
                | Event::TurnCompleted(_)
                | Event::ItemStarted(_)
        );
        if !is_progress && self.0.replace(self.0.get() - 1) == 1 {
            rustix::process::kill_process(rustix::process::getpid(), Signal::KILL).unwrap();
        }
    }
}

/// Starts the run as `codex-dw run --allow-mutation` does, with an observer that kills the process.
fn run_until_killed(record_count: usize) {
    let working_directory = env::current_dir().unwrap();
    let runner = Runner::new(PathBuf::from(env::var_os("CODEX_HOME").unwrap()).join("dynamic-workflows"));
    let input = WorkflowInput::new(&FileSystem, working_directory.join("flow.json"), working_directory);
    let options = RunOptions { allow_mutation: true, ..RunOptions::default() };
    let prepared = runner.prepare_start(&input, &options, None, |_| {}).unwrap();
    let context = ExecutionContext {
        observer: Rc::new(CrashInjector(Cell::new(record_count))),
        ..ExecutionContext::new(CodexProcessConfig::new("codex", env::vars_os()))
    };
    let finished = block_on(prepared.execute(context)).unwrap().unwrap();
    panic!("the runner outlived its last record, with {:?}", finished.outcome);
}
