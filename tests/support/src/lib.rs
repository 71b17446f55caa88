//! Runs our binaries in a temporary environment, with the real Codex CLI and a scripted model on loopback.
//!
//! ```ignore
//! let environment = TestEnvironment::new();
//! environment.write("review.yaml", WORKFLOW);
//! environment.model.on("Read the code", [Action::shell("ls"), Action::reply(json!({"verdict": "ship"}))]);
//! environment.dw(["run", "review.yaml"]).succeeds().assert_output_contains("ship");
//! assert_eq!(environment.last_run().state()["status"], "completed");
//! ```
//!
//! No function returns an error. Each panics instead, which fails the calling test.

#![warn(missing_docs)]

mod action;
mod answer;
mod environment;
mod gate;
mod http;
#[allow(missing_docs, reason = "`CODEX_VERSION` has no doc comment")]
mod install;
mod model;
mod process;
mod request;

pub use action::Action;
pub use environment::{Run, TestEnvironment};
pub use gate::Gate;
pub use install::{CODEX_VERSION, codex_binary, codex_launcher};
pub use model::Model;
pub use process::{Outcome, Process, Running, Signal, wait_until};
pub use request::Request;
pub use serde_json::{Value, json};
