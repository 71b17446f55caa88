//! Records results in the journal, and decides which stored results may be reused.

pub(crate) mod reuse;
pub(crate) mod staleness;
pub(crate) mod store;
