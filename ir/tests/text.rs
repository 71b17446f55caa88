//! Parsing and resolution of selectors, and parsing and rendering of templates.

use std::borrow::Cow;

use dw_ir::{Diagnostic, Dialect, FileId, Part, Selector, Span, Template, Unresolved, Values};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

struct Roots(Value);

impl Values for Roots {
    fn select(&self, selector: &Selector) -> Result<Cow<'_, Value>, Unresolved> {
        selector.resolve_from(0, &self.0).map(Cow::Borrowed)
    }
}

fn parse_selector(text: &str) -> Result<Selector, Box<Diagnostic>> {
    Selector::parse(text, &|range| Span::new(FileId::default(), range))
}

fn parse_template(text: &str, dialect: Dialect) -> (Template, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    (Template::parse(text, dialect, &|range| Span::new(FileId::default(), range), &mut diagnostics), diagnostics)
}

fn render_template(text: &str, dialect: Dialect, args: Value) -> Result<String, Unresolved> {
    let (template, diagnostics) = parse_template(text, dialect);
    assert_eq!(diagnostics, [], "{text}");
    template.render(&Roots(json!({ "args": args })))
}

#[test]
fn selectors_follow_their_grammar() {
    for valid in ["args", "a.0.b", "_x.y-z", "0", "a.10", &"a".repeat(512)] {
        assert_eq!(parse_selector(valid).unwrap().to_string(), valid);
    }
    let reserved = ["a.__proto__", "prototype", "a.constructor.b"];
    for invalid in
        ["", ".", "a.", "a..b", "a.01", "a.-1", "a.1x", "a b", "a[0]", "é", &"a".repeat(513)].iter().chain(&reserved)
    {
        assert!(parse_selector(invalid).is_err(), "{invalid}");
    }
}

#[test]
fn selectors_resolve_only_existing_fields_and_indices() {
    let value = json!({"list": [1, null], "0": "zero", "none": null});
    let resolve = |text| parse_selector(text).unwrap().resolve_from(0, &value).cloned().ok();
    assert_eq!(["list.0", "list.1", "0"].map(resolve), [json!(1), json!(null), json!("zero")].map(Some));
    for absent in ["list.2", "list.length", "none.x", "0.0", "other", "list.99999999999999999999999"] {
        assert_eq!(resolve(absent), None, "{absent}");
    }
}

#[test]
fn templates_insert_json_once() {
    let args = json!({"text": "a \"b\" {{args.n}}", "n": 1, "none": null, "map": {"z": [1], "é": 2}});
    for (text, expected) in [
        ("{{args.text}}", r#""a \"b\" {{args.n}}""#),
        ("{{ args.text | text }}", r#"a "b" {{args.n}}"#),
        ("{{\nargs.map\n| text}}", r#"{"z":[1],"é":2}"#),
        (r#"{"a": {{args.n}}}"#, r#"{"a": 1}"#),
        ("{{{args.n}}}", "{1}"),
        (r#"{{"{{"}}x{{ "}}" }}"#, "{{x}}"),
        ("{{args.none}} {{args.none | default: 0}} {{args.n|default:0}}", "null 0 1"),
        (r#"{{args.gone.deep | default: "}} |" | text}}"#, "}} |"),
        (r#"{{args.gone | default: {"a": {"b": 1.50}}}}"#, r#"{"a":{"b":1.50}}"#),
    ] {
        assert_eq!(render_template(text, Dialect::Text, args.clone()).unwrap(), expected);
    }
    assert_eq!(render_template("{{args.gone}}", Dialect::Text, args).unwrap_err().selector, "args.gone");
}

#[test]
fn glob_alternations_are_not_placeholders() {
    for (glob, expected) in [
        ("*.{js,{ts,tsx}}", "*.{js,{ts,tsx}}"),
        ("{{a,b},c}/{{args}}", "{{a,b},c}/1"),
        ("{{{args}},{b,c}}", "{1,{b,c}}"),
        ("{{args | default: [1,2]}}", "1"),
    ] {
        assert_eq!(render_template(glob, Dialect::Glob, json!(1)).unwrap(), expected);
    }
}

#[test]
fn invalid_placeholder_reports_one_error_and_parsing_continues() {
    let invalid = ["{{a}", "{{a", "{{}}", "{{a b}}", "{{a..b}}", "{{a|x}}", "{{a|}}", "a}}", "{{\"a}}", "{{a || b}}"];
    for text in invalid.into_iter().chain(["{{a|default}}", "{{a|default:}}", "{{a|default:x}}", "{{a|default:[1}}"]) {
        let (template, diagnostics) = parse_template(&format!("{{{{x}}}} {text} {{{{y}}}}"), Dialect::Text);
        let names: Vec<_> = template.placeholders().map(|placeholder| placeholder.selector.to_string()).collect();
        assert_eq!((diagnostics.len(), names.join("")), (1, "xy".to_owned()), "{text}: {diagnostics:?}");
    }
}

const SYNTAX_FRAGMENTS: &str = r#"(\{\{|\}\}|[{}|."\\\[:, \n]|args|text|default:|0|é|\u{a0}|😀){0,24}"#;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_span_is_a_slice_of_the_text(text in SYNTAX_FRAGMENTS, is_glob: bool) {
        let (template, diagnostics) = parse_template(&text, if is_glob { Dialect::Glob } else { Dialect::Text });
        for diagnostic in diagnostics.iter().chain(parse_selector(&text).err().as_deref()) {
            prop_assert!(text.get(diagnostic.span.range()).is_some());
        }
        for placeholder in template.placeholders() {
            let source = &text[placeholder.span.range()];
            prop_assert!(source.starts_with("{{") && source.ends_with("}}"));
            prop_assert_eq!(&text[placeholder.selector.span.range()], placeholder.selector.to_string());
        }
        prop_assert!(!diagnostics.is_empty() || !template.parts.iter().any(|part| matches!(part, Part::Unknown(_))));
    }

    #[test]
    fn any_text_round_trips_as_a_literal_a_value_or_a_default(text in SYNTAX_FRAGMENTS) {
        let quoted = json!(text);
        let template = format!("{{{{{quoted}}}}}{{{{args.a | text}}}}{{{{args.b | default: {quoted} | text}}}}");
        prop_assert_eq!(render_template(&template, Dialect::Text, json!({"a": text})).unwrap(), text.repeat(3));
    }
}
