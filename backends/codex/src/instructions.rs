//! Builds the developer instructions of a turn, and lists the instruction files that Codex reads.

use std::path::Path;

use dw_agent::{ProjectSettings, Turn};
use dw_ir::Filesystem;

use crate::protocol::UserConfig;
use crate::trust::find_trust_level;

/// Codex's default for `project_doc_max_bytes`.
const DEFAULT_MAX_BYTES: usize = 32 << 10;

/// Codex describes every sandbox that has a writable root as one in which the model can edit its working directory.
const READ_ONLY_NOTICE: &str = "The working directory is read-only. Only `$TMPDIR` is writable, for temporary files.";

/// Returns `None` if the turn adds nothing to the instructions of its role or of the user's configuration.
pub(crate) fn build_developer_instructions(turn: &Turn, user_config: &UserConfig) -> Option<String> {
    let mut sections = Vec::new();
    if turn.permissions.filesystem == Filesystem::ReadOnly && turn.directories.temporary_directory.is_some() {
        sections.push(READ_ONLY_NOTICE.to_owned());
    }
    let text = turn.project_instructions.as_deref().unwrap_or_default();
    // Codex truncates the files that this text replaces at the same limit.
    let text = &text[..text.floor_char_boundary(user_config.project_doc_max_bytes.unwrap_or(DEFAULT_MAX_BYTES))];
    if !text.trim().is_empty() {
        sections.push(format!(
            "# AGENTS.md instructions for the project\n\nThese replace the instruction files in the working directory \
             and its parents, and have the same priority as those files.\n\n<INSTRUCTIONS>\n{text}\n</INSTRUCTIONS>"
        ));
    }
    if sections.is_empty() {
        return None;
    }
    let role_instructions = turn.role.as_ref().and_then(|role| role.instructions.clone());
    let inherited = role_instructions.or_else(|| user_config.developer_instructions.clone());
    Some(inherited.into_iter().chain(sections).collect::<Vec<_>>().join("\n\n"))
}

/// Codex reads no instruction file in an untrusted project, and ignores a fallback that is not a file name.
pub(crate) fn list_instruction_file_names(user_config: &UserConfig, cwd: &Path) -> Vec<String> {
    if user_config.project_doc_max_bytes == Some(0) || find_trust_level(user_config, cwd) == Some("untrusted") {
        return Vec::new();
    }
    let mut names = ProjectSettings::default().instruction_file_names;
    for name in &user_config.project_doc_fallback_filenames {
        if !matches!(name.as_str(), "" | "." | "..") && !name.contains(['/', '\0']) && !names.contains(name) {
            names.push(name.clone());
        }
    }
    names
}

/// Whether a turn with write access in `cwd` could have edited the skill at `path`. The sandbox protects `.agents` and
/// `.codex`, but not the target of a symbolic link in them.
pub(crate) fn is_writable_skill(path: &Path, cwd: &Path) -> bool {
    let (Ok(path), Ok(cwd)) = (path.canonicalize(), cwd.canonicalize()) else { return true };
    path.strip_prefix(cwd).is_ok_and(|relative| !relative.starts_with(".agents") && !relative.starts_with(".codex"))
}
