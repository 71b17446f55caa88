//! Runs a Warble component on the executor, and reports it in Warble's event format.
//!
//! A [`Dispatch`] runs the whole component once. The executor runs every turn of a dispatch or a session.
//!
//! A [`Session`] keeps a thread for one step, with seven operations: start, resume, read, turn, steer, interrupt and
//! fork. Its threads are stored in a [`DedicatedHome`], each with a [`Provenance`] record that prevents any other step
//! from resuming it.

#![warn(missing_docs)]

mod component;
mod dispatch;
mod events;
mod history;
mod home;
mod provenance;
mod session;
mod turn;

use dw_ir::{Call, Op};
use dw_planner::Plan;

pub use component::create_tool_runtime;
pub use dispatch::Dispatch;
pub use events::{SessionRef, TurnRef, TurnStatus};
pub use history::{History, HistoryItem, HistoryTurn};
pub use home::DedicatedHome;
pub use provenance::Provenance;
pub use session::{Session, Step};
pub use turn::TurnOutcome;

/// Returns the name and the call of each step. A step is a phase that contains one call.
fn list_step_calls(plan: &Plan) -> impl Iterator<Item = (&str, &Call)> {
    plan.workflow().body.nodes().filter_map(|phase| match &phase.body()?.nodes().next()?.op {
        Op::Call(call) => Some((phase.name.as_str(), &**call)),
        _ => None,
    })
}
