//! The interfaces by which the executor uses models, sandboxed commands and script engines, and the dry-run backend.
//!
//! A backend runs one turn or one command and reports what happened. Corrections, retries, timeouts and accounting are
//! the executor's responsibility. Requests and events are serialisable data, so a backend can run on another machine.

#![warn(missing_docs)]

mod backend;
mod dry_run;
mod event;
mod example;
mod request;
mod sandbox_denial;
mod script;
mod timeout;

pub use dw_ir::{BackendCapabilities, Support};
pub use tokio_util::sync::CancellationToken;

pub use backend::{AgentBackend, Backend, CommandRunner, TurnObserver};
pub use dry_run::DryRunBackend;
pub use event::*;
pub use example::generate_example;
pub use request::*;
pub use sandbox_denial::SandboxDenial;
pub use script::{ScriptEngine, ScriptHost, ScriptRequest};
pub use timeout::run_with_timeout;
