//! Checks the globs of `ownership` and `reads`, and conflicts between writers that start from the same files.
//!
//! Only parallel branches and pipeline items are compared with each other. A phase that contains a writer is a barrier
//! in its region, so the writers of two phases of one region never run concurrently.

mod claims;
pub mod codes;
mod globs;
mod overlap;

use std::collections::HashMap;

use dw_ir::{Diagnostic, Flow, Map, Node, OnError, Op, Region, Root, Scope, Severity, Spanned};
use serde_json::Value;

use self::claims::{ClaimCollector, GlobEnvironment, Owner};
use self::globs::{check_glob_syntax, check_glob_values};
use self::overlap::find_overlaps;
use super::conditions::downgrade_conditional_errors;
use crate::plan::constants::ConstantEnvironment;
use crate::plan::cost::{ConstantItem, NodeCost};

/// Checks every glob and writer in the top-level `phases`. `args` is `None` if the run's arguments are unknown.
pub(crate) fn check_writers(
    phases: &Region,
    costs: &[NodeCost],
    args: Option<&Value>,
    diagnostics: &mut Vec<Diagnostic>,
) {
    check_region(phases, costs, &GlobEnvironment::new(args), diagnostics);
}

/// The checks that need no context, which also apply to a node that a script requests at run time.
pub(crate) fn check_single_writer(node: &Node, diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.extend(check_glob_syntax(node));
}

fn contains_globs(node: &Node) -> bool {
    let mut is_found = false;
    node.walk(&mut |node| is_found |= node.get_globs().is_some());
    is_found
}

fn check_region(region: &Region, costs: &[NodeCost], environment: &GlobEnvironment, diagnostics: &mut Vec<Diagnostic>) {
    for (node, cost) in region.nodes().zip(costs).filter(|(node, _)| contains_globs(node)) {
        let first_index = diagnostics.len();
        check_single_writer(node, diagnostics);
        diagnostics.extend(check_glob_values(node, environment.constants, cost.run_count.min > 0));
        if let Op::Map(map) = &node.op {
            check_items(map, cost, &environment.enter_owned_body(node), diagnostics);
        }
        if let Some(body) = node.body() {
            let inner = environment.enter_shared_body(node);
            if matches!(body.flow(), Flow::Branches) {
                check_branches(body, &cost.body, &inner, diagnostics);
            }
            check_region(body, &cost.body, &inner, diagnostics);
        }
        downgrade_conditional_errors(node, &mut diagnostics[first_index..]);
    }
}

fn check_branches(
    branches: &Region,
    costs: &[NodeCost],
    environment: &GlobEnvironment,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let (mut collector, mut first_uses) = (ClaimCollector::default(), HashMap::new());
    for (index, (branch, cost)) in branches.nodes().zip(costs).enumerate() {
        collector.collect_node(&Owner { index, name: format!("`{}`", branch.name.value) }, branch, cost, environment);
        let is_writer = matches!(branch.op, Op::Mutate(_));
        for key in list_workspace_keys(branch) {
            let (first_index, first_span, is_first_writer) =
                *first_uses.entry(&key.value).or_insert((index, key.span, is_writer));
            if first_index == index {
                continue;
            }
            // A nested writer can start after the other has finished, so only two direct branches always collide.
            let severity = if is_writer && is_first_writer { Severity::Error } else { Severity::Warning };
            let message = format!("two parallel writers share the workspaceKey `{}`", key.value);
            let diagnostic = Diagnostic::new(severity, codes::SHARED_WORKSPACE, key.span, message)
                .related(first_span, "also used here");
            diagnostics.push(diagnostic.help("give each writer its own key, or leave the key out"));
        }
    }
    diagnostics.extend(find_overlaps(collector.claims, "narrow one of the globs, or move one writer to a later phase"));
}

/// The `workspaceKey`s of the unconditional writers in `node`. A pipeline is skipped, because its items replace the keys.
fn list_workspace_keys(node: &Node) -> Vec<&Spanned<String>> {
    match &node.op {
        _ if node.when.is_some() => Vec::new(),
        Op::Mutate(writer) => writer.workspace_key.iter().collect(),
        Op::Map(_) => Vec::new(),
        _ => node.body().into_iter().flat_map(Region::nodes).flat_map(list_workspace_keys).collect(),
    }
}

fn check_items(map: &Map, cost: &NodeCost, environment: &GlobEnvironment, diagnostics: &mut Vec<Diagnostic>) {
    let mut collector = ClaimCollector::default();
    let is_certain = cost.run_count.min > 0 && map.on_error == OnError::Fail;
    for (index, ConstantItem { key, value }) in cost.items.iter().flatten().enumerate() {
        let inner = environment.with_item(index, value);
        collector.collect_region(&Owner { index, name: format!("item `{key}`") }, &map.body, &cost.body, &inner);
        let item_diagnostics = check_item_values(&map.body, inner.constants, is_certain).into_iter();
        diagnostics.extend(item_diagnostics.map(|diagnostic| diagnostic.label(format!("for item `{key}`"))));
    }
    if cost.items.is_none() && cost.repeat_count.can_exceed(1) {
        for (index, name) in ["one item", "another"].into_iter().enumerate() {
            collector.collect_region(&Owner { index, name: name.to_owned() }, &map.body, &cost.body, environment);
        }
    }
    let help = "give each item its own paths, as in `packages/{{item.name}}/**`";
    diagnostics.extend(find_overlaps(collector.claims, help));
}

/// Checks the glob values of each node in `region` for which `item` is the item in `constants`.
fn check_item_values(region: &Region, constants: ConstantEnvironment, is_certain: bool) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for node in region.nodes() {
        let tolerates_failure = matches!(node.op, Op::Scope(Scope { on_error: OnError::Continue, .. }));
        let is_certain = is_certain && node.when.is_none() && !tolerates_failure;
        diagnostics.extend(check_glob_values(node, constants, is_certain));
        if let Some(body) = node.body().filter(|_| !node.binds_root(Root::Item)) {
            diagnostics.extend(check_item_values(body, constants, is_certain));
        }
    }
    diagnostics
}
