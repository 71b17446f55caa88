use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use dw_git::snapshot::SnapshotStore;
use dw_git::{
    Baseline, Candidate, Checkout, CheckoutMonitor, Integration, Repository, Result, Revision, Verified, Workspace,
    WorktreeName,
};
use dw_ir::{Failure, FailureKind, Glob, GlobKind, Ownership, Span, Template};
use tempfile::TempDir;

/// Runs a shell script that must succeed, and returns its standard output without trailing whitespace.
pub fn run_shell(directory: &Path, script: &str) -> String {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(directory)
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("LC_ALL", "C")])
        // A commit would otherwise start `git maintenance` in the background.
        .envs([("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "maintenance.auto"), ("GIT_CONFIG_VALUE_0", "false")])
        .envs([("GIT_AUTHOR_NAME", "User"), ("GIT_AUTHOR_EMAIL", "user@example.com")])
        .envs([("GIT_COMMITTER_NAME", "User"), ("GIT_COMMITTER_EMAIL", "user@example.com")])
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

pub fn create_ownership(glob: &str) -> Ownership {
    Ownership::new(&[Glob::parse_unrendered(&Template::literal(glob, Span::default()), GlobKind::Ownership).unwrap()])
        .unwrap()
}

#[track_caller]
pub fn assert_recoverable_error<T>(result: Result<T>, expected_fragments: &[&str]) {
    assert_failure(result, FailureKind::Failed, expected_fragments);
}

#[track_caller]
pub fn assert_fatal_error<T>(result: Result<T>, expected_fragments: &[&str]) {
    assert_failure(result, FailureKind::Fatal, expected_fragments);
}

#[track_caller]
fn assert_failure<T>(result: Result<T>, expected_kind: FailureKind, expected_fragments: &[&str]) {
    let Err(error) = result else { panic!("expected an error that contains {expected_fragments:?}") };
    let Failure { kind, message, .. } = error.into();
    assert_eq!(kind, expected_kind, "{message}");
    assert!(
        expected_fragments.iter().all(|fragment| message.contains(fragment)),
        "expected {expected_fragments:?} in: {message}"
    );
}

pub struct Project {
    pub home: TempDir,
    pub root: PathBuf,
}

impl Project {
    /// A repository with one commit: `README.md` and the files that `script` creates.
    pub fn new(script: &str) -> Self {
        Self::with_format("", script)
    }

    pub fn with_format(flags: &str, script: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let init_script = format!("git init -q -b main {flags} repo; cd repo; echo hello > README.md");
        run_shell(home.path(), &format!("{init_script}\n{script}\ngit add -A; git commit -qm first"));
        Self { root: home.path().canonicalize().unwrap().join("repo"), home }
    }

    pub fn run_shell(&self, script: &str) -> String {
        run_shell(&self.root, script)
    }

    pub fn create_monitor(&self) -> Result<CheckoutMonitor> {
        CheckoutMonitor::new(Repository::discover(&self.root)?, &[self.root.join("flow.yaml")])
    }

    pub fn create_baseline(&self) -> Result<Baseline> {
        self.create_monitor()?.create_baseline(&self.home.path().join("worktrees"))
    }

    /// `flow.yaml` and the directory `state` are exempt.
    pub fn open_store(&self) -> SnapshotStore {
        let exempt_paths = ["flow.yaml", "state"].map(|name| self.root.join(name));
        SnapshotStore::open(&self.root, &self.home.path().join("store"), &exempt_paths).unwrap()
    }

    pub fn start_run(&self) -> Run {
        let (repository, base) = (Repository::discover(&self.root).unwrap(), self.create_baseline().unwrap().base);
        let workspace = Workspace::new(repository, "run", &self.home.path().join("worktrees"), base).unwrap();
        let integration = Integration::new(base);
        workspace.require_integration_branch(&integration).unwrap();
        Run { workspace, integration, current_calls: HashSet::new(), base }
    }

    pub fn assert_repository_valid(&self) {
        assert_eq!(self.run_shell("git fsck --strict --no-dangling 2>&1; git status --porcelain"), "");
    }
}

pub struct Run {
    pub workspace: Workspace,
    pub integration: Integration,
    pub current_calls: HashSet<String>,
    pub base: Revision,
}

impl Run {
    /// Resets the worktree of `workspace_key` to `head`, or creates it.
    pub fn check_out_task(&self, workspace_key: &str, head: Revision) -> Checkout {
        let name = WorktreeName::task(workspace_key);
        self.workspace.check_out(&name, head, head.tree, self.workspace.open_worktree(&name).unwrap()).unwrap()
    }

    pub fn capture_candidate(&self, script: &str, glob: &str) -> Result<Candidate> {
        let mut checkout = self.check_out_task("unit", self.base);
        run_shell(checkout.path(), script);
        Candidate::capture(&mut checkout, self.base, &create_ownership(glob))
    }

    /// Commits the edits of `script` to the task branch. `workspace_key` is also the call id.
    pub fn write_change(&self, workspace_key: &str, head: Revision, script: &str) -> Verified {
        let mut checkout = self.check_out_task(workspace_key, head);
        run_shell(checkout.path(), script);
        let change = Candidate::capture(&mut checkout, head, &create_ownership("**"))
            .unwrap()
            .commit(&mut checkout, workspace_key, workspace_key)
            .unwrap();
        checkout.reset_head(self.workspace.apply_change(&self.integration, &change, head).unwrap()).unwrap();
        change
    }

    pub fn integrate_change(&mut self, change: &Verified) -> Result<()> {
        let update = self.workspace.prepare_integration(&self.integration, change, &self.current_calls)?;
        self.workspace.publish_update(&self.integration, &update)?;
        self.integration.apply(update);
        self.current_calls.insert(change.call_id().to_owned());
        Ok(())
    }

    pub fn write_and_integrate(&mut self, workspace_key: &str, head: Revision, script: &str) -> Result<()> {
        self.integrate_change(&self.write_change(workspace_key, head, script))
    }
}
