//! Inputs on which a naive checker would need exponential time or unbounded stack.

use dw_agent::generate_example;
use dw_planner::{Options, OutputContract};
use serde_json::{Map, Value, json};

use crate::{assert_diagnostic, check_body, create_options, format_agent, format_phases};

fn create_definition_chain(count: usize, wrap_reference: impl Fn(Value) -> Value) -> Value {
    let refer = |number: usize| json!({ "$ref": format!("#/$defs/d{number}") });
    let mut all: Map<_, _> =
        (0..count).map(|number| (format!("d{number}"), wrap_reference(refer(number + 1)))).collect();
    all.insert(format!("d{count}"), json!({ "type": "string" }));
    json!({ "type": "object", "additionalProperties": false, "required": ["a"], "properties": { "a": refer(0) }, "$defs": all })
}

#[test]
fn heavily_shared_and_long_chains_of_definitions() {
    for schema in [
        create_definition_chain(60, |next| json!({ "anyOf": [next, next] })),
        create_definition_chain(60, |next| json!({ "allOf": [next, next] })),
        create_definition_chain(60, |next| json!({ "type": "object", "properties": { "a": next, "b": next } })),
        create_definition_chain(3000, |next| next),
    ] {
        let reader = format_agent("b", &format!("{{{{outputs.a{} | default: 0}}}}", ".a".repeat(50)));
        let first = format!("{{id: a, type: agent, agent: {{id: x, prompt: p, outputSchema: {schema}}}}}");
        let (plan, diagnostics) = check_body(&format_phases(&[&first, &reader]), &Options::default());
        assert!(plan.is_some(), "{diagnostics:?}");
        assert!(generate_example(&schema).to_string().len() < 100_000);
    }
}

#[test]
fn infinitely_recursive_schema_has_no_example() {
    let schema = json!({ "type": "object", "required": ["a", "b"], "properties": { "a": { "$ref": "#" }, "b": { "$ref": "#" } } });
    assert!(OutputContract::new(&schema).unwrap().validate_output(generate_example(&schema)).is_err());
}

#[test]
fn each_of_many_invalid_selectors_is_reported_once() {
    let prompt: String = (0..500).map(|number| format!("{{{{args.a{number}}}}} {{{{outputs.p{number}}}}}")).collect();
    let first = format_agent("first", &prompt).replace("prompt: ", "prompt: &shared ");
    let (_, diagnostics) = check_body(
        &format_phases(&[&first, &format_agent("second", "").replace("''", "*shared")]),
        &Options::default(),
    );
    assert_eq!(diagnostics.len(), 1000);
}

#[test]
fn recursive_default_expansion_terminates() {
    let fields: Map<_, _> = ('a'..='j').map(|name| (name.to_string(), json!({ "$ref": "#", "default": {} }))).collect();
    let workflow = format!(
        "argsSchema: {}\n{}",
        json!({ "type": "object", "properties": fields }),
        format_phases(&[&format_agent("a", "p")])
    );
    assert!(check_body(&workflow, &create_options(json!({}))).0.unwrap().args().unwrap().to_string().len() < 1_000_000);
}

#[test]
fn each_field_of_a_wide_object_is_found() {
    let fields: Vec<_> = (0..3000).map(|number| format!("f{number}: {{type: string}}")).collect();
    let prompt: String = (0..=3000).map(|number| format!("{{{{args.f{number}}}}}")).collect();
    let workflow = format!("argsSchema: «{}»\n{}", fields.join(", "), format_phases(&[&format_agent("a", &prompt)]));
    assert_diagnostic(&workflow, "error no-such-field: `f3000`");
}

#[test]
fn example_generation_stops_at_its_size_limit() {
    for item in [json!({ "type": "string", "minLength": 100_000 }), json!({ "const": "x".repeat(100_000) })] {
        assert_eq!(generate_example(&json!({ "type": "array", "minItems": 100_000, "items": item })), json!(null));
    }
}
