//! Step 3 of a round: decides whether the writer integrates its candidate, repairs it or fails.

use dw_git::Id;

use crate::writer::verify::{Acceptance, Verdict};

pub(super) enum Selection {
    Integrate(SelectedCandidate),
    /// The next round starts from `tree`, and its worker is told `reason`.
    Repair {
        tree: Id,
        reason: String,
    },
    Fail {
        reason: String,
    },
}

/// The accepted candidate that becomes the writer's change.
pub(super) struct SelectedCandidate(Acceptance);

impl SelectedCandidate {
    pub fn into_acceptance(self) -> Acceptance {
        self.0
    }
}

/// `verdict` is that of round `round_number`, of a writer that may have `max_repairs` rounds after round 0.
pub(super) fn select_candidate(verdict: Verdict, round_number: u32, max_repairs: u32) -> Selection {
    match verdict {
        Verdict::Accepted(acceptance) => Selection::Integrate(SelectedCandidate(acceptance)),
        Verdict::Rejected { tree, reason } if round_number < max_repairs => Selection::Repair { tree, reason },
        Verdict::Rejected { reason, .. } => Selection::Fail { reason },
    }
}
