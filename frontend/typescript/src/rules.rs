//! Validates the arguments of the context's methods.
//!
//! The same functions validate a call site during static analysis and a request at run time.

use dw_declarative::ScriptCall;
use dw_ir::{ContextMethod, Diagnostic, FlowOptions, LoweredRequest, NodeRequest, OnError, Spanned, SpannedValue};
use dw_syntax::{Field, MAX_ID_CHARS, MAX_LOOP_ITERATIONS, MAX_PIPELINE_CONCURRENCY, Reader};

use crate::codes;

/// Reads the prompt or the message of `method`. Returns `None` if `method` has neither, or if `value` is computed or invalid.
pub fn read_text<'v>(
    method: ContextMethod,
    value: &'v SpannedValue,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<&'v str> {
    let field = match method {
        ContextMethod::Command
        | ContextMethod::Phase
        | ContextMethod::Parallel
        | ContextMethod::Pipeline
        | ContextMethod::Loop => return None,
        ContextMethod::Agent => Field::root("the prompt", value),
        ContextMethod::Approve | ContextMethod::Log => Field::root("the message", value),
    };
    let mut reader = Reader { diagnostics };
    let text = reader.read_str(field.filter_known()?)?.value;
    if text.trim().is_empty() { reader.report_error(field.build_value_error("must not be blank")) } else { Some(text) }
}

/// Reads an id, a branch name or an item key. Returns `None` if `value` is computed or invalid.
pub fn read_id(description: &str, value: &SpannedValue, diagnostics: &mut Vec<Diagnostic>) -> Option<Spanned<String>> {
    read_id_field(Field::root(description, value), diagnostics)
}

fn read_id_field(field: Field, diagnostics: &mut Vec<Diagnostic>) -> Option<Spanned<String>> {
    let mut reader = Reader { diagnostics };
    let id = reader.read_str(field.filter_known()?)?;
    let is_valid = id.len() <= MAX_ID_CHARS
        && id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.chars().all(|character| character.is_ascii_alphanumeric() || "._:/-".contains(character));
    if !is_valid {
        let message = format!("{:?} cannot be {field}", id.value);
        let help = format!("start with a letter or a digit, and use at most {MAX_ID_CHARS} of those and `._:/-`");
        return reader.report_error(Diagnostic::error(codes::BAD_CONTEXT_CALL, id.span, message).help(help));
    }
    Some(id.map(str::to_owned))
}

/// Lowers an agent, a command or an approval to an IR node.
pub fn lower_request(request: NodeRequest<'_>, diagnostics: &mut Vec<Diagnostic>) -> LoweredRequest {
    let NodeRequest { method, id, subject, text, options } = request;
    let call = ScriptCall { name: id, options };
    let node = match method {
        ContextMethod::Command => call.lower_command(subject, diagnostics),
        ContextMethod::Approve => call.lower_approval(text, diagnostics),
        _ => call.lower_agent(text, diagnostics),
    };
    // `ScriptCall` has already reported an option that is not a string.
    let mut read_id_option = |key| {
        let member = options.member(key).filter(|member| member.value.as_str().is_some());
        read_id_field(member.map(Field::from_member)?, diagnostics)
    };
    read_id_option("workspaceKey");
    LoweredRequest { node, phase_id: read_id_option("phaseId") }
}

/// Reads the options of a phase, a parallel, a pipeline or a loop. Unknown keys are ignored.
pub fn read_flow_options(
    method: ContextMethod,
    options: &SpannedValue,
    diagnostics: &mut Vec<Diagnostic>,
) -> FlowOptions {
    let mut reader = Reader { diagnostics };
    let mut flow = FlowOptions { may_continue: options.is_computed(), ..FlowOptions::default() };
    let root = Field::root("the options", options);
    if root.filter_known().and_then(|root| reader.read_object(root)).is_none() {
        return flow;
    }
    let read_count = |reader: &mut Reader, field: Option<Field>, maximum| {
        Some(reader.read_integer(field?.filter_known()?, 1..=maximum)? as u32)
    };
    if method == ContextMethod::Loop {
        let max_iterations = reader.require_field(root, "maxIterations");
        flow.max_iterations = read_count(&mut reader, max_iterations, MAX_LOOP_ITERATIONS);
        reader.require_field(root, "until");
        return flow;
    }
    if method == ContextMethod::Pipeline {
        flow.concurrency = read_count(&mut reader, root.get("concurrency"), MAX_PIPELINE_CONCURRENCY);
    }
    let on_error = root.get("onError").and_then(Field::filter_known);
    if on_error.and_then(|field| reader.read_choice(field, &["fail", "continue"])) == Some("continue") {
        flow.on_error = OnError::Continue;
    }
    flow.may_continue =
        flow.on_error == OnError::Continue || options.get("onError").is_some_and(SpannedValue::is_computed);
    flow
}
