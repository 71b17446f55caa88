//! Validates argument vectors, and warns about shell syntax in them: no shell interprets a command.

use dw_ir::{Diagnostic, SpannedValue, SpannedValueKind};

use super::GrammarValidator;
use crate::{Field, codes};

const SHELL_OPERATORS: [&str; 7] = ["&&", "||", "|", ">", ">>", "<", "2>&1"];
const SHELL_BUILT_INS: [&str; 3] = ["cd", "export", "source"];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

impl GrammarValidator<'_> {
    pub(super) fn validate_argv(&mut self, field: Field) -> Option<SpannedValueKind> {
        let diagnostic = match field.value.as_array() {
            Some(arguments) if arguments.first().is_none_or(|program| program.as_str().map(str::trim) == Some("")) => {
                field.build_value_error("must name a program").help("write it first, as in `[cargo, test]`")
            }
            Some(arguments) => {
                self.reader
                    .diagnostics
                    .extend(detect_shell_syntax(arguments).or_else(|| detect_script_injection(arguments)));
                return Some(SpannedValueKind::Array(
                    field.entries().map(|argument| self.normalize_argument(argument)).collect(),
                ));
            }
            None => field
                .build_type_error("a list that holds a program and its arguments")
                .help(format!("write `{}`", format_as_argv(field.value.as_str().unwrap_or("cargo test")))),
        };
        self.reader.report_error(Diagnostic { code: codes::BAD_COMMAND, ..diagnostic })
    }

    /// Reports `[cargo, test]` in a field that requires `[[cargo, test]]` as one error, not one for each element.
    pub(super) fn reject_flat_command_list(&mut self, commands: Field) -> Option<()> {
        let arguments: Option<Vec<_>> = commands.entries().map(|entry| entry.value.as_str()).collect();
        let Some(arguments) = arguments.filter(|arguments| !arguments.is_empty()) else { return Some(()) };
        let are_command_lines = arguments.first().is_some_and(|first| first.contains(' '));
        let lists = if are_command_lines {
            arguments.iter().map(|line| format_as_argv(line)).collect()
        } else {
            vec![format!("{arguments:?}")]
        };
        let diagnostic = commands.build_value_error("must be a list of commands, each of them a list");
        let diagnostic = diagnostic.help(format!("write `[{}]`", lists.join(", ")));
        self.reader.report_error(Diagnostic { code: codes::BAD_COMMAND, ..diagnostic })
    }

    /// Numbers and booleans are valid arguments, as in `[sleep, 5]`. An invalid or computed argument becomes null.
    fn normalize_argument(&mut self, argument: Field) -> SpannedValue {
        let is_valid = match &argument.value.kind {
            SpannedValueKind::Number(_) | SpannedValueKind::Bool(_) => true,
            _ => argument.filter_known().and_then(|argument| self.reader.read_str(argument)).is_some(),
        };
        if is_valid { argument.value.clone() } else { SpannedValue::null(argument.value.span) }
    }
}

fn detect_shell_syntax(arguments: &[SpannedValue]) -> Option<Diagnostic> {
    let first = arguments.first()?;
    let is_command_line = |program: &&str| {
        !program.contains("{{") && program.split_once(' ').is_some_and(|(name, _)| !name.contains('/'))
    };
    if let Some(line) = first.as_str().filter(is_command_line) {
        let message = format!("`{line}` is taken as the name of one program");
        let help = format!("give each word its own entry: `{}`", format_as_argv(line));
        return Some(Diagnostic::warning(codes::BAD_COMMAND, first.span, message).help(help));
    }
    let requires_shell = |program: &&str| {
        SHELL_BUILT_INS.contains(program) || program.split_once('=').is_some_and(|(name, _)| is_variable_name(name))
    };
    if let Some(program) = first.as_str().filter(requires_shell) {
        let message = format!("`{program}` is taken as the name of a program, since no shell reads this command");
        let help = r#"write `[sh, -c, "…"]`, or `[env, NAME=VALUE, PROGRAM]` to set a variable"#;
        return Some(Diagnostic::warning(codes::BAD_COMMAND, first.span, message).help(help));
    }
    let has_shell = find_shell_script(arguments).is_some();
    let is_shell_syntax = |argument: &&str| {
        SHELL_OPERATORS.contains(argument) || !has_shell && argument.strip_prefix('$').is_some_and(is_variable_name)
    };
    let (span, operator) =
        arguments.iter().find_map(|argument| Some((argument.span, argument.as_str().filter(is_shell_syntax)?)))?;
    let message = format!("`{operator}` is passed to the program as an argument, since no shell reads this command");
    Some(Diagnostic::warning(codes::BAD_COMMAND, span, message).help(r#"use separate commands, or `[sh, -c, "…"]`"#))
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// Returns the script argument of a shell invocation such as `[bash, -ec, SCRIPT]`.
fn find_shell_script(arguments: &[SpannedValue]) -> Option<&SpannedValue> {
    arguments.array_windows().find_map(|[shell, flags, script]| {
        let (shell, flags) = (shell.as_str()?.rsplit('/').next()?, flags.as_str()?);
        (SHELLS.contains(&shell) && flags.starts_with('-') && flags.ends_with('c')).then_some(script)
    })
}

/// Warns about a placeholder in a shell script. `args` comes from the user and is exempt; other roots may be model
/// output.
fn detect_script_injection(arguments: &[SpannedValue]) -> Option<Diagnostic> {
    let script = find_shell_script(arguments)?;
    let reads_runtime_value =
        |after: &str| ["outputs", "item", "input"].iter().any(|root| after.trim_start().starts_with(root));
    script.as_str()?.split("{{").skip(1).any(reads_runtime_value).then(|| {
        Diagnostic::warning(
            codes::BAD_COMMAND,
            script.span,
            "a value is placed in a script, so the shell runs it as code",
        )
        .label("quotes, `;` and `$(…)` in the value take effect")
        .help(r#"pass it as an argument: `[sh, -c, 'wc "$1"', sh, "{{item}}"]`"#)
    })
}

/// Formats a shell command line as the equivalent argument list.
fn format_as_argv(line: &str) -> String {
    let needs_shell = line.contains(['|', '&', '>', '<', ';', '$', '*', '"', '\'']);
    let arguments = if needs_shell { vec!["sh", "-c", line.trim()] } else { line.split_whitespace().collect() };
    format!("{arguments:?}")
}
