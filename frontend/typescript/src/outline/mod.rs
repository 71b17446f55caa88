//! Finds a coordinator's `meta` and call sites by abstract interpretation.
//!
//! Interpreting code yields an abstract [`Value`] and extends the current [`EffectSummary`], which holds the calls that
//! the code makes and their diagnostics.
//!
//! The analysis must not underestimate the maximum call count, and must not report a false error. A value that reaches
//! uninterpreted code therefore *escapes*: an escaped object can be mutated, an escaped function can be called any
//! number of times, and an escaped context can make any call. A pass that finds a new mutation or escape adds it to the
//! [`WideningSet`], and the next pass treats that value as unknown from its creation. The analysis ends at the first
//! pass that adds nothing.

mod built_ins;
mod calls;
mod context_calls;
mod effects;
mod expressions;
mod heap;
mod loops;
mod patterns;
mod requests;
mod statements;
mod value;
mod value_converter;
mod variables;

use std::collections::HashSet;

use dw_ir::{Diagnostic, Node, Span, Spanned, SpannedValue};
use swc_ecma_ast::Id;

use crate::codes;
use crate::graph::ModuleGraph;
use effects::EffectSummary;
use value::{AllocationSite, Kind, Value};
use value_converter::ValueConverter;
use variables::Frame;

/// All passes share a budget of `BASE_STEPS`, plus `STEPS_PER_BYTE` for each source byte. If the budget or `MAX_DEPTH`
/// is exceeded, the whole coordinator is unknown.
const BASE_STEPS: usize = 600_000;
const STEPS_PER_BYTE: usize = 1;
const MAX_DEPTH: usize = 2500;

pub struct Outline {
    pub meta: SpannedValue,
    pub nodes: Vec<Node>,
    pub run_span: Span,
}

/// The variables, objects and functions that are treated as unknown. Entries are never removed, so the passes converge.
#[derive(Default)]
struct WideningSet {
    /// Variables that are reassigned, or read before their declaration.
    variables: HashSet<Id>,
    /// Objects that have escaped.
    objects: HashSet<AllocationSite>,
    /// Recursive functions.
    functions: HashSet<Span>,
}

impl WideningSet {
    fn count_entries(&self) -> usize {
        self.variables.len() + self.objects.len() + self.functions.len()
    }
}

/// The state of one pass over the program.
struct AbstractInterpreter<'a> {
    graph: &'a ModuleGraph,
    widening_set: WideningSet,
    /// Frame 0 holds the top-level variables of every module.
    frames: Vec<Frame<'a>>,
    frame_index: usize,
    /// The spans of the functions that are being interpreted, outermost first.
    call_stack: Vec<Span>,
    /// A hash of the call sites on the stack, from which allocation sites are derived.
    call_path: AllocationSite,
    /// The values of the `return` statements seen so far in the current function.
    return_values: Vec<Value<'a>>,
    /// The closures and modules whose escape has already been interpreted.
    escaped_functions: HashSet<(Span, usize)>,
    escaped_modules: HashSet<&'a str>,
    converter: ValueConverter<'a>,
    effects: EffectSummary,
    /// Whether a handler can catch an exception that is thrown at the current position.
    is_catchable: bool,
    remaining_steps: usize,
    depth: usize,
}

pub fn analyze_coordinator(graph: &ModuleGraph, diagnostics: &mut Vec<Diagnostic>) -> Outline {
    let source_bytes: usize = graph.sources.iter().map(|file| file.text.len()).sum();
    let (mut widening_set, mut remaining_steps) = (WideningSet::default(), BASE_STEPS + source_bytes * STEPS_PER_BYTE);
    loop {
        let previous_count = widening_set.count_entries();
        let mut interpreter = AbstractInterpreter::new(graph, widening_set, remaining_steps);
        let (meta, run_span) = interpreter.interpret_program();
        if interpreter.remaining_steps == 0 {
            let span = Span::default();
            let nodes = EffectSummary::unknown(create_name("run", span)).into_nodes(diagnostics);
            return Outline { meta: Value::unknown(span).to_spanned_value(), nodes, run_span: span };
        } else if interpreter.widening_set.count_entries() == previous_count {
            return Outline { meta, nodes: interpreter.effects.into_nodes(diagnostics), run_span };
        }
        (widening_set, remaining_steps) = (interpreter.widening_set, interpreter.remaining_steps);
    }
}

fn create_name(name: impl Into<String>, span: Span) -> Spanned<String> {
    Spanned::new(name.into(), span)
}

impl<'a> AbstractInterpreter<'a> {
    fn new(graph: &'a ModuleGraph, widening_set: WideningSet, remaining_steps: usize) -> Self {
        Self {
            graph,
            widening_set,
            frames: vec![Frame::default()],
            frame_index: 0,
            call_stack: Vec::new(),
            call_path: AllocationSite::default(),
            return_values: Vec::new(),
            escaped_functions: HashSet::new(),
            escaped_modules: HashSet::new(),
            converter: ValueConverter::default(),
            effects: EffectSummary::default(),
            is_catchable: false,
            remaining_steps,
            depth: 0,
        }
    }

    /// Interprets every module, then a call of `run`. Returns `meta` and the span of `run`.
    fn interpret_program(&mut self) -> (SpannedValue, Span) {
        let entry = self.graph.get_entry_name();
        let mut visited = HashSet::new();
        for name in self.graph.modules.keys() {
            self.execute_module(name, &mut visited);
        }
        let [meta, run] =
            ["meta", "run"].map(|name| self.evaluate_export(self.graph.resolve_export(entry, name), Span::default()));
        let meta = self.convert_to_json(&meta).0;
        let schema = meta.get("argsSchema").filter(|schema| !schema.contains_computed());
        let args = self.allocate_from_schema(self.call_path.derive_child("args"), schema, Some([].into()), run.span);
        if run.is_data() {
            let diagnostic = Diagnostic::error(codes::MISSING_EXPORT, run.span, "`run` must be a function");
            self.effects.add_diagnostics([diagnostic.help("write `export async function run(context, args) { ... }`")]);
        }
        let result =
            self.call_function(&run.to_synchronous(), vec![Value::new(Kind::Context, run.span), args], run.span);
        if matches!(result.kind, Kind::Undefined) {
            let message = "`run` returns nothing, so the run would fail after its last call";
            let diagnostic = Diagnostic::error(codes::MISSING_RESULT, run.span, message);
            self.effects.add_diagnostics([diagnostic.help("return its result, or `null`")]);
        }
        (meta, run.span)
    }

    fn execute_module(&mut self, name: &'a str, visited: &mut HashSet<&'a str>) {
        let Some(module) = self.graph.modules.get(name).filter(|_| visited.insert(name)) else { return };
        for dependency in &module.record.dependencies {
            self.execute_module(dependency, visited);
        }
        self.execute_top_level(&module.program);
    }

    /// Runs `interpret` as one step. Returns `None` if the step budget is exhausted.
    fn run_step<T>(&mut self, interpret: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == MAX_DEPTH {
            self.abandon_analysis();
        }
        self.remaining_steps = self.remaining_steps.checked_sub(1)?;
        self.depth += 1;
        let result = interpret(self);
        self.depth -= 1;
        Some(result)
    }

    fn consume_steps(&mut self, steps: usize) {
        self.remaining_steps = self.remaining_steps.saturating_sub(steps);
    }

    fn abandon_analysis(&mut self) {
        self.remaining_steps = 0;
    }

    fn get_span(&self, node: &impl swc_common::Spanned) -> Span {
        self.graph.convert_span(node.span())
    }

    /// Returns the first line of the source at `span`, truncated to 40 characters, for use as a node name.
    fn get_excerpt(&self, span: Span) -> String {
        const MAX_CHARS: usize = 40;
        let text = self.graph.get_text(span);
        let prefix: String =
            text.chars().take(MAX_CHARS).take_while(|character| !"\r\n".contains(*character)).collect();
        if prefix.len() < text.len() { prefix + "..." } else { prefix }
    }
}
