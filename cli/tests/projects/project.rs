//! A fixture as a committed repository with its dependencies installed, and the runs that every fixture must pass.

use std::env;
use std::path::Path;
use std::process::Command;

use dw_test_support::{Action, Outcome, TestEnvironment, Value, json};

const PACKAGE_DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");

pub struct Project {
    environment: TestEnvironment,
    /// The shell line that precedes each `codex-dw` command.
    pub activation: &'static str,
}

impl Project {
    /// Runs `script` in a copy of `fixture`, with this process's environment and so with its registry settings.
    pub fn install(fixture: &str, script: &str) -> Self {
        let environment = TestEnvironment::new();
        let source = Path::new(PACKAGE_DIRECTORY).join("tests/projects/fixtures").join(fixture).join(".");
        environment.run(environment.command("cp", ["-R"]).arg(source).arg(".")).succeeds();
        let output = Command::new("sh").args(["-ec", script]).current_dir(&environment.project).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        environment.init_repository();
        Self { environment, activation: ":" }
    }

    /// Lets commands with network access use the npm registry that this process would use.
    pub fn copy_registry_settings(&self) {
        let registry = Command::new("npm").args(["config", "get", "registry"]).output().unwrap().stdout;
        self.environment.write(self.environment.home.join(".npmrc"), [b"registry=", &registry[..]].concat());
    }

    /// `test` is a shell line. Both files contain the number 100: `source` returns it, and `test_file` expects it.
    pub fn assert_tests_own_sources(&self, test: &str, [source, test_file]: [&str; 2], runtime: Value) {
        let environment = &self.environment;
        let listing = self.list_checkout();
        let example = Path::new(PACKAGE_DIRECTORY).join("../examples/fix-until-green.workflow.yaml");
        self.run_workflow(&[example.to_str().unwrap(), "--arg", &format!("test={test}")]).succeeds();
        assert_eq!(environment.last_run().state()["outputs"]["baseline"]["ok"], true);
        assert!(environment.model.requests().is_empty());

        // If the checkout's source were imported, the first change would pass its check and the repaired one would fail.
        let raise_number =
            |path| Action::shell(format!("sed s/100/200/ {path} > $TMPDIR/new && cat $TMPDIR/new > {path}"));
        let (first_edit, repair) = (raise_number(source), raise_number(test_file));
        environment.model.add_rule(move |request| {
            let is_worker = request.prompt.contains("Raise the price.") && !request.prompt.contains("Judge it.");
            let edit = if request.prompt.contains("was rejected") { &repair } else { &first_edit };
            (is_worker && request.step == 0).then(|| edit.clone())
        });
        environment.write("../flow.json", create_workflow(test, runtime).to_string());
        self.run_workflow(&["../flow.json"]).succeeds();
        let state = environment.last_run().state();
        let rejection = state["commands"]["raise/price.check.1"]["error"].as_str().unwrap_or_default();
        assert!(rejection.contains("200") && rejection.contains("100"), "{:#}", state["commands"]);
        assert_eq!([&state["agentCallsUsed"], &state["result"]["ok"]], [&json!(3), &json!(true)]);
        let changed =
            environment.git(["diff", "--name-only", "main", state["git"]["integrationBranch"].as_str().unwrap()]);
        assert!(changed.lines().count() == 2 && changed.contains(source) && changed.contains(test_file), "{changed}");
        assert!(self.list_checkout() == listing, "the checkout has changed");
    }

    fn run_workflow(&self, arguments: &[&str]) -> Outcome {
        let script = format!("{}; exec codex-dw run --allow-mutation \"$@\"", self.activation);
        let mut command = self.environment.command("sh", ["-ec", &script, "sh"]);
        // The test's HOME has no toolchain, and may lack the certificates of the registry.
        let inherited = ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];
        command.envs(inherited.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        self.environment.run(command.args(arguments))
    }

    /// The checksum of every file, including the ignored ones.
    fn list_checkout(&self) -> String {
        let script = "find . -path ./.git -prune -o -type f -exec cksum {} + | sort";
        self.environment.run(&mut self.environment.command("sh", ["-ec", script])).succeeds().stdout
    }
}

/// A writer whose check is `test`, then `test` as a command on the integrated change.
fn create_workflow(test: &str, runtime: Value) -> Value {
    let create_schema = |name: &str, kind: &str| json!({ "type": "object", "additionalProperties": false, "required": [name], "properties": { name: { "type": kind } } });
    let verification = json!({
        "commands": [["sh", "-c", test]],
        "repairs": 1,
        "prompt": "Judge it.",
        "outputSchema": create_schema("accepted", "boolean"),
    });
    let agent = json!({
        "id": "price",
        "mode": "mutating",
        "ownership": ["**"],
        "prompt": "Raise the price.",
        "outputSchema": create_schema("summary", "string"),
        "verification": verification,
    });
    json!({
        "apiVersion": "codex.openai.com/v1alpha1",
        "kind": "Workflow",
        "metadata": { "name": "raise", "description": "Raise the price." },
        "argsSchema": { "type": "object" },
        "runtime": runtime,
        "phases": [
            { "id": "raise", "type": "agent", "agent": agent },
            { "id": "test", "type": "command", "after": ["raise"], "command": { "id": "all", "run": ["sh", "-c", test] } },
        ],
    })
}
