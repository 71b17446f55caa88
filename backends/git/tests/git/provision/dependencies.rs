//! Tests which ignored files a worktree gets, and its environment variables.

use std::collections::BTreeMap;

use dw_git::{Marker, WorktreeName};

use super::Provisioner;

const LIST_FILES: &str = "find . -name .git -prune -o ! -type d -print | cut -c3- | sort | xargs";
const TRACKED_FILES: &str = r"printf 'node_modules\n/build\n.env*\n' > .gitignore; mkdir -p app; echo x > app/main";
const IGNORED_FILES: &str = "mkdir -p node_modules/a app/node_modules build/deep/node_modules venv
    touch node_modules/a/index app/node_modules/b build/output build/deep/data build/deep/node_modules/c .env .env.prod
    echo '*' > venv/.gitignore; touch venv/pyvenv.cfg notes";

#[test]
fn dependencies_are_copied_unless_there_is_setup() {
    let mut provisioner = Provisioner::new(TRACKED_FILES, IGNORED_FILES);
    let mut checkout = provisioner.check_out("first", None);
    assert_eq!(
        provisioner.run_in(&checkout, LIST_FILES),
        ".gitignore README.md app/main app/node_modules/b node_modules/a/index venv/.gitignore venv/pyvenv.cfg"
    );
    provisioner.assert_unchanged(&mut checkout);
    provisioner.source.has_setup = true;
    checkout.provision(&provisioner.source).unwrap();
    assert_eq!(provisioner.run_in(&checkout, LIST_FILES), ".gitignore README.md app/main");
}

#[test]
fn worktreeinclude_selects_only_ignored_files() {
    let mut provisioner = Provisioner::new(TRACKED_FILES, IGNORED_FILES);
    provisioner.source.has_setup = true;
    let cases = [
        ("", ""),
        (r"# comment\n.env*\n!.env.prod\nnotes\nREADME.md", ".env"),
        ("build/deep/data", "build/deep/data"),
        ("build/*/d*", "build/deep/data"),
        ("data", "build/deep/data"),
        ("**/deep/", "build/deep/data build/deep/node_modules/c"),
        ("/node_modules", "node_modules/a/index"),
        ("app/", "app/node_modules/b"),
    ];
    let mut reusable = None;
    for (patterns, expected) in cases {
        provisioner.project.run_shell(&format!("printf '{patterns}' > .worktreeinclude; echo edited > README.md"));
        let mut checkout = provisioner.check_out(patterns, reusable.take());
        assert_eq!(provisioner.run_in(&checkout, "git ls-files --others | xargs"), expected, "{patterns}");
        provisioner.assert_unchanged(&mut checkout);
        reusable = Some(checkout);
    }
}

#[test]
fn copies_are_not_changes_whatever_the_ignore_rules_are() {
    let provisioner = Provisioner::new(
        "echo node_modules > .gitignore; mkdir .codex 'a [b]'; echo tracked | tee .codex/tracked > 'a [b]/main'",
        "mkdir -p node_modules 'a [b]/venv' ../project/.codex; touch node_modules/a 'a [b]/venv/pyvenv.cfg'
        echo venv > 'a [b]/.gitignore'; cd ../project; echo project | tee .codex/config.toml .codex/tracked > AGENTS.override.md",
    );
    let mut checkout = provisioner.check_out("unit", None);
    let script = "cat .codex/* AGENTS.override.md node_modules/a a*/venv/pyvenv.cfg | xargs";
    assert_eq!(provisioner.run_in(&checkout, script), "project tracked project");
    provisioner.assert_unchanged(&mut checkout);
    let expected_tree = provisioner.run_in(&checkout, "rm .gitignore; git add -A; git write-tree");
    assert_eq!(provisioner.run_in(&checkout, "git status --porcelain"), "D  .gitignore");
    assert_eq!(checkout.snapshot_tree().unwrap().to_string(), expected_tree);
    let script = "git init -q ../other; cd ../other; touch node_modules; git status --porcelain";
    assert_eq!(provisioner.run_in(&checkout, script), "?? node_modules");
}

#[test]
fn copies_keep_modes_and_mtimes_and_share_no_inode() {
    let provisioner = Provisioner::new(
        TRACKED_FILES,
        "mkdir -p node_modules/.bin ../sibling; cd node_modules; echo original > a; chmod 750 a; touch -t 200101010000 a
        echo sibling > ../../sibling/file; ln -s ../app relative; ln -s \"${PWD%/*}/app\" absolute; ln -s ../../sibling escaping
        root=${PWD%/*}; echo \"$root:$root/x $root-old /old$root\" > .bin/tool; mkfifo pipe",
    );
    let checkout = provisioner.check_out("unit", None);
    let root = provisioner.project.root.display();
    let script = "cd node_modules; find a -perm 750 ! -newermt 2002-01-01 -links 1; readlink relative absolute
        cat escaping/file .bin/tool; echo patched > a";
    assert_eq!(
        provisioner.run_in(&checkout, script),
        format!("a\n../app\nWORKTREE/app\nsibling\nWORKTREE:WORKTREE/x {root}-old /old{root}")
    );
    assert_eq!(provisioner.project.run_shell("cat node_modules/a"), "original");
}

#[test]
fn recycling_repairs_copies_and_keeps_the_unchanged_ones() {
    let provisioner = Provisioner::new(
        TRACKED_FILES,
        "mkdir -p node_modules/.bin; echo a > node_modules/a; echo b > node_modules/b; echo $PWD > node_modules/.bin/tool",
    );
    let checkout = provisioner.check_out("first", None);
    let show_identity = "node -p 'fs.statSync(`node_modules/a`, { bigint: true }).ctimeNs'";
    let identity = provisioner.run_in(&checkout, show_identity);
    provisioner.run_in(&checkout, "echo patched > node_modules/b; touch node_modules/extra .env");
    let mut checkout = provisioner.check_out("second", Some(checkout));
    assert_eq!(provisioner.run_in(&checkout, show_identity), identity);
    let script = "git ls-files --others | xargs; cat node_modules/b node_modules/.bin/tool";
    assert_eq!(
        provisioner.run_in(&checkout, script),
        "node_modules/.bin/tool node_modules/a node_modules/b\nb\nWORKTREE"
    );
    provisioner.assert_unchanged(&mut checkout);
}

#[test]
fn provisioning_again_keeps_what_setup_wrote() {
    let provisioner = Provisioner::new(TRACKED_FILES, IGNORED_FILES);
    let checkout = provisioner.check_out("unit", None);
    provisioner.run_in(&checkout, "echo setup > node_modules/a/index");
    checkout.write_marker(Marker::Setup, "").unwrap();
    let checkout = provisioner.check_out("unit", Some(checkout));
    assert_eq!(provisioner.run_in(&checkout, "cat node_modules/a/index"), "setup");
}

#[test]
fn a_tracked_file_replaces_a_provisioned_one() {
    let provisioner = Provisioner::new(TRACKED_FILES, IGNORED_FILES);
    let checkout = provisioner.check_out("unit", None);
    let run = &provisioner.run;
    // A candidate omits a new file that its parent ignores, so the rule is removed first.
    let mut head = run.base;
    for (key, script) in
        [("unignore", "rm .gitignore"), ("add", "mkdir -p node_modules/a; echo tracked > node_modules/a/index")]
    {
        let change = run.write_change(key, head, script);
        head = run.workspace.apply_change(&run.integration, &change, head).unwrap();
    }
    let mut checkout = run.workspace.check_out(&WorktreeName::task("next"), head, head.tree, Some(checkout)).unwrap();
    checkout.provision(&provisioner.source).unwrap();
    assert_eq!(provisioner.run_in(&checkout, "git status --porcelain; cat node_modules/a/index"), "tracked");
    assert_eq!(checkout.snapshot_tree().unwrap(), head.tree);
}

#[test]
fn a_snapshot_worktree_is_provisioned_inside_and_outside_git() {
    for script in ["true", "rm -rf .git"] {
        let provisioner = Provisioner::new(
            TRACKED_FILES,
            "mkdir -p node_modules new/node_modules; touch node_modules/a new/b new/node_modules/c",
        );
        provisioner.project.run_shell(script);
        let mut checkout = provisioner.check_out_snapshot();
        assert_eq!(
            provisioner.run_in(&checkout, LIST_FILES),
            ".gitignore README.md app/main new/b new/node_modules/c node_modules/a"
        );
        assert_eq!(checkout.snapshot_tree().unwrap(), checkout.head().tree);
    }
}

#[test]
fn variables_that_point_into_the_checkout_are_relocated() {
    let mut provisioner =
        Provisioner::new(TRACKED_FILES, &format!("{IGNORED_FILES}; mkdir venv/bin; ln -s repo ../alias"));
    let root = provisioner.project.root.display().to_string();
    let environment: BTreeMap<_, _> = [
        ("PATH", format!("{root}/venv/bin:/usr/bin:{root}/node_modules/.bin:{root}-old/bin:relative")),
        ("VIRTUAL_ENV", format!("{root}/venv")),
        ("NODE_PATH", format!("{root}/../alias/app")),
        ("PYTHONPATH", "/opt/library".to_owned()),
        ("CARGO_TARGET_DIR", "/var/cache/target".to_owned()),
        ("NOTES", root.clone()),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    for (has_setup, environment_root) in [(false, "WORKTREE"), (true, &root)] {
        provisioner.source.has_setup = has_setup;
        let checkout = provisioner.check_out(&has_setup.to_string(), None);
        let mut variables = environment.clone();
        variables.extend(checkout.build_variables_from(&provisioner.source, &environment).unwrap());
        variables.remove("GIT_CONFIG_PARAMETERS");
        let values: Vec<_> =
            variables.values().map(|value| value.replace(checkout.path().to_str().unwrap(), "WORKTREE")).collect();
        let search_path =
            format!("{environment_root}/venv/bin:/usr/bin:WORKTREE/node_modules/.bin:{root}-old/bin:relative");
        let virtual_environment = format!("{environment_root}/venv");
        assert_eq!(
            values,
            ["WORKTREE/.codex-dw-target", "WORKTREE/app", &root, &search_path, "/opt/library", &virtual_environment]
        );
    }
}

#[test]
fn inherited_git_parameters_are_not_returned() {
    let mut provisioner = Provisioner::new(TRACKED_FILES, IGNORED_FILES);
    provisioner.environment.insert("GIT_CONFIG_PARAMETERS".to_owned(), "'http.extraheader'='hunter2'".to_owned());
    let checkout = provisioner.check_out("unit", None);
    let parameters = provisioner.run_in(&checkout, "printenv GIT_CONFIG_PARAMETERS");
    assert!(parameters.starts_with("'includeIf.") && !parameters.contains("hunter2"), "{parameters}");
}

#[test]
fn the_private_cargo_directory_is_not_a_change_and_does_not_reach_checks() {
    let mut provisioner = Provisioner::new("touch Cargo.toml", "");
    provisioner.environment.insert("CARGO_TARGET_DIR".to_owned(), "../shared".to_owned());
    let mut checkout = provisioner.check_out("unit", None);
    provisioner.run_in(&checkout, "mkdir $CARGO_TARGET_DIR; touch $CARGO_TARGET_DIR/artifact");
    provisioner.assert_unchanged(&mut checkout);
    assert_eq!(checkout.restore_ignored_files(&provisioner.source).unwrap(), [".codex-dw-target"]);
}
