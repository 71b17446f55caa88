//! Lowers the call sites of `agent`, `command` and `approve`.

use dw_ir::{
    ContextMethod, Diagnostic, Flow, Input, LoweredRequest, Node, NodeRequest, OnError, Op, Producer, Program,
    Severity, Spanned, SpannedValue, Template,
};

use super::AbstractInterpreter;
use super::context_calls::ContextCall;
use super::effects::EffectSummary;
use super::value::Value;
use crate::codes;
use crate::rules::lower_request;

/// The text that a plan shows for an option that the script computes.
const COMPUTED: &str = "(computed by the script)";

impl<'a> AbstractInterpreter<'a> {
    pub(super) fn call_request_method(&mut self, call: ContextCall<'_, 'a>) -> Value<'a> {
        let (subject, options) = (call.get_argument(1), call.get_options(2));
        self.effects.add_diagnostics(check_determinism(&call, [&call.get_argument(0), &subject, &options]));
        let ((options, conditional), text) =
            (self.convert_to_json(&options), self.read_template(&subject, call.method));
        let mut diagnostics = Vec::new();
        let subject = &subject.to_spanned_value();
        let request = NodeRequest { method: call.method, id: call.name.clone(), subject, text, options: &options };
        let LoweredRequest { mut node, phase_id } = lower_request(request, &mut diagnostics);
        for diagnostic in diagnostics.iter_mut().filter(|diagnostic| conditional.contains(&diagnostic.span)) {
            diagnostic.severity = Severity::Warning;
        }
        self.effects.add_diagnostics(diagnostics);

        let schema = node.get_answering_call().and_then(|call| call.output.spanned_value());
        let output = self.allocate_from_schema(self.call_path.derive_child(call.span), schema, None, call.span);
        mark_computed_options(&mut node, &options);
        mark_computed_checks(&mut node, &options);
        let is_unknown = has_unknown_cost(&node, &options);
        let effects = if is_unknown { EffectSummary::unknown(call.name) } else { node.into() };
        self.effects.append(match phase_id {
            Some(phase) => effects.wrap_in_scope(phase, Flow::Stages, OnError::Fail),
            None => effects,
        });
        output
    }
}

fn check_determinism(call: &ContextCall, values: [&Value; 3]) -> Option<Diagnostic> {
    let parts = ["id", if call.method == ContextMethod::Agent { "prompt" } else { "text" }, "options"];
    let (part, value, source) = parts
        .into_iter()
        .zip(values)
        .find_map(|(part, value)| Some((part, value.span, value.nondeterminism_source?)))?;
    let message = format!("the {part} of `{}` may differ each time, so a resume could not reuse it", call.name.value);
    let diagnostic = Diagnostic::warning(codes::UNSTABLE_CALL, source, message)
        .label("this is never the same twice")
        .help("pass the value as an argument, which a resume keeps");
    let contains_source = value.file == source.file && value.start <= source.start && source.end <= value.end;
    Some(if contains_source { diagnostic } else { diagnostic.related(value, "and it may reach this") })
}

fn is_computed(options: &SpannedValue, path: &[&str]) -> bool {
    path.iter().try_fold(options, |tree, key| tree.get(key)).is_some_and(SpannedValue::is_computed)
}

/// Marks the computed options in `node`, so that a plan does not show their defaults.
fn mark_computed_options(node: &mut Node, options: &SpannedValue) {
    let (call, verifier) = match &mut node.op {
        Op::Call(call) => (&mut **call, None),
        Op::Mutate(mutate) => match &mut mutate.worker {
            Producer::Agent(worker) => (worker, mutate.verifier.as_mut()),
            Producer::Command(_) => return,
        },
        _ => return,
    };
    if options.get("input").is_some_and(SpannedValue::contains_computed) {
        call.input = Input::Literal(COMPUTED.into());
    }
    call.permissions.network |= is_computed(options, &["networkAccess"]);
    for (key, setting) in
        [("model", &mut call.model_selection.model), ("reasoningEffort", &mut call.model_selection.effort)]
    {
        if is_computed(options, &[key]) {
            *setting = Some(COMPUTED.to_owned());
        }
    }
    if let Some(verifier) = verifier {
        verifier.model_selection = call.model_selection.clone();
    }
}

/// A computed entry of `verification.commands` may be `{run, networkAccess, env}`, so a plan shows it with both.
fn mark_computed_checks(node: &mut Node, options: &SpannedValue) {
    let Op::Mutate(mutate) = &mut node.op else { return };
    let Some(commands) = options.get("verification").and_then(|fields| fields.get("commands")) else { return };
    let argv = Spanned::new(vec![Template::literal(COMPUTED, commands.span)], commands.span);
    let computed_check = Program { argv, network: Some(true), env: vec![COMPUTED.to_owned()] };
    if commands.is_computed() {
        mutate.checks.push(computed_check);
        return;
    }
    for (check, entry) in mutate.checks.iter_mut().zip(commands.as_array().unwrap_or_default()) {
        if entry.is_computed() {
            check.clone_from(&computed_check);
        }
    }
}

/// Returns whether computed options determine the call count or mode of an agent or command.
fn has_unknown_cost(node: &Node, options: &SpannedValue) -> bool {
    let cost_option_paths: [&[&str]; 3] = [&["mode"], &["verification"], &["verification", "repairs"]];
    options.is_computed() && !matches!(node.op, Op::Approval(_))
        || matches!(node.op, Op::Mutate(_)) && cost_option_paths.iter().any(|path| is_computed(options, path))
}
