use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{META, format_diagnostic_codes, lower_file, lower_source};

#[test]
fn imports_are_validated_by_their_canonical_path() {
    let root = tempfile::tempdir().unwrap();
    let workflow_directory = root.path().join("workflows");
    fs::create_dir_all(workflow_directory.join("lib/directory.ts")).unwrap();
    for file in ["outside.ts", "workflows/lib/inside.ts", "workflows/lib/data.json"] {
        fs::write(root.path().join(file), "").unwrap();
    }
    symlink("../outside.ts", workflow_directory.join("escapes.ts")).unwrap();
    symlink("lib/inside.ts", workflow_directory.join("stays.ts")).unwrap();
    let absolute = workflow_directory.join("lib/inside.ts").display().to_string();
    let allowed = ["./lib/inside.ts", "./stays.ts", "../workflows/lib/inside.ts", "./main.ts", "path", "node:path"];
    let rejected = ["../outside.ts", "./escapes.ts", "./lib/inside", "./lib/inside.js", "./lib/data.json", &absolute];
    let also_rejected = ["./lib/directory.ts", "node:fs", "net", "lodash", "data:text/javascript,", "node:globals"];
    for specifier in [allowed, rejected, also_rejected].concat() {
        for statement in ["import '@';", "export * from '@';", "require('@');"] {
            let source = format!("{} {META} export const run = () => null;", statement.replace('@', specifier));
            fs::write(workflow_directory.join("main.ts"), source).unwrap();
            let expected = if allowed.contains(&specifier) { "" } else { "Error bad-import" };
            assert_eq!(
                format_diagnostic_codes(&lower_file(&workflow_directory.join("main.ts"))),
                expected,
                "{statement} of {specifier}"
            );
        }
    }
}

#[test]
fn a_name_resolves_through_every_kind_of_export() {
    let root = tempfile::tempdir().unwrap();
    for (file, text) in [
        (
            "index.ts",
            "export * from './inner.ts'; export * as all from './inner.ts'; export { default } from './id.ts';",
        ),
        ("inner.ts", "export * from './index.ts'; export * from './id.ts'; export * from 'node:path';"),
        ("id.ts", "export const id = 'a'; export default 'a'; export { loop } from './inner.ts';"),
    ] {
        fs::write(root.path().join(file), text).unwrap();
    }
    for (import, id, expected) in [
        ("{ id }", "id", "Error repeated-script-id"),
        ("id", "id", "Error repeated-script-id"),
        ("{ all }", "all.id", "Error repeated-script-id"),
        ("{ sep }", "sep", ""),
        ("{ absent }", "absent", "Error missing-export"),
        ("{ loop }", "loop", "Error missing-export"),
    ] {
        let run = format!("export const run = (c) => [c.phase('a', () => 1), c.phase({id}, () => 2)];");
        fs::write(root.path().join("main.ts"), format!("import {import} from './index.ts'; {META} {run}")).unwrap();
        assert_eq!(format_diagnostic_codes(&lower_file(&root.path().join("main.ts"))), expected, "{import}");
    }
}

#[test]
fn thousands_of_early_returns_may_share_an_id() {
    let create_return = |n| format!("if (args.kind === {n}) return c.phase('a', () => {n});");
    let returns: String = (0..3000).map(create_return).collect();
    assert_eq!(
        format_diagnostic_codes(&lower_source(&format!("{META} export function run(c, args) {{ {returns} }}"))),
        ""
    );
}

#[test]
fn unsupported_syntax_is_named_in_the_diagnostic() {
    for class in ["@seal class A {}", "@seal export class A {}", "class A { @log go() {} }", "class A { accessor x; }"]
    {
        let diagnostics = lower_source(&format!("{META} {class} export function run() {{}}")).diagnostics;
        assert_eq!(diagnostics[0].message, "decorators and `accessor` fields are not supported", "{class}");
    }
}

#[test]
fn a_bundle_round_trips_with_the_same_diagnostics() {
    let first = lower_source(&format!("{META}\r\nexport const run = (c) => c.agent('a', 'é `*/` \\u2028', {{}});"));
    let second = dw_typescript::lower_bundle(&first.bundle).unwrap();
    assert_eq!(format_diagnostic_codes(&first), "Error missing-field");
    assert_eq!((&second.diagnostics, &second.bundle), (&first.diagnostics, &first.bundle));
    assert!(dw_typescript::lower_bundle(&first.bundle[..first.bundle.len() - 9]).is_err());
}

#[test]
fn source_over_the_size_or_nesting_limit_is_rejected() {
    let nesting_patterns = [
        ("x = ", "(", "1", ")"),
        ("x = ", "[", "", "]"),
        ("x = ", "{a:", "1", "}"),
        ("x = ", "`${", "1", "}`"),
        ("x = ", "!", "1", ""),
        ("x = ", "a=>", "1", ""),
        ("x = ", "1+", "1", ""),
        ("x = a", "", "", ".b"),
        ("", "if(a)", ";", ""),
        ("", "if(a);else ", ";", ""),
        ("", "{", "", "}"),
        ("let x: ", "A<", "B", ">"),
        ("let x: A", "", "", "[]"),
        ("namespace a", ".a", "{}", ""),
        ("", "namespace a{", "", "}"),
        ("", " ".repeat(50).leak(), "", ""),
    ];
    for (start, open, middle, close) in nesting_patterns {
        let source = format!("{start}{}{middle}{}", open.repeat(50_000), close.repeat(50_000));
        assert_eq!(
            format_diagnostic_codes(&lower_source(&source)),
            "Error script-too-large",
            "{start}{open}{middle}{close}"
        );
    }
    let deepest = format!("{META} export const run = () => {}1{};", "[".repeat(900), "]".repeat(900));
    assert_eq!(format_diagnostic_codes(&lower_source(&deepest)), "");
    assert!(dw_typescript::compile(&lower_source(&deepest).bundle).is_ok());
}

#[test]
fn code_with_exponential_analysis_cost_is_unknown() {
    for doubling_expression in
        ["f#() + f#()", "[f#(), f#()]", "((a) => `${a}${a}`)(f#())", "((a) => [...a, ...a])(f#())"]
    {
        let create_level =
            |n: usize| format!("const f{} = () => {};", n + 1, doubling_expression.replace('#', &n.to_string()));
        let levels: String = (0..60).map(create_level).collect();
        let run = "export const run = (c) => c.agent('a', 'Go.', { outputSchema: { type: 'object' }, input: f60() });";
        assert_eq!(
            format_diagnostic_codes(&lower_source(&format!("{META} const f0 = () => ['x']; {levels} {run}"))),
            "",
            "{doubling_expression}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn diagnostic_spans_of_a_mutated_coordinator_are_within_its_source(position: prop::sample::Index, length in 0..12_usize, insert in "[(){}`'.,=é?]{0,2}") {
        let mut source = include_str!("../../../../examples/typescript-review.workflow.ts").to_owned();
        let start = position.index(source.len() - length);
        source.replace_range(start..start + length, &insert);
        let lowered = lower_source(&source);
        prop_assert!(lowered.workflow.is_some() || !lowered.diagnostics.is_empty());
        prop_assert!(lowered.diagnostics.iter().all(|diagnostic| source.get(diagnostic.span.range()).is_some()));
    }
}

#[test]
fn an_empty_import_is_erased_and_a_side_effect_import_is_kept() {
    let check_import =
        |import: &str| format_diagnostic_codes(&lower_source(&format!("{import} {META} export const run = () => 1;")));
    assert_eq!(
        [check_import("import {} from 'package';"), check_import("import 'package';")],
        ["", "Error bad-import"]
    );
}
