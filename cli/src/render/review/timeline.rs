//! Measures the active time of a run: the time during which at least one call or command was running.
//!
//! The time between executions, and the time spent only waiting for an approval, is excluded.

use std::time::{Duration, SystemTime};

use dw_journal::{Progress, RunState};

/// The union of the intervals of a run's calls and commands.
pub struct ActiveTime {
    /// Start of each disjoint active period, in order, with the total active time before that period.
    periods: Vec<(SystemTime, Duration)>,
    pub total: Duration,
}

/// Returns the start and end time, or `None` if there is no start. An unfinished interval ends at the run's last
/// update.
pub fn get_interval(progress: &Progress, state: &RunState) -> Option<(SystemTime, SystemTime)> {
    let start = humantime::parse_rfc3339(progress.started_at.as_ref()?).ok()?;
    let end = humantime::parse_rfc3339(progress.completed_at.as_ref().unwrap_or(&state.updated_at)).ok()?;
    Some((start, end.max(start)))
}

impl ActiveTime {
    pub fn from_state(state: &RunState) -> Self {
        let all_progress = state
            .calls
            .values()
            .map(|call| &call.progress)
            .chain(state.commands.values().map(|command| &command.progress));
        let mut intervals: Vec<_> = all_progress.filter_map(|progress| get_interval(progress, state)).collect();
        intervals.sort_unstable();
        let (mut time, mut latest_end) = (Self { periods: Vec::new(), total: Duration::ZERO }, SystemTime::UNIX_EPOCH);
        for (start, end) in intervals {
            if start > latest_end {
                time.periods.push((start, time.total));
            }
            time.total += end.duration_since(start.max(latest_end)).unwrap_or_default();
            latest_end = latest_end.max(end);
        }
        time
    }

    /// Returns the active time before `instant`, which must be inside an active period.
    pub fn get_offset(&self, instant: SystemTime) -> Duration {
        let started_periods = &self.periods[..self.periods.partition_point(|(start, _)| *start <= instant)];
        started_periods
            .last()
            .map_or(Duration::ZERO, |(start, offset)| *offset + instant.duration_since(*start).unwrap_or_default())
    }
}

pub fn format_duration(duration: Duration) -> String {
    if duration < Duration::from_mins(1) {
        return format!("{:.1}s", duration.as_secs_f64());
    }
    humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string()
}
