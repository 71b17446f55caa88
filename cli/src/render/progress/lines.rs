//! Formats the journal events of a run as log lines.

use std::time::SystemTime;

use dw_ir::FailureKind;
use dw_ir::message_format::format_count;
use dw_journal::{Event, GitEvent, ItemCount, Progress, Record, RunState};
use humantime::parse_rfc3339;

pub(super) struct LogLine {
    pub text: String,
    /// The line is printed even when the live view is active.
    pub is_notable: bool,
}

/// Returns `None` for an event that has no log line.
pub(super) fn format_event(record: &Record, state: &RunState) -> Option<LogLine> {
    let routine = |text| Some(LogLine { text, is_notable: false });
    let notable = |text| Some(LogLine { text, is_notable: true });
    let phase = record.phase_id.as_deref().unwrap_or_default();
    let id = record.call_id.as_deref().unwrap_or_default();
    match &record.event {
        Event::RunStarted { .. } if state.settings.is_dry() => {
            notable(format!("dry run {}: answers are made up", state.id))
        }
        Event::RunStarted { .. } if state.execution.number > 1 => notable(format!("run {} resumed", state.id)),
        Event::RunStarted { .. } => notable(format!("run {} started", state.id)),
        Event::RunCheckoutChanged { .. } => notable("the checkout has changed; the run does not see that".to_owned()),
        Event::RunStopping => notable("stopping".to_owned()),
        Event::PhaseStarted => routine(format!("phase {phase} started")),
        Event::PhaseItems(ItemCount { done: 0, total }) => {
            routine(format!("phase {phase} has {}", format_count(*total, "item")))
        }
        Event::PhaseContinued { error } => {
            routine(format!("phase {phase} goes on after {}", truncate_to_first_line(error)))
        }
        Event::PhaseSkipped => notable(format!("phase {phase} skipped")),
        Event::AgentStarted(start) | Event::VerifierStarted(start) => match &start.rerun_reason {
            Some(reason) => notable(format!("{id} runs again: {reason}")),
            None => routine(format!("{id} started")),
        },
        Event::AgentCached | Event::CommandCached => routine(format!("{id} reused")),
        Event::AgentResumed => routine(format!("{id} goes on from its stored answer")),
        Event::AgentCompleted | Event::VerifierCompleted => {
            let call = state.calls.get(id)?;
            let (time, tokens) = (format_elapsed(&call.progress, SystemTime::now()), call.usage.total_tokens());
            routine(format!("{id} completed in {time}, {tokens} tokens ({} in all)", state.usage.total_tokens()))
        }
        Event::AgentRetry { retry, error, delay_ms } => notable(format!(
            "{id} retry {retry} in {:.1}s: {}",
            *delay_ms as f64 / 1000.0,
            truncate_to_first_line(error)
        )),
        Event::AgentSchemaRepair { error, .. } => {
            routine(format!("{id} is asked to correct: {}", truncate_to_first_line(error)))
        }
        Event::Reconnecting { message } => routine(format!("{id}: {}", truncate_to_first_line(message))),
        Event::Git(step) => match &**step {
            GitEvent::Candidate { paths, .. } => routine(format!("{id} changed {}", format_count(paths.len(), "path"))),
            GitEvent::Rejected(rejection) => {
                notable(format!("{id} rejected: {}", truncate_to_first_line(&rejection.reason)))
            }
            GitEvent::Integrating(update) => {
                let calls: Vec<_> = update.added().iter().map(|added| added.change().call_id()).collect();
                notable(format!("integrating {}", calls.join(", "))).filter(|_| !calls.is_empty())
            }
            _ => None,
        },
        Event::AgentFailed(failure) | Event::VerifierFailed(failure) => match failure.kind {
            FailureKind::Cancelled => routine(format!("{id} stopped")),
            FailureKind::Paused(_) => notable(format!("{id} stopped: {}", truncate_to_first_line(&failure.error))),
            _ => notable(format!("{id} failed: {}", truncate_to_first_line(&failure.error))),
        },
        Event::CommandStarted { argv, .. } => routine(format!("{id} runs {}", truncate_to_first_line(&argv.join(" ")))),
        Event::CommandCompleted(output) => routine(format!("{id} exited with {}", output.exit_code)),
        Event::CommandFailed { error } => notable(format!("{id} failed: {}", truncate_to_first_line(error))),
        Event::ApprovalAnswered { .. } if state.settings.is_dry() => {
            notable(format!("{id}: a dry run assumes approval"))
        }
        Event::ResultDegraded { error } => {
            notable(format!("passed on unchecked, as {}", truncate_to_first_line(error)))
        }
        Event::Log { message, value: Some(value) } => {
            notable(format!("log: {message} {}", truncate_to_first_line(&value.to_string())))
        }
        Event::Log { message, value: None } => notable(format!("log: {message}")),
        _ => None,
    }
}

/// Formats the time from the start to the completion, or to `now` if there is no completion yet.
pub(super) fn format_elapsed(progress: &Progress, now: SystemTime) -> String {
    let parse_time = |text: &Option<String>| text.as_ref().and_then(|text| parse_rfc3339(text).ok()).unwrap_or(now);
    format_interval(parse_time(&progress.started_at), parse_time(&progress.completed_at))
}

pub(super) fn format_interval(from: SystemTime, to: SystemTime) -> String {
    match to.duration_since(from).unwrap_or_default().as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Returns at most 300 characters of the first line. The journal has the complete text.
fn truncate_to_first_line(text: &str) -> String {
    const MAX_CHARS: usize = 300;
    let line: String = text.chars().take_while(|character| *character != '\n').take(MAX_CHARS).collect();
    if line.len() < text.trim_end().len() { line + " ..." } else { line }
}
