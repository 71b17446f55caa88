//! The flags that set a run's limits, permissions, transport and output.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use dw_ir::Profile;
use dw_runner::{RunOptions, TransportKind};

use super::CodexFlags;
use crate::environment;

#[derive(clap::Args, Debug, Default)]
pub struct BudgetFlags {
    /// Calls at once and in all: small 4 and 25, medium 8 and 50, large 16 and 100, fleet 64 and 2000
    #[arg(long, value_parser = PossibleValuesParser::new(Profile::ALL.map(Profile::name))
        .map(|name| Profile::from_name(&name).unwrap_or_default()))]
    pub profile: Option<Profile>,

    /// Start no call once the run has used this many tokens
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_tokens: Option<u64>,
}

impl BudgetFlags {
    pub fn to_run_options(&self, permissions: &PermissionFlags) -> RunOptions {
        RunOptions {
            profile: self.profile,
            max_tokens: self.max_tokens,
            transport: permissions.transport.map(Into::into),
            allow_mutation: permissions.allow_mutation,
            allow_drift: permissions.allow_drift,
            base: permissions.base.clone(),
            output_paths: environment::list_output_paths(),
        }
    }
}

#[derive(clap::Args, Debug, Default)]
pub struct PermissionFlags {
    /// Let mutating agents and commands change files, on branches of their own
    #[arg(long)]
    pub allow_mutation: bool,

    /// Keep paid answers although the files that they read have changed; on `run`, for every resume
    #[arg(long)]
    pub allow_drift: bool,

    /// Work on this commit, whatever the state of your checkout
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,

    /// How calls reach Codex [default: turn]
    #[arg(long, value_enum)]
    pub transport: Option<TransportChoice>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum TransportChoice {
    /// One `codex app-server` for the run, and a thread for each call
    Turn,
    /// A `codex exec` process for each turn
    Exec,
    /// As turn, with named threads whose model is checked
    Orchestrate,
}

impl From<TransportChoice> for TransportKind {
    fn from(choice: TransportChoice) -> Self {
        match choice {
            TransportChoice::Turn => Self::Turn,
            TransportChoice::Exec => Self::Exec,
            TransportChoice::Orchestrate => Self::Orchestrate,
        }
    }
}

#[derive(clap::Args, Debug, Default)]
pub struct LaunchFlags {
    /// Run in the background, and print the run's id
    #[arg(long)]
    pub detach: bool,

    /// Print the summary and the result as one JSON object
    #[arg(long)]
    pub json: bool,

    /// Show no progress
    #[arg(long, short)]
    pub quiet: bool,

    #[command(flatten)]
    pub codex: CodexFlags,
}
