//! The flag that selects the Codex program.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

#[derive(clap::Args, Debug, Default)]
pub struct CodexFlags {
    /// The Codex CLI to run [default: codex on PATH]
    #[arg(long, value_name = "PATH", env = "CODEX_DW_CODEX_BIN")]
    codex_bin: Option<OsString>,
}

impl CodexFlags {
    /// Returns an absolute path, or a bare name to search for on `PATH`.
    pub fn resolve_program(&self) -> PathBuf {
        let program = Path::new(self.codex_bin.as_deref().filter(|bin| !bin.is_empty()).unwrap_or("codex".as_ref()));
        path::absolute(program).ok().filter(|_| program.components().count() > 1).unwrap_or_else(|| program.to_owned())
    }
}
