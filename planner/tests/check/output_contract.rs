//! Wire schemas, answer validation and item keys.

use dw_ir::{Flow, Region, Selector, Span};
use dw_planner::{OutputContract, assign_item_keys};
use serde_json::{Value, json};

fn create_closed_object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({ "type": "object", "additionalProperties": false, "required": required, "properties": properties })
}

#[test]
fn strict_schema_is_sent_unchanged() {
    let mut schema = create_closed_object(
        json!({ "b": { "$ref": "#/$defs/node" }, "a": { "type": "string", "enum": ["x"], "description": "d" } }),
    );
    schema["$defs"] = json!({ "node": create_closed_object(json!({ "next": { "anyOf": [{ "$ref": "#/$defs/node" }, { "type": "null" }] } })) });
    assert_eq!(OutputContract::new(&schema).unwrap().wire_schema().unwrap().to_string(), schema.to_string());
}

#[test]
fn optional_properties_are_sent_as_nullable_and_their_nulls_are_removed() {
    let optional = json!({ "type": "object", "properties": { "a/b": { "type": "string" }, "kept": { "type": ["string", "null"] } } });
    let schema = create_closed_object(
        json!({ "all": { "type": "array", "items": { "anyOf": [{ "type": "integer" }, optional] } } }),
    );
    let contract = OutputContract::new(&schema).unwrap();
    let answer = json!({ "all": [1, { "a/b": null, "kept": null }] });
    assert!(jsonschema::draft7::is_valid(contract.wire_schema().unwrap(), &answer));
    assert_eq!(contract.validate_output(answer), Ok(json!({ "all": [1, { "kept": null }] })));
}

#[test]
fn schema_without_a_strict_form_still_validates_answers() {
    let contract = OutputContract::new(&json!({ "type": "object", "required": ["a"] })).unwrap();
    assert_eq!(contract.wire_schema(), None);
    assert_eq!(contract.validate_output(json!({ "a": 1, "b": 2 })), Ok(json!({ "a": 1, "b": 2 })));
    assert!(contract.validate_output(json!({})).is_err());
}

#[test]
fn schema_with_an_undeclared_required_property_has_no_wire_schema() {
    let undeclared = json!({ "type": "object", "additionalProperties": false, "required": ["a"] });
    for unsatisfiable in [create_closed_object(json!({ "a": false })), undeclared] {
        let schema = create_closed_object(json!({ "v": { "anyOf": [{ "type": "null" }, unsatisfiable] } }));
        assert_eq!(OutputContract::new(&schema).unwrap().wire_schema(), None);
    }
}

#[test]
fn verifier_contract_always_permits_rejection() {
    let always_accepting = create_closed_object(json!({ "accepted": { "const": true } }));
    for schema in [
        always_accepting.clone(),
        json!({ "$ref": "#/$defs/v", "$defs": { "v": always_accepting } }),
        json!({ "type": "object" }),
    ] {
        let contract = OutputContract::for_verifier(&schema).unwrap();
        assert_eq!(contract.validate_output(json!({ "accepted": false })), Ok(json!({ "accepted": false })));
        assert!(
            contract.validate_output(json!({ "accepted": "no" })).is_err()
                && contract.validate_output(json!({})).is_err()
        );
        assert!(
            contract.wire_schema().is_none_or(|wire| wire["properties"]["accepted"] == json!({ "type": "boolean" }))
        );
    }
}

#[test]
fn validation_errors_include_their_path_and_are_truncated() {
    let contract = OutputContract::new(&create_closed_object(
        json!({ "all": { "type": "array", "items": { "type": "integer" } } }),
    ))
    .unwrap();
    let errors = contract.validate_output(json!({ "all": vec!["long ".repeat(1000); 100] })).unwrap_err();
    assert!(errors.starts_with("$.all.0: \"long") && errors.contains("$.all.7:") && errors.len() < 1000, "{errors}");
}

#[test]
fn item_keys_are_sanitized_and_must_be_unique() {
    let key = Selector::parse("k", &|_| Span::default()).unwrap();
    let stages = Region::new(Flow::Stages, Vec::new());
    let keys = |values: Value| {
        assign_item_keys(
            &values.as_array().unwrap().iter().map(|k| json!({ "k": k })).collect::<Vec<_>>(),
            Some(&key),
            &stages,
        )
    };
    assert_eq!(keys(json!(["@scope/My Pkg!", 7, "-a- -b-", "é.x"])).unwrap(), ["scope-My-Pkg", "7", "a---b", ".x"]);
    assert_eq!(keys(json!(["a".repeat(90)])).unwrap(), ["a".repeat(80)]);
    for invalid in [json!(["a b", "a/b"]), json!([1, "1"]), json!(["!"]), json!([null]), json!([["a"]])] {
        assert!(keys(invalid.clone()).is_err(), "{invalid}");
    }
    assert!(assign_item_keys(&[json!({ "a": 1, "b": 2 }), json!({ "b": 2, "a": 1 })], None, &stages).is_err());
}
