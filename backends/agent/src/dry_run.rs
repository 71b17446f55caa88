//! The backend of `--dry-run`. It starts no process and makes no model request.

use std::hash::{DefaultHasher, Hasher};

use async_trait::async_trait;
use dw_ir::Failure;

use crate::example::generate_numbered_example;
use crate::{AgentBackend, CancellationToken, CommandOutput, CommandRequest, CommandRunner, Turn, TurnObserver};

/// Answers each turn with an example of its schema, and reports exit code 0 for each command without running it.
pub struct DryRunBackend;

impl DryRunBackend {
    /// The features of this backend.
    pub const CAPABILITIES: crate::BackendCapabilities =
        crate::BackendCapabilities { name: "a dry run", component_calls: crate::Support::Available };
}

#[async_trait(?Send)]
impl AgentBackend for DryRunBackend {
    fn capabilities(&self) -> crate::BackendCapabilities {
        Self::CAPABILITIES
    }

    async fn check_ready(&self) -> Result<(), Failure> {
        Ok(())
    }

    async fn run_turn(&self, turn: &Turn, _: &dyn TurnObserver, _: &CancellationToken) -> Result<String, Failure> {
        Ok(generate_numbered_example(&turn.schema, compute_string_offset(&turn.call_id)).to_string())
    }

    async fn release_thread(&self, _: &str) {}

    async fn shutdown(&self) {}
}

#[async_trait(?Send)]
impl CommandRunner for DryRunBackend {
    async fn run_command(&self, _: &CommandRequest, _: &CancellationToken) -> Result<CommandOutput, Failure> {
        Ok(CommandOutput { stdout: "dry run: the command was not run".to_owned(), ..CommandOutput::default() })
    }
}

/// Hashes the item key of `call_id`. Equal answers for different items would collide as keys in a later pipeline.
fn compute_string_offset(call_id: &str) -> u64 {
    let Some((_, item)) = call_id.split_once('.') else { return 0 };
    let mut hasher = DefaultHasher::new();
    hasher.write(item.as_bytes());
    hasher.finish() >> 32
}
