//! Warble's protocol for a model that calls a component as a tool: the arguments, the replies and the limits.

mod reply;
mod runtime;

pub use runtime::create_tool_runtime;
