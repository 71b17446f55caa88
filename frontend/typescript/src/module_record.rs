//! The import and export declarations of one module.

use std::cell::OnceCell;
use std::collections::HashMap;

use indexmap::IndexMap;
use swc_common::{Span, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use crate::linker::StarExports;

/// An export of another module, or its namespace if `name` is `None`.
pub struct ImportTarget {
    pub module: String,
    pub name: Option<String>,
    pub span: Span,
}

pub enum Export {
    Local(Id),
    Reexport(ImportTarget),
}

impl Export {
    pub fn as_local(&self) -> Option<&Id> {
        if let Self::Local(id) = self { Some(id) } else { None }
    }

    pub fn as_reexport(&self) -> Option<&ImportTarget> {
        if let Self::Reexport(target) = self { Some(target) } else { None }
    }
}

#[derive(Default)]
pub struct ModuleRecord {
    /// The modules that are evaluated before this module, in source order.
    pub dependencies: Vec<String>,
    pub imports: HashMap<Id, ImportTarget>,
    pub exports: IndexMap<String, Export>,
    /// The targets of the module's `export *` declarations.
    pub star_modules: Vec<String>,
    pub star_exports: OnceCell<StarExports>,
}

impl ModuleRecord {
    pub fn from_program(program: &Program) -> Self {
        let mut record = Self::default();
        let items = program.as_module().into_iter().flat_map(|module| &module.body);
        items.filter_map(ModuleItem::as_module_decl).for_each(|declaration| record.add_declaration(declaration));
        record
    }

    fn add_dependency(&mut self, source: &Str) -> String {
        let module = source.value.to_string_lossy().into_owned();
        self.dependencies.push(module.clone());
        module
    }

    fn add_declaration(&mut self, declaration: &ModuleDecl) {
        match declaration {
            ModuleDecl::Import(import) => {
                let module = self.add_dependency(&import.src);
                for specifier in &import.specifiers {
                    let name = match specifier {
                        ImportSpecifier::Named(named) => Some(
                            named.imported.as_ref().map_or_else(|| named.local.sym.to_string(), format_export_name),
                        ),
                        ImportSpecifier::Default(_) => Some("default".to_owned()),
                        ImportSpecifier::Namespace(_) => None,
                    };
                    let target = ImportTarget { module: module.clone(), name, span: specifier.span() };
                    self.imports.insert(specifier.local().to_id(), target);
                }
            }
            ModuleDecl::ExportNamed(export) => {
                let module = export.src.as_ref().map(|source| self.add_dependency(source));
                for specifier in &export.specifiers {
                    let (exported, original) = match specifier {
                        ExportSpecifier::Named(named) => {
                            (named.exported.as_ref().unwrap_or(&named.orig), Some(&named.orig))
                        }
                        ExportSpecifier::Namespace(namespace) => (&namespace.name, None),
                        ExportSpecifier::Default(_) => continue,
                    };
                    let export = match (module.clone(), original) {
                        (Some(module), _) => Export::Reexport(ImportTarget {
                            module,
                            name: original.map(format_export_name),
                            span: specifier.span(),
                        }),
                        (None, Some(ModuleExportName::Ident(local))) => Export::Local(local.to_id()),
                        (None, _) => continue,
                    };
                    self.exports.insert(format_export_name(exported), export);
                }
            }
            ModuleDecl::ExportDecl(export) => {
                let names = collect_declared_names(&export.decl).into_iter();
                self.exports.extend(names.map(|name| (name.sym.to_string(), Export::Local(name.to_id()))));
            }
            ModuleDecl::ExportDefaultDecl(_) | ModuleDecl::ExportDefaultExpr(_) => {
                self.exports.insert("default".to_owned(), Export::Local(get_default_export_id(declaration)));
            }
            ModuleDecl::ExportAll(export) => {
                let module = self.add_dependency(&export.src);
                self.star_modules.push(module);
            }
            _ => {}
        }
    }
}

fn format_export_name(name: &ModuleExportName) -> String {
    name.atom().to_string()
}

/// Returns the variable that holds the default export. An anonymous export gets a synthetic id.
pub fn get_default_export_id(export: &ModuleDecl) -> Id {
    let name = match export.as_export_default_decl().map(|export| &export.decl) {
        Some(DefaultDecl::Fn(FnExpr { ident, .. }) | DefaultDecl::Class(ClassExpr { ident, .. })) => ident.as_ref(),
        _ => None,
    };
    name.map_or_else(|| (format!("default {}", export.span().lo.0).into(), Default::default()), Ident::to_id)
}

#[derive(Default)]
pub struct BindingCollector(Vec<Ident>);

impl Visit for BindingCollector {
    fn visit_binding_ident(&mut self, name: &BindingIdent) {
        self.0.push(name.id.clone());
    }

    fn visit_expr(&mut self, _: &Expr) {}
}

/// Returns the variables that the patterns in `node` bind.
pub fn collect_bound_ids(node: &impl VisitWith<BindingCollector>) -> Vec<Id> {
    let mut bindings = BindingCollector::default();
    node.visit_with(&mut bindings);
    bindings.0.iter().map(Ident::to_id).collect()
}

pub fn collect_declared_names(declaration: &Decl) -> Vec<Ident> {
    let mut bindings = BindingCollector::default();
    match declaration {
        Decl::Fn(FnDecl { ident, .. }) | Decl::Class(ClassDecl { ident, .. }) => bindings.0.push(ident.clone()),
        other => other.visit_with(&mut bindings),
    }
    bindings.0
}
