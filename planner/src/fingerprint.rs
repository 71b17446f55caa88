//! The hash of a JSON value. Item keys and stored fingerprints depend on it, so it never changes.

use serde_json::Value;

/// The BLAKE3 hash, in hexadecimal, of the compact JSON of `value` with the keys of every object sorted.
pub fn canonical_hash(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    blake3::hash(sorted.to_string().as_bytes()).to_hex().to_string()
}
