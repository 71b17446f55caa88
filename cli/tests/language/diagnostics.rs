//! A snapshot for each file in `tests/diagnostics`, which is named `CODE.yaml` or `CODE--variant.yaml`.
//!
//! A first line `# flags: …` adds flags to `validate`, and `# command: plan …` runs another command on the file. JSON has
//! no comments, so its line is in a `.flags` file beside it.

use std::fs;
use std::path::{Path, PathBuf};

use dw_test_support::TestEnvironment;

use crate::{files_under, shipped};

/// Files in subdirectories are what the cases import or name.
fn cases() -> Vec<PathBuf> {
    let directory = shipped("tests/diagnostics");
    let mut files = files_under(&directory, &["yaml", "json", "ts"]);
    files.retain(|file| file.parent() == Some(&directory));
    files
}

fn name_of(case: &Path) -> &str {
    case.file_stem().unwrap().to_str().unwrap()
}

fn code_of(case: &Path) -> &str {
    name_of(case).split("--").next().unwrap()
}

fn command_of(case: &Path) -> Vec<String> {
    let bytes = fs::read(case.with_extension("flags")).or_else(|_| fs::read(case)).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    let directive = text.lines().next().unwrap_or_default().trim_start_matches(['#', '/', ' ']);
    let line = match directive.split_once(": ") {
        Some(("flags", flags)) => format!("validate {flags}"),
        Some(("command", command)) => command.to_owned(),
        _ => "validate".to_owned(),
    };
    line.split_whitespace().chain(case.file_name().unwrap().to_str()).map(str::to_owned).collect()
}

#[test]
fn each_case_is_reported_as_its_snapshot_shows() {
    let (environment, directory) = (TestEnvironment::new(), shipped("tests/diagnostics"));
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(&directory);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let mut astray = Vec::new();
    for case in cases() {
        let outcome = environment.run(environment.command("codex-dw", command_of(&case)).current_dir(&directory));
        let code = code_of(&case);
        if !outcome.stderr.contains(&format!("[{code}]")) && !outcome.stdout.contains(&format!("\"code\": \"{code}\""))
        {
            astray.push(format!("{} does not give `{code}`:\n{}", name_of(&case), outcome.stderr));
        }
        let shown = outcome.stderr.replace(&format!("{}/", directory.display()), "");
        settings.bind(|| insta::assert_snapshot!(name_of(&case), shown));
    }
    assert!(astray.is_empty(), "{}", astray.join("\n"));
}

#[test]
fn each_code_has_a_case_and_an_explanation() {
    let (environment, cases) = (TestEnvironment::new(), cases());
    let listing = environment.dw(["explain"]).succeeds().stdout;
    let codes: Vec<_> = listing.lines().map(|line| line.split_once("  ").unwrap()).collect();
    assert!(codes.is_sorted_by(|(left, _), (right, _)| left < right), "a code is declared twice:\n{listing}");
    // It takes a stored run to show this one, so its snapshot is among the tests of `plan`.
    let shown = |code: &str| code == "unsupported-transport" || cases.iter().any(|case| code_of(case) == code);
    let untested: Vec<_> = codes.iter().map(|(code, _)| *code).filter(|code| !shown(code)).collect();
    assert!(untested.is_empty(), "no file in tests/diagnostics shows {untested:?}");
    for code in cases.iter().filter(|case| !name_of(case).contains("--")).map(|case| code_of(case)) {
        environment.dw(["explain", code]).succeeds();
    }
}
