//! Checks the placeholders in prompts, globs, commands and approval messages, and the length of each prompt.

use dw_ir::types::{Case, Kind, Type};
use dw_ir::{
    Call, CommandMode, Diagnostic, GlobKind, Input, MAX_PROMPT_CHARS, Node, Op, Part, Placeholder, Root, Severity,
    Template,
};

use super::environment::TypeEnvironment;
use super::nodes::Checker;
use crate::codes;

impl<'a> Checker<'a, '_> {
    /// Checks every template of `node` except its prompts. Relies on the order of `Node::list_templates`.
    pub fn check_templates(&mut self, node: &'a Node, environment: &TypeEnvironment) {
        let mut templates = node.list_templates().split_off(node.list_calls().len());
        if let Some((kind, globs)) = node.get_globs() {
            for placeholder in templates.drain(..globs.len()).flat_map(Template::placeholders) {
                self.check_glob_placeholder(placeholder, kind, environment);
            }
        }
        if matches!(node.op, Op::Mutate(_)) {
            templates.extend(&self.setup);
        }
        // A shared worktree skips the setup commands that read an item or an output, but `args` is always in scope.
        if matches!(&node.op, Op::Command(command) if command.mode == CommandMode::Build) {
            let reads_only_args = |template: &&Template| {
                template.placeholders().all(|it| matches!(it.selector.root(), None | Some(Root::Args)))
            };
            templates.extend(self.setup.iter().copied().filter(reads_only_args));
        }
        for placeholder in templates.into_iter().flat_map(Template::placeholders) {
            self.check_placeholder(placeholder, environment);
        }
    }

    /// Checks that a placeholder in a glob is a string or a number. The `mutation` module checks constant values.
    fn check_glob_placeholder(&mut self, placeholder: &Placeholder, kind: GlobKind, environment: &TypeEnvironment) {
        let selected = self.check_placeholder(placeholder, environment);
        let is_defaulted = |case: &Case| placeholder.default.is_some() && case.kind() == Some(Kind::Null);
        let variable_cases =
            selected.cases().iter().filter(|case| case.as_certain_value().is_none() && !is_defaulted(case));
        let expected = [Kind::String, Kind::Number];
        self.check_kind(
            if kind == GlobKind::Reads { "reads" } else { "ownership" },
            &placeholder.selector,
            &variable_cases.cloned().collect(),
            &expected,
            environment.reachability,
        );
    }

    pub fn check_prompt(&mut self, call: &Call, environment: &TypeEnvironment) {
        let mut literal_length =
            if let Input::Literal(input) = &call.input { count_chars(&input.to_string()) } else { 0 };
        // Two placeholders may be longest for different items, so only one contributes more than its minimum length.
        let (mut inserted_length, mut excess) = (0, 0);
        for part in call.prompt.parts.iter() {
            match part {
                Part::Text(text) => literal_length += count_chars(text),
                Part::Placeholder(placeholder) => {
                    let selected = self.check_placeholder(placeholder, environment);
                    let (shortest, longest) = self.measure_inserted_length(placeholder, &selected);
                    inserted_length += shortest;
                    excess = excess.max(longest - shortest);
                }
                Part::Unknown(_) => {}
            }
        }
        let (length, limit) = (literal_length + inserted_length + excess, MAX_PROMPT_CHARS as u64);
        let severity =
            if literal_length > limit { Some(Severity::Error) } else { environment.reachability.to_severity() };
        if let Some(severity) = severity.filter(|_| length > limit) {
            let message = format!("this prompt has at least {length} characters, and Codex accepts {limit}");
            let diagnostic = Diagnostic::new(severity, codes::PROMPT_TOO_LONG, call.prompt.span, message);
            self.diagnostics.push(diagnostic.help("put the material in a file, and name the file in the prompt"));
        }
    }

    /// Returns the minimum length of the inserted text, and the greatest length that is certain to occur, in
    /// characters.
    fn measure_inserted_length(&mut self, placeholder: &Placeholder, selected: &Type) -> (u64, u64) {
        let length = |case: &Case| {
            let value = case.as_certain_value().map(|value| value.to_value()).filter(|value| !value.is_null());
            value.map_or(0, |value| count_chars(&placeholder.format_value(&value)))
        };
        match selected.cases() {
            [only] if placeholder.selector.root() == Some(Root::Args) && only.as_certain_value().is_some() => {
                let key = format!("{} {}", placeholder.selector, placeholder.as_text);
                let length = *self.argument_lengths.entry(key).or_insert_with(|| length(only));
                (length, length)
            }
            cases => {
                let bounds = cases.iter().map(length).map(|length| (length, length));
                bounds
                    .reduce(|(shortest, longest), (length, _)| (shortest.min(length), longest.max(length)))
                    .unwrap_or_default()
            }
        }
    }
}

fn count_chars(text: &str) -> u64 {
    text.chars().count() as u64
}
