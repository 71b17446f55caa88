//! Evaluates a node's `when`.

use dw_ir::types::Comparable;
use dw_ir::{Failure, describe_value_kind};
use dw_planner::{PlanCondition, PlanNode};
use serde_json::Value;

use crate::environment::Environment;
use crate::error::ExecutionError;

/// Whether `node` runs. A node without a condition always does.
pub(super) fn evaluate_condition(node: &PlanNode, values: &Environment) -> Result<bool, Failure> {
    let select_comparable =
        |selector| values.select_required(selector).map(|value| Comparable::new(value.into_owned()));
    Ok(match &node.condition {
        None => true,
        Some(PlanCondition::IsTrue(selector)) => match &*values.select_required(selector)? {
            Value::Bool(is_true) => *is_true,
            // A skipped phase yields null.
            Value::Null => false,
            other => values.policy.coerce_to_boolean(other).ok_or_else(|| ExecutionError::ConditionNotBoolean {
                selector: selector.to_string(),
                actual: describe_value_kind(other),
            })?,
        },
        Some(PlanCondition::Equals(selector, expected)) => select_comparable(selector)? == *expected,
        Some(PlanCondition::NotEquals(selector, unexpected)) => select_comparable(selector)? != *unexpected,
    })
}
