//! The static types of JSON values.
//!
//! A [`Type`] is a union of cases. It over-approximates: it may include values that cannot occur, but never excludes a
//! value that can. Schemas are expanded one level at a time, so recursive and shared subschemas cost nothing until a
//! selector enters them.

mod count;
mod equality;
mod kind;
mod schema;

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

pub use self::count::Count;
pub use self::equality::{Comparable, is_same_value};
pub use self::kind::Kind;
pub use self::schema::{Constraints, SchemaMode, list_required_names, resolve_reference};
use crate::{Span, SpannedValue, SpannedValueKind};

/// A type with more cases than this, not counting `Case::Value`, is widened to unknown.
const MAX_CASES: usize = 256;

/// A union of cases. The empty union means that no value can occur.
#[derive(Clone, Debug)]
pub struct Type(Rc<[Case]>);

/// One member of a union type.
#[derive(Clone, Debug)]
pub enum Case {
    /// Any value. The checker reports nothing about it.
    Unknown,
    /// Exactly one value.
    Value(SpannedValue, Origin),
    /// Any value of one kind, with no further constraint.
    Scalar(Kind),
    /// The values of one kind that satisfy a schema.
    Schema(Constraints),
    /// An array, with its item type and length.
    List(Type, Count),
    /// An object with exactly these fields.
    Record(Rc<IndexMap<String, Type>>),
}

/// The source of an exact value, which determines whether the value is certain to occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// One of several possible values, such as a member of an `enum`.
    Allowed,
    /// A literal in the workflow. Certain to occur.
    Written,
    /// An argument of this run. Certain to occur.
    Argument,
    /// The `input` of a loop in iteration 0. Certain to occur.
    FirstIteration,
    /// The null of a phase whose `when` did not hold.
    Skipped {
        /// Whether the condition is false in every execution of this run.
        is_certain: bool,
    },
    /// The null of a branch or item that failed.
    Failed,
}

/// The result of applying one selector segment to one case.
#[derive(Clone, Debug)]
pub enum Lookup {
    /// The field or item is always present.
    Found(Type),
    /// The field or item may be absent.
    Maybe(Type, AbsenceReason),
    /// The field or item is never present.
    Missing,
}

/// The reason that a field or item may be absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AbsenceReason {
    /// The property is declared at this span but is not required.
    Optional(Span),
    /// The object declares other properties and does not forbid this one.
    Undeclared,
    /// The array may end before the index.
    ArrayTooShort,
}

impl Type {
    /// The type that includes every value.
    pub fn unknown() -> Self {
        Case::Unknown.into()
    }

    /// The type of an object with exactly `fields`.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Case::Record(Rc::new(fields.into_iter().map(|(name, field)| (name.to_owned(), field)).collect())).into()
    }

    /// The members of the union.
    pub fn cases(&self) -> &[Case] {
        &self.0
    }

    /// The type that includes the values of all `types`.
    pub fn union(types: impl IntoIterator<Item = Self>) -> Self {
        let mut cases = Vec::new();
        types.into_iter().for_each(|member| cases.extend_from_slice(member.cases()));
        cases.into_iter().collect()
    }

    /// Whether some case is unknown or has a kind within `kind`.
    pub fn can_be(&self, kind: Kind) -> bool {
        self.cases().iter().any(|case| case.kind().is_none_or(|case_kind| case_kind.is_within(kind)))
    }

    /// Whether some case is [`Case::Unknown`].
    pub fn is_unknown(&self) -> bool {
        self.cases().iter().any(|case| matches!(case, Case::Unknown))
    }

    /// The same set of values, with no value marked as certain to occur.
    pub fn to_uncertain(&self) -> Self {
        let to_possible = |case: &Case| match case {
            Case::Value(value, Origin::Skipped { .. }) => {
                Case::Value(value.clone(), Origin::Skipped { is_certain: false })
            }
            Case::Value(value, _) if case.as_certain_value().is_some() => Case::Value(value.clone(), Origin::Allowed),
            _ => case.clone(),
        };
        self.cases().iter().map(to_possible).collect()
    }

    /// Whether some case has or declares the field `name`.
    pub fn declares(&self, name: &str) -> bool {
        self.cases().iter().any(|case| match case {
            Case::Value(value, _) => value.get(name).is_some(),
            Case::Schema(schema) => schema.declares(name),
            Case::Record(fields) => fields.contains_key(name),
            _ => false,
        })
    }

    /// The names for which [`Self::declares`] holds, without duplicates.
    pub fn list_field_names(&self) -> Vec<&str> {
        self.cases().iter().flat_map(Case::list_field_names).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// The type of the field or index `name` in the cases where it is present.
    pub fn get_field_type(&self, name: &str) -> Self {
        Self::union(self.cases().iter().filter_map(|case| case.look_up(name).into_type()))
    }

    /// The kinds of the cases, for use in a message: "a string or null".
    pub fn describe(&self) -> String {
        let mut kinds: Vec<_> = self.cases().iter().filter_map(Case::kind).collect();
        kinds.sort_unstable();
        kinds.dedup();
        kinds.into_iter().map(Kind::describe).collect::<Vec<_>>().join(" or ")
    }
}

impl From<Case> for Type {
    fn from(case: Case) -> Self {
        Self(Rc::new([case]))
    }
}

impl FromIterator<Case> for Type {
    fn from_iter<I: IntoIterator<Item = Case>>(cases: I) -> Self {
        let mut cases: Vec<_> = cases.into_iter().collect();
        if cases.len() > 1 {
            let mut seen = HashSet::new();
            cases.retain(|case| if let Case::Schema(schema) = case { seen.insert(schema.identity()) } else { true });
        }
        let exceeds_limit = cases.iter().filter(|case| !matches!(case, Case::Value(..))).count() > MAX_CASES;
        if exceeds_limit { Self::unknown() } else { Self(cases.into()) }
    }
}

impl Case {
    /// The kind of the case's values, or `None` for [`Case::Unknown`].
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Unknown => None,
            Self::Value(value, _) => Some(Kind::from_value(value)),
            Self::Scalar(kind) => Some(*kind),
            Self::Schema(schema) => Some(schema.kind()),
            Self::List(..) => Some(Kind::Array),
            Self::Record(_) => Some(Kind::Object),
        }
    }

    /// The exact value, if its [`Origin`] makes it certain to occur.
    pub fn as_certain_value(&self) -> Option<&SpannedValue> {
        match self {
            Self::Value(
                value,
                Origin::Written | Origin::Argument | Origin::FirstIteration | Origin::Skipped { is_certain: true },
            ) => Some(value),
            _ => None,
        }
    }

    /// The source location of the value or its schema, if there is one.
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::Value(value, Origin::Written | Origin::Skipped { .. }) => Some(value.span),
            Self::Schema(schema) => schema.span(),
            _ => None,
        }
    }

    fn list_field_names(&self) -> Vec<&str> {
        match self {
            Self::Value(value, _) => value.as_object().into_iter().flatten().map(|field| field.key.as_str()).collect(),
            Self::Schema(schema) => schema.list_field_names(),
            Self::Record(fields) => fields.keys().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// The item type and length, or `None` if the case cannot be an array.
    pub fn items(&self) -> Option<(Type, Count)> {
        match self {
            Self::Unknown => Some((Type::unknown(), Count::ANY)),
            Self::Value(value, origin) => value.as_array().map(|items| {
                let cases = items.iter().map(|item| Self::Value(item.clone(), *origin));
                (cases.collect(), Count::exactly(items.len() as u64))
            }),
            Self::Schema(schema) if schema.kind() == Kind::Array => Some((schema.get_any_item_type(), schema.length())),
            Self::List(item, length) => Some((item.clone(), *length)),
            _ => None,
        }
    }

    /// Applies the selector segment `name`, which is a field name or an array index.
    pub fn look_up(&self, name: &str) -> Lookup {
        let index = name.parse::<usize>().ok();
        match (self, index) {
            (Self::Unknown, _) => Lookup::Found(Type::unknown()),
            (Self::Value(value, origin), _) => {
                let next = match &value.kind {
                    SpannedValueKind::Array(items) => index.and_then(|index| items.get(index)),
                    _ => value.get(name),
                };
                next.map_or(Lookup::Missing, |next| Lookup::Found(Self::Value(next.clone(), *origin).into()))
            }
            (Self::Record(fields), _) => fields.get(name).cloned().map_or(Lookup::Missing, Lookup::Found),
            (Self::List(item, length), Some(index)) => Lookup::at_index(index, *length, item.to_uncertain()),
            (Self::Schema(schema), _) if schema.kind() == Kind::Object => schema.look_up_field(name),
            (Self::Schema(schema), Some(index)) if schema.kind() == Kind::Array => schema.look_up_index(index),
            _ => Lookup::Missing,
        }
    }
}

impl Lookup {
    /// The type of the field or item, or `None` if it is never present.
    pub fn into_type(self) -> Option<Type> {
        match self {
            Self::Found(found) | Self::Maybe(found, _) => Some(found),
            Self::Missing => None,
        }
    }

    fn at_index(index: usize, length: Count, item: Type) -> Self {
        match index as u64 {
            index if index < length.min => Self::Found(item),
            index if length.max.is_some_and(|max| index >= max) => Self::Missing,
            _ => Self::Maybe(item, AbsenceReason::ArrayTooShort),
        }
    }
}
