//! Extracts a call's output from the object that the model answered with.

use dw_ir::OutputMapping;
use serde_json::{Value, json};

use crate::error::ExecutionError;

/// The strict schema that `mapping` implies. Only a text mapping has one, because a strict schema cannot allow any value.
pub(super) fn derive_wire_schema(mapping: Option<&OutputMapping>) -> Option<Value> {
    let Some(OutputMapping::Text(key)) = mapping else { return None };
    let properties = json!({key: {"type": "string"}});
    Some(json!({"type": "object", "properties": properties, "required": [key], "additionalProperties": false}))
}

/// `answer` must fit the call's schema. An answer that reports a failure is an error, and is never reused as an output.
pub(super) fn extract_output(mapping: Option<&OutputMapping>, mut answer: Value) -> Result<Value, ExecutionError> {
    let mut take_field = |key: &str| answer.get_mut(key).map_or_default(Value::take);
    let report_failure = |reason: Option<&Value>, value: Value| ExecutionError::StepReportedFailure {
        reason: reason.and_then(Value::as_str).map(str::to_owned),
        value,
    };
    match mapping {
        None => Ok(answer),
        Some(OutputMapping::Key(key) | OutputMapping::Text(key)) => Ok(take_field(key)),
        Some(OutputMapping::Envelope) if take_field("ok") == false => {
            Err(report_failure(Some(&take_field("error")), take_field("value")))
        }
        Some(OutputMapping::Envelope) => Ok(take_field("value")),
        Some(OutputMapping::Status(key)) => match take_field(key) {
            value if value["status"] == "refused" => Err(ExecutionError::StepDeclined),
            value if value["status"] == "error" || value["ok"] == false => {
                Err(report_failure(value.get("message").or(value.get("error")), value.clone()))
            }
            value => Ok(value),
        },
    }
}
