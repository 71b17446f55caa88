//! Runs that read or change a large repository.

use dw_test_support::Action;

use super::{OURS, Rows, WITH_ORIGINAL};
use crate::fixture::{Fixture, Tool, Workload};
use crate::workflows;

const WRITERS: usize = 16;
const RUN: &str = "run workflow.json --allow-mutation";

pub(super) fn add_rows(rows: &mut Rows) {
    let tools = &[Tool::Ours, Tool::Floor, Tool::Original];
    rows.add_scaled(("writers", "16 writers, 4 at once, N files"), 20_000, tools, |fixture, tool, files| {
        create_repository(fixture, files);
        if tool == Tool::Floor {
            let checkout = r#"git worktree add --quiet --detach "$(mktemp -d ../checkout.XXXXXX)""#;
            return Workload { program: Some(["sh", "-c", checkout].map(str::to_owned).into()), ..Workload::default() };
        }
        // A command and an answer from each worker, and an answer from its verifier.
        Workload::new(RUN).with_request_count(WRITERS * 3)
    });
    rows.add_scaled(
        ("snapshot", "one read-only call, on a clean checkout of N files"),
        20_000,
        OURS,
        |fixture, _, files| {
            write_files(fixture, files);
            let stages = [workflows::build_agent("ask", "Read.")];
            fixture.create_project(&workflows::build_workflow(1, vec![workflows::build_pipeline(1, &stages)]));
            fixture.warm_up_codex();
            Workload::new("run workflow.json").with_request_count(1)
        },
    );
    rows.add_scaled(("clean", "clean, after 16 writers on N files"), 2_000, WITH_ORIGINAL, |fixture, _, files| {
        create_repository(fixture, files);
        let before_trial = |fixture: &Fixture, workload: &mut Workload| {
            fixture.run_tool(RUN);
            workload.args = vec!["clean".to_owned(), fixture.environment.last_run().id, "--force".to_owned()];
        };
        Workload { before_trial: Some(before_trial), ..Workload::default() }
    });
}

fn write_files(fixture: &Fixture, files: usize) {
    for file in 0..files {
        fixture.environment.write(format!("d{}/f{file}.txt", file / 100), format!("This is file {file}.\n").repeat(10));
    }
}

fn create_repository(fixture: &Fixture, files: usize) {
    write_files(fixture, files);
    fixture.create_project(&workflows::build_writers(WRITERS));
    fixture.environment.git(["gc", "--quiet"]);
    fixture.warm_up_codex();
    for writer in 0..WRITERS {
        let edit = Action::shell(format!("echo edited >> d{writer}/f{}.txt", writer * 100));
        // The prompt of a verifier also contains the prompt of its worker.
        fixture.environment.model.add_rule(move |request| {
            let is_worker = request.has_prompt_containing(&format!("edit d{writer}."))
                && !request.has_prompt_containing("Check the change.");
            (is_worker && request.step == 0).then(|| edit.clone())
        });
    }
}
