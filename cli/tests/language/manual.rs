//! Every workflow that the project shows to its users is valid.

use std::fs;
use std::path::PathBuf;

use dw_test_support::TestEnvironment;

use crate::{files_under, shipped};

const HEADER: &str = "apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: excerpt, description: An excerpt from the manual. }
";

fn pages() -> Vec<PathBuf> {
    let mut pages: Vec<_> =
        ["docs", "examples"].iter().flat_map(|folder| files_under(&shipped(folder), &["md"])).collect();
    let top_level = fs::read_dir(shipped("")).unwrap().map(|entry| entry.unwrap().path());
    pages.extend(top_level.filter(|path| path.extension() == Some("md".as_ref())));
    pages
}

/// The whole file that a fenced block stands for, if it is a workflow or holds a workflow's `phases`.
fn workflow_in(block: &str) -> Option<(&'static str, String)> {
    let (language, text) = block.split_once('\n')?;
    let has = |start: &str| text.lines().any(|line| line.starts_with(start));
    match language {
        "yaml" if has("apiVersion:") => Some(("yaml", text.to_owned())),
        "yaml" if has("phases:") => {
            let args = if has("argsSchema:") { "" } else { "argsSchema: { type: object }\n" };
            Some(("yaml", format!("{HEADER}{args}{text}")))
        }
        "ts" | "typescript" if has("export const meta") => Some(("ts", text.to_owned())),
        _ => None,
    }
}

#[test]
fn the_examples_have_no_warnings() {
    let mut examples = files_under(&shipped("examples"), &["yaml", "ts"]);
    examples.retain(|path| path.to_string_lossy().contains(".workflow."));
    assert!(examples.len() >= 4);
    TestEnvironment::new().dw(["validate".into(), "--deny-warnings".into()].into_iter().chain(examples)).succeeds();
}

#[test]
fn the_workflows_in_the_pages_have_no_warnings() {
    let environment = TestEnvironment::new();
    let mut files = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
        for (extension, workflow) in text.split("\n```").skip(1).step_by(2).filter_map(workflow_in) {
            let name = format!("{}-{}.{extension}", page.file_stem().unwrap().display(), files.len());
            files.push(environment.write(name, workflow + "\n"));
        }
    }
    assert!(files.len() >= 5);
    environment.dw(["validate".into(), "--deny-warnings".into()].into_iter().chain(files)).succeeds();
}

/// `INSTA_UPDATE=always` rewrites the table, as it does the snapshots.
#[test]
fn the_diagnostics_page_lists_what_explain_does() {
    const HEADING: &str = "| Code | Meaning |\n|---|---|\n";
    let path = shipped("docs/diagnostics.md");
    let page = fs::read_to_string(&path).unwrap();
    let listing = TestEnvironment::new().dw(["explain"]).succeeds().stdout;
    let rows = listing.lines().filter_map(|line| line.split_once(' '));
    let rows: String =
        rows.map(|(code, summary)| format!("| `{code}` | {} |\n", summary.trim().replace('|', r"\|"))).collect();
    let current = format!("{}{HEADING}{rows}", page.split_once(HEADING).unwrap().0);
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == current, "the table is out of date; run with INSTA_UPDATE=always");
}

#[test]
fn the_language_page_names_every_field() {
    let (environment, language) = (TestEnvironment::new(), fs::read_to_string(shipped("docs/language.md")).unwrap());
    let mut pending = vec![environment.dw(["schema"]).succeeds().json()];
    while let Some(schema) = pending.pop() {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            assert!([format!("`{name}`"), format!("{name}:")].iter().any(|form| language.contains(form)), "{name}");
            pending.push(field.clone());
        }
        pending.extend(schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items")).cloned());
    }
}
