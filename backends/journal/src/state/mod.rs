//! The data that a journal reduces to. Serialised, it is `state.json`.

pub(crate) mod git;
pub(crate) mod inputs;
pub(crate) mod progress;
pub(crate) mod run;
pub(crate) mod script_views;
pub(crate) mod work;
