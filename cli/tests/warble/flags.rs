//! How the command line is read, and in what order it is checked.

use dw_test_support::json;

use crate::shop::{Shop, VOUCH};

const BOUND: &str = "--transport exec --server-command server --component recommend";

#[test]
fn flags_go_anywhere_and_the_last_one_wins() {
    let shop = Shop::new();
    let line =
        format!("--model first --stream-json manifest {BOUND} --server-arg=-x --model=last -- ir.json --spare words");
    assert_eq!(shop.cli(&line).succeeds().json()["agents"][0]["steps"][0]["model"], "last");
    shop.cli(&format!("manifest ir.json {BOUND} --server-arg -x")).fails().assert_output_contains("error: ");
    shop.cli(&format!("manifest ir.json {BOUND} --colour")).fails().assert_output_contains("--colour");
}

#[test]
fn out_takes_the_place_of_standard_output() {
    let shop = Shop::new();
    assert_eq!(shop.cli(&format!("describe ir.json {BOUND} --out it.json")).succeeds().stdout, "");
    assert_eq!(shop.read("it.json"), shop.cli(&format!("describe ir.json {BOUND}")).stdout);
    shop.cli(&format!("describe ir.json {BOUND} --out missing/it.json"))
        .fails()
        .assert_output_contains("error: --out missing/it.json");
}

#[test]
fn help_and_version_are_real() {
    let shop = Shop::new();
    shop.cli("dispatch --help")
        .succeeds()
        .assert_output_contains("--component-bindings")
        .assert_output_contains("list-models");
    shop.cli("--version").succeeds().assert_output_contains(env!("CARGO_PKG_VERSION"));
}

#[test]
fn checks_come_in_order_and_start_no_codex() {
    let shop = Shop::new();
    shop.forbid_codex();
    let survey = "--server-command server --transport turn --component survey";
    let home = format!("--codex-home {}", shop.dedicated_home.display());
    for (line, fragment) in [
        (String::new(), "<COMMAND>"),
        ("dispatch".to_owned(), "<IR>"),
        ("dispatch gone.json".to_owned(), "--server-command"),
        ("dispatch gone.json --server-command server".to_owned(), "--transport"),
        (format!("dispatch gone.json {survey} --step-tool a=b=c"), "--step-tool"),
        (format!("dispatch gone.json {survey} --step-tool =b"), "--step-tool"),
        (format!("dispatch gone.json {survey}"), "cannot read gone.json"),
        ("dispatch gone.json --server-command server --transport exec".to_owned(), "cannot read gone.json"),
        (
            "dispatch ir.json --server-command server --transport exec".to_owned(),
            "--component; the entries are `recommend`,",
        ),
        ("manifest ir.json --server-command server --transport turn".to_owned(), "--component"),
        (
            format!("dispatch ir.json {survey} --component surveys"),
            "was not found in the profile `bookshop`; did you mean",
        ),
        (format!("dispatch ir.json {BOUND} --transport orchestrate --cheap-model a"), "--strong-model"),
        (format!("dispatch ir.json {survey} --model="), "--model"),
        (format!("dispatch ir.json {survey} --step-tool choose=find_books"), "unknown step `choose`"),
        (format!("dispatch ir.json {survey} --require-tool take_stock"), "`take_stock` must use a tool"),
        (format!("dispatch ir.json {survey} --server a.b"), "--server"),
        (format!("dispatch ir.json {BOUND} --transport orchestrate --server warble_request_transport"), "reserved"),
        (format!("dispatch ir.json {survey} --component-bindings bindings.json"), "do not combine"),
        ("dispatch ir.json --transport turn --component-bindings bindings.json".to_owned(), "orchestrate"),
        (format!("dispatch ir.json {survey} --timeout 0"), "--timeout"),
        (format!("dispatch ir.json {survey}"), "request"),
        (format!("dispatch ir.json hello {survey}"), "--codex-home"),
        (format!("dispatch ir.json hello {survey} {home} --project gone"), "--project"),
        (format!("dispatch ir.json hello {survey} {home}"), "--context"),
    ] {
        let outcome = shop.cli(&line).fails().assert_output_contains(fragment);
        assert!(outcome.stderr.starts_with("error: ") && outcome.stdout.is_empty(), "{line}: {}", outcome.stderr);
    }
    shop.expect_no_codex();
}

#[test]
fn a_bad_home_is_refused_before_codex_starts() {
    let shop = Shop::new();
    shop.forbid_codex();
    let holding = |file: &str| shop.write(shop.root.join(format!("with-{file}/{file}")), "").with_file_name("");
    std::os::unix::fs::symlink(&shop.codex_home, shop.root.join("link")).unwrap();
    for (home, fault) in [
        (shop.root.join("gone"), "must exist"),
        (shop.write(shop.root.join("file"), ""), "must be a directory"),
        (holding("config.toml"), "no config.toml"),
        (holding("AGENTS.md"), "no AGENTS.md"),
        (holding("AGENTS.override.md"), "no AGENTS.override.md"),
        (shop.root.join("link"), "default Codex home"),
        (shop.write("inner/x", "").with_file_name(""), "inside the project"),
        (shop.root.clone(), "contain it"),
    ] {
        let flags = format!("{} --codex-home {}", shop.recommend("turn"), home.display());
        shop.dispatch(&flags).fails().assert_output_contains("error: --codex-home").assert_output_contains(fault);
    }
    shop.expect_no_codex();
}

#[test]
fn a_failed_precondition_is_named() {
    let shop = Shop::new();
    shop.forbid_codex();
    let flags = "--transport turn --component survey --server-command server --context context.json";
    shop.edit("context.json", |context| context["dimensions"] = json!([]));
    shop.dispatch(flags)
        .fails()
        .assert_output_contains("context preconditions")
        .assert_output_contains("has_groupable_dimension");
    shop.write("context.json", "the books");
    shop.dispatch(flags).fails().assert_output_contains("context preconditions").assert_output_contains("not JSON");
    shop.expect_no_codex();
}

#[test]
fn an_external_verifier_must_vouch_for_the_very_request() {
    let shop = Shop::new();
    let line = "manifest ir.json --transport turn --component survey --server-command server --context context.json \
        --warble-bin verifier";
    shop.write_program("verifier", VOUCH);
    shop.cli(line).succeeds();
    assert!(shop.read("asked.json").ends_with(r#""preconditions":[{"predicate":"has_groupable_dimension"}]}"#));

    shop.write_program("verifier", r#"echo '{"version":1,"status":"pass","request_sha256":"0"}'"#);
    shop.cli(line).fails().assert_output_contains("context preconditions").assert_output_contains("did not confirm");
    shop.write_program("verifier", "echo 'no dimension' >&2; exit 1");
    shop.cli(line).fails().assert_output_contains("context preconditions").assert_output_contains("no dimension");
}
