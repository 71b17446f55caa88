//! Validates the keys of an object, and recovers from misplaced and missing keys.
//!
//! A misplaced key is reported once and moved to its correct level, so that its value is still validated.

use dw_ir::message_format::join_quoted;
use dw_ir::{Diagnostic, Member, Span, Spanned, SpannedValue, SpannedValueKind};

use super::GrammarValidator;
use super::unknown_fields::build_unknown_field_error;
use crate::spec::{KeySpec, ObjectSpec, Rule};
use crate::{Field, codes};

/// Keywords that are typical of the top level of an object schema.
const SCHEMA_KEYWORDS: [&str; 5] = ["type", "properties", "required", "additionalProperties", "$defs"];

/// A member whose key is in the object's spec.
pub(super) struct KnownField {
    pub key: &'static KeySpec,
    pub member: Member,
    /// An error about this field was already reported, so its value is normalized to null without validation.
    pub skips_validation: bool,
}

impl KnownField {
    fn new(key: &'static KeySpec, member: Member) -> Self {
        Self { key, member, skips_validation: false }
    }

    /// Creates a null field that suppresses the missing-field error for `key`.
    pub fn placeholder(key: &'static KeySpec, span: Span) -> Self {
        let member = Member { key: Spanned::new(key.name.to_owned(), span), value: SpannedValue::null(span) };
        Self { key, member, skips_validation: true }
    }
}

/// An object's members, partitioned into known and unknown fields. Error recovery moves members between the two.
pub(super) struct PartialObject {
    pub spec: &'static ObjectSpec,
    pub known_fields: Vec<KnownField>,
    pub unknown_fields: Vec<Member>,
}

impl PartialObject {
    pub fn absent_keys(&self) -> impl Iterator<Item = &'static KeySpec> + Clone {
        self.spec.keys().filter(|key| self.known_fields.iter().all(|known| known.key.name != key.name))
    }

    /// Whether `key` is required by the spec, or by `mode: mutating` in this object.
    pub fn requires_key(&self, key: &KeySpec) -> bool {
        let is_mutating =
            |known: &KnownField| known.key.name == "mode" && known.member.value.as_str() == Some("mutating");
        key.required || self.spec.list_mutation_keys().contains(&key.name) && self.known_fields.iter().any(is_mutating)
    }

    fn insert_members(&mut self, members: impl IntoIterator<Item = Member>) {
        for member in members {
            let key = self.absent_keys().find(|key| key.name == *member.key);
            self.known_fields.extend(key.map(|key| KnownField {
                key,
                skips_validation: member.value.is_null(),
                member,
            }));
        }
    }
}

impl GrammarValidator<'_> {
    pub(super) fn validate_object(&mut self, field: Field, spec: &'static ObjectSpec) -> Option<SpannedValueKind> {
        let mut object = PartialObject { spec, known_fields: Vec::new(), unknown_fields: Vec::new() };
        let Some(members) = field.value.as_object() else {
            let required: Vec<_> = spec.keys().filter(|key| key.required).map(|key| key.name).collect();
            let help = (!required.is_empty()).then(|| format!("give it {}", join_quoted(&required, "and")));
            return self.reader.report_error(Diagnostic { help, ..field.build_type_error("an object") });
        };
        for member in members.iter().cloned() {
            match spec.find_key(&member.key) {
                Some(key) => object.known_fields.push(KnownField::new(key, member)),
                None => object.unknown_fields.push(member),
            }
        }
        self.flatten_unknown_parent(&mut object);
        self.relocate_misplaced_keys(&mut object);
        self.report_unknown_fields(&mut object);
        self.report_missing_keys(&object, field.name_span);
        let members = object.known_fields.into_iter().map(|KnownField { key, member, skips_validation }| {
            let value = match skips_validation {
                true => SpannedValue::null(member.value.span),
                false => self.normalize_value(Field::from_member(&member), &key.rule),
            };
            Member { key: member.key, value }
        });
        Some(SpannedValueKind::Object(members.collect()))
    }

    /// Reports the keys that are indented one level too deep or too shallow, and moves them to the correct level.
    fn relocate_misplaced_keys(&mut self, object: &mut PartialObject) {
        for key in object.spec.keys() {
            match key.rule {
                Rule::Object(inner) => {
                    self.move_keys_into(object, key, |name| inner.find_key(name).is_some());
                    self.move_keys_out_of(object, key, |outer| inner.find_key(outer.name).is_none());
                }
                Rule::Schema => {
                    self.move_keys_into(object, key, |name| SCHEMA_KEYWORDS.contains(&name));
                    let required_names: Vec<_> =
                        object.absent_keys().filter(|key| object.requires_key(key)).map(|key| key.name).collect();
                    self.move_keys_out_of(object, key, |outer| required_names.contains(&outer.name));
                    self.warn_about_keys_in_schema(object, key);
                }
                _ => {}
            }
        }
        self.report_misplaced_schema_keywords(object);
    }

    /// Reports an unknown key that contains required keys, such as `agent` in a stage, and moves its members up one
    /// level.
    fn flatten_unknown_parent(&mut self, object: &mut PartialObject) {
        let is_absent = |member: &Member| object.absent_keys().find(|key| key.name == *member.key);
        let is_unknown_parent = |unknown: &Member| {
            let keys: Option<Vec<_>> = unknown.value.as_object().unwrap_or_default().iter().map(is_absent).collect();
            *unknown.key != "<<" && keys.is_some_and(|keys| keys.iter().any(|key| key.required))
        };
        let Some(index) = object.unknown_fields.iter().position(is_unknown_parent) else { return };
        let parent = object.unknown_fields.remove(index);
        let diagnostic = build_unknown_field_error(object.spec, &parent);
        self.reader.diagnostics.push(diagnostic.help("remove it, and move its fields up to this level"));
        object.insert_members(parent.value.as_object().unwrap_or_default().iter().cloned());
    }

    /// Moves the unknown fields that satisfy `accepts_key` into the object under `parent`.
    fn move_keys_into(
        &mut self,
        object: &mut PartialObject,
        parent: &'static KeySpec,
        accepts_key: impl Fn(&str) -> bool,
    ) {
        let known = object.known_fields.iter_mut().find(|known| known.key.name == parent.name);
        let is_present = |name: &str| known.as_ref().is_some_and(|known| known.member.value.get(name).is_some());
        let belongs = |unknown: &mut Member| accepts_key(&unknown.key) && !is_present(&unknown.key);
        let moved: Vec<_> = object.unknown_fields.extract_if(.., belongs).collect();
        let Some(first) = moved.first() else { return };
        let help = match known {
            Some(_) => format!("indent it to the level of the other fields of `{}`", parent.name),
            None => format!("add `{}:` here, and indent its fields under it", parent.name),
        };
        self.reader.diagnostics.push(build_misplaced_key_error(&moved, &format!("under `{}`", parent.name)).help(help));
        match known {
            Some(KnownField { member: Member { value, .. }, .. }) => {
                value.kind = SpannedValueKind::Object(
                    value.as_object().unwrap_or_default().iter().cloned().chain(moved).collect(),
                );
            }
            None => object.known_fields.push(KnownField::placeholder(parent, first.key.span)),
        }
    }

    /// Moves members of `parent` up to `object`, if `object` lacks their keys and they satisfy `may_move`.
    fn move_keys_out_of(&mut self, object: &mut PartialObject, parent: &KeySpec, may_move: impl Fn(&KeySpec) -> bool) {
        let Some(index) = object.known_fields.iter().position(|known| known.key.name == parent.name) else { return };
        let members = object.known_fields[index].member.value.as_object().unwrap_or_default();
        let is_absent = |name: &str| object.absent_keys().any(|key| key.name == name && may_move(key));
        // If `object` lacks a schema key, schema keywords under `parent` are assumed to belong to that key.
        let schema = object.absent_keys().find(|key| matches!(key.rule, Rule::Schema) && is_absent(key.name));
        let is_keyword = |name: &str| schema.is_some() && SCHEMA_KEYWORDS.contains(&name);
        if !members.iter().any(|member| is_absent(&member.key) || is_keyword(&member.key)) {
            return;
        }
        let mut remaining = members.to_vec();
        let moved: Vec<_> = remaining.extract_if(.., |member| is_absent(&member.key)).collect();
        let keywords: Vec<_> = remaining.extract_if(.., |member| is_keyword(&member.key)).collect();
        object.known_fields[index].member.value.kind = SpannedValueKind::Object(remaining.into());
        if moved.is_empty() {
            return object.unknown_fields.extend(keywords);
        }
        let diagnostic = build_misplaced_key_error(&moved, &format!("beside `{}`, not under it", parent.name));
        self.reader.diagnostics.push(diagnostic.help(format!("indent it to the level of `{}`", parent.name)));
        let schema_placeholder =
            schema.zip(keywords.first()).map(|(key, first)| KnownField::placeholder(key, first.key.span));
        // Children of the moved keys may remain under `parent`, where a schema would read them as keywords.
        object.known_fields[index].skips_validation |= matches!(parent.rule, Rule::Schema);
        object.known_fields.extend(schema_placeholder);
        object.insert_members(moved);
    }

    /// Warns about optional keys that are indented into a schema. They are not moved, because JSON Schema allows any
    /// keyword.
    fn warn_about_keys_in_schema(&mut self, object: &PartialObject, parent: &KeySpec) {
        let Some(schema) = object.known_fields.iter().find(|known| known.key.name == parent.name) else { return };
        for member in object.absent_keys().filter_map(|key| schema.member.value.member(key.name)) {
            let message = format!("`{}` is inside `{}`, where it has no effect", member.key.value, parent.name);
            let diagnostic = Diagnostic::warning(codes::IGNORED_FIELD, member.key.span, message);
            self.reader.diagnostics.push(diagnostic.help(format!("indent it to the level of `{}`", parent.name)));
        }
    }

    /// Reports two or more schema keywords outside a schema. Their parent key is missing, or has the same indentation.
    fn report_misplaced_schema_keywords(&mut self, object: &mut PartialObject) {
        let is_keyword = |unknown: &Member| SCHEMA_KEYWORDS.contains(&unknown.key.as_str());
        if object.unknown_fields.iter().filter(|unknown| is_keyword(unknown)).count() > 1 {
            let keywords: Vec<_> = object.unknown_fields.extract_if(.., |unknown| is_keyword(unknown)).collect();
            let diagnostic = build_misplaced_key_error(&keywords, &format!("in a schema, not in {}", object.spec.name));
            self.reader.diagnostics.push(diagnostic.help("indent them under `argsSchema` or `outputSchema`"));
        }
    }

    fn report_missing_keys(&mut self, object: &PartialObject, span: Span) {
        let missing: Vec<_> = object.absent_keys().filter(|key| key.required).collect();
        if missing.is_empty() {
            return;
        }
        let names: Vec<_> = missing.iter().map(|key| key.name).collect();
        let help: Vec<_> = missing.iter().map(|key| format!("`{}`: {}", key.name, key.description)).collect();
        let message = format!("{} needs {}", object.spec.name, join_quoted(&names, "and"));
        self.reader.diagnostics.push(Diagnostic::error(codes::MISSING_FIELD, span, message).help(help.join("\n")));
    }
}

fn build_misplaced_key_error(members: &[Member], destination: &str) -> Diagnostic {
    let names: Vec<_> = members.iter().map(|member| member.key.as_str()).collect();
    let verb = if names.len() == 1 { "belongs" } else { "belong" };
    let span = members.first().map_or_default(|member| member.key.span);
    Diagnostic::error(codes::UNKNOWN_FIELD, span, format!("{} {verb} {destination}", join_quoted(&names, "and")))
}
