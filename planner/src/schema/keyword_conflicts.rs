//! Detects keywords that are individually valid but conflict with, or are disabled by, the other keywords of their
//! schema.

use std::collections::HashSet;

use dw_ir::message_format::{format_name_list, format_suggestion, suggest_name};
use dw_ir::types::{Kind, list_required_names};
use dw_ir::{Diagnostic, Member, Severity, Span, Spanned, SpannedValue};

use super::keywords::{KEYWORDS, Keyword, RANGE_KEYWORDS, Role, ValueKind};
use crate::codes;

pub fn report_invalid_schema(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(codes::BAD_SCHEMA, span, message)
}

pub fn report_ignored_keyword(member: &Member, message: String) -> Diagnostic {
    Diagnostic::warning(codes::IGNORED_KEYWORD, member.key.span, message).label("this has no effect")
}

/// Detects `properties: {type: array, items: …}`, in which the keywords of a subschema are read as property names.
pub fn detect_missing_property_name(key: &Spanned<String>, names: &SpannedValue) -> Option<Diagnostic> {
    let declared = names.member("type").filter(|declared| declared.value.as_str().is_some())?;
    let is_keyword = |member: &Member| Keyword::from_name(&member.key).is_some();
    let members = names.as_object()?;
    let has_only_keywords = members.len() > 1 && members.iter().skip(1).all(is_keyword);
    (has_only_keywords || members.iter().any(|member| member.value.is_null())).then(|| {
        report_invalid_schema(
            declared.key.span,
            format!("`type` is directly under `{}`, so it is read as a name", key.value),
        )
        .help("indent these keywords under the name that they describe")
    })
}

/// Returns one warning for all the keywords of `schema` that its `$ref` or `type` disables.
pub fn detect_ineffective_keywords(schema: &SpannedValue) -> Option<Diagnostic> {
    let members = schema.as_object()?.iter();
    let keywords = members.filter_map(|member| Some((member, Keyword::from_name(&member.key)?)));
    if schema.get("$ref").is_none() {
        return detect_inapplicable_keywords(schema, keywords);
    }
    let siblings =
        keywords.filter(|(_, keyword)| keyword.role != Role::Annotation && !matches!(keyword.name, "$ref" | "type"));
    let (members, names): (Vec<_>, Vec<_>) = siblings.map(|(member, keyword)| (member, keyword.name)).unzip();
    let (verb, pronoun) = if names.len() == 1 { ("is", "it") } else { ("are", "them") };
    let diagnostic =
        report_ignored_keyword(members.first()?, format!("{} {verb} ignored beside `$ref`", format_name_list(names)));
    Some(diagnostic.help(format!("move {pronoun} into the schema that is referred to")))
}

fn detect_inapplicable_keywords<'a>(
    schema: &SpannedValue,
    keywords: impl Iterator<Item = (&'a Member, &'a Keyword)>,
) -> Option<Diagnostic> {
    let declared = Kind::list_declared_kinds(schema)?;
    let mut inapplicable = keywords.filter_map(|(member, keyword)| {
        let Role::ConstrainsOnly(kind) = keyword.role else { return None };
        // The malformed value has its own error.
        let is_malformed = keyword.value_kind == ValueKind::Names && member.value.as_array().is_none();
        (!is_malformed && !declared.iter().any(|declared_kind| declared_kind.is_within(kind))).then_some((member, kind))
    });
    let ((first, kind), declared_kind) = (inapplicable.next()?, *declared.first()?);
    let others = inapplicable.filter(|(_, other)| *other == kind).map(|(member, _)| member);
    let names: Vec<_> = [first].into_iter().chain(others).map(|member| member.key.as_str()).collect();
    let help = match (&names[..], declared_kind) {
        ([name], _) if let Some(suggestion) = find_equivalent_bound(name, declared_kind) => {
            format_suggestion(suggestion)
        }
        (_, Kind::Array) if kind != Kind::Object || schema.get("items").is_some() => {
            "to describe each item, move it under `items`".to_owned()
        }
        _ => format!("write `type: {}`, or remove what does not apply", kind.name()),
    };
    let verb = if names.len() == 1 { "applies" } else { "apply" };
    let message =
        format!("{} {verb} to {}, and this is {}", format_name_list(names), kind.describe(), declared_kind.describe());
    Some(
        report_ignored_keyword(first, message)
            .related(schema.member("type")?.key.span, "its type is declared here")
            .help(help),
    )
}

/// The keyword for `kind` that corresponds to the bound `name`: `maxItems` for `maxLength` on an array.
fn find_equivalent_bound(name: &str, kind: Kind) -> Option<&'static str> {
    let bound = ["min", "max"].into_iter().find(|bound| name.starts_with(bound))?;
    let applies_to_kind =
        |keyword: &&Keyword| matches!(keyword.role, Role::ConstrainsOnly(other) if kind.is_within(other));
    KEYWORDS.iter().filter(applies_to_kind).map(|keyword| keyword.name).find(|other| other.starts_with(bound))
}

/// Reports the first keyword that contradicts another. `severity` applies if no value can satisfy `schema`.
pub fn detect_contradiction(schema: &SpannedValue, severity: Severity) -> Option<Diagnostic> {
    detect_empty_range(schema, severity)
        .or_else(|| detect_excluded_enum_value(schema, severity))
        .or_else(|| detect_undeclared_requirement(schema, severity))
        .or_else(|| detect_excluded_default(schema))
}

pub fn report_unsatisfiable_schema(severity: Severity, span: Span, message: String) -> Diagnostic {
    Diagnostic::new(severity, codes::BAD_SCHEMA, span, message).label("so no value can fit")
}

fn detect_empty_range(schema: &SpannedValue, severity: Severity) -> Option<Diagnostic> {
    RANGE_KEYWORDS.into_iter().find_map(|(low, high)| {
        let (min, max) = (schema.get(low)?, schema.get(high)?);
        (min.as_f64() > max.as_f64())
            .then(|| report_unsatisfiable_schema(severity, min.span, format!("`{low}` is above `{high}`")))
    })
}

fn detect_excluded_enum_value(schema: &SpannedValue, severity: Severity) -> Option<Diagnostic> {
    let choices = schema.get("enum")?.as_array()?;
    let is_allowed = |choice: &SpannedValue| Kind::is_allowed_by_type(schema, choice);
    let excluded = choices.iter().find(|choice| !is_allowed(choice))?;
    let message = format!("this value of `enum` is {}, which `type` rules out", Kind::from_value(excluded).describe());
    let diagnostic = match choices.iter().any(is_allowed) {
        true => Diagnostic::warning(codes::IGNORED_KEYWORD, excluded.span, message).label("this can never be chosen"),
        false => report_unsatisfiable_schema(severity, excluded.span, message),
    };
    Some(diagnostic.help("put a string in quotes, or change `type`"))
}

fn detect_excluded_default(schema: &SpannedValue) -> Option<Diagnostic> {
    let default = schema.get("default").filter(|default| !Kind::is_allowed_by_type(schema, default))?;
    let message = format!("this default is {}, which `type` rules out", Kind::from_value(default).describe());
    let diagnostic = Diagnostic::warning(codes::IGNORED_KEYWORD, default.span, message).label("so it is not applied");
    Some(diagnostic.help("change the default or `type`; text goes in quotes, and other values do not"))
}

fn detect_undeclared_requirement(schema: &SpannedValue, severity: Severity) -> Option<Diagnostic> {
    let required = schema.get("required").filter(|_| schema.get("patternProperties").is_none())?.as_array()?;
    let properties = schema.get("properties").and_then(SpannedValue::as_object).unwrap_or_default();
    let names = || properties.iter().map(|property| property.key.as_str());
    let declared: HashSet<_> = names().collect();
    let entry = required.iter().find(|name| name.as_str().is_some_and(|name| !declared.contains(name)))?;
    let (name, required) = (entry.as_str()?, list_required_names(schema).collect::<HashSet<_>>());
    let suggestion = suggest_name(name, names().filter(|name| !required.contains(name)));
    let message = format!("`{name}` is required, but is not under `properties`");
    if schema.get("additionalProperties").and_then(SpannedValue::as_bool) == Some(false) {
        return Some(
            report_unsatisfiable_schema(severity, entry.span, message)
                .help(suggestion.unwrap_or_else(|| "declare it there".to_owned())),
        );
    }
    suggestion.map(|suggestion| Diagnostic::warning(codes::BAD_SCHEMA, entry.span, message).help(suggestion))
}
