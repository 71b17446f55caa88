//! Supports imports between ES modules and CommonJS modules.

use std::collections::{BTreeSet, HashMap};

use dw_ir::COMMONJS_NAMESPACE_EXPORT;
use swc_common::DUMMY_SP;
use swc_common::util::take::Take;
use swc_ecma_ast::*;

use crate::async_context::create_runtime_call;
use crate::graph::ModuleGraph;
use crate::module_record::Export;

/// Returns the names that are imported from each CommonJS module. The engine must declare a module's exports before any
/// module is evaluated, and uses these names. The entry and the targets of `export *` are omitted, because all of their
/// exports are required.
pub fn collect_imported_names(graph: &ModuleGraph) -> HashMap<String, BTreeSet<String>> {
    let commonjs_modules = graph.modules.iter().skip(1).filter(|(_, module)| module.program.is_script());
    let mut imported_names: HashMap<_, _> = commonjs_modules.map(|(name, _)| (name.clone(), BTreeSet::new())).collect();
    for record in graph.modules.values().map(|module| &module.record) {
        record.star_modules.iter().for_each(|star| drop(imported_names.remove(star)));
        for target in record.imports.values().chain(record.exports.values().filter_map(Export::as_reexport)) {
            if let Some(names) = imported_names.get_mut(&target.module) {
                names.insert(target.name.as_deref().unwrap_or(COMMONJS_NAMESPACE_EXPORT).to_owned());
            }
        }
    }
    imported_names
}

/// Rewrites each `* as name` of a module that matches `is_target` to a named import of [`COMMONJS_NAMESPACE_EXPORT`].
pub fn rewrite_namespace_imports(program: &mut Program, is_target: impl Fn(&str) -> bool) {
    let is_target = |source: &Str| is_target(&source.value.to_string_lossy());
    let create_export_name = || ModuleExportName::Str(COMMONJS_NAMESPACE_EXPORT.into());
    for item in program.as_mut_module().into_iter().flat_map(|module| &mut module.body) {
        match item.as_mut_module_decl() {
            Some(ModuleDecl::Import(import)) if is_target(&import.src) => {
                for specifier in &mut import.specifiers {
                    if let ImportSpecifier::Namespace(ImportStarAsSpecifier { span, local }) = specifier {
                        let (span, local, imported) = (*span, local.take(), Some(create_export_name()));
                        *specifier = ImportNamedSpecifier { span, local, imported, is_type_only: false }.into();
                    }
                }
            }
            Some(ModuleDecl::ExportNamed(export)) if export.src.as_deref().is_some_and(is_target) => {
                for specifier in &mut export.specifiers {
                    if let ExportSpecifier::Namespace(ExportNamespaceSpecifier { span, name }) = specifier {
                        let (span, orig, exported) = (*span, create_export_name(), Some(name.clone()));
                        *specifier = ExportNamedSpecifier { span, orig, exported, is_type_only: false }.into();
                    }
                }
            }
            _ => {}
        }
    }
}

/// Makes an ES module report the start and end of its evaluation, so that the engine can reject a cyclic `require`.
pub fn insert_loading_markers(program: &mut Program, name: &str) {
    let create_marker = |is_loading: bool| {
        let expr = create_runtime_call("setModuleLoading", [name.into(), is_loading.into()], DUMMY_SP).into();
        ModuleItem::from(Stmt::from(ExprStmt { span: DUMMY_SP, expr }))
    };
    if let Some(module) = program.as_mut_module() {
        module.body.insert(0, create_marker(true));
        module.body.push(create_marker(false));
    }
}
