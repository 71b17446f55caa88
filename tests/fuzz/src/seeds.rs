//! First inputs, cut from the project's examples and test files.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use dw_ir::{FileId, format_as_text};
use serde_json::Value;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const WORKFLOWS: [&str; 5] = [
    "examples",
    "tests/corpus/dw/valid",
    "tests/corpus/dw/invalid",
    "tests/diagnostics",
    "frontend/declarative/tests/declarative",
];

pub fn selectors() -> Vec<String> {
    written_under(&["select", "result", "key", "until", "when"])
}

pub fn templates() -> Vec<String> {
    written_under(&["prompt", "message"])
}

pub fn scalars() -> Vec<String> {
    let styles =
        |text: String| [format!("{text:?}"), format!("'{text}'"), format!(">\n   {}", text.replace('\n', "\n   "))];
    templates().into_iter().filter(|text| text.contains("{{")).flat_map(styles).collect()
}

pub fn globs() -> Vec<String> {
    let lists = written_under(&["ownership"]).into_iter().filter_map(|list| serde_json::from_str(&list).ok());
    lists.flat_map(|list: Vec<String>| list).map(|glob| format!("{glob}\n**/*.{{rs,ts}}\nsrc/a.rs")).collect()
}

pub fn workflows() -> Vec<String> {
    files(&WORKFLOWS, ".yaml")
}

pub fn coordinators() -> Vec<String> {
    files(&["examples", "tests/coordinators", "tests/diagnostics"], ".ts")
}

pub fn module_graphs() -> Vec<String> {
    paragraphs("modules.txt")
}

pub fn schemas() -> Vec<String> {
    [written_under(&["outputSchema", "argsSchema"]), paragraphs("schemas.txt")].concat()
}

/// Each IR on one line, with the bindings from its directory on the next.
pub fn profiles() -> Vec<String> {
    let compact = |directory, name| files(&[directory], name).into_iter().flat_map(|file| documents(&file));
    let pairs = |directory| {
        let bindings: String = compact(directory, "bindings.json").map(|bindings| bindings.to_string()).collect();
        compact(directory, "ir.json").map(move |ir| format!("{ir}\n{bindings}\n"))
    };
    ["examples/warble", "tests/corpus/warble"].into_iter().flat_map(pairs).collect()
}

pub fn journals() -> Vec<String> {
    files(&["tests/stored/v1-phases", "tests/stored/v1-script", "tests/stored/v1-writer"], ".jsonl")
}

pub fn exec_turns() -> Vec<String> {
    paragraphs("exec.txt")
}

pub fn app_server_turns() -> Vec<String> {
    paragraphs("app-server.txt")
}

pub fn logs() -> Vec<String> {
    paragraphs("stderr.txt")
}

/// The values in a stream of JSON, or else the one in a YAML document.
pub fn documents(text: &str) -> Vec<Value> {
    let json: Result<_, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
    let yaml = || dw_syntax::parse_yaml(text, FileId::default(), &mut Vec::new());
    json.unwrap_or_else(|_| yaml().map(|tree| tree.to_value()).into_iter().collect())
}

/// `value` and everything inside it, each with the key that it or its list is under.
pub fn members(value: &Value) -> Vec<(String, Value)> {
    let (mut pending, mut found) = (vec![("", value)], Vec::new());
    while let Some((key, value)) = pending.pop() {
        pending.extend(value.as_array().into_iter().flatten().map(|item| (key, item)));
        pending.extend(value.as_object().into_iter().flatten().map(|(key, field)| (key.as_str(), field)));
        found.push((key.to_owned(), value.clone()));
    }
    found
}

fn written_under(keys: &[&str]) -> Vec<String> {
    let all = workflows().into_iter().flat_map(|workflow| members(&documents(&workflow).into()));
    let distinct: BTreeSet<_> =
        all.filter(|(key, _)| keys.contains(&&**key)).map(|(_, value)| format_as_text(&value)).collect();
    distinct.into_iter().collect()
}

fn paragraphs(file: &str) -> Vec<String> {
    files(&["tests/fuzz/seeds"], file).concat().split("\n\n").map(str::to_owned).collect()
}

fn files(directories: &[&str], ending: &str) -> Vec<String> {
    let entries = directories.iter().flat_map(|directory| fs::read_dir(Path::new(ROOT).join(directory)).unwrap());
    let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    let wanted = paths.iter().filter(|path| path.to_string_lossy().ends_with(ending));
    wanted.map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()).collect()
}
