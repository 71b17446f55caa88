//! Value equality as JSON Schema and `when` define it: `1` equals `1.0`, and key order is ignored.

use serde_json::{Number, Value};

use crate::{SpannedValue, SpannedValueKind};

/// A value with normalised numbers, so that `Eq` and `Hash` implement JSON Schema equality.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Comparable(Value);

impl Comparable {
    /// Normalises the numbers in `value`.
    pub fn new(mut value: Value) -> Self {
        normalize_numbers(&mut value);
        Self(value)
    }

    /// Copies `value` without its spans and normalises it.
    pub fn from_spanned(value: &SpannedValue) -> Self {
        Self::new(value.to_value())
    }
}

/// Whether `left` equals `right` as [`Comparable`] values. Does not allocate for two strings.
pub fn is_same_value(left: &SpannedValue, right: &SpannedValue) -> bool {
    match (&left.kind, &right.kind) {
        (SpannedValueKind::String(left), SpannedValueKind::String(right)) => left == right,
        _ => Comparable::from_spanned(left) == Comparable::from_spanned(right),
    }
}

/// Gives equal numbers the same text, since serde_json compares numbers by their digits. Never rounds an integer to a
/// float.
fn normalize_numbers(value: &mut Value) {
    match value {
        Value::Number(number) => {
            let float = number.as_f64().filter(|float| number.is_f64() || *float == 0.0);
            // Adding zero drops the sign of a negative zero.
            if let Some(normalized) = float.and_then(|float| (float + 0.0).to_string().parse::<Number>().ok()) {
                *number = normalized;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(normalize_numbers),
        Value::Object(members) => members.values_mut().for_each(normalize_numbers),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equality_ignores_number_format_and_key_order_but_not_integer_precision() {
        let parse = |text| Comparable::new(serde_json::from_str(text).unwrap());
        assert_eq!(parse(r#"{"a": [1.0, -0, 1e2], "b": 0.50}"#), parse(r#"{"b": 0.5, "a": [1, 0, 100]}"#));
        assert_ne!(parse("9007199254740993"), parse("9007199254740992"));
        assert_ne!(parse("1"), parse(r#""1""#));
    }
}
