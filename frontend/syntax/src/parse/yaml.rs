//! Parses one YAML 1.2 document with the core schema, and rejects the values that JSON cannot represent.

use std::collections::HashMap;

use dw_ir::{Diagnostic, FileId, MAX_DEPTH, Member, Severity, Span, Spanned, SpannedValue, SpannedValueKind};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};
use serde_json::Number;

use super::{
    ParseResult, build_depth_error, build_duplicate_key_diagnostic, build_empty_file_error, build_object,
    suggest_paste_fix,
};
use crate::codes;

/// Maximum total [`ParsedNode::weight`] that the aliases of one document may expand to.
const MAX_ALIAS_WEIGHT: usize = 2_000_000;
/// Bytes of scalar text that weigh as much as one value.
const BYTES_PER_VALUE: usize = 16;

const QUOTE_PLACEHOLDER_HELP: &str = "put quotes around text that starts with `{{`";

/// Parses `text` as YAML. Returns `None` after adding a fatal error to `diagnostics`.
///
/// An alias shares the value of its anchor, including the spans. A duplicate key is an error.
pub fn parse_yaml(text: &str, file: FileId, diagnostics: &mut Vec<Diagnostic>) -> Option<SpannedValue> {
    let events = Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false });
    let mut builder = ValueBuilder { text, file, events, anchors: HashMap::new(), alias_weight: 0, diagnostics };
    builder.parse_document().map_err(|diagnostic| diagnostics.push(*diagnostic)).ok()
}

/// A value with its size after alias expansion.
#[derive(Clone)]
struct ParsedNode {
    value: SpannedValue,
    /// Number of values, plus 1 for every [`BYTES_PER_VALUE`] bytes of scalar text.
    weight: usize,
    /// Nesting depth; 0 for a scalar.
    height: usize,
}

struct ValueBuilder<'a> {
    text: &'a str,
    file: FileId,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, ParsedNode>,
    alias_weight: usize,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl<'a> ValueBuilder<'a> {
    fn parse_document(&mut self) -> ParseResult<SpannedValue> {
        let mut root = None;
        while let Some((event, span)) = self.read_event()? {
            if !event.is_node() {
                continue;
            }
            let value = self.parse_node(event, span, 0)?.value;
            let span = value.span;
            // A trailing `---` starts an empty document, which is ignored.
            if !value.is_null() && root.replace(value).is_some() {
                return Err(build_syntax_error(
                    span,
                    "a second YAML document starts here",
                    "a file holds one workflow",
                ));
            }
        }
        root.ok_or_else(|| build_empty_file_error(self.file))
    }

    fn read_event(&mut self) -> ParseResult<Option<(Event<'a>, Span)>> {
        let next = self.events.next().transpose().map_err(|error| self.convert_scan_error(&error))?;
        Ok(next.map(|(event, event_span)| {
            let range = event_span.byte_range().unwrap_or_default();
            let length = self.text.get(range.clone()).map_or(0, |source_text| source_text.trim_ascii_end().len());
            (event, Span::new(self.file, range.start..range.start + length))
        }))
    }

    fn parse_node(&mut self, event: Event, span: Span, depth: usize) -> ParseResult<ParsedNode> {
        let anchor = event.anchor_id();
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema() && !is_string_tag(tag)) {
            let message = format!("the YAML tag `{}` is not supported", tag.original());
            return Err(build_syntax_error(span, message, "put quotes around text that starts with `!`"));
        }
        let node = match event {
            Event::Alias { anchor_id, .. } => return self.resolve_alias(anchor_id, span, depth),
            Event::Scalar { value: scalar, style, tag, .. } => {
                let is_text = tag.map_or(!matches!(style, ScalarStyle::Plain { .. }), |tag| is_string_tag(&tag));
                let kind = if is_text {
                    SpannedValueKind::String(scalar.as_ref().into())
                } else {
                    resolve_plain_scalar(&scalar, span)?
                };
                ParsedNode { value: SpannedValue { span, kind }, weight: 1 + scalar.len() / BYTES_PER_VALUE, height: 0 }
            }
            _ if depth == MAX_DEPTH => return Err(build_depth_error(span)),
            start => self.parse_collection(matches!(start, Event::MappingStart { .. }), span, depth)?,
        };
        self.anchors.extend(anchor.map(|anchor| (anchor, node.clone())));
        Ok(node)
    }

    fn parse_collection(&mut self, is_mapping: bool, mut span: Span, depth: usize) -> ParseResult<ParsedNode> {
        let (mut children, mut weight, mut height) = (Vec::new(), 1, 0);
        while let Some((event, event_span)) = self.read_event()? {
            // The end event of a block collection has an empty span at the next token.
            if event_span.start < event_span.end {
                span.end = span.end.max(event_span.end);
            }
            if !event.is_node() {
                break;
            }
            let child = self.parse_node(event, event_span, depth + 1)?;
            span.end = span.end.max(child.value.span.end);
            weight += child.weight;
            height = height.max(child.height);
            children.push(child.value);
        }
        let kind = if is_mapping {
            let members = children.as_chunks().0.iter().map(|[key, value]| self.build_member(key, value));
            let members: Vec<_> = members.collect::<ParseResult<_>>()?;
            if let Some(diagnostic) = detect_merged_mappings(&members) {
                return Err(diagnostic.into());
            }
            build_object(members, Severity::Error, self.diagnostics)
        } else {
            SpannedValueKind::Array(children.into())
        };
        Ok(ParsedNode { value: SpannedValue { span, kind }, weight, height: height + 1 })
    }

    fn build_member(&self, key: &SpannedValue, value: &SpannedValue) -> ParseResult<Member> {
        let name = match &key.kind {
            SpannedValueKind::String(name) => name.to_string(),
            SpannedValueKind::Object(_) => {
                return Err(build_syntax_error(
                    key.span,
                    "YAML reads this as a mapping, not as text",
                    QUOTE_PLACEHOLDER_HELP,
                ));
            }
            SpannedValueKind::Array(_) => {
                return Err(build_syntax_error(key.span, "a list cannot be a key", "put quotes around it"));
            }
            _ => key.to_value().to_string(),
        };
        // An omitted value has an empty span, so it takes the span of its key.
        let span = if value.span.range().is_empty() { key.span } else { value.span };
        Ok(Member { key: Spanned::new(name, key.span), value: SpannedValue { span, kind: value.kind.clone() } })
    }

    fn resolve_alias(&mut self, anchor: usize, span: Span, depth: usize) -> ParseResult<ParsedNode> {
        let Some(node) = self.anchors.get(&anchor) else {
            return Err(build_syntax_error(
                span,
                "this alias is inside its own anchor",
                "for a recursive schema, use `$ref`",
            ));
        };
        self.alias_weight += node.weight;
        if self.alias_weight > MAX_ALIAS_WEIGHT {
            let message = format!("aliases expand this document by more than {MAX_ALIAS_WEIGHT} values");
            return Err(Diagnostic::error(codes::TOO_COMPLEX, span, message).help("use fewer nested aliases").into());
        }
        if depth + node.height > MAX_DEPTH { Err(build_depth_error(span)) } else { Ok(node.clone()) }
    }

    fn convert_scan_error(&self, error: &ScanError) -> Box<Diagnostic> {
        let offset = self.text.floor_char_boundary(error.marker().byte_offset().unwrap_or_default());
        let (before, after) = self.text.split_at(offset);
        let token = after.split(char::is_whitespace).next().unwrap_or_default();
        let span = Span::new(self.file, offset..offset + token.len());
        let line = self.text[before.rfind('\n').map_or(0, |end| end + 1)..].lines().next().unwrap_or_default();
        let previous_line = before.rsplit('\n').nth(1).unwrap_or_default().trim();
        let help = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return build_depth_error(span),
            _ if [": {{", "- {{", "[{{", ", {{"].iter().any(|opening| line.contains(opening)) => QUOTE_PLACEHOLDER_HELP,
            ErrorKind::UnknownAnchor => "define the anchor first, or put quotes around text that starts with `*`",
            _ if line.trim_start_matches(' ').starts_with('\t') => "indent with spaces, not tabs",
            _ if line.matches(": ").count() > 1 => "put quotes around text that holds `: `, or write it after `|`",
            _ if token.starts_with(['`', '@', '%']) => "put quotes around text that starts with this character",
            ErrorKind::InvalidTrailingDoubleQuotedScalar | ErrorKind::InvalidTrailingSingleQuotedScalar => {
                "text that starts with a quote must end with it: write this after `|`"
            }
            _ if token.starts_with(['{', '[']) && !before.ends_with(' ') => {
                "inside `[ ]` or `{ }`, put quotes around text that holds a bracket or a brace"
            }
            _ if previous_line.trim_end_matches(['-', '+']).ends_with(['|', '>']) => {
                "indent the text further than its key"
            }
            _ if lacks_space_after_colon(line) || lacks_space_after_colon(previous_line) => {
                "put a space after the `:` that ends a key"
            }
            _ => "check the indentation, quotes and brackets here and on the line before",
        };
        build_syntax_error(
            span,
            format!("this is not valid YAML: {}", error.kind()),
            suggest_paste_fix(self.text, offset).unwrap_or(help),
        )
    }
}

fn build_syntax_error(span: Span, message: impl Into<String>, help: &str) -> Box<Diagnostic> {
    Diagnostic::error(codes::SYNTAX, span, message).help(help).into()
}

/// Whether `line` has the form `id:review`.
fn lacks_space_after_colon(line: &str) -> bool {
    let Some((key, value)) = line.trim_start_matches([' ', '-']).split_once(':') else { return false };
    key.chars().all(char::is_alphabetic) && value.starts_with(|first| !matches!(first, ' ' | '/'))
}

/// Detects two mappings that a missing `- ` or wrong indentation has merged into one.
///
/// The error is fatal, because validating the merged mapping would report follow-on errors.
fn detect_merged_mappings(members: &[Member]) -> Option<Diagnostic> {
    let mut seen = HashMap::with_capacity(members.len());
    let indexed_members = members.iter().enumerate();
    let mut duplicates = indexed_members.filter_map(|(index, member)| Some((seen.insert(&*member.key, index)?, index)));
    let (first, duplicate) = duplicates.next()?;
    let restarts_mapping =
        duplicates.next().is_some() || first < 2 && duplicate > first + 1 && duplicate + 1 < members.len();
    let follows_nested_block = members[first].value.as_object().is_some()
        || members[first..duplicate].iter().any(|member| member.value.is_null());
    (restarts_mapping || follows_nested_block).then(|| {
        let help = "if the next entry of a list begins here, start it with `- `; otherwise indent it or remove it";
        build_duplicate_key_diagnostic(Severity::Error, &members[first], &members[duplicate]).help(help)
    })
}

fn is_string_tag(tag: &Tag) -> bool {
    tag.is_yaml_core_schema_tag("str") || tag.original() == "!"
}

/// Resolves an unquoted scalar to null, a boolean, a number or a string, by the core schema.
fn resolve_plain_scalar(plain: &str, span: Span) -> ParseResult<SpannedValueKind> {
    Ok(match plain {
        "" | "~" | "null" | "Null" | "NULL" => SpannedValueKind::Null,
        "true" | "True" | "TRUE" => SpannedValueKind::Bool(true),
        "false" | "False" | "FALSE" => SpannedValueKind::Bool(false),
        _ if is_non_finite(plain) => {
            return Err(build_syntax_error(
                span,
                format!("JSON has no number `{plain}`"),
                "if it is text, put quotes around it",
            ));
        }
        _ => parse_number(plain).map_or_else(|| SpannedValueKind::String(plain.into()), SpannedValueKind::Number),
    })
}

fn is_non_finite(plain: &str) -> bool {
    matches!(plain, ".nan" | ".NaN" | ".NAN") || matches!(plain.trim_prefix(['+', '-']), ".inf" | ".Inf" | ".INF")
}

/// Converts a YAML number to JSON syntax. The digits are not rounded through a float.
fn parse_number(plain: &str) -> Option<Number> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = plain.strip_prefix(prefix).filter(|digits| !digits.starts_with('+')) {
            return Number::from_u128(u128::from_str_radix(digits, radix).ok()?);
        }
    }
    let sign = if plain.starts_with('-') { "-" } else { "" };
    let unsigned = plain.trim_prefix(['+', '-']);
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = integer.bytes().chain(fraction.bytes()).peekable();
    if digits.peek().is_none() || !digits.all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let integer = Some(integer.trim_start_matches('0')).filter(|integer| !integer.is_empty()).unwrap_or("0");
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{sign}{integer}{point}{fraction}{exponent}").parse().ok()
}
