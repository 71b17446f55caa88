use dw_git::hash_checkout_status;

use crate::fixture::{Project, run_shell};

#[test]
fn the_status_hash_changes_with_the_files() {
    let project = Project::new("echo out > .gitignore");
    let hash_status = || hash_checkout_status(&project.root, &[project.root.join("flow.yaml")]).unwrap();
    let mut hashes = vec![hash_status()];
    project.run_shell("touch README.md out flow.yaml; git status; git commit -q --allow-empty -m nothing");
    assert_eq!(hash_status(), hashes[0]);
    for script in ["echo x >> README.md", "echo x >> README.md", "git commit -qam edit", "touch new", "rm README.md"] {
        project.run_shell(script);
        assert!(!hashes.contains(&hash_status()), "{script}");
        hashes.push(hash_status());
    }
    assert_eq!(hash_checkout_status(project.home.path(), &[]), None);
    run_shell(project.home.path(), "git init -q unborn");
    assert!(hash_checkout_status(&project.home.path().join("unborn"), &[]).is_some());
}
