//! Parses strict JSON, with no comments, trailing commas or other extensions.

use dw_ir::{Diagnostic, FileId, MAX_DEPTH, Member, Severity, Span, Spanned, SpannedValue, SpannedValueKind};
use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::{ParseResult, build_depth_error, build_empty_file_error, build_object, suggest_paste_fix};
use crate::codes;

const STRICT_OPTIONS: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Parses `text` as JSON. Returns `None` after adding a fatal error to `diagnostics`.
///
/// Numbers keep their digits, and objects keep their key order. A duplicate key is a warning, and its last value is
/// kept.
pub fn parse_json(text: &str, file: FileId, diagnostics: &mut Vec<Diagnostic>) -> Option<SpannedValue> {
    ValueBuilder { file, diagnostics }.parse_document(text).map_err(|diagnostic| diagnostics.push(*diagnostic)).ok()
}

struct ValueBuilder<'a> {
    file: FileId,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl ValueBuilder<'_> {
    fn parse_document(&mut self, text: &str) -> ParseResult<SpannedValue> {
        let parsed =
            jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &STRICT_OPTIONS).map_err(|error| {
                let range = error.range();
                let span =
                    Span::new(self.file, text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end));
                match error.kind() {
                    ParseErrorKind::NestingDepthExceeded => build_depth_error(span),
                    kind => {
                        let help = suggest_paste_fix(text, range.start).map(str::to_owned);
                        Diagnostic { help, ..build_syntax_error(span, kind.to_string()) }.into()
                    }
                }
            })?;
        self.convert_value(&parsed.value.ok_or_else(|| build_empty_file_error(self.file))?, 0)
    }

    fn convert_value(&mut self, value: &Value, depth: usize) -> ParseResult<SpannedValue> {
        let span = self.get_span(value);
        let kind = match value {
            Value::NullKeyword(_) => SpannedValueKind::Null,
            Value::BooleanLit(flag) => SpannedValueKind::Bool(flag.value),
            Value::StringLit(text) => SpannedValueKind::String(text.value.as_ref().into()),
            Value::NumberLit(number) => SpannedValueKind::Number(
                number.value.parse().map_err(|_| build_syntax_error(span, "malformed number".to_owned()))?,
            ),
            _ if depth == MAX_DEPTH => return Err(build_depth_error(span)),
            Value::Array(array) => SpannedValueKind::Array(
                array.elements.iter().map(|item| self.convert_value(item, depth + 1)).collect::<ParseResult<_>>()?,
            ),
            Value::Object(object) => {
                let members = object.properties.iter().map(|property| {
                    let key = Spanned::new(property.name.as_str().to_owned(), self.get_span(&property.name));
                    Ok(Member { key, value: self.convert_value(&property.value, depth + 1)? })
                });
                build_object(members.collect::<ParseResult<_>>()?, Severity::Warning, self.diagnostics)
            }
        };
        Ok(SpannedValue { span, kind })
    }

    fn get_span(&self, node: &impl Ranged) -> Span {
        Span::new(self.file, node.start()..node.end())
    }
}

fn build_syntax_error(span: Span, mut reason: String) -> Diagnostic {
    if let Some(initial) = reason.get_mut(..1) {
        initial.make_ascii_lowercase();
    }
    Diagnostic::error(codes::SYNTAX, span, format!("this is not valid JSON: {reason}"))
}
