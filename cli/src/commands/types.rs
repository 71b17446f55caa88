//! `codex-dw types`

use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = r#"Example:
  codex-dw types > codex-dynamic-workflows.d.ts
Then start a coordinator with this line:
  import type { WorkflowContext, WorkflowMetadata } from "codex-dynamic-workflows";"#)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<Exit> {
    terminal::print_line(dw_typescript::DECLARATIONS.trim_end())?;
    Ok(Exit::Done)
}
