//! A command step: reuses its stored output, or runs it on the files that the step sees.

use std::fmt::Display;

use dw_agent::{CommandRequest, WorkingDirectories};
use dw_ir::{Command, Permissions};
use dw_journal::{Event, hash_command_step};

use crate::calls::commands::{CommandJob, format_command_result};
use crate::calls::runner::CallRunner;
use crate::error::{Locate, Outcome};
use crate::interpreter::evaluator::Frame;
use crate::modes::effects::EffectPolicy;
use crate::results::staleness::{ResultKind, render_reads};
use crate::results::store::ResultStore;
use crate::workspace::commands::CommandRun;
use crate::workspace::manager::WorkspaceManager;

pub(super) struct CommandStep<'a, 'run> {
    pub results: ResultStore<'a>,
    pub effects: &'a dyn EffectPolicy,
    pub calls: &'a CallRunner<'run>,
    pub workspaces: &'a WorkspaceManager<'run>,
}

impl CommandStep<'_, '_> {
    pub async fn run_command(self, command: &Command, frame: &Frame) -> Outcome {
        let Frame { context, view } = frame;
        let id = context.path.to_string();
        let argv = context.values.render_argv(&command.program.argv).with_location(&id)?;
        let stdin = command.stdin.as_ref().map(|stdin| context.values.render_argument(stdin)).transpose();
        let stdin = stdin.with_location(&id)?;
        let reads = render_reads(command.reads.as_deref(), &context.values).with_location(&id)?;
        let hash = hash_command_step(command, &argv, stdin.as_deref(), view.get_tree());
        let network = command.program.network.unwrap_or(view.task().is_some_and(|task| task.has_network));
        let kind = ResultKind::for_command(&argv, network);
        let mut stored = self.results.look_up_command(context, &id, &hash);
        let mut earlier_output = None;
        if stored.is_ok()
            && let Some(reason) = self.results.find_refresh_reason(&id, reads.as_ref(), kind, self.effects)?
        {
            earlier_output = stored.ok().filter(|_| self.results.may_keep_timings(&reason));
            stored = Err(Some(reason));
        }
        let output = match stored {
            Ok(output) => {
                self.results.record_work_event(context, &id, Event::CommandCached);
                output
            }
            Err(reason) => {
                self.effects.begin_work(&id, reason.as_ref().map(|reason| reason as &dyn Display))?;
                let _permit = self.calls.acquire_permit(&id, context).await?;
                let request = CommandRequest {
                    argv,
                    stdin,
                    env: command.program.env.clone(),
                    directories: WorkingDirectories::new(self.workspaces.working_directory()),
                    permissions: Permissions { network, ..Permissions::default() },
                    timeout: command.timeout,
                };
                let read_patterns = reads.map(|reads| reads.patterns().to_vec());
                let job = &CommandJob { id, hash, request, allow_failure: command.allow_failure, read_patterns };
                CommandRun { workspaces: self.workspaces, command, job, context, view }
                    .run_command(earlier_output)
                    .await?
            }
        };
        Ok(format_command_result(&output))
    }
}
