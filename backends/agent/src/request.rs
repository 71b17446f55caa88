//! The requests that a backend executes, and their results.
//!
//! The journal stores [`CommandOutput`], so its serialised form must not change.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use dw_ir::{ModelSelection, Permissions, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One prompt and its settings. Every turn carries all settings, because a resumed thread does not keep all of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    /// The id of the call that the turn belongs to, such as `review/file.main`.
    pub call_id: String,
    /// The thread to resume, or `None` to start one. If the thread is missing or locked, the turn reports `ThreadLost`
    /// and fails as `Transient`.
    pub thread_id: Option<String>,
    /// The complete user message.
    pub prompt: String,
    /// The schema against which the executor validates the answer.
    pub schema: Value,
    /// The strict form of `schema` that is sent to the model, or `None` if `schema` has no strict form.
    pub wire_schema: Option<Value>,
    /// An unset model or effort is inherited from the user's configuration.
    pub model_selection: ModelSelection,
    /// Supplies the developer instructions and the thread name.
    pub role: Option<Role>,
    /// If set, replaces every instruction file of the project, such as `AGENTS.md`. Empty text means no instructions.
    /// The user's global instructions still apply.
    pub project_instructions: Option<String>,
    /// The backend enforces these, and fails the turn with `Violation` if the model exceeds them.
    pub permissions: Permissions,
    /// Where the model's commands run.
    pub directories: WorkingDirectories,
    /// Whether the backend stores the thread so that it can be resumed.
    pub is_durable: bool,
}

/// Where the processes of a turn or command run. Every directory must exist and have a UTF-8 path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkingDirectories {
    /// The checkout or worktree in which commands start. Writable only with write access.
    pub cwd: PathBuf,
    /// A private directory that becomes `TMPDIR`. Writable with or without write access.
    pub temporary_directory: Option<PathBuf>,
    /// An ancestor of `temporary_directory` that a turn may write to instead. The model's instructions name the writable
    /// directory, so only calls that share it have a common prompt prefix.
    pub temporary_root: Option<PathBuf>,
    /// If `cwd` is in a worktree, the root of the user's checkout, whose trust level the worktree has.
    pub checkout: Option<PathBuf>,
    /// Environment variables that are set for every process. `GIT_CONFIG_PARAMETERS` is appended to its inherited value.
    pub variables: BTreeMap<String, String>,
}

impl WorkingDirectories {
    /// Has no temporary directory, checkout or variables.
    pub fn new(cwd: impl Into<PathBuf>) -> Self {
        Self {
            cwd: cwd.into(),
            temporary_directory: None,
            temporary_root: None,
            checkout: None,
            variables: BTreeMap::new(),
        }
    }

    /// The directory for temporary files that a turn's sandbox makes writable.
    pub fn get_writable_temporary_directory(&self) -> Option<&PathBuf> {
        self.temporary_root.as_ref().or(self.temporary_directory.as_ref())
    }
}

/// The settings that a call inherits from the user's configuration in one directory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectSettings {
    /// The model of a call that names none, or `None` if the backend cannot name it.
    pub model: Option<String>,
    /// The names of instruction files, in order of precedence. Only the first that exists in a directory applies.
    pub instruction_file_names: Vec<String>,
}

impl Default for ProjectSettings {
    fn default() -> Self {
        Self { model: None, instruction_file_names: vec!["AGENTS.override.md".to_owned(), "AGENTS.md".to_owned()] }
    }
}

/// The maximum size of each of a command's `stdin`, `stdout` and `stderr`: 16 MiB.
pub const MAX_STREAM_BYTES: usize = 16 << 20;

/// One program to run in a sandbox, without a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandRequest {
    /// The program and its arguments. No shell interprets them.
    pub argv: Vec<String>,
    /// The standard input, of at most [`MAX_STREAM_BYTES`]. `None` is empty input.
    pub stdin: Option<String>,
    /// The names of variables that the program inherits even if they look secret. Each must be set, and its value is
    /// redacted in the output.
    pub env: Vec<String>,
    /// Where the program runs.
    pub directories: WorkingDirectories,
    /// Only `filesystem` and `network` apply.
    pub permissions: Permissions,
    /// After this duration the program is terminated, and the request fails with `Timeout`.
    pub timeout: Duration,
}

/// The result of a command that ran to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandOutput {
    /// 0 for success.
    pub exit_code: i32,
    /// The whole stream, with U+FFFD for each invalid UTF-8 sequence. Past [`MAX_STREAM_BYTES`] the request fails.
    pub stdout: String,
    /// Decoded and limited like `stdout`.
    pub stderr: String,
    /// Whether the program could not be executed. `exit_code` and `stderr` then come from the backend.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unstarted: bool,
}

/// The result of a callee, as the calling model receives it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolReply {
    /// If false, the model sees a failed tool call, and its turn continues.
    pub success: bool,
    /// The output of the tool call.
    pub text: String,
}
