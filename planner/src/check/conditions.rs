//! Checks a node's `when`, and applies it to the node's reachability, output type and cost.

use dw_ir::message_format::{format_preview, truncate_text};
use dw_ir::types::{Case, Comparable, Count, Kind, Type};
use dw_ir::{Condition, Diagnostic, Node, Root, Selector, Severity};

use super::environment::{Binding, Reachability, TypeEnvironment};
use super::missing_field::Usage;
use super::nodes::Checker;
use super::trace::Guard;
use crate::codes;
use crate::plan::cost::{EqualityCondition, NodeCost};

impl<'a> Checker<'a, '_> {
    /// Checks `node` under its `when`. `skipped` is the type of the node's output if the condition is false.
    pub fn check_conditional_node(
        &mut self,
        node: &'a Node,
        environment: &TypeEnvironment<'a>,
        skipped: &Type,
    ) -> (Binding<'a>, NodeCost) {
        let Some(condition) = &node.when else {
            let (output, cost) = self.check_operation(node, environment);
            return (output.into(), cost);
        };
        let binding_depth = condition.selector().map_or(0, |selector| environment.get_binding_depth(selector));
        let guard = Guard::from_condition(condition, binding_depth);
        let reachability =
            guard.as_ref().map_or(Reachability::Possible, |guard| self.check_condition(condition, guard, environment));
        let mut inner = environment.clone();
        inner.reachability = inner.reachability.max(reachability);
        inner.guards.extend(guard.clone());
        let first_index = self.diagnostics.len();
        let (output, mut cost) = self.check_operation(node, &inner);
        downgrade_conditional_errors(node, &mut self.diagnostics[first_index..]);
        let (run_count, unconditional) = match reachability {
            Reachability::Certain => (Count::ONE, output.clone()),
            // The condition is opaque or has a reported error. The unknown type prevents follow-on diagnostics.
            Reachability::Possible if guard.is_none() => (Count::between(0, 1), Type::unknown()),
            Reachability::Possible => {
                (Count::between(0, 1), Type::union([output.to_uncertain(), skipped.to_uncertain()]))
            }
            Reachability::Never => (Count::ZERO, Type::union([output.to_uncertain(), skipped.clone()])),
        };
        cost.run_count = run_count;
        cost.calls = cost.calls * run_count;
        let invariant_guard = guard.filter(|guard| is_region_invariant(guard.selector));
        cost.condition = invariant_guard.as_ref().map(|guard| EqualityCondition {
            selector: guard.selector.to_string(),
            value: Comparable::from_spanned(&guard.value),
            is_equal: guard.is_equal,
        });
        (Binding { unconditional, guarded: invariant_guard.map(|guard| (guard, output)) }, cost)
    }

    /// Checks the selector of `condition`, and returns whether the condition holds always, sometimes or never.
    fn check_condition(&mut self, condition: &Condition, guard: &Guard, environment: &TypeEnvironment) -> Reachability {
        let selected = self.check_selector(guard.selector, Usage::Field, environment);
        // The null of a skipped phase counts as false.
        let kinds = [Kind::Boolean, Kind::Null];
        if matches!(condition, Condition::IsTrue(_))
            && !self.check_kind("when", guard.selector, &selected, &kinds, environment.reachability)
        {
            return Reachability::Possible;
        }
        let declared = self
            .trace_declared_argument(guard.selector, environment)
            .map_or_else(|| selected.clone(), |trace| trace.resolved);
        self.diagnostics.extend(detect_constant_condition(guard, &declared));
        match (guard.can_evaluate_to(true, &selected), guard.can_evaluate_to(false, &selected)) {
            (false, _) => Reachability::Never,
            (true, false) => Reachability::Certain,
            (true, true) => Reachability::Possible,
        }
    }
}

/// Whether `selector` has the same value for every node of a region. `input` changes with each stage, and a bare
/// `outputs` with each phase.
fn is_region_invariant(selector: &Selector) -> bool {
    !matches!((selector.root(), selector.segments()), (Some(Root::Input), _) | (Some(Root::Outputs), [_]))
}

/// Turns `diagnostics` into warnings if `node` is a script branch. The script may never take the branch, and each call
/// is checked again when the script requests it.
pub fn downgrade_conditional_errors(node: &Node, diagnostics: &mut [Diagnostic]) {
    if matches!(node.when, Some(Condition::Branch)) {
        diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Warning);
    }
}

/// Warns if the declared type makes the condition constant. A literal item or an argument of this run does not count as
/// a declaration.
fn detect_constant_condition(guard: &Guard, declared: &Type) -> Option<Diagnostic> {
    let cases = declared.cases();
    let is_never = !guard.can_evaluate_to(true, declared);
    let is_constant = is_never || !guard.is_equal && !guard.can_evaluate_to(false, declared);
    if !is_constant || cases.is_empty() || cases.iter().any(|case| case.as_certain_value().is_some()) {
        return None;
    }
    let format_case =
        |case: &Case| if let Case::Value(value, _) = case { Some(format_preview(&value.to_value())) } else { None };
    let possible = cases.iter().map(format_case).collect::<Option<Vec<_>>>();
    let possible = possible.map_or_else(|| declared.describe(), |values| truncate_text(&values.join(" or "), 120));
    let message = format!("this condition {} holds", if is_never { "never" } else { "always" });
    let mut diagnostic = Diagnostic::warning(codes::CONSTANT_CONDITION, guard.value.span, message);
    if guard.selector.segments().last().is_some_and(|last| matches!(last.as_str(), "ok" | "exitCode")) {
        diagnostic = diagnostic.help("a command that fails ends the run, unless it has `allowFailure: true`");
    }
    Some(diagnostic.label(format!("`{}` can only be {possible}", guard.selector)))
}
