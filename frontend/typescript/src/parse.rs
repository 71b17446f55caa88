//! Parses one file to a JavaScript syntax tree, with types erased and a unique id for every binding.

use std::path::Path;

use dw_ir::{Diagnostic, FileId, Span};
use swc_common::{Mark, SourceFile, Spanned};
use swc_ecma_ast::{AutoAccessor, Decorator, EsVersion, Ident, ImportDecl, Module, ModuleItem, Program, Script};
use swc_ecma_parser::{EsSyntax, Lexer, Parser, StringInput, Syntax, TsSyntax};
use swc_ecma_transforms_base::resolver;
use swc_ecma_transforms_typescript::{Config, typescript};
use swc_ecma_visit::{Visit, VisitWith};

use crate::codes;
use crate::enums::{guard_reverse_mappings, insert_member_initializers};
use crate::parser_limits::{LimitedLexer, MAX_NESTING, ParserLimits, find_excess_nesting};

const MAX_FILE_BYTES: usize = 2 << 20;
const TYPESCRIPT_EXTENSIONS: [&str; 3] = ["ts", "mts", "cts"];
pub const EXTENSIONS: [&str; 6] = ["ts", "mts", "cts", "js", "mjs", "cjs"];

pub fn has_extension(name: &str, extensions: &[&str]) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|actual| extensions.iter().any(|expected| actual.eq_ignore_ascii_case(expected)))
}

pub fn is_typescript(name: &str) -> bool {
    has_extension(name, &TYPESCRIPT_EXTENSIONS)
}

/// The range of one file in swc's positions, which are consecutive across all files.
#[derive(Clone, Copy)]
pub struct FileRange {
    pub file: FileId,
    pub start: u32,
    length: u32,
}

impl FileRange {
    pub fn new(file: FileId, source: &SourceFile) -> Self {
        Self { file, start: source.start_pos.0, length: source.byte_length() }
    }

    pub fn convert_span(self, span: swc_common::Span) -> Span {
        let offset = |position: u32| position.saturating_sub(self.start).min(self.length);
        Span { file: self.file, start: offset(span.lo.0), end: offset(span.hi.0) }
    }
}

/// Parses `source`. Undeclared identifiers get the mark `global`.
pub fn parse_module(
    name: &str,
    source: &SourceFile,
    file_range: FileRange,
    global: Mark,
) -> Result<Program, Box<Diagnostic>> {
    if source.src.len() > MAX_FILE_BYTES {
        let message = format!("this file is larger than {} MiB", MAX_FILE_BYTES >> 20);
        let diagnostic = Diagnostic::error(codes::SCRIPT_TOO_LARGE, Span::new(file_range.file, 0..0), message);
        return Err(diagnostic.help("pass large data as arguments, or let an agent read it").into());
    }
    // Decorators are parsed so that the diagnostic can name them.
    let syntax = match is_typescript(name) {
        true => Syntax::Typescript(TsSyntax { decorators: true, ..TsSyntax::default() }),
        false => Syntax::Es(EsSyntax { decorators: true, auto_accessors: true, ..EsSyntax::default() }),
    };
    let limits = ParserLimits::for_source(source.src.len());
    let lexer = Lexer::new(syntax, EsVersion::latest(), StringInput::from(source), None);
    let mut parser = Parser::new_from(LimitedLexer { lexer, limits: &limits });
    let parsed = parser.parse_program();
    if let Some(span) = limits.exceeded_at().or_else(|| find_excess_nesting(parsed.as_ref().ok()?)) {
        let diagnostic =
            Diagnostic::error(codes::SCRIPT_TOO_LARGE, file_range.convert_span(span), "this code nests too deeply");
        return Err(diagnostic.help(format!("name its parts, so that it has fewer than {MAX_NESTING} levels")).into());
    }
    let first_recovered = parser.take_errors().into_iter().next();
    let mut program = parsed.and_then(|program| first_recovered.map_or(Ok(program), Err)).map_err(|error| {
        Diagnostic::error(codes::SCRIPT_SYNTAX, file_range.convert_span(error.span()), error.kind().msg())
            .help("correct the syntax here; JSX is not supported")
    })?;
    let mut unsupported = UnsupportedSyntaxFinder(None);
    program.visit_with(&mut unsupported);
    if let Some(span) = unsupported.0 {
        let message = "decorators and `accessor` fields are not supported";
        let diagnostic = Diagnostic::error(codes::SCRIPT_SYNTAX, file_range.convert_span(span), message);
        return Err(diagnostic.help("use a plain field, or call the wrapping function yourself").into());
    }
    let top_level = Mark::new();
    program.mutate(resolver(global, top_level, is_typescript(name)));
    if is_typescript(name) {
        remove_empty_imports(&mut program, &source.src, file_range);
        insert_member_initializers(&mut program);
        // Replacing erased types with `export {}` would turn a CommonJS module into an ES module.
        let config = Config { native_class_properties: true, no_empty_export: true, ..Config::default() };
        program.mutate(typescript(config, global, top_level));
        guard_reverse_mappings(&mut program);
    }
    Ok(classify_module(name, program, global))
}

/// Finds the first syntax that swc parses and QuickJS does not support.
struct UnsupportedSyntaxFinder(Option<swc_common::Span>);

impl Visit for UnsupportedSyntaxFinder {
    fn visit_decorator(&mut self, decorator: &Decorator) {
        self.0.get_or_insert(decorator.span);
    }

    fn visit_auto_accessor(&mut self, field: &AutoAccessor) {
        self.0.get_or_insert(field.span);
    }
}

/// TypeScript erases `import {} from "x"`. swc parses it as `import "x"`, so only the source text distinguishes them.
fn remove_empty_imports(program: &mut Program, text: &str, file_range: FileRange) {
    let is_empty = |import: &ImportDecl| {
        let head = file_range.convert_span(import.span.with_hi(import.src.span.lo));
        import.specifiers.is_empty() && text.get(head.range()).is_some_and(|head| head.contains('}'))
    };
    if let Some(module) = program.as_mut_module() {
        module.body.retain(|item| !item.as_module_decl().and_then(|item| item.as_import()).is_some_and(is_empty));
    }
}

/// Returns a `Script` for a CommonJS module, and a `Module` otherwise.
fn classify_module(name: &str, program: Program, global: Mark) -> Program {
    let (span, body): (_, Vec<ModuleItem>) = match program {
        Program::Module(module) if module.body.iter().any(ModuleItem::is_module_decl) => return module.into(),
        Program::Module(module) => (module.span, module.body),
        Program::Script(script) => (script.span, script.body.into_iter().map(ModuleItem::from).collect()),
    };
    let mut detector = CommonJsDetector { global, is_commonjs: has_extension(name, &["cjs"]) };
    body.visit_with(&mut detector);
    if detector.is_commonjs {
        return Script { span, body: body.into_iter().filter_map(ModuleItem::stmt).collect(), shebang: None }.into();
    }
    Module { span, body, shebang: None }.into()
}

struct CommonJsDetector {
    global: Mark,
    is_commonjs: bool,
}

impl Visit for CommonJsDetector {
    fn visit_ident(&mut self, name: &Ident) {
        self.is_commonjs |= name.ctxt.outer() == self.global && (name.sym == "module" || name.sym == "exports");
    }
}
