//! The agent backends that drive the Codex CLI.
//!
//! [`AppServer`] keeps one `codex app-server` process for a run, and starts a thread for each call. [`Exec`] starts one
//! `codex exec` process for each turn. They share these modules:
//!
//! | Module | Responsibility |
//! |---|---|
//! | [`protocol`], `rpc` | Message types, and the JSON-RPC client |
//! | `settings`, `sandbox`, `environment`, `login_shell` | Translate a call's permissions into Codex's configuration |
//! | `instructions`, `trust` | Apply the project's instructions and trust level in a worktree |
//! | `redaction` | Remove passed secrets from a command's output |
//! | `item_policy`, `refused_calls`, `transcript` | Check a turn's items, and select its answer |
//! | `failure` | Classify errors |
//! | `process_config`, `process`, `watchdog` | Start Codex, and terminate its process tree however the host exits |

#![warn(missing_docs)]

mod app_server;
mod environment;
mod exec;
mod failure;
mod instructions;
mod item_policy;
mod login_shell;
mod process;
mod process_config;
pub mod protocol;
mod redaction;
mod refused_calls;
mod rpc;
mod sandbox;
mod settings;
pub mod stderr;
mod transcript;
mod trust;
mod watchdog;

pub use app_server::reader::{PendingToolCall, TurnReader};
pub use app_server::{AppServer, Login};
pub use environment::NESTING_MARKER;
pub use exec::Exec;
pub use exec::reader::ExecReader;
pub use item_policy::check_item;
pub use login_shell::LoginProfile;
pub use process_config::CodexProcessConfig;
pub use refused_calls::check_log_line;
pub use rpc::{RpcClient, RpcError};
