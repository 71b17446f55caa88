//! Applies the defaults of `argsSchema` to a run's arguments and validates the result.

use dw_ir::message_format::{format_name_list, format_suggestion};
use dw_ir::types::{Case, Constraints, Kind, SchemaMode, Type};
use dw_ir::{Diagnostic, MAX_DEPTH, Schema, Severity, Span, SpannedValue, find_closest_match, is_too_deep};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use crate::codes;
use crate::schema::{MAX_REPORTED_ERRORS, compile_validator, format_validation_error};

/// Limits the expansion of a recursive schema, whose defaults can nest indefinitely.
const MAX_DEFAULT_DEPTH: u32 = 8;
const MAX_NESTED_DEFAULT_COUNT: u32 = 10_000;

/// Returns `given` with the schema's defaults applied, or `None` if the result is invalid.
pub fn complete_arguments(schema: &Schema, given: &Value, diagnostics: &mut Vec<Diagnostic>) -> Option<Value> {
    let mut args = given.clone();
    let declared = Type::from_schema(schema, SchemaMode::Arguments);
    apply_defaults(&mut args, &declared, 0, &mut 0);
    if is_too_deep(&args) {
        let message = format!("with their defaults, the arguments are nested more than {MAX_DEPTH} levels deep");
        diagnostics.push(Diagnostic::error(codes::BAD_ARGUMENTS, schema.span, message));
        return None;
    }
    let validator = compile_validator(schema.json())
        .map_err(|reason| diagnostics.push(Diagnostic::error(codes::BAD_SCHEMA, schema.span, reason)))
        .ok()?;
    let errors: Vec<_> = validator.iter_errors(&args).take(MAX_REPORTED_ERRORS).collect();
    let names = declared.list_field_names();
    let misspellings = find_misspellings(given, &declared);
    // A misspelt argument also fails `required` or `additionalProperties`. Only the misspelling is reported.
    let is_misspelling = |error: &ValidationError| {
        let has_only_misspellings = !get_unexpected_names(error).is_empty()
            && get_unexpected_names(error)
                .iter()
                .all(|name| misspellings.iter().any(|(given_name, _)| given_name == name));
        has_only_misspellings
            || misspellings.iter().any(|(_, declared_name)| get_missing_name(error) == Some(declared_name))
    };
    let severity = if errors.iter().any(is_misspelling) { Severity::Error } else { Severity::Warning };
    diagnostics.extend(misspellings.iter().map(|(given_name, declared_name)| {
        let declaration = schema.spanned_value().and_then(|root| root.get("properties")?.member(declared_name));
        let span = declaration.map_or(schema.span, |declaration| declaration.key.span);
        Diagnostic::new(severity, codes::BAD_ARGUMENTS, span, format!("the workflow has no argument `{given_name}`"))
            .help(format_suggestion(declared_name))
    }));
    diagnostics.extend(
        errors.iter().filter(|error| !is_misspelling(error)).map(|error| describe_error(schema, error, &names)),
    );
    let is_valid = errors.is_empty();
    drop(errors);
    is_valid.then_some(args)
}

/// Pairs each undeclared argument with the omitted argument whose name is closest, if one is close.
fn find_misspellings<'a>(given: &'a Value, declared: &'a Type) -> Vec<(&'a str, &'a str)> {
    let Some(given) = given.as_object() else { return Vec::new() };
    let list_omitted_names = || declared.list_field_names().into_iter().filter(|name| !given.contains_key(*name));
    let undeclared = given.keys().map(String::as_str).filter(|name| !declared.declares(name)).take(MAX_REPORTED_ERRORS);
    undeclared
        .filter_map(|given_name| Some((given_name, find_closest_match(given_name, list_omitted_names())?)))
        .collect()
}

/// `default_depth` is the number of defaults that enclose `value`. `nested_default_count` counts the defaults that have
/// been inserted into other defaults.
fn apply_defaults(value: &mut Value, declared: &Type, default_depth: u32, nested_default_count: &mut u32) {
    match value {
        Value::Object(fields) => {
            let Some(schema) = find_unique_case(declared, Kind::Object) else { return };
            for name in schema.list_field_names() {
                let is_within_limits = default_depth == 0
                    || default_depth < MAX_DEFAULT_DEPTH && *nested_default_count < MAX_NESTED_DEFAULT_COUNT;
                let default = schema.find_default(name).filter(|_| is_within_limits && !fields.contains_key(name));
                *nested_default_count += u32::from(default.is_some() && default_depth > 0);
                fields.extend(default.map(|default| (name.to_owned(), default.to_value())));
                if let Some(field) = fields.get_mut(name).filter(|field| field.is_object() || field.is_array()) {
                    apply_defaults(
                        field,
                        &declared.get_field_type(name),
                        default_depth + u32::from(default.is_some()),
                        nested_default_count,
                    );
                }
            }
        }
        Value::Array(items) => {
            let Some(schema) = find_unique_case(declared, Kind::Array) else { return };
            for (index, item) in items.iter_mut().enumerate() {
                apply_defaults(item, &schema.get_item_type(index), default_depth, nested_default_count);
            }
        }
        _ => {}
    }
}

/// Returns the only case of `kind`. With several alternatives, the applicable defaults are ambiguous.
fn find_unique_case(declared: &Type, kind: Kind) -> Option<&Constraints> {
    let mut matching = declared.cases().iter().filter(|case| case.kind() == Some(kind));
    match (matching.next(), matching.next()) {
        (Some(Case::Schema(schema)), None) => Some(schema),
        _ => None,
    }
}

/// The top-level arguments that `error` reports as undeclared.
fn get_unexpected_names<'a>(error: &'a ValidationError) -> &'a [String] {
    match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected } if error.instance_path().is_empty() => unexpected,
        _ => &[],
    }
}

fn get_missing_name<'a>(error: &'a ValidationError) -> Option<&'a str> {
    match error.kind() {
        ValidationErrorKind::Required { property } if error.instance_path().is_empty() => property.as_str(),
        _ => None,
    }
}

fn describe_error(schema: &Schema, error: &ValidationError, names: &[&str]) -> Diagnostic {
    let diagnostic = |message| Diagnostic::error(codes::BAD_ARGUMENTS, locate_error(schema, error), message);
    if let Some(name) = get_missing_name(error) {
        return diagnostic(format!("the argument `{name}` is required")).help(format!("pass `--arg {name}=VALUE`"));
    }
    if get_unexpected_names(error).is_empty() {
        return diagnostic(format_validation_error("args", error)).label("the arguments break this rule");
    }
    let help = match names {
        [] => "this workflow takes no arguments".to_owned(),
        _ => format!("it takes {}", format_name_list(names)),
    };
    diagnostic(format!("the workflow has no argument {}", format_name_list(get_unexpected_names(error)))).help(help)
}

fn locate_error(schema: &Schema, error: &ValidationError) -> Span {
    let pointer = format!("#{}", error.schema_path().as_str().replace('%', "%25"));
    let keyword = schema.spanned_value().and_then(|root| dw_ir::types::resolve_reference(root, &pointer));
    let entries = keyword.and_then(SpannedValue::as_array).unwrap_or_default();
    let entry = entries.iter().find(|entry| entry.as_str().is_some_and(|name| get_missing_name(error) == Some(name)));
    entry.or(keyword).map_or(schema.span, |value| value.span)
}
