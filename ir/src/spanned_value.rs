//! JSON values with the source location of each key and value.

use std::ops::Deref;
use std::sync::Arc;

use serde_json::{Number, Value};

use crate::{Span, Spanned};

const MAX_SCANNED_MEMBERS: usize = 16;

/// An immutable JSON value. Clones share their contents, so a YAML alias does not copy its anchor.
#[derive(Clone, Debug)]
pub struct SpannedValue {
    /// The location of the whole value.
    pub span: Span,
    /// The JSON type and contents.
    pub kind: SpannedValueKind,
}

/// The contents of a [`SpannedValue`].
#[derive(Clone, Debug)]
pub enum SpannedValueKind {
    /// JSON `null`.
    Null,
    /// JSON `true` or `false`.
    Bool(bool),
    /// A number of arbitrary precision.
    Number(Number),
    /// A string with its escapes decoded.
    String(Arc<str>),
    /// An array whose items have their own spans.
    Array(Arc<[SpannedValue]>),
    /// An object whose keys and values have their own spans.
    Object(Members),
    /// A value that a script computes at run time. Grammar validation replaces it with null, so it occurs only in
    /// frontends.
    Computed,
}

/// An object's members in source order, with no key repeated.
#[derive(Clone, Debug)]
pub struct Members(Arc<IndexedMembers>);

#[derive(Debug)]
struct IndexedMembers {
    members: Vec<Member>,
    /// Indices into `members`, sorted by key. Empty for at most `MAX_SCANNED_MEMBERS` members, where a linear scan is
    /// faster.
    sorted_indices: Vec<usize>,
}

/// The identity of an object, shared by its aliases. Unique only while the object is alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(usize);

/// One entry of an object.
#[derive(Clone, Debug)]
pub struct Member {
    /// Unique within the object.
    pub key: Spanned<String>,
    /// A null with the key's span if the source gives no value.
    pub value: SpannedValue,
}

/// The help text for a member for which [`Member::is_bare`] holds.
pub const UNQUOTED_COMMA_HELP: &str =
    "inside `{ }`, a comma ends unquoted text: put quotes around the text before this";

impl Member {
    /// Whether the member is prose with no value, as YAML parses `plain words` in `{description: Short, plain words}`.
    pub fn is_bare(&self) -> bool {
        self.value.is_null() && self.value.span == self.key.span && self.key.contains([' ', '.'])
    }
}

impl Members {
    fn find_member(&self, key: &str) -> Option<&Member> {
        let IndexedMembers { members, sorted_indices } = &*self.0;
        if sorted_indices.is_empty() {
            return members.iter().find(|member| *member.key == key);
        }
        let sorted_index = sorted_indices.binary_search_by_key(&key, |index| members[*index].key.as_str()).ok()?;
        Some(&members[sorted_indices[sorted_index]])
    }
}

impl From<Vec<Member>> for Members {
    fn from(members: Vec<Member>) -> Self {
        let mut sorted_indices =
            if members.len() > MAX_SCANNED_MEMBERS { (0..members.len()).collect() } else { Vec::new() };
        sorted_indices.sort_unstable_by_key(|index| members[*index].key.as_str());
        Self(Arc::new(IndexedMembers { members, sorted_indices }))
    }
}

impl FromIterator<Member> for Members {
    fn from_iter<I: IntoIterator<Item = Member>>(members: I) -> Self {
        Vec::from_iter(members).into()
    }
}

impl Deref for Members {
    type Target = [Member];

    fn deref(&self) -> &[Member] {
        &self.0.members
    }
}

impl SpannedValue {
    /// Converts a generated value. Every key and nested value is located at `span`.
    pub fn from_value(value: &Value, span: Span) -> Self {
        let kind = match value {
            Value::Null => SpannedValueKind::Null,
            Value::Bool(flag) => SpannedValueKind::Bool(*flag),
            Value::Number(number) => SpannedValueKind::Number(number.clone()),
            Value::String(text) => SpannedValueKind::String(text.as_str().into()),
            Value::Array(items) => {
                SpannedValueKind::Array(items.iter().map(|item| Self::from_value(item, span)).collect())
            }
            Value::Object(members) => SpannedValueKind::Object(
                members
                    .iter()
                    .map(|(key, value)| Member {
                        key: Spanned::new(key.clone(), span),
                        value: Self::from_value(value, span),
                    })
                    .collect(),
            ),
        };
        Self { span, kind }
    }

    /// Copies the value without its spans. A computed value becomes null.
    pub fn to_value(&self) -> Value {
        match &self.kind {
            SpannedValueKind::Null | SpannedValueKind::Computed => Value::Null,
            SpannedValueKind::Bool(flag) => Value::Bool(*flag),
            SpannedValueKind::Number(number) => Value::Number(number.clone()),
            SpannedValueKind::String(text) => Value::String(text.to_string()),
            SpannedValueKind::Array(items) => items.iter().map(Self::to_value).collect(),
            SpannedValueKind::Object(members) => {
                members.iter().map(|member| (member.key.value.clone(), member.value.to_value())).collect()
            }
        }
    }

    /// Creates a null located at `span`.
    pub fn null(span: Span) -> Self {
        Self { span, kind: SpannedValueKind::Null }
    }

    /// Whether the value is null. A computed value is not.
    pub fn is_null(&self) -> bool {
        matches!(self.kind, SpannedValueKind::Null)
    }

    /// Whether the value itself is [`SpannedValueKind::Computed`].
    pub fn is_computed(&self) -> bool {
        matches!(self.kind, SpannedValueKind::Computed)
    }

    /// Whether the value or any nested value is computed.
    pub fn contains_computed(&self) -> bool {
        match &self.kind {
            SpannedValueKind::Array(items) => items.iter().any(Self::contains_computed),
            SpannedValueKind::Object(members) => members.iter().any(|member| member.value.contains_computed()),
            _ => self.is_computed(),
        }
    }

    /// The nearest `f64`, or `None` if the value is not a number in the finite range.
    pub fn as_f64(&self) -> Option<f64> {
        match &self.kind {
            SpannedValueKind::Number(number) => number.as_f64(),
            _ => None,
        }
    }

    /// The text, or `None` if the value is not a string.
    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            SpannedValueKind::String(text) => Some(text),
            _ => None,
        }
    }

    /// The flag, or `None` if the value is not a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            SpannedValueKind::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    /// The items, or `None` if the value is not an array.
    pub fn as_array(&self) -> Option<&[SpannedValue]> {
        match &self.kind {
            SpannedValueKind::Array(items) => Some(items),
            _ => None,
        }
    }

    /// The members in source order, or `None` if the value is not an object.
    pub fn as_object(&self) -> Option<&[Member]> {
        match &self.kind {
            SpannedValueKind::Object(members) => Some(members),
            _ => None,
        }
    }

    /// The object's identity, or `None` if the value is not an object.
    pub fn object_id(&self) -> Option<ObjectId> {
        match &self.kind {
            SpannedValueKind::Object(members) => Some(ObjectId(Arc::as_ptr(&members.0).addr())),
            _ => None,
        }
    }

    /// The entry named `key`, or `None` if it is absent or the value is not an object.
    pub fn member(&self, key: &str) -> Option<&Member> {
        match &self.kind {
            SpannedValueKind::Object(members) => members.find_member(key),
            _ => None,
        }
    }

    /// The value of the entry named `key`, as [`Self::member`] finds it.
    pub fn get(&self, key: &str) -> Option<&SpannedValue> {
        self.member(key).map(|member| &member.value)
    }
}
