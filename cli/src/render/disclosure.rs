//! Reports the model, permissions and usage of a `leaf` run, which an agent may start without asking the user.

use dw_journal::{CallRecord, RunState};
use indexmap::IndexMap;
use serde_json::json;

use crate::render::terminal;

/// The model and reasoning effort that were requested.
#[derive(Debug)]
pub struct Disclosure {
    pub model: String,
    pub effort: String,
}

/// Printed in insertion order. The keys are part of the `--json` output.
pub type DisclosureFields = IndexMap<&'static str, String>;

impl Disclosure {
    pub fn describe_request(&self, state: &RunState) -> DisclosureFields {
        let Self { model, effort } = self;
        let access = if state.settings.allow_mutation { "may change its owned paths" } else { "read-only" };
        IndexMap::from([
            ("leaf", format!("automatic fallback, persisted as run {}", state.id)),
            ("requested", format!("native sub-agent, {model} at {effort}")),
            ("surface", format!("codex-dw, {} transport", dw_ir::format_as_text(&json!(state.settings.transport)))),
            ("authority", format!("{access}, no network, small profile")),
        ])
    }

    pub fn describe_outcome(&self, state: &RunState) -> DisclosureFields {
        let (worker, verifier) =
            (state.calls.first(), state.calls.iter().rfind(|(_, call)| call.kind == dw_journal::CallKind::Verifier));
        let verdict = verifier.and_then(|(_, call)| call.output.as_ref()?["accepted"].as_bool());
        let verification = match verdict {
            Some(true) => "accepted by an independent verifier",
            Some(false) => "rejected by an independent verifier",
            None if state.settings.allow_mutation => "no verdict was reached",
            None => "only against the answer's schema",
        };
        let mut fields = self.describe_request(state);
        fields.extend([
            (
                "dispatched",
                worker.and_then(|(_, call)| describe_dispatch(call)).unwrap_or_else(|| "nothing".to_owned()),
            ),
            ("status", state.progress.status.name().to_owned()),
            ("usage", format!("{} input and {} output tokens", state.usage.input_tokens, state.usage.output_tokens)),
            ("verification", verification.to_owned()),
        ]);
        fields
    }
}

pub fn format_disclosure(fields: &DisclosureFields) -> String {
    let lines: Vec<_> = fields.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    terminal::escape_control_characters(&lines.join("\n")).into_owned()
}

/// Codex reports the model that it accepted, and not the model that served the request.
fn describe_dispatch(call: &CallRecord) -> Option<String> {
    let (model, effort, thread) = (call.model.as_ref()?, call.reasoning_effort.as_ref()?, call.thread_id.as_ref()?);
    Some(format!("{model} at {effort}, as call {} on thread {thread}; the serving model is not attested", call.id))
}
