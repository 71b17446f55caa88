//! Glob syntax, matching and placeholder substitution.

use std::borrow::Cow;

use dw_ir::{Failure, Glob, GlobKind, Ownership, ReadSet, Selector, Span, Template, Unresolved, Values};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

struct Item(Value);

impl Values for Item {
    fn select(&self, selector: &Selector) -> Result<Cow<'_, Value>, Unresolved> {
        selector.resolve_from(1, &self.0).map(Cow::Borrowed)
    }
}

fn compile_literal(glob: &str) -> Result<Ownership, Failure> {
    Ownership::render(&[Template::literal(glob, Span::default())], &Item(Value::Null))
}

fn compile_with_item(glob: &str, item: Value) -> Result<Ownership, Failure> {
    Ownership::render(
        &[Template::parse(glob, dw_ir::Dialect::Glob, &|_| Span::default(), &mut Vec::new())],
        &Item(item),
    )
}

#[test]
fn ownership_of_only_protected_paths_is_refused() {
    for glob in [".agents/**", "./.codex/config.toml", ".git", "{.aws,.git}/**", ".{agents,codex}/*", "[.]agents/**"] {
        assert!(compile_literal(glob).unwrap_err().to_string().contains("read-only"), "{glob}");
    }
    for glob in ["**", ".*/**", ".github/**", ".gitignore", "{.agents,src}/**", "a/.agents/**", "**/.codex/*", ".git*"]
    {
        assert!(compile_literal(glob).is_ok(), "{glob}");
    }
    assert!(compile_with_item("{{item}}/**", json!(".agents/skills")).is_err());
    assert!(compile_with_item("{{item}}/**", json!("[.]agents")).is_ok());
}

#[test]
fn reads_match_like_ownership_and_may_be_empty_or_protected() {
    let template = Template::parse("{{item}}/**", dw_ir::Dialect::Glob, &|_| Span::default(), &mut Vec::new());
    let render = |item: &str| ReadSet::render(std::slice::from_ref(&template), &Item(json!(item)));
    let reads = render("app/[id]").unwrap();
    assert!(reads.contains(b"app/[id]/page.ts") && !reads.contains(b"app/i/page.ts"));
    assert!(render(".agents").unwrap().contains(b".agents/skill.md"));
    assert!(render("../other").unwrap_err().to_string().contains("the `reads` glob `../other/**`"));
    assert!(!ReadSet::render(&[], &Item(Value::Null)).unwrap().contains(b"a"));
}

#[test]
fn globs_match_whole_paths() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("src/**", &["src/a", "src/a/.b/c", "src/new\nline"], &["src", "srcs/a", "a/src/b", "SRC/a"]),
        ("src", &["src"], &["src/a"]),
        ("src/", &[], &["src", "src/a"]),
        ("*.md", &["a.md", ".md"], &["docs/a.md", "a.mdx"]),
        ("**/*.md", &["a.md", "a/b/c.md"], &["a.md/b"]),
        ("a/**/b", &["a/b", "a/x/y/b"], &["a/xb"]),
        ("a**b", &["ab", "axb"], &["a/b"]),
        ("./src\\*.rs", &["src/a.rs"], &["src/a/b.rs"]),
        ("caf?", &["café", "cafe"], &["caf", "caf/"]),
        ("[a-cé]", &["b", "é"], &["d", "-"]),
        ("a[!x]b", &["ayb"], &["axb", "a/b"]),
        ("[^x][]-]", &["y]", "y-"], &["x]"]),
        ("v[[:digit:]x]", &["v1", "vx"], &["vy"]),
        ("app/[[]id]/**", &["app/[id]/page.tsx"], &["app/i/page.tsx"]),
        ("app/(shop)/[a", &["app/(shop)/[a"], &["app/shop/a"]),
        ("{src,lib/{a,b}}/*.{c,}", &["src/x.c", "lib/b/x."], &["lib/x.c"]),
        ("{a}", &["{a}"], &["a"]),
    ];
    for (glob, allowed, rejected) in cases {
        let ownership = compile_literal(glob).unwrap();
        for path in allowed.iter().chain(*rejected) {
            assert_eq!(ownership.allows(path.as_bytes()), allowed.contains(path), "{glob} against {path}");
        }
    }
    assert!(compile_literal("src/?.txt").unwrap().allows(b"src/\xff.txt"));
}

#[test]
fn invalid_glob_errors_name_the_violated_rule() {
    let many_alternatives = "{a,b}".repeat(9);
    let cases = [
        ("../shared/**", "`..`"),
        ("src/{a,..}/b", "`..`"),
        ("/etc/**", "absolute"),
        ("{a,/etc}/**", "absolute"),
        ("C:\\src", "drive"),
        ("!src/**", "`!`"),
        ("src/@(a|b)", "extglob"),
        ("v{1..3}", "range"),
        ("[z-a]", "backwards"),
        ("./", "empty"),
        (&many_alternatives, "alternatives"),
    ];
    for (glob, expected) in cases {
        let message = compile_literal(glob).unwrap_err().message;
        assert!(message.contains(expected), "{glob}: {message}");
    }
}

#[test]
fn placeholder_value_must_be_a_relative_path() {
    assert!(compile_with_item("{{item}}/**", json!("./packages/api/")).unwrap().allows(b"packages/api/a"));
    assert!(compile_with_item("v{{item}}/**", json!(2)).unwrap().allows(b"v2/a"));
    for value in [json!(".."), json!("a/../.."), json!("."), json!(""), json!(null), json!(["a"])] {
        assert!(compile_with_item("packages/{{item}}/**", value.clone()).is_err(), "{value}");
    }
    assert!(compile_with_item("{{item}}/**", json!("/etc")).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn placeholder_value_is_matched_literally(name in r"[a*?\[\]{},!@()\\é-]{1,8}", other in "[ab*]{1,3}") {
        let ownership = compile_with_item("{x,{{item}} }/**", json!(name)).unwrap();
        let allows = |name: &str| ownership.allows(format!("{name} /file").as_bytes());
        prop_assert!(allows(&name));
        prop_assert_eq!(allows(&other), other == name);
    }

    #[test]
    fn matching_paths_have_the_glob_prefix_and_suffix(text in r"[ab/*?\[\]{},!.-]{1,8}", path in "[ab]{1,2}(/[ab]{1,2}){0,2}") {
        if let Ok(glob) = Glob::parse_unrendered(&Template::literal(text, Span::default()), GlobKind::Ownership) {
            let allowed = Ownership::new(std::slice::from_ref(&glob)).unwrap().allows(path.as_bytes());
            prop_assert!(!allowed || (path.starts_with(&glob.prefix()) && path.ends_with(&glob.suffix())));
        }
    }
}
