//! Lowers agents and writers, for both documents and scripts.
//!
//! Every value passed to this module has been normalized by `validate_grammar`: null means invalid or computed.

use std::collections::HashMap;

use dw_ir::message_format::join_quoted;
use dw_ir::{
    Call, DEFAULT_EFFORT, Diagnostic, Filesystem, Input, ModelSelection, Mutate, Op, Permissions, Producer, RetryPolicy,
};
use dw_ir::{Dialect, Schema, Span, Spanned, SpannedValue, SpannedValueKind, Template};
use dw_syntax::grammar::MUTATION_FIELDS;
use dw_syntax::{Field, codes, parse_duration, parse_whole_number};

use crate::text::create_unknown_template;

/// State shared by the lowering of one document, or of one call in a script.
pub struct Lowerer<'a> {
    /// Source text that the spans refer to. `None` for a script, whose strings are never templates.
    pub source: Option<&'a str>,
    pub diagnostics: &'a mut Vec<Diagnostic>,
    pub defaults: CallSettings,
    /// Cache by span, so that all YAML aliases of a schema share one `Schema`.
    schemas: HashMap<Span, Schema>,
    /// Cache by span and dialect, so that an aliased template is parsed and reported once.
    pub templates: HashMap<(Span, Dialect), Template>,
}

/// Settings that `runtime` gives to every call, and that an agent may override.
#[derive(Clone)]
pub struct CallSettings {
    model_selection: ModelSelection,
    network: bool,
    pub retry_policy: RetryPolicy,
}

impl CallSettings {
    pub fn with_overrides(&self, fields: &SpannedValue) -> Self {
        let get_string = |key| fields.get(key).and_then(SpannedValue::as_str).map(str::to_owned);
        let Self { model_selection, network, retry_policy } = self.clone();
        Self {
            model_selection: ModelSelection {
                model: get_string("model").or(model_selection.model),
                effort: get_string("reasoningEffort").or(model_selection.effort),
            },
            network: fields.get("networkAccess").and_then(SpannedValue::as_bool).unwrap_or(network),
            retry_policy: RetryPolicy {
                timeout: fields.get("timeout").and_then(parse_duration).unwrap_or(retry_policy.timeout),
                idle_timeout: fields.get("idleTimeout").and_then(parse_duration).unwrap_or(retry_policy.idle_timeout),
                retries: get_integer(fields, "retries").map_or(retry_policy.retries, |retries| retries.value),
                ..retry_policy
            },
        }
    }
}

pub fn get_integer<T: TryFrom<u64>>(fields: &SpannedValue, key: &str) -> Option<Spanned<T>> {
    let value = fields.get(key)?;
    Some(Spanned::new(parse_whole_number(value)?.try_into().ok()?, value.span))
}

pub fn to_spanned_string(value: &SpannedValue) -> Option<Spanned<String>> {
    Some(Spanned::new(value.as_str()?.to_owned(), value.span))
}

/// Returns the agent's `input` field as a literal input.
pub fn get_declared_input(agent: Field) -> Input {
    agent.get("input").map_or(Input::None, |input| Input::Literal(input.value.to_value()))
}

impl<'a> Lowerer<'a> {
    pub fn new(source: Option<&'a str>, diagnostics: &'a mut Vec<Diagnostic>) -> Self {
        let model_selection = ModelSelection { model: None, effort: Some(DEFAULT_EFFORT.to_owned()) };
        let defaults = CallSettings { model_selection, network: false, retry_policy: RetryPolicy::default() };
        Self { source, diagnostics, defaults, schemas: HashMap::new(), templates: HashMap::new() }
    }

    pub fn lower_agent(&mut self, agent: Field, prompt: Template, input: Input) -> Op {
        let CallSettings { model_selection, network, retry_policy } = self.defaults.with_overrides(agent.value);
        self.warn_about_literal_placeholders(agent, &["input", "model", "workspaceKey"]);
        let output = self.lower_schema(agent, "outputSchema");
        let permissions = Permissions { network, ..Permissions::default() };
        let call = Call {
            prompt,
            input,
            output,
            model_selection,
            permissions,
            reads: None,
            retry_policy,
            role: None,
            output_mapping: None,
        };
        match agent.get("mode").map(|mode| (mode.value.as_str(), mode.value.span)) {
            Some((Some("mutating"), span)) => {
                self.require_mutation_fields(agent, "agent", &["ownership", "verification"], span);
                self.lower_writer(agent, call)
            }
            Some((None, _)) if agent.get("ownership").is_some() => self.lower_writer(agent, call),
            Some((None, _)) => Op::Call(Call { reads: self.lower_globs(agent, "reads"), ..call }.into()),
            _ => {
                self.warn_about_ignored_mutation_fields(agent);
                Op::Call(Call { reads: self.lower_globs(agent, "reads"), ..call }.into())
            }
        }
    }

    pub fn lower_schema(&mut self, parent: Field, key: &str) -> Schema {
        let Some(field) = parent.get(key) else { return Schema::unknown(parent.name_span) };
        let create_schema = || Schema::new(field.value.clone(), field.name_span);
        let mut schema = match field.value.kind {
            SpannedValueKind::Null => Schema::unknown(field.name_span),
            // At run time all values of a script's call have the same span, so they cannot be cached by span.
            _ if self.source.is_none() => create_schema(),
            _ => self.schemas.entry(field.value.span).or_insert_with(create_schema).clone(),
        };
        schema.span = field.name_span;
        schema
    }

    fn lower_writer(&mut self, agent: Field, mut worker: Call) -> Op {
        self.warn_about_reads_on_writer(agent);
        worker.permissions.filesystem = Filesystem::WorkspaceWrite;
        let verification = agent.get("verification");
        let verifier = self.lower_verifier(agent, self.defaults.with_overrides(agent.value));
        Op::Mutate(Box::new(Mutate {
            worker: Producer::Agent(worker),
            ownership: self.lower_ownership(agent),
            checks: self.lower_programs(verification.and_then(|fields| fields.get("commands"))),
            verifier: Some(verifier),
            repairs: verification
                .and_then(|fields| get_integer(fields.value, "repairs"))
                .map_or(0, |repairs| repairs.value),
            workspace_key: agent.value.get("workspaceKey").and_then(to_spanned_string),
        }))
    }

    /// Lowers the call in the `verification` of `writer`. The call is offline, whatever `settings` allow.
    pub fn lower_verifier(&mut self, writer: Field, settings: CallSettings) -> Call {
        let verification = writer.get("verification");
        Call {
            prompt: verification.map_or_else(
                || create_unknown_template(writer.name_span),
                |fields| self.lower_message_field(fields, "prompt"),
            ),
            input: Input::None,
            output: verification
                .map_or(Schema::unknown(writer.name_span), |fields| self.lower_schema(fields, "outputSchema")),
            model_selection: settings.model_selection,
            permissions: Permissions::default(),
            reads: None,
            retry_policy: settings.retry_policy,
            role: None,
            output_mapping: None,
        }
    }

    pub fn lower_ownership(&mut self, writer: Field) -> Vec<Template> {
        self.lower_globs(writer, "ownership").unwrap_or_else(|| vec![create_unknown_template(writer.name_span)])
    }

    /// Returns `None` if `step` has no member `key`. An invalid or computed list is lowered as one unknown glob.
    pub fn lower_globs(&mut self, step: Field, key: &str) -> Option<Vec<Template>> {
        let Some(globs) = step.value.get(key)?.as_array() else {
            return Some(vec![create_unknown_template(step.name_span)]);
        };
        let mut seen = HashMap::new();
        // A script that builds `reads` from several lists can repeat a path, which is harmless.
        let rejects_duplicates = key == "ownership" || self.source.is_some();
        for (glob, span) in globs.iter().filter_map(|glob| Some((glob.as_str()?, glob.span))) {
            if let Some(first) = seen.insert(glob, span).filter(|_| rejects_duplicates) {
                let diagnostic = Diagnostic::error(codes::BAD_VALUE, span, format!("`{key}` lists `{glob}` twice"));
                self.diagnostics.push(diagnostic.related(first, "first listed here").help("remove one of the two"));
            }
        }
        Some(globs.iter().map(|glob| self.lower_template(glob, Dialect::Glob)).collect())
    }

    /// Reports the members of `keys` that `writer` lacks, at the span of its `mode`. `noun` is "agent" or "command".
    pub fn require_mutation_fields(&mut self, writer: Field, noun: &str, keys: &[&str], mode: Span) {
        let (missing, help): (Vec<_>, Vec<_>) =
            MUTATION_FIELDS.into_iter().filter(|(key, _)| keys.contains(key) && writer.get(key).is_none()).unzip();
        if !missing.is_empty() {
            let message = format!("a mutating {noun} needs {}", join_quoted(&missing, "and"));
            let diagnostic =
                Diagnostic::error(codes::MISSING_FIELD, mode, message).label(format!("this {noun} changes files"));
            self.diagnostics.push(diagnostic.help(help.join("\n")));
        }
    }

    pub fn warn_about_reads_on_writer(&mut self, writer: Field) {
        let Some(reads) = writer.get("reads") else { return };
        let diagnostic =
            Diagnostic::warning(codes::IGNORED_FIELD, reads.name_span, "`reads` has no effect on a writer");
        let help = "a mutating run stays on its base commit, so a change to the checkout never makes a writer stale";
        self.diagnostics.push(diagnostic.help(help));
    }

    fn warn_about_ignored_mutation_fields(&mut self, agent: Field) {
        let keys = ["ownership", "verification", "workspaceKey"].into_iter();
        let (names, fields): (Vec<_>, Vec<_>) = keys.filter_map(|key| Some((key, agent.get(key)?))).unzip();
        let Some(first) = fields.first() else { return };
        let verb = if names.len() == 1 { "has" } else { "have" };
        let message = format!("{} {verb} no effect, because this agent is read-only", join_quoted(&names, "and"));
        let diagnostic = Diagnostic::warning(codes::IGNORED_FIELD, first.name_span, message);
        self.diagnostics.push(diagnostic.help("if it is to change files, set `mode: mutating`"));
    }
}
