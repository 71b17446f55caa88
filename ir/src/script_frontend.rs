//! What a script engine requires of a script language.
//!
//! A frontend implements [`ScriptFrontend`] and an engine calls it, so neither crate depends on the other. The frontend
//! owns the syntax and the validation rules. The engine owns execution, resource limits and the uniqueness of ids.

use std::collections::BTreeSet;
use std::ops::Range;
use std::{fmt, io};

use serde::Deserialize;

use crate::{Diagnostic, Node, OnError, Spanned, SpannedValue, Template};

/// The JavaScript global through which compiled code calls the engine's runtime.
pub const SCRIPT_RUNTIME_GLOBAL: &str = "__dw";

/// The export name under which compiled code imports the namespace (`* as name`) of a CommonJS module.
pub const COMMONJS_NAMESPACE_EXPORT: &str = "all exports";

/// The phase of the requests that a coordinator makes outside any `phase()`.
pub const DEFAULT_SCRIPT_PHASE: &str = "workflow";

/// Compiles a coordinator and validates its requests. Called on the engine's thread.
///
/// A method with a `diagnostics` parameter appends an error for each invalid value. The engine discards the method's
/// result if there is an error.
pub trait ScriptFrontend: Send + Sync {
    /// Compiles the modules of [`Script::bundle`](crate::Script::bundle). The entry module is first.
    fn compile_bundle(&self, bundle: &str) -> io::Result<Vec<CompiledModule>>;

    /// Compiles a TypeScript module of the engine's own runtime to JavaScript. `source` imports only built-in modules.
    fn compile_runtime_module(&self, source: &str) -> io::Result<String>;

    /// Returns the concurrency of a pipeline without that option, unless the run's concurrency limit is higher.
    fn get_default_pipeline_concurrency(&self) -> u32;

    /// Reads an id, a branch name or an item key. Diagnostics refer to `value` as `description`, such as `an id`.
    fn read_id(
        &self,
        description: &str,
        value: &SpannedValue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Spanned<String>>;

    /// Reads the prompt of an agent, or the message of an approval or a log line. Returns `None` for a command.
    fn read_text<'v>(
        &self,
        method: ContextMethod,
        value: &'v SpannedValue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<&'v str>;

    /// Reads the options of a phase, a parallel, a pipeline or a loop.
    fn read_flow_options(
        &self,
        method: ContextMethod,
        options: &SpannedValue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> FlowOptions;

    /// Lowers an agent, a command or an approval to an IR node.
    fn lower_request(&self, request: NodeRequest<'_>, diagnostics: &mut Vec<Diagnostic>) -> LoweredRequest;
}

/// A method of the context, which is the first argument of a coordinator's `run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ContextMethod {
    /// Records the requests of a callback under a phase id.
    Phase,
    /// Makes a model call.
    Agent,
    /// Runs named branches concurrently.
    Parallel,
    /// Runs a callback for each item of an array.
    Pipeline,
    /// Repeats a callback until a condition holds.
    Loop,
    /// Runs a program in the sandbox.
    Command,
    /// Waits for the user's approval.
    Approve,
    /// Writes a message to the journal.
    Log,
}

impl ContextMethod {
    /// Every method, in the order in which diagnostics list them.
    pub const ALL: [Self; 8] =
        [Self::Phase, Self::Agent, Self::Parallel, Self::Pipeline, Self::Loop, Self::Command, Self::Approve, Self::Log];

    /// Returns the method whose JavaScript name is `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|method| method.as_str() == name)
    }

    /// Returns the JavaScript name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Phase => "phase",
            Self::Agent => "agent",
            Self::Parallel => "parallel",
            Self::Pipeline => "pipeline",
            Self::Loop => "loop",
            Self::Command => "command",
            Self::Approve => "approve",
            Self::Log => "log",
        }
    }

    /// Returns the namespace in which this method's ids must be unique. Commands share the namespace of agents, because
    /// both are recorded as `PHASE/ID`.
    pub fn get_id_namespace(self) -> Self {
        if self == Self::Command { Self::Agent } else { self }
    }
}

impl fmt::Display for ContextMethod {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// The options of `parallel`, `pipeline` and `loop`, without the callbacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlowOptions {
    /// The maximum number of pipeline items in progress. `None` if the option is absent or computed.
    pub concurrency: Option<u32>,
    /// The iteration limit of a loop. `None` for other methods, or if the option is computed.
    pub max_iterations: Option<u32>,
    /// `Fail` if the option is absent or computed.
    pub on_error: OnError,
    /// Whether `onError` is `continue` or computed. At run time no option is computed.
    pub may_continue: bool,
}

/// The arguments of a call of `agent`, `command` or `approve`.
#[derive(Debug)]
pub struct NodeRequest<'a> {
    /// `Agent`, `Command` or `Approve`.
    pub method: ContextMethod,
    /// The first argument, already validated. It becomes the node's name.
    pub id: Spanned<String>,
    /// The second argument: the prompt, the argv or the message.
    pub subject: &'a SpannedValue,
    /// `subject` as a template. Ignored for a command.
    pub text: Template,
    /// The third argument, not yet validated.
    pub options: &'a SpannedValue,
}

/// The result of lowering a [`NodeRequest`].
#[derive(Debug)]
pub struct LoweredRequest {
    /// Has default values in place of invalid options.
    pub node: Node,
    /// The `phaseId` option, which overrides the innermost `phase()`.
    pub phase_id: Option<Spanned<String>>,
}

/// A module of a coordinator, as JavaScript.
#[derive(Debug)]
pub struct CompiledModule {
    /// The path from the entry module's directory.
    pub name: String,
    /// Every import specifier in the code is a module name, or `node:` and the name of a built-in module.
    pub code: String,
    /// Whether `code` is the body of a function with the parameters `exports`, `module` and `require`.
    pub is_commonjs: bool,
    /// The names of the modules that `code` imports statically.
    pub dependencies: Vec<String>,
    /// The names that other modules import from this CommonJS module. `None` for an ES module, or if every export is
    /// required.
    pub imported_names: Option<BTreeSet<String>>,
    /// Maps `code` to the source text.
    pub source_map: ScriptSourceMap,
}

/// Maps positions in compiled code to byte offsets in the source text.
#[derive(Debug)]
pub struct ScriptSourceMap {
    /// The text of the source file.
    pub source: String,
    /// Sorted by line, then by column.
    pub mappings: Vec<SourceMapping>,
    /// The byte ranges in `source` of the calls that are named like a [`ContextMethod`], from the method name to the
    /// closing parenthesis. An inner call precedes the calls that contain it.
    pub context_calls: Vec<Range<usize>>,
}

/// The source offset of one position in compiled code.
#[derive(Clone, Copy, Debug)]
pub struct SourceMapping {
    /// The 0-based line in the compiled code.
    pub line: u32,
    /// The 0-based column in the compiled code, in UTF-16 code units.
    pub column: u32,
    /// A byte offset in the source text, on a character boundary.
    pub source_offset: usize,
}
