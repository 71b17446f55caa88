//! `new`, `schema`, `completions`, `skill install` and `--help`.

use std::fs;

use dw_test_support::{TestEnvironment, wait_until};
use serde_json::{Value, json};

#[test]
fn each_template_is_valid_and_fits_the_schema_that_its_first_line_names() {
    let environment = TestEnvironment::new();
    environment.init_repository();
    for template in ["review", "audit", "fix-until-green", "migrate", "gated-migration"] {
        let name = format!("team/my-{template}");
        let path =
            environment.path(environment.dw(["new", &name, "--template", template]).succeeds().stdout.trim_end());
        assert_eq!(
            environment.dw(["validate", &name, "--deny-warnings"]).succeeds().json()["name"],
            name["team/".len()..]
        );
        let text = environment.read(&path);
        assert!(text.contains(&format!("codex-dw run {name}")) && !text.contains("examples/"), "{text}");
        let named = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
        let schema: Value = serde_json::from_str(&environment.read(path.with_file_name(named))).unwrap();
        assert_eq!(schema, environment.dw(["schema"]).succeeds().json());
        let document = dw_syntax::parse_yaml(&text, Default::default(), &mut Vec::new()).unwrap();
        jsonschema::draft7::validate(&schema, &document.to_value()).unwrap();
    }
    assert_eq!(
        environment.git(["status", "--porcelain", "-uall"]).lines().count(),
        5,
        "only the workflows are new to Git"
    );
}

#[test]
fn the_typescript_template_comes_with_its_declarations() {
    let environment = TestEnvironment::new();
    let path = environment
        .path(environment.dw(["new", "mine", "--template", "typescript-review"]).succeeds().stdout.trim_end());
    environment.dw(["run", "mine", "--dry-run"]).succeeds().assert_output_excludes("warning");
    let text = environment.read(&path);
    assert!(text.contains("  name: \"mine\",\n"), "{text}");
    assert_eq!(
        environment.read(path.with_file_name(text.split('"').nth(1).unwrap())),
        environment.dw(["types"]).succeeds().stdout
    );
}

#[test]
fn new_never_replaces_or_hides_a_workflow() {
    let environment = TestEnvironment::new();
    environment.write("mine.yaml", "mine");
    environment.write(".codex/dynamic-workflows/script.ts", "mine");
    environment.dw(["new", "mine.yaml"]).fails().assert_output_contains("already exists");
    environment.dw(["new", "script"]).fails().assert_output_contains("script.ts already exists");
    assert_eq!(environment.read("mine.yaml"), "mine");
    for name in ["../outside", "two words", "w.json", ""] {
        environment.dw(["new", name]).fails();
    }
}

#[test]
fn bash_completes_a_command() {
    let environment = TestEnvironment::new();
    let script = r#"eval "$(codex-dw completions bash)"; COMP_WORDS=(codex-dw vali); COMP_CWORD=1
        $(complete -p codex-dw | sed 's/.*-F \([^ ]*\).*/\1/') codex-dw vali codex-dw; echo "${COMPREPLY[@]}""#;
    assert_eq!(environment.run(&mut environment.command("bash", ["-c", script])).succeeds().stdout, "validate\n");
    environment
        .dw(["completions", "zsh"])
        .succeeds()
        .assert_output_contains("--deny-warnings")
        .assert_output_excludes("__execute");
}

#[test]
fn every_commands_help_has_an_example() {
    let environment = TestEnvironment::new();
    let help = environment.dw(["--help"]).succeeds().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> =
        listed.filter_map(|line| line[2..].split(' ').next()).filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.contains(&"validate"), "{help}");
    for name in names {
        environment.dw([name, "--help"]).succeeds().assert_output_contains("Example");
    }
}

/// What the real Codex CLI says about the skill.
fn listed_by_codex(environment: &TestEnvironment) -> Value {
    let mut server = dw_test_support::Running::start(&mut environment.command(&environment.codex, ["app-server"]));
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "skills/list", "params": {"cwds": [environment.project]}}),
    ] {
        server.send(&format!("{message}\n"));
    }
    let reply =
        |text: String| text.lines().filter_map(|line| line.parse::<Value>().ok()).find(|reply| reply["id"] == 2);
    wait_until("Codex lists its skills", || reply(server.stdout()).is_some());
    server.close_input();
    let listing = &reply(server.finish().stdout).unwrap()["result"]["data"][0];
    assert_eq!(listing["errors"], json!([]));
    listing["skills"].as_array().unwrap().iter().find(|skill| skill["name"] == "dynamic-workflows").unwrap().clone()
}

#[test]
fn codex_lists_the_installed_skill() {
    for (command, scope) in [(&["skill", "install"][..], "user"), (&["skill", "install", "--project"], "repo")] {
        let environment = TestEnvironment::new();
        let directory = environment.path(environment.dw(command).succeeds().stdout.trim_end());
        let skill = listed_by_codex(&environment);
        assert_eq!((&skill["scope"], &skill["interface"]["displayName"]), (&json!(scope), &json!("Dynamic Workflows")));
        let description = skill["description"].as_str().unwrap();
        assert!(description.len() <= 1024 && !description.contains(['<', '>']));
        for link in environment.read(directory.join("SKILL.md")).split("](").skip(1) {
            assert!(directory.join(link.split(')').next().unwrap()).is_file(), "{link}");
        }
    }
}

#[test]
fn installing_again_updates_old_files_and_keeps_edited_ones() {
    let environment = TestEnvironment::new();
    let directory = environment.path(environment.dw(["skill", "install"]).succeeds().stdout.trim_end());
    let [edited, old, removed] =
        ["SKILL.md", "agents/openai.yaml", "docs/skill/patterns.md"].map(|name| directory.join(name));
    environment.write(&edited, "my own words");
    environment.write(&old, "an earlier version");
    environment.write(directory.join(".installed"), format!("{}\n", blake3::hash(b"an earlier version")));
    fs::remove_file(&removed).unwrap();
    for _ in 0..2 {
        environment
            .dw(["skill", "install"])
            .succeeds()
            .assert_output_contains("kept SKILL.md")
            .assert_output_excludes("openai.yaml");
        assert_eq!(environment.read(&edited), "my own words");
    }
    assert!(environment.read(old).starts_with("interface:") && removed.is_file());
}
