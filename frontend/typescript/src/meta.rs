//! Checks that a coordinator exports `meta` and `run`, and applies `meta` to the workflow.

use dw_declarative::lower_script_meta;
use dw_ir::{Diagnostic, Span, SpannedValue, Workflow};
use dw_syntax::codes::{MISSING_FIELD, UNKNOWN_FIELD};
use swc_ecma_ast::{ModuleDecl, ModuleItem};

use crate::codes;
use crate::graph::{Module, ModuleGraph};
use crate::module_record::collect_declared_names;

pub(crate) fn check_exports(graph: &ModuleGraph, diagnostics: &mut Vec<Diagnostic>) {
    for name in ["meta", "run"] {
        let Err(link_error) = graph.resolve_export(graph.get_entry_name(), name) else { continue };
        let ambiguity = link_error.into_ambiguity_diagnostic(name, Span::default());
        diagnostics.push(ambiguity.unwrap_or_else(|| create_missing_export_diagnostic(&graph.modules[0], name)));
    }
}

fn create_missing_export_diagnostic(module: &Module, name: &str) -> Diagnostic {
    let items = module.program.as_module().into_iter().flat_map(|module| &module.body);
    let statements = items.clone().filter_map(ModuleItem::as_stmt);
    let mut declared = statements.filter_map(|statement| statement.as_decl()).flat_map(collect_declared_names);
    let message = format!("the coordinator does not export `{name}`");
    match declared.find(|declared| declared.sym == name) {
        Some(declared) => {
            Diagnostic::error(codes::MISSING_EXPORT, module.file_range.convert_span(declared.span), message)
                .label("declared here, but not exported")
                .help("put `export` before the declaration")
        }
        None => {
            let default = items.filter_map(ModuleItem::as_module_decl).find_map(|item| match item {
                ModuleDecl::ExportDefaultDecl(export) => Some(export.span),
                ModuleDecl::ExportDefaultExpr(export) => Some(export.span),
                _ => None,
            });
            let span = default.map_or(Span::default(), |span| module.file_range.convert_span(span.shrink_to_lo()));
            Diagnostic::error(codes::MISSING_EXPORT, span, message).help(match name {
                "meta" => "add `export const meta = { name, description, argsSchema }`",
                _ => "add `export async function run(context, args) { ... }`; a default export is not used",
            })
        }
    }
}

/// Sets the name, description, arguments and runtime of `workflow` from `meta`. Computed fields are skipped.
pub fn apply_meta(workflow: &mut Workflow, meta: &SpannedValue, diagnostics: &mut Vec<Diagnostic>) {
    let first_new_index = diagnostics.len();
    lower_script_meta(workflow, meta, diagnostics);
    for diagnostic in diagnostics[first_new_index..]
        .iter_mut()
        .filter(|diagnostic| [UNKNOWN_FIELD, MISSING_FIELD].contains(&diagnostic.code))
    {
        diagnostic.code = codes::BAD_META;
    }
}
