//! Lowering, and its agreement with the editor schema.

mod editor;
mod lowering;
mod recovery;
mod spans;

use dw_ir::{Diagnostic, FileId, Workflow};
use proptest::test_runner::{Config, RngSeed};

const EVERY_FIELD: &str = include_str!("every-field.yaml");

fn create_seeded_config(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Config::default() }
}

fn lower(text: &str) -> (Option<Workflow>, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let value = dw_syntax::parse_yaml(text, FileId::default(), &mut diagnostics);
    (value.and_then(|value| dw_declarative::lower_document(&value, text, &mut diagnostics)), diagnostics)
}

#[track_caller]
fn lower_valid(text: &str) -> Workflow {
    let (workflow, diagnostics) = lower(text);
    assert_eq!(diagnostics, [], "{text}");
    workflow.unwrap()
}
