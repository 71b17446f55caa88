//! Every file of the corpus gets the verdict that it is labelled with.

use std::fs;

use dw_test_support::TestEnvironment;
use serde_json::{Map, Value};

use crate::shipped;

fn expectations(folder: &str) -> Map<String, Value> {
    serde_json::from_slice(&fs::read(shipped(&format!("tests/corpus/dw/{folder}/expected.json"))).unwrap()).unwrap()
}

fn verdict(environment: &TestEnvironment, folder: &str, file: &str, flags: &[&str]) -> Value {
    let path = shipped(&format!("tests/corpus/dw/{folder}/{file}"));
    environment.dw(["validate", "--format", "json", path.to_str().unwrap()].iter().chain(flags)).json()
}

#[test]
fn each_mistake_is_reported_once_at_its_line() {
    let environment = TestEnvironment::new();
    let mut missed = Vec::new();
    for (file, expected) in expectations("invalid") {
        let verdict = verdict(&environment, "invalid", &file, &[]);
        let diagnostics = verdict["diagnostics"].as_array().unwrap();
        let word = expected["word"].as_str().unwrap().to_lowercase();
        let is_expected = |found: &Value| {
            let says = |part: &str| found[part].as_str().is_some_and(|text| text.to_lowercase().contains(&word));
            found["severity"] == expected["severity"]
                && (found["line"] == expected["line"]
                    || expected["alsoLines"].as_array().unwrap().contains(&found["line"]))
                && ["message", "label", "help"].into_iter().any(says)
        };
        let errors = diagnostics.iter().filter(|found| found["severity"] == "error").count();
        let is_error = expected["severity"] == "error";
        if !diagnostics.iter().any(is_expected) || errors != usize::from(is_error) || verdict["valid"] == is_error {
            missed.push(format!("{file}: {verdict:#}"));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn no_valid_file_gets_an_error_with_or_without_its_arguments() {
    let environment = TestEnvironment::new();
    for (file, expected) in expectations("valid") {
        for flags in [&[][..], &["--args-json", &expected["args"].to_string()]] {
            let verdict = verdict(&environment, "valid", &file, flags);
            assert_eq!(verdict["valid"], true, "{file}: {verdict:#}");
        }
    }
}
