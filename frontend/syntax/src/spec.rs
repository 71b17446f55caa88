//! The types that the grammar tables are written in, and the heuristics that match a value to a rule.
//!
//! Nothing in this module reports a diagnostic.

use dw_ir::{Member, SpannedValue, SpannedValueKind, find_closest_match};

use crate::grammar::FILE_PROFILES;

/// A constraint on one value.
pub enum Rule {
    /// Any JSON value.
    Any,
    /// `true` or `false`.
    Boolean,
    /// An integer between the two bounds, inclusive.
    Integer(u64, u64),
    /// One of the listed strings.
    Choice(&'static [&'static str]),
    /// One of [`FILE_PROFILES`].
    Profile,
    /// A non-blank string of at most this many characters.
    Text(usize),
    /// A string that starts with an ASCII letter and contains only letters, digits, `.`, `_` and `-`.
    Id,
    /// A duration with units, greater than zero and at most 30 days.
    Duration,
    /// A string. Lowering parses it as a selector.
    Selector,
    /// A non-blank string. Lowering parses it as a template.
    Template,
    /// A string that may be empty or blank. Lowering parses it as a template.
    Data,
    /// The name of an environment variable: ASCII letters, digits and `_`, not starting with a digit.
    VariableName,
    /// A non-empty object. The planner validates it as a JSON Schema.
    Schema,
    /// A list of a program and its arguments.
    Argv,
    /// A list whose elements all satisfy one rule.
    List {
        /// Rule for each element.
        element: &'static Rule,
        /// Whether `[]` is valid.
        may_be_empty: bool,
    },
    /// An object with only the specified fields.
    Object(&'static ObjectSpec),
    /// One of several alternatives. The string describes the alternatives in error messages.
    Either(&'static str, &'static [Rule]),
}

/// The fields that an object may have.
pub struct ObjectSpec {
    /// Noun phrase for the object in messages, such as "an agent".
    pub name: &'static str,
    /// Value of the `type` field that selects this spec among the alternatives of a [`Rule::Either`].
    pub tag: Option<&'static str>,
    /// Groups let several specs share keys. Their order is the order of keys in messages and in the editor schema.
    pub groups: &'static [&'static [KeySpec]],
}

/// One field of an [`ObjectSpec`].
pub struct KeySpec {
    pub name: &'static str,
    pub required: bool,
    pub rule: Rule,
    /// Shown by editors, and as help when a required field is missing.
    pub description: &'static str,
}

pub const fn required(name: &'static str, rule: Rule, description: &'static str) -> KeySpec {
    KeySpec { name, required: true, rule, description }
}

pub const fn optional(name: &'static str, rule: Rule, description: &'static str) -> KeySpec {
    KeySpec { name, required: false, rule, description }
}

pub const fn list_of(element: &'static Rule) -> Rule {
    Rule::List { element, may_be_empty: true }
}

pub const fn non_empty_list_of(element: &'static Rule) -> Rule {
    Rule::List { element, may_be_empty: false }
}

impl ObjectSpec {
    pub const fn new(name: &'static str, groups: &'static [&'static [KeySpec]]) -> Self {
        Self { name, tag: None, groups }
    }

    pub const fn tagged(tag: &'static str, name: &'static str, groups: &'static [&'static [KeySpec]]) -> Self {
        Self { name, tag: Some(tag), groups }
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static KeySpec> + Clone {
        self.groups.iter().copied().flatten()
    }

    pub fn find_key(&self, name: &str) -> Option<&'static KeySpec> {
        self.keys().find(|key| key.name == name)
    }

    /// The optional keys that become required with `mode: mutating`.
    pub fn list_mutation_keys(&self) -> &'static [&'static str] {
        match (self.find_key("ownership"), self.find_key("allowFailure")) {
            (None, _) => &[],
            (Some(_), Some(_)) => &["ownership"],
            (Some(_), None) => &["ownership", "verification"],
        }
    }

    fn find_closest_key(&self, name: &str) -> Option<&'static KeySpec> {
        self.find_key(find_closest_match(name, self.keys().map(|key| key.name))?)
    }

    /// Whether `object` has this spec's tag or, for an untagged spec, has no unknown field.
    fn is_selected_by(&self, object: &SpannedValue) -> bool {
        match self.tag {
            Some(tag) => object.get("type").and_then(SpannedValue::as_str) == Some(tag),
            None => self.find_unknown_field(object).is_none(),
        }
    }

    pub fn find_unknown_field<'t>(&self, object: &'t SpannedValue) -> Option<&'t Member> {
        object.as_object()?.iter().find(|member| self.find_key(&member.key).is_none())
    }

    /// Whether `object` has every required key and no unknown key.
    pub fn has_valid_keys(&self, object: &SpannedValue) -> bool {
        self.find_unknown_field(object).is_none()
            && self.keys().all(|key| !key.required || object.get(key.name).is_some())
    }

    /// Scores 2 for each key of `object` that this spec has, and 1 for each misspelling of such a key.
    fn score_similarity(&self, object: &SpannedValue) -> usize {
        let score = |name: &str| self.find_closest_key(name).map_or(0, |key| 1 + usize::from(key.name == name));
        object.as_object().unwrap_or_default().iter().map(|member| score(&member.key)).sum()
    }
}

impl Rule {
    /// Whether `value` has the JSON type that this rule requires. No other constraint is checked.
    pub(crate) fn accepts_type(&self, value: &SpannedValue) -> bool {
        match (self, &value.kind) {
            (Self::Either(_, rules), _) => rules.iter().any(|rule| rule.accepts_type(value)),
            (Self::Any, _)
            | (Self::Boolean, SpannedValueKind::Bool(_))
            | (Self::Integer(..), SpannedValueKind::Number(_))
            | (Self::Schema | Self::Object(_), SpannedValueKind::Object(_))
            | (Self::Argv | Self::List { .. }, SpannedValueKind::Array(_))
            | (Self::Choice(_) | Self::Profile | Self::Text(_) | Self::Id, SpannedValueKind::String(_))
            | (Self::Duration | Self::Selector | Self::Template, SpannedValueKind::String(_))
            | (Self::Data | Self::VariableName, SpannedValueKind::String(_)) => true,
            _ => false,
        }
    }

    /// Whether `value` identifies this rule: it is one of the choices, or a non-empty object with valid keys.
    pub(crate) fn is_distinctive_match(&self, value: &SpannedValue) -> bool {
        match self {
            Self::Choice(choices) => value.as_str().is_some_and(|text| choices.contains(&text)),
            Self::Profile => Self::Choice(&FILE_PROFILES).is_distinctive_match(value),
            Self::Object(spec) => {
                value.as_object().is_some_and(|members| !members.is_empty()) && spec.has_valid_keys(value)
            }
            Self::Either(_, rules) => rules.iter().any(|rule| rule.is_distinctive_match(value)),
            _ => false,
        }
    }

    /// Whether `value` has the wrong JSON type or, for a [`Rule::Choice`], is none of the choices.
    pub(crate) fn rejects_value(&self, value: &SpannedValue) -> bool {
        if matches!(self, Self::Choice(_)) { !self.is_distinctive_match(value) } else { !self.accepts_type(value) }
    }

    pub(crate) fn as_object_spec(&self) -> Option<&'static ObjectSpec> {
        if let Self::Object(spec) = self { Some(spec) } else { None }
    }

    /// Returns the rule that best matches `value`; the first wins a tie. Returns `None` if no rule accepts its type.
    pub(crate) fn select_alternative<'r>(rules: &'r [Self], value: &SpannedValue) -> Option<&'r Self> {
        let candidates = rules.iter().filter(|rule| rule.accepts_type(value));
        let selected =
            candidates.clone().find(|rule| rule.as_object_spec().is_none_or(|spec| spec.is_selected_by(value)));
        selected.or_else(|| {
            candidates.rev().max_by_key(|rule| rule.as_object_spec().map(|spec| spec.score_similarity(value)))
        })
    }

    /// Returns every object spec that is reachable from this rule, in pre-order.
    pub(crate) fn collect_object_specs(&self) -> Vec<&'static ObjectSpec> {
        match self {
            Self::Object(spec) => {
                [*spec].into_iter().chain(spec.keys().flat_map(|key| key.rule.collect_object_specs())).collect()
            }
            Self::List { element, .. } => element.collect_object_specs(),
            Self::Either(_, rules) => rules.iter().flat_map(Self::collect_object_specs).collect(),
            _ => Vec::new(),
        }
    }
}
