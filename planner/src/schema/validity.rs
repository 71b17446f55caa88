//! Checks a schema against draft-07 on its spanned form, so that each diagnostic has a source location.
//!
//! Compiling a validator costs more than the rest of a workflow check, so one is compiled only for URIs, patterns and
//! non-integer counts.

use std::collections::HashSet;

use dw_ir::message_format::{format_name_list, format_preview, format_suggestion};
use dw_ir::types::{Kind, list_required_names, resolve_reference};
use dw_ir::{
    Diagnostic, Member, ObjectId, Severity, Span, SpannedValue, SpannedValueKind, UNQUOTED_COMMA_HELP,
    find_closest_match,
};
use serde_json::json;

use super::compile_validator;
use super::keyword_conflicts::{
    detect_contradiction, detect_ineffective_keywords, detect_missing_property_name, report_ignored_keyword,
    report_invalid_schema, report_unsatisfiable_schema,
};
use super::keywords::{FOREIGN_KEYWORDS, KEYWORDS, Keyword, ValueKind};
use crate::{MAX_SUGGESTION_SEARCHES, codes};

const DIALECT: &str = "http://json-schema.org/draft-07/schema#";

pub struct Validity {
    pub diagnostics: Vec<Diagnostic>,
    /// Whether the schema's type has the fields that the author intended, despite any diagnostics.
    pub has_reliable_type: bool,
}

pub fn check_validity(root: &SpannedValue) -> Validity {
    let mut visitor = SchemaVisitor::default();
    visitor.visit_schema(root, true);
    let mut unresolved = Vec::new();
    while let Some(reference) = visitor.pending_references.pop() {
        match resolve_reference(root, reference.as_str().unwrap_or_default()) {
            Some(target) if target.as_object().is_some() || target.as_bool().is_some() => {
                visitor.visit_schema(target, false)
            }
            _ => unresolved.push(reference),
        }
    }
    match (visitor.has_uris && !visitor.diagnostics.iter().any(Diagnostic::is_error))
        .then(|| compile_validator(&root.to_value()))
    {
        Some(Ok(_)) => {}
        Some(Err(reason)) if unresolved.is_empty() => {
            visitor.diagnostics.push(report_invalid_schema(root.span, reason))
        }
        _ => {
            let numbered = unresolved.into_iter().enumerate();
            visitor.diagnostics.extend(
                numbered.map(|(count, reference)| {
                    report_dangling_reference(root, reference, count < MAX_SUGGESTION_SEARCHES)
                }),
            );
        }
    }
    let has_reliable_type = !visitor.has_misplaced_properties
        && visitor.diagnostics.iter().all(|diagnostic| diagnostic.code != codes::BAD_SCHEMA);
    Validity { diagnostics: visitor.diagnostics, has_reliable_type }
}

#[derive(Default)]
struct SchemaVisitor<'a> {
    visited: HashSet<ObjectId>,
    pending_references: Vec<&'a SpannedValue>,
    /// Whether the schema has an `$id` or a reference that is not a plain pointer. Only the validator resolves those.
    has_uris: bool,
    has_misplaced_properties: bool,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> SchemaVisitor<'a> {
    /// `is_required` is whether the root is unsatisfiable whenever `schema` is.
    fn visit_schema(&mut self, schema: &'a SpannedValue, is_required: bool) {
        let Some((members, id)) = schema.as_object().zip(schema.object_id()) else {
            if schema.as_bool().is_none() {
                let example = schema.as_str().filter(|name| Kind::from_name(name).is_some()).unwrap_or("string");
                let diagnostic = report_invalid_schema(
                    schema.span,
                    format!("a schema is an object, not {}", Kind::from_value(schema).describe()),
                );
                self.diagnostics.push(diagnostic.help(format!("write `{{ type: {example} }}`")));
            }
            return;
        };
        if !self.visited.insert(id) {
            return;
        }
        let first_index = self.diagnostics.len();
        for member in members {
            match Keyword::from_name(&member.key) {
                Some(keyword) => self.check_keyword_value(schema, member, keyword.value_kind, is_required),
                // The unknown keys are probably the unindented properties, and the null `properties` has its own error.
                None if schema.get("properties").is_some_and(SpannedValue::is_null) => {}
                None => self.check_unknown_keyword(member),
            }
        }
        if let Some(diagnostic) = detect_ineffective_keywords(schema) {
            // A contradiction in a subschema is probably caused by these keywords being outside it.
            let is_contradiction = |inner: &mut Diagnostic| inner.code == codes::BAD_SCHEMA && !inner.is_error();
            self.diagnostics.extract_if(first_index.., is_contradiction).for_each(drop);
            self.diagnostics.push(diagnostic);
        }
        if self.diagnostics.len() == first_index && schema.get("$ref").is_none() {
            let has_other_kinds = Kind::list_declared_kinds(schema).is_some_and(|kinds| kinds.len() > 1);
            let severity = if is_required && !has_other_kinds { Severity::Error } else { Severity::Warning };
            self.diagnostics.extend(detect_contradiction(schema, severity));
        }
    }

    fn check_keyword_value(
        &mut self,
        schema: &'a SpannedValue,
        Member { key, value }: &'a Member,
        value_kind: ValueKind,
        is_required: bool,
    ) {
        let items = value.as_array().filter(|items| !items.is_empty());
        match (value_kind, &value.kind) {
            (ValueKind::Anything, _)
            | (ValueKind::Boolean, SpannedValueKind::Bool(_))
            | (ValueKind::List, SpannedValueKind::Array(_)) => {}
            (ValueKind::Number, SpannedValueKind::Number(_)) => {}
            (ValueKind::Positive, _) if value.as_f64().is_some_and(|number| number > 0.0) => {}
            (ValueKind::Count, SpannedValueKind::Number(count))
                if count.is_u64() || count.is_f64() && compile_validator(&json!({ "maxItems": count })).is_ok() => {}
            (ValueKind::Text, SpannedValueKind::String(_)) => self.has_uris |= key.value == "$id",
            (ValueKind::Reference, SpannedValueKind::String(reference)) => {
                let is_plain = |character: char| character.is_ascii_alphanumeric() || "/$_-".contains(character);
                self.has_uris |= reference.strip_prefix('#').is_some_and(|pointer| !pointer.chars().all(is_plain));
                self.pending_references.push(value);
            }
            (ValueKind::Pattern, SpannedValueKind::String(pattern)) => self.check_pattern(pattern, value.span),
            (ValueKind::Dialect, SpannedValueKind::String(dialect)) => {
                if dialect.trim_suffix('#') != DIALECT.trim_end_matches('#') {
                    let diagnostic = report_invalid_schema(value.span, "schemas are JSON Schema draft-07")
                        .label("this is another dialect");
                    self.diagnostics.push(diagnostic.help(format!("remove `$schema`, or write `{DIALECT}`")));
                }
            }
            (ValueKind::Choices, _) if items.is_some() => {}
            (ValueKind::Names, SpannedValueKind::Array(names)) => self.check_names(names),
            (ValueKind::Types, SpannedValueKind::String(_) | SpannedValueKind::Null) => {
                self.check_type_names(std::slice::from_ref(value))
            }
            (ValueKind::Types, SpannedValueKind::Array(names)) if items.is_some() => self.check_type_names(names),
            (ValueKind::SchemaList | ValueKind::SchemaOrList, SpannedValueKind::Array(schemas)) if items.is_some() => {
                schemas.iter().for_each(|schema| self.visit_schema(schema, false));
            }
            (ValueKind::Schema | ValueKind::SchemaOrList, _) => self.visit_schema(value, false),
            (ValueKind::SchemaMap, _) if let Some(diagnostic) = detect_missing_property_name(key, value) => {
                self.diagnostics.push(diagnostic)
            }
            (ValueKind::SchemaMap | ValueKind::Dependencies, SpannedValueKind::Object(entries)) => {
                self.visit_entries(schema, key, entries, is_required);
            }
            _ => self.diagnostics.push(report_malformed_value(key, value, value_kind)),
        }
    }

    /// Checks the names and subschemas under a `keyword` such as `properties`.
    fn visit_entries(&mut self, schema: &'a SpannedValue, keyword: &str, entries: &'a [Member], is_required: bool) {
        let requires_properties =
            is_required && keyword == "properties" && Kind::list_declared_kinds(schema) == Some(vec![Kind::Object]);
        let required: HashSet<_> = list_required_names(schema).filter(|_| requires_properties).collect();
        for Member { key, value } in entries {
            if keyword == "patternProperties" {
                self.check_pattern(key, key.span);
            }
            match (keyword, value.as_array()) {
                ("dependencies", Some(names)) => self.check_names(names),
                ("properties", Some(_)) if key.value == "required" => {
                    let diagnostic = report_invalid_schema(
                        key.span,
                        "`required` is inside `properties`, so it is read as a property",
                    );
                    self.diagnostics.push(diagnostic.help("move it out, beside `properties`"));
                }
                _ if value.as_bool() == Some(false) && required.contains(key.as_str()) => {
                    let message = format!("`{}` is required, but its schema is `false`", key.value);
                    let diagnostic = report_unsatisfiable_schema(Severity::Error, value.span, message);
                    self.diagnostics.push(diagnostic.help("give it a schema, or take it out of `required`"));
                }
                _ => self.visit_schema(value, required.contains(key.as_str())),
            }
        }
    }

    fn check_unknown_keyword(&mut self, member: &Member) {
        let name = member.key.as_str();
        let declared_type =
            member.value.get("type").is_some() || member.value.as_str().and_then(Kind::from_name).is_some();
        let help = if name.starts_with("x-") {
            return;
        } else if member.is_bare() {
            UNQUOTED_COMMA_HELP.to_owned()
        } else if let Some((_, help)) = FOREIGN_KEYWORDS.iter().find(|(foreign, _)| *foreign == name) {
            (*help).to_owned()
        } else if let Some(suggestion) = find_closest_match(name, KEYWORDS.iter().map(|keyword| keyword.name)) {
            self.has_misplaced_properties |= suggestion == "properties";
            format_suggestion(suggestion)
        } else if declared_type {
            self.has_misplaced_properties = true;
            format!("if it is a property, write `properties: {{ {name}: {{ type: … }} }}`")
        } else {
            return;
        };
        self.diagnostics.push(
            report_ignored_keyword(member, format!("`{name}` is not a keyword of JSON Schema draft-07")).help(help),
        );
    }

    fn check_pattern(&mut self, pattern: &str, span: Span) {
        if compile_validator(&json!({ "pattern": pattern })).is_ok() {
            return;
        }
        let help = match regex_syntax::parse(pattern) {
            Ok(_) => "write it as in JavaScript, which has no `(?i)`, `\\A` or `[[:alpha:]]`, and keep repeats small",
            Err(_) => "escape `(`, `[` and `*` with `\\`",
        };
        self.diagnostics.push(report_invalid_schema(span, "this is not a regular expression").help(help));
    }

    fn check_names(&mut self, names: &[SpannedValue]) {
        let mut visited = HashSet::new();
        for name in names {
            match name.as_str() {
                Some(text) if visited.insert(text) => {}
                Some(text) => {
                    self.diagnostics.push(report_invalid_schema(name.span, format!("`{text}` is listed twice")))
                }
                None => self
                    .diagnostics
                    .push(report_invalid_schema(name.span, "a name is a string").help("put it in quotes")),
            }
        }
    }

    fn check_type_names(&mut self, names: &[SpannedValue]) {
        let Some(unknown) = names.iter().find(|name| name.as_str().and_then(Kind::from_name).is_none()) else {
            return self.check_names(names);
        };
        let kinds = Kind::ALL.map(Kind::name);
        let text = unknown.as_str().unwrap_or_default();
        let abbreviated = || kinds.into_iter().find(|kind| text.len() > 2 && kind.starts_with(text));
        let help = match find_closest_match(text, kinds).or_else(abbreviated) {
            _ if unknown.is_null() => "write `\"null\"` in quotes".to_owned(),
            Some(suggestion) => format_suggestion(suggestion),
            None => format!("the types are {}", format_name_list(kinds)),
        };
        self.diagnostics.push(
            report_invalid_schema(unknown.span, format!("{} is not a type", format_preview(&unknown.to_value())))
                .help(help),
        );
    }
}

fn report_malformed_value(keyword: &str, value: &SpannedValue, value_kind: ValueKind) -> Diagnostic {
    let help = match (value_kind, &value.kind) {
        (ValueKind::Names, SpannedValueKind::Bool(_)) => {
            Some("name the property in its object's `required`".to_owned())
        }
        (ValueKind::SchemaMap, SpannedValueKind::Null) => Some("indent its entries under it".to_owned()),
        (ValueKind::Names | ValueKind::Choices, SpannedValueKind::String(name)) => Some(format!("write `[{name}]`")),
        _ => None,
    };
    let diagnostic = report_invalid_schema(value.span, format!("`{keyword}` must be {}", value_kind.describe()));
    Diagnostic { help, ..diagnostic.label(format!("this is {}", format_preview(&value.to_value()))) }
}

/// Suggests the closest definition if `can_search_suggestions`.
fn report_dangling_reference(
    root: &SpannedValue,
    reference: &SpannedValue,
    can_search_suggestions: bool,
) -> Diagnostic {
    let text = reference.as_str().unwrap_or_default();
    let name = text.rsplit('/').next().unwrap_or_default();
    let suggestion = ["$defs", "definitions"].into_iter().filter(|_| can_search_suggestions).find_map(|section| {
        let defined = root.get(section)?.as_object()?.iter().map(|definition| definition.key.as_str());
        find_closest_match(name, defined).map(|suggestion| format_suggestion(format!("#/{section}/{suggestion}")))
    });
    report_invalid_schema(reference.span, format!("`{text}` does not refer to a schema"))
        .help(suggestion.unwrap_or_else(|| "a `$ref` points into the same schema, as `#/$defs/NAME` does".to_owned()))
}
