//! Variables, imports and globals.

use std::collections::HashMap;

use dw_ir::{Diagnostic, Span};
use swc_ecma_ast::{Id, Ident};

use super::AbstractInterpreter;
use super::value::{Kind, Value};
use crate::codes;
use crate::linker::{LinkError, ResolvedExport};

const UNAVAILABLE_GLOBALS: [&str; 14] = [
    "__dirname",
    "__filename",
    "fetch",
    "Headers",
    "Request",
    "Response",
    "WebSocket",
    "EventSource",
    "XMLHttpRequest",
    "Temporal",
    "URLPattern",
    "Blob",
    "ReadableStream",
    "WebAssembly",
];

/// The variables of one function call or one loop iteration.
#[derive(Default)]
pub struct Frame<'a> {
    variables: HashMap<Id, Value<'a>>,
    parent: Option<usize>,
}

impl<'a> AbstractInterpreter<'a> {
    pub(super) fn run_in_frame<T>(&mut self, parent: usize, interpret: impl FnOnce(&mut Self) -> T) -> T {
        self.frames.push(Frame { parent: Some(parent), ..Frame::default() });
        let outer_index = std::mem::replace(&mut self.frame_index, self.frames.len() - 1);
        let result = interpret(self);
        self.frame_index = outer_index;
        result
    }

    pub(super) fn declare_variable(&mut self, id: Id, mut value: Value<'a>) {
        if self.widening_set.variables.contains(&id) {
            value = self.widen_value(value);
        }
        self.frames[self.frame_index].variables.insert(id, value);
    }

    pub(super) fn assign_variable(&mut self, id: Id, value: &Value<'a>) {
        self.escape_value(value);
        self.propagate_nondeterminism(&id, std::slice::from_ref(value));
        self.widening_set.variables.insert(id);
    }

    /// Marks the variable `id` as nondeterministic if any of `values` is.
    pub(super) fn propagate_nondeterminism(&mut self, id: &Id, values: &[Value<'a>]) {
        if let Some(variable) = self.find_variable(id) {
            *variable = variable.clone().depending_on(values);
        }
    }

    pub(super) fn find_variable(&mut self, id: &Id) -> Option<&mut Value<'a>> {
        let mut chain = std::iter::successors(Some(self.frame_index), |index| self.frames[*index].parent);
        let index = chain.find(|index| self.frames[*index].variables.contains_key(id))?;
        self.frames[index].variables.get_mut(id)
    }

    pub(super) fn evaluate_identifier(&mut self, name: &Ident) -> Value<'a> {
        let (id, span) = (name.to_id(), self.get_span(name));
        let value = if name.ctxt.outer() == self.graph.global && self.find_variable(&id).is_none() {
            self.evaluate_global(&name.sym, span)
        } else if let Some(target) = self.graph.find_module(name.span).record.imports.get(&id) {
            self.evaluate_export(self.graph.resolve_import(target), span)
        } else {
            self.read_variable(&id, span)
        };
        if matches!(value.kind, Kind::Unknown | Kind::Context) { Value { span, ..value } } else { value }
    }

    fn read_variable(&mut self, id: &Id, span: Span) -> Value<'a> {
        self.find_variable(id).cloned().unwrap_or_else(|| {
            self.widening_set.variables.insert(id.clone());
            Value::unknown(span)
        })
    }

    fn evaluate_global(&mut self, name: &str, span: Span) -> Value<'a> {
        match name {
            "undefined" => return Value::new(Kind::Undefined, span),
            // Both can access a variable without naming it.
            "eval" | "arguments" => self.abandon_analysis(),
            _ if UNAVAILABLE_GLOBALS.contains(&name) => self.warn_unavailable_global(name, span),
            _ => {}
        }
        Value::new(Kind::Global(name.into()), span)
    }

    pub(super) fn warn_unavailable_global(&mut self, name: &str, span: Span) {
        let diagnostic = Diagnostic::warning(codes::UNAVAILABLE_GLOBAL, span, format!("there is no `{name}` here"));
        self.effects.add_diagnostics([
            diagnostic.help("leave this to an agent or a command, or pass the result as an argument")
        ]);
    }

    pub(super) fn evaluate_export(&mut self, export: Result<ResolvedExport<'a>, LinkError>, span: Span) -> Value<'a> {
        let kind = match export {
            Ok(ResolvedExport::Binding(id)) => return self.read_variable(id, span),
            Ok(ResolvedExport::Module(module)) => Kind::Module(module),
            Ok(ResolvedExport::BuiltIn(path)) => Kind::Global(path.into()),
            Ok(ResolvedExport::Unknown) | Err(_) => Kind::Unknown,
        };
        Value::new(kind, span)
    }
}
