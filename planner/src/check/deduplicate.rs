//! Removes duplicate and follow-on diagnostics, so that each mistake in the source is reported once.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use dw_ir::{Code, Diagnostic, Span};

use super::mutation::codes::OVERLAPPING_OWNERSHIP;
use crate::codes::*;

/// These suppress `UNREAD_OUTPUT`, because the invalid selector was probably intended to read the unused output.
const SELECTOR_CODES: [&Code; 5] = [UNKNOWN_ROOT, OUT_OF_SCOPE, UNKNOWN_PHASE, PHASE_ORDER, NO_SUCH_FIELD];
/// Warnings that an invalid field or a duplicated node can cause.
const ADVISORY_CODES: [&Code; 4] = [UNREAD_OUTPUT, OVER_BUDGET, CONSTANT_CONDITION, OVERLAPPING_OWNERSHIP];
/// Diagnostics whose first related span is the declaration that the selector conflicts with.
const USE_SITE_CODES: [&Code; 3] = [NO_SUCH_FIELD, MAYBE_ABSENT, WRONG_TYPE];

/// `is_source_valid` is whether the frontend reported no error.
pub fn deduplicate_diagnostics(mut diagnostics: Vec<Diagnostic>, is_source_valid: bool) -> Vec<Diagnostic> {
    let is_source_valid = is_source_valid && diagnostics.iter().all(|diagnostic| diagnostic.code != REPEATED_ID);
    let has_invalid_selector = diagnostics.iter().any(|diagnostic| SELECTOR_CODES.contains(&diagnostic.code));
    let referenced_declarations: HashSet<_> = diagnostics
        .iter()
        .filter_map(|diagnostic| Some((get_declaration_span(diagnostic)?, diagnostic.is_error())))
        .collect();
    let ignored = diagnostics.iter().filter(|diagnostic| diagnostic.code == IGNORED_KEYWORD);
    let contradicted_types: HashSet<_> =
        ignored.flat_map(|diagnostic| &diagnostic.related).map(|(span, _)| *span).collect();
    let is_follow_on = |diagnostic: &Diagnostic| match diagnostic.code {
        code if ADVISORY_CODES.contains(&code) && !is_source_valid => !diagnostic.is_error(),
        UNREAD_OUTPUT => has_invalid_selector,
        // An optional field or a wrong `type` is reported at both its declaration and its use. The use is kept.
        NOT_STRICT => referenced_declarations.contains(&(diagnostic.span, false)),
        IGNORED_KEYWORD => diagnostic.related.iter().any(|(span, _)| referenced_declarations.contains(&(*span, true))),
        _ => false,
    };
    // Text shared by a YAML alias or a script function is checked at each use. The most severe result is kept.
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    let mut seen = HashSet::new();
    diagnostics
        .retain(|diagnostic| !is_follow_on(diagnostic) && seen.insert((diagnostic.span, diagnostic.message.clone())));
    merge_uses(diagnostics, &contradicted_types)
}

fn get_declaration_span(diagnostic: &Diagnostic) -> Option<Span> {
    diagnostic.related.first().filter(|_| USE_SITE_CODES.contains(&diagnostic.code)).map(|(span, _)| *span)
}

/// Merges the diagnostics that have the same message and declaration into the first, as related spans. For a
/// declaration in `contradicted_types`, the messages may differ.
fn merge_uses(diagnostics: Vec<Diagnostic>, contradicted_types: &HashSet<Span>) -> Vec<Diagnostic> {
    let (mut kept, mut first_uses) = (Vec::<Diagnostic>::new(), HashMap::new());
    for diagnostic in diagnostics {
        let declared = get_declaration_span(&diagnostic);
        if diagnostic.code == UNKNOWN_PHASE || declared.is_some() {
            let message =
                declared.is_none_or(|span| !contradicted_types.contains(&span)).then(|| diagnostic.message.clone());
            match first_uses.entry((diagnostic.severity, message, declared)) {
                Entry::Vacant(entry) => _ = entry.insert(kept.len()),
                Entry::Occupied(first) => {
                    kept[*first.get()].related.push((diagnostic.span, "also used here".to_owned()));
                    continue;
                }
            }
        }
        kept.push(diagnostic);
    }
    kept
}
