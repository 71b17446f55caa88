//! Bundles TypeScript coordinators, lowers their statically known parts to the IR, and compiles them to JavaScript.
//!
//! This crate never executes a coordinator. A script engine does that, through [`TypeScriptFrontend`].

#![warn(missing_docs)]

mod async_context;
mod bundle;
#[allow(missing_docs, reason = "`declare_codes!` does not document `ALL`")]
pub mod codes;
mod commonjs;
mod emit;
mod enums;
mod graph;
mod imports;
mod linker;
mod meta;
mod module_record;
mod outline;
mod parse;
mod parser_limits;
mod rules;
mod script_frontend;

use std::io;
use std::path::Path;
use std::sync::Arc;

use dw_ir::{
    DEFAULT_SCRIPT_PHASE, Diagnostic, Flow, Node, Op, Region, Runtime, Schedule, Schema, Script, Sources, Spanned,
    Workflow,
};

use bundle::Bundle;
pub use bundle::is_bundle;
pub use emit::compile;
use graph::ModuleGraph;
pub use imports::{BUILT_INS, FileAccess};
use imports::{Directory, SourceFiles};
pub use meta::apply_meta;
pub use script_frontend::TypeScriptFrontend;

/// The declarations of the module `codex-dynamic-workflows`.
pub const DECLARATIONS: &str = include_str!("../codex-dynamic-workflows.d.ts");

/// The result of lowering a coordinator.
pub struct Coordinator {
    /// The files that the spans of `diagnostics` and `workflow` refer to.
    pub sources: Sources,
    /// The errors and warnings from parsing, linking and static analysis.
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if a module failed to load, parse or link.
    pub workflow: Option<Workflow>,
    /// Self-contained text from which [`lower_bundle`] produces the same workflow. Runs store and hash it.
    pub bundle: String,
}

/// Lowers the coordinator at `path`, whose content is `text`, with the files that it imports.
pub fn lower(path: &Path, text: &str, files: &dyn FileAccess) -> io::Result<Coordinator> {
    let mut root = files.canonicalize_path(path)?;
    let entry = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
    root.pop();
    lower_files(&Directory { root, entry, entry_text: text, entry_display_path: path, files })
}

/// Lowers a stored [`Coordinator::bundle`] without reading any file. Fails if `bundle` is malformed.
pub fn lower_bundle(bundle: &str) -> io::Result<Coordinator> {
    lower_files(&Bundle::from_text(bundle)?)
}

fn lower_files(files: &dyn SourceFiles) -> io::Result<Coordinator> {
    parser_limits::run_on_compiler_thread(|| {
        let mut diagnostics = Vec::new();
        let graph = ModuleGraph::load(files, &mut diagnostics);
        let bundle = graph.bundle.to_text();
        let workflow = diagnostics.is_empty().then(|| build_workflow(&graph, bundle.as_str().into(), &mut diagnostics));
        Coordinator { sources: graph.sources, diagnostics, workflow, bundle }
    })
}

fn build_workflow(graph: &ModuleGraph, bundle: Arc<str>, diagnostics: &mut Vec<Diagnostic>) -> Workflow {
    meta::check_exports(graph, diagnostics);
    let outline::Outline { meta, nodes, run_span } = outline::analyze_coordinator(graph, diagnostics);
    let script =
        Script { bundle, outline: Region::new(Flow::Stages, nodes), meta_is_computed: meta.contains_computed() };
    let phase = Node::new(Spanned::new(DEFAULT_SCRIPT_PHASE.to_owned(), run_span), Op::Script(script));
    let file_stem = graph.get_entry_name().split('.').next().unwrap_or_default();
    let mut workflow = Workflow {
        name: Spanned::new(file_stem.to_owned(), meta.span),
        description: String::new(),
        args: Schema::unknown(meta.span),
        runtime: Runtime::default(),
        body: Region::new(Flow::Phases { schedule: Schedule::Sequential, result: None }, vec![phase]),
        composition: None,
    };
    apply_meta(&mut workflow, &meta, diagnostics);
    workflow
}
