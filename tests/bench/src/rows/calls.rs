//! Read-only runs on Codex.

use dw_test_support::{Action, json};

use super::{Rows, WITH_FLOOR};
use crate::fixture::{Fixture, Tool, Workload};
use crate::workflows::{self, select_profile_flag};

const ALL_TOOLS: &[Tool] = &[Tool::Ours, Tool::Floor, Tool::Original, Tool::Peer];
const WITHOUT_PEER: &[Tool] = &[Tool::Ours, Tool::Floor, Tool::Original];

pub(super) fn add_rows(rows: &mut Rows) {
    rows.add_scaled(("calls", "N instant calls, 16 at once"), 100, ALL_TOOLS, prepare_fan_out);
    rows.add("calls-exec", "100 instant calls on the exec transport", WITH_FLOOR, |fixture, tool| {
        let mut workload = prepare_fan_out(fixture, tool, 100);
        workload.args.extend((tool == Tool::Ours).then(|| "--transport=exec".to_owned()));
        workload
    });
    rows.add_scaled(("calls-script", "N instant calls from a script"), 100, WITHOUT_PEER, |fixture, tool, calls| {
        fixture.environment.write("workflow.ts", workflows::build_script(calls));
        let workload = prepare_fan_out(fixture, tool, calls);
        let from_script =
            Workload::new(&format!("run workflow.ts {}", select_profile_flag(calls))).with_request_count(calls);
        if tool == Tool::Floor { workload } else { from_script }
    });
    rows.add("commands", "32 calls of 5 shell commands each", ALL_TOOLS, prepare_commands);
    rows.add("commands-slow-profile", "the same, with a login profile of 0.3 s", ALL_TOOLS, |fixture, tool| {
        fixture.environment.write(fixture.environment.home.join(".profile"), "sleep 0.3\n");
        prepare_commands(fixture, tool)
    });
    rows.add("answers", "100 answers of 100 KB", ALL_TOOLS, |fixture, tool| {
        script_large_answers(fixture);
        prepare_fan_out(fixture, tool, 100)
    });
}

pub(super) fn script_large_answers(fixture: &Fixture) {
    fixture.environment.model.on("Task", [Action::reply(json!({"note": "some text ".repeat(10_000)}))]);
}

fn prepare_commands(fixture: &Fixture, tool: Tool) -> Workload {
    let workload = prepare_fan_out(fixture, tool, 32);
    fixture.environment.model.on("Task", (0..5).map(|_| Action::shell("cat README.md")));
    workload.with_request_count(32 * 6)
}

fn prepare_fan_out(fixture: &Fixture, tool: Tool, calls: usize) -> Workload {
    fixture.environment.write("peer.js", workflows::build_peer_fan_out(calls));
    fixture.create_project(&workflows::build_fan_out(calls));
    fixture.warm_up_codex();
    let workload = match tool {
        Tool::Floor => Workload::floor(calls, 16),
        Tool::Peer => Workload::new("peer.js --sandbox read-only"),
        Tool::Ours | Tool::Original => Workload::new(&format!("run workflow.json {}", select_profile_flag(calls))),
    };
    workload.with_request_count(calls)
}
