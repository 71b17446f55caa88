//! Property tests on generated schemas, with the `jsonschema` validator as the oracle.

use dw_agent::generate_example;
use dw_ir::types::{Kind, SchemaMode, Type};
use dw_ir::{Span, SpannedValue};
use dw_planner::{Options, OutputContract};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

use crate::{check_body, format_agent, format_phases};

fn generate_scalar_schema() -> impl Strategy<Value = Value> {
    let patterns = select(vec!["^[a-z]+$", "^\\d{3}-[A-Z]{2}$", "^src/", "^(ab|cd)*$", "\\.rs$", "^v\\d+(\\.\\d+)?$"]);
    prop_oneof![
        select(vec![
            json!({ "type": "string" }),
            json!({ "type": "boolean" }),
            json!({ "type": ["null", "integer"] }),
            json!({ "enum": [null, "a", 1] }),
            json!({ "const": "only" }),
            json!({ "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1 }),
            json!({ "type": "number", "multipleOf": 0.1, "minimum": 0.25 }),
            json!({ "type": "integer", "multipleOf": 2.5, "maximum": -1 }),
            json!({ "type": "string", "pattern": "^[a-f]+$", "minLength": 40, "maxLength": 40 }),
            json!({ "type": "array", "items": { "type": "string" }, "minItems": 30, "uniqueItems": true }),
            json!({ "type": "array", "items": { "type": "integer", "minimum": 0, "maximum": 3 }, "minItems": 4, "uniqueItems": true }),
            json!({ "type": "array", "items": { "$ref": "#" } }),
            json!({ "anyOf": [{ "$ref": "#" }, { "type": "null" }] }),
            json!({ "$ref": "#/definitions/name" }),
        ]),
        (0..20, 0..20).prop_map(|(min, more)| json!({ "type": "string", "minLength": min, "maxLength": min + more })),
        (-20..20, 0..9).prop_map(|(min, more)| json!({ "type": "integer", "minimum": min, "maximum": min + more })),
        patterns.prop_map(|pattern| json!({ "type": "string", "pattern": pattern })),
    ]
}

fn generate_object_schema(field: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    (prop::collection::btree_map("[a-c]", (field, any::<bool>()), 1..4), any::<bool>()).prop_map(
        |(fields, is_closed)| {
            let required: Vec<_> =
                fields.iter().filter(|(_, (_, required))| *required).map(|(name, _)| name.clone()).collect();
            let properties: Map<_, _> = fields.into_iter().map(|(name, (schema, _))| (name, schema)).collect();
            let mut schema = json!({ "type": "object", "properties": properties, "required": required });
            if is_closed {
                schema["additionalProperties"] = false.into();
            }
            schema
        },
    )
}

/// Every generated schema is satisfiable.
fn generate_schema() -> impl Strategy<Value = Value> {
    let any = generate_scalar_schema().prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            generate_object_schema(inner.clone()),
            (inner.clone(), 0..3, 0..3).prop_map(
                |(items, min, more)| json!({ "type": "array", "items": items, "minItems": min, "maxItems": min + more })
            ),
            prop::collection::vec(inner, 1..3).prop_map(|branches| json!({ "anyOf": branches })),
        ]
    });
    generate_object_schema(any).prop_map(|mut root| {
        root["definitions"] = json!({ "name": { "type": "string", "minLength": 1 } });
        root
    })
}

/// Pairs each keyword with an arbitrary value.
fn generate_possibly_invalid_schema() -> impl Strategy<Value = Value> {
    let keywords = "type properties required additionalProperties patternProperties dependencies items enum const anyOf not \
                    pattern minItems minimum multipleOf uniqueItems title examples readOnly writeOnly definitions $ref $id";
    let values = json!([null, true, 0, -1, 1.5, 2.0, "string", "(", "#", [], ["a"], ["a", "a"], [1], [{}], {}, { "a": 1 }, { "a": ["b"] }, { "(": {} }]);
    let member = |value| (select(keywords.split(' ').collect::<Vec<_>>()), value);
    let value = select(values.as_array().unwrap().clone())
        .prop_recursive(2, 4, 2, move |inner| member(inner).prop_map(|(keyword, value)| json!({ keyword: value })));
    member(value.boxed()).prop_map(|(keyword, value)| json!({ keyword: value }))
}

fn assert_strict(schema: &Value) {
    if let Some(properties) = schema.get("properties").and_then(Value::as_object) {
        assert_eq!(schema["additionalProperties"], false);
        assert_eq!(schema["required"].as_array().unwrap().len(), properties.len());
        properties.values().for_each(assert_strict);
    }
    assert!(["type", "anyOf", "$ref"].iter().any(|keyword| schema.get(keyword).is_some()), "{schema}");
    assert!(schema.get("uniqueItems").is_none());
    schema
        .get("anyOf")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .chain(schema.get("items"))
        .for_each(assert_strict);
}

/// Asserts that `value_type` includes `value`, recursively.
fn assert_allows(value_type: &Type, value: &SpannedValue) {
    assert!(
        value_type.can_be(Kind::from_value(value))
            || Kind::from_value(value) == Kind::Integer && value_type.can_be(Kind::Number)
    );
    value
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|field| assert_allows(&value_type.get_field_type(&field.key), &field.value));
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        assert_allows(&value_type.get_field_type(&index.to_string()), item);
    }
}

/// Sets each top-level field of `answer` to null if the wire schema permits it.
fn insert_allowed_nulls(wire: &jsonschema::Validator, mut answer: Value) -> Value {
    for name in ["a", "b", "c"] {
        let mut changed = answer.clone();
        changed[name] = Value::Null;
        answer = if wire.is_valid(&changed) { changed } else { answer };
    }
    answer
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn examples_satisfy_their_schema_and_its_type(schema in generate_schema()) {
        let example = generate_example(&schema);
        prop_assert_eq!(OutputContract::new(&schema).unwrap().validate_output(example.clone()), Ok(example.clone()));
        let to_spanned = |value| SpannedValue::from_value(value, Span::default());
        assert_allows(&Type::from_spanned_schema(&to_spanned(&schema), SchemaMode::Answer), &to_spanned(&example));
    }

    #[test]
    fn an_answer_to_the_strict_form_is_accepted(schema in generate_schema()) {
        let contract = OutputContract::new(&schema).unwrap();
        let wire = contract.wire_schema().unwrap();
        assert_strict(wire);
        let answer = insert_allowed_nulls(&jsonschema::draft7::new(wire).unwrap(), generate_example(wire));
        let validated = contract.validate_output(answer.clone());
        prop_assert!(validated.is_ok() || schema.to_string().contains("uniqueItems"), "{answer}: {validated:?}");
    }

    #[test]
    fn schema_without_errors_compiles(schema in generate_possibly_invalid_schema()) {
        let (plan, diagnostics) = check_body(&format!("argsSchema: {schema}\n{}", format_phases(&[&format_agent("a", "p")])), &Options::default());
        prop_assert!(plan.is_none() || OutputContract::new(&schema).is_ok(), "{diagnostics:?}");
    }
}
