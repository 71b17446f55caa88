//! Tests that Node.js resolves workspace packages to the worktree after a real install in the checkout.

use super::Provisioner;

/// `app` depends on `library`, which has an executable. `$range` is the version range of that dependency.
const CREATE_PACKAGES: &str = r#"echo node_modules > .gitignore; mkdir -p packages/app packages/library
    echo '{"name": "library", "version": "1.0.0", "bin": {"show": "show.js"}}' > packages/library/package.json
    echo 'module.exports = "checkout"' > packages/library/index.js
    printf '#!/usr/bin/env node\nconsole.log(require("./index.js"))\n' > packages/library/show.js; chmod +x packages/library/show.js
    cat > packages/app/package.json <<END
{"name": "app", "dependencies": {"library": "$range"}, "scripts": {"test": "show && node -p 'require(\"library\")'"}}
END"#;

fn assert_worktree_code_runs(provisioner: &Provisioner, test_command: &str) {
    let mut checkout = provisioner.check_out("first", None);
    provisioner.assert_unchanged(&mut checkout);
    let checkout = provisioner.check_out("second", Some(checkout));
    let root = provisioner.project.root.display();
    let script = format!(
        "grep -rlF -e '{root}' -e tasks/first node_modules packages || true
        echo 'module.exports = \"worktree\"' > packages/library/index.js; cd packages/app; {test_command}"
    );
    assert_eq!(provisioner.run_in(&checkout, &script), "worktree\nworktree");
}

#[test]
fn npm_workspace_links_resolve_to_the_worktree() {
    let install = r#"echo '{"workspaces": ["packages/*"]}' > package.json; npm install --offline --no-audit --silent"#;
    let provisioner = Provisioner::new(&format!("range='*'; {CREATE_PACKAGES}\n{install}"), "");
    assert_worktree_code_runs(&provisioner, "npm test --offline --silent");
}

#[test]
#[ignore = "needs pnpm"]
fn pnpm_shims_and_state_files_resolve_to_the_worktree() {
    let install = r"echo '{}' > package.json; printf 'packages: [packages/*]\nverifyDepsBeforeRun: error\n' > pnpm-workspace.yaml
        pnpm install --offline --silent";
    let provisioner = Provisioner::new(&format!("range='workspace:*'; {CREATE_PACKAGES}\n{install}"), "");
    assert_worktree_code_runs(&provisioner, "pnpm --silent test");
}
