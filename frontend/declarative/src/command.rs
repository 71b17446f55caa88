//! Lowers commands, `runtime.setup` and `verification.commands`, for both documents and scripts.

use dw_ir::message_format::join_quoted;
use dw_ir::{Command, CommandMode, Diagnostic, Dialect, Mutate, Op, Producer, Program, SpannedValue};
use dw_syntax::{Field, codes};
use indexmap::IndexSet;

use crate::agent::Lowerer;
use crate::text::UNKNOWN_TEXT;

impl Lowerer<'_> {
    pub fn lower_command(&mut self, argv: &SpannedValue, options: Field) -> Op {
        let mut command = Command {
            program: self.lower_program(argv, options.value),
            stdin: options.get("stdin").map(|stdin| self.lower_template(stdin.value, Dialect::Text)),
            mode: CommandMode::ReadOnly,
            reads: None,
            // An invalid or computed `allowFailure` counts as true, so that the checker does not assume success.
            allow_failure: options.value.get("allowFailure").is_some_and(may_be_true),
            timeout: self.defaults.with_overrides(options.value).retry_policy.timeout,
        };
        match options.get("mode").map(|mode| (mode.value.as_str(), mode.value.span)) {
            Some((Some("mutating"), span)) => {
                self.require_mutation_fields(options, "command", &["ownership"], span);
                return self.lower_mutating_command(options, command);
            }
            Some((None, _)) if options.get("ownership").is_some() => {
                return self.lower_mutating_command(options, command);
            }
            Some((None, _)) => command.mode = CommandMode::Build,
            mode => {
                self.reject_mutation_fields(options);
                if let Some((Some("build"), _)) = mode {
                    command.mode = CommandMode::Build;
                }
            }
        }
        command.reads = self.lower_globs(options, "reads");
        Op::Command(command)
    }

    /// Lowers a list whose entries are each an argv or `{run, networkAccess, env}`.
    pub fn lower_programs(&mut self, list: Option<Field>) -> Vec<Program> {
        let entries = list.into_iter().flat_map(Field::entries);
        entries.map(|entry| self.lower_program(entry.value.get("run").unwrap_or(entry.value), entry.value)).collect()
    }

    fn lower_program(&mut self, argv: &SpannedValue, options: &SpannedValue) -> Program {
        // An invalid or computed list is lowered as one unknown name.
        let names = options.get("env").map_or_default(|env| env.as_array().unwrap_or(std::slice::from_ref(env)));
        let names: IndexSet<_> = names.iter().map(|name| name.as_str().unwrap_or(UNKNOWN_TEXT)).collect();
        Program {
            argv: self.lower_argv(argv),
            // A computed `networkAccess` counts as true, so that a plan discloses it.
            network: options.get("networkAccess").map(may_be_true),
            env: names.into_iter().map(str::to_owned).collect(),
        }
    }

    fn lower_mutating_command(&mut self, options: Field, command: Command) -> Op {
        self.warn_about_reads_on_writer(options);
        let verification = options.get("verification");
        let verifier_fields =
            verification.filter(|fields| fields.get("prompt").or(fields.get("outputSchema")).is_some());
        if let Some(fields) = verifier_fields {
            self.require_verifier_fields(fields);
        }
        let settings = self.defaults.clone();
        Op::Mutate(Box::new(Mutate {
            worker: Producer::Command(command),
            ownership: self.lower_ownership(options),
            checks: self.lower_programs(verification.and_then(|fields| fields.get("commands"))),
            verifier: verifier_fields.map(|_| self.lower_verifier(options, settings)),
            repairs: 0,
            workspace_key: None,
        }))
    }

    fn require_verifier_fields(&mut self, verification: Field) {
        for (present, missing) in [("prompt", "outputSchema"), ("outputSchema", "prompt")] {
            if let (Some(field), None) = (verification.get(present), verification.get(missing)) {
                let message = format!("`verification` has `{present}`, so it also needs `{missing}`");
                let help = "a verifier needs both; to run only `commands`, remove both";
                self.diagnostics.push(Diagnostic::error(codes::MISSING_FIELD, field.name_span, message).help(help));
            }
        }
    }

    /// An error, because the command would otherwise succeed while its change is discarded.
    fn reject_mutation_fields(&mut self, options: Field) {
        let keys = ["ownership", "verification"].into_iter();
        let (names, fields): (Vec<_>, Vec<_>) = keys.filter_map(|key| Some((key, options.get(key)?))).unzip();
        let Some(first) = fields.first() else { return };
        let message = format!("a command with {} needs `mode: mutating`", join_quoted(&names, "and"));
        let diagnostic = Diagnostic::error(codes::MISSING_FIELD, first.name_span, message);
        self.diagnostics.push(diagnostic.help("in any other mode, what a command writes is discarded"));
    }
}

fn may_be_true(flag: &SpannedValue) -> bool {
    flag.as_bool() != Some(false)
}
