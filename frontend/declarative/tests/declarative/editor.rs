//! The editor schema and the frontend accept the same documents.

use dw_ir::{Diagnostic, FileId};
use serde_json::{Value, json};

use crate::EVERY_FIELD;

fn parse_sample() -> Value {
    dw_syntax::parse_yaml(EVERY_FIELD, FileId::default(), &mut Vec::new()).unwrap().to_value()
}

fn collect_errors(json: &str) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let value = dw_syntax::parse_json(json, FileId::default(), &mut diagnostics).unwrap();
    dw_declarative::lower_document(&value, json, &mut diagnostics);
    diagnostics.into_iter().filter(Diagnostic::is_error).collect()
}

/// Returns `value` and all its descendants, each with its JSON pointer.
fn collect_subvalues(value: &Value, pointer: String) -> Vec<(String, &Value)> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let descendants =
        children.into_iter().flat_map(|(segment, child)| collect_subvalues(child, format!("{pointer}/{segment}")));
    descendants.chain([(pointer.clone(), value)]).collect()
}

#[test]
fn the_sample_uses_every_field() {
    let schema = dw_syntax::build_editor_schema();
    let properties = collect_subvalues(&schema, String::new())
        .into_iter()
        .filter_map(|(_, subvalue)| subvalue["properties"].as_object());
    for name in properties.flat_map(|fields| fields.keys()) {
        assert!(EVERY_FIELD.contains(&format!("{name}: ")) || EVERY_FIELD.contains(&format!("{name}:\n")), "{name}");
    }
}

#[test]
fn schema_and_validator_agree_on_every_single_edit() {
    let validator = jsonschema::draft7::new(&dw_syntax::build_editor_schema()).unwrap();
    let document = parse_sample();
    assert!(validator.is_valid(&document));
    let sample_values = json!([null, true, 0, 17, 101, 1.5, "", "word", "a b", "5m", [], ["word"], {}]);
    for (pointer, subvalue) in collect_subvalues(&document, String::new()) {
        let mut replacements = sample_values.as_array().unwrap().clone();
        if let Value::Object(members) = subvalue {
            let without = |removed| members.clone().into_iter().filter(|(key, _)| key != removed).collect::<Value>();
            replacements.extend(members.keys().map(without));
            replacements.push(members.clone().into_iter().chain([("unknown".to_owned(), json!(1))]).collect());
        }
        for replacement in replacements {
            let mut edited = document.clone();
            *edited.pointer_mut(&pointer).unwrap() = replacement.clone();
            let errors = collect_errors(&edited.to_string());
            assert_eq!(validator.is_valid(&edited), errors.is_empty(), "{pointer} = {replacement}: {errors:?}");
            assert!(errors.len() <= 1, "{pointer} = {replacement} is one mistake: {errors:#?}");
        }
    }
}
