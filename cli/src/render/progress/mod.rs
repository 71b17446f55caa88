//! Reports the progress of a run on standard error, and prompts for approvals and choices.
//!
//! A terminal gets a live view that is redrawn in place. Any other output gets one line for each event.

mod lines;
mod screen;
mod view;

use std::cell::RefCell;
use std::io::{self, IsTerminal};

use async_trait::async_trait;
use dw_executor::RunObserver;
use dw_journal::{Record, RunState, StalePolicy};
use tokio::sync::{Mutex, oneshot};

use self::screen::Screen;
use self::view::View;
use crate::render::terminal;

pub struct Progress {
    quiet: bool,
    live: Option<RefCell<(View, Screen)>>,
    /// Held while a prompt is displayed. The live view is not drawn during that time.
    prompt_lock: Mutex<()>,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        let can_redraw = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        // A redraw would overwrite trace output.
        let is_live = can_redraw && !quiet && !tracing::enabled!(tracing::Level::INFO);
        Self { quiet, live: is_live.then(RefCell::default), prompt_lock: Mutex::new(()) }
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    /// Updates the live view with `record` without printing a line, as for records that precede `status --watch`.
    pub fn apply_record(&self, record: &Record) {
        if let Some(live) = &self.live {
            live.borrow_mut().0.apply_record(record);
        }
    }

    /// Erases the live view from the terminal.
    pub fn clear_live_view(&self) {
        if let Some(live) = &self.live {
            live.borrow_mut().1.clear();
        }
    }

    /// Repeats `question` until the user types one of `choices`, or its first letter. Returns `None` without a terminal,
    /// or for an empty line.
    async fn prompt_choice<T: Copy>(&self, message: &str, question: &str, choices: [(&str, T); 2]) -> Option<T> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return None;
        }
        let _prompt_guard = self.prompt_lock.lock().await;
        self.clear_live_view();
        // Input typed before the prompt is discarded, so that it cannot answer the prompt.
        let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
        terminal::print_stderr(&format!("\n{}", terminal::escape_control_characters(message)));
        loop {
            terminal::print_stderr(question);
            let (sender, receiver) = oneshot::channel();
            std::thread::spawn(move || sender.send(io::stdin().lines().next()));
            let answer = receiver.await.ok()??.ok()?.trim().to_lowercase();
            let choice = choices.iter().find(|(word, _)| answer == *word || answer == word[..1]);
            if choice.is_some() || answer.is_empty() {
                return choice.map(|(_, value)| *value);
            }
        }
    }
}

#[async_trait(?Send)]
impl RunObserver for Progress {
    fn on_record(&self, record: &Record, state: &RunState) {
        self.apply_record(record);
        let Some(line) = lines::format_event(record, state).filter(|_| !self.quiet) else { return };
        if line.is_notable || !self.is_live() {
            self.clear_live_view();
            terminal::print_stderr(&terminal::escape_control_characters(&line.text));
        }
    }

    fn on_tick(&self, state: &RunState) {
        if let (Some(live), Ok(_)) = (&self.live, self.prompt_lock.try_lock()) {
            let (view, screen) = &mut *live.borrow_mut();
            screen.draw(|max_rows| view.build_rows(state, max_rows, std::time::SystemTime::now()));
        }
    }

    async fn request_approval(&self, gate: &str, message: &str) -> Option<bool> {
        let question = format!("Approve {gate}? Type yes or no, or press Enter to decide later.");
        self.prompt_choice(message, &question, [("yes", true), ("no", false)]).await
    }

    async fn request_stale_policy(&self, message: &str) -> Option<StalePolicy> {
        let question = "Type refresh to pay for them again or keep to reuse them, or press Enter to decide later.";
        self.prompt_choice(message, question, [("refresh", StalePolicy::Refresh), ("keep", StalePolicy::Keep)]).await
    }
}
