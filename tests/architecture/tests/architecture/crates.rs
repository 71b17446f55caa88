//! Which crates each crate links, directly or not, according to `cargo metadata`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use cargo_metadata::{DependencyKind, Metadata, MetadataCommand, Package};

use crate::get_workspace_root;

const FRONTENDS: [&str; 5] = ["dw-syntax", "dw-declarative", "dw-typescript", "dw-warble", "dw-driver"];

static METADATA: LazyLock<Metadata> = LazyLock::new(|| {
    let options = ["--locked", "--filter-platform", "host-tuple"].map(str::to_owned);
    MetadataCommand::new().current_dir(get_workspace_root()).other_options(options).exec().unwrap()
});

fn find_package(name: &str) -> &'static Package {
    METADATA.packages.iter().find(|package| package.name == name).unwrap_or_else(|| panic!("no crate is named {name}"))
}

/// The transitive dependencies of the crate `name`, without development and build dependencies.
fn list_linked_crates(name: &str) -> BTreeSet<&'static str> {
    let resolve = METADATA.resolve.as_ref().unwrap();
    let (mut linked, mut pending) = (BTreeSet::new(), vec![&find_package(name).id]);
    while let Some(id) = pending.pop() {
        let dependencies = resolve[id].deps.iter();
        let normal = dependencies.filter(|it| it.dep_kinds.iter().any(|info| info.kind == DependencyKind::Normal));
        pending.extend(normal.map(|dependency| &dependency.pkg).filter(|id| linked.insert(*id)));
    }
    linked.into_iter().map(|id| METADATA[id].name.as_str()).collect()
}

#[track_caller]
fn assert_links_none_of(name: &str, forbidden: &[&str]) {
    let linked = list_linked_crates(name);
    // Looking each name up fails the test if a crate is renamed, instead of making the rule vacuous.
    let violations: Vec<_> = forbidden.iter().filter(|it| linked.contains(find_package(it).name.as_str())).collect();
    assert!(violations.is_empty(), "{name} links {violations:?}");
}

#[test]
fn each_crate_links_exactly_the_workspace_crates_of_its_layer() {
    let executor = "agent git ir journal planner";
    let expected = [
        ("ir", ""),
        ("syntax", "ir"),
        ("declarative", "ir syntax"),
        ("typescript", "declarative ir syntax"),
        ("warble", "ir syntax"),
        ("planner", "ir"),
        ("driver", "declarative ir planner syntax typescript warble"),
        ("agent", "ir"),
        ("codex", "agent ir"),
        ("git", "ir"),
        ("quickjs", "agent ir"),
        ("journal", "agent git ir planner"),
        ("executor", executor),
        ("warble-backend", &format!("{executor} codex executor")),
    ];
    for (name, dependencies) in expected {
        let linked = list_linked_crates(&format!("dw-{name}"));
        let actual: BTreeSet<_> = linked.iter().filter_map(|name| name.strip_prefix("dw-")).collect();
        assert_eq!(actual, dependencies.split_whitespace().collect(), "the dependencies of dw-{name}");
    }
}

#[test]
fn the_executor_links_no_parser_script_engine_codex_or_warble() {
    assert_links_none_of("dw-executor", &FRONTENDS);
    let backends = ["swc_common", "rquickjs", "dw-quickjs", "dw-codex", "warble", "dw-warble-backend"];
    assert_links_none_of("dw-executor", &backends);
}

#[test]
fn the_script_engine_links_no_frontend() {
    assert_links_none_of("dw-quickjs", &FRONTENDS);
    assert_links_none_of("dw-quickjs", &["swc_common"]);
}

#[test]
fn the_compiler_links_no_runtime() {
    for name in ["dw-ir", "dw-planner", "dw-driver"] {
        assert_links_none_of(name, &["tokio", "gix", "rquickjs"]);
    }
}

#[test]
fn the_runner_links_nothing_of_the_command_line() {
    assert_links_none_of("dw-runner", &["cli", "miette", "askama"]);
    assert!(list_linked_crates("cli").is_superset(&["dw-runner", "dw-executor", "rquickjs", "swc_common"].into()));
}
