//! Types for the subset of Codex's protocols that this project uses. No I/O.
//!
//! # Invariants
//!
//! - Unknown methods, events, fields, item types and enum values are accepted.
//! - A known message that lacks a required field is a [`DecodeError`], never a default value.
//! - Decoding consumes a parsed `Value`, so strings are moved and not copied.
//! - No decoded type that contains a number is `flatten`ed, internally tagged or untagged: with serde_json's
//!   `arbitrary_precision`, those representations cannot decode numbers.
//! - [`describe_methods`] lists every app-server method, and a test compares that list with the output of
//!   `codex app-server generate-json-schema`. Codex publishes no schema for the events of `codex exec`.

mod config;
mod exec;
mod items;
pub(crate) mod jsonrpc;
mod requests;
mod server_messages;
mod threads;
mod turns;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(crate) use config::*;
pub(crate) use exec::*;
pub use items::*;
pub use requests::*;
pub use server_messages::*;
pub use threads::*;
pub use turns::*;

/// A known message whose payload does not match its type.
#[derive(Debug, thiserror::Error)]
#[error("protocol violation: cannot decode Codex's `{name}` message: {source}")]
pub struct DecodeError {
    /// The method or event type.
    pub name: &'static str,
    /// Names the missing field or the mismatched type.
    pub source: serde_json::Error,
}

impl From<DecodeError> for dw_ir::Failure {
    fn from(error: DecodeError) -> Self {
        Self::new(dw_ir::FailureKind::Violation, error.to_string())
    }
}

/// The JSON Schemas of the types that this crate uses for one app-server method.
#[derive(Debug)]
pub struct MethodDescription {
    /// The value of the `method` field.
    pub method: &'static str,
    /// Whether the client sends the method. Otherwise the server sends it.
    pub is_sent_by_client: bool,
    /// The schema of `params`.
    pub params: Schema,
    /// The schema of `result`, or `None` for a notification.
    pub result: Option<Schema>,
}

/// Describes every request that this crate sends and every server message that it decodes.
pub fn describe_methods() -> Vec<MethodDescription> {
    describe_requests().into_iter().chain(describe_server_messages()).collect()
}

fn generate_sent_schema<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<T>()
}

fn generate_received_schema<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07().for_deserialize().into_generator().into_root_schema_for::<T>()
}

pub(crate) fn decode_payload<T: DeserializeOwned>(name: &'static str, payload: Value) -> Result<T, DecodeError> {
    serde_json::from_value(payload).map_err(|source| DecodeError { name, source })
}

/// Decodes a value of an unexpected type as `T::default()`. For fields that unknown variants may define differently.
fn deserialize_or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(source: D) -> Result<T, D::Error> {
    // `source` is always a parsed `Value`, so an error cannot leave an input stream half consumed.
    Ok(T::deserialize(source).unwrap_or_default())
}
