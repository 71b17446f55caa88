//! A Responses API server on loopback that records requests and responds according to a test's rules.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use crate::http::{self, Response};
use crate::{Action, Request};

type Rule = Arc<dyn Fn(&Request) -> Option<Action> + Send + Sync>;

/// Rules are evaluated newest first. A request that no rule matches gets [`Action::answer`].
pub struct Model {
    address: SocketAddr,
    state: Arc<ModelState>,
}

#[derive(Default)]
struct ModelState {
    rules: Mutex<Vec<Rule>>,
    requests: Mutex<Vec<Request>>,
}

impl Model {
    /// Listens on a free loopback port until the value is dropped.
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("cannot bind a loopback port");
        let model = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = Arc::downgrade(&model.state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { return };
                // I/O errors are ignored, since tests kill clients deliberately.
                thread::spawn(move || http::serve_connection(&stream, |body| state.respond(body)));
            }
        });
        model
    }

    /// The value for the `base_url` of a Codex model provider.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Adds a rule. If `rule` returns `None` for a request, the earlier rules are evaluated.
    pub fn add_rule(&self, rule: impl Fn(&Request) -> Option<Action> + Send + Sync + 'static) {
        self.state.rules.lock().unwrap().push(Arc::new(rule));
    }

    /// Adds a rule for threads with a prompt that contains `text`: the Nth action answers the request that follows N
    /// tool calls. An action that is not a tool call must be last, and also answers every later request of the thread.
    pub fn on(&self, text: &str, actions: impl IntoIterator<Item = Action>) {
        let (text, actions) = (text.to_owned(), Vec::from_iter(actions));
        self.add_rule(move |request| actions.get(request.count_steps_since(&text)?).cloned());
    }

    /// Answers the next `count` requests of threads with a prompt that contains `text` with `action`.
    pub fn times(&self, count: usize, text: &str, action: Action) {
        let (text, match_count) = (text.to_owned(), AtomicUsize::new(0));
        self.add_rule(move |request| {
            (request.has_prompt_containing(&text) && match_count.fetch_add(1, Ordering::Relaxed) < count)
                .then(|| action.clone())
        });
    }

    /// [`Self::times`] with a `count` of 1.
    pub fn once(&self, text: &str, action: Action) {
        self.times(1, text, action);
    }

    /// Removes all rules and all recorded requests.
    pub fn reset(&self) {
        self.state.rules.lock().unwrap().clear();
        self.take_requests();
    }

    /// Removes and returns the recorded requests.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.requests.lock().unwrap())
    }

    /// The recorded requests in order of arrival. Includes those blocked at a gate, and excludes polls of running
    /// tools.
    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().unwrap().clone()
    }

    /// The recorded requests of threads with a prompt that contains `text`.
    pub fn requests_for(&self, text: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.has_prompt_containing(text)).collect()
    }

    /// The tool outputs, joined by newlines, in the latest request of a thread with a prompt that contains `text`.
    pub fn tool_output(&self, text: &str) -> String {
        self.requests_for(text).pop().map_or_default(|request| request.tool_outputs.join("\n"))
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // The connection unblocks the listener thread, which exits because its weak reference no longer upgrades.
        self.state = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

impl ModelState {
    fn respond(&self, body: Value) -> Response {
        let request = Request::new(body);
        Action::build_poll_response(&request).unwrap_or_else(|| {
            self.requests.lock().unwrap().push(request.clone());
            let rules = self.rules.lock().unwrap().clone();
            rules.iter().rev().find_map(|rule| rule(&request)).unwrap_or_else(Action::answer).build_response(&request)
        })
    }
}
