//! Formatting of the lists, counts and suggestions in diagnostic and error messages.

use std::borrow::Borrow;
use std::fmt::Display;

use serde_json::Value;

use crate::find_closest_match;

const MAX_PREVIEW_CHARS: usize = 60;
const MAX_LISTED_NAMES: usize = 8;

/// Returns the first `max_chars` characters of `text`, followed by `…` if any were removed.
pub fn truncate_text(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Formats `value` as compact JSON, truncated to 60 characters.
pub fn format_preview(value: &Value) -> String {
    truncate_text(&value.to_string(), MAX_PREVIEW_CHARS)
}

/// Joins `phrases` as in "a, b or c", with `conjunction` before the last.
pub fn join_phrases(phrases: &[impl Borrow<str>], conjunction: &str) -> String {
    match phrases {
        [leading @ .., last] if !leading.is_empty() => {
            format!("{} {conjunction} {}", leading.join(", "), last.borrow())
        }
        _ => phrases.concat(),
    }
}

/// Joins all `names` as in "`a`, `b` or `c`".
pub fn join_quoted(names: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    join_phrases(&names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>(), conjunction)
}

/// Joins `names` as in "`a`, `b` and `c`". Names after the first 8 are replaced by "others".
pub fn format_name_list(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let mut listed: Vec<_> = names.by_ref().take(MAX_LISTED_NAMES).map(|name| format!("`{name}`")).collect();
    listed.extend(names.next().map(|_| "others".to_owned()));
    join_phrases(&listed, "and")
}

/// Formats `count` with the singular or plural of `noun`: "1 call", "2 to 6 calls".
pub fn format_count(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Formats the help text that proposes `suggestion` as a correction.
pub fn format_suggestion(suggestion: impl Display) -> String {
    format!("did you mean `{suggestion}`?")
}

/// Suggests the candidate closest to `name`. Returns `None` if no candidate is close.
pub fn suggest_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    find_closest_match(name, candidates).map(format_suggestion)
}

/// Suggests the candidate closest to `name`, or lists `candidates` after an `introduction` such as "the phases are".
pub fn suggest_or_list<'a>(
    name: &str,
    introduction: &str,
    candidates: impl IntoIterator<Item = &'a str> + Clone,
) -> String {
    suggest_name(name, candidates.clone()).unwrap_or_else(|| format!("{introduction} {}", format_name_list(candidates)))
}
