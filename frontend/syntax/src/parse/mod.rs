//! Parses text into a `SpannedValue`, which has a span on every key and value.
//!
//! Both parsers limit nesting to [`MAX_DEPTH`], and return `None` only after they have added an error.

mod json;
mod yaml;

use dw_ir::{Diagnostic, FileId, MAX_DEPTH, Member, RESERVED_KEYS, Severity, Span, SpannedValueKind};
use indexmap::IndexMap;

pub use json::parse_json;
pub use yaml::parse_yaml;

use crate::codes;

/// The error is fatal: the parser stops and produces no value.
type ParseResult<T> = Result<T, Box<Diagnostic>>;

fn build_depth_error(span: Span) -> Box<Diagnostic> {
    Diagnostic::error(codes::TOO_COMPLEX, span, format!("this is nested more than {MAX_DEPTH} levels deep"))
        .help("flatten the value; in a schema, move parts to `$defs`")
        .into()
}

fn build_empty_file_error(file: FileId) -> Box<Diagnostic> {
    Diagnostic::error(codes::SYNTAX, Span::new(file, 0..0), "the file is empty").into()
}

/// Returns help if a Markdown fence or a no-break space, both typical of pasted text, caused the error at `offset`.
fn suggest_paste_fix(text: &str, offset: usize) -> Option<&'static str> {
    let (before, after) = text.split_at_checked(offset)?;
    let mut nearby_lines = before.rsplit('\n').take(2).chain(after.lines().next());
    if after.starts_with("```") {
        return Some("remove the Markdown fence around the document");
    }
    nearby_lines
        .any(|line| line.contains('\u{a0}'))
        .then_some("replace the no-break space on this line or the one before with a space")
}

/// Builds an object, and reports reserved and duplicate keys. The last value of a duplicate key is kept.
fn build_object(
    members: Vec<Member>,
    duplicate_severity: Severity,
    diagnostics: &mut Vec<Diagnostic>,
) -> SpannedValueKind {
    let mut by_key = IndexMap::with_capacity(members.len());
    for member in &members {
        if RESERVED_KEYS.contains(&member.key.as_str()) {
            let diagnostic = Diagnostic::error(codes::SYNTAX, member.key.span, "a run cannot store this key");
            diagnostics.push(diagnostic.help("give it another name"));
        }
        if let Some(earlier) = by_key.insert(member.key.as_str(), member) {
            let diagnostic = build_duplicate_key_diagnostic(duplicate_severity, earlier, member)
                .label("this would replace the first value");
            diagnostics.push(diagnostic.help("remove one of the two"));
        }
    }
    if by_key.len() == members.len() {
        return SpannedValueKind::Object(members.into());
    }
    SpannedValueKind::Object(by_key.into_values().cloned().collect())
}

fn build_duplicate_key_diagnostic(severity: Severity, first: &Member, duplicate: &Member) -> Diagnostic {
    let message = format!("the key `{}` is repeated", duplicate.key.value);
    Diagnostic::new(severity, codes::REPEATED_KEY, duplicate.key.span, message)
        .related(first.key.span, "first given here")
}
