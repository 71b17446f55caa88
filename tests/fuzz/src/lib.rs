//! Coverage-guided fuzzing of everything that reads text. A target panics if an input breaks one of its invariants.

mod graft;
mod journal;
mod protocol;
mod schema;
mod seeds;
mod text;
mod tree;
mod warble;
mod workflow;

use std::path::PathBuf;
use std::{env, fs};

use dw_ir::{Diagnostic, Sources};

use crate::graft::{Grafter, MutateBytes};

struct Target {
    name: &'static str,
    check: fn(&str),
    seeds: fn() -> Vec<String>,
    /// Its inputs get nowhere unless they are JSON or YAML, so most edits are made to the parsed value.
    is_structured: bool,
}

const TARGETS: [Target; 15] = [
    Target { name: "selector", check: text::selector, seeds: seeds::selectors, is_structured: false },
    Target { name: "template", check: text::template, seeds: seeds::templates, is_structured: false },
    Target { name: "glob", check: text::glob, seeds: seeds::globs, is_structured: false },
    Target { name: "yaml", check: tree::yaml, seeds: seeds::workflows, is_structured: false },
    Target { name: "json", check: tree::json, seeds: seeds::schemas, is_structured: false },
    Target { name: "scalar", check: workflow::scalar, seeds: seeds::scalars, is_structured: false },
    Target { name: "workflow", check: workflow::declarative, seeds: seeds::workflows, is_structured: true },
    Target { name: "typescript", check: workflow::typescript, seeds: seeds::coordinators, is_structured: false },
    Target { name: "modules", check: workflow::modules, seeds: seeds::module_graphs, is_structured: false },
    Target { name: "schema", check: schema::check, seeds: seeds::schemas, is_structured: true },
    Target { name: "warble", check: warble::check, seeds: seeds::profiles, is_structured: true },
    Target { name: "journal", check: journal::check, seeds: seeds::journals, is_structured: true },
    Target { name: "exec", check: protocol::exec, seeds: seeds::exec_turns, is_structured: true },
    Target { name: "app-server", check: protocol::app_server, seeds: seeds::app_server_turns, is_structured: true },
    Target { name: "stderr", check: protocol::stderr, seeds: seeds::logs, is_structured: false },
];

pub struct Fuzzer {
    check: fn(&str),
    grafter: Option<Grafter>,
}

impl Fuzzer {
    /// Chooses the target, and puts its seeds in the corpus.
    pub fn from_environment() -> Self {
        let name = env::var("DW_FUZZ_TARGET").unwrap();
        let Some(target) = TARGETS.iter().find(|target| target.name == name) else {
            panic!("the targets are {}", TARGETS.map(|target| target.name).join(", "));
        };
        let (corpus, seeds) = (PathBuf::from(env::var_os("DW_FUZZ_CORPUS").unwrap()), (target.seeds)());
        fs::create_dir_all(&corpus).unwrap();
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
        }
        Self { check: target.check, grafter: target.is_structured.then(|| Grafter::new(&seeds)) }
    }

    pub fn check(&self, input: &[u8]) {
        (self.check)(&String::from_utf8_lossy(input));
    }

    /// Edits the first `size` bytes of `buffer`, and returns their new length.
    pub fn mutate(&self, buffer: &mut [u8], size: usize, limit: usize, seed: u32, bytes: MutateBytes) -> usize {
        let grafted = self.grafter.as_ref().and_then(|grafter| grafter.edit(&buffer[..size], seed, bytes));
        let Some(text) = grafted.filter(|text| text.len() <= limit) else { return bytes(buffer, size, limit) };
        buffer[..text.len()].copy_from_slice(text.as_bytes());
        text.len()
    }
}

/// Every place that a diagnostic points at can be cut out of its file.
#[track_caller]
fn assert_placed(diagnostics: &[Diagnostic], sources: &Sources) {
    for diagnostic in diagnostics {
        for span in diagnostic.related.iter().map(|(span, _)| span).chain([&diagnostic.span]) {
            assert!(sources.get(span.file).text.get(span.range()).is_some(), "{diagnostic:?}");
        }
    }
}

fn source(text: &str) -> Sources {
    let mut sources = Sources::default();
    sources.add("input", text);
    sources
}

#[test]
fn every_target_has_seeds_and_holds_for_them() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{}", target.name);
        seeds.iter().for_each(|seed| (target.check)(seed));
    }
}
