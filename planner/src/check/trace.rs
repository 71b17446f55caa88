//! Applies a selector to a type, segment by segment, narrowing the type by the guards that hold.

use dw_ir::types::{AbsenceReason, Case, Kind, Lookup, Origin, Type, is_same_value};
use dw_ir::{Condition, Selector, Spanned, SpannedValue};
use serde_json::Value;

/// A `when` condition, which is known to hold inside its node.
#[derive(Clone)]
pub struct Guard<'a> {
    pub selector: &'a Selector,
    pub value: SpannedValue,
    /// `false` for `notEquals`.
    pub is_equal: bool,
    /// Distinguishes the binding of the selector's root from the bindings that it shadows or that shadow it.
    pub binding_depth: u32,
}

impl<'a> Guard<'a> {
    pub fn from_condition(condition: &'a Condition, binding_depth: u32) -> Option<Self> {
        let guard = |selector, value: &Value, span, is_equal| Self {
            selector,
            value: SpannedValue::from_value(value, span),
            is_equal,
            binding_depth,
        };
        match condition {
            Condition::IsTrue(selector) => Some(guard(selector, &Value::Bool(true), selector.span, true)),
            Condition::Equals(selector, value) => Some(guard(selector, value, value.span, true)),
            Condition::NotEquals(selector, value) => Some(guard(selector, value, value.span, false)),
            Condition::Branch | Condition::Unknown => None,
        }
    }

    /// Whether the condition can evaluate to `outcome` if the selected value has the type `selected`.
    pub fn can_evaluate_to(&self, outcome: bool, selected: &Type) -> bool {
        let (requires_equality, kind) = (outcome == self.is_equal, Kind::from_value(&self.value));
        selected.cases().iter().any(|case| match (case, case.kind()) {
            (Case::Value(value, _), _) => is_same_value(value, &self.value) == requires_equality,
            (_, Some(Kind::Null)) => (kind == Kind::Null) == requires_equality,
            (_, Some(own)) => !requires_equality || kind.is_within(own),
            (_, None) => true,
        })
    }

    /// Whether `other` holds wherever this guard holds.
    pub fn implies(&self, other: &Self) -> bool {
        let is_same_selector = self.binding_depth == other.binding_depth
            && self.shares_prefix(other.selector, self.selector.segments().len().max(other.selector.segments().len()));
        let is_same_value = is_same_value(&self.value, &other.value);
        is_same_selector
            && if self.is_equal { is_same_value == other.is_equal } else { is_same_value && !other.is_equal }
    }

    /// Whether the guard's selector and `selector` have the same first `length` segments.
    fn shares_prefix(&self, selector: &Selector, length: usize) -> bool {
        match (self.selector.segments().get(..length), selector.segments().get(..length)) {
            (Some(own), Some(other)) => own.iter().zip(other).all(|(own, other)| own.value == other.value),
            _ => false,
        }
    }

    /// Keeps the cases for which the condition can hold. `value_type` is the type of the selector's first `depth`
    /// segments.
    fn narrow_type(&self, value_type: &Type, depth: usize) -> Type {
        let follow = |from: Type, segment: &Spanned<String>| from.get_field_type(segment);
        let rest = &self.selector.segments()[depth..];
        let can_hold = |case: &&Case| self.can_evaluate_to(true, &rest.iter().fold((*case).clone().into(), follow));
        value_type.cases().iter().filter(can_hold).cloned().collect()
    }
}

pub struct Trace {
    /// The type of the selected value in the cases where it exists.
    pub resolved: Type,
    /// The most certain way in which resolution can fail, or `None` if it cannot.
    pub failure: Option<ResolutionFailure>,
    /// The number of type cases visited.
    pub case_count: usize,
}

pub struct ResolutionFailure {
    /// The index of the segment that fails.
    pub segment_index: usize,
    /// The type that the segment is applied to.
    pub parent: Type,
    pub cause: Cause,
}

pub enum Cause {
    /// No case has the field or item.
    Always,
    /// A value that is certain to occur lacks the field or item.
    Certain(Case),
    /// A case that may occur lacks the field or item.
    Possible(Case),
    /// Every case permits the field or item, but some case does not require it.
    MaybeAbsent(AbsenceReason),
}

impl Cause {
    fn get_precedence(&self) -> u8 {
        match self {
            Self::Always => 2,
            Self::Certain(_) => 1,
            Self::Possible(_) | Self::MaybeAbsent(_) => 0,
        }
    }
}

/// Applies the segments after the first `skip_count`, whose type is `start`.
pub fn trace_selector(selector: &Selector, skip_count: usize, start: Type, guards: &[&Guard]) -> Trace {
    let narrow = |value_type: Type, depth| {
        guards
            .iter()
            .filter(|guard| guard.shares_prefix(selector, depth))
            .fold(value_type, |value_type, guard| guard.narrow_type(&value_type, depth))
    };
    let mut trace = Trace { case_count: start.cases().len(), resolved: narrow(start, skip_count), failure: None };
    for (index, segment) in selector.segments().iter().enumerate().skip(skip_count) {
        let is_proven = guards.iter().any(|guard| guard.shares_prefix(selector, index + 1));
        let (next, cause) = apply_segment(&trace.resolved, segment);
        trace.case_count += next.cases().len();
        let cause = cause.filter(|cause| !(is_proven && matches!(cause, Cause::MaybeAbsent(_))));
        let parent = std::mem::replace(&mut trace.resolved, narrow(next, index + 1));
        if let Some(cause) = cause.filter(|cause| {
            trace.failure.as_ref().is_none_or(|failure| cause.get_precedence() > failure.cause.get_precedence())
        }) {
            trace.failure = Some(ResolutionFailure { segment_index: index, parent, cause });
        }
    }
    trace
}

fn apply_segment(from: &Type, name: &str) -> (Type, Option<Cause>) {
    let (mut resolved, mut lacking, mut absence_reason) = (Vec::new(), Vec::new(), None);
    for case in from.cases() {
        match case.look_up(name) {
            Lookup::Found(next) => resolved.push(next),
            Lookup::Maybe(next, reason) => {
                resolved.push(next);
                absence_reason.get_or_insert(reason);
            }
            Lookup::Missing => lacking.push(case),
        }
    }
    let is_from_arguments = |case: &&Case| matches!(case, Case::Value(_, Origin::Argument));
    let cause = match lacking.iter().find(|case| case.as_certain_value().is_some()) {
        _ if resolved.is_empty() && !lacking.is_empty() && !lacking.iter().all(is_from_arguments) => {
            Some(Cause::Always)
        }
        Some(&case) => Some(Cause::Certain(case.clone())),
        None => lacking.first().map(|&case| Cause::Possible(case.clone())).or(absence_reason.map(Cause::MaybeAbsent)),
    };
    (Type::union(resolved), cause)
}
