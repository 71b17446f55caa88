//! Lookup and compilation with no file on disk.

use std::path::Path;

use dw_driver::{
    Arguments, CompileOptions, DefaultArguments, FindErrorKind, GivenArguments, Language, MemoryFiles, compile,
    find_workflow,
};
use serde_json::json;

const COORDINATOR: &str = r#"
import { greeting } from "./lib/../lib/text.ts";
export const meta = {
  name: "greet",
  description: "Greets.",
  argsSchema: { type: "object", properties: { label: { type: "string" }, count: { type: "integer" } } },
};
export async function run() { return greeting; }
"#;

fn create_project() -> MemoryFiles {
    MemoryFiles::default()
        .with_file("/project/.codex/dynamic-workflows/greet.ts", COORDINATOR)
        .with_file("/project/.codex/dynamic-workflows/lib/text.ts", r#"export const greeting = "hello";"#)
}

#[test]
fn compiles_a_saved_coordinator_with_its_imports_and_typed_arguments() {
    let files = create_project();
    let entry = find_workflow(&files, "greet", Path::new("/project"), Path::new("/user")).unwrap();
    let given = GivenArguments { document: None, assignments: vec!["label=7".into(), "count=7".into()] };
    let arguments = Some(Arguments::Given(&given, DefaultArguments::Unknown));
    let compilation = compile(&files, &entry, CompileOptions { arguments, ..CompileOptions::default() }).unwrap();
    assert!(compilation.plan.is_some(), "{:?}", compilation.diagnostics);
    assert_eq!((compilation.language, compilation.sources.iter().count()), (Language::TypeScript, 2));
    assert_eq!(compilation.given_args, Some(json!({"label": "7", "count": 7})));
}

#[test]
fn suggests_the_closest_saved_name() {
    let error = find_workflow(&create_project(), "greeet", Path::new("/project"), Path::new("/user")).unwrap_err();
    assert!(matches!(error.kind, FindErrorKind::NoSuchName { .. }), "{error}");
    assert_eq!(error.suggestion.as_deref(), Some("greet"));
}
