//! The globs of `ownership` and `reads`.
//!
//! The checker and the executor share this one translation to regular expressions. A placeholder's value is always
//! literal text, never glob syntax.

use std::fmt;

use serde_json::Value;

use crate::{Part, Placeholder, Template, Values, describe_value_kind, format_as_text};

const MAX_GLOB_CHARS: usize = 4096;
const MAX_ALTERNATIVES: usize = 256;
const NAMED_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word",
    "xdigit",
];

/// The field that holds a glob. `Display` prints the field's name for messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobKind {
    /// The paths that a writer may change.
    Ownership,
    /// The files that a result depends on.
    Reads,
}

impl fmt::Display for GlobKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Ownership => "ownership",
            Self::Reads => "`reads`",
        })
    }
}

/// The reason that a glob is invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobError {
    /// Quotes the glob or placeholder and states the rule that it violates.
    pub message: String,
    /// The suggested fix.
    pub help: &'static str,
}

/// Matches whole paths from the repository's root, case-sensitively, dot files included.
#[derive(Clone, Debug)]
pub struct Glob {
    tokens: Vec<Token>,
    pattern: String,
}

/// One character of a glob. Only a character from the source can be syntax; one from a placeholder's value is literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token {
    Source(char),
    Value(char),
}

use Token::Source;

impl Token {
    fn character(self) -> char {
        let (Self::Source(character) | Self::Value(character)) = self;
        character
    }

    fn is_literal(self) -> bool {
        !matches!(self, Source('*' | '?' | '[' | ']' | '{' | '}'))
    }
}

fn tokenize_template(
    template: &Template,
    resolve_placeholder: impl Fn(&Placeholder) -> Result<String, GlobError>,
) -> Result<Vec<Token>, GlobError> {
    let mut tokens = Vec::new();
    for part in template.parts.iter() {
        match part {
            Part::Text(text) => tokens.extend(text.replace('\\', "/").chars().map(Source)),
            Part::Placeholder(placeholder) => {
                tokens.extend(resolve_placeholder(placeholder)?.chars().map(Token::Value))
            }
            Part::Unknown(source) => tokens.extend(format!("<{}>", source.replace('/', " ")).chars().map(Token::Value)),
        }
    }
    Ok(tokens)
}

impl Glob {
    /// Substitutes `values` and parses the result. Each value must be a non-empty string or a number.
    pub fn render(template: &Template, kind: GlobKind, values: &dyn Values) -> Result<Self, GlobError> {
        let to_error =
            |message| GlobError { message, help: "a value in a glob must be a relative path, or part of one" };
        Self::parse(
            kind,
            tokenize_template(template, |placeholder| {
                match &*placeholder.resolve_value(values).map_err(|unresolved| to_error(unresolved.to_string()))? {
                    value @ (Value::String(_) | Value::Number(_)) if value != "" => Ok(format_as_text(value)),
                    other => {
                        let actual = if other == "" { "empty" } else { describe_value_kind(other) };
                        Err(to_error(format!("{kind} needs a path, but `{}` is {actual}", placeholder.selector)))
                    }
                }
            })?,
        )
    }

    /// Parses `template` without values. Each placeholder is treated as the literal text of its selector.
    pub fn parse_unrendered(template: &Template, kind: GlobKind) -> Result<Self, GlobError> {
        Self::parse(kind, tokenize_template(template, |placeholder| Ok(format!("{{{{{}}}}}", placeholder.selector)))?)
    }

    fn parse(kind: GlobKind, source_tokens: Vec<Token>) -> Result<Self, GlobError> {
        let to_error = |(reason, help): SyntaxError| {
            let text: String = source_tokens.iter().take(200).map(|token| token.character()).collect();
            GlobError { message: format!("the {kind} glob `{text}` {reason}"), help }
        };
        if source_tokens.len() > MAX_GLOB_CHARS {
            return Err(to_error(("is longer than 4,096 characters", "split it into several globs")));
        }
        let mut tokens = source_tokens.clone();
        tokens.dedup_by(|next, previous| next.character() == '/' && previous.character() == '/');
        if matches!(tokens[..], [dot, slash, ..] if dot.character() == '.' && slash.character() == '/') {
            tokens.drain(..2);
        }
        let alternatives = expand_braces(&tokens).map_err(to_error)?;
        let patterns: Result<Vec<_>, _> = alternatives.iter().map(|tokens| translate_path(tokens)).collect();
        Ok(Self { pattern: format!("(?:{})", patterns.map_err(to_error)?.join("|")), tokens })
    }

    /// A regular expression, without anchors, for the paths that match.
    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    /// Whether the first segment of every matching path is one of `root_names`.
    pub fn is_confined_to(&self, root_names: &[&str]) -> bool {
        let is_confined = |tokens: &Vec<Token>| {
            let first_segment = tokens.split(|token| token.character() == '/').next().unwrap_or_default();
            parse_literal_segment(first_segment).is_some_and(|name| root_names.contains(&name.as_str()))
        };
        expand_braces(&self.tokens).is_ok_and(|alternatives| alternatives.iter().all(is_confined))
    }

    /// The literal prefix of every matching path. May be empty.
    pub fn prefix(&self) -> String {
        self.tokens.iter().take_while(|token| token.is_literal()).map(|token| token.character()).collect()
    }

    /// The literal suffix of every matching file name. May be empty.
    pub fn suffix(&self) -> String {
        let last_literal = self.tokens.rsplit(|token| !token.is_literal() || token.character() == '/').next();
        last_literal.unwrap_or_default().iter().map(|token| token.character()).collect()
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tokens.iter().try_for_each(|token| write!(out, "{}", token.character()))
    }
}

/// Returns the only name that a segment matches. A class of one character, such as `[.]`, counts as that character.
fn parse_literal_segment(mut rest: &[Token]) -> Option<String> {
    let mut name = String::new();
    loop {
        let (token, after) = match rest {
            [] => return Some(name),
            [Source('['), token, Source(']'), after @ ..] => (token, after),
            [token, after @ ..] if token.is_literal() => (token, after),
            _ => return None,
        };
        name.push(token.character());
        rest = after;
    }
}

/// The predicate of the error message, and the help text.
type SyntaxError = (&'static str, &'static str);

fn expand_braces(tokens: &[Token]) -> Result<Vec<Vec<Token>>, SyntaxError> {
    let (mut pending, mut expanded) = (vec![tokens.to_vec()], Vec::new());
    while let Some(tokens) = pending.pop() {
        match find_first_alternation(&tokens)?.as_deref() {
            Some(delimiters @ [open, .., close]) => pending.extend(
                delimiters
                    .windows(2)
                    .map(|pair| [&tokens[..*open], &tokens[pair[0] + 1..pair[1]], &tokens[close + 1..]].concat()),
            ),
            _ => expanded.push(tokens),
        }
        if pending.len() + expanded.len() > MAX_ALTERNATIVES {
            return Err(("has more than 256 alternatives", "use `*` in place of some of the braces"));
        }
    }
    Ok(expanded)
}

/// Returns the indices of the braces and commas of the first `{a,b}` to close. Braces without a comma are literal.
fn find_first_alternation(tokens: &[Token]) -> Result<Option<Vec<usize>>, SyntaxError> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            Source('{') => open.push(vec![index]),
            Source(',') => open.last_mut().into_iter().for_each(|delimiters| delimiters.push(index)),
            Source('}') => match open.pop() {
                Some(delimiters) if delimiters.len() > 1 => return Ok(Some([delimiters, vec![index]].concat())),
                Some(delimiters) if tokens[delimiters[0]..index].windows(2).any(|pair| pair == [Source('.'); 2]) => {
                    return Err(("has a `{from..to}` range, which is not supported", "write `{1,2,3}` or `[1-3]`"));
                }
                _ => {}
            },
            _ => {}
        }
    }
    Ok(None)
}

fn translate_path(tokens: &[Token]) -> Result<String, SyntaxError> {
    const FROM_ROOT: &str = "write the path from the repository's root, such as `src/**`";
    match tokens {
        [] => return Err(("is empty", "write `**` for every file")),
        [Source('!' | '#'), ..] => {
            return Err(("starts with `!` or `#`", "list the paths to include; a glob cannot exclude any"));
        }
        [first, ..] if first.character() == '/' => return Err(("is absolute, so it leaves the repository", FROM_ROOT)),
        [Source(drive), Source(':'), ..] if drive.is_ascii_alphabetic() => {
            return Err(("starts with a drive letter, so it leaves the repository", FROM_ROOT));
        }
        _ => {}
    }
    let mut pattern = String::new();
    let mut segments = tokens.split(|token| token.character() == '/').peekable();
    while let Some(segment) = segments.next() {
        let is_last = segments.peek().is_none();
        match segment.iter().map(|token| token.character()).collect::<String>().as_str() {
            ".." => return Err(("has a `..` segment, so it could leave the repository", FROM_ROOT)),
            "." => return Err(("has a `.` segment, which no path has", FROM_ROOT)),
            "" if !is_last => {}
            _ if segment == [Source('*'); 2] => pattern += if is_last { "(?:[^/]+/)*[^/]+" } else { "(?:[^/]+/)*" },
            _ => pattern += &(translate_segment(segment)? + if is_last { "" } else { "/" }),
        }
    }
    Ok(pattern)
}

fn translate_segment(mut rest: &[Token]) -> Result<String, SyntaxError> {
    if rest == [Source('*')] {
        return Ok("[^/]+".to_owned());
    }
    let mut pattern = String::new();
    while let Some((token, after)) = rest.split_first() {
        rest = after;
        match token {
            Source('@' | '?' | '*' | '+' | '!') if after.starts_with(&[Source('(')]) => {
                return Err(("has an extglob, which is not supported", "write `{a,b}`, or list several globs"));
            }
            Source('*') => pattern += "[^/]*",
            Source('?') => pattern += "[^/]",
            Source('[') if let Some((class, after)) = translate_class(after)? => {
                pattern += &class;
                rest = after;
            }
            _ => pattern += &escape_token(*token),
        }
    }
    Ok(pattern)
}

/// Translates the character class after a `[` and returns the remaining tokens. Returns `None` for an unclosed class,
/// which is literal.
fn translate_class(tokens: &[Token]) -> Result<Option<(String, &[Token])>, SyntaxError> {
    let (negation, mut rest) = match tokens {
        [Source('!' | '^'), rest @ ..] => ("^", rest),
        _ => ("", tokens),
    };
    let mut members = String::new();
    loop {
        let is_prefix = |name: &String| rest.iter().copied().take(name.len()).eq(name.chars().map(Source));
        let (member, length) = match rest {
            [] => return Ok(None),
            [Source(']'), after @ ..] if !members.is_empty() => {
                return Ok(Some((format!("[[{negation}{members}]&&[^/]]"), after)));
            }
            [Source('['), Source(':'), ..]
                if let Some(name) = NAMED_CLASSES.iter().map(|name| format!("[:{name}:]")).find(is_prefix) =>
            {
                (name.clone(), name.len())
            }
            [from, Source('-'), to, ..] if *to != Source(']') => {
                if from.character() > to.character() {
                    return Err(("has a range that runs backwards", "write `[a-z]`, or `[[]` for a `[` in a name"));
                }
                (format!("{}-{}", escape_token(*from), escape_token(*to)), 3)
            }
            [single, ..] => (escape_token(*single), 1),
        };
        members += &member;
        rest = &rest[length..];
    }
}

fn escape_token(token: Token) -> String {
    match token.character() {
        character if character.is_ascii_alphanumeric() => character.to_string(),
        character => character.escape_unicode().to_string(),
    }
}
