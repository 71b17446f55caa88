//! Orders and counts the diagnostics of all compiler stages.

use dw_ir::Diagnostic;
use dw_ir::message_format::format_count;

/// Sorts by source position. An error in a YAML anchor is found once for each alias, and is kept once.
pub fn sort_and_deduplicate(diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.sort_by(|left, right| get_sort_key(left).cmp(&get_sort_key(right)));
    diagnostics.dedup_by(|left, right| get_sort_key(left) == get_sort_key(right));
}

fn get_sort_key(diagnostic: &Diagnostic) -> impl Ord {
    (diagnostic.span, diagnostic.severity, diagnostic.code.name, &diagnostic.message)
}

/// Formats the non-zero counts by severity, as in "2 errors and 1 warning".
pub fn format_diagnostic_counts(diagnostics: &[Diagnostic]) -> String {
    let error_count = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let counts = [(error_count, "error"), (diagnostics.len() - error_count, "warning")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| format_count(count, noun));
    counts.collect::<Vec<_>>().join(" and ")
}
