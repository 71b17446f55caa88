//! Compiles modules to JavaScript for the script engine, with source maps.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use dw_ir::{CompiledModule, ContextMethod, ScriptSourceMap, SourceMapping};
use swc_common::{BytePos, LineCol};
use swc_ecma_ast::{CallExpr, Expr};
use swc_ecma_codegen::Emitter;
use swc_ecma_codegen::text_writer::JsWriter;
use swc_ecma_transforms_base::fixer::fixer;
use swc_ecma_transforms_base::hygiene::{self, hygiene_with_config};
use swc_ecma_visit::{Visit, VisitWith};

use crate::async_context::propagate_phase;
use crate::bundle::{Bundle, BundledFile};
use crate::commonjs::{collect_imported_names, insert_loading_markers, rewrite_namespace_imports};
use crate::graph::ModuleGraph;
use crate::parse::FileRange;
use crate::parser_limits::run_on_compiler_thread;

/// Compiles the modules of `bundle`. The entry is first. Fails if `bundle` is malformed, or does not parse or link.
pub fn compile(bundle: &str) -> io::Result<Vec<CompiledModule>> {
    compile_bundle(&Bundle::from_text(bundle)?)
}

/// Compiles a module that imports only built-in modules.
pub fn compile_module(source: &str) -> io::Result<String> {
    let file = BundledFile { imports: Default::default(), source: source.to_owned() };
    let modules = compile_bundle(&Bundle([("module.ts".to_owned(), file)].into()))?;
    Ok(modules.into_iter().map(|module| module.code).collect())
}

fn compile_bundle(bundle: &Bundle) -> io::Result<Vec<CompiledModule>> {
    run_on_compiler_thread(|| {
        let mut diagnostics = Vec::new();
        let graph = ModuleGraph::load(bundle, &mut diagnostics);
        if let Some(diagnostic) = diagnostics.pop() {
            return Err(io::Error::other(diagnostic.message));
        }
        let (mut extra_exports, imported_names) = (generate_explicit_exports(&graph), collect_imported_names(&graph));
        let ModuleGraph { modules, sources, source_map, .. } = graph;
        let has_commonjs = modules.values().any(|module| module.program.is_script());
        let compiled = modules.into_iter().map(|(name, mut module)| {
            let program = &mut module.program;
            let mut calls = ContextCallCollector { file_range: module.file_range, ranges: Vec::new() };
            program.visit_with(&mut calls);
            propagate_phase(program);
            if has_commonjs {
                rewrite_namespace_imports(program, |module| imported_names.contains_key(module));
                insert_loading_markers(program, &name);
            }
            program.mutate(hygiene_with_config(hygiene::Config { keep_class_names: true, ..Default::default() }));
            program.mutate(fixer(None));
            let (mut code, mut raw_mappings) = (Vec::new(), Vec::new());
            let writer = JsWriter::new(source_map.clone(), "\n", &mut code, Some(&mut raw_mappings));
            Emitter { cfg: Default::default(), cm: source_map.clone(), comments: None, wr: writer }
                .emit_program(program)?;
            let source = sources.get(module.file_range.file).text.clone();
            let to_mapping = |(position, LineCol { line, col }): (BytePos, LineCol)| {
                let source_offset = position.0.checked_sub(module.file_range.start)? as usize;
                source.is_char_boundary(source_offset).then_some(SourceMapping { line, column: col, source_offset })
            };
            let mappings = raw_mappings.into_iter().filter_map(to_mapping).collect();
            let code =
                String::from_utf8(code).map_err(io::Error::other)? + &extra_exports.remove(&name).unwrap_or_default();
            Ok(CompiledModule {
                code,
                is_commonjs: program.is_script(),
                dependencies: module.record.dependencies,
                imported_names: imported_names.get(&name).cloned(),
                source_map: ScriptSourceMap { source, mappings, context_calls: calls.ranges },
                name,
            })
        });
        compiled.collect()
    })?
}

/// Generates an explicit re-export for each binding that a module receives through several `export *`. QuickJS reports
/// such a binding as ambiguous if one of the paths imports it before exporting it.
fn generate_explicit_exports(graph: &ModuleGraph) -> HashMap<String, String> {
    let mut code = HashMap::<_, String>::new();
    for ((module, name), (exporter, original)) in graph.find_converging_exports() {
        let [name, exporter, original] = [name, exporter, original].map(serde_json::Value::from);
        *code.entry(module.to_owned()).or_default() += &format!("export {{ {original} as {name} }} from {exporter};\n");
    }
    code
}

struct ContextCallCollector {
    file_range: FileRange,
    ranges: Vec<Range<usize>>,
}

impl Visit for ContextCallCollector {
    fn visit_call_expr(&mut self, call: &CallExpr) {
        call.visit_children_with(self);
        let name = match call.callee.as_expr().map(|callee| &**callee) {
            Some(Expr::Ident(name)) => Some((&name.sym, name.span)),
            Some(Expr::Member(member)) => member.prop.as_ident().map(|name| (&name.sym, name.span)),
            _ => None,
        };
        let name = name.filter(|(name, _)| ContextMethod::from_name(name).is_some());
        self.ranges.extend(name.map(|(_, span)| self.file_range.convert_span(span.with_hi(call.span.hi)).range()));
    }
}
