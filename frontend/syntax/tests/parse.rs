//! The YAML and JSON parsers.

use dw_ir::{Diagnostic, FileId, Severity, SpannedValue};
use dw_syntax::{parse_json, parse_yaml};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

type Parser = fn(&str, FileId, &mut Vec<Diagnostic>) -> Option<SpannedValue>;

/// Returns the parsed value as JSON text, or the code of the fatal error.
fn parse_to_json(parse: Parser, text: &str) -> Result<String, &'static str> {
    let mut diagnostics = Vec::new();
    let value = parse(text, FileId::default(), &mut diagnostics);
    value.map(|value| value.to_value().to_string()).ok_or_else(|| diagnostics[0].code.name)
}

#[test]
fn yaml_scalars_follow_the_core_schema_and_keep_their_digits() {
    for (yaml, json) in [
        (
            "[no, on, y, 2026-01-02, 1_000, 1:30, 0b1, +, ., 1e, 0x, e5]",
            r#"["no","on","y","2026-01-02","1_000","1:30","0b1","+",".","1e","0x","e5"]"#,
        ),
        ("[~, Null, TRUE, false, 'true', !!str 1, ! 2, !!int '3']", r#"[null,null,true,false,"true","1","2",3]"#),
        (
            "[1.10, 12345678901234567890123, 0.1000000000000000001]",
            "[1.10,12345678901234567890123,0.1000000000000000001]",
        ),
        ("[007, +1, -.5, 5., 0x1F, 0o17, 1e3]", "[7,1,-0.5,5,31,15,1e+3]"),
        ("{b: , 1: x, true: y, <<: z}", r#"{"b":null,"1":"x","true":"y","<<":"z"}"#),
        ("%YAML 1.2\n---\n[&a [1], *a]\n...\n---\n", "[[1],[1]]"),
    ] {
        assert_eq!(parse_to_json(parse_yaml, yaml).as_deref(), Ok(json));
    }
}

#[test]
fn values_that_json_cannot_represent_are_syntax_errors() {
    for yaml in ["", "# nothing", "[.inf]", "[.NaN]", "[!include x]", "&a [*a]", "[*a]", "? [1]\n: 2", "1\n---\n2"] {
        assert_eq!(parse_to_json(parse_yaml, yaml), Err("syntax"), "{yaml}");
    }
    for json in
        ["", "[1,]", "[1] // x", "{a: 1}", "['a']", "[01]", "[0x1]", "[NaN]", "1 2", "[\"\n\"]", r#"["\ud800"]"#]
    {
        assert_eq!(parse_to_json(parse_json, json), Err("syntax"), "{json}");
    }
}

#[test]
fn duplicate_key_is_an_error_in_yaml_and_a_warning_in_json() {
    for (parse, severity) in [(parse_yaml as Parser, Severity::Error), (parse_json, Severity::Warning)] {
        let mut diagnostics = Vec::new();
        let value = parse(r#"{"a": 1, "b": 2, "a": 3}"#, FileId::default(), &mut diagnostics).unwrap();
        assert_eq!(value.to_value().to_string(), r#"{"a":3,"b":2}"#);
        assert_eq!(diagnostics.iter().map(|diagnostic| diagnostic.severity).collect::<Vec<_>>(), [severity]);
    }
}

#[test]
fn key_reserved_by_serde_json_is_an_error() {
    for text in [r#"{"$serde_json::private::Number": "x"}"#, r#"{"$serde_json::private::RawValue": "x"}"#] {
        assert!(text.parse::<Value>().is_err());
        for parse in [parse_yaml as Parser, parse_json] {
            let mut diagnostics = Vec::new();
            parse(text, FileId::default(), &mut diagnostics);
            assert_eq!(diagnostics.iter().map(|diagnostic| diagnostic.severity).collect::<Vec<_>>(), [Severity::Error]);
        }
    }
}

#[test]
fn nesting_is_limited_even_through_aliases() {
    let nest = |depth: usize, innermost: &str| format!("{}{innermost}{}", "[".repeat(depth), "]".repeat(depth));
    for parse in [parse_yaml as Parser, parse_json] {
        assert!(parse_to_json(parse, &nest(100, "1")).is_ok());
        for depth in [101, 100_000] {
            assert_eq!(parse_to_json(parse, &nest(depth, "1")), Err("too-complex"));
        }
    }
    assert_eq!(parse_to_json(parse_yaml, &"- ".repeat(100_000)), Err("too-complex"));
    assert_eq!(parse_to_json(parse_yaml, &format!("[&a {}, {}]", nest(60, "1"), nest(60, "*a"))), Err("too-complex"));
}

#[test]
fn aliased_text_counts_towards_the_expansion_limit() {
    let document = format!("[&a {}, {}]", "x".repeat(100_000), ["*a"; 2000].join(", "));
    assert_eq!(parse_to_json(parse_yaml, &document), Err("too-complex"));
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = r#"[a-c"\\:#{}\-, \n\té😀]{0,6}"#;
    let number = r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,20})?".prop_map(|digits| digits.parse().unwrap());
    let leaf = prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), number, text.prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        cases: 500,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn both_parsers_agree_with_serde_on_valid_json(value in any_json()) {
        let list = Value::from(vec![value]);
        for text in [list.to_string(), format!("{list:#}")] {
            prop_assert_eq!(parse_to_json(parse_json, &text), Ok(list.to_string()));
            prop_assert_eq!(parse_to_json(parse_yaml, &text), Ok(list.to_string()));
        }
    }

    #[test]
    fn json_is_rejected_exactly_when_serde_rejects_it(text in r#"([\[\]{}:,"\\ 0-1.eE+-]|"a"|null|é){0,10}"#) {
        prop_assert_eq!(parse_to_json(parse_json, &text).is_ok(), serde_json::from_str::<Value>(&text).is_ok());
    }
}
