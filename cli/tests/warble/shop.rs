//! A world that holds the bookshop example, and the answers that its steps give.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use dw_test_support::{Action, Outcome, Request, Running, Signal, TestEnvironment, Value, json};

/// In the catalogue, and so in a tool's result, but in no scripted answer.
pub const TOOL_RESULT: &str = "Stevenson";

/// An external verifier that passes any context, and keeps the request in `asked.json`.
pub const VOUCH: &str = r#"[ "$1" = check-context ] || exit 9
    digest=$(tee asked.json | { sha256sum 2>/dev/null || shasum -a 256; } | cut -c1-64)
    echo "{\"version\":1,\"status\":\"pass\",\"request_sha256\":\"$digest\"}""#;

pub const TRANSPORTS: [&str; 3] = ["exec", "turn", "orchestrate"];

const MODELS: &str = "--cheap-model gpt-5.6-luna --strong-model gpt-6.3-astra";
const GRANTS: &str = "--step-tool pick_shelf=list_shelves --step-tool choose=find_books \
    --step-tool choose_again=find_books --require-tool choose";

pub struct Shop {
    environment: TestEnvironment,
    pub dedicated_home: PathBuf,
}

impl Deref for Shop {
    type Target = TestEnvironment;

    fn deref(&self) -> &TestEnvironment {
        &self.environment
    }
}

pub fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// Cargo builds only this package's programs for its tests. The server lands beside them, which is on a world's `PATH`.
fn server() -> &'static Path {
    static SERVER: OnceLock<PathBuf> = OnceLock::new();
    SERVER.get_or_init(|| {
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--quiet", "--workspace", "--bin", "bookshop-server"]).current_dir(shipped(""));
        assert!(build.args((!cfg!(debug_assertions)).then_some("--release")).status().unwrap().success());
        Path::new(env!("CARGO_BIN_EXE_codex-dw")).with_file_name("bookshop-server")
    })
}

impl Shop {
    pub fn new() -> Self {
        let environment = TestEnvironment::new();
        for (name, source) in [
            ("ir.json", "ir.json"),
            ("bindings.json", "bindings.json"),
            ("context.json", "profile/context/catalogue.json"),
        ] {
            environment.write(name, std::fs::read(shipped("examples/warble").join(source)).unwrap());
        }
        std::os::unix::fs::symlink(server(), environment.path("server")).unwrap();
        let dedicated_home = environment.root.join("dedicated");
        std::fs::create_dir(&dedicated_home).unwrap();
        Self { environment, dedicated_home }
    }

    pub fn edit(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let mut document = serde_json::from_str(&self.read(file)).unwrap();
        change(&mut document);
        self.write(file, format!("{document:#}"));
    }

    pub fn edit_component(&self, id: &str, change: impl FnOnce(&mut Value)) {
        self.edit("ir.json", |ir| {
            change(ir["components"].as_array_mut().unwrap().iter_mut().find(|it| it["id"] == id).unwrap());
        });
    }

    /// The flags that bind `recommend`, which is made to suit the transport.
    pub fn recommend(&self, transport: &str) -> String {
        let mode = if transport == "turn" { "pinned" } else { "runtime_selected" };
        self.edit_component("recommend", |component| component["context_binding"]["binding_mode"] = json!(mode));
        format!("--transport {transport} --component recommend --server-command server --server shop {MODELS} {GRANTS}")
    }

    /// The flags that bind `window` on its own, as a component that renders and calls nothing.
    pub fn lone_window(&self) -> String {
        self.edit_component("window", |window| {
            window["llm_calls"][0]["component_calls"] = json!([]);
            window["required_capabilities"] = json!(["render_contract", "llm:strong"]);
        });
        format!("--transport orchestrate --component window --server-command server {MODELS}")
    }

    /// `line` is split at white space.
    #[track_caller]
    pub fn cli(&self, line: &str) -> Outcome {
        self.warble(line.split_whitespace())
    }

    pub fn command_for(&self, command: &str, flags: &str) -> Command {
        let home = self.dedicated_home.to_str().unwrap();
        let args =
            [command, "ir.json", "a sea story", "--codex-home", home].into_iter().chain(flags.split_whitespace());
        self.command("warble-codex-local", args)
    }

    #[track_caller]
    pub fn dispatch(&self, flags: &str) -> Outcome {
        self.run(&mut self.command_for("dispatch", flags))
    }

    pub fn start(&self, command: &str, flags: &str) -> Running {
        Running::start(&mut self.command_for(command, flags))
    }

    /// Scripts the step `component.step`.
    pub fn on(&self, step: &str, actions: impl IntoIterator<Item = Action>) {
        self.model.on(&format!(": {step}. "), actions);
    }

    /// The first request of each thread of a step.
    pub fn asked(&self, step: &str) -> Vec<Request> {
        self.model.requests_for(&format!(": {step}. ")).into_iter().filter(|request| request.step == 0).collect()
    }

    /// Scripts a `recommend` in which all goes well.
    pub fn script_recommend(&self, transport: &str) {
        let shelf = answer(transport, "pick_shelf", "shelf", json!("sea"));
        self.on("recommend.pick_shelf", [Action::mcp("shop", "list_shelves", json!({})), shelf]);
        self.on("recommend.choose", [find("sea"), answer(transport, "choose", "book", json!({"title": "Moby-Dick"}))]);
        let second = answer(transport, "choose_again", "second_book", json!({"title": "The Moonstone"}));
        self.on("recommend.choose_again", [find("mystery"), second]);
    }

    /// Makes any attempt to start Codex leave a mark, which [`Self::expect_no_codex`] looks for.
    pub fn forbid_codex(&self) {
        self.write_program(&self.codex, &format!("touch '{}'; exit 1", self.path("codex-ran").display()));
    }

    #[track_caller]
    pub fn expect_no_codex(&self) {
        assert!(!self.path("codex-ran").exists(), "Codex was started");
    }

    /// Kills this world's Codex processes that have this `subcommand`.
    pub fn kill_codex(&self, subcommand: &str) {
        let found = self.processes().into_iter().filter(|process| process.command.contains(subcommand));
        found.for_each(|process| process.signal(Signal::KILL));
    }

    /// The files in the world that hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<String> {
        let found = Command::new("grep").args(["-rlF", "-D", "skip", text]).arg(&self.root).output().unwrap();
        String::from_utf8_lossy(&found.stdout).lines().map(str::to_owned).collect()
    }
}

pub fn find(shelf: &str) -> Action {
    Action::mcp("shop", "find_books", json!({"shelf": shelf}))
}

/// A successful answer in the wrapper that the transport expects.
pub fn answer(transport: &str, step: &str, produces: &str, value: Value) -> Action {
    Action::reply(match transport {
        "orchestrate" => json!({"warble_step": step, "produces": produces, "ok": true, "value": value, "error": null}),
        _ => json!({produces: value}),
    })
}

/// The `t` of each event, joined by spaces.
pub fn kinds(events: &[Value]) -> String {
    events.iter().map(|event| event["t"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

pub fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().map(String::as_str).collect::<Vec<_>>().join(" ")
}

pub fn of_kind<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["t"] == kind).collect()
}
