//! Provisions worktrees, and runs real tools in them.

mod dependencies;
mod filtered_files;
mod ignored_files;
mod node;
mod python;
mod submodules;

use std::collections::BTreeMap;
use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

use dw_git::provision::ProvisionSource;
use dw_git::{Checkout, CleanMode, WorktreeName};

use crate::fixture::{Project, Run, run_shell};

const NOBODY_ID: u32 = 65534;

struct Provisioner {
    project: Project,
    run: Run,
    source: ProvisionSource,
    /// The environment of the runner.
    environment: BTreeMap<String, String>,
}

impl Provisioner {
    /// Commits the files of `tracked_script`, then runs `install_script` in the checkout.
    fn new(tracked_script: &str, install_script: &str) -> Self {
        let project = Project::new(tracked_script);
        let run = project.start_run();
        project.run_shell(install_script);
        let project_directory = project.root.with_file_name("project");
        let source = ProvisionSource { checkout_root: project.root.clone(), project_directory, has_setup: false };
        Self { project, run, source, environment: [("PATH".to_owned(), env::var("PATH").unwrap())].into() }
    }

    fn check_out(&self, workspace_key: &str, reusable: Option<Checkout>) -> Checkout {
        let (name, base) = (WorktreeName::task(workspace_key), self.run.base);
        let mut checkout = self.run.workspace.check_out(&name, base, base.tree, reusable).unwrap();
        checkout.provision(&self.source).unwrap();
        checkout
    }

    fn check_out_snapshot(&self) -> Checkout {
        let store = self.project.open_store();
        let mut checkout = store.check_out("view", &store.capture_checkout().unwrap(), None, None).unwrap();
        checkout.provision(&self.source).unwrap();
        checkout
    }

    /// Runs `script` with the variables that an agent has. The output shows the worktree's root as `WORKTREE`.
    #[track_caller]
    fn run_in(&self, checkout: &Checkout, script: &str) -> String {
        let overrides = checkout.build_variables_from(&self.source, &self.environment).unwrap();
        let variables = self.environment.iter().chain(&overrides);
        let exports: String =
            variables.map(|(name, value)| format!("export {name}='{}'\n", value.replace('\'', r"'\''"))).collect();
        run_shell(checkout.path(), &(exports + script)).replace(checkout.path().to_str().unwrap(), "WORKTREE")
    }

    /// Asserts that Git, a snapshot of the worktree and `clean` all find no change.
    #[track_caller]
    fn assert_unchanged(&self, checkout: &mut Checkout) {
        assert_eq!(self.run_in(checkout, "git status --porcelain"), "");
        assert_eq!(checkout.snapshot_tree().unwrap(), checkout.head().tree);
        checkout.invalidate_snapshot();
        let report = self.run.workspace.clean(&self.run.integration, CleanMode::Preview).unwrap();
        assert!(!report.has_preserved_work(), "{report:?}");
    }
}

/// If this process is root, which ignores permissions, runs the current test as `nobody` and returns `true`.
fn rerun_without_root() -> bool {
    if !rustix::process::geteuid().is_root() {
        return false;
    }
    // The target directory may be inaccessible to that user.
    let directory = tempfile::tempdir().unwrap();
    let (executable, test_name) = (env::current_exe().unwrap(), std::thread::current().name().unwrap().to_owned());
    run_shell(directory.path(), &format!("cp '{}' tests; chown -R {NOBODY_ID} .", executable.display()));
    let search_path = env::var_os("PATH").unwrap();
    let output = Command::new(directory.path().join("tests"))
        .args(["--exact", "--include-ignored", &test_name])
        .env_clear()
        .envs([("HOME", directory.path().as_os_str()), ("PATH", &search_path)])
        .current_dir(directory.path())
        .uid(NOBODY_ID)
        .gid(NOBODY_ID)
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}");
    true
}
