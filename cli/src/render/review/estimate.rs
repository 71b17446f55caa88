//! Estimates the calls, tokens and duration of a plan from the completed runs of the same workflow file.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use dw_ir::message_format::format_count;
use dw_ir::types::Count;
use dw_journal::{RunStore, Status};
use serde::Serialize;

use super::timeline::{ActiveTime, format_duration};

/// Only the newest runs are searched, so that the time of `plan` does not grow with the history.
const MAX_SEARCHED_RUNS: usize = 200;
const MAX_SAMPLED_RUNS: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    /// Number of completed runs in the sample.
    runs: u64,
    calls: u64,
    tokens: u64,
    seconds: f64,
}

impl Estimate {
    /// Clamps the mean call count to `bounds`, and scales the mean tokens and duration to the result.
    ///
    /// Returns `None` if `workflow` has no completed run that made a call. Dry runs are ignored.
    pub fn from_history(store: &RunStore, workflow: &Path, bounds: Count, concurrency: u32) -> Option<Self> {
        let matching_runs = store.list_runs().ok()?.into_iter().take(MAX_SEARCHED_RUNS).filter(|run| {
            run.read_listing().is_ok_and(|listing| {
                let summary = listing.summary;
                summary.workflow == workflow && summary.status == Status::Completed && !summary.dry_run
            })
        });
        let states = matching_runs.filter_map(|run| run.read_state().ok()).filter(|state| state.agent_calls_used > 0);
        let samples: Vec<_> = states
            .take(MAX_SAMPLED_RUNS)
            .map(|state| {
                [
                    f64::from(state.agent_calls_used),
                    state.usage.total_tokens() as f64,
                    ActiveTime::from_state(&state).total.as_secs_f64(),
                ]
            })
            .collect();
        let runs = std::num::NonZero::new(samples.len())?.get();
        let [mean_calls, tokens, seconds] =
            [0, 1, 2].map(|column| samples.iter().map(|sample| sample[column]).sum::<f64>() / runs as f64);
        let calls = (mean_calls.round() as u64).max(bounds.min).min(bounds.max.unwrap_or(u64::MAX));
        // Up to `concurrency` calls run concurrently, and take the time of one call.
        let count_batches = |calls: f64| (calls / f64::from(concurrency)).ceil();
        Some(Self {
            runs: runs as u64,
            calls,
            tokens: (tokens * calls as f64 / mean_calls).round() as u64,
            seconds: (seconds * count_batches(calls as f64) / count_batches(mean_calls) * 10.0).round() / 10.0,
        })
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let duration = format_duration(Duration::try_from_secs_f64(self.seconds).unwrap_or_default());
        let (calls, runs) = (format_count(self.calls, "call"), format_count(self.runs, "earlier run"));
        write!(formatter, "about {} tokens and {duration} for {calls}, going by {runs}", self.tokens)
    }
}
