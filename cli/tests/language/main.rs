//! The workflow language, from the text of a file to its diagnostics.

mod corpus;
mod diagnostics;
mod examples;
mod files;
mod leaf;
mod manual;
mod protected_paths;
mod starting;
mod validate;

use std::fs;
use std::path::{Path, PathBuf};

/// A path in this repository.
fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// The files in a directory and below it that have one of these extensions, in order.
fn files_under(directory: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("node_modules") {
            files.extend(files_under(&path, extensions));
        } else if extensions.iter().any(|extension| path.extension() == Some(extension.as_ref())) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// A workflow with one call, whose prompt is the YAML scalar `prompt`.
fn one_call(args_schema: &str, prompt: &str) -> String {
    format!(
        "apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: {{ name: one, description: One call. }}
argsSchema: {args_schema}
phases:
  - id: ask
    type: agent
    agent:
      id: it
      prompt: {prompt}
      outputSchema: {ANSWER}
"
    )
}

const ANSWER: &str = r#"{"type": "object", "additionalProperties": false, "required": ["text"], "properties": {"text": {"type": "string"}}}"#;
const ANY: &str = "{ type: object }";
