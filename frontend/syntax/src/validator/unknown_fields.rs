//! Reports unknown fields, and infers the key that each was intended to be.
//!
//! A field with an inferred key is renamed, so that the key is not also reported as missing.

use dw_ir::message_format::{format_suggestion, join_phrases, join_quoted};
use dw_ir::{Diagnostic, Member, Spanned, UNQUOTED_COMMA_HELP, find_closest_match};
use indexmap::IndexSet;

use super::GrammarValidator;
use super::keys::{KnownField, PartialObject};
use crate::codes;
use crate::spec::{KeySpec, ObjectSpec};

const MERGE_KEY: &str = "<<";

/// For each field, the names that other workflow languages and Codex use for it.
const SYNONYMS: [(&str, &[&str]); 6] = [
    ("when", &["if", "condition"]),
    ("after", &["needs", "dependson", "depends_on", "requires"]),
    ("mode", &["sandbox"]),
    ("maxIterations", &["maxrounds", "rounds"]),
    ("concurrency", &["maxparallel", "parallelism"]),
    ("onError", &["continueonerror", "continue-on-error"]),
];

impl GrammarValidator<'_> {
    pub(super) fn report_unknown_fields(&mut self, object: &mut PartialObject) {
        let unknown_fields = std::mem::take(&mut object.unknown_fields);
        let all_specs = if unknown_fields.is_empty() { Vec::new() } else { self.grammar.collect_object_specs() };
        for unknown in &unknown_fields {
            let help = if *unknown.key == MERGE_KEY {
                let merged = object.absent_keys().filter(|key| unknown.value.get(key.name).is_some());
                object
                    .known_fields
                    .extend(merged.map(|key| KnownField::placeholder(key, unknown.key.span)).collect::<Vec<_>>());
                "YAML 1.2 has no merge keys: alias each value, or set defaults in `runtime`".to_owned()
            } else {
                let accepting_objects = all_specs.iter().filter(|spec| spec.find_key(&unknown.key).is_some());
                let accepting_objects =
                    Vec::from_iter(accepting_objects.map(|spec| spec.name).collect::<IndexSet<_>>());
                let intended =
                    infer_intended_key(object, unknown, accepting_objects.is_empty(), unknown_fields.len() == 1);
                object.known_fields.extend(intended.map(|key| rename_field(unknown, key)));
                format_help(object.spec, unknown, intended, &accepting_objects)
            };
            self.reader.diagnostics.push(build_unknown_field_error(object.spec, unknown).help(help));
        }
    }
}

pub fn build_unknown_field_error(spec: &ObjectSpec, unknown: &Member) -> Diagnostic {
    let message = format!("{} has no field `{}`", spec.name, unknown.key.escape_debug());
    Diagnostic::error(codes::UNKNOWN_FIELD, unknown.key.span, message)
}

/// `accepting_objects` names the objects of the grammar that do have the key of `unknown`.
fn format_help(spec: &ObjectSpec, unknown: &Member, intended: Option<&KeySpec>, accepting_objects: &[&str]) -> String {
    let location = (!accepting_objects.is_empty())
        .then(|| format!("`{}` belongs in {}", unknown.key.value, join_phrases(accepting_objects, "or")));
    match (intended.map(|key| format_suggestion(key.name)), location) {
        (Some(suggestion), Some(location)) => format!("{suggestion} {location}"),
        (Some(help), None) | (None, Some(help)) => help,
        (None, None) if unknown.is_bare() => UNQUOTED_COMMA_HELP.to_owned(),
        (None, None) => format!("the fields are {}", join_quoted(spec.keys().map(|key| key.name), "and")),
    }
}

fn rename_field(unknown: &Member, key: &'static KeySpec) -> KnownField {
    let member = Member { key: Spanned::new(key.name.to_owned(), unknown.key.span), value: unknown.value.clone() };
    // The value of a synonym has another language's syntax, so it is not validated.
    KnownField {
        key,
        member,
        skips_validation: !key.rule.accepts_type(&unknown.value) || resolve_synonym(&unknown.key) == Some(key.name),
    }
}

/// Returns the absent key that `unknown` was most likely intended to be.
///
/// `is_foreign` means that no object of the grammar has the key. Any other key is more likely misplaced than misspelt,
/// so only required keys are candidates for it.
fn infer_intended_key(
    object: &PartialObject,
    unknown: &Member,
    is_foreign: bool,
    is_only_unknown: bool,
) -> Option<&'static KeySpec> {
    let candidates = object.absent_keys().filter(|key| is_foreign || object.requires_key(key));
    let type_matches = candidates.clone().filter(|key| key.rule.accepts_type(&unknown.value));
    let name = unknown.key.to_lowercase();

    // `modl` is equally close to `mode` and `model`, so keys that accept the value rank first.
    let mut ranked: Vec<_> = candidates.collect();
    ranked.sort_by_key(|key| key.rule.rejects_value(&unknown.value));
    let by_spelling =
        find_closest_match(&name, ranked.iter().map(|key| key.name)).and_then(|closest| object.spec.find_key(closest));
    let by_substring = || type_matches.clone().find(|key| name.len() >= 4 && key.name.to_lowercase().contains(&name));
    let by_synonym = || object.absent_keys().find(|key| resolve_synonym(&name) == Some(key.name));
    let by_distinctive_value =
        || take_single(type_matches.clone().filter(|key| key.rule.is_distinctive_match(&unknown.value)));
    let by_elimination = || {
        take_single(object.absent_keys().filter(|key| object.requires_key(key)))
            .filter(|key| is_only_unknown && key.rule.accepts_type(&unknown.value))
    };
    by_spelling.or_else(by_substring).or_else(by_synonym).or_else(by_distinctive_value).or_else(by_elimination)
}

/// Returns the only item, or `None` if there are zero or several.
fn take_single<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn resolve_synonym(name: &str) -> Option<&'static str> {
    SYNONYMS
        .iter()
        .find(|(_, synonyms)| synonyms.iter().any(|synonym| synonym.eq_ignore_ascii_case(name)))
        .map(|(name, _)| *name)
}
