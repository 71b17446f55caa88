//! Builds the template data for the sections of a run's page: summary, timeline, verdicts, tokens and diff.

use dw_agent::Usage;
use dw_journal::{CallKind, CallRecord, CommandRecord, Progress, RunState};
use indexmap::IndexMap;
use serde_json::Value;

use super::describe::{INHERITED_MODEL, Property, format_argv, format_model_and_effort};
use super::timeline::{ActiveTime, format_duration, get_interval};
use crate::render::summary::describe_checkout_change;

pub struct RunView<'a> {
    pub state: &'a RunState,
    pub properties: Vec<Property>,
    /// Calls and commands, sorted by start time.
    pub timeline: Vec<TimelineEntry<'a>>,
    pub tokens: [(&'static str, Vec<TokenRow<'a>>); 2],
    pub result: Option<String>,
    /// Each line of the diff with its CSS class.
    pub diff: Vec<(&'static str, &'a str)>,
}

pub struct TimelineEntry<'a> {
    pub id: &'a str,
    pub status: &'static str,
    pub duration: String,
    /// Start of the entry's bar, as a percentage of the run's active time.
    pub offset_percent: f64,
    pub width_percent: f64,
    /// For a verifier call, the `accepted` and `reason` fields of its answer.
    pub verdict: Option<(bool, &'a str)>,
    pub properties: Vec<Property>,
}

#[derive(Default)]
pub struct TokenRow<'a> {
    pub name: &'a str,
    pub calls: u64,
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl<'a> RunView<'a> {
    pub fn new(state: &'a RunState, diff: &'a str) -> Self {
        let time = ActiveTime::from_state(state);
        let calls = state.calls.values().map(|call| TimelineEntry {
            verdict: get_verdict(call),
            ..build_timeline_entry(&call.id, &call.progress, describe_call(call), state, &time)
        });
        let commands = state
            .commands
            .values()
            .map(|run| build_timeline_entry(&run.id, &run.progress, describe_command(run), state, &time));
        let mut timeline: Vec<_> = calls.chain(commands).collect();
        timeline.sort_by(|left, right| left.offset_percent.total_cmp(&right.offset_percent));
        Self {
            state,
            properties: describe_run(state, &time),
            timeline,
            tokens: [
                ("phase", group_token_usage(state, |call| &call.phase_id)),
                ("model", group_token_usage(state, |call| call.model.as_deref().unwrap_or(INHERITED_MODEL))),
            ],
            result: state.result.as_ref().map(|result| format!("{result:#}")),
            diff: diff.lines().map(|line| (classify_diff_line(line), line)).collect(),
        }
    }

    pub fn get_phase_status(&self, phase: &str) -> &'static str {
        self.state.phases.get(phase).map_or("pending", |phase| phase.progress.status.name())
    }

    pub fn has_verdicts(&self) -> bool {
        self.timeline.iter().any(|entry| entry.verdict.is_some())
    }
}

fn describe_run(state: &RunState, time: &ActiveTime) -> Vec<Property> {
    let summary = state.summarize();
    let calls = summary.calls;
    let mut properties = Vec::from_iter(summary.error.as_ref().map(|error| Property::new("error", error)));
    properties.extend([
        Property::new("started", &state.created_at),
        Property::new("working time", format_duration(time.total)),
        Property::new(
            "calls",
            format!(
                "{} completed, {} failed, {} reused; {} of a budget of {} spent",
                calls.completed,
                calls.failed,
                state.execution.reused.len(),
                state.agent_calls_used,
                state.settings.limits.max_agents
            ),
        ),
        Property::new("tokens", summary.tokens.to_string()),
        Property::new("workflow", summary.workflow.display().to_string()),
    ]);
    properties.extend(describe_checkout_change(&summary).map(|change| Property::new("checkout", change)));
    properties.extend(summary.integration_branch.map(|branch| Property::new("branch", branch)));
    properties.extend(state.approvals.values().map(|approval| {
        let answer = approval.approved.map_or("waiting", |approved| if approved { "approved" } else { "rejected" });
        Property::new(answer, format!("{}: {}", approval.phase_id, approval.message))
    }));
    properties
}

fn build_timeline_entry<'a>(
    id: &'a str,
    progress: &Progress,
    mut properties: Vec<Property>,
    state: &RunState,
    time: &ActiveTime,
) -> TimelineEntry<'a> {
    let (start, end) =
        get_interval(progress, state).map_or_default(|(start, end)| (time.get_offset(start), time.get_offset(end)));
    let to_percent =
        |part: std::time::Duration| if time.total.is_zero() { 0.0 } else { 100.0 * part.div_duration_f64(time.total) };
    properties.splice(..0, progress.error.as_ref().map(|error| Property::new("error", error)));
    let duration = end.saturating_sub(start);
    TimelineEntry {
        id,
        status: progress.status.name(),
        duration: format_duration(duration),
        offset_percent: to_percent(start),
        width_percent: to_percent(duration),
        verdict: None,
        properties,
    }
}

fn describe_call(call: &CallRecord) -> Vec<Property> {
    let model = format_model_and_effort(&call.model, &call.reasoning_effort);
    let json = |label, value: &Option<Value>| value.as_ref().map(|value| Property::new(label, format!("{value:#}")));
    let model_usage = Property::new("route", format!("{model} · {} tokens", call.usage.total_tokens()));
    [
        Some(model_usage),
        Some(Property::new("prompt", &call.prompt)),
        json("input", &call.input),
        json("answer", &call.output),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn describe_command(run: &CommandRecord) -> Vec<Property> {
    let mut properties = vec![Property::new("command", format_argv(&run.argv))];
    if let Some(output) = &run.output {
        properties.extend([
            Property::new("exit code", output.exit_code.to_string()),
            Property::new("stdout", &output.stdout),
            Property::new("stderr", &output.stderr),
        ]);
    }
    properties.retain(|property| !property.text.is_empty());
    properties
}

fn get_verdict(call: &CallRecord) -> Option<(bool, &str)> {
    let answer = call.output.as_ref().filter(|_| call.kind == CallKind::Verifier)?;
    Some((answer.get("accepted")?.as_bool()?, answer.get("reason").and_then(Value::as_str).unwrap_or_default()))
}

fn group_token_usage<'a>(state: &'a RunState, get_group_name: impl Fn(&'a CallRecord) -> &'a str) -> Vec<TokenRow<'a>> {
    let mut rows = IndexMap::<_, TokenRow>::new();
    for call in state.calls.values() {
        let (name, Usage { input_tokens, cached_input_tokens, output_tokens, .. }) = (get_group_name(call), call.usage);
        let row = rows.entry(name).or_insert_with(|| TokenRow { name, ..TokenRow::default() });
        row.calls += 1;
        row.input += input_tokens;
        row.cached += cached_input_tokens;
        row.output += output_tokens;
    }
    rows.into_values().collect()
}

fn classify_diff_line(line: &str) -> &'static str {
    match line.bytes().next() {
        _ if line.starts_with("diff --git ") => "file",
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b'@') => "hunk",
        _ => "",
    }
}
