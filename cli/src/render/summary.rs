//! Formats the summary of a run as text, with one `name: value` pair on each line.

use dw_ir::message_format::format_name_list;
use dw_journal::{CallCounts, Summary};

use crate::render::terminal;

pub fn format_summary(summary: &Summary) -> String {
    let CallCounts { completed, failed, running, total } = summary.calls;
    let mut lines = vec![
        format!("{}  {}", summary.id, summary.status.name()),
        format!("workflow: {}", summary.workflow.display()),
        format!("profile: {}", summary.profile),
        format!("calls: {completed} completed, {running} running, {failed} failed, {total} total"),
        format!("tokens: {}", summary.tokens),
    ];
    lines.extend(summary.integration_branch.iter().map(|branch| format!("integration: {branch}")));
    lines.extend(summary.tolerated_failures.map(|count| format!("partial: {count} failed under onError: continue")));
    lines.extend(describe_checkout_change(summary).map(|change| format!("checkout: {change}")));
    lines.extend(summary.error.iter().map(|error| format!("error: {error}")));
    lines.extend(summary.merge_command.iter().map(|command| format!("to merge: {command}")));
    if summary.dry_run {
        lines.push("dry run: no model was asked, and every answer is made up".to_owned());
    }
    terminal::escape_control_characters(&lines.join("\n")).into_owned()
}

/// Returns `None` if the checkout has not changed.
pub fn describe_checkout_change(summary: &Summary) -> Option<String> {
    let mut description = match summary.base {
        Some(base) => {
            format!("changed; the run stays on its base, {}, and only a new run sees that", base.to_short_hex())
        }
        None => "changed during the run; the results describe the files as they were at its start".to_owned(),
    };
    if !summary.in_flight_during_change.is_empty() {
        description +=
            &format!(". In flight during the change: {}", format_name_list(&summary.in_flight_during_change));
    }
    summary.checkout_changed.then_some(description)
}
