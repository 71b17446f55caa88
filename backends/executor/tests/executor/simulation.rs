//! Crashes generated workflows after every journal record, with calls finishing in a different order each time.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use dw_executor::{RunObserver, preview_resume};
use dw_journal::{Event, Record, RunState, Status};
use dw_planner::Plan;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{
    ExecutionReport, Project, block_on, create_reader, create_writer, execute_to_completion, execute_with_observer,
    lower_workflow, plan_workflow,
};

fn generate_read_only_phase(rng: &mut Rng, placeholder: &str) -> Value {
    let reader = |id, prefix| create_reader(id, &format!("{prefix} {placeholder}"));
    let stages = |verb| [create_reader("a", &format!("{verb} {{{{item}}}} {placeholder}")), create_reader("b", "Then")];
    match rng.u8(..6) {
        0 => json!({"type": "agent", "when": "outputs.p0.done", "agent": reader("a", "If")}),
        1 => json!({"type": "parallel", "agents": [reader("a", "A"), reader("b", "B")]}),
        2 => json!({"type": "pipeline", "items": {"select": "outputs.p0.items"}, "stages": stages("Do")}),
        3 => json!({"type": "pipeline", "items": [0, 1, 2], "onError": "continue", "stages": stages("Refuse")}),
        4 => json!({"type": "loop", "maxIterations": 3, "until": "done", "agent": reader("a", "Again")}),
        _ => json!({"type": "command", "command": {"id": "c", "run": ["echo", placeholder]}}),
    }
}

#[derive(Clone, Copy)]
enum WriterLayout {
    Single,
    Parallel,
    Pipeline,
    Loop,
    /// A mutating command whose check amends its change, then a writer whose first round leaves an unowned file.
    Amended,
}

fn generate_writer_phase(rng: &mut Rng, layout: WriterLayout, placeholder: &str) -> Value {
    let mut writer = |id, directory| create_writer(id, directory, &format!("Repeat {placeholder}"), rng.bool());
    match layout {
        WriterLayout::Single => json!({"type": "agent", "agent": create_writer("w", "single", placeholder, true)}),
        WriterLayout::Parallel => json!({"type": "parallel", "agents": [writer("v", "left"), writer("w", "right")]}),
        WriterLayout::Pipeline => {
            json!({"type": "pipeline", "items": [0, 1], "stages": [writer("w", "item{{item}}"), create_reader("b", "Then")]})
        }
        WriterLayout::Amended => {
            let command = json!({
                "id": "c", "run": ["append", "lock"], "mode": "mutating", "ownership": ["lock"],
                "verification": {"commands": [["append", "lock"], ["scratch"]]},
            });
            let mut writer = create_writer("w", "amended", "Leave a backup", false);
            writer["ownership"] = json!(["amended/**", "lock"]);
            writer["verification"]["commands"] = command["verification"]["commands"].clone();
            json!({"type": "pipeline", "items": [0], "stages": [command, writer]})
        }
        WriterLayout::Loop => {
            json!({"type": "loop", "maxIterations": 2, "until": "done", "agent": writer("w", "loop")})
        }
    }
}

/// A seed phase followed by `phase_count` generated ones. With a `layout`, the first of those has writers.
fn generate_plan(rng: &mut Rng, phase_count: usize, layout: Option<WriterLayout>) -> Plan {
    let seed_agent = create_reader("a", &format!("Seed {}", rng.u32(..)));
    let mut phases = vec![json!({"id": "p0", "type": "agent", "agent": seed_agent})];
    for index in 1..=phase_count {
        let placeholder = format!("{{{{outputs.p{} | default: 0}}}}", rng.usize(..index));
        let mut phase = match layout {
            Some(layout) if index == 1 => generate_writer_phase(rng, layout, &placeholder),
            Some(_) => json!({"type": "agent", "agent": create_reader("a", &placeholder)}),
            None => generate_read_only_phase(rng, &placeholder),
        };
        phase["id"] = json!(format!("p{index}"));
        phases.push(phase);
    }
    let schedule = if rng.bool() { "dataflow" } else { "sequential" };
    plan_workflow(lower_workflow(
        json!({"concurrency": rng.u8(2..4) - u8::from(layout.is_none() && rng.bool()), "schedule": schedule}),
        phases.into(),
    ))
}

/// Resumes the crashed run of `project`, and compares it with an `expected` run that did not crash.
fn assert_resume_matches(project: &Project, plan: &Plan, expected: &ExecutionReport, rng: Rng, case: &str) -> RunState {
    let journal = project.lock_run();
    let crashed = journal.state().clone();
    let answered: HashSet<_> =
        crashed.calls.values().filter(|call| call.output.is_some()).map(|call| &call.id).collect();
    let (directory, settings) = (journal.find_directory().unwrap(), crashed.settings.clone());
    let preview = block_on(preview_resume(plan, &directory, crashed.clone(), settings, Vec::new(), None)).unwrap();

    let ExecutionReport { result, state, call_ids } = execute_to_completion(plan, journal, rng);
    assert_eq!((result.to_string(), state.progress.status), (expected.result.to_string(), Status::Completed), "{case}");
    assert!(call_ids.iter().all(|id| !answered.contains(id)), "{case}: an answered call is among {call_ids:?}");
    assert_eq!(
        (state.agent_calls_used, state.usage),
        (expected.state.agent_calls_used, expected.state.usage),
        "{case}"
    );
    assert!(preview.reused.iter().all(|id| !call_ids.contains(id)), "{case}: {preview:?}");
    // A command is not a call, and a writer whose worker has answered can have only Git work left.
    let needs_no_call = |id: &String| state.commands.contains_key(id) || answered.contains(id);
    assert!(preview.run.keys().all(|id| call_ids.contains(id) || needs_no_call(id)), "{case}: {preview:?}");
    state
}

#[test]
fn a_journal_cut_after_any_record_resumes_to_the_same_result_and_repeats_no_answered_call() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let phase_count = rng.usize(1..5);
        let (plan, project) = (generate_plan(&mut rng, phase_count, None), Project::new());
        let expected = execute_to_completion(&plan, project.create_run(&plan), rng.fork());
        let run = project.store.find_run(None).unwrap();
        assert_eq!(
            json!(run.read_state().unwrap()),
            json!(expected.state),
            "a reader must reduce to the runner's state"
        );

        let path = run.directory().join("events.jsonl");
        let journal = fs::read_to_string(&path).unwrap();
        for (end, _) in journal.match_indices('\n') {
            let next_record_length = journal[end + 1..].find('\n').unwrap_or(0);
            fs::write(&path, &journal[..end + 1 + rng.usize(..=next_record_length)]).unwrap();
            assert_resume_matches(&project, &plan, &expected, rng.fork(), &format!("seed {seed}, cut at byte {end}"));
        }
    }
}

/// Unwinds out of the executor after a number of records, so that Git's state is that of the same moment.
struct CrashingObserver {
    remaining_records: Cell<usize>,
}

struct SimulatedCrash;

impl RunObserver for CrashingObserver {
    fn on_record(&self, record: &Record, _: &RunState) {
        // A resume reads nothing from these, so a crash after one equals a crash after the record before it.
        if matches!(record.event, Event::ThreadStarted | Event::AgentQueued | Event::PhaseItems(_)) {
            return;
        }
        if self.remaining_records.replace(self.remaining_records.get() - 1) == 1 {
            panic::resume_unwind(Box::new(SimulatedCrash));
        }
    }
}

fn crash_writers_after_each_record(seed: u64, layout: WriterLayout) {
    let mut rng = Rng::with_seed(seed);
    let plan = generate_plan(&mut rng, 2, Some(layout));
    let read_branch = |project: &Project, state: &RunState| {
        let branch = &state.git.as_ref().unwrap().integration_branch;
        (project.run_git(&format!("ls-tree -r {branch}")), project.run_git(&format!("rev-list --count {branch}")))
    };
    let reference = Project::new();
    let expected = execute_to_completion(&plan, reference.create_run(&plan), rng.fork());
    let expected_branch = read_branch(&reference, &expected.state);
    assert!(expected_branch.0.lines().count() >= 2, "{expected_branch:?}");

    for record_count in 1.. {
        let project = Project::new();
        let observer = Rc::new(CrashingObserver { remaining_records: Cell::new(record_count) });
        let execute = || execute_with_observer(&plan, project.create_run(&plan), rng.fork(), observer);
        match panic::catch_unwind(AssertUnwindSafe(execute)) {
            Ok(_) => return assert!(record_count > 30, "the run has only {record_count} records"),
            Err(payload) if payload.is::<SimulatedCrash>() => {}
            Err(payload) => panic::resume_unwind(payload),
        }
        let case = format!("crash after record {record_count}");
        let state = assert_resume_matches(&project, &plan, &expected, rng.fork(), &case);
        assert_eq!(read_branch(&project, &state), expected_branch, "{case}");
        assert_eq!(project.run_git("status --porcelain"), "", "{case}");
    }
}

#[test]
fn a_repaired_writer_resumes_to_the_same_branch_after_any_record() {
    crash_writers_after_each_record(1, WriterLayout::Single);
}

#[test]
fn parallel_writers_resume_to_the_same_branch_after_any_record() {
    crash_writers_after_each_record(2, WriterLayout::Parallel);
}

#[test]
fn a_pipeline_of_writers_resumes_to_the_same_branch_after_any_record() {
    crash_writers_after_each_record(3, WriterLayout::Pipeline);
}

#[test]
fn a_looping_writer_resumes_to_the_same_branch_after_any_record() {
    crash_writers_after_each_record(4, WriterLayout::Loop);
}

#[test]
fn amended_changes_and_a_mutating_command_resume_to_the_same_branch_after_any_record() {
    crash_writers_after_each_record(5, WriterLayout::Amended);
}

#[test]
fn reading_a_corrupt_journal_does_not_panic_or_change_the_records_before_the_corruption() {
    let mut rng = Rng::with_seed(7);
    let (plan, project) = (generate_plan(&mut rng, 3, None), Project::new());
    execute_to_completion(&plan, project.create_run(&plan), rng.fork());
    let run = project.store.find_run(None).unwrap();
    let path = run.directory().join("events.jsonl");
    let journal = fs::read(&path).unwrap();
    for _ in 0..300 {
        let (mut corrupt, start) = (journal.clone(), rng.usize(..journal.len()));
        let end = journal.len().min(start + rng.usize(..400));
        let source = rng.usize(..journal.len());
        let replacement = if rng.bool() { &[rng.u8(..)] } else { &journal[source..journal.len().min(source + 200)] };
        corrupt.splice(start..end, replacement.iter().copied());
        fs::write(&path, &corrupt).unwrap();

        let _ = run.read_state();
        let intact_length = journal[..start].iter().rposition(|byte| *byte == b'\n').unwrap_or(0);
        assert_eq!(fs::read(&path).unwrap()[..intact_length], journal[..intact_length]);
    }
}
