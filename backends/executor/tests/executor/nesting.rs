//! Plans with more than one level of nesting. No frontend emits them, so they are assembled from lowered documents.

use dw_ir::{Flow, Node, OnError, Op, Region, Scope, Workflow};
use dw_planner::Plan;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{
    ExecutionReport, Project, create_reader, create_writer, execute_to_completion, lower_workflow, plan_workflow,
};

/// Plans `workflow` after applying `edit` to its last phase.
fn plan_with_edit(mut workflow: Workflow, edit: impl FnOnce(&mut Node)) -> Plan {
    let mut phases: Vec<_> = workflow.body.nodes().cloned().collect();
    edit(phases.last_mut().unwrap());
    workflow.body = Region::new(workflow.body.flow().clone(), phases);
    plan_workflow(workflow)
}

/// A pipeline `each` over two items, whose one stage is a loop `retry` of two iterations around `agent`.
fn plan_loop_in_pipeline(agent: Value) -> Plan {
    let repeat = json!({"id": "retry", "type": "loop", "maxIterations": 2, "until": "done", "agent": agent});
    let stages = lower_workflow(json!({}), json!([repeat])).body.nodes().cloned().collect();
    let items = json!([{"name": "api"}, {"name": "web"}]);
    let pipeline =
        json!({"id": "each", "type": "pipeline", "items": items, "key": "name", "stages": [create_reader("a", "A")]});
    plan_with_edit(lower_workflow(json!({}), json!([pipeline])), |phase| {
        let Op::Map(map) = &mut phase.op else { panic!("{phase:?} is not a pipeline") };
        map.body = Region::new(Flow::Stages, stages);
    })
}

/// Executes `plan`, then checks that a resume gives the same result with no call. The call ids are sorted.
fn execute_and_resume(project: &Project, plan: &Plan) -> ExecutionReport {
    let mut report = execute_to_completion(plan, project.create_run(plan), Rng::with_seed(1));
    let resumed = execute_to_completion(plan, project.lock_run(), Rng::with_seed(2));
    assert_eq!((&resumed.result, resumed.call_ids), (&report.result, Vec::new()));
    assert!(
        plan.calls().max >= Some(report.call_ids.len() as u64),
        "{} is too few for {:?}",
        plan.calls(),
        report.call_ids
    );
    report.call_ids.sort();
    report
}

#[test]
fn a_loop_inside_a_pipeline_makes_one_call_for_each_item_and_iteration() {
    let plan = plan_loop_in_pipeline(create_reader("fix", "Repeat for {{item.name}}, round {{iteration}}"));
    let ExecutionReport { state, call_ids, .. } = execute_and_resume(&Project::new(), &plan);
    let expected = ["each/retry.api/fix.0", "each/retry.api/fix.1", "each/retry.web/fix.0", "each/retry.web/fix.1"];
    assert_eq!(call_ids, expected);
    assert_eq!(state.calls["each/retry.web/fix.1"].prompt, "Repeat for \"web\", round 1");
}

#[test]
fn the_iterations_of_a_writer_inside_a_pipeline_share_their_items_workspace() {
    let (project, plan) =
        (Project::new(), plan_loop_in_pipeline(create_writer("fix", "{{item.name | text}}", "Repeat", false)));
    let ExecutionReport { state, .. } = execute_and_resume(&project, &plan);
    let get_workspace = |id: &str| &state.calls[id].change.as_ref().unwrap().assignment.workspace_key;
    let workspaces = ["each/retry.api/fix.0", "each/retry.api/fix.1", "each/retry.web/fix.1"].map(get_workspace);
    assert_eq!(workspaces, ["each-api", "each-api", "each-web"]);
    let files = project.run_git(&format!("ls-tree -r --name-only {}", state.git.as_ref().unwrap().integration_branch));
    let expected = [
        "api/each-retry.api-fix.0",
        "api/each-retry.api-fix.1",
        "web/each-retry.web-fix.0",
        "web/each-retry.web-fix.1",
    ];
    assert_eq!(files.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn nested_phases_run_as_a_graph_with_their_own_outputs() {
    let create_phase = |id, prompt| json!({"id": id, "type": "agent", "agent": create_reader("a", prompt)});
    let mut first = create_phase("first", "Inner");
    first["after"] = json!(["second"]);
    let inner = json!([first, create_phase("second", "Runs first"), create_phase("third", "{{outputs.first.text}}")]);
    let body = lower_workflow(json!({"schedule": "dataflow"}), inner).body;
    let outer = lower_workflow(json!({}), json!([create_phase("first", "Outer"), create_phase("nested", "Replaced")]));
    let plan = plan_with_edit(outer, |phase| phase.op = Op::Scope(Scope { body, on_error: OnError::Fail }));

    let ExecutionReport { result, state, .. } = execute_and_resume(&Project::new(), &plan);
    let start_order: Vec<_> = state.calls.keys().collect();
    assert_eq!(start_order, ["first/a", "nested/second/a", "nested/first/a", "nested/third/a"]);
    assert_ne!(result["nested"]["first"]["text"], result["first"]["text"]);
    assert_eq!(state.calls["nested/third/a"].prompt, result["nested"]["first"]["text"].to_string());
}
