//! The spanned tree, from YAML and from JSON.

use dw_ir::{Diagnostic, FileId, SpannedValue};
use dw_syntax::{parse_json, parse_yaml};
use serde_json::Value;

use crate::{assert_placed, source};

pub type Parser = fn(&str, FileId, &mut Vec<Diagnostic>) -> Option<SpannedValue>;

pub fn yaml(text: &str) {
    if let Ok(tree) = read(parse_yaml, text) {
        assert_reads_back(&tree.to_value());
    }
}

pub fn json(text: &str) {
    match (read(parse_json, text), serde_json::from_str::<Value>(text)) {
        (Ok(tree), Ok(expected)) => {
            assert_eq!(tree.to_value().to_string(), expected.to_string());
            for part in parts(&tree) {
                assert_eq!(text[part.span.range()].parse::<Value>().unwrap(), part.to_value());
            }
            assert_reads_back(&expected);
        }
        (Err(diagnostic), Ok(_)) => assert_eq!(diagnostic.code.name, "too-complex", "{diagnostic:?}"),
        // Any white space is taken for a space, such as the no-break space that pasting leaves.
        (Ok(_), Err(error)) => {
            assert!(
                text.contains(|character: char| character == '\u{feff}'
                    || character.is_whitespace() && !" \n".contains(character)),
                "{error}"
            )
        }
        (Err(_), Err(_)) => {}
    }
}

fn assert_reads_back(value: &Value) {
    for text in [format!("{value}"), format!("{value:#}")] {
        let read_by = |parser| read(parser, &text).unwrap().to_value().to_string();
        assert_eq!(read_by(parse_json), value.to_string());
        // JSON is YAML too, except that null is an empty file and that control characters have to be escaped.
        if !value.is_null()
            && !text.contains(|character| matches!(character, '\x7f'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'))
        {
            assert_eq!(read_by(parse_yaml), value.to_string());
        }
    }
}

fn read(parser: Parser, text: &str) -> Result<SpannedValue, Box<Diagnostic>> {
    let mut diagnostics = Vec::new();
    let tree = parser(text, FileId::default(), &mut diagnostics);
    assert_placed(&diagnostics, &source(text));
    let tree = tree.ok_or_else(|| diagnostics.pop().filter(Diagnostic::is_error).unwrap())?;
    for part in parts(&tree) {
        let keys = part.as_object().into_iter().flatten().map(|member| member.key.span);
        assert!(keys.chain([part.span]).all(|span| text.get(span.range()).is_some()), "{part:?}");
    }
    Ok(tree)
}

fn parts(tree: &SpannedValue) -> Vec<&SpannedValue> {
    let fields = tree.as_object().into_iter().flatten().map(|member| &member.value);
    tree.as_array().into_iter().flatten().chain(fields).flat_map(parts).chain([tree]).collect()
}
