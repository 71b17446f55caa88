//! JSON Schemas: their types, their strict form and made-up answers.

use dw_agent::generate_example;
use dw_ir::types::{Case, Kind, SchemaMode, Type, is_same_value};
use dw_ir::{Diagnostic, Span, SpannedValue};
use dw_planner::OutputContract;
use serde_json::{Value, json};

use crate::seeds::documents;
use crate::workflow::problems_in;

/// An output schema, and then any answers to try on it.
pub fn check(text: &str) {
    let documents = documents(text);
    let Some((schema, answers)) = documents.split_first() else { return };
    let agent = json!({"id": "a", "prompt": "p", "outputSchema": schema});
    let diagnostics = problems_in(json!({"id": "p", "type": "agent", "agent": agent}));
    if diagnostics.iter().any(Diagnostic::is_error) {
        return;
    }
    let contract = OutputContract::new(schema).unwrap();
    let answers: Vec<_> = answers.iter().cloned().chain([generate_example(schema)]).collect();
    let verdicts: Vec<_> = answers.iter().map(|answer| contract.validate_output(answer.clone()).ok()).collect();
    let Some(wire) = contract.wire_schema() else { return };
    assert_strict(wire, wire);

    let enforced = OutputContract::new(wire).unwrap();
    let described = Type::from_spanned_schema(&tree(schema), SchemaMode::Answer);
    // The model is held to everything, unless the author was warned or the model is told the rest in words.
    let is_whole = diagnostics.is_empty() && !wire.to_string().contains("Must also satisfy");
    // Only a search could be sure to meet a pattern.
    if is_whole && !wire.to_string().contains("pattern") && verdicts.iter().any(Option::is_some) {
        assert!(verdicts.last().is_some_and(Option::is_some), "some answers fit, but not {}", generate_example(schema));
    }
    for (answer, verdict) in answers.into_iter().zip(verdicts) {
        let can_be_given = enforced.validate_output(answer.clone()).is_ok();
        assert!(!is_whole || can_be_given == verdict.is_some(), "{wire} and its source differ on {answer}");
        let accepted = verdict.filter(|_| can_be_given);
        assert!(accepted.is_none_or(|value| admits(&described, &tree(&value))), "its type leaves out {answer}");
    }
}

/// The rules of Structured Outputs: every value is typed, and an object is closed and requires all that it has.
fn assert_strict(schema: &Value, root: &Value) {
    if let Some(reference) = schema["$ref"].as_str() {
        return assert!(root.pointer(&reference[1..]).is_some(), "{reference} is not in {root}");
    }
    assert!(schema.get("type").is_some() != schema.get("anyOf").is_some(), "{schema}");
    if let Some(properties) = schema["properties"].as_object() {
        let required = schema["required"].as_array().unwrap();
        let is_exact =
            required.len() == properties.len() && properties.keys().all(|name| required.contains(&json!(name)));
        assert!(is_exact && schema["additionalProperties"] == false, "{schema}");
    }
    let named = ["properties", "$defs", "definitions"].into_iter().filter_map(|key| schema[key].as_object());
    let parts = named.flat_map(|named| named.values()).chain(schema["anyOf"].as_array().into_iter().flatten());
    parts.chain(schema.get("items")).for_each(|part| assert_strict(part, root));
}

fn admits(described: &Type, value: &SpannedValue) -> bool {
    let fields = value.as_object().into_iter().flatten().map(|field| (field.key.value.clone(), &field.value));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(position, item)| (position.to_string(), item));
    let parts: Vec<_> = fields.chain(items).collect();
    described.cases().iter().any(|case| match case {
        Case::Value(only, _) => is_same_value(only, value),
        _ => {
            case.kind().is_none_or(|kind| Kind::from_value(value).is_within(kind))
                && parts
                    .iter()
                    .all(|(name, part)| case.look_up(name).into_type().is_some_and(|inner| admits(&inner, part)))
        }
    })
}

fn tree(value: &Value) -> SpannedValue {
    SpannedValue::from_value(value, Span::default())
}
