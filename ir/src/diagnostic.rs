//! Diagnostics as data. Only the CLI renders them with source text.

use crate::Span;

/// A category of diagnostic.
#[derive(Debug, PartialEq, Eq)]
pub struct Code {
    /// The kebab-case identifier. It is stable, because users' scripts match on it.
    pub name: &'static str,
    /// The doc comment of the code, which `codex-dw explain` prints. Each line keeps the comment's leading space.
    pub explanation: &'static str,
}

/// Declares a crate's codes, each explained by its doc comment, and `ALL`, which lists them.
#[macro_export]
macro_rules! declare_codes {
    ($($(#[doc = $line:literal])+ $constant:ident = $name:literal;)*) => {
        $(
            $(#[doc = $line])+
            pub const $constant: &$crate::Code = &$crate::Code { name: $name, explanation: concat!($($line, "\n"),+) };
        )*
        /// Every code of this module, in declaration order.
        pub const ALL: &[&$crate::Code] = &[$($constant),*];
    };
}

/// Whether a diagnostic prevents a run. `Error` sorts before `Warning`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The run would certainly fail.
    Error,
    /// The run may fail, waste calls or do something the author did not mean.
    Warning,
}

/// One error or warning about a range of source text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The category, which `codex-dw explain` describes.
    pub code: &'static Code,
    /// An error prevents the construction of a plan.
    pub severity: Severity,
    /// One line with no final full stop.
    pub message: String,
    /// The primary location.
    pub span: Span,
    /// Shown under `span`.
    pub label: Option<String>,
    /// Secondary locations, each with its label.
    pub related: Vec<(Span, String)>,
    /// The suggested fix.
    pub help: Option<String>,
}

impl Diagnostic {
    /// Creates a diagnostic with no label, related locations or help.
    pub fn new(severity: Severity, code: &'static Code, span: Span, message: impl Into<String>) -> Self {
        Self { code, severity, message: message.into(), span, label: None, related: Vec::new(), help: None }
    }

    /// Creates a diagnostic with [`Severity::Error`].
    pub fn error(code: &'static Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, span, message)
    }

    /// Creates a diagnostic with [`Severity::Warning`].
    pub fn warning(code: &'static Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, span, message)
    }

    /// Sets the label of the primary location.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Appends a secondary location.
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Sets the suggested fix.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Whether the diagnostic prevents a run.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Returns the candidate with the smallest case-insensitive edit distance from `name`, allowing one edit per 3
/// characters.
pub fn find_closest_match<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    // Any two one-character names are one edit apart, so they must match exactly.
    let tolerance = match name.chars().count() {
        0 | 1 => 0,
        length => length.max(3) / 3,
    };
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Joins the errors among `diagnostics` into one line, for input that has no source text. Returns `None` if there is none.
pub fn format_errors(diagnostics: &[Diagnostic]) -> Option<String> {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).map(|error| match &error.help {
        Some(help) => format!("{} ({})", error.message, help.replace('\n', "; ")),
        None => error.message.clone(),
    });
    errors.reduce(|all, next| format!("{all}; {next}"))
}
