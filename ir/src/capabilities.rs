//! What a backend declares about itself. The planner and executor consult this and never a backend's name.

/// The features of one backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BackendCapabilities {
    /// How diagnostics refer to the backend, as the subject of a sentence.
    pub name: &'static str,
    /// Whether a model can call components as tools.
    pub component_calls: Support,
}

/// Whether a backend has an optional feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The backend has the feature.
    Available,
    /// The backend lacks the feature.
    Unavailable {
        /// Tells the user how to select a backend that has it.
        help: &'static str,
    },
}
