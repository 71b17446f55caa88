//! Resolves imports to bindings by the ECMAScript rules, and reports missing and ambiguous exports.

use std::cell::LazyCell;
use std::collections::HashSet;

use dw_ir::Diagnostic;
use dw_ir::message_format::suggest_or_list;
use indexmap::{IndexMap, IndexSet};
use swc_common::Spanned;
use swc_ecma_ast::{Id, ModuleDecl, ModuleExportName};

use crate::codes;
use crate::graph::{Module, ModuleGraph};
use crate::imports::get_built_in_exports;
use crate::module_record::{Export, ImportTarget, ModuleRecord};
use crate::parse::is_typescript;

/// The names that a module exports through `export *`, transitively.
#[derive(Default)]
pub struct StarExports {
    /// Maps each name to the module that exports it, or to `None` if several modules do.
    names: IndexMap<String, Option<String>>,
    module_count: usize,
    /// Whether one of the modules is CommonJS, which can export any name.
    has_commonjs: bool,
}

/// The definition that an exported name refers to.
#[derive(PartialEq)]
pub enum ResolvedExport<'a> {
    Binding(&'a Id),
    Module(&'a str),
    /// A built-in, identified by its path, such as `crypto.randomUUID`.
    BuiltIn(String),
    /// An export of a CommonJS module, which is known only at run time.
    Unknown,
}

/// A module name and an export name.
type ExportKey<'a, 'n> = (&'a str, &'n str);
/// Maps each resolved export to the export that defines it.
type ResolutionCache<'a, 'n> = IndexMap<ExportKey<'a, 'n>, ExportKey<'a, 'n>>;

pub enum LinkError {
    Missing,
    /// These two modules export different bindings with the name, so `export *` exports neither.
    Ambiguous([String; 2]),
}

impl LinkError {
    /// Returns `None` for a missing export.
    pub fn into_ambiguity_diagnostic(self, name: &str, span: dw_ir::Span) -> Option<Diagnostic> {
        let Self::Ambiguous([first, second]) = self else { return None };
        let message =
            format!("`{name}` is ambiguous: `export *` brings one from `{first}` and another from `{second}`");
        let help = format!("choose one beside those `export *`, with `export {{ {name} }} from`, or rename the other");
        Some(Diagnostic::error(codes::AMBIGUOUS_EXPORT, span, message).help(help))
    }
}

fn resolve_namespace(module: &str) -> ResolvedExport<'_> {
    module
        .strip_prefix("node:")
        .map_or(ResolvedExport::Module(module), |built_in| ResolvedExport::BuiltIn(built_in.to_owned()))
}

impl ModuleGraph {
    pub fn resolve_import<'a>(&'a self, target: &'a ImportTarget) -> Result<ResolvedExport<'a>, LinkError> {
        target
            .name
            .as_ref()
            .map_or_else(|| Ok(resolve_namespace(&target.module)), |name| self.resolve_export(&target.module, name))
    }

    pub fn resolve_export<'a>(&'a self, module: &'a str, name: &str) -> Result<ResolvedExport<'a>, LinkError> {
        Ok(self
            .trace_export((module, name), &ResolutionCache::new())?
            .map_or(ResolvedExport::Unknown, |(resolved, _)| resolved))
    }

    /// Returns the exports that reach one binding through several `export *` of a module, each with its defining
    /// export.
    pub fn find_converging_exports(&self) -> ResolutionCache<'_, '_> {
        let mut barrels: Vec<_> =
            self.modules.iter().filter(|(_, module)| module.record.star_modules.len() > 1).collect();
        // Modules with fewer transitive `export *` targets are resolved first, so that the others reuse their results.
        barrels.sort_by_key(|(_, module)| self.get_star_exports(module).module_count);
        let mut cache = ResolutionCache::new();
        for (barrel, module) in barrels {
            let shared = self.get_star_exports(module).names.iter().filter(|(_, exporter)| exporter.is_none());
            for (name, _) in shared.filter(|(name, _)| !module.record.exports.contains_key(*name)) {
                if let Ok(Some((_, definition))) = self.trace_export((barrel, name), &cache) {
                    cache.insert((barrel, name), definition);
                }
            }
        }
        cache
    }

    /// Follows every re-export chain from `start`. All chains must end at the same binding. Returns `None` if only a
    /// CommonJS module can export the name.
    fn trace_export<'a: 'n, 'n>(
        &'a self,
        start: ExportKey<'a, 'n>,
        cache: &ResolutionCache<'a, 'n>,
    ) -> Result<Option<(ResolvedExport<'a>, ExportKey<'a, 'n>)>, LinkError> {
        let (mut worklist, mut visited_count) = (IndexSet::from([start]), 0);
        let (mut found, mut has_commonjs) = (None, false);
        while let Some(key) = worklist.get_index(visited_count) {
            visited_count += 1;
            let key = *cache.get(key).unwrap_or(key);
            match (self.resolve_own_export(key, &mut worklist), &found) {
                (None, _) => {}
                (Some(ResolvedExport::Unknown), _) => has_commonjs = true,
                (Some(resolved), None) => found = Some((resolved, key)),
                (Some(resolved), Some((first, _))) if resolved == *first => {}
                (Some(_), Some((_, first))) => return Err(LinkError::Ambiguous([first.0, key.0].map(str::to_owned))),
            }
        }
        if found.is_some() || has_commonjs { Ok(found) } else { Err(LinkError::Missing) }
    }

    /// Returns the definition of `name` in `module` itself. If the export is a re-export, adds its sources to
    /// `worklist`.
    fn resolve_own_export<'a: 'n, 'n>(
        &'a self,
        (module, name): ExportKey<'a, 'n>,
        worklist: &mut IndexSet<ExportKey<'a, 'n>>,
    ) -> Option<ResolvedExport<'a>> {
        let Some(loaded) = self.modules.get(module) else {
            let built_in = module.strip_prefix("node:")?;
            let path = if name == "default" { built_in.to_owned() } else { format!("{built_in}.{name}") };
            return self.list_own_exports(module).contains(&name).then_some(ResolvedExport::BuiltIn(path));
        };
        let target = match loaded.record.exports.get(name) {
            Some(Export::Reexport(target)) => target,
            Some(Export::Local(id)) if let Some(target) = loaded.record.imports.get(id) => target,
            Some(Export::Local(id)) => return Some(ResolvedExport::Binding(id)),
            None => {
                let star_exports = self.get_star_exports(loaded);
                match star_exports.names.get(name) {
                    Some(Some(exporter)) => worklist.extend([(exporter.as_str(), name)]),
                    // A module's own export shadows its `export *`, so the search advances one module at a time.
                    Some(None) => worklist.extend(loaded.record.star_modules.iter().map(|star| (star.as_str(), name))),
                    None => {}
                }
                return (loaded.program.is_script() || star_exports.has_commonjs && name != "default")
                    .then_some(ResolvedExport::Unknown);
            }
        };
        worklist.extend(target.name.as_deref().map(|original| (target.module.as_str(), original)));
        target.name.is_none().then(|| resolve_namespace(&target.module))
    }

    /// Returns the export names of `module`, except those from `export *`.
    fn list_own_exports(&self, module: &str) -> Vec<&str> {
        match self.modules.get(module) {
            Some(module) => module.record.exports.keys().map(String::as_str).collect(),
            None => module.strip_prefix("node:").and_then(get_built_in_exports).map_or_default(Vec::from_iter),
        }
    }

    pub fn list_exported_names(&self, module: &str) -> Vec<&str> {
        let star_exports =
            self.modules.get(module).into_iter().flat_map(|module| self.get_star_exports(module).names.keys());
        self.list_own_exports(module).into_iter().chain(star_exports.map(String::as_str)).collect()
    }

    fn get_star_exports<'a>(&self, module: &'a Module) -> &'a StarExports {
        module.record.star_exports.get_or_init(|| {
            let (mut star_exports, mut reachable) =
                (StarExports::default(), IndexSet::<&String>::from_iter(&module.record.star_modules));
            let mut visited_count = 0;
            while let Some(&star) = reachable.get_index(visited_count) {
                visited_count += 1;
                for name in self.list_own_exports(star).into_iter().filter(|name| *name != "default") {
                    star_exports
                        .names
                        .entry(name.to_owned())
                        .and_modify(|exporter| *exporter = None)
                        .or_insert_with(|| Some(star.clone()));
                }
                if let Some(module) = self.modules.get(star) {
                    star_exports.has_commonjs |= module.program.is_script();
                    reachable.extend(&module.record.star_modules);
                }
            }
            StarExports { module_count: visited_count, ..star_exports }
        })
    }

    fn create_missing_export_diagnostic(&self, target: &ImportTarget) -> Diagnostic {
        let name = target.name.as_deref().unwrap_or_default();
        let exports = self.list_exported_names(&target.module);
        let help = if exports.is_empty() {
            "export it there".to_owned()
        } else {
            suggest_or_list(name, "it exports", exports)
        };
        let message = format!("`{}` does not export `{name}`", target.module);
        Diagnostic::error(codes::MISSING_EXPORT, self.convert_span(target.span), message).help(help)
    }
}

/// Reports unresolved imports. In TypeScript, a missing import that is re-exported is assumed to be a type, and is
/// erased.
pub fn link_modules(graph: &mut ModuleGraph, diagnostics: &mut Vec<Diagnostic>) {
    let mut type_spans = HashSet::new();
    let mut type_names = HashSet::new();
    for (name, module) in &graph.modules {
        let ModuleRecord { imports, exports, .. } = &module.record;
        let imported = imports.iter().map(|(id, target)| (Some(id), target));
        let reexported = exports.values().filter_map(Export::as_reexport).map(|target| (None, target));
        let exported = LazyCell::new(|| exports.values().filter_map(Export::as_local).collect::<HashSet<_>>());
        for (local, target) in imported.chain(reexported) {
            let Err(link_error) = graph.resolve_import(target) else { continue };
            let imported_name = target.name.as_deref().unwrap_or_default();
            if let Some(diagnostic) =
                link_error.into_ambiguity_diagnostic(imported_name, graph.convert_span(target.span))
            {
                diagnostics.push(diagnostic);
            } else if is_typescript(name) && local.is_none_or(|id| exported.contains(id)) {
                type_spans.insert(target.span);
                type_names.extend(local.cloned());
            } else {
                diagnostics.push(graph.create_missing_export_diagnostic(target));
            }
        }
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    let modules = graph.modules.values_mut().filter_map(|module| module.program.as_mut_module());
    for item in modules.flat_map(|module| &mut module.body) {
        match item.as_mut_module_decl() {
            Some(ModuleDecl::Import(import)) => import.specifiers.retain(|named| !type_spans.contains(&named.span())),
            Some(ModuleDecl::ExportNamed(export)) => export.specifiers.retain(|specifier| {
                let original = specifier.as_named().map(|named| &named.orig);
                !type_spans.contains(&specifier.span())
                    && !matches!(original, Some(ModuleExportName::Ident(name)) if type_names.contains(&name.to_id()))
            }),
            _ => {}
        }
    }
}
