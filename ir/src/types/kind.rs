//! The primitive types of JSON Schema.

use crate::{SpannedValue, SpannedValueKind};

/// A value of the `type` keyword. The declaration order is the order in which messages list kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A mapping from strings to values.
    Object,
    /// A list of values.
    Array,
    /// Unicode text.
    String,
    /// A number with no fractional part, including `1.0`.
    Integer,
    /// Any number, including an integer.
    Number,
    /// `true` or `false`.
    Boolean,
    /// The value `null`.
    Null,
}

impl Kind {
    /// Every kind, in declaration order.
    pub const ALL: [Self; 7] =
        [Self::Object, Self::Array, Self::String, Self::Integer, Self::Number, Self::Boolean, Self::Null];

    /// The name of the kind in the `type` keyword.
    pub fn name(self) -> &'static str {
        self.describe().rsplit(' ').next().unwrap_or_default()
    }

    /// The inverse of [`Self::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The name with its article, for use in a message: "an object".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Object => "an object",
            Self::Array => "an array",
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Boolean => "a boolean",
            Self::Null => "null",
        }
    }

    /// The narrowest kind of `value`.
    pub fn from_value(value: &SpannedValue) -> Self {
        match &value.kind {
            SpannedValueKind::Object(_) => Self::Object,
            SpannedValueKind::Array(_) => Self::Array,
            SpannedValueKind::String(_) => Self::String,
            SpannedValueKind::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => {
                Self::Integer
            }
            SpannedValueKind::Number(_) => Self::Number,
            SpannedValueKind::Bool(_) => Self::Boolean,
            SpannedValueKind::Null | SpannedValueKind::Computed => Self::Null,
        }
    }

    /// The kinds in the `type` keyword of `schema`, or `None` if the keyword is absent or invalid.
    pub fn list_declared_kinds(schema: &SpannedValue) -> Option<Vec<Self>> {
        let declared = schema.get("type")?;
        let names = declared.as_array().unwrap_or(std::slice::from_ref(declared));
        names.iter().map(|name| name.as_str().and_then(Self::from_name)).collect()
    }

    /// Whether the `type` keyword of `schema` is absent or permits `value`.
    pub fn is_allowed_by_type(schema: &SpannedValue, value: &SpannedValue) -> bool {
        Self::list_declared_kinds(schema)
            .is_none_or(|kinds| kinds.iter().any(|kind| Self::from_value(value).is_within(*kind)))
    }

    /// The kind that the object or array keywords of `schema` imply, for a schema without `type`.
    pub fn infer_from_keywords(schema: &SpannedValue) -> Option<Self> {
        let has_keyword = |keyword| schema.get(keyword).is_some();
        let is_object = has_keyword("properties") || has_keyword("required") || has_keyword("additionalProperties");
        is_object.then_some(Self::Object).or(has_keyword("items").then_some(Self::Array))
    }

    /// Whether every value of this kind also has the kind `other`.
    pub fn is_within(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Integer, Self::Number)
    }
}
