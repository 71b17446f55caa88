//! The writers of a dry run. The worker and the verifier are simulated, and no repository is opened.

use std::rc::Rc;

use async_trait::async_trait;
use dw_agent::WorkingDirectories;
use dw_ir::Failure;
use dw_planner::{PlannedWriter, WorkspaceAssignment, WorkspaceOwner};

use crate::calls::commands::{CommandExecutor, format_command_result};
use crate::calls::hooks::NoHooks;
use crate::calls::runner::CallRunner;
use crate::context::Context;
use crate::error::Outcome;
use crate::workspace::manager::WorkspaceManager;
use crate::workspace::view::WorkspaceView;
use crate::writer::request::WorkerRequest;
use crate::writer::runner::WriterRunner;
use crate::writer::task::WriterTask;

pub(crate) struct SimulatedWriterRunner<'a> {
    pub calls: Rc<CallRunner<'a>>,
    pub commands: CommandExecutor<'a>,
    pub workspaces: Rc<WorkspaceManager<'a>>,
}

impl SimulatedWriterRunner<'_> {
    async fn simulate_writer(&self, task: &WriterTask<'_>, context: &Context, view: &WorkspaceView) -> Outcome {
        let run_call =
            |request| self.calls.run_call(request, context, &NoHooks, self.workspaces.begin_read(&task.id, view));
        let worker = task.create_worker_request(0, None, view)?;
        let output = match &worker {
            WorkerRequest::Agent(request) => run_call(request).await?,
            WorkerRequest::Command(command) => {
                let job = command.create_job(WorkingDirectories::new(self.workspaces.working_directory()));
                format_command_result(&self.commands.execute_command(&job, context).await?)
            }
        };
        match &task.create_verifier_request(&worker, None, &[], view)? {
            Some(verifier) => run_call(verifier).await.map(|_| output),
            None => Ok(output),
        }
    }
}

#[async_trait(?Send)]
impl WriterRunner for SimulatedWriterRunner<'_> {
    fn enter_workspace(
        &self,
        _: Option<&WorkspaceAssignment>,
        _: WorkspaceOwner,
        _: &Context,
        view: &WorkspaceView,
    ) -> Result<WorkspaceView, Failure> {
        Ok(view.clone())
    }

    async fn run_writer(&self, writer: &PlannedWriter, context: &Context, view: &WorkspaceView) -> Outcome {
        let task = WriterTask::new(writer, context, &self.workspaces)?;
        self.simulate_writer(&task, context, view).await
    }
}
