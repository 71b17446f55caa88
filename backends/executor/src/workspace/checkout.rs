//! Decides whether work may run in the user's checkout, and records the work that was running there when it changed.
//!
//! The checkout is used only while it equals the snapshot. Once it differs, the execution never uses it again.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use dw_git::ScanMode;
use dw_git::snapshot::SnapshotMonitor;
use dw_journal::Event;
use tokio::sync::Mutex;

use crate::results::store::ResultStore;
use crate::workspace::blocking::run_blocking;
use crate::workspace::inputs::StoredSnapshot;

pub(super) struct CheckoutTracker<'a> {
    results: ResultStore<'a>,
    stored: &'a StoredSnapshot,
    monitor: Arc<Mutex<SnapshotMonitor>>,
    has_changed: Cell<bool>,
    /// The work that no scan has yet shown to have read the snapshot's files, with the time at which it ended.
    unconfirmed_work: RefCell<BTreeMap<String, Option<Instant>>>,
}

impl<'a> CheckoutTracker<'a> {
    pub fn new(results: ResultStore<'a>, stored: &'a StoredSnapshot) -> Self {
        let monitor = stored.store.create_monitor(stored.other_checkout.as_ref().unwrap_or(&stored.snapshot));
        let (has_changed, unconfirmed_work) = Default::default();
        Self { results, stored, monitor: Arc::new(Mutex::new(monitor)), has_changed, unconfirmed_work }
    }

    /// Whether work that starts now may run in the checkout.
    pub async fn is_usable(&self) -> bool {
        self.stored.other_checkout.is_none() && self.is_unchanged(ScanMode::Throttled).await
    }

    /// Notes that `id` is running in the checkout, until [`Self::end_work`].
    pub fn begin_work(&self, id: &str) {
        self.unconfirmed_work.borrow_mut().insert(id.to_owned(), None);
    }

    pub async fn end_work(&self, id: &str) {
        let ended_at = self.unconfirmed_work.borrow_mut().get_mut(id).map(|it| *it.insert(Instant::now()));
        if ended_at.is_some() {
            self.is_unchanged(ScanMode::Throttled).await;
        }
    }

    /// Compares the checkout with its state at the start, and records the first difference. A checkout that cannot be
    /// scanned counts as changed, because the snapshot does not need it.
    pub async fn is_unchanged(&self, mode: ScanMode) -> bool {
        let requested_at = Instant::now();
        let mut monitor = self.monitor.clone().lock_owned().await;
        let get_scan_start = || self.stored.store.get_last_scan_start();
        // Requests that waited for the lock together share one scan.
        if self.has_changed.get() || get_scan_start() > Some(requested_at) {
            return !self.has_changed.get();
        }
        let scan = run_blocking(move || monitor.has_changed(mode).map(|has_changed| (has_changed, monitor))).await;
        let mut work = self.unconfirmed_work.borrow_mut();
        if matches!(scan, Ok((false, _))) {
            work.retain(|_, ended_at| ended_at.is_none() || *ended_at > get_scan_start());
        } else if !self.has_changed.replace(true) {
            self.record_change(std::mem::take(&mut *work).into_keys().collect());
        }
        !self.has_changed.get()
    }

    /// Records that the checkout changed while the calls and commands `in_flight` were running in it.
    pub fn record_change(&self, in_flight: Vec<String>) {
        self.results.record_run_event(Event::RunCheckoutChanged { in_flight });
    }
}
