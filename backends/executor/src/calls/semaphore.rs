//! Limits how many calls and commands run at once, and orders those that wait.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use tokio::sync::Notify;

/// Orders by descending priority, then by arrival.
type QueueKey = (Reverse<u64>, u64);

pub(crate) struct PrioritySemaphore {
    max_capacity: usize,
    /// Throttling halves the capacity, and each answer raises it by 1.
    capacity: Cell<usize>,
    held_count: Cell<usize>,
    arrival_count: Cell<u64>,
    queue: RefCell<BTreeMap<QueueKey, Rc<Notify>>>,
}

/// Released when dropped.
pub(crate) struct Permit<'a> {
    semaphore: &'a PrioritySemaphore,
    is_held: Cell<bool>,
}

/// Leaves the queue when dropped, whether it acquired a permit or was cancelled.
struct QueueEntry<'a> {
    semaphore: &'a PrioritySemaphore,
    key: QueueKey,
}

impl PrioritySemaphore {
    pub fn new(max_capacity: usize) -> Self {
        let (held_count, arrival_count, queue) = Default::default();
        Self { max_capacity, capacity: Cell::new(max_capacity), held_count, arrival_count, queue }
    }

    /// Calls `on_queued` if no permit is free.
    pub async fn acquire_permit(&self, priority: u64, on_queued: impl FnOnce()) -> Permit<'_> {
        let key = (Reverse(priority), self.arrival_count.replace(self.arrival_count.get() + 1));
        let (_entry, wakeup) = (QueueEntry { semaphore: self, key }, Rc::new(Notify::new()));
        self.queue.borrow_mut().insert(key, wakeup.clone());
        if self.held_count.get() + self.queue.borrow().len() > self.capacity.get() {
            on_queued();
        }
        let is_next = || self.held_count.get() < self.capacity.get() && self.queue.borrow().keys().next() == Some(&key);
        loop {
            while !is_next() {
                wakeup.notified().await;
            }
            // Work that became ready when the permit was released can enter the queue first, with its own priority.
            tokio::task::yield_now().await;
            if is_next() {
                self.held_count.update(|count| count + 1);
                return Permit { semaphore: self, is_held: Cell::new(true) };
            }
        }
    }

    pub fn halve_capacity(&self) {
        self.capacity.update(|capacity| (capacity / 2).max(1));
    }

    pub fn increment_capacity(&self) {
        self.capacity.update(|capacity| (capacity + 1).min(self.max_capacity));
        self.wake_first_waiter();
    }

    fn wake_first_waiter(&self) {
        if let Some(wakeup) = self.queue.borrow().values().next() {
            wakeup.notify_one();
        }
    }
}

impl Permit<'_> {
    /// Releases the permit while `work` runs, so that a call that waits for other calls cannot starve them. Then
    /// acquires a permit again, with the highest priority.
    pub async fn release_during<T>(&self, work: impl Future<Output = T>, on_queued: impl FnOnce()) -> T {
        self.release_permit();
        let output = work.await;
        let reacquired = self.semaphore.acquire_permit(u64::MAX, on_queued).await;
        // If a concurrent `release_during` has already reacquired, the surplus permit is released here.
        reacquired.is_held.swap(&self.is_held);
        output
    }

    fn release_permit(&self) {
        if self.is_held.replace(false) {
            self.semaphore.held_count.update(|count| count - 1);
            self.semaphore.wake_first_waiter();
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.release_permit();
    }
}

impl Drop for QueueEntry<'_> {
    fn drop(&mut self) {
        self.semaphore.queue.borrow_mut().remove(&self.key);
        self.semaphore.wake_first_waiter();
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::poll;

    use super::*;

    #[tokio::test]
    async fn an_early_wakeup_does_not_let_a_waiter_overtake_a_higher_priority() {
        let semaphore = PrioritySemaphore::new(1);
        let first = semaphore.acquire_permit(3, || {}).await;
        let mut low_priority = pin!(semaphore.acquire_permit(1, || {}));
        assert!(poll!(&mut low_priority).is_pending() && poll!(&mut low_priority).is_pending());
        semaphore.increment_capacity();
        assert!(poll!(&mut low_priority).is_pending());

        drop(first);
        assert!(poll!(&mut low_priority).is_pending());
        let high_priority = semaphore.acquire_permit(2, || {}).await;
        assert!(poll!(&mut low_priority).is_pending());
        drop(high_priority);
        low_priority.await;
    }
}
