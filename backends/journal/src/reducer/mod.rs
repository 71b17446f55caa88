//! How each record changes a run's state. The runner and every reader of a journal use this one reducer.
//!
//! The reducer does no I/O and never fails: a record about unknown work is ignored.

mod call;
mod git;
mod run;
mod work;

use crate::event::{Event, Record};
use crate::state::run::RunState;

impl RunState {
    /// The state after a journal's first record, or `None` if `record` does not create a run.
    pub(crate) fn from_first_record(record: &Record) -> Option<Self> {
        let Event::RunCreated { settings, .. } = &record.event else { return None };
        Some(Self::new(record.run_id.clone(), record.timestamp.clone(), (**settings).clone()))
    }

    /// Applies the journal's next record.
    pub fn apply_record(&mut self, record: &Record) {
        let Record { event, timestamp, phase_id, call_id, .. } = record;
        self.updated_at.clone_from(timestamp);
        match (event, phase_id, call_id) {
            (Event::Git(event), _, worker) => git::apply_git_event(self, worker.as_deref().unwrap_or_default(), event),
            (_, Some(phase), Some(id)) => work::apply_work_event(self, phase, id, event, timestamp),
            (_, Some(phase), None) => run::apply_phase_event(self, phase, event, timestamp),
            (_, None, _) => run::apply_run_event(self, event, timestamp),
        }
    }
}
