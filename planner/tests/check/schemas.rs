//! Diagnostics for invalid and non-strict schemas.

use crate::{assert_diagnostic, check_body, format_phases};

fn format_with_output_schema(schema: &str) -> String {
    format_phases(&[&format!("{{id: a, type: agent, agent: {{id: x, prompt: p, outputSchema: {schema}}}}}")])
}

#[test]
fn each_invalid_property_schema_has_one_diagnostic() {
    for (property, expected) in [
        ("{type: string, format: uri, description: d, x-note: 1, examples: [a], default: a}", ""),
        ("{type: string, pattern: '^(?!a)\\d+$'}", ""),
        ("{type: [integer, 'null'], minimum: 0}", ""),
        ("{type: array, uniqueItems: false, items: {$ref: '#'}}", ""),
        ("string", "error bad-schema: write `{ type: string }`"),
        ("{type: bool}", "error bad-schema: did you mean `boolean`?"),
        ("{type: [string, null]}", "error bad-schema: in quotes"),
        ("{type: string, required: true}", "error bad-schema: its object's `required`"),
        ("{type: string, pattern: '(a'}", "error bad-schema: regular expression"),
        ("{type: string, pattern: '(?i)yes'}", "error bad-schema: as in JavaScript"),
        ("{type: string, pattern: '((a{1000}){1000}){1000}'}", "error bad-schema: keep repeats small"),
        ("{type: array, items: {type: string}, maxItems: -1}", "error bad-schema"),
        ("{type: array, items: {type: string}, maxItems: 2.0}", ""),
        ("{type: array, items: {type: string}, maxItems: 2.00000000000000000001}", "error bad-schema"),
        ("false", "error bad-schema: `v` is required, but its schema is `false`"),
        ("{type: array, items: {type: string}, minItems: 3, maxItems: 2}", "error bad-schema: no value can fit"),
        ("{type: string, enum: [1, 2]}", "error bad-schema"),
        ("{$ref: '#/$defs/gone'}", "error bad-schema: does not refer"),
        ("{$ref: 'other.json'}", "error bad-schema: does not refer"),
        ("{type: array, item: {type: string}}", "warning ignored-keyword: did you mean `items`?"),
        ("{type: array, items: {type: string}, maxLength: 3}", "warning ignored-keyword: did you mean `maxItems`?"),
        ("{tpye: string}", "warning ignored-keyword: did you mean `type`?"),
        ("{type: string, nullable: true}", "warning ignored-keyword"),
        ("{type: string, enum: [stable, 2.0]}", "warning ignored-keyword: never be chosen"),
        ("{description: anything}", "warning not-strict: no `type`"),
        ("{const: 1}", "warning not-strict: add `type: \"integer\"`"),
        ("{type: array}", "warning not-strict: `items`"),
        ("{type: object}", "warning not-strict: the strict form"),
        ("{oneOf: [{type: string}, {type: integer}]}", "warning not-strict: `oneOf`"),
        ("{type: array, uniqueItems: true, items: {type: string}}", "warning not-strict: `uniqueItems`"),
        ("{allOf: [{type: string}]}", "warning not-strict: `allOf`"),
        ("{type: string, if: {const: a}, then: {maxLength: 1}}", "warning not-strict: `if`"),
    ] {
        assert_diagnostic(&format_with_output_schema(&format!("«v: {property}»")), expected);
    }
}

#[test]
fn each_invalid_root_schema_has_one_diagnostic() {
    let closed = |rest: &str| format!("{{type: object, additionalProperties: false, {rest}}}");
    let nested = |levels| format!("{}{{type: string}}{}", "«a: ".repeat(levels), "»".repeat(levels));
    for (schema, expected) in [
        (closed("$schema: 'http://json-schema.org/draft-07/schema#'"), ""),
        (closed("$schema: 'https://json-schema.org/draft/2020-12/schema'"), "error bad-schema: draft-07"),
        (closed("required: [nmae], properties: {name: {type: string}}"), "error bad-schema: did you mean `name`?"),
        (closed("required: [a], propreties: {a: {type: string}}"), "warning ignored-keyword: `properties`"),
        (closed("requried: [a], properties: {a: {type: string}}"), "warning ignored-keyword: `required`"),
        (closed("properties: {a: {type: string}, required: [a]}"), "error bad-schema: move it out"),
        (closed("required: [type, required], properties: {type: {type: string}, required: {type: boolean}}"), ""),
        (closed("properties: {a: {type: string}, b: {type: string}}"), "warning not-strict: `a` and `b`"),
        (
            closed("required: [a], properties: {a: {$ref: '#one'}}, definitions: {one: {$id: '#one'}}"),
            "warning not-strict",
        ),
        ("{type: array, items: {type: string}}".to_owned(), "error output-not-object"),
        ("{anyOf: [«a: {type: string}», «b: {type: string}»]}".to_owned(), "warning not-strict: root"),
        (
            "{type: object, required: [nmae], properties: {name: {type: string}}}".to_owned(),
            "warning bad-schema: `name`?",
        ),
        ("{summary: string}".to_owned(), "warning ignored-keyword: if it is a property"),
        (nested(10), ""),
        (nested(11), "warning not-strict: 10 levels"),
    ] {
        assert_diagnostic(&format_with_output_schema(&schema), expected);
    }
}

#[test]
fn invalid_uri_is_reported_before_the_run() {
    for rest in ["$id: '`', tilte: t", "not: {$ref: '#/$defs/a b'}, $defs: {a b: {}}"] {
        let (plan, diagnostics) =
            check_body(&format_with_output_schema(&format!("{{type: object, {rest}}}")), &Default::default());
        assert!(
            plan.is_none() && diagnostics.iter().any(|diagnostic| diagnostic.message.contains("uri")),
            "{diagnostics:?}"
        );
    }
}

#[test]
fn shared_schema_is_reported_once() {
    let agents = |first: &str, second: &str| {
        format_phases(&[&format!(
            "{{id: a, type: parallel, agents: [{{id: x, prompt: p, outputSchema: {first}}}, {{id: y, prompt: p, outputSchema: {second}}}]}}"
        )])
    };
    let wrap_in_object = |inner: &str| {
        format!("{{type: object, additionalProperties: false, required: [v], properties: {{v: {inner} }}}}")
    };
    assert_diagnostic(&agents("&s {type: object}", "*s "), "warning not-strict");
    assert_diagnostic(&agents(&wrap_in_object("&s {type: strng}"), &wrap_in_object("*s")), "error bad-schema");
    assert_diagnostic(&agents(&wrap_in_object("&s {type: object}"), &wrap_in_object("*s")), "warning not-strict");
}

#[test]
fn invalid_schema_causes_no_follow_on_diagnostic() {
    let reader = crate::format_agent("b", "{{outputs.a.v.w}}");
    let invalid = "{id: a, type: agent, agent: {id: x, prompt: p, outputSchema: «v: {type: objcet}»}}";
    assert_diagnostic(&format_phases(&[invalid, &reader]), "error bad-schema");
}

#[test]
fn agent_field_inside_its_schema_is_reported() {
    let workflow = format_with_output_schema("{type: object, additionalProperties: false, model: small}");
    assert_diagnostic(&workflow, "warning ignored-field: `model` is inside `outputSchema`");
    let without_prompt = workflow.replace("prompt: p, ", "").replace("model", "prompt");
    assert_diagnostic(&without_prompt, "error unknown-field: `prompt` belongs beside `outputSchema`");
}
