//! The flags that locate a workflow and give it its inputs.

use std::path::PathBuf;

use dw_driver::{ArgumentDocument, FileSystem, GivenArguments};
use dw_runner::{Runner, TransportKind, WorkflowInput};

use super::BindingFlags;
use crate::environment;
use crate::error::Result;

#[derive(clap::Args, Debug, Default)]
pub struct WorkflowFlags {
    /// The directory that the workflow is looked up in and works on
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,

    /// The workflow's arguments, as JSON
    #[arg(long, value_name = "JSON", conflicts_with = "args_file")]
    pub args_json: Option<String>,

    /// A JSON file that holds the workflow's arguments
    #[arg(long, value_name = "FILE")]
    pub args_file: Option<PathBuf>,

    /// Set one argument, as text if its schema allows that and as JSON if not; may be repeated
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    pub arg: Vec<String>,

    #[command(flatten)]
    pub binding: BindingFlags,
}

impl WorkflowFlags {
    /// Finds the workflow `reference`, and reads no file. `transport` selects the target of Warble IR.
    pub fn to_input(
        &self,
        runner: &Runner,
        reference: &str,
        transport: Option<TransportKind>,
    ) -> Result<WorkflowInput<'_>> {
        let working_directory = environment::resolve_working_directory(self.cwd.as_deref())?;
        let text = self.args_json.clone().map(ArgumentDocument::Text);
        let document = text.or_else(|| self.args_file.clone().map(ArgumentDocument::File));
        Ok(WorkflowInput {
            files: &FileSystem,
            entry: runner.find_workflow(reference, &working_directory)?,
            working_directory,
            arguments: GivenArguments { document, assignments: self.arg.clone() },
            binding: Some(Box::new(self.binding.to_provider(transport))),
        })
    }
}
