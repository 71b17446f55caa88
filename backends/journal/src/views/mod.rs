//! Small projections of a run's state, which can always be derived from the journal again.

pub(crate) mod summary;
