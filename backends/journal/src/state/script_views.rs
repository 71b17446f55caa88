//! The revisions that a script's requests were given.
//!
//! A script's request reads whatever is integrated when the request is made, which depends on completion order. The
//! revision is part of the request's fingerprint, so a resume must give the request the same revision to reuse it.

use std::collections::HashMap;
use std::ops::Range;

use dw_git::Revision;

#[derive(Clone, Debug, Default)]
pub(crate) struct ScriptViewHistory {
    /// The views of earlier executions, by request id. Cleared when the current execution does new work.
    earlier: HashMap<String, RecordedView>,
    /// The views of the current execution, by request id.
    current: HashMap<String, RecordedView>,
    /// The writers that each execution completed or reused, in order.
    finished_writers: Vec<String>,
    /// The index in `finished_writers` of the current execution's first entry.
    execution_start: usize,
    /// Whether any view was resolved while a writer was running.
    is_timing_dependent: bool,
    workflow_hash: String,
}

#[derive(Clone, Debug)]
struct RecordedView {
    revision: Option<Revision>,
    /// The entries of `finished_writers` that preceded the request in its execution.
    preceding_writers: Range<usize>,
    /// Whether the script was edited after the view was recorded.
    predates_edit: bool,
}

impl ScriptViewHistory {
    /// An edit can move a request, so it discards the earlier views unless one of them depended on timing.
    pub fn start_execution(&mut self, workflow_hash: &str) {
        let is_edited = std::mem::replace(&mut self.workflow_hash, workflow_hash.to_owned()) != workflow_hash;
        self.earlier.extend(self.current.drain());
        self.earlier.values_mut().for_each(|view| view.predates_edit |= is_edited);
        self.execution_start = self.finished_writers.len();
        if is_edited && !self.is_timing_dependent {
            self.discard_earlier_views();
        }
    }

    /// Makes later requests resolve their views again, so that they read the new work.
    pub fn discard_earlier_views(&mut self) {
        self.earlier.clear();
    }

    pub fn record_view(&mut self, id: &str, revision: Option<Revision>, is_timing_dependent: bool) {
        let preceding_writers = self.execution_start..self.finished_writers.len();
        self.current.insert(id.to_owned(), RecordedView { revision, preceding_writers, predates_edit: false });
        self.is_timing_dependent |= is_timing_dependent;
    }

    /// Has no effect unless the writer `id` is a script's request.
    pub fn record_finished_writer(&mut self, id: &str) {
        if self.current.contains_key(id) {
            self.finished_writers.push(id.to_owned());
        }
    }

    /// The earlier view of `id`, unless it contains the change of a writer that the edited script has not requested.
    pub fn find_earlier_view(&self, id: &str) -> Option<Option<Revision>> {
        let RecordedView { revision, preceding_writers, predates_edit } = self.earlier.get(id)?;
        let is_requested = |writer| self.current.contains_key(writer);
        (!predates_edit || self.finished_writers[preceding_writers.clone()].iter().all(is_requested))
            .then_some(*revision)
    }
}
