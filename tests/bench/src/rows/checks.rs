//! Commands that read a workflow and call no model.

use dw_test_support::Value;

use super::{OURS, Rows, WITH_ORIGINAL};
use crate::fixture::{Fixture, Workload};
use crate::workflows::{self, select_profile_flag};

const EXAMPLE: &str = include_str!("../../../corpus/dw/valid/scoped-review.yaml");

pub(super) fn add_rows(rows: &mut Rows) {
    rows.add("validate", "validate, a review workflow in YAML", WITH_ORIGINAL, |fixture, _| {
        fixture.environment.write("review.yaml", EXAMPLE);
        Workload::new("validate review.yaml")
    });
    rows.add_scaled(
        ("validate-deep", "validate, a deep schema of N properties"),
        400,
        WITH_ORIGINAL,
        |fixture, _, size| prepare_command(fixture, &workflows::build_deep_schema(size), "validate"),
    );
    rows.add_scaled(("validate-script", "validate, a script of N calls"), 100, WITH_ORIGINAL, |fixture, _, size| {
        fixture.environment.write("workflow.ts", workflows::build_script(size));
        Workload::new("validate workflow.ts")
    });
    for (shape, make) in [("chain", workflows::build_chain as fn(usize) -> Value), ("wide", workflows::build_parallel)]
    {
        let mut add = |name: &str, command: &'static str, tools| {
            let names = (&*format!("{name}-{shape}"), &*format!("{command}, N agents ({shape})"));
            rows.add_scaled(names, 100, tools, move |fixture, _, size| {
                prepare_command(fixture, &make(size), &format!("{command} {}", select_profile_flag(size)))
            });
        };
        add("validate", "validate", WITH_ORIGINAL);
        add("plan-text", "plan", OURS);
        add("plan-json", "plan --format json", OURS);
        add("plan-mermaid", "plan --format mermaid", OURS);
        add("plan-dot", "plan --format dot", OURS);
        add("plan-html", "plan --format html", OURS);
        add("dry-run", "run --dry-run", OURS);
    }
}

fn prepare_command(fixture: &Fixture, workflow: &Value, command: &str) -> Workload {
    fixture.create_project(workflow);
    Workload::new(&format!("{command} workflow.json"))
}
