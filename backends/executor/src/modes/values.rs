//! How strictly values are checked: real answers, or the generated answers of a dry run.

use dw_agent::generate_example;
use dw_ir::{Selector, Unresolved};
use dw_planner::{OutputContract, Pipeline};
use serde_json::Value;

use crate::error::ExecutionError;

pub(crate) trait ValuePolicy {
    /// The value of a selector that does not resolve and has no default.
    fn substitute_missing_value(&self, unresolved: Unresolved) -> Result<Value, Unresolved>;

    /// The truth value of a `when` that is neither a boolean nor null, or `None` for a type error.
    fn coerce_to_boolean(&self, value: &Value) -> Option<bool>;

    /// The items of an `items` value that is not an array, or `None` for a type error.
    fn coerce_to_items(&self, value: &Value) -> Option<Vec<Value>>;

    fn assign_item_keys(&self, pipeline: &Pipeline, items: &[Value]) -> Result<Vec<String>, String>;

    /// Whether a loop ends after an iteration with `output`.
    fn is_loop_finished(&self, until: &Selector, output: &Value) -> Result<bool, Unresolved>;

    /// Returns the answer as its schema defines it, or the schema violations.
    fn validate_answer(&self, contract: &OutputContract, answer: Value) -> Result<Value, String>;

    /// Checks a call that must use one of its tools.
    fn check_required_tool(&self, has_used_tool: bool) -> Result<(), ExecutionError>;

    /// The output of a validation against `schema`, if the validated value is to be ignored.
    fn substitute_validated_value(&self, schema: &Value) -> Option<Value>;

    /// The answer to every approval, if no person is to be asked.
    fn get_automatic_approval(&self) -> Option<bool>;
}

/// Values come from models and commands, and must be what the workflow declares.
pub(crate) struct RealValues;

impl ValuePolicy for RealValues {
    fn substitute_missing_value(&self, unresolved: Unresolved) -> Result<Value, Unresolved> {
        Err(unresolved)
    }

    fn coerce_to_boolean(&self, _: &Value) -> Option<bool> {
        None
    }

    fn coerce_to_items(&self, _: &Value) -> Option<Vec<Value>> {
        None
    }

    fn assign_item_keys(&self, pipeline: &Pipeline, items: &[Value]) -> Result<Vec<String>, String> {
        pipeline.assign_item_keys(items)
    }

    fn is_loop_finished(&self, until: &Selector, output: &Value) -> Result<bool, Unresolved> {
        Ok(until.resolve_from(0, output)? == &Value::Bool(true))
    }

    fn validate_answer(&self, contract: &OutputContract, answer: Value) -> Result<Value, String> {
        contract.validate_output(answer)
    }

    fn check_required_tool(&self, has_used_tool: bool) -> Result<(), ExecutionError> {
        has_used_tool.ok_or(ExecutionError::RequiredToolUnused)
    }

    fn substitute_validated_value(&self, _: &Value) -> Option<Value> {
        None
    }

    fn get_automatic_approval(&self) -> Option<bool> {
        None
    }
}

/// Values are generated from schemas. They contain only what a schema declares, and a string where it declares no type.
pub(crate) struct SimulatedValues;

impl ValuePolicy for SimulatedValues {
    /// A null comes from a skipped phase, so a real run would fail on it too.
    fn substitute_missing_value(&self, unresolved: Unresolved) -> Result<Value, Unresolved> {
        if unresolved.is_null_access { Err(unresolved) } else { Ok("example".into()) }
    }

    fn coerce_to_boolean(&self, value: &Value) -> Option<bool> {
        value.is_string().then_some(true)
    }

    fn coerce_to_items(&self, value: &Value) -> Option<Vec<Value>> {
        value.is_string().then(|| vec![value.clone(); 2])
    }

    /// Generated items can lack their keys or repeat them, and are then keyed by index.
    fn assign_item_keys(&self, pipeline: &Pipeline, items: &[Value]) -> Result<Vec<String>, String> {
        pipeline.assign_item_keys(items).or_else(|_| Ok((0..items.len()).map(|index| index.to_string()).collect()))
    }

    /// Every iteration would generate the same output.
    fn is_loop_finished(&self, _: &Selector, _: &Value) -> Result<bool, Unresolved> {
        Ok(true)
    }

    /// The generator cannot satisfy every keyword, such as an arbitrary `pattern`.
    fn validate_answer(&self, _: &OutputContract, answer: Value) -> Result<Value, String> {
        Ok(answer)
    }

    fn check_required_tool(&self, _: bool) -> Result<(), ExecutionError> {
        Ok(())
    }

    /// The validated value was generated from a looser schema, so it says nothing about `schema`.
    fn substitute_validated_value(&self, schema: &Value) -> Option<Value> {
        Some(generate_example(schema))
    }

    fn get_automatic_approval(&self) -> Option<bool> {
        Some(true)
    }
}
