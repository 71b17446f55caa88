//! The limits that a JSON value must satisfy so that a journal containing it can be parsed again.

use serde_json::Value;

/// The maximum nesting depth of a stored value. serde_json parses 128 levels, and the journal record and phase output
/// enclose the value in further levels.
pub const MAX_DEPTH: usize = 100;

/// Object keys that serde_json interprets as its internal encoding of a number or raw value.
pub const RESERVED_KEYS: [&str; 2] = ["$serde_json::private::Number", "$serde_json::private::RawValue"];

/// Whether `value` nests more than [`MAX_DEPTH`] arrays and objects.
pub fn is_too_deep(value: &Value) -> bool {
    fn measure_depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(measure_depth).max().unwrap_or(0),
            Value::Object(members) => 1 + members.values().map(measure_depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    measure_depth(value) > MAX_DEPTH
}

/// Parses JSON from a model or a script, and rejects [`RESERVED_KEYS`]. The check runs on `text`, because parsing
/// consumes a reserved key.
pub fn read_json<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    for key in RESERVED_KEYS {
        // A match cannot be inside a string value, where a backslash would precede the closing quote.
        if text.split(&format!("\"{key}\"")).skip(1).any(|rest| rest.trim_start().starts_with(':')) {
            return Err(serde::de::Error::custom(format!("a run cannot store the key `{key}`")));
        }
    }
    serde_json::from_str(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reserved_name_is_rejected_only_as_an_object_key() {
        for key in RESERVED_KEYS {
            let as_key = format!("[{{\"{key}\" : \"1\"}}]");
            assert!(read_json::<Value>(&as_key).unwrap_err().to_string().contains(key));

            let as_text = json!({"word": key, "quoted": as_key});
            assert_eq!(read_json::<Value>(&as_text.to_string()).unwrap(), as_text);
        }
    }
}
