//! Runs `runtime.setup` in a worktree, once for each distinct list of commands.

use dw_git::Marker;
use dw_git::provision::ProvisionSource;
use dw_ir::{Failure, NodePath, Permissions, Runtime};
use dw_journal::{RenderedProgram, hash_command_list};

use crate::calls::commands::CommandExecutor;
use crate::context::Context;
use crate::environment::Environment;
use crate::error::Locate;
use crate::workspace::program::{ProgramFailure, create_program_job, render_program, run_program};
use crate::workspace::worktree::{Worktree, WorktreeContents};

/// What a worktree is set up for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WorktreePurpose {
    /// A worker. Every setup command must render.
    Writer,
    /// A command step of a task. Setup commands that read values which only a writer has are omitted.
    TaskCommand,
    /// Command steps that share a worktree. Setup commands that read an item, an input or an iteration are omitted too.
    SharedCommand,
}

/// A worktree to prepare for a process that may write.
#[derive(Clone, Copy)]
pub(crate) struct SetupRequest<'a> {
    pub worktree: &'a Worktree,
    pub contents: WorktreeContents,
    pub purpose: WorktreePurpose,
    /// The permissions of the setup commands. A command can declare other network access.
    pub permissions: &'a Permissions,
    /// The worker or command that needs the worktree. Setup commands are recorded below this path.
    pub path: &'a NodePath,
}

/// What happens if `runtime.setup` changes a file that Git does not ignore.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SetupWrites {
    /// On the user's own files, the change is a mistake in the workflow.
    Fail,
    /// On the files of a worker, whose change can outdate a lockfile that it does not own.
    Discard,
    /// The worktree stays dirty, for verification to examine after the checks.
    Keep,
}

pub(super) struct SetupRunner<'a> {
    pub runtime: &'a Runtime,
    pub commands: CommandExecutor<'a>,
}

impl SetupRunner<'_> {
    /// Identifies the setup commands as a writer with `values` would render them.
    pub fn hash_commands(&self, values: &Environment) -> String {
        let commands: Vec<_> = self.runtime.setup.iter().map(|program| render_program(program, values).ok()).collect();
        hash_command_list(commands.iter().map(Option::as_ref))
    }

    /// The worktree must already hold `request.contents`, provisioned from `source`.
    pub async fn run_setup(
        &self,
        request: SetupRequest<'_>,
        source: &ProvisionSource,
        writes: SetupWrites,
        context: &Context,
    ) -> Result<(), ProgramFailure> {
        let SetupRequest { worktree, contents, purpose, permissions, path } = request;
        let programs = self.render_commands(purpose, &context.values).with_location(path)?;
        let hash = hash_command_list(programs.iter().map(Some));
        let marker = hash.clone();
        let is_set_up = worktree.with_checkout(move |checkout| Ok(checkout.has_marker(Marker::Setup, &marker)));
        if is_set_up.await.with_location(path)? == Some(true) {
            return Ok(());
        }
        for (number, program) in (1..).zip(&programs) {
            // An earlier command can have created a virtual environment, which changes the variables.
            let directories = worktree.get_directories(source).await.with_location(path)?;
            let (id, timeout) = (path.join_setup(number).to_string(), self.runtime.setup_timeout);
            let job = create_program_job(id, hash.clone(), program, directories, permissions, timeout);
            worktree.mark_dirty();
            run_program(self.commands, &job, context).await?;
            if writes == SetupWrites::Fail {
                let period = "during `runtime.setup`, which may write only files that Git ignores";
                worktree.require_contents(contents, period).await.with_location(&job.id)?;
            }
        }
        if !programs.is_empty() && writes == SetupWrites::Discard {
            worktree.discard_changes(contents, source).await.with_location(path)?;
        }
        if !programs.is_empty() && writes != SetupWrites::Keep && purpose == WorktreePurpose::Writer {
            worktree.record_setup_result(contents.tree).await.with_location(path)?;
        }
        let write_marker = worktree.with_checkout(move |checkout| checkout.write_marker(Marker::Setup, &hash));
        Ok(write_marker.await.map(drop).with_location(path)?)
    }

    fn render_commands(&self, purpose: WorktreePurpose, values: &Environment) -> Result<Vec<RenderedProgram>, Failure> {
        let values = match purpose {
            WorktreePurpose::Writer | WorktreePurpose::TaskCommand => values.clone(),
            WorktreePurpose::SharedCommand => {
                Environment { item: None, input: None, iteration: None, ..values.clone() }
            }
        };
        let rendered = self.runtime.setup.iter().map(|program| render_program(program, &values));
        Ok(rendered
            .filter(|program| program.is_ok() || purpose == WorktreePurpose::Writer)
            .collect::<Result<_, _>>()?)
    }
}
