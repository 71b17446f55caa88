//! A call with its values resolved: the message that is sent, and the fingerprint that identifies it.

use dw_git::Id;
use dw_ir::{Call, Failure, Input, MAX_PROMPT_CHARS, NodePath, ReadSet, Values};
use dw_journal::{CallIdentity, CallKind, CallRole, Fingerprint};
use dw_planner::{OutputContract, PlannedCall};
use serde_json::Value;

use crate::environment::Environment;
use crate::error::{ExecutionError, Locate};
use crate::results::staleness::render_reads;

/// The same for every call, so it is neither stored nor fingerprinted.
const PREAMBLE: &str = "You are one call in a budgeted workflow run. Do only the task below. Do not start codex-dw, \
    another workflow or sub-agents. End with the structured result, as JSON and nothing else.";

pub(crate) struct CallRequest<'a> {
    pub path: NodePath,
    /// `path`, as text.
    pub id: String,
    pub kind: CallKind,
    planned: &'a PlannedCall,
    /// The rendered template.
    pub prompt: String,
    pub input: Option<Value>,
    /// The labelled input. Empty if the prompt already contains the input.
    input_section: String,
    /// Instructions that the runner adds after the task. They are not fingerprinted.
    pub appendix: String,
    /// If set, replaces the project's instruction files. Not fingerprinted.
    pub project_instructions: Option<String>,
    pub fingerprint: Fingerprint,
    /// The files that the answer depends on. `None` for the whole tree.
    pub reads: Option<ReadSet>,
}

impl<'a> CallRequest<'a> {
    /// `checkout` is the tree that the call reads, or `None` for the user's checkout.
    pub fn new(
        path: NodePath,
        planned: &'a PlannedCall,
        role: &CallRole,
        values: &Environment,
        checkout: Option<Id>,
    ) -> Result<Self, Failure> {
        let (id, call) = (path.to_string(), &planned.call);
        let input = resolve_input(&call.input, values).filter(|input| !input.is_null());
        let mut is_input_in_prompt = false;
        let prompt = call.prompt.render_with(values, |placeholder, value| {
            is_input_in_prompt |= input.as_ref() == Some(value);
            placeholder.format_value(value)
        });
        let prompt = prompt.with_location(&id)?;
        let input_section =
            input.as_ref().filter(|_| !is_input_in_prompt).map_or_default(|input| format_input_section(input, &prompt));
        let fingerprint =
            Fingerprint::new(&CallIdentity { id: &id, call, prompt: &prompt, input: input.as_ref(), checkout, role });
        let kind = match role {
            CallRole::Reader | CallRole::Worker { .. } => CallKind::Agent,
            CallRole::Verifier { .. } => CallKind::Verifier,
        };
        let reads = render_reads(call.reads.as_deref(), values).with_location(&id)?;
        Ok(Self {
            reads,
            path,
            id,
            kind,
            planned,
            prompt,
            input,
            input_section,
            appendix: String::new(),
            project_instructions: None,
            fingerprint,
        })
    }

    pub fn call(&self) -> &'a Call {
        &self.planned.call
    }

    pub fn get_contract(&self) -> Result<&'a OutputContract, ExecutionError> {
        self.planned.contract.get().map_err(|cause| ExecutionError::InvalidOutputSchema { cause: cause.to_owned() })
    }

    /// The prompt and the input, without the runner's additions.
    pub fn format_task(&self) -> String {
        format!("{}{}", self.prompt, self.input_section)
    }

    /// The number of characters that can be added to the first message, even if it has to state the schema.
    pub fn count_remaining_chars(&self) -> usize {
        MAX_PROMPT_CHARS.saturating_sub(self.format_message(true).chars().count())
    }

    /// The whole first message. It states the schema if the schema has no strict form for the backend to enforce.
    pub fn format_first_message(&self, contract: &OutputContract) -> Result<String, ExecutionError> {
        let message = self.format_message(contract.wire_schema().is_none());
        match message.chars().count() {
            length if length > MAX_PROMPT_CHARS => Err(ExecutionError::PromptTooLong { length }),
            _ => Ok(message),
        }
    }

    /// The text that all calls share comes first, so that the backend can cache it as a prefix.
    fn format_message(&self, states_schema: bool) -> String {
        let mut message = format!("{PREAMBLE}\n\n{}{}{}", self.prompt, self.input_section, self.appendix);
        if states_schema {
            let schema = self.call().output.json();
            message += &format!("\n\nAnswer with one JSON value that fits this JSON Schema:\n{schema}");
        }
        message
    }
}

fn resolve_input(input: &Input, values: &Environment) -> Option<Value> {
    match input {
        Input::None => None,
        Input::Literal(value) => Some(value.clone()),
        Input::Previous => values.input.as_deref().cloned(),
        Input::Record(fields) => Some(
            fields
                .iter()
                .filter_map(|(name, selector)| Some((name.clone(), values.select(selector).ok()?.into_owned())))
                .collect(),
        ),
    }
}

/// A script can write its input's JSON into the prompt itself. Only a non-empty array or object counts as that, because
/// a scalar's text can occur by coincidence.
fn format_input_section(input: &Value, prompt: &str) -> String {
    let json = input.to_string();
    let is_container = (input.is_array() || input.is_object()) && json.len() > 2;
    if is_container && prompt.contains(&json) { String::new() } else { format!("\n\nInput (JSON):\n{json}") }
}
