//! Checks that the operator permits, and the backend supports, every feature that the run may use.

use dw_ir::types::Count;
use dw_ir::{BackendCapabilities, Condition, Diagnostic, Node, Op, Region, Severity, Support, Workflow};

use crate::plan::cost::NodeCost;
use crate::{Options, codes};

pub fn check_requirements(
    workflow: &Workflow,
    costs: &[NodeCost],
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let nodes = list_reachable_nodes(&workflow.body, costs, Severity::Error);
    let writers = nodes.iter().filter(|(node, _)| matches!(node.op, Op::Mutate(_)));
    if options.allow_mutation == Some(false)
        && let Some((writer, severity)) = writers.min_by_key(|(_, severity)| *severity)
    {
        let message = format!("`{}` changes files, which this run may not do", writer.name.value);
        let diagnostic = Diagnostic::new(*severity, codes::MUTATION_NOT_ALLOWED, writer.span(), message);
        let noun = if writer.get_command().is_some() { "command" } else { "agent" };
        diagnostics.push(diagnostic.label(format!("this {noun} is mutating")).help("pass `--allow-mutation`"));
    }
    let has_callees = |node: &Node| node.list_calls().iter().any(|call| !call.permissions.callees.is_empty());
    if let Some(BackendCapabilities { name, component_calls: Support::Unavailable { help }, .. }) = options.backend
        && let Some((caller, _)) = nodes.iter().find(|(node, _)| has_callees(node))
    {
        let message = format!("`{}` calls other components, which {name} cannot offer", caller.name.value);
        let diagnostic = Diagnostic::error(codes::UNSUPPORTED_TRANSPORT, caller.span(), message);
        diagnostics.push(diagnostic.help(help));
    }
}

/// Returns the nodes that may execute in this run, each with the severity of an unmet requirement. In a script
/// branch the severity is a warning, because the executor rejects the request if the script takes the branch.
fn list_reachable_nodes<'a>(region: &'a Region, costs: &[NodeCost], severity: Severity) -> Vec<(&'a Node, Severity)> {
    let mut nodes = Vec::new();
    for (node, cost) in region.nodes().zip(costs).filter(|(_, cost)| cost.run_count * cost.repeat_count != Count::ZERO)
    {
        let severity = if matches!(node.when, Some(Condition::Branch | Condition::Unknown)) {
            Severity::Warning
        } else {
            severity
        };
        nodes.push((node, severity));
        nodes.extend(node.body().into_iter().flat_map(|body| list_reachable_nodes(body, &cost.body, severity)));
    }
    nodes
}
