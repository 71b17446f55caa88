//! Modules, globals and the phase of each call.

use std::process::Command;

use dw_typescript::BUILT_INS;
use serde_json::json;

use crate::{PREAMBLE, assert_failure_contains, run_body, run_files, wrap_body};

#[test]
fn the_phase_propagates_across_every_async_boundary() {
    let (result, host) = run_files(&[("phases.ts", include_str!("scripts/phases.ts"))]);
    assert_eq!(result, Ok(json!(host.list_calls().len())));
    let has_wrong_phase =
        |call: &String| call.split_once('/').is_none_or(|(phase, id)| !id.starts_with(&format!("{phase}:")));
    assert_eq!(host.list_calls().into_iter().filter(has_wrong_phase).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(host.list_calls().len(), 170);
}

#[test]
fn the_phase_propagates_across_async_disposal() {
    let (result, host) = run_body(
        r#"await Promise.all(["a", "b"].map((id) => context.phase(id, async () => {
        { await using resource = { async [Symbol.asyncDispose]() { await null; } }; }
        await context.agent(id, "Go.", options);
    }))); return 0;"#,
    );
    assert_eq!((result, host.list_calls()), (Ok(json!(0)), vec!["a/a".to_owned(), "b/b".to_owned()]));
}

#[test]
fn globals_and_built_ins_behave_as_in_node() {
    assert_eq!(run_files(&[("library.ts", include_str!("scripts/library.ts"))]).0, Ok(json!("passed")));

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/scripts/library.ts");
    let run_expression = "await (await import(process.argv[1])).run()";
    let node = Command::new("node").args(["--input-type=module", "--eval", run_expression, script]).output().unwrap();
    assert!(node.status.success(), "{}", String::from_utf8_lossy(&node.stderr));
}

#[test]
fn hash_update_copies_its_input() {
    let body = wrap_body(
        "const bytes = Uint8Array.of(97, 98, 99), hash = createHash('md5').update(bytes.buffer);
        bytes.fill(0);
        return hash.digest('hex');",
    );
    let (result, _) = run_files(&[("main.ts", &format!("import {{ createHash }} from 'crypto';{body}"))]);
    assert_eq!(result, Ok(json!("900150983cd24fb0d6963f7d28e17f72")));
}

#[test]
fn an_unsupported_locale_throws() {
    assert_failure_contains(
        &run_body("return (1234.5).toLocaleString('de-DE');"),
        &["no locale data for `de-DE`", "main.ts:4:"],
    );
    assert_failure_contains(
        &run_body("return new Date().toLocaleString('en', { timeZone: 'Asia/Tokyo' });"),
        &["`timeZone: Asia/Tokyo`"],
    );
}

#[test]
fn a_failed_call_reports_the_position_of_its_method_name() {
    let execution = run_body("return context.agent(\n  'fail',\n  'Go.',\n  { ...options, input: String(args) },\n);");
    assert_failure_contains(&execution, &["fail went wrong", "main.ts:4:16"]);
}

#[test]
fn a_pipeline_ignores_null_and_unknown_options() {
    let execution =
        run_body("return context.pipeline('p', [1], (item) => item, { concurrency: null, cache: new Map() });");
    assert_eq!(execution.0, Ok(json!([1])));
}

#[test]
fn a_command_and_an_agent_cannot_share_an_id() {
    let execution = run_body("await context.command('test', ['true']); await context.agent('test', 'Go.', options);");
    assert_failure_contains(&execution, &["`test` is used twice"]);
}

#[test]
fn every_built_in_export_that_the_frontend_accepts_is_defined() {
    for (module, exports) in BUILT_INS {
        let names = exports.replace(' ', ", ");
        let body = format!("return [{names}].filter((value) => value === undefined).length;");
        let source = format!("import {{ {names} }} from 'node:{module}';\n{}", wrap_body(&body));
        assert_eq!(run_files(&[("main.ts", &source)]).0, Ok(json!(0)), "{module}");
    }
}

#[test]
fn host_apis_are_undefined() {
    let (result, _) = run_body(
        r#"
        const imported = await eval("import('node:fs')").then(() => "loaded", (error) => error.message);
        return [typeof fetch, typeof require, typeof std, typeof os, typeof process.exit, process.env, imported];"#,
    );
    let undefined = "undefined";
    assert_eq!(
        result,
        Ok(json!([undefined, undefined, undefined, undefined, undefined, {}, "cannot find module `node:fs`"]))
    );
}

#[test]
fn modules_evaluate_once_in_order_with_top_level_await() {
    let main = format!(
        "import './first.ts'; import * as all from './second.mts'; import {{ order }} from './order.js';\n{}",
        wrap_body("return [order, Object.keys(all), all.inner.order === order];")
    );
    let (result, _) = run_files(&[
        ("main.ts", &main),
        ("order.js", "export const order = [];"),
        (
            "first.ts",
            "import { order } from './order.js'; order.push(await new Promise((done) => setTimeout(done, 1, 1)));",
        ),
        (
            "second.mts",
            "import './first.ts'; export * as inner from './order.js'; import { order } from './order.js'; order.push(2);",
        ),
    ]);
    assert_eq!(result, Ok(json!([[1, 2], ["inner"], true])));
}

#[test]
fn commonjs_may_be_the_entry_have_cycles_and_require_a_module() {
    let (result, _) = run_files(&[
        ("main.cts", "const a = require('./a.cjs'); module.exports = { meta: {}, run: () => [a.fromB, a.sloppy] };"),
        ("a.cjs", "exports.early = 1; exports.fromB = require('./b.cjs')(); leaked = 3; this.sloppy = leaked;"),
        ("b.cjs", "module.exports = () => require('./a.cjs').early + require('./c.mjs').one;"),
        ("c.mjs", "export const one = 1;"),
    ]);
    assert_eq!(result, Ok(json!([2, 3])));
}

#[test]
fn commonjs_evaluates_in_import_order() {
    let create_logging_module =
        |imports: &str, name: &str| format!("{imports} (globalThis.order ??= []).push('{name}');");
    let main = create_logging_module("import { f } from './a.mjs'; import * as g from './g.cjs';", "main");
    let (result, _) = run_files(&[
        ("main.ts", &(main + &wrap_body("return [order.join(' '), f.last, Object.keys(g)];"))),
        (
            "a.mjs",
            &create_logging_module(
                "import './b.mjs'; import './d.cjs'; import './e.mjs'; export * as f from './f.cjs';",
                "a",
            ),
        ),
        ("b.mjs", &create_logging_module("import './c.mjs'; import './a.mjs';", "b")),
        (
            "c.mjs",
            &create_logging_module("import 'node:path'; Promise.resolve().then(() => order.push('later'));", "c"),
        ),
        ("d.cjs", &create_logging_module("", "d")),
        ("e.mjs", &create_logging_module("import './b.mjs';", "e")),
        ("f.cjs", &create_logging_module("exports.last = order.at(-1);", "f")),
        ("g.cjs", &create_logging_module("module.exports = Object.fromEntries([['z', 1], ['a', 2]]);", "g")),
    ]);
    assert_eq!(result, Ok(json!(["c b d e f a g main later", "e", ["a", "default", "z"]])));
}

#[test]
fn only_imported_commonjs_exports_are_read() {
    let library =
        "import type { T } from './t.ts';\nmodule.exports = { one: 1, get early() { throw new Error('no'); } };";
    let run_with_imports = |names: &str| {
        let main =
            format!("import {names} from './a.cts'; export * from './b.cjs'; {}", wrap_body("return [all.one, one];"));
        run_files(&[("main.ts", &main), ("a.cts", library), ("b.cjs", "exports.two = 2;")])
    };
    assert_eq!(run_with_imports("all, { one }").0, Ok(json!([1, 1])));
    assert_failure_contains(&run_with_imports("{ one, two as all }"), &["`a.cts` does not export `two`"]);
    let early = run_with_imports("{ one, early as all }").0.unwrap_err().message;
    assert_eq!(early.matches("at a.cts:").count(), 1, "{early}");
}

#[test]
fn require_retries_a_failed_module_and_marks_an_es_module() {
    let main = "const tried = () => { try { return require('./bad.cjs'); } catch (error) { return error.message; } };
        module.exports = { meta: {}, run: () => [tried(), tried(), { ...require('./good.mjs') }] };";
    let (result, _) = run_files(&[
        ("main.cjs", main),
        ("bad.cjs", "exports.partial = 1; throw new Error('no');"),
        ("good.mjs", "export default 5; export const x = 1;"),
    ]);
    assert_eq!(result, Ok(json!(["no", "no", {"__esModule": true, "default": 5, "x": 1}])));
}

#[test]
fn commonjs_has_a_default_export_and_rejects_indirect_require() {
    let main = "import a from './a.cjs'; import b from './b.cjs'; import c from './c.cjs';";
    let (result, _) = run_files(&[
        (
            "main.ts",
            &format!("{main}{}", wrap_body("try { c.load('./a.cjs'); } catch (e) { return [a.n, b, c.is, e.name]; }")),
        ),
        ("a.cjs", "Object.defineProperty(exports, '__esModule', { value: true }); exports.n = 1;"),
        ("b.cjs", "exports.__esModule = true; exports.default = 2;"),
        ("c.cjs", "exports.is = [typeof require, require.main === module]; exports.load = require;"),
    ]);
    assert_eq!(result, Ok(json!([1, 2, ["function", false], "TypeError"])));
}

#[test]
fn a_require_cycle_fails_while_the_es_module_is_loading() {
    let run_with = |top_level: &str, library: &str| {
        let main = format!(
            "import load from './a.cjs'; export const one = 1; {top_level} {}",
            wrap_body("return load().one;")
        );
        run_files(&[("main.ts", &main), ("a.cjs", library), ("b.mjs", "export { one } from './main.ts';")])
    };
    let lazy = "module.exports = () => require('./b.mjs');";
    assert_eq!(run_with("", lazy).0, Ok(json!(1)));
    assert_failure_contains(&run_with("load();", lazy), &["`b.mjs` cannot be required in a cycle: it needs `main.ts`"]);
    assert_failure_contains(&run_with("", "require('./b.mjs');"), &["it needs `a.cjs`", "at a.cjs:1:"]);
    assert_failure_contains(&run_with("export * from './a.cjs';", "require('./main.ts');"), &["it needs `a.cjs`"]);
}

#[test]
fn an_enum_has_reverse_mappings_only_for_numbers() {
    let main = "import { Base, word } from './base.ts'; enum E { A = Base.Text, B = word, C = Base.Seven, 'C 2', C3, D = -1, D2 }";
    let (result, _) = run_files(&[
        ("main.ts", &format!("{main}{}", wrap_body("return E;"))),
        ("base.ts", "export enum Base { Text = 'text', Seven = 7 } export const word = 'word';"),
    ]);
    assert_eq!(
        result,
        Ok(
            json!({"A": "text", "B": "word", "C": 7, "7": "C", "C 2": 8, "8": "C 2", "C3": 9, "9": "C3", "D": -1, "-1": "D", "D2": 0, "0": "D2"})
        )
    );
}

#[test]
fn an_error_in_an_imported_module_reports_its_source_and_callers() {
    let library = "interface Shape { sides: number }\r\n\r\nexport async function check(shape: Shape) {\r\n\
        \tconst naïve = \"é😀\" as string; return (shape as any).missing.sides + naïve;\r\n}\r\n";
    let main = format!("import {{ check }} from './lib (1).ts';{}", wrap_body("  return check({ sides: 3 });"));
    let execution = run_files(&[("main.ts", &main), ("lib (1).ts", library)]);
    assert_failure_contains(
        &execution,
        &["TypeError", "at lib (1).ts:4:", "4 |  const naïve = \"é😀\" as string;", "at main.ts:4:"],
    );
    assert_failure_contains(
        &run_files(&[("main.ts", &format!("{PREAMBLE}\nthrow new Error('early');"))]),
        &["early", "main.ts:4:"],
    );
}
