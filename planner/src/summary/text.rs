//! Renders templates at plan time. A placeholder whose value is unknown keeps its source form.

use dw_ir::{GlobKind, Node, Op, Part, Placeholder, Program, Template, format_as_text};
use serde_json::Value;

use super::{RenderedProgram, Text};
use crate::plan::constants::ConstantEnvironment;

impl ConstantEnvironment<'_> {
    pub(super) fn render_node_text(&self, node: &Node) -> Text {
        let render_prompt = |template| self.render_template(template, Placeholder::format_value);
        let render_globs = |globs: &[Template]| globs.iter().map(|glob| self.render_argument(glob)).collect();
        let mut text =
            Text { prompt: node.get_answering_call().map(|call| render_prompt(&call.prompt)), ..Text::default() };
        if let Some(command) = node.get_command() {
            text.commands.push(self.render_program(&command.program));
            text.stdin = command.stdin.as_ref().map(|stdin| self.render_argument(stdin));
        }
        match node.get_globs() {
            Some((GlobKind::Ownership, globs)) => text.ownership = render_globs(globs),
            Some((GlobKind::Reads, globs)) => text.reads = Some(render_globs(globs)),
            None => {}
        }
        match &node.op {
            Op::Approval(approval) => text.prompt = Some(render_prompt(&approval.message)),
            Op::Mutate(mutate) => {
                text.commands.extend(mutate.checks.iter().map(|check| self.render_program(check)));
                text.verifier_prompt = mutate.verifier.as_ref().map(|verifier| render_prompt(&verifier.prompt));
            }
            _ => {}
        }
        text
    }

    pub(super) fn render_program(&self, Program { argv, network, env }: &Program) -> RenderedProgram {
        let argv = argv.iter().map(|argument| self.render_argument(argument)).collect();
        RenderedProgram { argv, network: *network, env: env.clone() }
    }

    fn render_argument(&self, template: &Template) -> String {
        self.render_template(template, |_, value| format_as_text(value))
    }

    fn render_template(&self, template: &Template, format_value: fn(&Placeholder, &Value) -> String) -> String {
        let part = |part: &Part| match part {
            Part::Text(text) | Part::Unknown(text) => text.clone(),
            Part::Placeholder(placeholder) => self
                .resolve_placeholder(placeholder)
                .map_or_else(|| placeholder.to_string(), |value| format_value(placeholder, &value)),
        };
        template.parts.iter().map(part).collect()
    }
}
