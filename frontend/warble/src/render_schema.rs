//! Converts the render blocks of a component to a JSON Schema, and checks their field types.

use dw_ir::Diagnostic;
use serde_json::{Map, Value, json};

use crate::codes;
use crate::profile::RenderBlock;

/// Maximum number of `[]` and `?` suffixes in one field type.
const MAX_TYPE_SUFFIXES: usize = 8;

/// Representation of the field type `row`: an object, or an array of scalars.
#[derive(Clone, Copy)]
pub(crate) enum RowFormat {
    Object,
    Cells,
}

/// Returns the schema of `{blocks, summary?, verified}`.
pub(crate) fn build_envelope_schema(blocks: &[RenderBlock], row_format: RowFormat) -> Value {
    let blocks: Vec<_> = blocks.iter().map(|block| build_block_schema(block, row_format)).collect();
    json!({
        "type": "object",
        "properties": {
            "blocks": {"type": "array", "minItems": 1, "items": {"anyOf": blocks}},
            "summary": {"type": "string"},
            "verified": {"type": "boolean"},
        },
        "required": ["blocks", "verified"],
        "additionalProperties": false,
    })
}

pub(crate) fn check_render_blocks(blocks: &[RenderBlock], diagnostics: &mut Vec<Diagnostic>) {
    for block in blocks {
        let Some(fields) = &block.fields else {
            let message = "wall-hit: a render block needs a `type`, and `fields` that map names to types";
            diagnostics.push(Diagnostic::error(codes::TARGET, block.kind.span, message));
            continue;
        };
        for (name, kind) in fields.iter().filter(|(_, kind)| build_field_schema(kind, RowFormat::Object, 0).is_none()) {
            let message = format!("field `{name}` of render block `{}` has a type that accepts no value", *block.kind);
            let help = "the types are `string`, `number`, `boolean`, `row`, `a|b`, `T[]` and `T?`";
            diagnostics.push(Diagnostic::warning(codes::UNREALISED, kind.span, message).help(help));
        }
    }
}

fn build_block_schema(block: &RenderBlock, row_format: RowFormat) -> Value {
    let mut properties = Map::from_iter([("type".to_owned(), json!({"const": *block.kind}))]);
    let mut required = vec!["type"];
    for (name, kind) in block.fields.iter().flatten().filter(|(name, _)| name != "type") {
        let is_optional = kind.ends_with('?');
        let fallback = if is_optional { json!({"type": "null"}) } else { json!(false) };
        properties.insert(name.clone(), build_field_schema(kind, row_format, 0).unwrap_or(fallback));
        required.extend((!is_optional).then_some(name.as_str()));
    }
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn build_field_schema(kind: &str, row_format: RowFormat, suffix_count: usize) -> Option<Value> {
    if suffix_count > MAX_TYPE_SUFFIXES {
        return None;
    }
    if let Some(inner) = kind.strip_suffix('?') {
        return Some(json!({"anyOf": [build_field_schema(inner, row_format, suffix_count + 1)?, {"type": "null"}]}));
    }
    if let Some(item) = kind.strip_suffix("[]") {
        return Some(json!({"type": "array", "items": build_field_schema(item, row_format, suffix_count + 1)?}));
    }
    if kind.contains('|') {
        let alternative = |name| match name {
            "string" | "number" => json!({"type": name}),
            _ => json!({"const": name}),
        };
        return Some(json!({"anyOf": kind.split('|').map(str::trim).map(alternative).collect::<Vec<_>>()}));
    }
    match (kind, row_format) {
        ("string" | "number" | "boolean", _) => Some(json!({"type": kind})),
        ("row", RowFormat::Object) => Some(json!({"type": "object"})),
        ("row", RowFormat::Cells) => {
            Some(json!({"type": "array", "items": {"type": ["string", "number", "boolean", "null"]}}))
        }
        _ => None,
    }
}
