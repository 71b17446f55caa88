//! A latch that blocks model requests until a test opens it, so that tests order events without sleeping.

use std::sync::{Arc, Condvar, Mutex};

use crate::wait_until;

/// Starts closed, and stays open once opened. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<(Mutex<State>, Condvar)>);

#[derive(Debug, Default)]
struct State {
    is_open: bool,
    arrival_count: usize,
}

impl Gate {
    /// A closed gate, to pass to [`Action::after`](crate::Action::after).
    pub fn new() -> Self {
        Self::default()
    }

    /// Releases the blocked requests. Later requests do not block.
    pub fn open(&self) {
        self.0.0.lock().unwrap().is_open = true;
        self.0.1.notify_all();
    }

    /// Blocks until at least `request_count` requests have reached the gate, including those already released.
    #[track_caller]
    pub fn wait_for(&self, request_count: usize) {
        let has_enough = || self.0.0.lock().unwrap().arrival_count >= request_count;
        wait_until(&format!("{request_count} requests reach the gate"), has_enough);
    }

    pub(crate) fn wait_until_open(&self) {
        let mut state = self.0.0.lock().unwrap();
        state.arrival_count += 1;
        drop(self.0.1.wait_while(state, |state| !state.is_open).unwrap());
    }
}
