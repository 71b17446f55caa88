//! The interpreter's interface to writers. A real run and a dry run each have an implementation.

use async_trait::async_trait;
use dw_ir::Failure;
use dw_planner::{PlannedWriter, WorkspaceAssignment, WorkspaceOwner};

use crate::context::Context;
use crate::error::Outcome;
use crate::workspace::view::WorkspaceView;

#[async_trait(?Send)]
pub(crate) trait WriterRunner {
    /// The view inside the pipeline item, loop or writer at `context`, which holds the workspace of `assignment`.
    fn enter_workspace(
        &self,
        assignment: Option<&WorkspaceAssignment>,
        owner: WorkspaceOwner,
        context: &Context,
        view: &WorkspaceView,
    ) -> Result<WorkspaceView, Failure>;

    /// Returns the output of the worker whose change was accepted.
    async fn run_writer(&self, writer: &PlannedWriter, context: &Context, view: &WorkspaceView) -> Outcome;
}
