//! Paths into JSON values, such as `outputs.scan.files.0`: their syntax and their resolution.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde_json::Value;

use crate::{Diagnostic, Span, Spanned, codes};

const MAX_SELECTOR_CHARS: usize = 512;
const RESERVED_SEGMENTS: [&str; 3] = ["__proto__", "prototype", "constructor"];

/// Maps a byte range of a string's value to its source range, in which the string may be quoted, escaped or folded.
pub type Locate<'a> = &'a dyn Fn(Range<usize>) -> Span;

/// A path of one or more segments. The first segment is a [`Root`], except in `key` and `until`, which are relative to
/// a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// The location of the whole selector.
    pub span: Span,
    segments: Vec<Spanned<String>>,
}

/// The values that a selector can start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// The arguments of the run or component.
    Args,
    /// The outputs of the earlier phases of the innermost phase region.
    Outputs,
    /// The current item of the innermost pipeline.
    Item,
    /// The zero-based index of `item`.
    Index,
    /// The item, or the output of the previous stage or iteration.
    Input,
    /// The zero-based iteration number of the innermost loop.
    Iteration,
}

impl Root {
    /// Every root, in declaration order.
    pub const ALL: [Self; 6] = [Self::Args, Self::Outputs, Self::Item, Self::Index, Self::Input, Self::Iteration];

    /// The first segment of a selector that starts at this root.
    pub fn name(self) -> &'static str {
        match self {
            Self::Args => "args",
            Self::Outputs => "outputs",
            Self::Item => "item",
            Self::Index => "index",
            Self::Input => "input",
            Self::Iteration => "iteration",
        }
    }
}

/// The error for a selector that has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{selector}` has no value: {reason}")]
pub struct Unresolved {
    /// The text of the whole selector.
    pub selector: String,
    /// Describes the segment that failed.
    pub reason: String,
    /// Whether the failing segment was applied to null.
    pub is_null_access: bool,
}

/// An environment in which selectors are resolved.
pub trait Values {
    /// Resolves `selector`, starting at its root.
    fn select(&self, selector: &Selector) -> Result<std::borrow::Cow<'_, Value>, Unresolved>;

    /// Returns the replacement for an absent value that has no default. The default implementation returns the error.
    fn substitute_missing_value(&self, unresolved: Unresolved) -> Result<Value, Unresolved> {
        Err(unresolved)
    }
}

impl Selector {
    /// Parses dot-separated names and array indices, at most 512 characters in total. Does not check the root.
    pub fn parse(text: &str, locate: Locate) -> Result<Self, Box<Diagnostic>> {
        let span = locate(0..text.len());
        if text.is_empty() || text.chars().count() > MAX_SELECTOR_CHARS {
            let message = format!("a selector has 1 to {MAX_SELECTOR_CHARS} characters");
            return Err(Diagnostic::error(codes::BAD_SELECTOR, span, message).into());
        }
        let mut segments = Vec::new();
        let mut start = 0;
        for segment in text.split('.') {
            let segment_span = if segment.is_empty() { span } else { locate(start..start + segment.len()) };
            if let Some(reason) = find_segment_error(segment) {
                return Err(Diagnostic::error(
                    codes::BAD_SELECTOR,
                    segment_span,
                    format!("`{text}` is not a selector"),
                )
                .label(reason)
                .help(format_syntax_help(text))
                .into());
            }
            segments.push(Spanned::new(segment.to_owned(), segment_span));
            start += segment.len() + 1;
        }
        Ok(Self { span, segments })
    }

    /// Creates a selector that a frontend generates. `names` may contain any character.
    pub fn synthetic<'a>(root: Root, names: impl IntoIterator<Item = &'a str>, span: Span) -> Self {
        let segments = [root.name()].into_iter().chain(names).map(|name| Spanned::new(name.to_owned(), span));
        Self { span, segments: segments.collect() }
    }

    /// The names and indices, including the root. Never empty.
    pub fn segments(&self) -> &[Spanned<String>] {
        &self.segments
    }

    /// The root that the first segment names, or `None` if it names no root.
    pub fn root(&self) -> Option<Root> {
        Root::ALL.into_iter().find(|root| root.name() == self.segments[0].value)
    }

    /// Applies the segments after the first `skip_count` to `value`.
    pub fn resolve_from<'v>(&self, skip_count: usize, mut value: &'v Value) -> Result<&'v Value, Unresolved> {
        for segment in self.segments.iter().skip(skip_count) {
            let name = segment.as_str();
            let next = match value {
                Value::Object(members) => members.get(name).ok_or_else(|| format!("there is no field `{name}`")),
                Value::Array(items) => match name.parse::<usize>() {
                    Ok(index) => {
                        items.get(index).ok_or_else(|| format!("position {index} is past {} items", items.len()))
                    }
                    Err(_) => Err(format!("an array has no field `{name}`")),
                },
                scalar => Err(format!("{} has no field `{name}`", describe_value_kind(scalar))),
            };
            value =
                next.map_err(|reason| Unresolved { is_null_access: value.is_null(), ..self.to_unresolved(reason) })?;
        }
        Ok(value)
    }

    /// Applies the segments after the first to `root`, the value of the first segment.
    pub fn resolve_from_root<'v>(&self, root: Cow<'v, Value>) -> Result<Cow<'v, Value>, Unresolved> {
        match root {
            Cow::Borrowed(root) => self.resolve_from(1, root).map(Cow::Borrowed),
            Cow::Owned(root) => self.resolve_from(1, &root).cloned().map(Cow::Owned),
        }
    }

    /// Creates the error that this selector has no value because of `reason`.
    pub fn to_unresolved(&self, reason: impl Into<String>) -> Unresolved {
        Unresolved { selector: self.to_string(), reason: reason.into(), is_null_access: false }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.segments[0])?;
        self.segments[1..].iter().try_for_each(|segment| write!(out, ".{}", segment.value))
    }
}

/// The JSON type of `value` with its article, for use in a message: "an array".
pub fn describe_value_kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

fn find_segment_error(segment: &str) -> Option<&'static str> {
    let Some(first) = segment.bytes().next() else { return Some("a name is missing beside a dot") };
    if first.is_ascii_digit() {
        let is_index = segment.bytes().all(|byte| byte.is_ascii_digit()) && (first != b'0' || segment.len() == 1);
        return (!is_index).then_some("a position is an integer with no leading zero");
    }
    if first == b'-' || !segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')) {
        return Some("a name starts with a letter or `_`, and holds only letters, digits, `_` and `-`");
    }
    RESERVED_SEGMENTS.contains(&segment).then_some("this name is reserved")
}

fn format_syntax_help(text: &str) -> String {
    let normalized = text.trim_matches(['{', '}', '$', '.', ' ']).replace('[', ".").replace([']', '"', '\''], "");
    if normalized.split('.').all(|segment| find_segment_error(segment).is_none()) {
        format!("write `{normalized}`")
    } else if text.contains('*') || text.contains("[]") {
        "there are no wildcards: select the whole array, or one item by its position".to_owned()
    } else if text.contains(['=', '!', '<', '>', '&', '|']) {
        "there are no operators: have an agent answer with the value itself, and select that".to_owned()
    } else {
        "join names and positions with dots, as in `outputs.scan.files.0`".to_owned()
    }
}
