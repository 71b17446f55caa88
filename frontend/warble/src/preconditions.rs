//! Checks the context of a component against the component's `context_precondition` list.

use std::cell::OnceCell;

use dw_ir::{Diagnostic, Span, Spanned};
use faster_hex::hex_string;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use warble::{PreparedContext, verify_context_preconditions};

use crate::profile::Component;
use crate::{BoundComponent, codes};

const MAX_REQUEST_BYTES: usize = 2 << 20;

/// Runs `warble check-context` with the given standard input. Returns its standard output, or an error message.
pub type Verifier<'a> = &'a dyn Fn(&str) -> Result<String, String>;

/// The context text, which may be arbitrary unless a component has preconditions. It is parsed at most once.
pub(crate) struct ContextDocument {
    text: String,
    document: OnceCell<Result<String, String>>,
    prepared: OnceCell<Result<PreparedContext, String>>,
}

impl ContextDocument {
    pub fn new(text: String) -> Self {
        Self { text, document: OnceCell::new(), prepared: OnceCell::new() }
    }

    /// Returns the context for the prompt. With preconditions, it is the compact JSON that they were checked against.
    pub fn get_prompt_text(&self, component: &Component) -> &str {
        if component.preconditions.is_empty() { &self.text } else { self.get_compact_json().unwrap_or(&self.text) }
    }

    /// Returns the context without insignificant whitespace, or an error message if it is not JSON.
    fn get_compact_json(&self) -> Result<&str, String> {
        let parse = || match serde_json::from_str::<Value>(&self.text) {
            Ok(document) => Ok(document.to_string()),
            Err(error) => Err(format!("its context is not JSON: {error}")),
        };
        self.document.get_or_init(parse).as_deref().map_err(String::clone)
    }

    fn get_prepared_context(&self) -> Result<&PreparedContext, String> {
        self.get_compact_json()?;
        // The original text is parsed, so that an error has the line number of the user's file.
        let prepare = || PreparedContext::from_json(&self.text).map_err(|error| error.to_string());
        self.prepared.get_or_init(prepare).as_ref().map_err(String::clone)
    }
}

/// Does nothing if there is no context: a manifest needs none, and lowering reports its absence.
pub(crate) fn check_preconditions(
    bound: &BoundComponent,
    verifier: Option<Verifier>,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let conditions = &bound.component.preconditions;
    let (Some(first), Some(context)) = (conditions.first(), &bound.binding.context) else { return };
    let outcome = match verifier {
        Some(verifier) => context.get_compact_json().and_then(|document| run_verifier(verifier, document, conditions)),
        None => context.get_prepared_context().map(|prepared| {
            diagnostics.extend(conditions.iter().filter_map(|condition| {
                let error = verify_context_preconditions(&json!([condition.value]), prepared).err()?;
                let args = condition.get("args").map_or_default(|args| format!(" for {args}"));
                Some(build_precondition_error(bound, condition.span, &format!("{}{args}", error.0)))
            }));
        }),
    };
    diagnostics.extend(outcome.err().map(|reason| build_precondition_error(bound, first.span, &reason)));
}

/// Returns an error if the component has preconditions but no context to check them against.
pub(crate) fn check_context_is_present(bound: &BoundComponent) -> Option<Diagnostic> {
    let first = bound.component.preconditions.first().filter(|_| bound.binding.context.is_none())?;
    let diagnostic = build_precondition_error(bound, first.span, "no context was given");
    Some(diagnostic.help("pass the prepared-context document with --context FILE"))
}

fn build_precondition_error(bound: &BoundComponent, span: Span, reason: &str) -> Diagnostic {
    let message = format!("the context preconditions of component `{}` are not met: {reason}", *bound.component.id);
    Diagnostic::error(codes::PRECONDITION, span, message)
}

/// The verdict must contain the SHA-256 of the request, so exit code 0 alone does not pass the check.
fn run_verifier(verifier: Verifier, document: &str, conditions: &[Spanned<Value>]) -> Result<(), String> {
    let conditions: Value = conditions.iter().map(|condition| condition.value.clone()).collect();
    let request = &format!(r#"{{"version":1,"context":{document},"preconditions":{conditions}}}"#);
    if request.len() > MAX_REQUEST_BYTES {
        return Err(format!("the verifier takes at most {MAX_REQUEST_BYTES} bytes"));
    }
    let expected_verdict =
        json!({"version": 1, "status": "pass", "request_sha256": hex_string(&Sha256::digest(request))});
    let verdict = serde_json::from_str::<Value>(&verifier(request)?);
    if verdict.is_ok_and(|verdict| verdict == expected_verdict) {
        Ok(())
    } else {
        Err("the verifier did not confirm them".to_owned())
    }
}
