//! A JSON Schema with its source locations.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::{Span, SpannedValue};

/// A draft-07 schema, or an unknown one. Clones share their content.
#[derive(Clone, Debug)]
pub struct Schema {
    /// The key that introduces the schema. Diagnostics about the whole schema point here.
    pub span: Span,
    /// The JSON is built on first use, because the checker needs only the spanned value.
    content: Option<Arc<(SpannedValue, OnceLock<Value>)>>,
}

impl Schema {
    /// Creates a schema from `source`, whose introducing key is at `span`.
    pub fn new(source: SpannedValue, span: Span) -> Self {
        Self { span, content: Some(Arc::new((source, OnceLock::new()))) }
    }

    /// Creates a generated schema, every part of which is located at `span`.
    pub fn from_value(json: &Value, span: Span) -> Self {
        Self::new(SpannedValue::from_value(json, span), span)
    }

    /// Creates a schema that a script computes at run time, or that has a reported error.
    pub fn unknown(span: Span) -> Self {
        Self { span, content: None }
    }

    /// The schema with its locations, or `None` if the schema is unknown.
    pub fn spanned_value(&self) -> Option<&SpannedValue> {
        self.content.as_deref().map(|(source, _)| source)
    }

    /// The schema as JSON. An unknown schema is `true`, which accepts every value.
    pub fn json(&self) -> &Value {
        self.content.as_deref().map_or(&Value::Bool(true), |(source, json)| json.get_or_init(|| source.to_value()))
    }
}
