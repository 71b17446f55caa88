//! Runs of the TypeScript `codex-dw`, which uses the same store directory. They are listed and never written.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use dw_agent::Usage;
use serde::Deserialize;

use crate::state::progress::Status;
use crate::store::directory::RunDirectory;
use crate::store::error::StoreError;
use crate::store::files::read_json_file;
use crate::views::summary::{Listing, Summary};

/// The TypeScript runner rewrites its lock file every second, so an older heartbeat means that the runner is dead.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ForeignState {
    id: String,
    status: Status,
    workflow_path: PathBuf,
    profile: String,
    created_at: String,
    updated_at: String,
    usage: Usage,
    calls: HashMap<String, ForeignCall>,
    error: Option<String>,
    git: Option<ForeignGitState>,
}

#[derive(Deserialize)]
struct ForeignCall {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ForeignGitState {
    integration_branch: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ForeignLock {
    heartbeat_at: String,
}

pub(super) fn read_foreign_listing(directory: &RunDirectory) -> Result<Listing, StoreError> {
    let state: ForeignState = read_json_file(&directory.state_path())?;
    let has_died = matches!(state.status, Status::Running | Status::Stopping) && !has_recent_heartbeat(directory);
    Ok(Listing {
        name: state.workflow_path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        summary: Summary {
            id: state.id,
            status: if has_died { Status::Stopped } else { state.status },
            workflow: state.workflow_path,
            profile: state.profile,
            calls: state.calls.values().map(|call| call.status).collect(),
            tokens: state.usage.total_tokens(),
            integration_branch: state.git.map(|git| git.integration_branch),
            tolerated_failures: None,
            merge_command: None,
            error: state.error,
            stop_reason: None,
            dry_run: false,
            checkout_changed: false,
            in_flight_during_change: Vec::new(),
            base: None,
        },
        created_at: state.created_at,
        updated_at: state.updated_at,
        foreign: true,
    })
}

fn has_recent_heartbeat(directory: &RunDirectory) -> bool {
    let lock = read_json_file::<ForeignLock>(&directory.heartbeat_path());
    let heartbeat = lock.ok().and_then(|lock| humantime::parse_rfc3339(&lock.heartbeat_at).ok());
    heartbeat.is_some_and(|heartbeat| heartbeat.elapsed().is_ok_and(|age| age <= HEARTBEAT_TIMEOUT))
}
