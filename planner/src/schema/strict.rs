//! Derives the form of an output schema that Structured Outputs accept in strict mode.
//!
//! One traversal produces both the strict form and the warnings about its differences from the source, so they always
//! agree.

use std::collections::HashSet;

use dw_ir::message_format::{format_name_list, format_preview};
use dw_ir::types::{Kind, list_required_names, resolve_reference};
use dw_ir::{Diagnostic, Member, ObjectId, Span, SpannedValue};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::codes;

const MAX_LEVELS: usize = 10;
const MAX_PROPERTIES: usize = 5_000;
const MAX_ENUM_VALUES: usize = 1_000;

/// Copied to the strict form unchanged.
const SUPPORTED_KEYWORDS: [&str; 16] = [
    "type",
    "title",
    "description",
    "enum",
    "const",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
    "format",
];
const SUPPORTED_FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
/// Omitted from the strict form and enforced only by validation. Omitting them only widens the schema.
const OMITTED_KEYWORDS: [&str; 6] =
    ["uniqueItems", "propertyNames", "contains", "maxProperties", "dependentRequired", "dependentSchemas"];
/// A schema with one of these has no strict form, because omitting the keyword could exclude every valid answer.
const UNSUPPORTED_KEYWORDS: [&str; 6] = ["allOf", "not", "if", "dependencies", "patternProperties", "minProperties"];

const STRICT_OBJECT_HELP: &str = "the strict form is like `{ type: object, additionalProperties: false, required: [summary], \
                             properties: { summary: { type: string } } }`";
const NO_STRICT_FORM_LABEL: &str = "so the schema is stated in the prompt instead of being enforced";

pub struct StrictForm {
    /// `None` if the schema has no strict form.
    pub schema: Option<Value>,
    /// Whether an optional property is sent as one that may be null.
    pub adds_nulls: bool,
    pub warnings: Vec<Diagnostic>,
}

/// `warned` holds the subschemas whose warnings have been reported, because a YAML alias can share one between schemas.
pub fn derive_strict_form(root: &SpannedValue, span: Span, warned: &mut HashSet<ObjectId>) -> StrictForm {
    let mut converter = Converter {
        root,
        warned,
        form: StrictForm { schema: None, adds_nulls: false, warnings: Vec::new() },
        has_strict_form: true,
        references: IndexMap::new(),
        property_count: 0,
        enum_value_count: 0,
    };
    let target_root = super::dereference_root(root);
    let mut schema = converter.convert_subschema(target_root, span, 1);
    if schema.get("type") != Some(&json!("object")) && converter.has_strict_form {
        converter.reject_schema(
            span,
            "the root of a strict schema is one plain object",
            "put the alternatives under a property",
        );
    }
    let mut next = 0;
    while let Some((reference, target)) = converter.references.get_index(next).map(|(name, target)| (*name, *target)) {
        let (section, name) = locate_definition(reference, next);
        schema[section][name] = converter.convert_subschema(target, target.span, 1);
        next += 1;
    }
    for (count, limit, noun) in [
        (converter.property_count, MAX_PROPERTIES, "properties"),
        (converter.enum_value_count, MAX_ENUM_VALUES, "enum values"),
    ] {
        if count > limit {
            converter.reject_schema(
                span,
                format!("this schema has {count} {noun}; a strict one has at most {limit}"),
                "ask for less",
            );
        }
    }
    StrictForm { schema: converter.has_strict_form.then_some(schema), ..converter.form }
}

/// Returns the section and name of a reference's target in the strict form. An existing definition keeps its location.
fn locate_definition(reference: &str, index: usize) -> (&str, String) {
    match reference.split('/').collect::<Vec<_>>()[..] {
        ["#", section @ ("$defs" | "definitions"), name] if !name.contains(['~', '%']) => (section, name.to_owned()),
        _ => ("$defs", format!("reference-{index}")),
    }
}

struct Converter<'a> {
    root: &'a SpannedValue,
    warned: &'a mut HashSet<ObjectId>,
    form: StrictForm,
    has_strict_form: bool,
    references: IndexMap<&'a str, &'a SpannedValue>,
    property_count: usize,
    enum_value_count: usize,
}

impl<'a> Converter<'a> {
    fn add_warning(&mut self, span: Span, message: impl Into<String>, label: &str, help: impl Into<String>) {
        self.form.warnings.push(Diagnostic::warning(codes::NOT_STRICT, span, message).label(label).help(help));
    }

    fn reject_schema(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.has_strict_form = false;
        self.add_warning(span, message, NO_STRICT_FORM_LABEL, help);
    }

    /// `span` is the key that introduces the schema.
    fn convert_subschema(&mut self, schema: &'a SpannedValue, span: Span, level: usize) -> Value {
        let warning_count = self.form.warnings.len();
        let converted = self.convert_schema(schema, span, level);
        if schema.object_id().is_some_and(|id| !self.warned.insert(id)) {
            self.form.warnings.truncate(warning_count);
        }
        converted
    }

    fn convert_schema(&mut self, schema: &'a SpannedValue, span: Span, level: usize) -> Value {
        if let Some(reference) = schema.get("$ref") {
            return self.convert_reference(reference);
        }
        let has_keyword = |keyword: &str| schema.get(keyword).is_some();
        let mut converted = self.convert_keywords(schema, level);
        if UNSUPPORTED_KEYWORDS.into_iter().any(has_keyword) {
            return converted.into();
        }
        if has_keyword("anyOf") || has_keyword("oneOf") {
            converted.shift_remove("type");
            return converted.into();
        }
        let Some(kinds) = Kind::list_declared_kinds(schema).or_else(|| self.infer_kinds(schema, span, &mut converted))
        else {
            return converted.into();
        };
        if level > MAX_LEVELS && kinds.contains(&Kind::Object) {
            self.reject_schema(
                span,
                format!("a strict schema nests at most {MAX_LEVELS} levels"),
                "flatten the answer",
            );
        } else if kinds.contains(&Kind::Object) {
            self.convert_object(schema, span, level, &mut converted);
        }
        if kinds.contains(&Kind::Array) {
            match schema.member("items").filter(|items| items.value.as_array().is_none()) {
                Some(items) => converted["items"] = self.convert_subschema(&items.value, items.key.span, level),
                None => {
                    let help = "the strict form is like `{ type: array, items: { type: string } }`";
                    self.reject_schema(span, "a strict array has one schema under `items`", help);
                }
            }
        }
        // Removes the reserved entries of keywords that do not apply to the declared kinds.
        converted.retain(|keyword, value| !value.is_null() || keyword == "const");
        converted.into()
    }

    /// Copies the keywords in source order, which guides the model. A null reserves the entry of each structural
    /// keyword.
    fn convert_keywords(&mut self, schema: &'a SpannedValue, level: usize) -> Map<String, Value> {
        let (mut converted, mut omitted) = (Map::new(), Map::new());
        for Member { key, value } in schema.as_object().into_iter().flatten() {
            let keyword = key.as_str();
            match keyword {
                "properties" | "required" | "additionalProperties" | "items" => {
                    converted.insert(keyword.to_owned(), Value::Null);
                }
                "anyOf" | "oneOf" if Kind::infer_from_keywords(schema).is_some() => {
                    let message = format!("a strict schema has no `{keyword}` beside `properties` or `items`");
                    self.reject_schema(key.span, message, "write each alternative in full, under a property");
                }
                "anyOf" | "oneOf" => {
                    if keyword == "oneOf" {
                        self.add_warning(
                            key.span,
                            "a strict schema has no `oneOf`",
                            "sent as `anyOf`",
                            "write `anyOf`",
                        );
                    }
                    let branches = value.as_array().unwrap_or_default().iter();
                    let branches = branches.map(|branch| self.convert_subschema(branch, branch.span, level));
                    converted.insert("anyOf".to_owned(), branches.collect());
                }
                "format" if !value.as_str().is_some_and(|format| SUPPORTED_FORMATS.contains(&format)) => {}
                "pattern" if value.as_str().is_some_and(|pattern| regex_syntax::parse(pattern).is_err()) => {
                    omitted.insert(keyword.to_owned(), value.to_value());
                }
                "uniqueItems" if value.as_bool() == Some(false) => {}
                _ if SUPPORTED_KEYWORDS.contains(&keyword) => {
                    self.enum_value_count +=
                        if keyword == "enum" { value.as_array().map_or(0, <[SpannedValue]>::len) } else { 0 };
                    converted.insert(keyword.to_owned(), value.to_value());
                }
                _ if OMITTED_KEYWORDS.contains(&keyword) => {
                    let label = "the model is told of it, but not held to it";
                    self.add_warning(
                        key.span,
                        format!("a strict schema has no `{keyword}`"),
                        label,
                        "remove it, and ask for it in the prompt",
                    );
                    omitted.insert(keyword.to_owned(), value.to_value());
                }
                _ if UNSUPPORTED_KEYWORDS.contains(&keyword) => {
                    let help = "write out the properties, with `anyOf` for alternatives";
                    self.reject_schema(key.span, format!("a strict schema has no `{keyword}`"), help);
                }
                _ => {}
            }
        }
        if !omitted.is_empty() {
            let described = schema.get("description").and_then(SpannedValue::as_str).unwrap_or_default();
            let description = format!("{described} Must also satisfy {}", Value::from(omitted));
            converted.insert("description".to_owned(), description.trim_start().into());
        }
        converted
    }

    fn convert_reference(&mut self, reference: &'a SpannedValue) -> Value {
        let name = reference.as_str().unwrap_or_default();
        if name == "#" {
            return json!({ "$ref": name });
        }
        let Some(target) = resolve_reference(self.root, name) else {
            self.reject_schema(reference.span, "a strict schema refers only to its own parts", "write `#/$defs/NAME`");
            return json!({});
        };
        let (section, name) = locate_definition(name, self.references.insert_full(name, target).0);
        json!({ "$ref": format!("#/{section}/{name}") })
    }

    /// Infers the `type` of a schema that has none from its other keywords, and adds it to `converted`.
    fn infer_kinds(
        &mut self,
        schema: &SpannedValue,
        span: Span,
        converted: &mut Map<String, Value>,
    ) -> Option<Vec<Kind>> {
        let values =
            schema.get("const").map(std::slice::from_ref).or(schema.get("enum").and_then(SpannedValue::as_array));
        let mut kinds: Vec<_> =
            values.into_iter().flatten().map(Kind::from_value).chain(Kind::infer_from_keywords(schema)).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let names = match kinds[..] {
            [] => {
                let help = if std::ptr::eq(schema, self.root) {
                    STRICT_OBJECT_HELP
                } else {
                    "the strict form is like `{ type: string }`"
                };
                self.reject_schema(span, "this schema has no `type`", help);
                return None;
            }
            [kind] => json!(kind.name()),
            _ => kinds.iter().map(|kind| kind.name()).collect(),
        };
        self.add_warning(
            span,
            "this schema has no `type`",
            "a strict schema types every value",
            format!("add `type: {names}`"),
        );
        converted.insert("type".to_owned(), names);
        Some(kinds)
    }

    fn convert_object(
        &mut self,
        schema: &'a SpannedValue,
        span: Span,
        level: usize,
        converted: &mut Map<String, Value>,
    ) {
        let properties = schema.get("properties").and_then(SpannedValue::as_object).unwrap_or_default();
        let required = schema.get("required").and_then(SpannedValue::as_array).unwrap_or_default();
        self.check_closed(schema, span, properties.is_empty());
        let allowed = properties.iter().filter(|property| property.value.as_bool() != Some(false));
        let declared: HashSet<_> = allowed.clone().map(|property| property.key.as_str()).collect();
        let undeclared = required.iter().find(|name| name.as_str().is_some_and(|name| !declared.contains(name)));
        if let Some(name) = undeclared.filter(|_| self.has_strict_form || !properties.is_empty()) {
            self.reject_schema(
                name.span,
                "this required property is not under `properties`",
                "declare it there, with a type",
            );
        }
        let mut names: Vec<_> = list_required_names(schema).collect();
        let required: HashSet<_> = names.iter().copied().collect();
        let (mut fields, mut optional) = (Map::new(), Vec::new());
        for property in allowed {
            let mut field = self.convert_subschema(&property.value, property.key.span, level + 1);
            if !required.contains(property.key.as_str()) {
                field = make_nullable(field);
                optional.push(&property.key);
            }
            fields.insert(property.key.value.clone(), field);
        }
        names.extend(optional.iter().map(|name| name.as_str()));
        if let Some(first) = optional.first() {
            self.form.adds_nulls = true;
            let verb = if optional.len() == 1 { "is" } else { "are" };
            let message =
                format!("{} {verb} not in `required`", format_name_list(optional.iter().map(|name| name.as_str())));
            let help = format!(
                "the strict form requires every property, and lets one be null instead: `{}: {}`",
                first.value,
                format_preview(&fields[first.as_str()])
            );
            self.add_warning(first.span, message, "sent as required and nullable; a null is then dropped", help);
        }
        self.property_count += fields.len();
        converted.insert("properties".to_owned(), fields.into());
        converted.insert("required".to_owned(), names.into());
        converted.insert("additionalProperties".to_owned(), false.into());
    }

    fn check_closed(&mut self, schema: &SpannedValue, span: Span, has_no_properties: bool) {
        match schema.member("additionalProperties") {
            Some(additional) if additional.value.as_bool() == Some(false) => {}
            Some(additional) => self.reject_schema(
                additional.key.span,
                "a strict object has `additionalProperties: false`",
                STRICT_OBJECT_HELP,
            ),
            None if has_no_properties => {
                self.reject_schema(
                    span,
                    "this object has no `properties` and no `additionalProperties: false`",
                    STRICT_OBJECT_HELP,
                );
            }
            None => {
                let (label, help) = ("sent as if it did", "add `additionalProperties: false`");
                self.add_warning(span, "this object does not set `additionalProperties: false`", label, help);
            }
        }
    }
}

fn make_nullable(mut schema: Value) -> Value {
    let is_enumerated = schema.get("enum").is_some() || schema.get("const").is_some();
    match schema.get("type").filter(|_| !is_enumerated) {
        Some(Value::Array(kinds)) if kinds.contains(&json!("null")) => {}
        Some(Value::String(kind)) if kind != "null" => schema["type"] = json!([kind, "null"]),
        _ => schema = json!({ "anyOf": [schema, { "type": "null" }] }),
    }
    schema
}
