//! The variations of an execution. Each is a trait with one implementation for each mode, so that no other module tests
//! which mode is active. A dry run also replaces the writer; see `writer::runner`.

pub(crate) mod effects;
pub(crate) mod retention;
pub(crate) mod values;
