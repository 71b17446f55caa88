//! The state of a whole run.

use std::collections::HashMap;

use dw_agent::Usage;
use dw_ir::PauseReason;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::event::{ItemCount, JOURNAL_VERSION};
use crate::settings::Settings;
use crate::state::git::{ChangeRecord, GitState, ReviewArtifact};
use crate::state::inputs::InputHistory;
use crate::state::progress::Progress;
use crate::state::script_views::ScriptViewHistory;
use crate::state::work::{ApprovalRecord, CallRecord, CommandRecord, PhaseRecord};

/// The version of the layout of `state.json`.
const STATE_SCHEMA_VERSION: u32 = 1;

/// The result of applying every record of a journal. Maps are in order of first appearance.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunState {
    schema_version: u32,
    journal_version: u32,
    /// Also the name of the run's directory.
    pub id: String,
    /// The status of the latest execution, with the start time of the first.
    #[serde(flatten)]
    pub progress: Progress,
    /// Set while the run is paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<PauseReason>,
    /// The settings of the latest execution.
    #[serde(flatten)]
    pub settings: Settings,
    /// The model of the calls that name none, once it is resolved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherited_model: Option<String>,
    /// The calls charged to the budget in all executions.
    pub agent_calls_used: u32,
    /// The timestamp of the first record.
    pub created_at: String,
    /// The timestamp of the last record.
    pub updated_at: String,
    /// The runner's process id, while an execution is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// Set while the run is completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// The tokens used in all executions.
    pub usage: Usage,
    /// The latest record of each call, by id.
    pub calls: IndexMap<String, CallRecord>,
    /// The latest record of each phase, by id.
    pub phases: IndexMap<String, PhaseRecord>,
    /// The latest output of each phase, by id.
    pub outputs: Map<String, Value>,
    /// The latest record of each command, by id.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub commands: IndexMap<String, CommandRecord>,
    /// The change of each mutating command, by id.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub command_changes: IndexMap<String, ChangeRecord>,
    /// The latest record of each approval, by id.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub approvals: IndexMap<String, ApprovalRecord>,
    /// Set once the run has an integration branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<GitState>,
    /// At most one entry, set when an execution that has a reviewer ends with changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub review_artifacts: Vec<ReviewArtifact>,
    /// The state of the latest execution alone.
    #[serde(skip)]
    pub execution: Execution,
    /// The calls, commands and approvals that `--rerun` invalidated and that have not run again yet.
    #[serde(skip)]
    pub rerun: IndexSet<String>,
    /// The agent session that started the latest execution.
    #[serde(skip)]
    pub(crate) review_session: Option<String>,
    #[serde(skip)]
    pub(crate) script_views: ScriptViewHistory,
    /// The files that each execution saw.
    #[serde(skip)]
    pub inputs: InputHistory,
    /// For each finished call, command and approval, the value of `completion_count` when it finished.
    #[serde(skip)]
    pub(crate) completion_ranks: HashMap<String, usize>,
    #[serde(skip)]
    pub(crate) completion_count: usize,
}

/// The state of one execution: the initial run or one resume.
#[derive(Clone, Debug, Default)]
pub struct Execution {
    /// Counts from 1.
    pub number: u32,
    /// RFC 3339.
    pub started_at: String,
    /// The top-level phases that the workflow declares. Empty for a script.
    pub phases: Vec<String>,
    /// The progress of each pipeline, by phase id.
    pub items: IndexMap<String, ItemCount>,
    /// The number of branches and items that failed under `onError: continue`.
    pub tolerated_failures: usize,
    /// The approvals that the execution reached and did not pass.
    pub gates: IndexSet<String>,
    /// The calls and commands that are waiting for a concurrency permit.
    pub queued: IndexSet<String>,
    /// The calls and commands whose stored results were reused.
    pub reused: IndexSet<String>,
    /// Whether the checkout was found to differ from the snapshot.
    pub is_checkout_changed: bool,
    /// The calls and commands that were running in the checkout when it changed.
    pub in_flight_during_change: IndexSet<String>,
}

impl RunState {
    pub(crate) fn new(id: String, created_at: String, settings: Settings) -> Self {
        Self {
            schema_version: STATE_SCHEMA_VERSION,
            journal_version: JOURNAL_VERSION,
            id,
            progress: Progress::default(),
            stop_reason: None,
            settings,
            inherited_model: None,
            agent_calls_used: 0,
            updated_at: created_at.clone(),
            created_at,
            pid: None,
            result: None,
            usage: Usage::default(),
            calls: IndexMap::new(),
            phases: IndexMap::new(),
            outputs: Map::new(),
            commands: IndexMap::new(),
            command_changes: IndexMap::new(),
            approvals: IndexMap::new(),
            git: None,
            review_artifacts: Vec::new(),
            execution: Execution::default(),
            rerun: IndexSet::new(),
            review_session: None,
            script_views: ScriptViewHistory::default(),
            inputs: InputHistory::new(),
            completion_ranks: HashMap::new(),
            completion_count: 0,
        }
    }
}
