//! Evaluates the operations of a plan.
//!
//! `dispatch` maps each operation to the module that implements it. Those modules evaluate their children through the
//! `Evaluator` trait, and each is given only the components that it uses.

mod approval;
mod call;
mod command;
mod condition;
pub(crate) mod dispatch;
pub(crate) mod evaluator;
mod fan_out;
mod phases;
mod script;
mod sequence;
mod validation;
