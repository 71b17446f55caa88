//! Programs that run in the backend's sandbox: command steps, `runtime.setup` and `verification.commands`.

use std::time::Duration;

use crate::{Spanned, Template};

/// A program and its arguments. Each template renders to exactly one argument.
pub type Argv = Spanned<Vec<Template>>;

/// An argv, and the access that its process has beyond the sandbox's defaults.
#[derive(Clone, Debug)]
pub struct Program {
    /// Executed without a shell.
    pub argv: Argv,
    /// The declared `networkAccess`. With `None`, setup and checks have the worker's access, and a command step is
    /// offline unless an agent that writes in the same workspace has network access.
    pub network: Option<bool>,
    /// The distinct names of the environment variables that are passed through. Their values are redacted in the output.
    pub env: Vec<String>,
}

/// A step that runs a program. It costs no call and yields `{ok, exitCode, stdout, stderr}`.
#[derive(Clone, Debug)]
pub struct Command {
    /// The argv, network access and environment variables.
    pub program: Program,
    /// Rendered like an argument of the argv. `None` gives the program no input.
    pub stdin: Option<Template>,
    /// Does not apply to the worker of a [`Mutate`](crate::Mutate), which writes to its task's worktree.
    pub mode: CommandMode,
    /// Globs of the files that the output depends on, as for [`Call::reads`](crate::Call::reads).
    pub reads: Option<Vec<Template>>,
    /// Whether a non-zero exit status yields `ok: false` instead of failing the node.
    pub allow_failure: bool,
    /// The maximum running time of the program.
    pub timeout: Duration,
}

/// The write access of a command whose changes are not kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CommandMode {
    /// Writes only to its temporary directory. If the sandbox denies a write, the command runs again as `Build`.
    #[default]
    ReadOnly,
    /// Runs in a disposable writable worktree.
    Build,
}

impl Command {
    /// The arguments, followed by `stdin`.
    pub fn list_templates(&self) -> impl Iterator<Item = &Template> {
        self.program.argv.iter().chain(&self.stdin)
    }
}
