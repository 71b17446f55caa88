//! Reads the file that `--component-bindings` names.
//!
//! Only the entries of reachable components are read, so an unused entry is never reported.

use std::path::Path;
use std::time::Duration;

use dw_ir::message_format::suggest_or_list;
use dw_ir::{CompositionLimits, Diagnostic, McpServer, Spanned, SpannedValue};
use dw_syntax::{Field, Reader};
use indexmap::IndexMap;

use crate::binding::{ComponentBinding, TierModels};
use crate::codes;
use crate::fields::{ReaderExt, get_non_null, read_optional};
use crate::preconditions::ContextDocument;
use crate::profile::{Component, Name};

/// Each value is both the default and the maximum that a file may set.
const DEFAULT_LIMITS: [(&str, u64); 7] = [
    ("maxDepth", 8),
    ("maxAttempts", 32),
    ("maxSteps", 40),
    ("maxStepsPerChild", 12),
    ("maxRequestBytes", 65_536),
    ("maxResultBytes", 1_048_576),
    ("timeoutMs", 120_000),
];

/// Effective limits by name. The manifest lists them in the order of [`DEFAULT_LIMITS`].
#[derive(serde::Serialize)]
pub(crate) struct LimitValues(IndexMap<&'static str, u64>);

impl LimitValues {
    pub fn to_composition_limits(&self) -> CompositionLimits {
        let limit = |name| self.0[name];
        CompositionLimits {
            max_depth: limit("maxDepth") as u32,
            max_attempts: limit("maxAttempts") as u32,
            max_steps: limit("maxSteps") as u32,
            max_steps_per_child: limit("maxStepsPerChild") as u32,
            max_request_bytes: limit("maxRequestBytes") as usize,
            max_result_bytes: limit("maxResultBytes") as usize,
            timeout: Duration::from_millis(limit("timeoutMs")),
        }
    }
}

pub(crate) struct BindingsFile<'t> {
    components: Field<'t>,
    pub limits: LimitValues,
}

impl<'t> BindingsFile<'t> {
    /// `timeout` is the value of `--timeout`, which must not exceed the file's `timeoutMs`.
    pub fn read(value: &'t SpannedValue, timeout: Option<Duration>, diagnostics: &mut Vec<Diagnostic>) -> Option<Self> {
        let (reader, root) = (&mut Reader { diagnostics }, Field::root("the bindings file", value));
        check_allowed_keys(reader, root, &["components", "limits"])?;
        let mut limits = LimitValues(DEFAULT_LIMITS.into());
        let overrides = get_non_null(root, "limits")
            .filter(|field| check_allowed_keys(reader, *field, &DEFAULT_LIMITS.map(|(name, _)| name)).is_some());
        for (name, limit) in &mut limits.0 {
            let field = overrides.and_then(|overrides| overrides.get(name));
            *limit = field.and_then(|field| reader.read_integer(field, 1..=*limit)).unwrap_or(*limit);
        }
        let max_timeout = limits.to_composition_limits().timeout;
        if timeout.is_some_and(|timeout| timeout > max_timeout) {
            let message = format!("--timeout may not exceed `timeoutMs`, which is {}", max_timeout.as_millis());
            reader.diagnostics.push(Diagnostic::error(codes::BINDING, overrides.unwrap_or(root).name_span, message));
        }
        Some(Self { components: reader.read_object_field(root, "components")?, limits })
    }

    /// Reads the entry of `component`. Returns `None` after reporting that the entry is missing or invalid.
    pub fn resolve_binding(
        &self,
        component: &Component,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<ComponentBinding> {
        let reader = &mut Reader { diagnostics };
        let Some(entry) = self.components.get(&component.id) else {
            let message = format!("component `{}` has no binding", *component.id);
            return reader.report_error(Diagnostic::error(codes::BINDING, self.components.name_span, message));
        };
        reader.read_object(entry)?;
        reader.require_field(entry, "transport").and_then(|transport| reader.read_choice(transport, &["orchestrate"]));
        let models = reader.read_object_field(entry, "models").and_then(|models| {
            let [cheap, strong] = ["cheap", "strong"].map(|tier| read_non_blank_field(reader, models, tier));
            Some(TierModels { cheap: cheap?.value, strong: strong?.value, other: String::new() })
        });
        let context = read_non_blank_field(reader, entry, "context");
        let mcp = reader.read_object_field(entry, "mcp")?;
        let server = read_server(reader, mcp);
        let tools_by_step = reader.read_object_field(mcp, "toolsByStep").and_then(|tool_lists| {
            let tool_lists = reader.read_object(tool_lists)?.iter().map(|member| {
                let tools = reader.read_elements(Field::from_member(member), read_unspanned_string)?;
                Some((member.key.value.clone(), Spanned::new(tools, member.key.span)))
            });
            tool_lists.collect::<Vec<_>>().into_iter().collect()
        });
        let require_tool = reader.read_optional_list(mcp, "requireTool", Reader::read_string);
        Some(ComponentBinding {
            server: server?,
            tools_by_step: tools_by_step?,
            require_tool: require_tool?,
            models: models?,
            context: Some(ContextDocument::new(context?.value)),
        })
    }
}

fn read_server(reader: &mut Reader, mcp: Field) -> Option<Spanned<McpServer>> {
    let name = reader.read_string_field(mcp, "name");
    let command = reader.require_field(mcp, "command").and_then(|field| {
        let command = read_unspanned_string(reader, field)?;
        if Path::new(&command).is_absolute() {
            Some(command)
        } else {
            reader.report_error(field.build_value_error("must be an absolute path"))
        }
    });
    let args = read_optional(mcp, "args", |args| reader.read_elements(args, read_unspanned_string));
    let (name, command, args) = (name?, command?, args?.unwrap_or_default());
    Some(name.map(|name| McpServer { name, command, args }))
}

fn read_unspanned_string(reader: &mut Reader, field: Field) -> Option<String> {
    reader.read_string(field).map(|string| string.value)
}

fn read_non_blank_field(reader: &mut Reader, parent: Field, key: &str) -> Option<Name> {
    let field = reader.require_field(parent, key)?;
    let name = reader.read_string(field)?;
    if name.trim().is_empty() { reader.report_error(field.build_value_error("must not be blank")) } else { Some(name) }
}

/// Checks that `field` is an object with only `keys`. An ignored key, such as a cost limit, would appear to be
/// enforced.
fn check_allowed_keys(reader: &mut Reader, field: Field, keys: &[&str]) -> Option<()> {
    for key in reader.read_object(field)?.iter().map(|member| &member.key).filter(|key| !keys.contains(&key.as_str())) {
        let diagnostic = Diagnostic::error(codes::BINDING, key.span, format!("{field} cannot have `{}`", key.value));
        reader.diagnostics.push(diagnostic.help(suggest_or_list(key, "the keys are", keys.iter().copied())));
    }
    Some(())
}
