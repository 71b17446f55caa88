//! Validates a Codex home that contains only a login and threads.

use std::path::{Path, PathBuf};

use dw_ir::Failure;

/// Codex reads these from its home, and the app-server has no option to ignore them.
const FORBIDDEN_FILES: [&str; 3] = ["config.toml", "AGENTS.md", "AGENTS.override.md"];

/// The canonical path of a Codex home that has no configuration or instructions.
#[derive(Clone, Debug)]
pub struct DedicatedHome(PathBuf);

impl DedicatedHome {
    /// Fails if `home` is missing, equals the user's `default_home`, overlaps `project`, or contains `config.toml` or
    /// an `AGENTS` file. Paths are compared after symbolic links are resolved.
    pub fn open(home: &Path, default_home: &Path, project: &Path) -> Result<Self, Failure> {
        let reject = |reason: &dyn std::fmt::Display| Failure::fatal(format!("{}: {reason}", home.display()));
        let canonical_home =
            home.canonicalize().map_err(|error| reject(&format_args!("the home must exist ({error})")))?;
        let resolve = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let project = resolve(project);
        if !canonical_home.is_dir() {
            Err(reject(&"the home must be a directory"))
        } else if canonical_home == resolve(default_home) {
            Err(reject(&"this is your default Codex home, and a dedicated one is needed"))
        } else if let Some(file) =
            FORBIDDEN_FILES.into_iter().find(|file| canonical_home.join(file).symlink_metadata().is_ok())
        {
            Err(reject(&format_args!("a dedicated home must hold no {file}, which Codex would apply to every step")))
        } else if canonical_home.starts_with(&project) || project.starts_with(&canonical_home) {
            Err(reject(&"a dedicated home must neither be inside the project nor contain it"))
        } else {
            Ok(Self(canonical_home))
        }
    }

    /// The value for `CODEX_HOME`.
    pub fn path(&self) -> &Path {
        &self.0
    }
}
