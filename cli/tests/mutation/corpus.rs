use std::fs;

use dw_test_support::{Action, TestEnvironment, Value, json};

use crate::support::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn the_mutating_workflows_give_their_recorded_files() {
    let corpus = format!("{ROOT}/tests/corpus/dw/valid");
    let expected: Value = serde_json::from_slice(&fs::read(format!("{corpus}/expected.json")).unwrap()).unwrap();
    let cases: Vec<_> =
        expected.as_object().unwrap().iter().filter(|(_, case)| case["allowMutation"] == true).collect();
    assert_eq!(cases.len(), 2);
    for ((name, case), transport) in cases.iter().flat_map(|case| TRANSPORTS.map(|transport| (case, transport))) {
        let environment = TestEnvironment::new();
        environment.init_repository();
        for rule in case["stubRules"].as_array().unwrap() {
            let text = rule["promptContains"].as_str().unwrap().to_owned();
            let directives = rule["directives"].as_str().unwrap().strip_prefix("@@sh ").unwrap();
            let (script, reply) =
                directives.split_once("@@reply").map_or((directives, None), |(sh, it)| (sh, Some(it)));
            if let Some(reply) = reply.map(Action::text) {
                let text = text.clone();
                environment.model.add_rule(move |request| {
                    (request.has_prompt_containing(&text) && !is_verifier(request)).then(|| reply.clone())
                });
            }
            environment.agent_runs(&text, script);
        }
        let (path, args) = (format!("{corpus}/{name}"), case["args"].to_string());
        environment.dw(["run", &path, "--args-json", &args, "--allow-mutation", "--transport", transport]).succeeds();

        let state = environment.last_run().state();
        let prompts: Value =
            state["calls"].as_object().unwrap().iter().map(|(id, call)| (id, call["prompt"].clone())).collect();
        assert_eq!(prompts, case["prompts"], "{name} on {transport}");
        assert_eq!((&state["result"], &state["agentCallsUsed"]), (&case["result"], &case["agentCallsUsed"]));
        assert_eq!(environment.integrated(), case["integrationFiles"]);
        environment.expect_untouched();
    }
}

#[test]
fn a_migration_can_be_reviewed_merged_and_cleaned_up() {
    let environment = TestEnvironment::new();
    environment.write("app/[id]/page.js", "old\n");
    environment.init_repository();
    environment.agent_runs(r#""app/[id]""#, "echo new > 'app/[id]/page.js'");
    let args = json!({ "goal": "renew", "packages": [{ "name": "page", "path": "app/[id]" }, { "name": "done", "path": "lib" }] });
    let example = format!("{ROOT}/examples/migrate.workflow.yaml");
    let mut command =
        environment.command("codex-dw", ["run", &example, "--allow-mutation", "--args-json", &args.to_string()]);
    let outcome = environment.run(command.env("CODEX_THREAD_ID", "thread-1")).succeeds();

    let (run, branch) = (environment.last_run(), environment.branch());
    outcome.assert_output_contains(&format!("integration: {branch}\nto merge: git merge {branch}\n"));
    let (state, base, head) =
        (run.state(), environment.git(["rev-parse", "main"]), environment.git(["rev-parse", &branch]));
    let call = &state["calls"]["migrate/apply.page"];
    assert_eq!(
        json!([
            call["workspaceKey"],
            call["changedPaths"],
            call["commit"],
            call["integrated"],
            state["git"]["pathOwners"]
        ]),
        json!(["migrate-page", ["app/[id]/page.js"], head, true, { "app/[id]/page.js": "migrate-page" }])
    );
    assert_eq!(
        call["candidateHash"],
        environment.git(["rev-parse", &format!("{}:", call["branch"].as_str().unwrap())])
    );
    let artifact = json!({
        "protocol": "codex-dw.review-artifact/v1", "id": format!("{}.integration", run.id), "reviewSessionId": "thread-1",
        "kind": "git-range", "repositoryRoot": environment.project, "baseCommit": base, "headCommit": head, "branch": branch,
        "runStatus": "completed", "publishedAt": state["completedAt"],
    });
    assert_eq!(state["reviewArtifacts"], json!([artifact]));
    assert_eq!(
        environment.read(format!("{}/app/[id]/page.js", state["git"]["integrationWorktree"].as_str().unwrap())),
        "new\n"
    );
    environment.dw(["diff"]).succeeds().assert_output_contains("-old\n+new\n");
    assert_eq!(environment.dw(["diff", &run.id, "--name-status"]).succeeds().stdout, "M\tapp/[id]/page.js\n");

    environment.resume(&[]).succeeds();
    assert_eq!((environment.calls_used(), run.state().get("reviewArtifacts")), (json!(4), None));

    environment.git(["merge", "-q", &branch]);
    let cleaned = environment.dw(["clean", &run.id]).succeeds().json();
    assert_eq!(json!([cleaned["preservedBranches"], cleaned["preservedWorktrees"]]), json!([[branch], []]));
    assert_eq!(environment.git(["branch", "--format=%(refname:short)"]), format!("{branch}\nmain"));
    assert_eq!(environment.git(["worktree", "list"]).lines().count(), 1);
}
