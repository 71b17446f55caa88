//! Controls headless Chromium through the DevTools protocol, over a pair of pipes.
//!
//! Tests that use this module are `#[ignore]`d, so that `cargo test --workspace` does not need Chromium. `.ci/run` runs
//! them with `cargo test --workspace --test plan -- --ignored`. They fail if `CHROMIUM` is unset and `PATH` has no
//! Chromium.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const EXECUTABLE_NAMES: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
                     --disable-background-networking --disable-component-update --disable-sync";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<String>,
    /// All DevTools events received so far.
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let mut candidates =
            std::env::split_paths(&path).flat_map(|directory| EXECUTABLE_NAMES.map(|name| directory.join(name)));
        let program =
            std::env::var_os("CHROMIUM").map(Into::into).or_else(|| candidates.find(|program| program.is_file()));
        let profile = TempDir::new().unwrap();
        // Chromium reads commands from descriptor 3 and replies on 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .arg(program.expect("install Chromium, or set CHROMIUM to its path"))
            .args(FLAGS.split_whitespace())
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .arg("about:blank")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, events: Vec::new(), _profile: profile };
        let target = browser.send_command("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let attached = browser.send_command("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = attached["sessionId"].as_str().map(str::to_owned);
        browser.send_command("Network.enable", json!({}));
        browser.send_command("Log.enable", json!({}));
        browser.send_command("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        dw_test_support::wait_until("the page has loaded", || {
            browser.evaluate("location.protocol == 'file:' && document.readyState == 'complete'") == true
        });
        browser
    }

    pub fn send_command(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.as_str().into();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let mut message: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium closed its reply pipe")).unwrap();
            if message.get("id").is_some() {
                assert!(message.get("error").is_none(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.send_command("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))["result"]["value"]
            .take()
    }

    pub fn press_key(&mut self, key: &str, code: u32, text: &str) {
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            self.send_command(
                "Input.dispatchKeyEvent",
                json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text }),
            );
        }
    }

    /// Returns the requests for subresources, and the log entries such as those for blocked requests.
    pub fn list_unexpected_events(&self) -> Vec<&Value> {
        let is_unexpected = |event: &&Value| match event["method"].as_str() {
            Some("Network.requestWillBeSent") => {
                event["params"]["type"] != "Document" && event["params"]["request"]["url"] != "data:,"
            }
            method => method == Some("Log.entryAdded"),
        };
        self.events.iter().filter(is_unexpected).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium and its child processes exit when the command pipe is closed.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
