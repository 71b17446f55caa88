//! The request of one round's worker, which is a model call or a mutating command.

use std::time::Duration;

use dw_agent::WorkingDirectories;
use dw_ir::{NodePath, Permissions};
use dw_journal::{Fingerprint, RenderedProgram};
use serde_json::json;

use crate::calls::commands::CommandJob;
use crate::calls::request::CallRequest;
use crate::workspace::program::create_program_job;

pub(super) enum WorkerRequest<'a> {
    Agent(CallRequest<'a>),
    Command(MutatingCommand),
}

/// A mutating command with its values resolved.
pub(super) struct MutatingCommand {
    pub path: NodePath,
    /// `path`, as text.
    pub id: String,
    pub program: RenderedProgram,
    pub stdin: Option<String>,
    /// Those of the task. The setup and the checks inherit these, and not the network access that `program` declares.
    pub permissions: Permissions,
    pub allow_failure: bool,
    pub timeout: Duration,
    pub fingerprint: Fingerprint,
}

impl WorkerRequest<'_> {
    pub fn id(&self) -> &str {
        let (Self::Agent(CallRequest { id, .. }) | Self::Command(MutatingCommand { id, .. })) = self;
        id
    }

    pub fn path(&self) -> &NodePath {
        let (Self::Agent(CallRequest { path, .. }) | Self::Command(MutatingCommand { path, .. })) = self;
        path
    }

    pub fn fingerprint(&self) -> &Fingerprint {
        let (Self::Agent(CallRequest { fingerprint, .. }) | Self::Command(MutatingCommand { fingerprint, .. })) = self;
        fingerprint
    }

    /// The permissions that the setup and the checks inherit.
    pub fn permissions(&self) -> &Permissions {
        match self {
            Self::Agent(request) => &request.call().permissions,
            Self::Command(command) => &command.permissions,
        }
    }

    /// Also the timeout of each check.
    pub fn timeout(&self) -> Duration {
        match self {
            Self::Agent(request) => request.call().retry_policy.timeout,
            Self::Command(command) => command.timeout,
        }
    }

    /// The task as the verifier is told it.
    pub fn format_task(&self) -> String {
        match self {
            Self::Agent(request) => request.format_task(),
            Self::Command(command) => format!("Run the command {}.", json!(command.program.argv)),
        }
    }
}

impl MutatingCommand {
    pub fn create_job(&self, directories: WorkingDirectories) -> CommandJob {
        let (id, hash) = (self.id.clone(), self.fingerprint.hash.clone());
        let mut job = create_program_job(id, hash, &self.program, directories, &self.permissions, self.timeout);
        (job.request.stdin, job.allow_failure) = (self.stdin.clone(), self.allow_failure);
        job
    }
}
