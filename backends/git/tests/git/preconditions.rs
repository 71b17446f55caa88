use dw_git::Repository;

use crate::fixture::{Project, assert_fatal_error};

#[test]
fn a_failed_precondition_is_reported_with_its_cause() {
    let cases = [
        ("echo x > new", "`new`"),
        ("echo x >> README.md", "`README.md`"),
        ("rm README.md", "`README.md`"),
        ("chmod +x README.md", "`README.md`"),
        ("echo x > staged; git add staged", "`staged`"),
        ("touch intended; git add -N intended", "`intended`"),
        ("git switch -q --orphan new", "no commit"),
        ("git branch codex-dw", "`codex-dw`"),
        ("git switch -q --detach", "detached"),
        ("git update-ref -d HEAD", "no commit"),
    ];
    for (script, cause) in cases {
        let project = Project::new("");
        project.run_shell(script);
        assert_fatal_error(project.create_baseline(), &[cause]);
    }
    let project = Project::new("");
    assert_fatal_error(Repository::discover(project.home.path()), &["not inside a Git checkout"]);
    assert_fatal_error(
        project.create_monitor().unwrap().create_baseline(&project.root.join(".codex/runs")),
        &["CODEX_HOME"],
    );
}

#[test]
fn a_checkout_is_clean_if_git_status_lists_nothing() {
    let scripts = [
        "mkdir -p out empty/too; echo x > out/a",
        "touch README.md",
        "echo x > flow.yaml",
        "git update-index --assume-unchanged README.md; echo x >> README.md",
        "git sparse-checkout set --sparse-index other",
        "git update-index --split-index",
        "git update-index --index-version 4",
        "touch .git/index.lock",
        "git config filter.crypt.clean cat; git config merge.ours.driver true; git config diff.external true",
    ];
    for script in scripts {
        let project = Project::new("echo out > .gitignore; mkdir src; echo x > src/a");
        project.run_shell(script);
        assert_eq!(
            project.start_run().capture_candidate("echo y >> src/a", "**").unwrap().paths(),
            ["src/a"],
            "{script}"
        );
    }
}

#[test]
fn a_changed_submodule_is_not_clean() {
    let project = Project::new(
        "git init -q ../library; git -C ../library commit -q --allow-empty -m first
         git -c protocol.file.allow=always submodule add -q ../library vendor",
    );
    project.run_shell("echo x > vendor/a");
    assert_fatal_error(project.create_baseline(), &["`vendor`"]);
    project.run_shell("git config submodule.vendor.ignore untracked");
    project.create_baseline().unwrap();
    project.run_shell("cd vendor; git add a; git commit -qm second");
    assert_fatal_error(project.create_baseline(), &["`vendor`"]);
}

#[test]
fn every_repository_format_and_layout_is_supported() {
    let clone = "git commit -q --allow-empty -m second; git config uploadpack.allowFilter true; git clone -q";
    let cases = [
        ("--object-format=sha256", "true".to_owned(), "repo"),
        ("--ref-format=reftable", "true".to_owned(), "repo"),
        ("", "git gc -q".to_owned(), "repo/src"),
        ("", "git worktree add -q ../linked".to_owned(), "linked/src"),
        ("", format!("{clone} --depth 1 \"file://$PWD\" ../shallow"), "shallow"),
        ("", format!("{clone} --filter=blob:none \"file://$PWD\" ../partial"), "partial"),
        ("", "git clone -q --bare . ../bare; git -C ../bare worktree add -q ../linked".to_owned(), "linked"),
    ];
    for (format, script, directory) in cases {
        let mut project = Project::with_format(format, "mkdir src; echo x > src/a");
        project.run_shell(&script);
        project.root = project.home.path().join(directory);
        let mut run = project.start_run();
        run.write_and_integrate("one", run.base, "echo one > src/a").unwrap();
        run.write_and_integrate("two", run.base, "echo two > b").unwrap();
        assert_eq!(project.run_shell("git show codex-dw/run/integration:src/a codex-dw/run/integration:b"), "one\ntwo");
        project.assert_repository_valid();
    }
}

#[test]
fn a_partial_clone_with_missing_blobs_is_rejected() {
    let mut project = Project::new("mkdir src; echo x > src/a; git config uploadpack.allowFilter true");
    project.run_shell("git clone -q --sparse --filter=blob:none \"file://$PWD\" ../partial");
    project.root = project.home.path().join("partial");
    project.run_shell("touch untracked");
    assert_fatal_error(project.create_baseline(), &["partial clone", "`src/a`"]);
    let head = Repository::discover(&project.root).unwrap().resolve_revision("HEAD").unwrap();
    let message = project.open_store().capture_revision(head).unwrap_err().to_string();
    project.run_shell(&format!("unset GIT_NO_LAZY_FETCH; {}", message.rsplit('`').nth(1).unwrap()));
    project.open_store().capture_revision(head).unwrap();
}

#[test]
fn an_explicit_base_is_accepted_wherever_a_refusal_offers_it() {
    for (script, is_on_branch) in [("echo x > new", true), ("git switch -q --detach", false)] {
        let project = Project::new("");
        project.run_shell(script);
        let message = project.create_baseline().unwrap_err().to_string();
        assert!(message.ends_with("`--base HEAD`"), "{message}");
        let (repository, directory) = (Repository::discover(&project.root).unwrap(), project.home.path().join("run"));
        let baseline = repository.create_baseline_at(repository.resolve_revision("HEAD").unwrap(), &directory).unwrap();
        let commit = project.run_shell("git rev-parse HEAD");
        assert_eq!(baseline.base.commit.to_string(), commit);
        assert_eq!(baseline.branch, if is_on_branch { "main" } else { &commit[..12] });

        project.run_shell("git branch codex-dw");
        assert!(!project.create_baseline().unwrap_err().to_string().contains("--base"));
    }
}

#[test]
fn a_revision_resolves_as_in_git_and_is_never_an_option() {
    let project = Project::new("");
    project.run_shell("git tag -am release v1; git branch old; git commit -q --allow-empty -m second");
    let repository = Repository::discover(&project.root).unwrap();
    let first = project.run_shell("git rev-parse HEAD~");
    for text in ["v1", "old", "refs/heads/old", "HEAD~1", "main@{1}", ":/first", &first, &first[..8]] {
        assert_eq!(repository.resolve_revision(text).unwrap().commit.to_string(), first, "{text}");
    }
    let absent = "1".repeat(40);
    for text in ["", "absent", "--all", "-h", "^main", "old..main", "HEAD:README.md", "HEAD^{tree}", "a\0b", &absent] {
        assert_fatal_error(repository.resolve_revision(text), &["does not name a commit"]);
    }
}

#[test]
fn the_files_below_an_exempt_directory_are_clean() {
    let project = Project::new("");
    project.run_shell("mkdir logs; touch logs/run.json");
    let create_baseline = || {
        let repository = Repository::discover(&project.root).unwrap();
        dw_git::CheckoutMonitor::new(repository, &[project.root.join("logs")])?.create_baseline(project.home.path())
    };
    create_baseline().unwrap();
    project.run_shell("touch logs2");
    assert_fatal_error(create_baseline(), &["`logs2`"]);
}

#[test]
fn no_configured_hook_or_driver_runs() {
    let project = Project::new("echo '*.md filter=trap diff=trap' > .gitattributes");
    project.run_shell(r#"
        printf '#!/bin/sh\ntouch "%s"\n' "$PWD/../ran" > ../trap; chmod +x ../trap; mkdir -p .git/hooks
        for hook in post-checkout reference-transaction pre-commit post-index-change; do cp ../trap .git/hooks/$hook; done
        git config core.fsmonitor "$PWD/../trap""#);
    let mut run = project.start_run();
    project.run_shell(r#"for key in filter.trap.smudge filter.trap.clean diff.trap.textconv; do git config $key "$PWD/../trap"; done"#);
    let repository = Repository::discover(&project.root).unwrap();
    run.workspace = dw_git::Workspace::new(repository.clone(), "run", run.workspace.directory(), run.base).unwrap();
    run.write_and_integrate("unit", run.base, "rm README.md").unwrap();
    let patch = repository.diff(run.base.commit, run.integration.head().commit, dw_git::DiffFormat::Patch).unwrap();
    assert!(String::from_utf8(patch).unwrap().contains("-hello"));
    assert!(!project.home.path().join("ran").exists());
}

#[test]
fn a_filtered_file_that_changed_within_one_second_and_kept_its_size_is_not_clean() {
    let project = Project::new(
        "git config filter.upper.clean 'tr a-z A-Z'; echo 'data filter=upper' > .gitattributes
         echo one > data; touch -d 2001-01-01T00:00:00.25 data",
    );
    project.create_baseline().unwrap();
    project.run_shell("echo two > data; touch -d 2001-01-01T00:00:00.75 data");
    assert_fatal_error(project.create_baseline(), &["`data`"]);
}
