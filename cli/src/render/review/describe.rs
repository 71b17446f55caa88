//! Describes a plan and its steps in text that the terminal, graph and HTML renderers share.

use std::time::Duration;

use dw_executor::ResumePreview;
use dw_ir::message_format::{format_count, format_preview, truncate_text};
use dw_ir::types::Count;
use dw_ir::{Filesystem, Schedule, ToolAllowlist, Tools, format_as_text};
use dw_planner::summary::{Agent, CriticalPath, PlanSummary, RenderedProgram, Step, StepKind, Text, WriteMode};
use indexmap::IndexSet;
use serde_json::json;

use super::Review;

const MAX_LISTED_NAMES: usize = 8;
const MAX_EXPANDED_ITEMS: usize = 3;
const MAX_CAPTION_CHARS: usize = 200;
pub const INHERITED_MODEL: &str = "Codex's default model";

/// A labelled value that describes a plan, a step or a run.
pub struct Property {
    pub label: String,
    pub text: String,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// Always shown in full, because a reviewer must see all of it.
    Always,
    /// Truncated to one line in a terminal, unless `--verbose` is given.
    Truncated,
    /// Shown only with `--verbose`, or in a collapsed section of a page.
    Verbose,
}

impl Property {
    pub fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into(), visibility: Visibility::Always }
    }

    pub fn truncated(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { visibility: Visibility::Truncated, ..Self::new(label, text) }
    }

    fn verbose(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { visibility: Visibility::Verbose, ..Self::new(label, text) }
    }
}

/// Describes the budget, the critical path, the permissions and the arguments of the plan.
pub fn describe_plan(review: &Review) -> Vec<Property> {
    let (summary, limits) = (&review.summary, review.summary.limits);
    let overrun_note =
        if summary.calls.can_exceed(limits.max_agents.into()) { "; the run pauses if that is spent" } else { "" };
    let budget = format!("a budget of {} ({} profile)", limits.max_agents, limits.profile.name());
    let mut properties = vec![
        Property::new("calls", format!("{}, of {budget}{overrun_note}", summary.calls)),
        Property::new(
            "concurrency",
            format!("peak of {}, of {} allowed", summary.peak_concurrency, limits.concurrency),
        ),
    ];
    properties.extend(
        limits.max_tokens.map(|tokens| Property::new("tokens", format!("no call starts once {tokens} are used"))),
    );
    properties.extend(describe_critical_paths(summary));
    properties.push(Property::new("authority", format_permissions(review)));
    properties.extend(summary.setup.iter().map(|program| Property::new("setup", format_program(program))));
    properties.push(Property::verbose("transport", format_as_text(&json!(review.transport))));
    properties.extend(match &summary.args {
        Some(args) if *args == json!({}) => None,
        Some(args) => Some(Property::truncated("arguments", args.to_string())),
        None => Some(Property::new("arguments", "none given, so this plan is for any that the schema allows")),
    });
    properties.extend(summary.result.as_ref().map(|result| Property::verbose("result", result)));
    if summary.scripted {
        properties
            .push(Property::new("script", "it decides its calls as it runs; these are the ones that can be seen"));
    }
    properties.extend(review.estimate.as_ref().map(|estimate| Property::new("estimate", estimate.to_string())));
    properties
}

fn describe_critical_paths(summary: &PlanSummary) -> Vec<Property> {
    let format_path = |path: &CriticalPath| {
        format!("{} in a row: {}", format_count(path.calls, "call"), join_truncated(&path.phases, " → "))
    };
    let (sequential, dataflow) = (&summary.critical_path.sequential, &summary.critical_path.dataflow);
    let selected = format_path(summary.get_effective_critical_path());
    let (selected, other) = match summary.schedule {
        _ if summary.scripted => (selected, None),
        _ if dataflow.calls == sequential.calls => {
            (format!("{selected} (the same under sequential and dataflow)"), None)
        }
        Schedule::Sequential => {
            (selected, Some(format!("`schedule: dataflow` would shorten it to {}", format_path(dataflow))))
        }
        Schedule::Dataflow => {
            (selected, Some(format!("under dataflow; sequential would be {}", format_path(sequential))))
        }
    };
    [Property::new("critical path", selected)].into_iter().chain(other.map(|other| Property::new("", other))).collect()
}

fn format_permissions(review: &Review) -> String {
    let steps = review.summary.list_reachable_steps();
    let count_steps = |matches: &dyn Fn(&Step) -> bool| steps.iter().filter(|step| matches(step)).count();
    let format_non_zero = |count: usize, noun| (count > 0).then(|| format_count(count, noun));
    let writers = format_non_zero(count_steps(&|step| step.kind == StepKind::Writer), "writer");
    let network_agents =
        format_non_zero(count_steps(&|step| step.agent.as_ref().is_some_and(|agent| agent.network)), "agent");
    let programs: Vec<_> =
        review.summary.setup.iter().chain(steps.iter().flat_map(|step| &step.text.commands)).collect();
    let network_commands =
        format_non_zero(programs.iter().filter(|program| program.network == Some(true)).count(), "command");
    let modes = [WriteMode::Build, WriteMode::Mutating].into_iter().filter_map(|mode| {
        let count = count_steps(&|step| step.mode == Some(mode));
        (count > 0).then(|| format!("{count} {}", format_as_text(&json!(mode))))
    });
    let commands = format_non_zero(programs.len(), "command").map(|commands| match &modes.collect::<Vec<_>>()[..] {
        [] => commands,
        modes => format!("{commands} ({})", modes.join(", ")),
    });
    let variable_names: IndexSet<_> = programs.iter().flat_map(|program| &program.env).map(String::as_str).collect();
    let variables =
        (!variable_names.is_empty()).then(|| format!("passes env {}", Vec::from_iter(variable_names).join(", ")));
    let files = match (writers, review.allows_mutation) {
        (Some(writers), true) => format!("changes files through {writers}"),
        (Some(writers), false) => format!("changes files through {writers}, so the run will need --allow-mutation"),
        (None, true) if review.summary.scripted => "the script may change files".to_owned(),
        (None, _) => "read-only".to_owned(),
    };
    let unknown_effects = (count_steps(&|step| step.kind == StepKind::Unknown) > 0)
        .then(|| "what cannot be seen of the script may use the network or run commands".to_owned());
    let offline = unknown_effects.is_none().then(|| "no network".to_owned());
    let network_users = [network_agents, network_commands].into_iter().flatten().collect::<Vec<_>>().join(" and ");
    let network = if network_users.is_empty() { offline } else { Some(format!("network for {network_users}")) };
    let approvals = format_non_zero(count_steps(&|step| step.kind == StepKind::Approval), "approval");
    [Some(files), network, commands, variables, approvals, unknown_effects]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("; ")
}

/// Lists the calls that a resume would reuse, would run, or can decide on only at run time.
pub fn describe_resume(ResumePreview { reused, run, undecided, stale }: &ResumePreview) -> Vec<Property> {
    let list = |label, ids: &[String]| (!ids.is_empty()).then(|| Property::truncated(label, ids.join(", ")));
    let mut properties =
        vec![Property::new("resume", format!("would reuse {}, and begin by running {}", reused.len(), run.len()))];
    properties.extend(list("reused", reused));
    properties.extend(run.iter().map(|(id, reason)| Property::new("runs", format!("{id}: {reason}"))));
    properties.extend(stale.iter().map(|(id, reason)| Property::new("stale", format!("{id}: {reason}"))));
    let choice = "nothing runs until you choose: --refresh asks again, --allow-drift keeps what is stale";
    properties.extend((!stale.is_empty()).then(|| Property::new("choice", choice)));
    properties.extend(list("undecided", undecided));
    properties.extend(
        (!undecided.is_empty())
            .then(|| Property::new("", "each is reused unless a new answer changes what it is asked")),
    );
    properties
}

/// Formats the kind, repetition and conditions of `step` as one line.
pub fn format_heading(step: &Step) -> String {
    let subject = step.subject.as_deref();
    let format_repeats = |noun| format_count(step.repeats.unwrap_or(Count::ONE), noun);
    let mut parts = vec![match (step.kind, &step.agent) {
        (_, Some(agent)) => format_agent(agent),
        _ if let Some(mode) = step.mode => format!("command · {}", format_as_text(&json!(mode))),
        (StepKind::Pipeline, _) => {
            format!("pipeline, {}{}", format_repeats("item"), subject.map_or_default(|from| format!(" from {from}")))
        }
        (StepKind::Loop, _) => format!(
            "loop, {}{}",
            format_repeats("round"),
            step.until.as_ref().map_or_default(|until| format!(" until {until}"))
        ),
        (StepKind::Recover, _) => format!("only if {} fails", subject.unwrap_or_default()),
        (StepKind::Validate, _) => format!("validates {}", subject.unwrap_or_default()),
        (StepKind::Unknown, _) => "work that cannot be seen before the script runs".to_owned(),
        (StepKind::Sequence, _) => String::new(),
        (kind, _) => format_as_text(&json!(kind)),
    }];
    parts.extend(step.concurrency.map(|concurrency| format!("{concurrency} at a time")));
    parts.extend((!step.steps.is_empty()).then(|| format_count(step.calls, "call")));
    parts.extend(step.continues_on_error.then(|| "goes on after a failure".to_owned()));
    parts.extend((!step.after.is_empty()).then(|| format!("after {}", step.after.join(", "))));
    parts.extend(
        step.when
            .as_ref()
            .map(|when| format!("{} {when}", if step.skipped { "SKIPPED: runs only when" } else { "when" })),
    );
    parts.retain(|part| !part.is_empty());
    parts.join(" · ")
}

fn format_agent(agent: &Agent) -> String {
    let sandbox = if agent.sandbox == Filesystem::ReadOnly { "read-only" } else { "workspace-write" };
    let tools = match &agent.tools {
        Tools::Inherited => "Codex's tools".to_owned(),
        Tools::Only(allowlist) if allowlist.tools.is_empty() => "no tools".to_owned(),
        Tools::Only(allowlist) => format!("only {} of {}", allowlist.tools.join(", "), allowlist.server.name),
    };
    let network = if agent.network { "NETWORK" } else { "no network" };
    format!("{} · {sandbox} · {network} · {tools}", format_model_and_effort(&agent.model, &agent.effort))
}

pub fn format_model_and_effort(model: &Option<String>, effort: &Option<String>) -> String {
    format!("{} · {} effort", model.as_deref().unwrap_or(INHERITED_MODEL), effort.as_deref().unwrap_or("default"))
}

/// Returns the properties of `step` that [`format_heading`] omits.
pub fn describe_step(step: &Step) -> Vec<Property> {
    let mut properties = describe_items(step);
    properties.extend(describe_item_texts(step));
    let repairs = step.repairs.filter(|repairs| *repairs > 0);
    properties.extend(repairs.map(|repairs| Property::new("repairs", format!("up to {repairs}"))));
    properties.extend(step.agent.iter().flat_map(describe_agent_settings));
    properties.extend(step.verifier.as_ref().map(|verifier| Property::verbose("verifier", format_agent(verifier))));
    properties.extend(step.workspace_key.as_ref().map(|key| Property::verbose("workspace", key)));
    properties
}

fn describe_items(step: &Step) -> Vec<Property> {
    let list = |entries: Vec<String>| Property::truncated("items", entries.join(", "));
    match step.key {
        _ if step.items.is_empty() => Vec::new(),
        Some(_) => vec![list(step.items.keys().cloned().collect())],
        None => {
            // Call ids end in the item's hash, which does not identify the item to a reader.
            let hashes = step
                .items
                .iter()
                .map(|(key, item)| Property::verbose("key", format!("{key} is {}", format_preview(item))));
            [list(step.items.values().map(ToString::to_string).collect())].into_iter().chain(hashes).collect()
        }
    }
}

fn describe_agent_settings(agent: &Agent) -> Vec<Property> {
    let callees = agent.callees.iter().map(|callee| format!("{} as {}", callee.component, callee.alias));
    let mut properties: Vec<_> = callees.map(|callee| Property::new("may call", callee)).collect();
    properties.extend(agent.input.as_ref().map(|input| Property::truncated("input", input.to_string())));
    if let Tools::Only(ToolAllowlist { server, .. }) = &agent.tools {
        properties.push(Property::verbose(
            "server",
            format_argv(&[std::slice::from_ref(&server.command), &server.args].concat()),
        ));
    }
    properties.extend(
        agent
            .role
            .iter()
            .flat_map(|role| &role.instructions)
            .map(|instructions| Property::verbose("role", instructions)),
    );
    properties.push(Property::verbose("answer", agent.output_schema.to_string()));
    let timeout = humantime::format_duration(Duration::from_secs(agent.timeout_seconds));
    properties.push(Property::verbose("limits", format!("timeout {timeout}, retries {}", agent.retries)));
    properties
}

/// Shows each item's expanded text for up to [`MAX_EXPANDED_ITEMS`] items, and the shared template for more.
fn describe_item_texts(step: &Step) -> Vec<Property> {
    let mut items: Vec<_> = step.per_item.values().map(|text| describe_texts(text, step).into_iter()).collect();
    let mut properties = Vec::new();
    for shared in describe_texts(&step.text, step) {
        let entries: Vec<_> =
            items.iter_mut().filter_map(Iterator::next).filter(|property| property.text != shared.text).collect();
        if (1..=MAX_EXPANDED_ITEMS).contains(&entries.len()) {
            properties.extend(entries);
        } else {
            properties.push(shared);
            properties.extend(entries.into_iter().map(|property| Property::verbose(property.label, property.text)));
        }
    }
    properties
}

fn describe_texts(text: &Text, step: &Step) -> Vec<Property> {
    let truncated = |label, text: &String| Property::truncated(label, text.trim_end());
    let prompt = text
        .prompt
        .iter()
        .map(|prompt| truncated(if step.kind == StepKind::Approval { "asks" } else { "prompt" }, prompt));
    let ownership = (!text.ownership.is_empty()).then(|| Property::new("owns", text.ownership.join(", ")));
    let format_reads = |globs: &Vec<String>| if globs.is_empty() { "no file".to_owned() } else { globs.join(", ") };
    let mut programs = text.commands.iter().map(format_program);
    let own_program = if step.agent.is_none() { programs.next() } else { None };
    prompt
        .chain(own_program.map(|program| Property::new("runs", program)))
        .chain(text.stdin.iter().map(|stdin| truncated("stdin", stdin)))
        .chain(text.reads.iter().map(|globs| Property::truncated("reads", format_reads(globs))))
        .chain(ownership)
        .chain(programs.map(|program| Property::new("check", program)))
        .chain(text.verifier_prompt.iter().map(|prompt| truncated("verify", prompt)))
        .collect()
}

/// Formats a short description of `step` for a graph node.
pub fn format_caption(step: &Step) -> String {
    let programs = &step.text.commands;
    let caption = match (&step.agent, programs.first()) {
        (Some(agent), _) => {
            let writes = (step.kind == StepKind::Writer).then_some("writes");
            let effort = agent.effort.as_ref().map(|effort| format!("{effort} effort"));
            let tags = [agent.model.as_deref(), effort.as_deref(), writes, agent.network.then_some("network")];
            tags.into_iter().flatten().collect::<Vec<_>>().join(" · ")
        }
        (None, Some(program)) => format!("$ {}", format_argv(&program.argv)),
        (None, None) => format_heading(step),
    };
    // The tags are appended after truncation, so that a long argv cannot hide them.
    let mut parts = vec![truncate_text(&caption, MAX_CAPTION_CHARS)];
    parts.extend(step.mode.map(|mode| format_as_text(&json!(mode))));
    for (index, program) in programs.iter().enumerate() {
        let prefix = if index == 0 && step.agent.is_none() { "" } else { "check " };
        parts.extend((program.network == Some(true)).then(|| format!("{prefix}network")));
        parts.extend((!program.env.is_empty()).then(|| format!("{prefix}env {}", program.env.join(", "))));
    }
    parts.join(" · ")
}

/// Formats the argv of `program`, followed by its declared network access and environment variables.
pub fn format_program(program: &RenderedProgram) -> String {
    let network = program.network.map(|network| if network { "NETWORK" } else { "no network" }.to_owned());
    let variables = (!program.env.is_empty()).then(|| format!("env {}", program.env.join(", ")));
    [Some(format_argv(&program.argv)), network, variables].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Joins `argv` with spaces. An empty argument, or one with a special character, is quoted as a JSON string.
pub fn format_argv(argv: &[String]) -> String {
    let is_plain = |argument: &str| {
        !argument.is_empty()
            && argument.chars().all(|character| character.is_alphanumeric() || "-_./=:,+@%{}".contains(character))
    };
    argv.iter()
        .map(|argument| if is_plain(argument) { argument.clone() } else { json!(argument).to_string() })
        .collect::<Vec<_>>()
        .join(" ")
}

/// Joins the first [`MAX_LISTED_NAMES`] names, followed by the count of the remaining names.
fn join_truncated(names: &[String], separator: &str) -> String {
    match names.split_at_checked(MAX_LISTED_NAMES) {
        Some((shown, rest)) if !rest.is_empty() => format!("{}{separator}{} more", shown.join(separator), rest.len()),
        _ => names.join(separator),
    }
}
