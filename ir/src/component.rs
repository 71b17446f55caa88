//! Workflows that repair their own steps, check their result and call one another.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Region, Schema, Selector, Spanned};

/// The namespace of the tools that a call's callees are offered as.
pub const CALLEE_NAMESPACE: &str = "warble_components";

/// The name of an MCP server or tool as the model has to spell it.
pub fn to_tool_identifier(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

/// Where an answer holds its value, and how it may say that the work did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OutputMapping {
    /// The value is under this key.
    Key(String),
    /// The same, and the model is held to a string where the backend can do that.
    Text(String),
    /// The value is under this key. It gives up with `status: "error"` or `ok: false`, and declines with
    /// `status: "refused"`.
    Status(String),
    /// `{ok, value, error}`, which gives up with `ok: false`.
    Envelope,
}

/// A phase that runs only if an earlier one answered badly or gave up. That failure is held back until then, and the
/// failed phase has no entry under `outputs`. When it is not needed, this phase yields the value of the one before it.
#[derive(Clone, Debug)]
pub struct Recover {
    pub target: Spanned<String>,
    /// It also runs if the target gave no answer: its turn failed, it missed its required tool, or Codex died.
    pub covers_faults: bool,
    /// Runs with `input` bound to the failure: `{kind, message, value?}`.
    pub body: Region,
}

/// Checks an object against a schema, at no cost, and yields its normal form: its keys in the schema's order, and no
/// null field in the objects that it lists.
#[derive(Clone, Debug)]
pub struct Validate {
    pub value: Selector,
    pub schema: Schema,
    /// A value that does not fit is reported and passed on untouched, instead of failing.
    pub degrade: bool,
}

/// The regions that a model may call as tools, and the limits on doing so.
#[derive(Clone, Debug)]
pub struct Composition {
    /// The component that the workflow's own body is.
    pub entry: String,
    /// Each runs with `args` bound to `{request, input}`. The call graph has no cycle.
    pub components: IndexMap<String, Region>,
    pub limits: CompositionLimits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompositionLimits {
    /// The body's own callee is at depth 1.
    pub max_depth: u32,
    /// Component calls admitted in the whole run.
    pub max_attempts: u32,
    /// Model calls started in the whole run, the body's included.
    pub max_steps: u32,
    pub max_steps_per_child: u32,
    pub max_request_bytes: usize,
    pub max_result_bytes: usize,
    /// For the whole run.
    pub timeout: Duration,
}
