//! Loads, parses and links the entry module and its transitive imports.

use std::collections::BTreeMap;

use dw_ir::{Diagnostic, Sources, Span};
use indexmap::IndexMap;
use swc_common::sync::Lrc;
use swc_common::{FileName, Mark, SourceMap};
use swc_ecma_ast::Program;

use crate::bundle::{Bundle, BundledFile};
use crate::codes;
use crate::imports::{self, SourceFiles};
use crate::linker;
use crate::module_record::ModuleRecord;
use crate::parse::{FileRange, parse_module};

const MAX_FILES: usize = 1000;
const MAX_BYTES: usize = 16 << 20;

pub struct Module {
    /// Every specifier has been replaced with a module name. A `Script` is a CommonJS module.
    pub program: Program,
    pub file_range: FileRange,
    pub record: ModuleRecord,
}

pub struct ModuleGraph {
    /// Keyed by name. The entry is first. Complete only if loading reported no error.
    pub modules: IndexMap<String, Module>,
    pub sources: Sources,
    pub bundle: Bundle,
    pub source_map: Lrc<SourceMap>,
    /// The mark of undeclared identifiers.
    pub global: Mark,
}

impl ModuleGraph {
    pub fn load(files: &dyn SourceFiles, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut graph = Self {
            modules: IndexMap::new(),
            sources: Sources::default(),
            bundle: Bundle::default(),
            source_map: Lrc::default(),
            global: Mark::new(),
        };
        let mut queue = FileQueue { files, texts: IndexMap::from([files.read_entry()]), total_bytes: 0 };
        while let Some((name, text)) = queue.texts.get_index(graph.bundle.0.len()) {
            let (name, source) = (name.clone(), text.clone());
            let imports = graph.add_module(&name, &source, &mut queue, diagnostics);
            graph.bundle.0.insert(name, BundledFile { imports, source });
        }
        if diagnostics.is_empty() {
            linker::link_modules(&mut graph, diagnostics);
        }
        graph
    }

    /// Parses the module `name` and enqueues its imports. Returns the module name that each specifier resolved to.
    fn add_module(
        &mut self,
        name: &str,
        text: &str,
        queue: &mut FileQueue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> BTreeMap<String, String> {
        let source = self.source_map.new_source_file(FileName::Anon.into(), text.to_owned());
        let file_range =
            FileRange::new(self.sources.add(queue.files.get_display_name(name), source.src.as_str()), &source);
        let mut targets = BTreeMap::new();
        let mut program = match parse_module(name, &source, file_range, self.global) {
            Ok(program) => program,
            Err(diagnostic) => {
                diagnostics.push(*diagnostic);
                return targets;
            }
        };
        let dynamic_imports = imports::rewrite_specifiers(&mut program, self.global, |specifier, span| {
            let target = queue.enqueue_import(name, specifier, file_range.convert_span(span));
            let target = target.map_err(|diagnostic| diagnostics.push(*diagnostic)).ok()?;
            targets.insert(specifier.to_owned(), target.clone());
            Some(target)
        });
        diagnostics.extend(dynamic_imports.into_iter().map(|span| {
            Diagnostic::error(codes::BAD_IMPORT, file_range.convert_span(span), "a dynamic import cannot be bundled")
                .help(r#"import it at the top of the file: `import { name } from "./file.ts"`"#)
        }));
        self.modules
            .insert(name.to_owned(), Module { record: ModuleRecord::from_program(&program), program, file_range });
        targets
    }

    pub fn get_entry_name(&self) -> &str {
        self.modules.keys().next().map_or("", String::as_str)
    }

    pub fn find_module(&self, span: swc_common::Span) -> &Module {
        let next_index = self.modules.partition_point(|_, module| module.file_range.start <= span.lo.0);
        &self.modules[next_index.saturating_sub(1)]
    }

    pub fn convert_span(&self, span: swc_common::Span) -> Span {
        self.find_module(span).file_range.convert_span(span)
    }

    pub fn get_text(&self, span: Span) -> &str {
        self.sources.get(span.file).text.get(span.range()).unwrap_or_default()
    }
}

/// The discovered files, in parsing order.
struct FileQueue<'a> {
    files: &'a dyn SourceFiles,
    texts: IndexMap<String, String>,
    total_bytes: usize,
}

impl FileQueue<'_> {
    fn enqueue_import(&mut self, importer: &str, specifier: &str, span: Span) -> Result<String, Box<Diagnostic>> {
        let name = imports::resolve_specifier(self.files, importer, specifier, span)?;
        if name.strip_prefix("node:").and_then(imports::get_built_in_exports).is_some()
            || self.texts.contains_key(&name)
        {
            return Ok(name);
        }
        if self.texts.len() == MAX_FILES || self.total_bytes > MAX_BYTES {
            let message = format!("a coordinator may have {MAX_FILES} files and {} MiB", MAX_BYTES >> 20);
            return Err(Diagnostic::error(codes::SCRIPT_TOO_LARGE, span, message).help("import less").into());
        }
        let text = self
            .files
            .read_file(&name)
            .map_err(|reason| imports::create_import_diagnostic(specifier, span, &reason))?;
        self.total_bytes += text.len();
        self.texts.insert(name.clone(), text);
        Ok(name)
    }
}
