//! The checker.
//!
//! An error means that the run is certain to fail. A warning means that it may fail or waste calls. An unknown type
//! causes no diagnostic.

pub mod arguments;
mod authority;
mod budget;
mod conditions;
mod deduplicate;
mod environment;
mod ids;
mod kinds;
mod missing_field;
pub mod mutation;
mod nodes;
mod phase_table;
mod pipeline;
mod schemas;
mod select;
mod templates;
mod trace;
mod unused_output;

use dw_ir::types::{Count, Origin, Type};
use dw_ir::{Diagnostic, Node, Workflow};
use serde_json::Value;

use self::budget::BudgetCheck;
use self::environment::TypeEnvironment;
use self::nodes::Checker;
use self::schemas::Purpose;
use crate::plan::cost::{NodeCost, sum_calls};
use crate::{Limits, Options};

/// The results of checking a workflow, other than its diagnostics.
#[derive(Debug)]
pub struct Analysis {
    /// The arguments with their defaults, or `None` if they are unknown or invalid.
    pub args: Option<Value>,
    pub limits: Limits,
    pub calls: Count,
    /// One entry for each top-level phase.
    pub costs: Vec<NodeCost>,
    /// The phase costs of each component that a model may call.
    pub components: Vec<Vec<NodeCost>>,
}

/// Appends the checker's diagnostics to `diagnostics`, which holds those of the frontend.
pub fn check_workflow(workflow: &Workflow, options: &Options, diagnostics: &mut Vec<Diagnostic>) -> Analysis {
    let is_source_valid = !diagnostics.iter().any(Diagnostic::is_error);
    let first_index = diagnostics.len();
    let limits = Limits::resolve(&workflow.runtime, options, diagnostics);
    let mut checker = Checker::new(diagnostics);
    let components = workflow.composition.iter().flat_map(|composition| composition.components.values());
    let components = components.map(|component| checker.check_root_region(component)).collect();
    let args = bind_arguments(&mut checker, workflow, options);
    checker.setup = workflow.runtime.setup.iter().flat_map(|program| program.argv.iter()).collect();
    let costs = checker.check_root_region(&workflow.body);
    let has_unknown_bounds = checker.has_unknown_bounds || checker.schemas.has_diagnostics;

    let calls = add_component_calls(sum_calls(&costs), workflow);
    diagnostics
        .extend(BudgetCheck { workflow, costs: &costs, calls, limits, options }.check_call_bounds(has_unknown_bounds));
    unused_output::check_unused_outputs(workflow, diagnostics);
    authority::check_requirements(workflow, &costs, options, diagnostics);
    mutation::check_writers(&workflow.body, &costs, args.as_ref(), diagnostics);

    let checker_diagnostics = diagnostics.split_off(first_index);
    diagnostics.extend(deduplicate::deduplicate_diagnostics(checker_diagnostics, is_source_valid));
    Analysis { args, limits, calls, costs, components }
}

/// Checks a node that has no enclosing workflow.
pub fn check_isolated_node(node: &Node) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    Checker::new(&mut diagnostics).check_operation(node, &TypeEnvironment::default());
    mutation::check_single_writer(node, &mut diagnostics);
    diagnostics
}

fn bind_arguments(checker: &mut Checker, workflow: &Workflow, options: &Options) -> Option<Value> {
    let first_index = checker.diagnostics.len();
    checker.declared_args = checker.schemas.check_schema(&workflow.args, Purpose::Arguments, checker.diagnostics);
    checker.args = checker.declared_args.clone();
    let given =
        options.args.as_ref().filter(|_| !checker.diagnostics[first_index..].iter().any(Diagnostic::is_error))?;
    let args = arguments::complete_arguments(&workflow.args, given, checker.diagnostics);
    checker.args = args
        .clone()
        .map_or_else(Type::unknown, |args| select::create_value_type(args, workflow.args.span, Origin::Argument));
    args
}

/// Raises the maximum of `calls` to the composition's `max_steps`, since a model decides how often it calls a
/// component.
fn add_component_calls(calls: Count, workflow: &Workflow) -> Count {
    match workflow.composition.as_ref().filter(|composition| !composition.components.is_empty()) {
        Some(composition) => Count::between(calls.min, calls.min.max(composition.limits.max_steps.into())),
        None => calls,
    }
}
