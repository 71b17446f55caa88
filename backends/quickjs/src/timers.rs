//! The deadlines of the active JavaScript timers.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use crate::messages::Handle;

/// `queue` and `deadlines` always contain the same timers.
#[derive(Default)]
pub struct TimerQueue {
    queue: BTreeSet<(Instant, Handle)>,
    deadlines: HashMap<Handle, Instant>,
}

impl TimerQueue {
    pub fn insert(&mut self, handle: Handle, delay: Duration) {
        let deadline = Instant::now() + delay;
        self.queue.insert((deadline, handle));
        self.deadlines.insert(handle, deadline);
    }

    pub fn remove(&mut self, handle: Handle) {
        if let Some(deadline) = self.deadlines.remove(&handle) {
            self.queue.remove(&(deadline, handle));
        }
    }

    /// Returns the timer with the earliest deadline.
    pub fn peek(&self) -> Option<(Instant, Handle)> {
        self.queue.first().copied()
    }
}
