//! The schema that is sent to a model, and the validation of its answer.

use std::collections::HashSet;

use dw_ir::{Span, SpannedValue};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind::{AnyOf, OneOfNotValid};
use serde_json::{Value, json};

use super::strict::derive_strict_form;
use super::{MAX_REPORTED_ERRORS, compile_validator, dereference_root, format_validation_error};

/// A compiled output schema. The author's schema validates the answer, and the wire schema is derived from it.
pub struct OutputContract {
    validator: jsonschema::Validator,
    wire: Option<Value>,
    wire_adds_nulls: bool,
}

impl OutputContract {
    /// Compiles the draft-07 `schema`. Fails with the validator's message if it is invalid.
    pub fn new(schema: &Value) -> Result<Self, String> {
        let validator = compile_validator(schema)?;
        let form = derive_strict_form(
            &SpannedValue::from_value(schema, Span::default()),
            Span::default(),
            &mut HashSet::new(),
        );
        let wire_adds_nulls = form.adds_nulls && form.schema.is_some();
        Ok(Self { validator, wire: form.schema, wire_adds_nulls })
    }

    /// Compiles `schema` with `accepted` replaced by a required plain boolean, so that the verifier can always reject.
    pub fn for_verifier(schema: &Value) -> Result<Self, String> {
        let Value::Object(mut root) = dereference_root(&SpannedValue::from_value(schema, Span::default())).to_value()
        else {
            return Self::new(schema);
        };
        for section in ["$defs", "definitions"] {
            root.extend(schema.get(section).map(|definitions| (section.to_owned(), definitions.clone())));
        }
        if !root.contains_key("properties") {
            // Without this, the strict form would permit only `accepted` and no reason.
            root.entry("additionalProperties").or_insert(true.into());
        }
        if let Value::Object(properties) = root.entry("properties").or_insert(json!({})) {
            let mut accepted = json!({ "type": "boolean" });
            if let Some(description) = properties.get("accepted").and_then(|declared| declared.get("description")) {
                accepted["description"] = description.clone();
            }
            properties.insert("accepted".to_owned(), accepted);
        }
        if let Value::Array(required) = root.entry("required").or_insert(json!([]))
            && !required.contains(&json!("accepted"))
        {
            required.push(json!("accepted"));
        }
        Self::new(&root.into())
    }

    /// The strict form of the schema. If it is `None`, the prompt must state the schema.
    pub fn wire_schema(&self) -> Option<&Value> {
        self.wire.as_ref()
    }

    /// Validates `answer`, after removing the nulls that represent absent optional properties in the wire schema. The
    /// error describes at most 8 violations and is sent to the model.
    pub fn validate_output(&self, mut answer: Value) -> Result<Value, String> {
        if self.validator.is_valid(&answer) {
            return Ok(answer);
        }
        if !self.wire_adds_nulls {
            return Err(self.format_errors(&answer));
        }
        let nulls: Vec<_> =
            self.validator.iter_errors(&answer).filter_map(|error| find_placeholder_nulls(&error)).flatten().collect();
        for (parent, name) in nulls.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
            if let Some(Value::Object(fields)) = answer.pointer_mut(parent) {
                fields.shift_remove(&name.replace("~1", "/").replace("~0", "~"));
            }
        }
        if self.validator.is_valid(&answer) { Ok(answer) } else { Err(self.format_errors(&answer)) }
    }

    fn format_errors(&self, answer: &Value) -> String {
        let errors = self.validator.iter_errors(answer).take(MAX_REPORTED_ERRORS);
        errors.map(|error| format_validation_error("$", &error)).collect::<Vec<_>>().join("; ")
    }
}

/// Returns the JSON pointers of the nulls that cause `error`, or `None` if it has any other cause.
fn find_placeholder_nulls(error: &ValidationError) -> Option<Vec<String>> {
    match error.kind() {
        _ if error.instance().is_null() => Some(vec![error.instance_path().as_str().to_owned()]),
        AnyOf { context } | OneOfNotValid { context } => {
            let branch_nulls = context
                .iter()
                .filter_map(|branch| branch.iter().map(find_placeholder_nulls).collect::<Option<Vec<_>>>());
            branch_nulls.map(|nulls| nulls.concat()).min_by_key(Vec::len)
        }
        _ => None,
    }
}
