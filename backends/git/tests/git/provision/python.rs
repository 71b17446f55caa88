//! Tests that Python imports the worktree's code although the environment has an editable install of the checkout.

use super::Provisioner;

const SETUPTOOLS: &str = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'";
const HATCHLING: &str = "[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'";
const UV_BUILD: &str = "[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'";
const PIP_INSTALL: &str =
    "python3 -m venv --without-pip $environment; python3 -m pip --python $environment install -q --no-compile -e .";
const UV_INSTALL: &str = "uv venv -q --no-managed-python $environment; uv pip install -q --python $environment -e .";

/// Covers a copied environment, an environment in the checkout that is not copied, and one outside the checkout.
fn assert_worktree_is_imported(build_system: &str, package: &str, install_script: &str) {
    let tracked_script = format!(
        "printf '.venv\\n*.egg-info\\n__pycache__\\n' > .gitignore; mkdir -p {package}; touch {package}/deleted.py
        echo 'def main(): print(\"checkout\")' > {package}/__init__.py
        cat > pyproject.toml <<END\n[project]\nname = 'demo'\nversion = '1'\nscripts.demo = 'demo:main'\n{build_system}\nEND"
    );
    // Running the entry point compiles the finder to bytecode.
    let create_environment = |path| format!("environment={path}; {install_script}; $environment/bin/demo");
    let install_script = ["$PWD/.venv", "${PWD%/*}/outside"].map(create_environment).join("\n");
    let mut provisioner = Provisioner::new(&tracked_script, &install_script);
    let (root, search_path) = (provisioner.project.root.clone(), provisioner.environment["PATH"].clone());
    let script = format!(
        "echo 'def main(): print(\"worktree\")' > {package}/__init__.py; mv {package}/deleted.py {package}/added.py; cd /
        demo; export PYTHONPATH=tests; demo
        python -c 'import demo.added, importlib.util; print(importlib.util.find_spec(\"demo.deleted\"))'
        python -c 'import os, sys; print(os.path.dirname(os.path.realpath(sys.prefix + \"/pyvenv.cfg\")))'"
    );
    let mut reusable = None;
    for (index, (environment, has_setup)) in
        [(root.join(".venv"), false), (root.join(".venv"), true), (root.with_file_name("outside"), false)]
            .into_iter()
            .enumerate()
    {
        let environment = environment.to_str().unwrap();
        provisioner.source.has_setup = has_setup;
        provisioner.environment.insert("VIRTUAL_ENV".to_owned(), environment.to_owned());
        provisioner.environment.insert("PATH".to_owned(), format!("{environment}/bin:{search_path}"));
        let checkout = provisioner.check_out(&index.to_string(), reusable.take());
        let expected_prefix = if index == 0 { "WORKTREE/.venv" } else { environment };
        assert_eq!(provisioner.run_in(&checkout, &script), format!("worktree\nworktree\nNone\n{expected_prefix}"));
        if !has_setup {
            // The copy is correct without the variables too.
            let root = root.display();
            let script = format!(
                "grep -rlIF '{root}' .venv || true; unset PYTHONPATH; . .venv/bin/activate; cd /; command -v demo; demo"
            );
            assert_eq!(provisioner.run_in(&checkout, &script), "WORKTREE/.venv/bin/demo\nworktree");
        }
        reusable = Some(checkout);
    }
}

#[test]
#[ignore = "needs Python and a package index"]
fn pip_with_a_setuptools_path_file() {
    assert_worktree_is_imported(SETUPTOOLS, "src/demo", PIP_INSTALL);
}

#[test]
#[ignore = "needs Python and a package index"]
fn pip_with_a_setuptools_finder() {
    assert_worktree_is_imported(SETUPTOOLS, "demo", PIP_INSTALL);
}

#[test]
#[ignore = "needs Python, uv and a package index"]
fn uv_with_a_hatchling_path_file() {
    assert_worktree_is_imported(HATCHLING, "src/demo", UV_INSTALL);
}

#[test]
#[ignore = "needs Python, uv and a package index"]
fn uv_with_a_hatchling_finder() {
    assert_worktree_is_imported(
        &format!("{HATCHLING}\n[tool.hatch.build]\ndev-mode-exact = true"),
        "demo",
        &format!("{UV_INSTALL} editables"),
    );
}

#[test]
#[ignore = "needs Python and uv"]
fn uv_with_its_own_build_backend() {
    assert_worktree_is_imported(UV_BUILD, "src/demo", UV_INSTALL);
}

#[test]
#[ignore = "needs Python"]
fn a_command_that_replaces_pythonpath_imports_the_worktree() {
    let tracked_script =
        "echo .venv > .gitignore; touch pyproject.toml; mkdir src tests; echo 'VALUE = 1' > src/demo.py
        echo 'print(\"custom\")' > tests/sitecustomize.py";
    let install_script = r#"for environment in "$PWD/.venv" "${PWD%/*}/it's-é"; do
            python3 -m venv --without-pip "$environment"; packages=$(echo "$environment"/lib/*/site-packages)
            echo "$PWD/src" > "$packages/demo.pth"; touch "$packages/dependency.py"
            printf '#!%s/bin/python\nimport demo, dependency; print(demo.VALUE)\n' "$environment" > "$environment/bin/tool"
            chmod +x "$environment/bin/tool"
        done"#;
    let mut provisioner = Provisioner::new(tracked_script, install_script);
    provisioner.source.has_setup = true;
    let (root, search_path) = (provisioner.project.root.clone(), provisioner.environment["PATH"].clone());
    let checkout = provisioner.check_out("unit", None);
    let script = r#"echo 'VALUE = 2' > src/demo.py; export PYTHONDONTWRITEBYTECODE=1; code='import demo; print(demo.VALUE)'
        PYTHONPATH=tests python -c "$code"; unset PYTHONPATH; tool; python -BIc "$code"
        "$VIRTUAL_ENV/bin/python" -c "$code""#;
    for environment in [root.join(".venv"), root.with_file_name("it's-é")] {
        let environment = environment.to_str().unwrap();
        provisioner.environment.insert("VIRTUAL_ENV".to_owned(), environment.to_owned());
        provisioner.environment.insert("PATH".to_owned(), format!("{environment}/bin:{search_path}"));
        assert_eq!(provisioner.run_in(&checkout, script), "custom\n2\n2\n2\n2", "in {environment}");
    }
}

#[test]
fn only_a_python_project_has_an_overlay() {
    for (file_name, has_overlay) in [("package.json", false), ("pyproject.toml", true)] {
        let mut provisioner =
            Provisioner::new(&format!("touch {file_name}"), "mkdir -p ../outside/bin; touch ../outside/pyvenv.cfg");
        let environment = provisioner.project.root.with_file_name("outside").display().to_string();
        provisioner.environment.insert("VIRTUAL_ENV".to_owned(), environment.clone());
        let mut checkout = provisioner.check_out("unit", None);
        assert_eq!(provisioner.run_in(&checkout, "printenv VIRTUAL_ENV") != environment, has_overlay, "{file_name}");
        provisioner.assert_unchanged(&mut checkout);
    }
}

#[test]
#[ignore = "needs Python"]
fn an_existing_sitecustomize_still_runs() {
    let mut provisioner =
        Provisioner::new("touch pyproject.toml; mkdir tools; echo 'VALUE = 1' > tools/sitecustomize.py", "");
    provisioner.environment.insert("PYTHONPATH".to_owned(), format!("{}/tools", provisioner.project.root.display()));
    let script = "python3 -c 'import sitecustomize as module; print(module.VALUE, module.__file__)' 2>&1";
    assert_eq!(provisioner.run_in(&provisioner.check_out("unit", None), script), "1 WORKTREE/tools/sitecustomize.py");
}

#[test]
#[ignore = "needs Python"]
fn an_entry_point_runs_in_a_worktree_whose_path_is_too_long_for_a_shebang() {
    let install_script = r#"python3 -m venv --without-pip .venv
        printf '#!%s/.venv/bin/python\nimport sys; print(sys.prefix, sys.argv[1])\n' "$PWD" > .venv/bin/tool
        chmod +x .venv/bin/tool"#;
    let mut provisioner = Provisioner::new("echo .venv > .gitignore", install_script);
    let (workspace, directory) =
        (&provisioner.run.workspace, provisioner.project.root.with_file_name("it's long ".repeat(24) + "x"));
    provisioner.run.workspace =
        dw_git::Workspace::new(workspace.repository().clone(), "run", &directory, workspace.base()).unwrap();
    let mut checkout = provisioner.check_out("unit", None);
    assert_eq!(provisioner.run_in(&checkout, ".venv/bin/tool 'a b'"), "WORKTREE/.venv a b");
    provisioner.assert_unchanged(&mut checkout);
}
