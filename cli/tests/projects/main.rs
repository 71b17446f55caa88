//! Real projects with their real test tools, as command phases and as checks.
//!
//! A test that installs packages is ignored, because it needs a registry. `.ci/run` runs those too.

mod project;

use dw_test_support::json;

use crate::project::Project;

const PYTHON_FILES: [&str; 2] = ["src/shop/__init__.py", "tests/test_price.py"];
const JAVASCRIPT_FILES: [&str; 2] = ["packages/prices/index.js", "packages/app/price.test.js"];
const INSTALL_PNPM: &str = "npm install --silent --global --prefix .. pnpm";

#[test]
fn cargo_tests_the_runs_own_sources() {
    let project = Project::install("cargo", "cargo test --quiet --target-dir target");
    project.assert_tests_own_sources("cargo test", ["src/lib.rs", "tests/price.rs"], json!({}));
}

#[test]
#[ignore = "needs Python and PyPI"]
fn pytest_tests_the_runs_own_sources_from_an_active_environment_in_the_checkout() {
    let mut project = Project::install("pytest", "python3 -m venv .venv && .venv/bin/pip install -q pytest -e .");
    project.activation = ". .venv/bin/activate";
    project.assert_tests_own_sources("pytest", PYTHON_FILES, json!({}));
}

#[test]
#[ignore = "needs Python and PyPI"]
fn pytest_tests_the_runs_own_sources_from_an_active_environment_outside_the_checkout() {
    let mut project = Project::install("pytest", "python3 -m venv ../venv && ../venv/bin/pip install -q pytest -e .");
    project.activation = ". ../venv/bin/activate";
    project.assert_tests_own_sources("pytest", PYTHON_FILES, json!({}));
}

#[test]
#[ignore = "needs the npm registry"]
fn vitest_tests_the_runs_own_sources_under_npm_workspaces() {
    Project::install("workspace", "npm install --silent").assert_tests_own_sources(
        "npm test",
        JAVASCRIPT_FILES,
        json!({}),
    );
}

#[test]
#[ignore = "needs the npm registry"]
fn vitest_tests_the_runs_own_sources_under_pnpm() {
    let project = Project::install("workspace", &format!("{INSTALL_PNPM} && ../bin/pnpm install"));
    project.assert_tests_own_sources("pnpm test", JAVASCRIPT_FILES, json!({}));
}

#[test]
#[ignore = "needs the npm registry"]
fn pnpm_installs_in_setup() {
    let project = Project::install("workspace", &format!("{INSTALL_PNPM} && ../bin/pnpm install"));
    project.copy_registry_settings();
    let runtime = json!({ "setup": [{ "run": ["pnpm", "install", "--frozen-lockfile"], "networkAccess": true }] });
    project.assert_tests_own_sources("pnpm test", JAVASCRIPT_FILES, runtime);
}
