//! `codex-dw schema`

use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Example:
  codex-dw schema > workflow.schema.json
Then start a workflow with this line:
  # yaml-language-server: $schema=./workflow.schema.json")]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<Exit> {
    terminal::print_json(&dw_syntax::build_editor_schema())?;
    Ok(Exit::Done)
}
