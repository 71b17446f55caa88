//! A coordinator that decides at run time which calls to make.

use std::sync::Arc;

use crate::Region;

/// A compiled script and the result of its static analysis.
#[derive(Clone, Debug)]
pub struct Script {
    /// Self-contained JavaScript, which is also the run's snapshot.
    pub bundle: Arc<str>,
    /// The call sites that static analysis found; the remainder is `Op::Unknown`. The outline is checked and displayed
    /// but never executed: the script requests each node at run time.
    pub outline: Region,
    /// Whether `meta` is known only after the script loads. If so, the workflow's arguments and runtime are
    /// provisional.
    pub meta_is_computed: bool,
}
