//! The recursion point of the interpreter.

use std::rc::Rc;
use std::sync::Arc;

use dw_planner::Operation;
use futures::future::LocalBoxFuture;
use serde_json::Value;

use crate::context::Context;
use crate::error::Outcome;
use crate::workspace::view::WorkspaceView;

pub(crate) trait Evaluator {
    /// `frame.context.path` is the path of the node that `operation` belongs to.
    fn evaluate_operation<'a>(&'a self, operation: &'a Operation, frame: &'a Frame) -> LocalBoxFuture<'a, Outcome>;
}

/// A node's context, and the files that the node sees.
#[derive(Clone)]
pub(crate) struct Frame {
    pub context: Context,
    pub view: WorkspaceView,
}

impl Frame {
    /// The frame of the child node `name`.
    pub fn enter_node(&self, name: &Arc<str>) -> Self {
        let mut child = self.clone();
        child.context.path = self.context.path.join_node(name.clone());
        child
    }

    pub fn with_input(mut self, input: Value) -> Self {
        self.context.values.input = Some(Rc::new(input));
        self
    }
}
