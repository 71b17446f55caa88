//! Reads an entry file and lowers it with the frontend that its extension selects.

use std::io;
use std::path::{Path, PathBuf};

use dw_ir::{Diagnostic, Sources, Workflow};
use dw_typescript::{Coordinator, FileAccess};
use serde::Serialize;
use serde_json::Value;

use crate::find::EXTENSIONS;
use crate::provider::{FileType, ReadError, SourceProvider};

/// The frontend that lowers a workflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// A workflow document in YAML or JSON.
    Declarative,
    /// A coordinator, or its stored bundle.
    TypeScript,
    /// The output of `warble compile`.
    Warble,
}

/// Self-contained source that compiles to the same workflow as the files that it was made from.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The file extension that selects the frontend for `text`.
    pub extension: String,
    /// The entry file, or the bundle of all of a coordinator's modules.
    pub text: String,
    /// The binding of Warble IR, in the form that [`StoredBinding`](crate::StoredBinding) reads. Otherwise null.
    pub frontend_options: Value,
}

/// Why an entry file cannot be given to a frontend.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file is unreadable, or is a malformed bundle.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// No frontend handles the extension of this file.
    #[error("{} is not a workflow: the extension must be .{}", .0.display(), EXTENSIONS.join(", ."))]
    UnsupportedExtension(PathBuf),
}

/// A frontend's output, before checking.
pub(crate) struct LoweredFile {
    /// Absolute.
    pub path: PathBuf,
    pub language: Language,
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if errors prevent lowering, and for Warble IR that is not bound yet.
    pub workflow: Option<Workflow>,
    pub snapshot: Snapshot,
}

pub(crate) fn lower_file(files: &dyn SourceProvider, path: &Path) -> Result<LoweredFile, LoadError> {
    let path = std::path::absolute(path).map_err(|source| ReadError::Io { path: path.to_owned(), source })?;
    let text = files.read_text(&path)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let parse = match extension.as_str() {
        "ts" | "mts" | "cts" => {
            let coordinator = dw_typescript::lower(&path, &text, &ImportAccess(files));
            return LoweredFile::from_coordinator(path, coordinator);
        }
        "mjs" if dw_typescript::is_bundle(&text) => {
            return LoweredFile::from_coordinator(path, dw_typescript::lower_bundle(&text));
        }
        "json" => dw_syntax::parse_json,
        "yaml" | "yml" => dw_syntax::parse_yaml,
        // A stream such as /dev/stdin has no extension, and YAML is a superset of JSON.
        "" if path.starts_with("/dev") || files.get_file_type(&path) != Some(FileType::File) => dw_syntax::parse_yaml,
        _ => return Err(LoadError::UnsupportedExtension(path)),
    };
    let (mut sources, mut diagnostics) = (Sources::default(), Vec::new());
    let file = sources.add(path.display().to_string(), &*text);
    let (language, workflow) = match parse(&text, file, &mut diagnostics) {
        Some(document) if dw_warble::is_ir(&document) => (Language::Warble, None),
        Some(document) => (Language::Declarative, dw_declarative::lower_document(&document, &text, &mut diagnostics)),
        None => (Language::Declarative, None),
    };
    let extension = if extension.is_empty() { "yaml".to_owned() } else { extension };
    let snapshot = Snapshot { extension, text, frontend_options: Value::Null };
    Ok(LoweredFile { path, language, sources, diagnostics, workflow, snapshot })
}

impl LoweredFile {
    fn from_coordinator(path: PathBuf, coordinator: io::Result<Coordinator>) -> Result<Self, LoadError> {
        let Coordinator { sources, diagnostics, workflow, bundle } =
            coordinator.map_err(|source| ReadError::Io { path: path.clone(), source })?;
        let snapshot = Snapshot { extension: "mjs".to_owned(), text: bundle, frontend_options: Value::Null };
        Ok(Self { path, language: Language::TypeScript, sources, diagnostics, workflow, snapshot })
    }
}

/// Resolves a coordinator's imports in the provider that holds its entry file.
struct ImportAccess<'a>(&'a dyn SourceProvider);

impl FileAccess for ImportAccess<'_> {
    fn read_text(&self, path: &Path) -> Result<String, String> {
        self.0.read_text(path).map_err(|error| error.to_string())
    }

    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.0.canonicalize_path(path)
    }

    fn is_file(&self, path: &Path) -> bool {
        self.0.get_file_type(path) == Some(FileType::File)
    }
}
