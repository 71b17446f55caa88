//! Typed access to the fields of a [`SpannedValue`].
//!
//! A [`Reader`] method that returns `None` has added a diagnostic, so callers propagate `None` without reporting it
//! again.

use std::fmt;
use std::ops::RangeInclusive;

use dw_ir::message_format::{format_suggestion, join_quoted};
use dw_ir::{Diagnostic, Member, Span, Spanned, SpannedValue, SpannedValueKind, find_closest_match};

use crate::codes;

/// A value together with the name that diagnostics use for it. `Display` prints that name.
#[derive(Clone, Copy, Debug)]
pub struct Field<'t> {
    /// Its span covers the value only, without the key.
    pub value: &'t SpannedValue,
    /// Span for diagnostics about the whole field: its key, else the first key of its object, else its value.
    pub name_span: Span,
    name: FieldName<'t>,
}

#[derive(Clone, Copy, Debug)]
enum FieldName<'t> {
    Root(&'t str),
    Key(&'t str),
    EntryOf(&'t str),
}

impl<'t> Field<'t> {
    /// Creates a field that has no key. `description` is a noun phrase such as "the workflow".
    pub fn root(description: &'t str, value: &'t SpannedValue) -> Self {
        Self::without_key(FieldName::Root(description), value)
    }

    /// Creates the field of an object member, named by the member's key.
    pub fn from_member(member: &'t Member) -> Self {
        Self { value: &member.value, name_span: member.key.span, name: FieldName::Key(&member.key) }
    }

    /// Replaces the value, and keeps the name and `name_span`.
    pub fn with_value(self, value: &'t SpannedValue) -> Self {
        Self { value, ..self }
    }

    /// Returns the member `key`, or `None` if the member is absent or the value is not an object.
    pub fn get(self, key: &str) -> Option<Self> {
        self.value.member(key).map(Self::from_member)
    }

    /// Returns `None` if a script computes the value at run time.
    pub fn filter_known(self) -> Option<Self> {
        Some(self).filter(|field| !field.value.is_computed())
    }

    /// Iterates over the elements of a list. A value of any other type has no elements.
    pub fn entries(self) -> impl Iterator<Item = Self> {
        let (FieldName::Root(name) | FieldName::Key(name) | FieldName::EntryOf(name)) = self.name;
        self.value
            .as_array()
            .unwrap_or_default()
            .iter()
            .map(move |entry| Self::without_key(FieldName::EntryOf(name), entry))
    }

    fn without_key(name: FieldName<'t>, value: &'t SpannedValue) -> Self {
        let first_key = value.as_object().and_then(<[_]>::first).map(|member| member.key.span);
        Self { value, name_span: first_key.unwrap_or(value.span), name }
    }

    /// Builds the error "NAME must be `expected`", labelled with the actual type of the value.
    pub fn build_type_error(self, expected: impl fmt::Display) -> Diagnostic {
        let label = match &self.value.kind {
            SpannedValueKind::Null => "this has no value",
            SpannedValueKind::Bool(_) => "this is a boolean",
            SpannedValueKind::Number(_) => "this is a number",
            SpannedValueKind::String(text) if text.contains("{{") => {
                "this is text, and placeholders are not filled in here"
            }
            SpannedValueKind::String(_) => "this is text",
            SpannedValueKind::Array(_) => "this is a list",
            SpannedValueKind::Object(_) => "this is an object",
            SpannedValueKind::Computed => "this is computed",
        };
        self.build_value_error(format_args!("must be {expected}")).label(label)
    }

    /// Builds a `bad-value` error at the value. `reason` is a predicate such as "must not be empty".
    pub fn build_value_error(self, reason: impl fmt::Display) -> Diagnostic {
        Diagnostic::error(codes::BAD_VALUE, self.value.span, format!("{self} {reason}"))
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            FieldName::Root(description) => formatter.write_str(description),
            FieldName::Key(key) => write!(formatter, "`{key}`"),
            FieldName::EntryOf(key) => write!(formatter, "an entry of `{key}`"),
        }
    }
}

/// Reads fields as Rust types, and reports the fields that have another type. Unread keys are ignored.
pub struct Reader<'d> {
    /// Receives one error for each failed read.
    pub diagnostics: &'d mut Vec<Diagnostic>,
}

impl Reader<'_> {
    /// Adds `diagnostic` and returns `None`.
    pub fn report_error<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.diagnostics.push(diagnostic);
        None
    }

    /// Returns the member `key` of `parent`, or reports that it is missing.
    ///
    /// Check first that `parent` is an object. Otherwise each of its required fields is reported as missing.
    pub fn require_field<'t>(&mut self, parent: Field<'t>, key: &str) -> Option<Field<'t>> {
        parent.get(key).or_else(|| {
            self.report_error(Diagnostic::error(
                codes::MISSING_FIELD,
                parent.name_span,
                format!("{parent} needs `{key}`"),
            ))
        })
    }

    /// Returns the members of an object, in source order.
    pub fn read_object<'t>(&mut self, field: Field<'t>) -> Option<&'t [Member]> {
        field.value.as_object().or_else(|| self.report_error(field.build_type_error("an object")))
    }

    /// Returns the elements of a list, each named "an entry of" the list.
    pub fn read_list<'t>(&mut self, field: Field<'t>) -> Option<Vec<Field<'t>>> {
        field
            .value
            .as_array()
            .map(|_| field.entries().collect())
            .or_else(|| self.report_error(field.build_type_error("a list")))
    }

    /// Returns a string, which may be empty. Numbers and booleans are not converted.
    pub fn read_str<'t>(&mut self, field: Field<'t>) -> Option<Spanned<&'t str>> {
        match &field.value.kind {
            SpannedValueKind::String(text) => Some(Spanned::new(text, field.value.span)),
            SpannedValueKind::Bool(_) | SpannedValueKind::Number(_) => {
                self.report_error(field.build_type_error("text").help("put quotes around it"))
            }
            _ => self.report_error(field.build_type_error("text")),
        }
    }

    /// Returns a boolean. YAML 1.1 spellings such as `yes` and `off` are errors.
    pub fn read_boolean(&mut self, field: Field) -> Option<bool> {
        field.value.as_bool().or_else(|| {
            let help = match field.value.as_str().map(str::to_lowercase).as_deref() {
                Some("yes" | "on" | "true") => Some("write `true`, without quotes".to_owned()),
                Some("no" | "off" | "false") => Some("write `false`, without quotes".to_owned()),
                _ => None,
            };
            self.report_error(Diagnostic { help, ..field.build_type_error("`true` or `false`") })
        })
    }

    /// Returns an integer within `range`. An upper bound of `u64::MAX` is omitted from the error message.
    pub fn read_integer(&mut self, field: Field, range: RangeInclusive<u64>) -> Option<u64> {
        parse_whole_number(field.value).filter(|number| range.contains(number)).or_else(|| {
            let expected = match range.into_inner() {
                (minimum, u64::MAX) => format!("a whole number, at least {minimum}"),
                (minimum, maximum) => format!("a whole number from {minimum} to {maximum}"),
            };
            self.report_error(match field.value.kind {
                SpannedValueKind::Number(_) => field.build_value_error(format_args!("must be {expected}")),
                _ => field.build_type_error(expected),
            })
        })
    }

    /// Returns the matching element of `choices`. A misspelling is reported, and the closest choice is returned.
    pub fn read_choice<'c>(&mut self, field: Field, choices: &[&'c str]) -> Option<&'c str> {
        let Some(text) = field.value.as_str() else {
            return self.report_error(field.build_type_error(join_quoted(choices, "or")));
        };
        let closest = find_closest_match(text, choices.iter().copied());
        if closest != Some(text) {
            let mut diagnostic = field.build_value_error(format_args!("must be {}", join_quoted(choices, "or")));
            diagnostic.help = closest.map(format_suggestion);
            self.diagnostics.push(diagnostic);
        }
        closest
    }
}

/// Returns `value` as a non-negative integer. As in JSON Schema, `4.0` is an integer.
pub fn parse_whole_number(value: &SpannedValue) -> Option<u64> {
    let SpannedValueKind::Number(number) = &value.kind else { return None };
    let is_whole = |float: &f64| float.fract() == 0.0 && (0.0..u64::MAX as f64).contains(float);
    number.as_u64().or_else(|| number.as_f64().filter(is_whole).map(|float| float as u64))
}
