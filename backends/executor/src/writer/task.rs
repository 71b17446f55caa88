//! A writer with its values resolved, and the requests of its workers and verifiers.

use dw_git::Candidate;
use dw_ir::message_format::truncate_text;
use dw_ir::{Command, Failure, Filesystem, Ownership, Permissions, Producer};
use dw_journal::{CallRole, MutatingCommandIdentity, RejectedRound, RenderedProgram, hash_command_list};
use dw_planner::{PlannedWriter, canonical_hash};
use serde_json::{Value, json};

use crate::calls::request::CallRequest;
use crate::context::Context;
use crate::error::Locate;
use crate::workspace::manager::WorkspaceManager;
use crate::workspace::program::render_program;
use crate::workspace::view::WorkspaceView;
use crate::writer::request::{MutatingCommand, WorkerRequest};

const VERIFIER_INTRODUCTION: &str =
    "\n\nYou are judging another agent's work, not doing it. This was its task:\n<task>\n";
/// The most changed paths that a verifier's prompt lists.
const MAX_LISTED_PATHS: usize = 500;

pub(super) struct WriterTask<'a> {
    pub id: String,
    pub writer: &'a PlannedWriter,
    pub context: &'a Context,
    pub ownership: Ownership,
    pub checks: Vec<RenderedProgram>,
    /// Not part of a worker's fingerprint, so that correcting a check verifies the stored candidate again.
    pub checks_hash: String,
    /// A missing dependency can fail a check, so a changed `runtime.setup` verifies a rejected candidate again.
    pub setup_hash: String,
    /// Empty if there is no verifier.
    verifier_prompt: String,
}

impl<'a> WriterTask<'a> {
    /// Renders everything that verification needs, so that a missing value fails before the worker is paid for.
    pub fn new(
        writer: &'a PlannedWriter,
        context: &'a Context,
        workspaces: &WorkspaceManager,
    ) -> Result<Self, Failure> {
        let (id, values) = (context.path.to_string(), &context.values);
        let checks: Result<Vec<_>, _> = writer.checks.iter().map(|check| render_program(check, values)).collect();
        let checks = checks.with_location(&id)?;
        let verifier_prompt = writer.verifier.as_ref().map(|verifier| verifier.call.prompt.render(values)).transpose();
        let verifier_prompt = verifier_prompt.with_location(&id)?.unwrap_or_default();
        let mut checks_hash = hash_command_list(checks.iter().map(Some));
        // An agent's fingerprint covers its verifier, and a command's does not.
        if let (Producer::Command(_), Some(verifier)) = (&writer.worker, &writer.verifier) {
            checks_hash = canonical_hash(&json!([checks_hash, verifier_prompt, verifier.contract.schema()]));
        }
        Ok(Self {
            verifier_prompt,
            ownership: Ownership::render(&writer.ownership, values).with_location(&id)?,
            checks_hash,
            setup_hash: workspaces.hash_setup_commands(values),
            id,
            writer,
            context,
            checks,
        })
    }

    pub fn is_command(&self) -> bool {
        self.writer.worker.as_command().is_some()
    }

    /// The request of round `number`. A repair, which is any round after 0, follows `rejected_round`.
    pub fn create_worker_request(
        &self,
        number: u32,
        rejected_round: Option<RejectedRound>,
        view: &WorkspaceView,
    ) -> Result<WorkerRequest<'a>, Failure> {
        let call = match &self.writer.worker {
            Producer::Agent(call) => call,
            Producer::Command(command) => return self.render_command(command, view).map(WorkerRequest::Command),
        };
        let role = CallRole::Worker {
            ownership: self.ownership.globs(),
            verifier_prompt: &self.verifier_prompt,
            verifier_schema: self.writer.verifier.as_ref().map_or(&Value::Null, |verifier| verifier.contract.schema()),
            workspace_key: view.task().map(|task| task.key.as_str()),
            rejected_round,
        };
        let path = self.context.path.join_round(number);
        let mut request = CallRequest::new(path, call, &role, &self.context.values, view.get_tree())?;
        request.appendix = format!(
            "\n\nYou may create, change or delete only the paths that match these globs, which start at your working \
             directory: {}\nAny other change, even a backup or scratch file, gets your work rejected. Files that Git \
             ignores are removed or restored before your work is checked, so it must not depend on changes to them. \
             Leave your edits uncommitted. If nothing needs changing, change nothing.",
            json!(self.ownership.globs())
        );
        if let Some(RejectedRound { reason, .. }) = rejected_round {
            request.appendix += &format!(
                "\n\nAn earlier attempt was rejected. Its edits are in your working directory, uncommitted: repair them. \
                 The reason:\n{reason}"
            );
        }
        Ok(WorkerRequest::Agent(request))
    }

    fn render_command(&self, command: &Command, view: &WorkspaceView) -> Result<MutatingCommand, Failure> {
        let (id, values) = (self.id.clone(), &self.context.values);
        let program = render_program(&command.program, values).with_location(&id)?;
        let stdin = command.stdin.as_ref().map(|stdin| values.render_argument(stdin)).transpose().with_location(&id)?;
        let identity = MutatingCommandIdentity {
            program: &program,
            stdin: stdin.as_deref(),
            allow_failure: command.allow_failure,
            ownership: self.ownership.globs(),
            workspace_key: view.task().map(|task| task.key.as_str()),
            checkout: view.get_tree(),
        };
        let network = view.task().is_some_and(|task| task.has_network);
        Ok(MutatingCommand {
            fingerprint: identity.to_fingerprint(),
            path: self.context.path.clone(),
            permissions: Permissions { filesystem: Filesystem::WorkspaceWrite, network, ..Permissions::default() },
            allow_failure: command.allow_failure,
            timeout: command.timeout,
            id,
            program,
            stdin,
        })
    }

    /// The request that judges the `candidate` of `worker`, or `None` if the writer has no verifier. A dry run has no
    /// candidate. `ignored_paths` were removed or restored after the worker.
    pub fn create_verifier_request(
        &self,
        worker: &WorkerRequest,
        candidate: Option<&Candidate>,
        ignored_paths: &[String],
        view: &WorkspaceView,
    ) -> Result<Option<CallRequest<'a>>, Failure> {
        let Some(verifier) = &self.writer.verifier else { return Ok(None) };
        let tree = candidate.map(Candidate::tree);
        let role = CallRole::Verifier { worker: worker.fingerprint(), candidate: tree, checks: &self.checks };
        let path = worker.path().join_verifier();
        let mut request = CallRequest::new(path, verifier, &role, &self.context.values, view.get_tree())?;
        request.appendix = format!("\n</task>\n{}", describe_candidate(candidate, ignored_paths));
        // The worker is already paid for, so its task is truncated instead of failing the verifier's prompt as too long.
        let max_task_chars = request.count_remaining_chars().saturating_sub(VERIFIER_INTRODUCTION.len() + 1);
        let task = truncate_text(&worker.format_task(), max_task_chars);
        request.appendix.insert_str(0, &format!("{VERIFIER_INTRODUCTION}{task}"));
        Ok(Some(request))
    }
}

fn describe_candidate(candidate: Option<&Candidate>, ignored_paths: &[String]) -> String {
    let mut description = match candidate.map_or(&[][..], Candidate::paths) {
        [] => "The worker changed nothing.".to_owned(),
        paths => format!(
            "The change is uncommitted in your working directory, and `git diff` leaves out its new files. It touches \
             {} path(s), starting with: {}",
            paths.len(),
            json!(paths[..paths.len().min(MAX_LISTED_PATHS)])
        ),
    };
    if !ignored_paths.is_empty() {
        description += &format!(
            "\nGit ignores these, so they will not be committed, and the worker's versions of them have been removed. \
             That is right for installed or generated files, but not for anything that the task was to deliver: {}",
            json!(ignored_paths)
        );
    }
    description
}
