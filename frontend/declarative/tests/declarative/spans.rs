//! The span of a placeholder is exact in every style of YAML scalar.

use dw_ir::Op;
use proptest::prelude::*;
use serde_json::json;

use crate::{create_seeded_config, lower_valid};

/// Returns the source text of each placeholder in the message `scalar`, and of the last segment of its selector.
fn locate_placeholders(scalar: &str) -> Vec<(String, String)> {
    let text = format!(
        "apiVersion: codex.openai.com/v1alpha1\nkind: Workflow\nmetadata: {{name: a, description: é}}\n\
         argsSchema: {{type: object}}\nphases:\n- id: gate\n  type: approval\n  message: {scalar}\n"
    );
    let workflow = lower_valid(&text);
    let Op::Approval(approval) = &workflow.body.nodes().next().unwrap().op else { panic!("not an approval") };
    let get_source_text = |span: dw_ir::Span| text[span.range()].to_owned();
    let placeholders = approval.message.placeholders();
    placeholders
        .map(|placeholder| {
            (get_source_text(placeholder.span), get_source_text(placeholder.selector.segments().last().unwrap().span))
        })
        .collect()
}

#[test]
fn escapes_and_folds_inside_a_placeholder_are_part_of_it() {
    for (scalar, placeholder, segment) in [
        (r#""\x7b{args.\u0061b}\x7d""#, r"\x7b{args.\u0061b}\x7d", r"\u0061b"),
        (r#""\U0001F600\_\N\ \x20\0 {{args.ab}}""#, "{{args.ab}}", "ab"),
        (r#""\ud83d\ude00 {{args.ab}}""#, "{{args.ab}}", "ab"),
        ("\"{{args.a\\\n    b}}\"", "{{args.a\\\n    b}}", "a\\\n    b"),
        (">- # {{args.comment}}\n    \"x\\n {{\n    args.ab }}", "{{\n    args.ab }}", "ab"),
        ("&anchor !!str 'it''s {{args.ab}}'", "{{args.ab}}", "ab"),
    ] {
        assert_eq!(locate_placeholders(scalar), [(placeholder.to_owned(), segment.to_owned())], "{scalar}");
    }
}

proptest! {
    #![proptest_config(create_seeded_config(200))]

    #[test]
    fn every_style_locates_every_placeholder(separators in prop::collection::vec(r#"["'\\a-cé😀 \t\n]{0,8}"#, 1..5)) {
        let value: String =
            separators.iter().enumerate().map(|(n, separator)| format!("{separator}{{{{args.p{n}}}}}")).collect();
        let expected: Vec<_> = (0..separators.len()).map(|n| (format!("{{{{args.p{n}}}}}"), format!("p{n}"))).collect();
        let indented = value.replace('\n', "\n    ");
        for scalar in [
            json!(value).to_string(),
            format!("'{}'", indented.replace('\'', "''")),
            format!("x{indented}"),
            format!("|2\n    {indented}"),
            format!(">2+\n    {indented}"),
        ] {
            prop_assert_eq!(&locate_placeholders(&scalar), &expected, "{}", scalar);
        }
    }
}
