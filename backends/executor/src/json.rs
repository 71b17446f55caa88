//! Comparison of JSON values by their serialised form.

use serde_json::Value;

/// Whether the values are equal and the keys of every object are in the same order, which `==` ignores.
pub(crate) fn is_identical(left: &Value, right: &Value) -> bool {
    let are_all_identical = |left: &mut dyn Iterator<Item = &Value>, right: &mut dyn Iterator<Item = &Value>| {
        left.zip(right).all(|(left, right)| is_identical(left, right))
    };
    match (left, right) {
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && are_all_identical(&mut left.iter(), &mut right.iter())
        }
        (Value::Object(left), Value::Object(right)) => {
            left.keys().eq(right.keys()) && are_all_identical(&mut left.values(), &mut right.values())
        }
        _ => left == right,
    }
}
