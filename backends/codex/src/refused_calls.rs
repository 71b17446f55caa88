//! Detects attempts to call a tool that is outside the allowlist.
//!
//! Codex refuses such a call itself and usually emits no item for it, so the evidence is in the error that Codex
//! returns to the model. These checks do not prevent the call. They fail the turn, which would otherwise continue.

use dw_ir::{Failure, Permissions, Tools, to_tool_identifier};

use crate::failure::isolation_violation;
use crate::protocol::{ResponseItem, ToolOutput};

/// Makes `codex exec` log errors and code-mode scripts, but not the arguments or results of other tools.
pub(crate) const LOG_FILTER: &str = "error,opentelemetry_sdk=off,opentelemetry_otlp=off,[{tool_name=exec}]=info";

const UNSUPPORTED_CALL_PREFIXES: [&str; 2] = ["unsupported call: ", "unsupported custom tool call: "];
/// Codex offers this tool to some models in every configuration, so a call fails instead of being unsupported.
const PATCH_TOOL: &str = "apply_patch";
/// Models call these even when they are not offered. None has an effect outside the conversation.
const SIDE_EFFECT_FREE_TOOLS: [&str; 4] = ["update_plan", "request_user_input", "tool_search", "parallel"];
/// These run a script and wait for it. Each call that the script makes is checked separately.
const CODE_MODE_TOOLS: [&str; 2] = ["exec", "wait"];

/// Checks the `tool` of a `tool_call` item of `codex exec`.
pub(crate) fn check_tool_call_item(tool: &str, permissions: &Permissions) -> Result<(), Failure> {
    if CODE_MODE_TOOLS.contains(&tool) { Ok(()) } else { check_tool_name(tool, permissions) }
}

/// Checks an item of the model's history, from an app-server notification or from a rollout file.
pub(crate) fn check_response_item(item: &ResponseItem, permissions: &Permissions) -> Result<(), Failure> {
    let tool = match &item.output {
        Some(ToolOutput::Text(text)) => parse_unsupported_tool(text),
        // Codex writes the first part. The other parts can hold arbitrary tool results.
        Some(ToolOutput::Parts(parts)) => {
            let mut texts = parts.iter().filter_map(|part| part.text.as_deref());
            let has_script_failed = texts.next().is_some_and(|first| first.starts_with("Script failed"));
            texts.next_back().filter(|_| has_script_failed).and_then(parse_undefined_tool)
        }
        None => item.name.as_deref().filter(|name| *name == PATCH_TOOL),
    };
    tool.map_or(Ok(()), |tool| check_tool_name(tool, permissions))
}

/// Fails if `line`, from the standard error of `codex exec`, reports a call that `permissions` do not allow.
pub fn check_log_line(line: &str, permissions: &Permissions) -> Result<(), Failure> {
    let tool = match line.split_once("codex_core::tools::router: error=") {
        Some((_, error)) if error.starts_with(PATCH_TOOL) || error.starts_with("patch rejected") => Some(PATCH_TOOL),
        Some((_, error)) => parse_unsupported_tool(error.trim_end()),
        None => line.starts_with("TypeError").then_some(line).and_then(parse_undefined_tool),
    };
    tool.map_or(Ok(()), |tool| check_tool_name(tool, permissions))
}

fn parse_unsupported_tool(error: &str) -> Option<&str> {
    UNSUPPORTED_CALL_PREFIXES.into_iter().find_map(|prefix| error.strip_prefix(prefix))
}

/// Extracts `NAME` from a code-mode script's `TypeError: tools.NAME is not a function`.
fn parse_undefined_tool(error: &str) -> Option<&str> {
    let (expression, _) = error.split_once("TypeError: tools")?.1.split_once(" is not a function")?;
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    expression.split(is_separator).rfind(|identifier| !identifier.is_empty())
}

/// Accepts an allowed tool in the wrong namespace, because the model receives an error and can retry the call.
fn check_tool_name(tool: &str, permissions: &Permissions) -> Result<(), Failure> {
    let Tools::Only(allowlist) = &permissions.tools else { return Ok(()) };
    // Codex concatenates the namespace and the name without a separator.
    let (identifier, server) = (to_tool_identifier(tool), to_tool_identifier(&allowlist.server.name));
    let server_namespace = format!("mcp__{server}");
    let strip_namespace = |namespace: &str| Some(identifier.strip_prefix(namespace)?.trim_start_matches('_'));
    let namespaces =
        ["", &server_namespace, &server, &permissions.callee_namespace, "mcp", "functions", "multi_tool_use"];
    let candidates = namespaces.map(strip_namespace);

    let aliases = permissions.callees.iter().map(|callee| &callee.alias);
    let mut allowed = allowlist.tools.iter().chain(aliases).map(String::as_str).chain(SIDE_EFFECT_FREE_TOOLS);
    if allowed.any(|name| candidates.contains(&Some(to_tool_identifier(name).trim_start_matches('_')))) {
        return Ok(());
    }
    let name =
        strip_namespace(&server_namespace).map_or(tool.to_owned(), |name| format!("{}.{name}", allowlist.server.name));
    Err(isolation_violation(format_args!("the model tried to call {name}, which was not granted")))
}
