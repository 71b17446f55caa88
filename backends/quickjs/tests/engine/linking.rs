//! Compares the linking of generated module graphs with Node.js: the same graphs must link, with the same bindings.
//!
//! The graphs have no cycles, for which Node.js deviates from the specification.

use std::fs;
use std::process::Command;

use dw_ir::Diagnostic;
use dw_quickjs::Limits;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{execute_bundle, lower_files, wrap_body};

const GRAPH_COUNT: usize = 300;
const MODULE_COUNT: usize = 5;
const NAMES: [&str; 3] = ["a", "b", "default"];

/// Prints what each entry's `run` returns, or null if it does not link.
const ORACLE: &str = "
    const run = (entry) => import(entry).then((module) => module.run(), () => null);
    console.log(JSON.stringify(await Promise.all(process.argv.slice(1).map(run))));";

/// Generates the module `index`, which imports only modules with a higher index. The last module exports every name.
fn generate_module(rng: &mut Rng, index: usize) -> String {
    let define = |name| format!("const own_{name} = '{index}.{name}'; export {{ own_{name} as {name} }};\n");
    let mut source = format!("export const number = {index};\n");
    if index + 1 == MODULE_COUNT {
        return source + &NAMES.map(define).concat();
    }
    let choose_dependency = |rng: &mut Rng| format!("'./{}.mjs'", rng.usize(index + 1..MODULE_COUNT));
    for name in NAMES {
        let (original, from) = (NAMES[rng.usize(..NAMES.len())], choose_dependency(rng));
        source += &match rng.u8(..12) {
            0 => define(name),
            1 => format!("export {{ {original} as {name} }} from {from};\n"),
            2 | 3 => format!("import {{ {original} as own_{name} }} from {from}; export {{ own_{name} as {name} }};\n"),
            4 => format!("export * as {name} from {from};\n"),
            5 => format!("import * as own_{name} from {from}; export {{ own_{name} as {name} }};\n"),
            _ => continue,
        };
    }
    (0..rng.u8(1..4)).fold(source, |source, _| format!("{source}export * from {};\n", choose_dependency(rng)))
}

/// Generates the name and source of each module. The entry is first.
fn generate_graph(seed: usize) -> Vec<(String, String)> {
    let mut rng = Rng::with_seed(seed as u64);
    let body = wrap_body("return found.number ?? found;");
    let entry = format!("import {{ {} as found }} from './0.mjs';\n{body}", NAMES[seed % 2]);
    let modules = (0..MODULE_COUNT).map(|number| (format!("{number}.mjs"), generate_module(&mut rng, number)));
    [("main.mts".to_owned(), entry)].into_iter().chain(modules).collect()
}

fn run_in_node(graphs: &[Vec<(String, String)>]) -> Vec<Value> {
    let (root, mut node) = (tempfile::tempdir().unwrap(), Command::new("node"));
    node.args(["--input-type=module", "--eval", ORACLE]);
    for (seed, files) in graphs.iter().enumerate() {
        let directory = root.path().join(seed.to_string());
        fs::create_dir(&directory).unwrap();
        files.iter().for_each(|(name, text)| fs::write(directory.join(name), text).unwrap());
        node.arg(directory.join(&files[0].0));
    }
    let output = node.output().expect("Node.js is installed");
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn modules_link_as_in_node() {
    let graphs: Vec<_> = (0..GRAPH_COUNT).map(generate_graph).collect();
    let results = run_in_node(&graphs);
    let linked_count = results.iter().filter(|result| !result.is_null()).count();
    assert!(
        (GRAPH_COUNT / 5..GRAPH_COUNT * 4 / 5).contains(&linked_count),
        "{linked_count} of {GRAPH_COUNT} graphs link: expected 20% to 80%"
    );

    for (files, expected) in graphs.iter().zip(results) {
        let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        let coordinator = lower_files(&files);
        let is_rejected = coordinator.diagnostics.iter().any(Diagnostic::is_error);
        let actual = if is_rejected {
            Ok(Value::Null)
        } else {
            execute_bundle(&coordinator.bundle, json!({}), Limits::default()).0
        };
        assert_eq!(actual, Ok(expected), "{files:#?}\n{:#?}", coordinator.diagnostics);
    }
}
