//! A verifier's instructions and configuration are those of the run's base.

use std::os::unix::fs::symlink;

use dw_test_support::{TestEnvironment, json};

use crate::support::*;

/// Runs a writer that owns everything and executes `script`, and returns the body of its verifier's request.
fn read_verifier_request(environment: &TestEnvironment, transport: &str, script: &str) -> String {
    environment.write("flow.json", workflow(json!([phase("edit", writer("edit", "Edit.", "**"))])).to_string());
    environment.agent_runs("Edit.", script);
    environment.dw([&RUN[..], &["--transport", transport]].concat()).succeeds();
    environment.model.requests().into_iter().find(is_verifier).unwrap().body.to_string()
}

#[test]
fn instruction_files_that_the_worker_writes_are_only_part_of_the_diff() {
    for transport in TRANSPORTS {
        for base_text in [Some("rule of the base"), None] {
            let environment = TestEnvironment::new();
            environment.write(".gitignore", "AGENTS.override.md\n");
            base_text.map(|text| environment.write("AGENTS.md", text));
            environment.init_repository();

            let script = "echo rule of the worker | tee AGENTS.md AGENTS.override.md";
            let request = read_verifier_request(&environment, transport, script);

            assert!(!request.contains("rule of the worker"), "{transport}");
            assert_eq!(request.contains("rule of the base"), base_text.is_some(), "{transport}");
            assert_eq!(environment.integrated(), json!({ "AGENTS.md": "rule of the worker\n" }));
        }
    }
}

#[test]
fn a_linked_instruction_file_is_read_from_the_base() {
    let environment = TestEnvironment::new();
    environment.write("docs/rules.md", "rule of the base");
    environment.write("AGENTS.override.md", "\n");
    symlink("docs/rules.md", environment.path("AGENTS.md")).unwrap();
    environment.init_repository();

    let request = read_verifier_request(&environment, "turn", "echo rule of the worker > docs/rules.md");

    assert!(request.contains("rule of the base") && !request.contains("rule of the worker"));
}

#[test]
fn the_users_ignored_override_applies_to_the_verifier() {
    let environment = TestEnvironment::new();
    environment.write(".gitignore", "AGENTS.override.md\n");
    environment.write("AGENTS.md", "rule of the base");
    environment.init_repository();
    environment.write("AGENTS.override.md", "rule of the user");

    let request = read_verifier_request(&environment, "turn", "echo rule of the worker > AGENTS.override.md");

    assert!(request.contains("rule of the user"));
    assert!(!request.contains("rule of the base") && !request.contains("rule of the worker"));
}

/// Codex lists a skill by its name.
const WRITE_SKILL: &str = r"printf -- '---\nname: name-of-the-worker\ndescription: Review.\n---\n' >";

#[test]
fn a_worker_cannot_give_its_verifier_a_skill_or_a_configuration() {
    for (transport, has_directories) in [("turn", false), ("turn", true), ("exec", false)] {
        let environment = TestEnvironment::new();
        if has_directories {
            environment.write(".codex/config.toml", "");
            environment
                .write(".agents/skills/review/SKILL.md", "---\nname: name-of-the-base\ndescription: Review.\n---\n");
        }
        environment.init_repository();
        environment.configure_codex(&format!("[projects.{}]\ntrust_level = 'trusted'\n", json!(environment.project)));
        let script = format!(
            r#"touch ran; for root in .agents .codex; do mkdir -p $root/skills/review; {WRITE_SKILL} $root/skills/review/SKILL.md; done
               echo 'developer_instructions = "rule of the worker"' > .codex/config.toml"#
        );

        let request = read_verifier_request(&environment, transport, &script);

        assert!(!request.contains("rule of the worker") && !request.contains("name-of-the-worker"), "{transport}");
        assert_eq!(request.contains("name-of-the-base"), has_directories, "{transport}");
        assert_eq!(environment.integrated(), json!({ "ran": "" }));
    }
}

#[test]
fn a_skill_that_links_to_an_owned_directory_does_not_reach_the_verifier() {
    for transport in TRANSPORTS {
        let environment = TestEnvironment::new();
        environment.write("skills/review/SKILL.md", "---\nname: name-of-the-base\ndescription: Review.\n---\n");
        environment.write(".agents/skills/README.md", "");
        symlink("../../skills/review", environment.path(".agents/skills/review")).unwrap();
        environment.init_repository();

        let request = read_verifier_request(&environment, transport, &format!("{WRITE_SKILL} skills/review/SKILL.md"));

        assert!(environment.model.requests()[0].body.to_string().contains("name-of-the-base"), "{transport}");
        assert!(environment.integrated()["skills/review/SKILL.md"].is_string());
        assert!(!request.contains("name-of-the-"), "{transport}");
    }
}
