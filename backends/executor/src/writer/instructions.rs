//! Reads a verifier's project instructions from the run's base, so that no worker can write them.

use std::fs;

use dw_git::Workspace;
use dw_git::provision::ProvisionSource;

/// The text of the first of `file_names` that is not blank, at the root of the base or among the ignored project files.
/// Empty if there is none.
pub(super) fn read_base_instructions(
    workspace: &Workspace,
    source: &ProvisionSource,
    file_names: &[String],
) -> dw_git::Result<String> {
    for name in file_names {
        let bytes = workspace.read_base_file(name)?.or_else(|| fs::read(source.project_directory.join(name)).ok());
        let text = String::from_utf8_lossy_owned(bytes.unwrap_or_default());
        if !text.trim().is_empty() {
            return Ok(text);
        }
    }
    Ok(String::new())
}
