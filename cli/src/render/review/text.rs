//! Renders a plan as indented text for a terminal.
//!
//! Steps that write files, run commands, use the network or need approval are never omitted.

use dw_ir::message_format::truncate_text;
use dw_planner::summary::{Step, StepKind};

use super::Review;
use super::describe::{self, Property, Visibility};
use crate::render::terminal::escape_control_characters;

/// In characters. The width is fixed so that the text of a plan does not depend on the terminal.
const LINE_WIDTH: usize = 116;
/// After this many siblings, steps without side effects are counted instead of listed.
const MAX_LISTED_STEPS: usize = 12;

pub fn render_plan_text(review: &Review, verbose: bool) -> String {
    let summary = &review.summary;
    let mut writer = TextWriter { lines: Vec::new(), verbose, is_truncated: false };
    writer.write_properties("", &[Property::truncated(format!("{}:", summary.name), &summary.description)]);
    writer.lines.push(String::new());
    writer.write_properties("  ", &describe::describe_plan(review));
    writer.write_steps("", &summary.phases);
    writer.write_steps("", &summary.components);
    if let Some(preview) = &review.resume {
        writer.lines.push(String::new());
        writer.write_properties("", &describe::describe_resume(preview));
    }
    if writer.is_truncated {
        writer.lines.push("\nSome of this is cut short; --verbose shows it all.".to_owned());
    }
    escape_control_characters(&writer.lines.join("\n")).into_owned()
}

struct TextWriter {
    lines: Vec<String>,
    verbose: bool,
    is_truncated: bool,
}

impl TextWriter {
    fn write_steps(&mut self, indent: &str, steps: &[Step]) {
        let has_effect = |step: &Step| {
            step.list_reachable_steps().iter().any(|step| {
                matches!(step.kind, StepKind::Writer | StepKind::Command | StepKind::Approval | StepKind::Unknown)
                    || step.agent.as_ref().is_some_and(|agent| agent.network)
            })
        };
        let mut hidden_count = 0;
        for (index, step) in steps.iter().enumerate() {
            if !self.verbose && index >= MAX_LISTED_STEPS && !has_effect(step) {
                hidden_count += 1;
                continue;
            }
            if indent.is_empty() {
                self.lines.push(String::new());
            }
            self.lines.push(format!("{indent}{}  {}", step.id, describe::format_heading(step)).replace('\n', "\\n"));
            self.write_properties(&format!("{indent}  "), &describe::describe_step(step));
            self.write_steps(&format!("{indent}  "), &step.steps);
        }
        if hidden_count > 0 {
            self.is_truncated = true;
            self.lines.push(format!(
                "{indent}and {hidden_count} more, none of which changes files, runs a command or uses the network"
            ));
        }
    }

    fn write_properties(&mut self, indent: &str, properties: &[Property]) {
        let visible: Vec<_> =
            properties.iter().filter(|property| self.verbose || property.visibility != Visibility::Verbose).collect();
        let label_width = visible.iter().map(|property| property.label.chars().count()).max().unwrap_or(0);
        for Property { label, text, visibility } in visible {
            let text = if *visibility == Visibility::Truncated && !self.verbose {
                let single_line = text.split_whitespace().collect::<Vec<_>>().join(" ");
                let prefix = truncate_text(
                    &single_line,
                    LINE_WIDTH.saturating_sub(indent.len() + label_width + 3).max(LINE_WIDTH / 3),
                );
                self.is_truncated |= prefix != single_line;
                prefix
            } else {
                // Continuation lines start with `│`, so that a prompt cannot imitate a line of the plan.
                text.replace('\n', &format!("\n{indent}{:label_width$}│ ", ""))
            };
            self.lines.push(format!("{indent}{label:label_width$}  {text}"));
        }
    }
}
