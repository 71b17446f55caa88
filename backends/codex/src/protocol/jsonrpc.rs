//! The JSON-RPC envelopes. Codex omits the `jsonrpc` field.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{RequestId, deserialize_or_default};

pub const METHOD_NOT_FOUND: i64 = -32601;
pub const SERVER_OVERLOADED: i64 = -32001;

/// Any message from the server. It is a response if `method` is absent, and a request if `method` and `id` are present.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Incoming {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub id: Option<RequestId>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub method: Option<String>,
    pub error: Option<ErrorObject>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ErrorObject {
    pub code: i64,
    pub message: String,
}

/// Any message to the server.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Outgoing<'a, T> {
    Request { id: u64, method: &'static str, params: &'a T },
    Notification { method: &'static str },
    Response { id: &'a RequestId, result: &'a T },
    Error { id: &'a RequestId, error: ErrorObject },
}

/// Moves `params` or `result` out of `message`. Deserializing a `Value` field would rebuild its whole tree.
pub fn take_payload(message: &mut Value, key: &str) -> Value {
    message.get_mut(key).map_or_default(Value::take)
}
