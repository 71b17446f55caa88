//! Renders diagnostics with their source lines, using miette.
//!
//! The number of diagnostics and the length of each message are bounded.

use dw_ir::message_format::truncate_text;
use dw_ir::{Diagnostic, Sources};
use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, ThemeCharacters, ThemeStyles};

use super::excerpt::Excerpt;
use super::position::SourceIndex;
use crate::render::terminal::escape_control_characters;

const MAX_DIAGNOSTICS: usize = 100;
const MAX_RELATED_SPANS: usize = 8;
/// Messages quote the user's text, whose length is unbounded.
const MAX_MESSAGE_CHARS: usize = 4000;

pub fn render_diagnostics(diagnostics: &[Diagnostic], sources: &Sources, has_colour: bool) -> String {
    let styles = if has_colour { ThemeStyles::ansi() } else { ThemeStyles::none() };
    let theme = GraphicalTheme { characters: ThemeCharacters::unicode(), styles };
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false);
    // Errors are printed last, nearest to the prompt, and have priority over warnings for the limit.
    let (errors, warnings): (Vec<_>, Vec<_>) = diagnostics.iter().partition(|diagnostic| diagnostic.is_error());
    let max_warnings = MAX_DIAGNOSTICS.saturating_sub(errors.len());
    let selected = warnings.into_iter().take(max_warnings).chain(errors.into_iter().take(MAX_DIAGNOSTICS));
    let mut source_index = SourceIndex::new(sources);
    let mut parts: Vec<_> =
        selected.map(|diagnostic| render_diagnostic(&handler, diagnostic, &mut source_index)).collect();
    if diagnostics.len() > MAX_DIAGNOSTICS {
        parts.push(format!(
            "… and {} more; `validate --format json` lists them all\n",
            diagnostics.len() - MAX_DIAGNOSTICS
        ));
    }
    parts.join("\n")
}

fn render_diagnostic(
    handler: &GraphicalReportHandler,
    diagnostic: &Diagnostic,
    source_index: &mut SourceIndex,
) -> String {
    let related = diagnostic.related.iter().take(MAX_RELATED_SPANS);
    let excerpt = Excerpt::new(source_index, diagnostic.span, related.clone().map(|(span, _)| *span));
    let label = diagnostic.label.as_deref().map(sanitize_text);
    let primary = LabeledSpan::new_primary_with_span(label, excerpt.get_excerpt_range(diagnostic.span));
    let related = related.map(|(span, label)| LabeledSpan::at(excerpt.get_excerpt_range(*span), sanitize_text(label)));
    let (level, severity) = match diagnostic.is_error() {
        true => ("error", miette::Severity::Error),
        false => ("warning", miette::Severity::Warning),
    };
    let mut report = MietteDiagnostic::new(sanitize_text(&diagnostic.message))
        .with_code(format!("{level}[{}]", diagnostic.code.name))
        .with_severity(severity)
        .with_labels([primary].into_iter().chain(related));
    report.help = diagnostic.help.as_deref().map(sanitize_text);
    let mut output = String::new();
    match handler.render_report(&mut output, miette::Report::new(report).with_source_code(excerpt).as_ref()) {
        Ok(()) => output.replacen("\n\n", "\n", 1),
        Err(_) => format!("{level}: {}\n", sanitize_text(&diagnostic.message)),
    }
}

fn sanitize_text(text: &str) -> String {
    escape_control_characters(&truncate_text(text, MAX_MESSAGE_CHARS)).into_owned()
}
