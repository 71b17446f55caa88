//! `codex-dw completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(codex-dw completions bash)
  codex-dw completions fish > ~/.config/fish/completions/codex-dw.fish")]
pub struct Args {
    /// The shell to write for
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> Result<Exit> {
    // The generators include hidden subcommands, so they receive a copy without them.
    let cli = super::Cli::command();
    let mut visible = clap::Command::new("codex-dw")
        .version(env!("CARGO_PKG_VERSION"))
        .args(cli.get_arguments())
        .subcommands(cli.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut visible, "codex-dw", &mut script);
    terminal::print_line(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Exit::Done)
}
