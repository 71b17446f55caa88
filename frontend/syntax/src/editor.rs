//! Generates the JSON Schema that editors use to complete and check workflow files.
//!
//! The schema is derived from the grammar tables, so it has the same fields as the validator.

use serde_json::{Map, Value, json};

use crate::grammar::{self, FILE_PROFILES, MAX_ID_CHARS};
use crate::spec::{ObjectSpec, Rule};

/// Matches one segment of a selector: a field name or an array index.
const SEGMENT_PATTERN: &str = "[A-Za-z_][A-Za-z0-9_-]*|0|[1-9][0-9]*";

/// Returns the grammar of a workflow file as a draft-07 JSON Schema.
pub fn build_editor_schema() -> Value {
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "codex-dw workflow"});
    if let (Some(schema), Value::Object(workflow)) = (schema.as_object_mut(), build_rule_schema(&grammar::WORKFLOW)) {
        schema.extend(workflow);
    }
    schema
}

fn build_rule_schema(rule: &Rule) -> Value {
    match rule {
        Rule::Any => json!({}),
        Rule::Boolean => json!({"type": "boolean"}),
        Rule::Integer(minimum, u64::MAX) => json!({"type": "integer", "minimum": minimum}),
        Rule::Integer(minimum, maximum) => json!({"type": "integer", "minimum": minimum, "maximum": maximum}),
        Rule::Choice(choices) => json!({"enum": choices}),
        Rule::Profile => json!({"enum": FILE_PROFILES}),
        Rule::Text(usize::MAX) | Rule::Template => json!({"type": "string", "pattern": r"\S"}),
        Rule::Text(max_chars) => json!({"type": "string", "pattern": r"\S", "maxLength": max_chars}),
        Rule::Id => json!({"type": "string", "pattern": "^[A-Za-z][A-Za-z0-9._-]*$", "maxLength": MAX_ID_CHARS}),
        Rule::Data => json!({"type": "string"}),
        Rule::VariableName => json!({"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"}),
        Rule::Duration => json!({"type": "string", "pattern": "^([0-9.]+ *[a-z]+ *)+$"}),
        Rule::Selector => {
            json!({"type": "string", "pattern": format!(r"^({SEGMENT_PATTERN})(\.({SEGMENT_PATTERN}))*$")})
        }
        Rule::Schema => json!({"type": "object", "minProperties": 1}),
        Rule::Argv => {
            let scalar = json!(["string", "number", "boolean"]);
            let program = json!({"type": scalar, "pattern": r"\S"});
            json!({"type": "array", "minItems": 1, "items": [program], "additionalItems": {"type": scalar}})
        }
        Rule::List { element, may_be_empty } => {
            json!({"type": "array", "minItems": u8::from(!may_be_empty), "items": build_rule_schema(element)})
        }
        Rule::Object(spec) => build_object_schema(spec),
        Rule::Either(_, rules) => json!({"anyOf": rules.iter().map(build_rule_schema).collect::<Value>()}),
    }
}

fn build_object_schema(spec: &ObjectSpec) -> Value {
    let mut properties = Map::new();
    for key in spec.keys() {
        let mut property = match spec.tag {
            Some(tag) if key.name == "type" => json!({"const": tag}),
            _ => build_rule_schema(&key.rule),
        };
        property["description"] = key.description.into();
        properties.insert(key.name.to_owned(), property);
    }
    let required: Value = spec.keys().filter(|key| key.required).map(|key| key.name).collect();
    let mut schema =
        json!({"type": "object", "additionalProperties": false, "required": required, "properties": properties});
    if spec.find_key("mode").is_some() {
        schema["if"] = json!({"required": ["mode"], "properties": {"mode": {"const": "mutating"}}});
        schema["then"] = json!({"required": spec.list_mutation_keys()});
        // On an agent that is not mutating, these fields are only a warning.
        if spec.find_key("run").is_some() {
            schema["else"] = json!({"not": {"anyOf": [{"required": ["ownership"]}, {"required": ["verification"]}]}});
        }
    }
    // An optional verifier needs both of its fields or neither.
    if spec.find_key("prompt").is_some_and(|key| !key.required) {
        schema["dependencies"] = json!({"prompt": ["outputSchema"], "outputSchema": ["prompt"]});
    }
    schema
}
