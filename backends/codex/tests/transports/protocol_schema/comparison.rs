//! Structural comparison of a JSON Schema of ours with the corresponding one of Codex.

use serde_json::{Map, Value};

/// The name of the `#[serde(other)]` variant, which accepts every value that the other variants do not.
const FALLBACK_VARIANT: &str = "unknown";

/// A subschema, with the document against which its references resolve.
#[derive(Clone, Copy)]
pub struct SchemaNode<'a> {
    pub root: &'a Value,
    pub schema: &'a Value,
}

/// One alternative of a schema, after references, unions, type lists and enumerations are expanded.
#[derive(Clone, Default)]
pub struct Variant<'a> {
    /// `None` accepts any JSON value.
    pub json_type: Option<&'a str>,
    pub constant: Option<&'a Value>,
    pub properties: Vec<(&'a str, SchemaNode<'a>)>,
    pub required: Vec<&'a str>,
    /// The schema of an array's items or of a map's values.
    element: Option<SchemaNode<'a>>,
}

impl<'a> SchemaNode<'a> {
    pub fn from_root(root: &'a Value) -> Self {
        Self { root, schema: root }
    }

    pub fn list_variants(self) -> Vec<Variant<'a>> {
        self.expand(Variant::default())
    }

    pub fn list_constants(self) -> Vec<&'a str> {
        self.list_variants().iter().filter_map(|variant| variant.constant?.as_str()).collect()
    }

    /// `base` holds the constraints of the enclosing schemas.
    fn expand(self, mut base: Variant<'a>) -> Vec<Variant<'a>> {
        let Self { root, schema } = self;
        let to_node = |schema| Self { root, schema };
        let list = |keyword: &str| schema[keyword].as_array().map_or(&[][..], Vec::as_slice);
        let properties = schema["properties"].as_object().into_iter().flat_map(Map::iter);
        base.properties.extend(properties.map(|(name, schema)| (name.as_str(), to_node(schema))));
        base.required.extend(list("required").iter().filter_map(Value::as_str));
        let element = schema.get("items").or(schema.get("additionalProperties")).filter(|element| element.is_object());
        base.element = element.filter(|_| schema["maxItems"] != 0).map(to_node).or(base.element);

        if let Some(reference) = schema["$ref"].as_str() {
            return to_node(root.pointer(&reference[1..]).expect(reference)).expand(base);
        }
        assert!(list("allOf").len() <= 1, "an intersection is not supported: {schema}");
        let alternatives = [list("allOf"), list("anyOf"), list("oneOf")].into_iter().flatten();
        let variants: Vec<_> = alternatives.flat_map(|schema| to_node(schema).expand(base.clone())).collect();
        if !variants.is_empty() {
            return variants;
        }
        let constants = list("enum").iter().chain(schema.get("const"));
        let variants: Vec<_> = constants
            .map(|constant| Variant {
                json_type: Some(get_json_type(constant)),
                constant: Some(constant),
                ..base.clone()
            })
            .collect();
        if !variants.is_empty() {
            return variants;
        }
        let json_types = if schema["type"].is_array() { list("type") } else { std::slice::from_ref(&schema["type"]) };
        json_types.iter().map(|json_type| Variant { json_type: json_type.as_str(), ..base.clone() }).collect()
    }
}

fn get_json_type(constant: &Value) -> &'static str {
    match constant {
        Value::String(_) => "string",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
        _ => panic!("the constant {constant} is not supported"),
    }
}

impl<'a> Variant<'a> {
    pub fn get_property(&self, name: &str) -> Option<SchemaNode<'a>> {
        self.properties.iter().find(|(key, _)| *key == name).map(|(_, node)| *node)
    }

    /// Compares only the JSON type and the constant.
    fn accepts(&self, other: &Variant) -> bool {
        let is_type_accepted = self.json_type.is_none() || self.json_type == other.json_type;
        is_type_accepted && self.constant.is_none_or(|constant| Some(constant) == other.constant)
    }

    fn describe(&self) -> String {
        self.constant.map_or_else(|| self.json_type.unwrap_or("any value").to_owned(), Value::to_string)
    }
}

/// Returns the reasons why Codex could reject, or silently ignore part of, a value that we send at `path`.
pub fn check_sent(path: &str, ours: SchemaNode, theirs: SchemaNode) -> Vec<String> {
    let their_variants = theirs.list_variants();
    let check_variant = |ours: &Variant| {
        let candidates = their_variants.iter().filter(|theirs| theirs.accepts(ours));
        let closest = candidates.map(|theirs| check_sent_variant(path, ours, theirs)).min_by_key(Vec::len);
        closest.unwrap_or_else(|| vec![format!("{path}: Codex does not accept {}", ours.describe())])
    };
    ours.list_variants().iter().flat_map(check_variant).collect()
}

fn check_sent_variant(path: &str, ours: &Variant, theirs: &Variant) -> Vec<String> {
    if theirs.json_type.is_none() {
        return Vec::new();
    }
    let unsent = theirs.required.iter().filter(|name| !ours.required.contains(name));
    let mut errors: Vec<_> = unsent.map(|name| format!("{path}.{name}: required by Codex, but not sent")).collect();
    for (name, our_field) in &ours.properties {
        match theirs.get_property(name) {
            Some(their_field) => errors.extend(check_sent(&format!("{path}.{name}"), *our_field, their_field)),
            None => errors.push(format!("{path}.{name}: not in Codex's schema")),
        }
    }
    if let Some((ours, theirs)) = ours.element.zip(theirs.element) {
        errors.extend(check_sent(&format!("{path}[]"), ours, theirs));
    }
    errors
}

/// Returns the reasons why we could fail to decode, or never find part of, a value that Codex sends at `path`.
pub fn check_received(path: &str, ours: SchemaNode, theirs: &[Variant]) -> Vec<String> {
    let ours = ours.list_variants();
    if ours.iter().any(|variant| variant.json_type.is_none()) {
        return Vec::new();
    }
    let is_fallback = |variant: &Variant| variant.constant.is_some_and(|constant| constant == FALLBACK_VARIANT);
    let mut errors = Vec::new();
    if !ours.iter().any(is_fallback) {
        let rejected = theirs.iter().filter(|theirs| !ours.iter().any(|ours| ours.accepts(theirs)));
        errors.extend(rejected.map(|theirs| format!("{path}: Codex can send {}", theirs.describe())));
    }
    // Several object variants form an externally tagged enum, in which each variant has only its own tag.
    let is_enum = ours.iter().filter(|variant| variant.json_type == Some("object")).count() > 1;
    for variant in ours.iter().filter(|variant| !is_fallback(variant) && variant.json_type != Some("null")) {
        let matches: Vec<_> = theirs.iter().filter(|theirs| variant.accepts(theirs)).collect();
        if matches.is_empty() {
            errors.push(format!("{path}: Codex never sends {}", variant.describe()));
        }
        for (name, our_field) in &variant.properties {
            let their_fields = matches.iter().filter_map(|theirs| theirs.get_property(name));
            let their_variants: Vec<_> = their_fields.flat_map(SchemaNode::list_variants).collect();
            if their_variants.is_empty() {
                errors.push(format!("{path}.{name}: not in Codex's schema"));
                continue;
            }
            if !is_enum && variant.required.contains(name) && matches.iter().any(|it| !it.required.contains(name)) {
                errors.push(format!("{path}.{name}: required by us, but optional in Codex's schema"));
            }
            errors.extend(check_received(&format!("{path}.{name}"), *our_field, &their_variants));
        }
        for (ours, theirs) in matches.iter().filter_map(|theirs| variant.element.zip(theirs.element)) {
            errors.extend(check_received(&format!("{path}[]"), ours, &theirs.list_variants()));
        }
    }
    errors
}
