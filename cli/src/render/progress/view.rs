//! Builds the rows of the live view from the state of a run. This module does no I/O.

use std::time::SystemTime;

use dw_journal::{Event, ItemCount, Record, RunState, Status};
use humantime::parse_rfc3339;
use indexmap::IndexMap;

use super::lines::{format_elapsed, format_interval};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RowStyle {
    Plain,
    Heading,
    Dimmed,
    Success,
    Warning,
    Failure,
}

pub(super) type Row = (RowStyle, String);

/// The running calls and commands, by id in start order, with the current activity of each.
#[derive(Default)]
pub(super) struct View {
    active: IndexMap<String, Activity>,
}

struct Activity {
    started_at: Option<SystemTime>,
    label: &'static str,
}

const RETRYING: &str = "retrying";

impl View {
    pub fn apply_record(&mut self, record: &Record) {
        let label = match &record.event {
            Event::RunStarted { .. } => return self.active.clear(),
            Event::AgentStarted(_) | Event::VerifierStarted(_) => Some("starting"),
            Event::TurnStarted | Event::ItemCompleted(_) => Some("thinking"),
            Event::ItemStarted(item) => Some(match item.item_type.as_str() {
                "command_execution" => "running a command",
                "file_change" => "editing files",
                "mcp_tool_call" | "dynamic_tool_call" => "calling a tool",
                "web_search" => "searching the web",
                "agent_message" => "writing",
                _ => "thinking",
            }),
            Event::AgentRetry { .. } | Event::Reconnecting { .. } => Some(RETRYING),
            Event::AgentOutput { .. } | Event::AgentResumed => Some("being verified"),
            Event::CommandStarted { .. } => Some("running"),
            Event::AgentCompleted
            | Event::AgentFailed(_)
            | Event::VerifierCompleted
            | Event::VerifierFailed(_)
            | Event::CommandCompleted(_)
            | Event::CommandFailed { .. } => None,
            _ => return,
        };
        let Some(id) = &record.call_id else { return };
        match label {
            Some(label) => {
                let create_activity = || Activity { started_at: parse_rfc3339(&record.timestamp).ok(), label };
                self.active.entry(id.clone()).or_insert_with(create_activity).label = label;
            }
            None => drop(self.active.shift_remove(id)),
        }
    }

    /// Returns at most `max_rows` rows: the title, the phases, the running calls, the call counts and the budget.
    pub fn build_rows(&self, state: &RunState, max_rows: usize, now: SystemTime) -> Vec<Row> {
        let execution_start = parse_rfc3339(&state.execution.started_at).unwrap_or(now);
        let kind = if state.settings.is_dry() { "  dry run" } else { "" };
        let title = format!(
            "{}  {}  {}{kind}",
            state.settings.workflow.name,
            state.progress.status.name(),
            format_interval(execution_start, now)
        );
        let mut rows = vec![(RowStyle::Heading, title)];
        rows.extend(build_phase_rows(state, (max_rows / 3).max(1), now));

        let footer = [(RowStyle::Plain, self.format_call_counts(state)), (RowStyle::Dimmed, format_budget(state))];
        let available_rows = max_rows.saturating_sub(rows.len() + footer.len());
        let visible_count =
            if self.active.len() > available_rows { available_rows.saturating_sub(1) } else { available_rows };
        rows.extend(self.active.iter().take(visible_count).map(|(id, Activity { started_at, label })| {
            let style = if *label == RETRYING { RowStyle::Warning } else { RowStyle::Plain };
            (style, format!("  {:>6}  {id}  {label}", format_interval(started_at.unwrap_or(now), now)))
        }));
        if self.active.len() > visible_count {
            rows.push((RowStyle::Dimmed, format!("  and {} more", self.active.len() - visible_count)));
        }
        rows.extend(footer);
        rows.truncate(max_rows);
        rows
    }

    fn format_call_counts(&self, state: &RunState) -> String {
        let calls = state.summarize().calls;
        let retrying = self.active.values().filter(|activity| activity.label == RETRYING).count();
        let optional = [
            (self.active.len() - retrying, "running"),
            (retrying, "retrying"),
            (state.execution.queued.len(), "waiting"),
            (calls.failed, "failed"),
            (state.execution.reused.len(), "reused"),
        ];
        let rest =
            optional.into_iter().filter(|(count, _)| *count > 0).map(|(count, label)| format!(", {count} {label}"));
        format!("{} done{}", calls.completed, rest.collect::<String>())
    }
}

fn format_budget(state: &RunState) -> String {
    let limits = state.settings.limits;
    let token_limit = limits.max_tokens.map_or_default(|limit| format!("/{limit}"));
    format!(
        "{}/{} calls, {}{token_limit} tokens",
        state.agent_calls_used,
        limits.max_agents,
        state.usage.total_tokens()
    )
}

/// Returns at most `available_rows` consecutive phases, centred on the first unfinished phase.
fn build_phase_rows(state: &RunState, available_rows: usize, now: SystemTime) -> Vec<Row> {
    let execution_start = &state.execution.started_at;
    let find_started_phase =
        |id: &str| state.phases.get(id).filter(|phase| phase.progress.started_at.as_ref() >= Some(execution_start));
    let ids: Vec<&String> = match &state.execution.phases[..] {
        [] => state.phases.keys().filter(|id| find_started_phase(id).is_some()).collect(),
        declared => declared.iter().collect(),
    };
    let first_unfinished =
        ids.iter().position(|id| find_started_phase(id).is_none_or(|phase| !phase.progress.status.is_terminal()));
    let first = first_unfinished
        .unwrap_or(ids.len())
        .saturating_sub(available_rows / 2)
        .min(ids.len().saturating_sub(available_rows));
    let build_row = |id: &&String| {
        let Some(phase) = find_started_phase(id) else { return (RowStyle::Dimmed, format!("· {id}")) };
        let calls = phase.calls.iter().filter_map(|call| state.calls.get(call));
        let done = calls.filter(|call| call.progress.status == Status::Completed).count();
        let progress_text = match state.execution.items.get(*id) {
            Some(ItemCount { done, total }) => format!("  {done}/{total} items"),
            None if state.execution.gates.contains(*id) => "  awaiting approval".to_owned(),
            None if phase.calls.is_empty() => String::new(),
            None => format!("  {done} done"),
        };
        let detail = format!("{id}{progress_text}  {}", format_elapsed(&phase.progress, now));
        match phase.progress.status {
            Status::Completed => (RowStyle::Success, format!("✓ {detail}")),
            Status::Failed => (RowStyle::Failure, format!("✗ {detail}")),
            Status::Skipped => (RowStyle::Dimmed, format!("- {id}  skipped")),
            _ => (RowStyle::Plain, format!("▸ {detail}")),
        }
    };
    ids.iter().skip(first).take(available_rows).map(build_row).collect()
}
