//! Builds the scripted model's answer to a request that no rule matches.

use serde_json::{Map, Value, json};

use crate::Request;

/// The smallest value that satisfies the request's schema, or else the last schema in its prompts, or else `{}`.
pub(crate) fn build_default_answer(request: &Request) -> Value {
    let schema = request.schema.clone().or_else(|| request.prompts.iter().rev().find_map(|prompt| find_schema(prompt)));
    schema.map_or_else(|| json!({}), |schema| build_minimal_instance(&schema, &schema))
}

fn find_schema(prompt: &str) -> Option<Value> {
    prompt.lines().rev().find_map(|line| {
        let value: Value = serde_json::from_str(&line[line.find('{')?..]).ok()?;
        (value["type"] == "object").then_some(value)
    })
}

/// Uses only required properties, `"ok"`, `true`, the minimum number and the shortest array. Ignores `pattern`. `$ref`
/// is resolved against `root`.
fn build_minimal_instance(schema: &Value, root: &Value) -> Value {
    let get_count = |keyword: &str| schema[keyword].as_u64().map(|count| count as usize);
    if let Some(target) = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?)) {
        return build_minimal_instance(target, root);
    }
    if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
        return fixed.clone();
    }
    // A `$ref` may be recursive, so an option without one is preferred.
    let options = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    if let Some(option) = options.and_then(|options| options.iter().min_by_key(|option| option.get("$ref").is_some())) {
        return build_minimal_instance(option, root);
    }
    let kind = match &schema["type"] {
        Value::Array(kinds) => kinds.iter().find(|kind| *kind != "null").and_then(Value::as_str),
        Value::Null if schema.is_object() => Some("object"),
        kind => kind.as_str(),
    };
    match kind {
        Some("object") => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            required
                .map(|key| (key.to_owned(), build_minimal_instance(&schema["properties"][key], root)))
                .collect::<Map<_, _>>()
                .into()
        }
        Some("array") => {
            (0..get_count("minItems").unwrap_or(0)).map(|_| build_minimal_instance(&schema["items"], root)).collect()
        }
        Some("string") => {
            let length = get_count("minLength").unwrap_or(0).max(2).min(get_count("maxLength").unwrap_or(usize::MAX));
            "o".chars().chain(std::iter::repeat('k')).take(length).collect::<String>().into()
        }
        Some("integer" | "number") => {
            let get_above_minimum = || schema["exclusiveMinimum"].as_f64().map(|bound| json!(bound as i64 + 1));
            let get_negative_maximum = || schema.get("maximum").filter(|bound| bound.as_f64() < Some(0.0)).cloned();
            schema.get("minimum").cloned().or_else(get_above_minimum).or_else(get_negative_maximum).unwrap_or(json!(0))
        }
        Some("boolean") => true.into(),
        _ => Value::Null,
    }
}
