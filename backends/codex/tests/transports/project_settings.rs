//! The model, instructions and trust level that a call inherits from its project.

use dw_test_support::{TestEnvironment, Value};

use crate::{BackendFactory, RecordingObserver, build_config, build_turn, on_both_transports};

on_both_transports!(
    the_described_model_gives_the_same_request_as_inheritance,
    project_instructions_replace_the_files_of_the_project,
    a_worktree_has_the_trust_level_of_the_checkout,
);

fn format_trust(path: &std::path::Path, trust_level: &str) -> String {
    format!("projects.{path:?}.trust_level = '{trust_level}'\n")
}

/// Removes the identifiers that differ between any two threads.
fn normalize_request(body: &Value) -> Value {
    let mut body = body.clone();
    let fields = body.as_object_mut().unwrap();
    fields.retain(|name, _| !["prompt_cache_key", "client_metadata"].contains(&name.as_str()));
    for item in fields["input"].as_array_mut().unwrap() {
        item.as_object_mut().unwrap().retain(|name, _| name != "id" && !name.contains("metadata"));
    }
    body
}

async fn the_described_model_gives_the_same_request_as_inheritance(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.write(".codex/config.toml", "model = 'gpt-5.5'\nproject_doc_fallback_filenames = ['TEAM.md', '../x']");
    let user_model = "model = 'gpt-5.6-luna'\n";
    let standard_names = ["AGENTS.override.md", "AGENTS.md"];
    let cases = [
        (String::new(), &standard_names[..]),
        (user_model.to_owned() + &format_trust(&environment.project, "untrusted"), &[]),
        (
            user_model.to_owned() + &format_trust(&environment.project, "trusted"),
            &["AGENTS.override.md", "AGENTS.md", "TEAM.md"],
        ),
    ];
    for (configuration, expected_names) in cases {
        environment.configure_codex(&configuration);
        let (backend, mut turn) = (create_backend(build_config(&environment)), build_turn(&environment, "Answer"));
        let settings = backend.describe_project(&environment.project).await.unwrap();
        assert_eq!(settings.instruction_file_names, expected_names);
        assert!(environment.model.requests().is_empty());

        for model in [None, settings.model.clone()] {
            turn.model_selection.model = model;
            RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();
        }
        let requests = environment.model.take_requests();
        assert_eq!(settings.model.as_ref(), Some(&requests[0].model));
        assert_eq!(normalize_request(&requests[0].body), normalize_request(&requests[1].body));
    }
}

async fn project_instructions_replace_the_files_of_the_project(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.init_repository();
    environment.configure_codex("project_doc_fallback_filenames = ['TEAM.md']\ndeveloper_instructions = '<developer>'");
    environment.write(environment.codex_home.join("AGENTS.md"), "<global>");
    for (path, text) in
        [("AGENTS.md", "<project>"), ("a/AGENTS.override.md", "<override>"), ("a/b/TEAM.md", "<fallback>")]
    {
        environment.write(path, text);
    }
    let (backend, mut turn) = (create_backend(build_config(&environment)), build_turn(&environment, "Answer"));
    turn.directories.cwd = environment.path("a/b");
    for (instructions, expected) in [
        (None, "<developer><global><project><override><fallback>"),
        (Some("<given>"), "<developer><global><given>"),
        (Some(""), "<developer><global>"),
    ] {
        turn.project_instructions = instructions.map(str::to_owned);
        RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();

        let body = environment.model.requests().pop().unwrap().body.to_string();
        let markers = ["<developer>", "<global>", "<project>", "<override>", "<fallback>", "<given>"];
        assert_eq!(markers.into_iter().filter(|marker| body.contains(marker)).collect::<String>(), expected);
    }
}

async fn a_worktree_has_the_trust_level_of_the_checkout(create_backend: BackendFactory) {
    let environment = TestEnvironment::new();
    environment.write("package/.codex/config.toml", "model = 'project-model'");
    environment.init_repository();
    environment.git(["worktree", "add", "--quiet", "../linked"]);
    environment.git(["clone", "--quiet", "--bare", ".", "../private.git"]);
    environment.git(["--git-dir=../private.git", "worktree", "add", "--quiet", "../work.tree"]);
    let (project, linked) = (&environment.project, &environment.root.join("linked"));
    let cases = [
        (String::new(), project, false),
        (format_trust(project, "trusted"), project, true),
        (format_trust(project, "trusted"), linked, true),
        (format_trust(&project.join("package"), "trusted"), project, true),
        (format_trust(project, "trusted") + &format_trust(linked, "untrusted"), linked, false),
    ];
    for (configuration, checkout, is_trusted) in cases {
        environment.configure_codex(&configuration);
        let (backend, mut turn) = (create_backend(build_config(&environment)), build_turn(&environment, "Answer"));
        for (root, checkout) in [(checkout.clone(), None), (environment.root.join("work.tree"), Some(checkout.clone()))]
        {
            (turn.directories.cwd, turn.directories.checkout) = (root.join("package"), checkout);
            RecordingObserver::default().run_turn(&*backend, &turn).await.unwrap();
            let model = environment.model.requests().pop().unwrap().model;
            assert_eq!(model == "project-model", is_trusted, "in {root:?} with {configuration}");
        }
        assert_eq!(environment.read(environment.codex_home.join("config.toml")), configuration);
    }
}
