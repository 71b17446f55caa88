//! The abstract values of the analysis: what is statically known about a JavaScript value.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use dw_ir::{ContextMethod, Part, Span, SpannedValue};
use indexmap::IndexMap;
use swc_ecma_ast::{Expr, Pat, Stmt};

/// Iteration over a known array of at most this many items is unrolled, so that each item's id and options are checked.
pub const MAX_UNROLLED_ITEMS: usize = 100;

/// The properties of `Object.prototype` and `Promise.prototype` that an object value can have without declaring them.
pub const INHERITED_PROPERTIES: [&str; 8] =
    ["constructor", "hasOwnProperty", "toString", "valueOf", "__proto__", "then", "catch", "finally"];

/// An abstract value. A promise of an object is represented by that object.
#[derive(Clone)]
pub struct Value<'a> {
    pub kind: Kind<'a>,
    /// The expression that created the value.
    pub span: Span,
    /// The expression that read the clock or a random number, if the value depends on one.
    pub nondeterminism_source: Option<Span>,
}

#[derive(Clone)]
pub enum Kind<'a> {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    String(Arc<str>),
    /// A string with known and unknown parts.
    Text(Rc<[Part]>),
    Array(AllocationSite, Rc<[Value<'a>]>),
    Object(AllocationSite, Rc<Fields<'a>>),
    /// An array of unknown values.
    List(AllocationSite, CountBound),
    /// A number of which only a bound is known, such as the length of a list.
    Count(CountBound),
    /// An object in the arguments or in a call's output, described by its schema. Only an argument has a path.
    Data(AllocationSite, SpannedValue, Option<Rc<[String]>>),
    Function(Rc<Closure<'a>>),
    Context,
    Method(ContextMethod),
    Module(&'a str),
    /// A global or a built-in export, identified by its path, such as `Math.random`.
    Global(Rc<str>),
    Unknown,
}

/// Identifies an object by its creating expression and call path. The id is the same in every pass.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct AllocationSite(u64);

impl AllocationSite {
    pub fn derive_child(self, path_segment: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (self, path_segment).hash(&mut hasher);
        Self(hasher.finish())
    }
}

pub type Fields<'a> = IndexMap<String, Field<'a>>;

#[derive(Clone)]
pub struct Field<'a> {
    pub key_span: Span,
    /// `None` if the field can be absent, in which case its value is unknown.
    pub value: Option<Value<'a>>,
}

/// A bound on a number of items or iterations.
#[derive(Clone, Default)]
pub struct CountBound {
    pub maximum: Option<usize>,
    /// The path of an array argument whose length is the bound.
    pub argument: Option<Rc<[String]>>,
    /// Whether the actual count can be less than the bound.
    pub is_upper_bound: bool,
}

impl CountBound {
    pub fn exactly(count: usize) -> Self {
        Self { maximum: Some(count), ..Self::default() }
    }

    pub fn at_most(maximum: Option<usize>) -> Self {
        Self { maximum, argument: None, is_upper_bound: true }
    }

    pub fn as_exact(&self) -> Option<usize> {
        self.maximum.filter(|_| !self.is_upper_bound && self.argument.is_none())
    }

    pub fn is_bounded(&self) -> bool {
        self.maximum.is_some() || self.argument.is_some()
    }

    pub fn into_upper_bound(self) -> Self {
        Self { is_upper_bound: true, ..self }
    }
}

pub struct Closure<'a> {
    pub params: Vec<&'a Pat>,
    pub body: Body<'a>,
    /// False for an arrow function, which inherits `this` from its enclosing scope.
    pub binds_this: bool,
    pub is_async: bool,
    pub frame: usize,
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Statements(&'a [Stmt]),
    Expression(&'a Expr),
}

impl<'a> Value<'a> {
    pub fn new(kind: Kind<'a>, span: Span) -> Self {
        Self { kind, span, nondeterminism_source: None }
    }

    pub fn unknown(span: Span) -> Self {
        Self::new(Kind::Unknown, span)
    }

    pub fn string(text: &str, span: Span) -> Self {
        Self::new(Kind::String(text.into()), span)
    }

    /// Marks this value as nondeterministic if any of `sources` is.
    pub fn depending_on<'v>(mut self, sources: impl IntoIterator<Item = &'v Self>) -> Self
    where
        'a: 'v,
    {
        self.nondeterminism_source =
            self.nondeterminism_source.or_else(|| sources.into_iter().find_map(|source| source.nondeterminism_source));
        self
    }

    /// Returns a promise of this value. A promise of a primitive is unknown, because it behaves differently: it is
    /// always truthy.
    pub fn into_promise(self) -> Self {
        if self.as_text().is_some() { Self { kind: Kind::Unknown, ..self } } else { self }
    }

    /// Returns this function as it behaves for a caller that awaits its result.
    pub fn to_synchronous(&self) -> Self {
        let Kind::Function(closure) = &self.kind else { return self.clone() };
        let closure = Closure { params: closure.params.clone(), is_async: false, ..**closure };
        Self { kind: Kind::Function(Rc::new(closure)), ..self.clone() }
    }

    /// Returns whether the value is known not to be a function.
    pub fn is_data(&self) -> bool {
        self.get_type_name().is_some_and(|name| name != "function") || matches!(self.kind, Kind::Data(..))
    }

    pub fn get_type_name(&self) -> Option<&'static str> {
        Some(match self.kind {
            Kind::Undefined => "undefined",
            Kind::Bool(_) => "boolean",
            Kind::Number(_) => "number",
            Kind::String(_) | Kind::Text(_) => "string",
            Kind::Null | Kind::Array(..) | Kind::Object(..) | Kind::Context => "object",
            Kind::Function(_) | Kind::Method(_) => "function",
            _ => return None,
        })
    }

    pub fn is_truthy(&self) -> Option<bool> {
        match &self.kind {
            Kind::Undefined | Kind::Null => Some(false),
            Kind::Bool(flag) => Some(*flag),
            Kind::Number(number) => Some(*number != 0.0 && !number.is_nan()),
            Kind::String(text) => Some(!text.is_empty()),
            Kind::Array(..) | Kind::Object(..) | Kind::Function(_) | Kind::Context | Kind::Method(_) => Some(true),
            _ => None,
        }
    }

    pub fn is_nullish(&self) -> Option<bool> {
        match self.kind {
            Kind::Undefined | Kind::Null => Some(true),
            _ => self.is_truthy().map(|_| false),
        }
    }

    /// Evaluates `==`. Returns `None` if an operand is unknown or the comparison converts types.
    pub fn loosely_equals(&self, other: &Self) -> Option<bool> {
        match (self.is_nullish()?, other.is_nullish()?) {
            (false, false) => self.equals(other).filter(|_| self.get_type_name() == other.get_type_name()),
            (left_is_nullish, right_is_nullish) => Some(left_is_nullish == right_is_nullish),
        }
    }

    /// Evaluates `===`. Returns `None` if an operand is unknown or both operands can be the same object.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        if self.get_type_name()? != other.get_type_name()? {
            return Some(false);
        }
        let (left, right) = (self.as_text()?, other.as_text()?);
        Some(std::mem::discriminant(&self.kind) == std::mem::discriminant(&other.kind) && left == right)
    }

    /// Returns the result of `String()` for a known primitive.
    pub fn as_text(&self) -> Option<Arc<str>> {
        Some(match &self.kind {
            Kind::String(text) => text.clone(),
            Kind::Undefined => "undefined".into(),
            Kind::Null => "null".into(),
            Kind::Bool(flag) => flag.to_string().into(),
            Kind::Number(number) if *number == 0.0 => "0".into(),
            // Outside this range JavaScript writes an exponent, and Rust does not.
            Kind::Number(number) if (1e-6..1e21).contains(&number.abs()) => number.to_string().into(),
            _ => return None,
        })
    }

    /// Returns the items of a known array of at most [`MAX_UNROLLED_ITEMS`].
    pub fn as_unrollable_items(&self) -> Option<&[Self]> {
        match &self.kind {
            Kind::Array(_, items) if items.len() <= MAX_UNROLLED_ITEMS => Some(items),
            _ => None,
        }
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::List(..))
    }

    /// Returns the bound on the length of an array value.
    pub fn get_length_bound(&self) -> CountBound {
        match &self.kind {
            Kind::Array(_, items) => CountBound::exactly(items.len()),
            Kind::List(_, bound) => bound.clone(),
            _ => CountBound::default(),
        }
    }

    /// Returns a number value as a bound. A value that is not a non-negative integer is unbounded.
    pub fn to_count_bound(&self) -> CountBound {
        match &self.kind {
            Kind::Number(number) if number.fract() == 0.0 && *number >= 0.0 => CountBound::exactly(*number as usize),
            Kind::Count(bound) => bound.clone(),
            _ => CountBound::default(),
        }
    }

    /// Returns the keys and values of an object whose fields are all known to be present.
    pub fn list_entries(&self) -> Option<Vec<(Self, Self)>> {
        let Kind::Object(_, fields) = &self.kind else { return None };
        let entry = |(key, field): (&String, &Field<'a>)| {
            // JavaScript enumerates integer keys first, which `Fields` does not model.
            key.parse::<u32>().err()?;
            Some((Self::string(key, field.key_span), field.value.clone()?))
        };
        fields.iter().map(entry).collect()
    }
}
