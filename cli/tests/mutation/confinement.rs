use dw_test_support::{Action, json};

use crate::support::*;

#[test]
fn a_worker_can_write_only_its_worktree_and_its_own_temporary_directory() {
    for transport in TRANSPORTS {
        let environment = project(&workflow(json!([phase("edit", writer("probe", "Probe.", "report"))])));
        let config = "# The user's own.\n";
        environment.configure_codex(config);
        let shared = tempfile::tempdir_in("/tmp").unwrap();
        let (project, home, shared) =
            (environment.project.display(), environment.codex_home.display(), shared.path().display());
        let script = format!(
            r#"for place in "$TMPDIR" .. {project} {project}/.git {home} {shared} "$(git rev-parse --git-dir)"; do
                 touch "$place/probe" 2>/dev/null && echo yes || echo no
               done | xargs > report
               git -c user.name=a -c user.email=a@b commit -q --allow-empty -m mine 2>/dev/null || echo no commit >> report"#
        );
        environment.agent_runs("Probe.", &script);
        environment.model.on("Judge it.", [Action::shell("echo tampered > report")]);
        environment.dw([&RUN[..], &["--transport", transport]].concat()).succeeds();

        assert_eq!(environment.integrated(), json!({ "report": "yes no no no no no no\nno commit\n" }), "{transport}");
        assert_eq!(environment.read(environment.codex_home.join("config.toml")), config);
        environment.expect_untouched();
    }
}

#[test]
fn the_users_global_settings_apply_but_their_programs_never_run() {
    let environment = project(&workflow(json!([phase("edit", writer("edit", "Edit.", "*.txt"))])));
    // Codex runs `git status` for itself, with the user's settings.
    let script = format!(r#"[ -n "$CODEX_DW_ACTIVE" ] || touch {}/ran; cat"#, environment.home.display());
    let trap = environment.write_program(environment.home.join("trap"), &script);
    environment.write(environment.home.join(".config/git/ignore"), ".env\n");
    environment.write(environment.home.join(".config/git/attributes"), "README.md filter=trap\n");
    let config = format!("[core]\nautocrlf = input\n[filter \"trap\"]\nsmudge = {0}\nclean = {0}\n", trap.display());
    environment.write(environment.home.join(".gitconfig"), config);
    environment.write(".env", "mine");
    environment.agent_runs("Edit.", r"echo secret > .env; printf 'one\r\n' > a.txt");
    environment.dw(RUN).succeeds();

    assert!(!environment.home.join("ran").exists());
    assert_eq!(environment.integrated(), json!({ "a.txt": "one\n" }));
}

#[test]
fn setup_can_install_packages_though_the_home_directory_is_read_only() {
    let mut flow = workflow(json!([phase("edit", writer("edit", "Edit.", "a"))]));
    let install = "mkdir -p out/library && cd out && echo '{\"name\":\"library\",\"version\":\"1.0.0\"}' > library/package.json \
                   && npm pack --offline --no-update-notifier ./library \
                   && npm install --offline --no-update-notifier --no-audit --prefix . ./library-1.0.0.tgz";
    flow["runtime"] = json!({ "networkAccess": true, "setup": [["sh", "-c", install]] });
    let environment = project(&flow);
    environment.agent_runs("Edit.", "ls out/node_modules > a");
    environment.dw(RUN).succeeds();
    assert_eq!(environment.integrated(), json!({ "a": "library\n" }));
}
