//! The responses that the scripted model can give, and their encoding as Responses API events.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::answer::build_default_answer;
use crate::http::Response;
use crate::request::SCRIPTED_CALL_PREFIX;
use crate::{Gate, Request};

/// The scripted model's response to one request.
#[derive(Clone, Debug)]
pub struct Action {
    kind: Kind,
    gate: Option<Gate>,
    commentary: Option<String>,
    headers: Vec<(String, String)>,
    usage: (u64, u64),
}

#[derive(Clone, Debug)]
enum Kind {
    Answer,
    Text(String),
    NoMessage,
    Tool { name: String, arguments: Value },
    Http { status: u16, error: Value },
    FailedStream { error: Value },
    TruncatedStream,
}

impl Action {
    /// A final message with the smallest JSON value that satisfies the request's output schema.
    pub fn answer() -> Self {
        Kind::Answer.into()
    }

    /// A final message with `answer` as compact JSON.
    pub fn reply(answer: Value) -> Self {
        Self::text(answer.to_string())
    }

    /// A final message that need not be JSON.
    pub fn text(text: impl Into<String>) -> Self {
        Kind::Text(text.into()).into()
    }

    /// Completes the turn without a message.
    pub fn no_message() -> Self {
        Kind::NoMessage.into()
    }

    /// Runs a shell command and waits until it exits.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::tool("exec_command", json!({"cmd": command.into()}))
    }

    /// Starts a shell command and does not wait for it. Requires a model in code mode, such as the default model.
    pub fn background(command: &str) -> Self {
        let arguments = json!({"cmd": command, "yield_time_ms": 250});
        Self::tool("exec", format!("await tools.exec_command({arguments})").into())
    }

    /// Applies a patch that begins with `*** Begin Patch`.
    pub fn patch(patch: impl Into<String>) -> Self {
        Self::tool("apply_patch", patch.into().into())
    }

    /// Calls `tool` of the MCP server that is configured under the name `server`.
    pub fn mcp(server: &str, tool: &str, arguments: Value) -> Self {
        let namespace = server.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        Self::tool(format!("mcp__{namespace}.{tool}"), arguments)
    }

    /// Calls `name` or `namespace.name`, directly or through code mode, even if the request does not list that tool.
    pub fn tool(name: impl Into<String>, arguments: Value) -> Self {
        Kind::Tool { name: name.into(), arguments }.into()
    }

    /// An HTTP response with `status` and a generic error body.
    pub fn http(status: u16) -> Self {
        Self::http_error(status, json!({"message": format!("scripted status {status}")}))
    }

    /// An HTTP response with `status`, whose body has the field `error`, such as `{"type": "usage_limit_reached"}`.
    pub fn http_error(status: u16, error: Value) -> Self {
        Kind::Http { status, error }.into()
    }

    /// A stream that ends with `response.failed` and the error `code`, such as `context_length_exceeded`.
    pub fn failed_stream(code: &str) -> Self {
        Kind::FailedStream { error: json!({"code": code, "message": format!("scripted {code}")}) }.into()
    }

    /// A stream whose connection closes before `response.completed`.
    pub fn truncated_stream() -> Self {
        Kind::TruncatedStream.into()
    }

    /// Delays the whole response until `gate` is open.
    pub fn after(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Sends the message `commentary` first, in the same response.
    pub fn with_commentary(self, commentary: impl Into<String>) -> Self {
        Self { commentary: Some(commentary.into()), ..self }
    }

    /// Adds an HTTP response header, such as `Retry-After`.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets the input and output token counts that the response reports. The defaults are 100 and 20.
    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: (input, output), ..self }
    }

    pub(crate) fn build_response(&self, request: &Request) -> Response {
        if let Some(gate) = &self.gate {
            gate.wait_until_open();
        }
        let (input, output) = self.usage;
        let usage = json!({"input_tokens": input, "output_tokens": output, "total_tokens": input + output});
        let completed = json!({"type": "response.completed", "response": {"id": generate_id("resp_"), "usage": usage}});
        let build_stream = |item: Option<Value>, end: Option<Value>| {
            let items = self.commentary.as_deref().map(build_message_item).into_iter().chain(item);
            let done = items.map(|item| json!({"type": "response.output_item.done", "item": item}));
            Response::events([json!({"type": "response.created", "response": {}})].into_iter().chain(done).chain(end))
        };
        let response = match &self.kind {
            Kind::Answer => {
                build_stream(Some(build_message_item(&build_default_answer(request).to_string())), Some(completed))
            }
            Kind::Text(text) => build_stream(Some(build_message_item(text)), Some(completed)),
            Kind::NoMessage => build_stream(None, Some(completed)),
            Kind::Tool { name, arguments } => {
                build_stream(Some(build_tool_call(request, name, arguments)), Some(completed))
            }
            Kind::Http { status, error } => Response::json(*status, &json!({"error": error})),
            Kind::FailedStream { error } => {
                build_stream(None, Some(json!({"type": "response.failed", "response": {"error": error}})))
            }
            Kind::TruncatedStream => Response { is_truncated: true, ..build_stream(None, None) },
        };
        Response { headers: self.headers.clone(), ..response }
    }

    /// If the last tool call of `request` is still running, returns a response that polls it.
    pub(crate) fn build_poll_response(request: &Request) -> Option<Response> {
        let output = request.items().last()?.get("output").and(request.tool_outputs.last())?;
        let find_id = |prefix: &str| output.lines().take(4).find_map(|line| line.strip_prefix(prefix)).map(str::trim);
        let item = if let Some(cell) = find_id("Script running with cell ID ") {
            build_call_item("poll_", "wait", &json!({"cell_id": cell, "yield_time_ms": 30_000}))
        } else {
            let session: u64 = find_id("Process running with session ID ")?.parse().ok()?;
            build_call_item("poll_", "write_stdin", &json!({"session_id": session}))
        };
        Some(Response::events([
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": generate_id("resp_")}}),
        ]))
    }
}

impl From<Kind> for Action {
    fn from(kind: Kind) -> Self {
        Self { kind, gate: None, commentary: None, headers: Vec::new(), usage: (100, 20) }
    }
}

/// Depending on the model, Codex offers a tool by name, through JavaScript in code mode, or after a tool search.
fn build_tool_call(request: &Request, name: &str, arguments: &Value) -> Value {
    let has_tool = |tool: &str| request.tools.iter().any(|available| available == tool);
    let has_searched = request.items().last().is_some_and(|item| item["type"] == "tool_search_output");
    if !has_tool(name) && has_tool("exec") {
        let function = json!(name.replace('.', "__"));
        let source = format!(
            "let result = await tools[{function}]({arguments}); text(result);
             while (result?.session_id) text(result = await tools.write_stdin({{session_id: result.session_id}}));"
        );
        build_call_item(SCRIPTED_CALL_PREFIX, "exec", &source.into())
    } else if !has_tool(name) && has_tool("tool_search") && !has_searched {
        let query = json!({"query": name.rsplit('.').next()});
        json!({"type": "tool_search_call", "call_id": generate_id("search_"), "execution": "client", "arguments": query})
    } else {
        build_call_item(SCRIPTED_CALL_PREFIX, name, arguments)
    }
}

fn build_call_item(id_prefix: &str, name: &str, arguments: &Value) -> Value {
    let mut item = match arguments {
        Value::String(input) => json!({"type": "custom_tool_call", "input": input}),
        _ => json!({"type": "function_call", "arguments": arguments.to_string()}),
    };
    item["call_id"] = generate_id(id_prefix).into();
    item["name"] = name.into();
    if let Some((namespace, name)) = name.rsplit_once('.') {
        item["namespace"] = namespace.into();
        item["name"] = name.into();
    }
    item
}

fn build_message_item(text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text}]);
    json!({"type": "message", "role": "assistant", "id": generate_id("msg_"), "content": content})
}

fn generate_id(prefix: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
