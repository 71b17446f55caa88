//! Selectors, templates and ownership globs.

use std::borrow::Cow;
use std::ops::Range;

use dw_ir::{Diagnostic, Dialect, FileId, Glob, Ownership, Part, Selector, Span, Template, Unresolved, Values};
use serde_json::{Value, json};

use crate::{assert_placed, source, workflow};

/// The search for an overlap has limits, which globs this short stay within.
const SEARCHED_BYTES: usize = 12;

pub fn selector(text: &str) {
    match Selector::parse(text, &locate) {
        Ok(selector) => {
            assert_eq!(selector.to_string(), text);
            assert!(selector.segments().iter().all(|segment| text[segment.span.range()] == segment.value));
            let nested = text.rsplit('.').fold(json!(7), |inner, name| Value::from_iter([(name, inner)]));
            assert_eq!(selector.resolve_from(0, &nested), Ok(&json!(7)));
            let (template, _) = parse(&format!("{{{{{text}}}}}"), Dialect::Text);
            assert!(template.placeholders().map(|placed| placed.selector.to_string()).eq([text]));
        }
        Err(diagnostic) => {
            let advised = diagnostic.help.as_deref().and_then(|help| help.strip_circumfix("write `", '`'));
            assert!(advised.is_none_or(|advised| Selector::parse(advised, &locate).is_ok()), "{diagnostic:?}");
            assert_placed(&[*diagnostic], &source(text));
        }
    }
}

pub fn template(text: &str) {
    for dialect in [Dialect::Text, Dialect::Glob] {
        let (template, diagnostics) = parse(text, dialect);
        assert_placed(&diagnostics, &source(text));
        for placeholder in template.placeholders() {
            let written = &text[placeholder.span.range()];
            assert!(written.starts_with("{{") && written.ends_with("}}"));
            assert_eq!(text[placeholder.selector.span.range()], placeholder.selector.to_string());
        }
        if diagnostics.is_empty() {
            let (again, diagnostics) = parse(&template.parts.iter().map(print).collect::<String>(), dialect);
            assert_eq!(diagnostics, []);
            for values in [Every(json!("a \"b\"")), Every(Value::Null)] {
                assert_eq!(again.render(&values), template.render(&values));
            }
        }
    }
}

/// Three lines: two globs and a path.
pub fn glob(text: &str) {
    let [first, second, path] = text.splitn(3, '\n').collect::<Vec<_>>()[..] else { return };
    let is_file = path.split('/').all(|name| !matches!(name, "" | "." | "..")) && !path.contains(char::is_control);
    if let Ok(own) = Ownership::render(&[parse("{{item}}", Dialect::Glob).0], &Every(path.into())) {
        assert!(!is_file || own.allows(path.as_bytes()) && !own.allows(format!("{path}x").as_bytes()));
    }
    let [Some(one), Some(other)] = [first, second].map(|glob| ownership(glob, path)) else { return };
    let is_shared = |path: &str| one.allows(path.as_bytes()) && other.allows(path.as_bytes());
    let writer = |id, glob| {
        let verdict = json!({"properties": {"accepted": {"type": "boolean"}}, "required": ["accepted"]});
        json!({"id": id, "prompt": "p", "outputSchema": verdict, "mode": "mutating", "ownership": [glob],
            "verification": {"prompt": "p", "outputSchema": verdict}})
    };
    let phase = json!({"id": "p", "type": "parallel", "agents": [writer("a", first), writer("b", second)]});
    let diagnostics = workflow::problems_in(phase);
    let errors: Vec<_> = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).collect();
    assert!(errors.iter().all(|error| error.code.name == "protected-path"), "{errors:?}");
    if !errors.is_empty() {
        return;
    }
    match diagnostics.iter().find_map(|diagnostic| diagnostic.label.as_deref()?.strip_prefix("both may change `")) {
        Some(label) => assert!(is_shared(label.rsplit_once('`').unwrap().0), "{label}"),
        None => assert!(!is_file || !is_shared(path) || first.len().max(second.len()) > SEARCHED_BYTES),
    }
}

/// What a glob with no mistake and no placeholder owns.
fn ownership(text: &str, path: &str) -> Option<Ownership> {
    let (template, diagnostics) = parse(text, Dialect::Glob);
    let glob = Glob::parse_unrendered(&template, dw_ir::GlobKind::Ownership)
        .ok()
        .filter(|_| diagnostics.is_empty() && template.placeholders().count() == 0)?;
    let ownership = Ownership::new(std::slice::from_ref(&glob)).unwrap();
    assert!(!ownership.allows(path.as_bytes()) || path.starts_with(&glob.prefix()) && path.ends_with(&glob.suffix()));
    (!text.trim().is_empty()).then_some(ownership)
}

fn locate(range: Range<usize>) -> Span {
    Span::new(FileId::default(), range)
}

fn parse(text: &str, dialect: Dialect) -> (Template, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    (Template::parse(text, dialect, &locate, &mut diagnostics), diagnostics)
}

fn print(part: &Part) -> String {
    match part {
        Part::Text(text) => format!("{{{{{}}}}}", json!(text)),
        Part::Placeholder(placeholder) => placeholder.to_string(),
        Part::Unknown(text) => panic!("{text} is broken, but was not reported"),
    }
}

/// Gives every selector the same value.
struct Every(Value);

impl Values for Every {
    fn select(&self, _: &Selector) -> Result<Cow<'_, Value>, Unresolved> {
        Ok(Cow::Borrowed(&self.0))
    }
}
