//! The binding of a profile to a transport, models, tools and a context.
//!
//! Runs store a serialized [`Binding`], so its JSON field names must not change.

use std::time::Duration;

use dw_ir::message_format::suggest_or_list;
use dw_ir::{Diagnostic, McpServer, Span, Spanned, ToolAllowlist};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::codes;
use crate::preconditions::ContextDocument;
use crate::profile::Step;

const DEFAULT_MODEL: &str = "gpt-5.4";
const RESERVED_SERVER: &str = "warble_request_transport";

/// How the steps of a component are sent to Codex; the value of `--transport`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// Each step's result is a string. The component cannot render.
    Exec,
    /// Each step's result is any non-null JSON value. A context, if the component has one, must be `pinned`.
    Turn,
    /// Each step runs as a named agent with a model for its tier. A context must be `runtime_selected`.
    Orchestrate,
}

impl Transport {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Exec => "exec",
            Self::Turn => "turn",
            Self::Orchestrate => "orchestrate",
        }
    }

    fn default_server(self) -> &'static str {
        match self {
            Self::Exec => "setup",
            Self::Turn => "enrich",
            Self::Orchestrate => "wren",
        }
    }
}

/// Everything besides the IR that is needed to prepare a profile.
///
/// A binding contains the text of its files, not their paths, so that a stored run can resume without those files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    /// Ignored if `form` is a bindings file, which implies `orchestrate`.
    pub transport: Transport,
    /// Id of the entry component. `None` is valid only with `only_describes` on the `exec` transport.
    pub component: Option<String>,
    /// The caller only prints a manifest. On `exec` with no `component`, every entry point is then selected.
    pub only_describes: bool,
    /// Timeout of each step. `None` selects the bindings file's `timeoutMs`, or else 2 minutes.
    pub timeout: Option<Duration>,
    /// Source of the models, tools and context.
    pub form: BindingSource,
}

/// The two ways to specify models, tools and a context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum BindingSource {
    /// Command-line flags, which apply to every selected component.
    Flags(Box<BindingFlags>),
    /// A bindings file with one entry for each component. Only this form allows calls between components.
    File(BindingsDocument),
}

/// A bindings file that has been read into memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BindingsDocument {
    /// File name shown in diagnostics.
    pub name: String,
    /// Unparsed JSON.
    pub text: String,
}

/// Values of the binding flags, not yet validated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BindingFlags {
    /// Name of the MCP server. `None` selects the transport's default: `setup`, `enrich` or `wren`.
    pub server: Option<String>,
    /// Absolute path of the MCP server's executable.
    pub server_command: String,
    /// Arguments of `server_command`.
    pub server_args: Vec<String>,
    /// Pairs of a step name and the name of a tool that the step may call.
    pub step_tools: Vec<(String, String)>,
    /// Names of the steps that must make at least one successful tool call.
    pub require_tool: Vec<String>,
    /// Model for every tier that has no flag of its own. Not used on `orchestrate`.
    pub model: Option<String>,
    /// Model for the `cheap` tier. Required on `orchestrate`.
    pub cheap_model: Option<String>,
    /// Model for the `strong` tier. Required on `orchestrate`.
    pub strong_model: Option<String>,
    /// Contents of the `--context` file.
    pub context: Option<String>,
}

/// The binding of one component, resolved from either [`BindingSource`].
pub(crate) struct ComponentBinding {
    pub server: Spanned<McpServer>,
    pub tools_by_step: IndexMap<String, Spanned<Vec<String>>>,
    pub require_tool: Vec<Spanned<String>>,
    pub models: TierModels,
    pub context: Option<ContextDocument>,
}

pub(crate) struct TierModels {
    pub cheap: String,
    pub strong: String,
    /// Model for a tier that is neither `cheap` nor `strong`.
    pub other: String,
}

impl BindingFlags {
    /// Flags have no source span, so their errors are reported at `span`, the part of the IR that they bind.
    pub(crate) fn resolve_binding(
        &self,
        transport: Transport,
        span: Span,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> ComponentBinding {
        let mut resolve_model = |flag: &str, value: &Option<String>, fallback: Option<&str>| {
            let model = value.as_deref().or(fallback).unwrap_or_default();
            if model.trim().is_empty() {
                let message = format!("--transport {} needs {flag} to name a model", transport.name());
                diagnostics.push(Diagnostic::error(codes::BINDING, span, message));
            }
            model.to_owned()
        };
        let is_tiered = transport == Transport::Orchestrate;
        let other = if is_tiered { String::new() } else { resolve_model("--model", &self.model, Some(DEFAULT_MODEL)) };
        let fallback = (!is_tiered).then(|| if other.trim().is_empty() { DEFAULT_MODEL } else { &other });
        let cheap = resolve_model("--cheap-model", &self.cheap_model, fallback);
        let strong = resolve_model("--strong-model", &self.strong_model, fallback);

        let mut tools_by_step = IndexMap::<_, Spanned<Vec<_>>>::new();
        for (step, tool) in &self.step_tools {
            tools_by_step.entry(step.clone()).or_insert(Spanned::new(Vec::new(), span)).value.push(tool.clone());
        }
        let server = McpServer {
            name: self.server.clone().unwrap_or_else(|| transport.default_server().to_owned()),
            command: self.server_command.clone(),
            args: self.server_args.clone(),
        };
        ComponentBinding {
            server: Spanned::new(server, span),
            tools_by_step,
            require_tool: self.require_tool.iter().map(|step| Spanned::new(step.clone(), span)).collect(),
            models: TierModels { cheap, strong, other },
            context: self.context.clone().map(ContextDocument::new),
        }
    }
}

impl ComponentBinding {
    pub fn get_model(&self, step: &Step) -> &str {
        match step.tier.as_str() {
            "cheap" => &self.models.cheap,
            "strong" => &self.models.strong,
            _ => &self.models.other,
        }
    }

    /// Returns the tools of `step` without duplicates, in order of first occurrence.
    pub fn get_tools(&self, step: &str) -> IndexSet<&str> {
        self.tools_by_step.get(step).into_iter().flat_map(|tools| tools.iter().map(String::as_str)).collect()
    }

    pub fn has_tools(&self, step: &str) -> bool {
        self.tools_by_step.get(step).is_some_and(|tools| !tools.is_empty())
    }

    pub fn build_tool_allowlist(&self, step: &Step) -> ToolAllowlist {
        ToolAllowlist {
            server: self.server.value.clone(),
            tools: self.get_tools(&step.name).into_iter().map(str::to_owned).collect(),
            required: self.require_tool.iter().any(|required| required.value == step.name.value),
        }
    }

    /// Checks the server name and the tool lists. `steps` contains the step names that the binding may refer to.
    pub fn validate(&self, transport: Transport, steps: &IndexSet<&str>, diagnostics: &mut Vec<Diagnostic>) {
        let error = |span, message| Diagnostic::error(codes::BINDING, span, message);
        let server = &self.server.name;
        if server.is_empty() || !server.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
            let message =
                format!("the MCP server name `{server}` (--server) may hold only letters, digits, `_` and `-`");
            diagnostics.push(error(self.server.span, message));
        } else if server == RESERVED_SERVER && transport == Transport::Orchestrate {
            diagnostics.push(error(self.server.span, format!("the MCP server name `{server}` is reserved")));
        }

        let tool_steps = self.tools_by_step.iter().map(|(step, tools)| (step.as_str(), tools.span));
        let referenced_steps: IndexMap<_, _> =
            self.require_tool.iter().map(|step| (step.as_str(), step.span)).chain(tool_steps).collect();
        for (step, span) in referenced_steps.into_iter().filter(|(step, _)| !steps.contains(step)) {
            let diagnostic = error(span, format!("a tool grant names the unknown step `{step}`"));
            diagnostics.push(diagnostic.help(suggest_or_list(step, "the steps are", steps.iter().copied())));
        }
        for (step, tools) in &self.tools_by_step {
            if tools.iter().any(|tool| tool.trim().is_empty()) {
                diagnostics.push(error(tools.span, format!("step `{step}` is granted a tool with a blank name")));
            }
        }
        for step in self.require_tool.iter().filter(|step| steps.contains(step.as_str())) {
            if !self.has_tools(step) {
                let message = format!("step `{}` must use a tool, but is granted none", step.value);
                diagnostics.push(error(step.span, message));
            }
        }
    }
}
