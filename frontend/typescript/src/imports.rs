//! Resolves import specifiers, and rejects those that a coordinator may not use.

use std::io;
use std::path::{Path, PathBuf};

use dw_ir::{Diagnostic, Span};
use swc_common::{Mark, Spanned};
use swc_ecma_ast::{CallExpr, Callee, ExportAll, Expr, ImportDecl, Lit, NamedExport, Program, Str};
use swc_ecma_visit::{VisitMut, VisitMutWith};

use crate::async_context::create_runtime_member;
use crate::codes;
use crate::parse::{EXTENSIONS, has_extension};

const ASSERT_EXPORTS: &str = "AssertionError deepEqual deepStrictEqual doesNotMatch doesNotReject doesNotThrow equal \
    fail ifError match notDeepEqual notDeepStrictEqual notEqual notStrictEqual ok rejects strict strictEqual throws";
const PATH_EXPORTS: &str =
    "basename delimiter dirname extname format isAbsolute join normalize parse posix relative resolve sep";

/// The name of each built-in module, with its space-separated exports other than `default`.
pub const BUILT_INS: [(&str, &str); 10] = [
    ("assert", ASSERT_EXPORTS),
    ("assert/strict", ASSERT_EXPORTS),
    ("buffer", "Buffer atob btoa"),
    ("crypto", "createHash getRandomValues hash randomBytes randomInt randomUUID subtle webcrypto"),
    ("path", PATH_EXPORTS),
    ("path/posix", PATH_EXPORTS),
    ("process", "cwd env hrtime nextTick platform"),
    ("timers", "clearImmediate clearInterval clearTimeout setImmediate setInterval setTimeout"),
    ("timers/promises", "setImmediate setTimeout"),
    ("url", "URL URLSearchParams"),
];

/// Returns the export names of the built-in module `name`, or `None` if it does not exist.
pub fn get_built_in_exports(name: &str) -> Option<impl Iterator<Item = &'static str> + use<>> {
    BUILT_INS.iter().find(|(built_in, _)| *built_in == name).map(|(_, exports)| exports.split(' ').chain(["default"]))
}

/// Provides a coordinator's files. A file's name is its path from the entry's directory. An error is the reason that an
/// import diagnostic shows.
pub trait SourceFiles: Sync {
    /// Returns the entry's name and text.
    fn read_entry(&self) -> (String, String);
    fn resolve_path(&self, importer: &str, specifier: &str) -> Result<String, String>;
    fn read_file(&self, name: &str) -> Result<String, String>;
    /// Returns the path that diagnostics show for the file `name`.
    fn get_display_name(&self, name: &str) -> String;
}

/// The file operations that resolve a coordinator's imports. A function that reads text implements it for the disk.
pub trait FileAccess: Sync {
    /// Reads a text file, or returns the reason for the failure.
    fn read_text(&self, path: &Path) -> Result<String, String>;
    /// Returns the absolute form of an existing `path`, with no symbolic link, `.` or `..`.
    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf>;
    /// Whether `path` leads to a regular file.
    fn is_file(&self, path: &Path) -> bool;
}

impl<F: Fn(&Path) -> Result<String, String> + Sync> FileAccess for F {
    fn read_text(&self, path: &Path) -> Result<String, String> {
        self(path)
    }

    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }
}

pub struct Directory<'a> {
    pub root: PathBuf,
    pub entry: String,
    pub entry_text: &'a str,
    pub entry_display_path: &'a Path,
    pub files: &'a dyn FileAccess,
}

impl SourceFiles for Directory<'_> {
    fn read_entry(&self) -> (String, String) {
        (self.entry.clone(), self.entry_text.to_owned())
    }

    fn resolve_path(&self, importer: &str, specifier: &str) -> Result<String, String> {
        let path = self.root.join(importer).with_file_name(specifier);
        let canonical_path = self.files.canonicalize_path(&path).map_err(|error| {
            let mut existing_extensions =
                EXTENSIONS.into_iter().filter(|extension| self.files.is_file(&path.with_extension(extension)));
            match existing_extensions.next() {
                Some(extension) => format!("there is no such file, but there is one that ends in `.{extension}`"),
                None => error.to_string(),
            }
        })?;
        let relative_path =
            canonical_path.strip_prefix(&self.root).map_err(|_| "it is outside the workflow's directory")?;
        let name = relative_path
            .to_str()
            .filter(|name| self.files.is_file(&canonical_path) && has_extension(name, &EXTENSIONS));
        Ok(name.ok_or("it does not lead to a script file")?.to_owned())
    }

    fn read_file(&self, name: &str) -> Result<String, String> {
        self.files.read_text(&self.root.join(name))
    }

    fn get_display_name(&self, name: &str) -> String {
        let path =
            if name == self.entry { self.entry_display_path } else { &self.entry_display_path.with_file_name(name) };
        path.display().to_string()
    }
}

/// Returns the module name for `specifier`: a file name, or `node:` and the name of a built-in module.
pub fn resolve_specifier(
    files: &dyn SourceFiles,
    importer: &str,
    specifier: &str,
    span: Span,
) -> Result<String, Box<Diagnostic>> {
    if !specifier.starts_with("./") && !specifier.starts_with("../") {
        let name = specifier.trim_prefix("node:");
        if get_built_in_exports(name).is_some() {
            return Ok(format!("node:{name}"));
        }
        let help = if specifier == "codex-dynamic-workflows" {
            "this module has only types: use `import type`, and export `meta` and `run` directly".to_owned()
        } else {
            let built_ins = BUILT_INS.map(|(name, _)| name).join(", ");
            format!("import a file by a path that starts with `./`, or one of these built-in modules: {built_ins}")
        };
        return Err(create_import_diagnostic(specifier, span, "a coordinator has no such module").help(help).into());
    }
    if !has_extension(specifier, &EXTENSIONS) {
        let help = format!("end the path with one of .{}", EXTENSIONS.join(" ."));
        return Err(create_import_diagnostic(specifier, span, "it does not name a script file").help(help).into());
    }
    files.resolve_path(importer, specifier).map_err(|reason| create_import_diagnostic(specifier, span, &reason).into())
}

pub fn create_import_diagnostic(specifier: &str, span: Span, reason: &str) -> Diagnostic {
    Diagnostic::error(codes::BAD_IMPORT, span, format!("cannot import `{specifier}`: {reason}"))
        .help("name a file in the workflow's directory or below it, with its real extension")
}

/// Replaces each static specifier with the result of `resolve`. Returns the spans of the dynamic imports.
pub fn rewrite_specifiers(
    program: &mut Program,
    global: Mark,
    resolve: impl FnMut(&str, swc_common::Span) -> Option<String>,
) -> Vec<swc_common::Span> {
    let mut rewriter = SpecifierRewriter { resolve, global, dynamic_imports: Vec::new() };
    program.visit_mut_with(&mut rewriter);
    rewriter.dynamic_imports
}

struct SpecifierRewriter<F> {
    resolve: F,
    global: Mark,
    dynamic_imports: Vec<swc_common::Span>,
}

impl<F: FnMut(&str, swc_common::Span) -> Option<String>> SpecifierRewriter<F> {
    fn replace_specifier(&mut self, specifier: &mut Str) {
        if let Some(name) = (self.resolve)(&specifier.value.to_string_lossy(), specifier.span) {
            *specifier = Str { span: specifier.span, value: name.into(), raw: None };
        }
    }
}

impl<F: FnMut(&str, swc_common::Span) -> Option<String>> VisitMut for SpecifierRewriter<F> {
    fn visit_mut_import_decl(&mut self, import: &mut ImportDecl) {
        self.replace_specifier(&mut import.src);
    }

    fn visit_mut_export_all(&mut self, export: &mut ExportAll) {
        self.replace_specifier(&mut export.src);
    }

    fn visit_mut_named_export(&mut self, export: &mut NamedExport) {
        export.src.iter_mut().for_each(|source| self.replace_specifier(source));
    }

    fn visit_mut_call_expr(&mut self, call: &mut CallExpr) {
        call.visit_mut_children_with(self);
        let is_require = |callee: &Expr| {
            callee.as_ident().is_some_and(|name| name.sym == "require" && name.ctxt.outer() == self.global)
        };
        match &mut call.callee {
            Callee::Import(_) => self.dynamic_imports.push(call.span),
            Callee::Expr(callee) if is_require(callee) => match call.args.first_mut().map(|first| &mut *first.expr) {
                Some(Expr::Lit(Lit::Str(specifier))) => {
                    self.replace_specifier(specifier);
                    **callee = create_runtime_member("require", callee.span()).into();
                }
                _ => self.dynamic_imports.push(call.span),
            },
            _ => {}
        }
    }
}
