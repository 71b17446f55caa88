//! Commands that read finished runs.

use std::fs;

use super::calls::script_large_answers;
use super::{OURS, Rows, WITH_ORIGINAL};
use crate::fixture::{Fixture, Workload};
use crate::workflows::{self, select_profile_flag};

pub(super) fn add_rows(rows: &mut Rows) {
    for (command, tools) in [("status", WITH_ORIGINAL), ("list", OURS)] {
        let description = format!("{command}, with N small stored runs");
        rows.add_scaled((command, &description), 1_000, tools, move |fixture, _, runs| {
            prepare_run_history(fixture, runs, command)
        });
        let description = format!("{command}, with 1000 stored runs that each have an answer of 100 KB");
        rows.add(&format!("{command}-large-runs"), &description, tools, move |fixture, _| {
            script_large_answers(fixture);
            prepare_run_history(fixture, 1_000, command)
        });
    }
    for (name, command, tools) in [
        ("status-one", "status", WITH_ORIGINAL),
        ("inspect", "inspect", WITH_ORIGINAL),
        ("report", "report", OURS),
        ("resume-cached", "resume", WITH_ORIGINAL),
    ] {
        let description = format!("{command}, a finished run of N calls");
        rows.add_scaled((name, &description), 100, tools, move |fixture, _, calls| {
            fixture.create_project(&workflows::build_fan_out(calls));
            fixture.run_tool(&format!("run workflow.json {}", select_profile_flag(calls)));
            Workload::new(&format!("{command} {}", fixture.environment.last_run().id))
        });
    }
}

/// Executes one run, and copies it under older ids until there are `runs` runs.
fn prepare_run_history(fixture: &Fixture, runs: usize, command: &str) -> Workload {
    fixture.create_project(&workflows::build_fan_out(1));
    fixture.run_tool("run workflow.json");
    let run = fixture.environment.last_run();
    let files = fs::read_dir(&run.directory).unwrap().flatten().filter(|entry| entry.path().is_file());
    for (name, text) in files.map(|file| (file.file_name(), fixture.environment.read(file.path()))) {
        for copy in 1..runs {
            let id = format!("2020-01-01T00-00-00-000Z-{copy:08x}");
            fixture.environment.write(run.directory.with_file_name(&id).join(&name), text.replace(&run.id, &id));
        }
    }
    Workload::new(command)
}
