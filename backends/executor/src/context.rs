//! The position of a node in a running workflow, and what the node inherits from its ancestors.

use std::rc::Rc;
use std::sync::Arc;

use dw_agent::CancellationToken;
use dw_ir::NodePath;
use dw_planner::RecoveryRule;

use crate::environment::Environment;
use crate::modes::retention::{Persistent, RetentionPolicy};

/// Cheap to clone. A node passes a modified copy to its children.
#[derive(Clone)]
pub(crate) struct Context {
    pub path: NodePath,
    pub phase: Rc<PhaseContext>,
    pub values: Environment,
    /// A free concurrency permit goes to the highest priority.
    pub priority: u64,
    pub retention: &'static dyn RetentionPolicy,
    /// The number of the component invocation that the node belongs to.
    pub invocation: Option<u32>,
    pub cancel: CancellationToken,
}

/// The innermost phase around a node.
#[derive(Default)]
pub(crate) struct PhaseContext {
    /// The phase under which events are recorded. In a component invocation, the phase that made the outermost call.
    pub id: String,
    pub name: Arc<str>,
    /// The rules for the phase's failures, each with the id of its recovery phase.
    pub recoveries: Vec<(RecoveryRule, String)>,
}

impl Context {
    /// The context of a workflow's root.
    pub fn new(values: Environment, cancel: CancellationToken) -> Self {
        let (path, phase) = Default::default();
        Self { path, phase, values, priority: 0, retention: &Persistent, invocation: None, cancel }
    }
}

impl PhaseContext {
    /// A phase that is not in the plan's graph, such as one that a script declares.
    pub fn from_name(name: &str) -> Rc<Self> {
        Rc::new(Self { id: name.to_owned(), name: name.into(), recoveries: Vec::new() })
    }
}
