//! Kills runs at random times and resumes them until they complete.

use std::collections::HashSet;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use dw_test_support::{Action, Outcome, Request, Running, Signal, Value, codex_binary, json};

use crate::fixture::Fixture;
use crate::workflows::{build_agent, build_pipeline, build_workflow};

const ITEMS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 200)]
    kills: usize,

    /// Seeds the time and the signal of each kill
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(args: &Args, binaries: &Path) -> bool {
    let (mut random, mut kills, mut runs) = (fastrand::Rng::with_seed(args.seed), 0, 0);
    let transports =
        ["turn", "exec"].map(|transport| (transport, SoakRun::new(binaries, transport).measure_fault_free_duration()));
    for (transport, time) in transports.into_iter().cycle() {
        if kills >= args.kills {
            break;
        }
        let soak_run = SoakRun::new(binaries, transport);
        // The maximum delay grows with `attempt`, so that every run completes.
        for attempt in 1.. {
            let delay = time.mul_f64(random.f64() * (0.3 + 0.03 * f64::from(attempt)));
            let fault =
                [Fault::Runner(Signal::KILL); 3].into_iter().chain(Fault::OTHERS).nth(random.usize(..7)).unwrap();
            let (was_injected, has_finished) = soak_run.execute_with_fault(delay, fault);
            kills += usize::from(was_injected);
            if has_finished {
                break;
            }
        }
        runs += 1;
        eprintln!("{kills} kills in {runs} runs");
    }
    println!("{kills} kills in {runs} runs: all results correct, no finished call repeated, no process leaked");
    true
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Runner(Signal),
    Codex,
}

impl Fault {
    const OTHERS: [Self; 4] =
        [Self::Runner(Signal::INT), Self::Runner(Signal::TERM), Self::Runner(Signal::HUP), Self::Codex];
}

struct SoakRun {
    fixture: Fixture,
    transport: &'static str,
}

impl SoakRun {
    /// Each answer includes the previous stage's answer, so a lost or misrouted answer changes the result.
    fn new(binaries: &Path, transport: &'static str) -> Self {
        let fixture = Fixture::new(binaries, None);
        let stages = [
            build_agent("one", "Task <one.{{item.n}}>"),
            build_agent("two", "Task <two.{{item.n}}> <{{input.note | text}}>"),
        ];
        fixture.create_project(&build_workflow(3, vec![build_pipeline(ITEMS, &stages)]));
        fixture.warm_up_codex();
        fixture.environment.model.add_rule(|request| {
            let answer = Action::reply(json!({"note": extract_labels(request).join("+")}));
            Some(if request.step == 0 { Action::shell("sleep 0.1") } else { answer })
        });
        Self { fixture, transport }
    }

    fn measure_fault_free_duration(&self) -> Duration {
        let start = Instant::now();
        check_result(&self.start().finish().succeeds());
        start.elapsed()
    }

    fn start(&self) -> Running {
        let run = self.fixture.environment.runs().pop();
        let args = run.map_or("run workflow.json".to_owned(), |run| format!("resume {}", run.id));
        Running::start(&mut self.fixture.build_command(&format!("{args} --json --transport {}", self.transport)))
    }

    /// Injects `fault` after `delay`. Returns whether the fault reached a process, and whether the run completed.
    fn execute_with_fault(&self, delay: Duration, fault: Fault) -> (bool, bool) {
        let (environment, finished) = (&self.fixture.environment, self.list_finished_calls());
        let mut running = self.start();
        thread::sleep(delay);
        let was_injected = !running.has_exited() && self.inject_fault(&running, fault);
        let outcome = running.finish();

        environment.assert_no_processes();
        let requested: HashSet<_> = environment
            .model
            .take_requests()
            .iter()
            .map(|request| format!("work/{}", extract_labels(request)[0]))
            .collect();
        assert!(
            requested.is_disjoint(&finished),
            "finished calls were requested again: {:?}",
            requested.intersection(&finished)
        );
        assert!(finished.is_subset(&self.list_finished_calls()), "a finished call was lost after {fault:?}");
        assert!(was_injected || outcome.code == Some(0), "a run failed without a fault: {}", outcome.stderr);
        if outcome.code == Some(0) {
            check_result(&outcome);
        }
        (was_injected, outcome.code == Some(0))
    }

    fn inject_fault(&self, running: &Running, fault: Fault) -> bool {
        if let Fault::Runner(signal) = fault {
            running.signal(signal);
            return true;
        }
        let program = codex_binary().canonicalize().unwrap();
        let mut processes = self.fixture.environment.processes();
        processes.retain(|process| process.command.starts_with(&*program.to_string_lossy()));
        processes.retain(|process| [" app-server ", " exec --json"].iter().any(|role| process.command.contains(role)));
        processes.iter().for_each(|codex| codex.signal(Signal::KILL));
        !processes.is_empty()
    }

    /// The ids of the calls that have an `agent.output` record.
    fn list_finished_calls(&self) -> HashSet<String> {
        let records = self.fixture.environment.runs().into_iter().flat_map(|run| run.events());
        let answers = records.filter(|record| record["type"] == "agent.output");
        answers.map(|record| record["callId"].as_str().unwrap().to_owned()).collect()
    }
}

/// The substrings of the prompt that are enclosed in angle brackets.
fn extract_labels(request: &Request) -> Vec<&str> {
    request.prompt.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0)).collect()
}

fn check_result(outcome: &Outcome) {
    let expected: Value = (0..ITEMS).map(|item| json!({"note": format!("two.{item}+one.{item}")})).collect();
    assert_eq!(outcome.json()["result"], expected);
}
