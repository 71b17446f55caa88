//! Machine-readable diagnostics. The field names of [`Record`] are the keys of `validate --format json`.

use dw_ir::{Diagnostic, Severity, Sources};
use serde::Serialize;

use super::position::SourceIndex;
use super::{Position, format_relative_path};
use crate::render::terminal;

#[derive(Serialize)]
pub struct Record {
    code: &'static str,
    severity: Severity,
    message: String,
    label: Option<String>,
    help: Option<String>,
    file: String,
    line: usize,
    column: usize,
}

impl Record {
    pub fn from_diagnostics(diagnostics: &[Diagnostic], sources: &Sources) -> Vec<Self> {
        let mut source_index = SourceIndex::new(sources);
        let to_record = |diagnostic: &Diagnostic| {
            let (file, source) = (diagnostic.span.file, sources.get(diagnostic.span.file));
            let Position { line, column } =
                source_index.get_line_index(file).get_position(diagnostic.span.range().start);
            let Diagnostic { code, severity, message, label, help, .. } = diagnostic.clone();
            Self { code: code.name, severity, message, label, help, file: source.name.clone(), line, column }
        };
        diagnostics.iter().map(to_record).collect()
    }

    /// Creates the record for a file that could not be found or read. Its position is line 1, column 1.
    pub fn from_unreadable_file(file: String, message: String) -> Self {
        let code = dw_driver::codes::UNREADABLE.name;
        Self { code, severity: Severity::Error, message, label: None, help: None, file, line: 1, column: 1 }
    }

    /// Formats the record as "message; help (file:line:column)".
    pub fn format_line(&self) -> String {
        let Self { message, file, line, column, .. } = self;
        let help = self.help.as_ref().map_or_default(|help| format!("; {help}"));
        format!("{message}{help} ({file}:{line}:{column})")
    }

    /// Formats the record as a GitHub Actions workflow command that annotates the source line.
    pub fn format_annotation(&self) -> String {
        let escape_data =
            |text: &str| terminal::escape_control_characters(text).replace('%', "%25").replace('\n', "%0A");
        let file = escape_data(&format_relative_path(&self.file)).replace(':', "%3A").replace(',', "%2C");
        let text: Vec<_> = [Some(&self.message), self.label.as_ref(), self.help.as_ref()]
            .into_iter()
            .flatten()
            .map(|part| escape_data(part))
            .collect();
        let level = if self.severity == Severity::Error { "error" } else { "warning" };
        let Self { line, column, code, .. } = self;
        format!("::{level} file={file},line={line},col={column},title={code}::{}", text.join("%0A"))
    }
}
