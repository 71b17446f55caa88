//! The typed DAG that every workflow language is lowered to.
//!
//! A [`Workflow`] is a tree of acyclic [`Region`]s whose nodes have source [`Span`]s. This crate performs no I/O.

#![warn(missing_docs)]

mod call;
mod capabilities;
pub mod codes;
mod command;
mod component;
mod diagnostic;
mod failure;
mod glob;
mod json_limits;
pub mod message_format;
mod node;
mod node_path;
mod ownership;
mod region;
mod schema;
mod script;
mod script_frontend;
mod selector;
mod span;
mod spanned_value;
mod template;
pub mod types;
mod workflow;

pub use call::*;
pub use capabilities::*;
pub use command::*;
pub use component::*;
pub use diagnostic::*;
pub use failure::*;
pub use glob::*;
pub use json_limits::*;
pub use node::*;
pub use node_path::*;
pub use ownership::*;
pub use region::*;
pub use schema::*;
pub use script::*;
pub use script_frontend::*;
pub use selector::*;
pub use span::*;
pub use spanned_value::*;
pub use template::*;
pub use workflow::*;
