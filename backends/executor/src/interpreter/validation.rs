//! Validates a result against its render contract, and normalises it.

use dw_ir::{Failure, Values};
use dw_journal::Event;
use dw_planner::Validation;
use serde_json::Value;

use crate::context::Context;
use crate::error::{ExecutionError, Outcome};
use crate::results::store::ResultStore;

pub(super) fn run_validation(results: ResultStore, validation: &Validation, context: &Context) -> Outcome {
    let schema = validation.contract.schema();
    if let Some(value) = context.values.policy.substitute_validated_value(schema) {
        return Ok(value);
    }
    let value = context.values.select(&validation.value)?.into_owned();
    let error = match validation.contract.get().map_err(Failure::fatal)?.validate_output(value.clone()) {
        Ok(value) => return Ok(normalize_result(value, schema)),
        Err(violations) => ExecutionError::ResultViolatesContract { violations },
    };
    if !validation.degrade {
        return Err(error.into());
    }
    results.record_phase_event(context, Event::ResultDegraded { error: error.to_string() });
    Ok(value)
}

/// Keeps the properties that `schema` declares, in its order, and removes the null fields of objects in their arrays.
fn normalize_result(mut value: Value, schema: &Value) -> Value {
    let keys = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let properties = keys.filter_map(|key| {
        let mut property = value.get_mut(key)?.take();
        let objects = property.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
        objects.for_each(|object| object.retain(|_, field| !field.is_null()));
        Some((key.clone(), property))
    });
    properties.collect()
}
