//! Text with `{{placeholders}}`: its syntax and its rendering.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use crate::{Diagnostic, Locate, Selector, Span, Unresolved, Values, codes};

const LITERAL_BRACES_HELP: &str = r#"for the braces themselves, write `{{"{{"}}` or `{{"}}"}}`"#;

/// Parsed text. Clones share their parts, so a YAML alias does not copy its anchor.
#[derive(Clone, Debug)]
pub struct Template {
    /// The location of the whole text.
    pub span: Span,
    /// The literal text and placeholders, in source order.
    pub parts: Arc<[Part]>,
}

/// The syntax of the text around the placeholders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Plain text, in which an unmatched `}}` is an error.
    Text,
    /// A glob, which has its own braces, as in `*.{js,{ts,tsx}}` and `{{a,b},c}`.
    Glob,
}

/// One segment of a template.
#[derive(Clone, Debug)]
pub enum Part {
    /// Literal text.
    Text(String),
    /// A value inserted during rendering.
    Placeholder(Placeholder),
    /// The source text of an expression that a script computes, or of a placeholder with a reported error.
    Unknown(String),
}

/// A `{{selector | filters}}` expression.
#[derive(Clone, Debug)]
pub struct Placeholder {
    /// The location, including the braces.
    pub span: Span,
    /// Selects the inserted value.
    pub selector: Selector,
    /// `| default: JSON`: used when the value is absent or null.
    pub default: Option<Value>,
    /// `| text`: a string is inserted without its quotes.
    pub as_text: bool,
}

impl fmt::Display for Placeholder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let default = self.default.as_ref().map_or_default(|default| format!(" | default: {default}"));
        write!(out, "{{{{{}{default}{}}}}}", self.selector, if self.as_text { " | text" } else { "" })
    }
}

impl Placeholder {
    /// Resolves the selector in `values` and applies the default.
    pub fn resolve_value<'a>(&'a self, values: &'a dyn Values) -> Result<Cow<'a, Value>, Unresolved> {
        match (values.select(&self.selector), &self.default) {
            (Ok(value), Some(default)) if value.is_null() => Ok(Cow::Borrowed(default)),
            (Err(_), Some(default)) => Ok(Cow::Borrowed(default)),
            (Err(unresolved), None) => values.substitute_missing_value(unresolved).map(Cow::Owned),
            (selected, _) => selected,
        }
    }

    /// Formats `value` for a prompt: as compact JSON, except for a string under `| text`.
    pub fn format_value(&self, value: &Value) -> String {
        if self.as_text { format_as_text(value) } else { value.to_string() }
    }
}

/// Formats a string without quotes, and any other value as compact JSON.
pub fn format_as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Template {
    /// Creates a template from `text` without scanning it for placeholders.
    pub fn literal(text: impl Into<String>, span: Span) -> Self {
        Self { span, parts: [Part::Text(text.into())].into() }
    }

    /// Parses `text`. Each invalid placeholder adds one diagnostic and becomes [`Part::Unknown`], and parsing
    /// continues.
    pub fn parse(text: &str, dialect: Dialect, locate: Locate, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut parts = Vec::new();
        let mut offset = 0;
        while offset < text.len() {
            let open = find_opening_braces(text, offset, dialect).unwrap_or(text.len());
            let unmatched_close = text[offset..open].find("}}").filter(|_| dialect == Dialect::Text);
            if let Some(unmatched_close) = unmatched_close.map(|distance| offset + distance) {
                let diagnostic = Diagnostic::error(
                    codes::BAD_PLACEHOLDER,
                    locate(unmatched_close..unmatched_close + 2),
                    "`}}` closes nothing",
                );
                diagnostics.push(diagnostic.label("no `{{` comes before this").help(LITERAL_BRACES_HELP));
            }
            if open > offset {
                parts.push(Part::Text(text[offset..open].to_owned()));
            }
            if open == text.len() {
                break;
            }
            let mut parser = PlaceholderParser { text, open, offset: open + 2, locate };
            parts.push(parser.parse_placeholder().unwrap_or_else(|diagnostic| {
                diagnostics.push(*diagnostic);
                parser.skip_invalid_placeholder();
                Part::Unknown(text[open..parser.offset].to_owned())
            }));
            offset = parser.offset;
        }
        Self { span: locate(0..text.len()), parts: parts.into() }
    }

    /// The valid placeholders, in source order.
    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.parts.iter().filter_map(|part| match part {
            Part::Placeholder(placeholder) => Some(placeholder),
            _ => None,
        })
    }

    /// Renders a prompt. Inserted text is never scanned again.
    pub fn render(&self, values: &dyn Values) -> Result<String, Unresolved> {
        self.render_with(values, Placeholder::format_value)
    }

    /// Renders the template, converting each value to text with `format_value`.
    pub fn render_with(
        &self,
        values: &dyn Values,
        mut format_value: impl FnMut(&Placeholder, &Value) -> String,
    ) -> Result<String, Unresolved> {
        let mut rendered = String::new();
        for part in self.parts.iter() {
            match part {
                Part::Text(text) | Part::Unknown(text) => rendered.push_str(text),
                Part::Placeholder(placeholder) => {
                    rendered.push_str(&format_value(placeholder, &*placeholder.resolve_value(values)?))
                }
            }
        }
        Ok(rendered)
    }
}

/// Returns the offset of the next placeholder. In a run of `{`, the last two open it, so `{{{x}}}` is a value inside
/// braces.
fn find_opening_braces(text: &str, mut from: usize, dialect: Dialect) -> Option<usize> {
    loop {
        let first = from + text[from..].find("{{")?;
        let inside = text[first..].trim_start_matches('{');
        from = text.len() - inside.len();
        let is_alternation = inside.matches([',', '|', '"', '{', '}']).next() == Some(",");
        if dialect == Dialect::Text || !is_alternation {
            return Some(from - 2);
        }
    }
}

struct PlaceholderParser<'a> {
    text: &'a str,
    open: usize,
    offset: usize,
    locate: Locate<'a>,
}

impl PlaceholderParser<'_> {
    fn parse_placeholder(&mut self) -> Result<Part, Box<Diagnostic>> {
        if self.skip_whitespace().starts_with('"') {
            let literal = self.parse_json()?;
            self.consume_closing_braces()?;
            return Ok(Part::Text(format_as_text(&literal)));
        }
        if self.skip_whitespace().starts_with('#') {
            return Err(self.reject_block());
        }
        let path = self.consume_word(|character| matches!(character, '|' | '{' | '}'));
        let (mut default, mut as_text) = (None, false);
        while !self.skip_whitespace().starts_with("||") && self.consume_token("|") {
            let name = self.consume_word(|character| !character.is_alphanumeric());
            match &self.text[name.clone()] {
                "text" => as_text = true,
                "default" if self.consume_token(":") => default = Some(self.parse_json()?),
                "default" => {
                    return Err(self.create_error(name, "`default` needs a value", r#"write `default: "none"`"#));
                }
                other => {
                    let message = format!("there is no filter `{other}`");
                    return Err(self.create_error(name, message, "the filters are `text` and `default: JSON`"));
                }
            }
        }
        self.consume_closing_braces()?;
        if path.is_empty() {
            return Err(self.create_error(self.open..self.offset, "this placeholder is empty", LITERAL_BRACES_HELP));
        }
        let locate = |range: Range<usize>| (self.locate)(path.start + range.start..path.start + range.end);
        let selector = Selector::parse(&self.text[path.clone()], &locate)?;
        let span = (self.locate)(self.open..self.offset);
        Ok(Part::Placeholder(Placeholder { span, selector, default, as_text }))
    }

    /// Advances to the next non-whitespace character and returns the remaining text.
    fn skip_whitespace(&mut self) -> &str {
        let rest = self.text[self.offset..].trim_start();
        self.offset = self.text.len() - rest.len();
        rest
    }

    fn consume_token(&mut self, token: &str) -> bool {
        let is_match = self.skip_whitespace().starts_with(token);
        self.offset += if is_match { token.len() } else { 0 };
        is_match
    }

    fn consume_word(&mut self, is_terminator: impl Fn(char) -> bool) -> Range<usize> {
        let rest = self.skip_whitespace();
        let length =
            rest.find(|character: char| character.is_whitespace() || is_terminator(character)).unwrap_or(rest.len());
        self.offset += length;
        self.offset - length..self.offset
    }

    fn parse_json(&mut self) -> Result<Value, Box<Diagnostic>> {
        let start = self.offset;
        let value = if self.skip_whitespace().starts_with(['"', '[', '{']) {
            let mut values = serde_json::Deserializer::from_str(&self.text[self.offset..]).into_iter();
            let value = values.next().and_then(Result::ok);
            self.offset += values.byte_offset();
            value
        } else {
            serde_json::from_str(&self.text[self.consume_word(|character| matches!(character, '|' | '}'))]).ok()
        };
        let help = r#"write JSON, such as `"none"`, `0` or `[]`"#;
        value.ok_or_else(|| self.create_error(self.open..self.offset.max(start), "this value is not JSON", help))
    }

    fn consume_closing_braces(&mut self) -> Result<(), Box<Diagnostic>> {
        let end = self.text[..self.offset].trim_end().len();
        if self.consume_token("}}") {
            return Ok(());
        }
        let rest = &self.text[self.offset..];
        if let Some(extra) = rest.find(['{', '}', '\n']).filter(|brace| rest[*brace..].starts_with("}}")) {
            let help = match rest.starts_with("||") || rest.starts_with("??") || rest.starts_with("or ") {
                true => "for a fallback, write `| default: JSON`".to_owned(),
                false => format!("there are no operators or calls; {LITERAL_BRACES_HELP}"),
            };
            let range = self.open..self.offset + extra + 2;
            return Err(self.create_error(range, "a placeholder holds only a selector and its filters", help));
        }
        let help = format!("end the placeholder with `}}}}`; {LITERAL_BRACES_HELP}");
        let mut diagnostic = self.create_error(self.open..end, "`{{` is not closed", help);
        diagnostic.label = Some("expected `}}` after this".to_owned());
        Err(diagnostic)
    }

    /// Skips a whole `{{#each x}} … {{/each}}` block, so that it causes one error. An unclosed block extends to the
    /// end.
    fn reject_block(&mut self) -> Box<Diagnostic> {
        let tag = self.consume_word(|character| character == '}');
        let closing = format!("{{{{/{}}}}}", &self.text[tag.start + 1..tag.end]);
        let rest = &self.text[self.offset..];
        self.offset += rest.find(&closing).map_or(rest.len(), |offset| offset + closing.len());
        let help = "place the whole value; to repeat or skip work, use a pipeline or `when`";
        self.create_error(self.open..tag.end, "a template has no loops or conditions", help)
    }

    /// Skips the remainder of an invalid placeholder, so that its `}}` causes no second error.
    fn skip_invalid_placeholder(&mut self) {
        if self.text[self.open + 2..self.offset].ends_with("}}") {
            return;
        }
        let rest = &self.text[self.offset..];
        let before_next = &rest[..rest.find("{{").unwrap_or(rest.len())];
        self.offset += before_next.find("}}").map_or(0, |close| close + 2);
    }

    fn create_error(
        &self,
        range: Range<usize>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Box<Diagnostic> {
        Diagnostic::error(codes::BAD_PLACEHOLDER, (self.locate)(range), message).help(help).into()
    }
}
