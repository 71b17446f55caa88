//! The flags that several commands share, and their conversion to the options of `dw-runner` and `dw-driver`.
//!
//! The doc comment of a field or a variant is its `--help` text.

mod binding;
mod codex;
pub mod paths;
mod run;
mod workflow;

pub use binding::{BindingFlags, require_transport};
pub use codex::CodexFlags;
pub use run::{BudgetFlags, LaunchFlags, PermissionFlags, TransportChoice};
pub use workflow::WorkflowFlags;

use crate::error::Exit;

/// Parses the process's arguments. On `Err`, the help, the version or a usage error has been printed.
pub fn parse_command_line<T: clap::Parser>() -> Result<T, Exit> {
    T::try_parse().map_err(|usage| {
        let _ = usage.print();
        if usage.use_stderr() { Exit::Failed } else { Exit::Done }
    })
}
