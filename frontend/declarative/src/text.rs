//! Lowers strings to selectors, templates and argument vectors, and warns about placeholder syntax that has no effect.

use dw_ir::{
    Argv, Diagnostic, Dialect, Locate, Part, Root, Selector, Span, Spanned, SpannedValue, SpannedValueKind, Template,
};
use dw_syntax::Field;

use crate::agent::Lowerer;
use crate::codes;
use crate::locate::Alignment;

/// Stands for text that is missing, invalid, or computed by a script.
pub const UNKNOWN_TEXT: &str = "…";

/// Creates the template for text that is missing, invalid, or computed by a script.
pub fn create_unknown_template(span: Span) -> Template {
    Template { span, parts: [Part::Unknown(UNKNOWN_TEXT.to_owned())].into() }
}

impl Lowerer<'_> {
    pub fn lower_selector(&mut self, field: Option<Field>) -> Option<Selector> {
        let value = field?.value;
        let alignment = self.align_with_source(value)?;
        let parsed = Selector::parse(value.as_str()?, &|range| alignment.locate(range));
        parsed.map_err(|diagnostic| self.diagnostics.push(*diagnostic)).ok()
    }

    /// Lowers the prompt or approval message in the member `key` of `parent`.
    pub fn lower_message_field(&mut self, parent: Field, key: &str) -> Template {
        let Some(field) = parent.get(key) else { return create_unknown_template(parent.name_span) };
        self.diagnostics.extend(self.source.and_then(|source| detect_comment_truncation(source, field.value)));
        self.lower_template(field.value, Dialect::Text)
    }

    pub fn lower_template(&mut self, value: &SpannedValue, dialect: Dialect) -> Template {
        let Some(text) = value.as_str() else { return create_unknown_template(value.span) };
        if let Some(cached) = self.templates.get(&(value.span, dialect)) {
            return cached.clone();
        }
        let alignment = if text.contains(['{', '}']) { self.align_with_source(value) } else { None };
        let Some(alignment) = alignment else { return Template::literal(text, value.span) };
        let locate = |range| alignment.locate(range);
        self.diagnostics
            .extend(text.match_indices('{').filter_map(|(open, _)| detect_foreign_placeholder(text, open, &locate)));
        self.diagnostics.extend(detect_jinja_block(text, &locate));
        let template = Template::parse(text, dialect, &locate, self.diagnostics);
        self.templates.insert((value.span, dialect), template.clone());
        template
    }

    /// Warns about placeholders and `{select}` objects under `keys`. Those fields are data and are never interpolated.
    pub fn warn_about_literal_placeholders(&mut self, parent: Field, keys: &[&str]) {
        for key in keys.iter().filter(|_| self.source.is_some()) {
            let Some(span) = parent.value.get(key).and_then(find_placeholder_in_data) else { continue };
            let help = match *key {
                "input" => "put the placeholder in the prompt",
                "items" => "to take the items from a value, write `items: {select: SELECTOR}`",
                _ => "write the value itself",
            };
            let message = format!("`{key}` is not a template, so this is left as it stands");
            self.diagnostics.push(Diagnostic::warning(codes::FOREIGN_PLACEHOLDER, span, message).help(help));
        }
    }

    pub fn lower_argv(&mut self, value: &SpannedValue) -> Argv {
        let Some(arguments) = value.as_array() else {
            return Spanned::new(vec![create_unknown_template(value.span)], value.span);
        };
        let arguments = arguments.iter().map(|argument| match argument.kind {
            // The source text is used, so that `0755` and `1.10` reach the program unchanged.
            SpannedValueKind::Number(_) | SpannedValueKind::Bool(_) => Template::literal(
                self.get_source_text(argument).map_or_else(|| argument.to_value().to_string(), str::to_owned),
                argument.span,
            ),
            _ => self.lower_template(argument, Dialect::Text),
        });
        Spanned::new(arguments.collect(), value.span)
    }

    fn get_source_text(&self, value: &SpannedValue) -> Option<&str> {
        self.source?.get(value.span.range())
    }

    fn align_with_source(&self, value: &SpannedValue) -> Option<Alignment> {
        Some(Alignment::new(value.as_str()?, self.get_source_text(value)?, value.span))
    }
}

fn starts_with_selector_root(text: &str) -> bool {
    let first = text.trim_start().split(['.', ' ', '|', '}']).next();
    Root::ALL.iter().any(|root| Some(root.name()) == first)
}

/// Returns the span of the first `{{args.x}}` or `{select: args.x}` at any depth of `value`.
fn find_placeholder_in_data(value: &SpannedValue) -> Option<Span> {
    match &value.kind {
        SpannedValueKind::String(text) => text.split("{{").skip(1).any(starts_with_selector_root).then_some(value.span),
        SpannedValueKind::Array(items) => items.iter().find_map(find_placeholder_in_data),
        SpannedValueKind::Object(members) => match &members[..] {
            [only] if *only.key == "select" && only.value.as_str().is_some_and(starts_with_selector_root) => {
                Some(value.span)
            }
            _ => members.iter().find_map(|member| find_placeholder_in_data(&member.value)),
        },
        _ => None,
    }
}

/// Warns about the first `{% … %}` that contains a selector. Other blocks may be code that the prompt quotes.
fn detect_jinja_block(text: &str, locate: Locate) -> Option<Diagnostic> {
    let contains_selector =
        |inside: &str| inside.split(' ').any(|token| token.contains('.') && starts_with_selector_root(token));
    let range = text.match_indices("{%").find_map(|(open, _)| {
        let (inside, after) = text[open + 2..].split_once('%')?;
        (after.starts_with('}') && contains_selector(inside)).then(|| open..open + inside.len() + 4)
    })?;
    let message = "a template has no loops or conditions, so this is left as it stands";
    let help = "place the whole value; to repeat or skip work, use a pipeline or `when`";
    Some(Diagnostic::warning(codes::FOREIGN_PLACEHOLDER, locate(range), message).help(help))
}

/// Warns about `${args.x}`, `{args.x}` or `${{ args.x }}`, but not `${HOME}`. `open` is the offset of the first brace.
fn detect_foreign_placeholder(text: &str, open: usize, locate: Locate) -> Option<Diagnostic> {
    let (before, rest) = text.split_at(open);
    let has_dollar = before.ends_with('$');
    let (opening, closing) = if has_dollar && rest.starts_with("{{ ") { ("{{", "}}") } else { ("{", "}") };
    let inner = rest.strip_prefix(opening).filter(|_| !before.ends_with('{'))?;
    let length = inner.find(|character: char| !character.is_ascii_alphanumeric() && !" ._-".contains(character))?;
    let path = inner[..length].trim();
    let is_selector = starts_with_selector_root(path) && !path.contains(' ');
    let is_closed = inner[length..].strip_prefix(closing).is_some_and(|after| !after.starts_with('}'));
    if !is_selector || !is_closed || !has_dollar && !path.contains('.') {
        return None;
    }
    let range = open - usize::from(has_dollar)..open + opening.len() + length + closing.len();
    let effect = if opening == "{{" { "keeps its `$`" } else { "is not a placeholder, so it is left as it stands" };
    let message = format!("`{}` {effect}", &text[range.clone()]);
    Some(
        Diagnostic::warning(codes::FOREIGN_PLACEHOLDER, locate(range), message).help(format!("write `{{{{{path}}}}}`")),
    )
}

/// Warns about a comment after unquoted text that looks like part of the text: `#12`, or a comment with a placeholder.
fn detect_comment_truncation(source: &str, value: &SpannedValue) -> Option<Diagnostic> {
    let end = value.span.range().end;
    let last_token = value.as_str()?.rsplit(char::is_whitespace).next()?;
    let after = source.get(end..).filter(|_| source[..end].ends_with(last_token))?;
    let comment = after.strip_prefix(" #")?.lines().next()?;
    (comment.starts_with(char::is_alphanumeric) || comment.contains("{{")).then(|| {
        let span = Span::new(value.span.file, end + 1..end + 2 + comment.len());
        Diagnostic::warning(codes::CUT_BY_COMMENT, span, "YAML reads the end of this text as a comment")
            .label("this is dropped")
            .help("put quotes around the text, or write it after `|`")
    })
}
