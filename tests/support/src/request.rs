//! What Codex sent to the model.

use std::sync::Arc;

use serde_json::Value;

/// Marks the tool calls that a script asked for, as opposed to the polls and searches that they need.
pub(crate) const SCRIPTED_CALL: &str = "scripted_";

/// Codex writes these user messages itself.
const NOT_PROMPTS: [&str; 4] = ["<environment_context>", "<turn_aborted>", "<subagent_notification>", "# AGENTS.md"];

#[derive(Clone, Debug)]
pub struct Request {
    /// The latest prompt of the thread.
    pub prompt: String,
    /// Every prompt of the thread, oldest first.
    pub prompts: Vec<String>,
    pub thread: String,
    pub model: String,
    pub effort: Option<String>,
    pub schema: Option<Value>,
    /// The tools on offer, as `name` or `namespace.name`.
    pub tools: Vec<String>,
    /// What tools have returned since the latest prompt.
    pub tool_outputs: Vec<String>,
    /// How many scripted tool calls have been made since the latest prompt. It is 0 when a turn begins.
    pub step: usize,
    pub body: Arc<Value>,
}

impl Request {
    pub(crate) fn new(body: Value) -> Self {
        let items = elements(&body["input"]);
        let prompts: Vec<String> = items.iter().filter_map(prompt_of).collect();
        let turn = since_prompt(items, |_| true).unwrap_or_default();
        let listed = items.iter().flat_map(|item| elements(&item["tools"]));
        Self {
            prompt: prompts.last().cloned().unwrap_or_default(),
            prompts,
            thread: text_of(&body["client_metadata"]["thread_id"]),
            model: text_of(&body["model"]),
            effort: body["reasoning"]["effort"].as_str().map(str::to_owned),
            schema: body.pointer("/text/format/schema").cloned(),
            tools: elements(&body["tools"]).iter().chain(listed).flat_map(names_of).collect(),
            tool_outputs: turn.iter().filter_map(|item| item.get("output")).map(text_of).collect(),
            step: scripted_calls(turn),
            body: Arc::new(body),
        }
    }

    /// Whether any prompt of the thread holds `text`.
    pub fn mentions(&self, text: &str) -> bool {
        self.prompts.iter().any(|prompt| prompt.contains(text))
    }

    /// Everything that the model is told in the developer's voice.
    pub fn instructions(&self) -> String {
        let messages = self.items().iter().filter(|item| item["role"] == "developer");
        messages.map(|item| text_of(&item["content"])).collect::<Vec<_>>().join("\n")
    }

    /// The scripted tool calls made since the latest prompt that holds `text`, if one does.
    pub(crate) fn step_since(&self, text: &str) -> Option<usize> {
        since_prompt(self.items(), |prompt| prompt.contains(text)).map(scripted_calls)
    }

    pub(crate) fn items(&self) -> &[Value] {
        elements(&self.body["input"])
    }
}

fn since_prompt(items: &[Value], wanted: impl Fn(&str) -> bool) -> Option<&[Value]> {
    let position = items.iter().rposition(|item| prompt_of(item).is_some_and(|prompt| wanted(&prompt)))?;
    Some(&items[position + 1..])
}

fn scripted_calls(items: &[Value]) -> usize {
    let calls = items.iter().filter(|item| item.get("name").is_some());
    calls.filter(|call| text_of(&call["call_id"]).starts_with(SCRIPTED_CALL)).count()
}

fn prompt_of(item: &Value) -> Option<String> {
    let text = (item["role"] == "user").then(|| text_of(&item["content"]))?;
    (!NOT_PROMPTS.iter().any(|opening| text.trim_start().starts_with(opening))).then_some(text)
}

fn names_of(tool: &Value) -> Vec<String> {
    let name = text_of(tool.get("name").unwrap_or(&tool["type"]));
    if tool["type"] != "namespace" {
        return vec![name];
    }
    let prefix = if name == "functions" { String::new() } else { format!("{name}.") };
    elements(&tool["tools"]).iter().map(|inner| format!("{prefix}{}", text_of(&inner["name"]))).collect()
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text of a list of content parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().map(|part| text_of(&part["text"])).collect::<Vec<_>>().join("\n"),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}
