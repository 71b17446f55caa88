//! Executes a plan, on one thread.
//!
//! Imports run one way: `interpreter` → `writer` → `workspace` → `calls` → `results`. Each layer has one component that
//! owns the layer's state, and `execution` connects them. The traits in `modes` hold everything that differs in a dry
//! run, a resume preview or a private call.
//!
//! Models, commands, scripts and tool calls are reached only through the traits in [`Services`].

#![warn(missing_docs)]

mod calls;
mod context;
mod environment;
mod error;
mod execution;
mod halt;
mod interpreter;
mod json;
mod lifecycle;
mod modes;
mod observer;
mod preview;
mod results;
mod services;
mod tools;
mod workspace;
mod writer;

pub use lifecycle::{execute_call, execute_plan, record_snapshot};
pub use observer::{RunObserver, Unattended};
pub use preview::{ResumePreview, preview_resume};
pub use services::Services;
pub use tools::{NoTools, ToolCall, ToolHost, ToolRuntime};
pub use workspace::clean::clean_workspaces;
pub use workspace::preconditions::resolve_base;
