use dw_test_support::{Action, Outcome, Request, TestEnvironment, Value, json};

pub const TRANSPORTS: [&str; 2] = ["turn", "exec"];
pub const RUN: [&str; 3] = ["run", "flow.json", "--allow-mutation"];

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({ "type": "object", "additionalProperties": false, "required": required, "properties": properties })
}

pub fn reader(id: &str, prompt: &str) -> Value {
    json!({ "id": id, "prompt": prompt, "outputSchema": object(json!({ "summary": { "type": "string" } })) })
}

pub fn writer(id: &str, prompt: &str, glob: &str) -> Value {
    let verdict = object(json!({ "accepted": { "type": "boolean" }, "reason": { "type": "string" } }));
    let mut agent = reader(id, prompt);
    agent["mode"] = json!("mutating");
    agent["ownership"] = json!([glob]);
    agent["verification"] = json!({ "prompt": "Judge it.", "outputSchema": verdict });
    agent
}

pub fn phase(id: &str, agent: Value) -> Value {
    json!({ "id": id, "type": "agent", "agent": agent })
}

/// Over the items `a` and `b`, one at a time.
pub fn pipeline(id: &str, stages: Value) -> Value {
    let items = json!([{ "name": "a" }, { "name": "b" }]);
    json!({ "id": id, "type": "pipeline", "items": items, "key": "name", "concurrency": 1, "stages": stages })
}

pub fn workflow(phases: Value) -> Value {
    json!({
        "apiVersion": "codex.openai.com/v1alpha1",
        "kind": "Workflow",
        "metadata": { "name": "edit", "description": "Change some files." },
        "argsSchema": { "type": "object" },
        "phases": phases,
    })
}

pub fn is_verifier(request: &Request) -> bool {
    request.schema.as_ref().is_some_and(|schema| schema["properties"]["accepted"].is_object())
}

pub fn rejection(reason: &str) -> Action {
    Action::reply(json!({ "accepted": false, "reason": reason }))
}

/// A repository that ignores `out`, with `flow.json` beside it uncommitted.
pub fn project(workflow: &Value) -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write(".gitignore", "out\n");
    environment.init_repository();
    environment.write("flow.json", workflow.to_string());
    environment
}

pub trait Writing {
    /// Any agent but a verifier whose prompt holds `text` runs `script`, then answers.
    fn agent_runs(&self, text: &str, script: &str);
    fn resume(&self, flags: &[&str]) -> Outcome;
    fn branch(&self) -> String;
    /// The content of each file that differs on the integration branch.
    fn integrated(&self) -> Value;
    fn calls_used(&self) -> Value;
    fn expect_untouched(&self);
}

impl Writing for TestEnvironment {
    fn agent_runs(&self, text: &str, script: &str) {
        let (text, action) = (text.to_owned(), Action::shell(script));
        self.model.add_rule(move |request| {
            (request.prompt.contains(&text) && request.step == 0 && !is_verifier(request)).then(|| action.clone())
        });
    }

    #[track_caller]
    fn resume(&self, flags: &[&str]) -> Outcome {
        self.dw([&["resume", &self.last_run().id], flags].concat())
    }

    fn branch(&self) -> String {
        format!("codex-dw/{}/integration", self.last_run().id)
    }

    fn integrated(&self) -> Value {
        let (branch, state) = (self.branch(), self.last_run().state());
        assert_eq!(state["git"]["integrationHead"], self.git(["rev-parse", &branch]));
        let paths = self.git(["diff", "--name-only", state["git"]["baseHead"].as_str().unwrap(), &branch]);
        let content = |path| self.run(&mut self.command("git", ["show", &format!("{branch}:{path}")])).stdout;
        paths.lines().map(|path| (path, content(path))).collect()
    }

    fn calls_used(&self) -> Value {
        self.last_run().state()["agentCallsUsed"].take()
    }

    #[track_caller]
    fn expect_untouched(&self) {
        assert_eq!(self.git(["status", "--porcelain", "--ignored", "--branch", "--", ":!flow.json"]), "## main");
        assert_eq!(self.git(["rev-list", "--count", "HEAD"]), "1");
        let fsck = self.run(&mut self.command("git", ["fsck", "--strict", "--no-dangling"])).succeeds();
        assert_eq!(fsck.stdout + &fsck.stderr, "");
    }
}
