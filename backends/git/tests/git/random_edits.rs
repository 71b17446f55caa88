//! Applies random edits to a random repository, and compares the snapshots with those of `git write-tree`.

use dw_git::snapshot::ChangedPaths;
use dw_git::{Candidate, ScanMode, WorktreeName};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixture::{Project, create_ownership, run_shell};

/// Prints the path, type, executable bit and checksum of every file.
const LIST_FILES: &str = r"find . -path ./.git -prune -o -type f -perm -100 -exec echo x {} \; -o -type l -exec echo l {} \; -o -print | sort
    find . -path ./.git -prune -o -type f -exec cksum {} + | sort";

/// Uses only 8 names, so that edits collide: a file becomes a directory, or a tracked file becomes ignored.
fn generate_path() -> impl Strategy<Value = String> {
    let name = prop::sample::select(vec!["a", "a.b", "a-", "b.txt", "out", "x.log", "[id]", "é ü"]);
    prop::collection::vec(name, 1..=3).prop_map(|names| format!("'{}'", names.join("/")))
}

fn generate_edit() -> impl Strategy<Value = String> {
    let text = prop::sample::select(vec!["", r"one\n", r"two\n", r"one\r\n", r"a\r\nb\n", r"\000\r\n"]);
    let rule = prop::sample::select(vec!["*.log", "out/", "/a", "!x.log", "a/*", "!b.txt", "**/out/a", "*"]);
    (0..12, generate_path(), generate_path(), text, rule).prop_map(|(choice, path, other, text, rule)| {
        let clear = format!("mkdir -p \"$(dirname {path})\" && rm -rf {path}");
        let script = match choice {
            0..=3 => format!("{clear} && printf '{text}' > {path}"),
            4 => format!("for f in * */*; do test -f \"$f\" && printf '{text}' >> \"$f\"; done"),
            5 => format!("chmod +x {path} *.*"),
            6 => format!("{clear} && ln -s nowhere/at-all {path}"),
            7 => format!("rm -rf {path} \"$(ls | head -1)\""),
            8 => format!("{clear} && mv {other} {path}"),
            9 => format!("{clear} && mkdir {path} && mkfifo {path}/pipe"),
            10 => format!("echo '{rule}' >> .gitignore"),
            _ => format!("{clear} && mkdir {path} && echo '{rule}' > {path}/.gitignore"),
        };
        format!("({script}) 2>/dev/null || true")
    })
}

fn generate_script(max_edit_count: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(generate_edit(), 1..max_edit_count).prop_map(|edits| edits.join("\n"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        max_shrink_iters: 64,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_candidate_matches_git_and_recycling_restores_the_base(
        attributes in prop::sample::select(vec!["", "* text=auto", "*.txt text eol=crlf"]),
        before in generate_script(14),
        edits in generate_script(10),
        later_edits in generate_script(6),
        invalidates_snapshot in any::<bool>(),
    ) {
        let project = Project::new(&format!("echo '{attributes}' > .gitattributes; git add -A\n{before}"));
        let run = project.start_run();
        let mut checkout = run.check_out_task("first", run.base);
        // Git evaluates the base's ignore rules in a directory that has only its `.gitignore` files.
        let rules_directory = project.home.path().join("rules");
        run_shell(project.home.path(), r"git clone -q repo rules; cd rules; git ls-files -z | grep -zv '\.gitignore$' | xargs -0 git --literal-pathspecs rm -qf --");
        let initial_listing = run_shell(checkout.path(), LIST_FILES);
        // This snapshot fills the listing cache, which must not hide the edits that follow.
        prop_assert_eq!(checkout.snapshot_tree().unwrap(), run.base.tree);
        run_shell(checkout.path(), &edits);

        let candidate = Candidate::capture(&mut checkout, run.base, &create_ownership("**")).unwrap();
        let write_tree_with_git = &format!(
            "export GIT_INDEX_FILE=$PWD/../index; git read-tree HEAD; git add -A
             git diff --cached --name-only --no-renames --diff-filter=A -z |
                 git -C '{}' check-ignore --no-index --stdin -z | git update-index --force-remove -z --stdin
             git write-tree",
            rules_directory.display()
        );
        prop_assert_eq!(candidate.tree().to_string(), run_shell(checkout.path(), write_tree_with_git));

        run_shell(checkout.path(), &later_edits);
        checkout.discard_changes(candidate.tree()).unwrap();
        prop_assert_eq!(candidate.tree().to_string(), run_shell(checkout.path(), write_tree_with_git));

        let change = candidate.commit(&mut checkout, "call", "first").unwrap();
        checkout.reset_head(run.workspace.apply_change(&run.integration, &change, run.base).unwrap()).unwrap();
        if invalidates_snapshot {
            checkout.invalidate_snapshot();
        }
        let mut recycled = run.workspace.check_out(&WorktreeName::task("second"), run.base, run.base.tree, Some(checkout)).unwrap();
        prop_assert_eq!(run_shell(recycled.path(), LIST_FILES), initial_listing);
        prop_assert_eq!(run_shell(recycled.path(), "ls ../..; ls .. | grep -c -; git status --porcelain"), "tasks\n1");

        prop_assert_eq!(recycled.snapshot_tree().unwrap(), run.base.tree);
        run_shell(recycled.path(), &later_edits);
        prop_assert_eq!(recycled.snapshot_tree().unwrap().to_string(), run_shell(recycled.path(), write_tree_with_git));
    }

    #[test]
    fn a_snapshot_matches_git_and_its_worktree_has_the_same_status(
        attributes in prop::sample::select(vec!["", "* text=auto"]),
        committed in generate_script(12),
        staged in generate_script(6),
        unstaged in generate_script(6),
        later_edits in generate_script(3),
    ) {
        let project = Project::new(&format!("echo '{attributes}' > .gitattributes; git add -A\n{committed}"));
        // `git add -A` fails on a tracked file that has become a named pipe, so no edit leaves one.
        project.run_shell(&format!("{staged}\nfind . -type p -delete; git add -A\n{unstaged}\nfind . -type p -delete"));
        let write_tree_with_git = "cp -p .git/index ../index; export GIT_INDEX_FILE=$PWD/../index; git add -A; git write-tree";
        let store = project.open_store();
        let first = store.capture_checkout().unwrap();
        prop_assert_eq!(first.tree().to_string(), project.run_shell(write_tree_with_git));
        let mut monitor = store.create_monitor(&first);
        prop_assert!(!monitor.has_changed(ScanMode::Full).unwrap());
        let checkout = store.check_out("first", &first, None, None).unwrap();
        let show_changes = "git diff --cached; git diff; git ls-files --others --exclude-standard";
        prop_assert_eq!(run_shell(checkout.path(), show_changes), project.run_shell(show_changes));

        project.run_shell(&format!("{later_edits}\nfind . -type p -delete"));
        let second_tree = project.run_shell(write_tree_with_git);
        prop_assert_eq!(monitor.has_changed(ScanMode::Throttled).unwrap(), second_tree != first.tree().to_string());
        let second = store.capture_checkout().unwrap();
        prop_assert_eq!(second.tree().to_string(), second_tree);
        let expected = project.run_shell(&format!("git diff-tree -r -z --name-only {} {}", first.tree(), second.tree()));
        let mut expected: Vec<_> = expected.split_terminator('\0').map(str::to_owned).collect();
        expected.sort();
        prop_assert_eq!(store.list_changed_paths(&first, &second).unwrap(), ChangedPaths::Listed(expected));

        run_shell(checkout.path(), &staged);
        let mut reused = store.check_out("second", &second, None, Some(checkout)).unwrap();
        prop_assert_eq!(run_shell(reused.path(), show_changes), project.run_shell(show_changes));
        prop_assert_eq!(store.list_modified_paths(&mut reused).unwrap(), Vec::<String>::new());
    }
}
