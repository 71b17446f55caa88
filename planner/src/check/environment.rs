//! The static context of a node: the types of its roots, the conditions that hold, and its reachability.
//!
//! A nested pipeline, loop or phase region shadows some roots. A guard applies only to the binding of its root that was
//! in scope where the guard was written.

use dw_ir::types::Type;
use dw_ir::{Node, OnError, Root, Selector, Severity};

use super::trace::Guard;

/// The context in which one node is checked. `args` and `outputs` are fields of the checker.
#[derive(Clone, Default)]
pub struct TypeEnvironment<'a> {
    /// The item type of the innermost pipeline, or `None` outside a pipeline.
    pub item: Option<Type>,
    /// `None` outside pipelines, loops and later stages.
    pub input: Option<Binding<'a>>,
    pub in_loop: bool,
    /// The `when` of each enclosing node, including those whose root is now shadowed.
    pub guards: Vec<Guard<'a>>,
    pub reachability: Reachability,
    /// For each root, the number of times that it has been bound on the path to this node.
    binding_depths: [u32; Root::ALL.len()],
}

/// Whether a failure of a node ends the run. Ordered from most to least certain.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reachability {
    #[default]
    Certain,
    /// The node is conditional, or `onError: continue` tolerates its failure.
    Possible,
    Never,
}

/// The output type of a node that may be skipped.
#[derive(Clone)]
pub struct Binding<'a> {
    /// Includes the value that the node yields if it is skipped.
    pub unconditional: Type,
    /// The node's guard, and its output type where that guard holds.
    pub guarded: Option<(Guard<'a>, Type)>,
}

impl<'a> TypeEnvironment<'a> {
    /// Returns the environment of `node`'s body, in which the roots that `node` binds are shadowed. The caller sets the
    /// types of those roots.
    pub fn enter_body(&self, node: &Node) -> Self {
        let mut inner = self.clone();
        for root in Root::ALL {
            inner.binding_depths[root as usize] += u32::from(node.binds_root(root));
        }
        inner
    }

    /// Replaces `input` with the output of a stage.
    pub fn bind_input(&mut self, input: Binding<'a>) {
        self.input = Some(input);
        self.binding_depths[Root::Input as usize] += 1;
    }

    /// Lowers the reachability if `on_error` tolerates failures.
    pub fn with_error_policy(mut self, on_error: OnError) -> Self {
        self.reachability = match on_error {
            OnError::Fail => self.reachability,
            OnError::Continue => self.reachability.max(Reachability::Possible),
        };
        self
    }

    /// Identifies the binding that the root of `selector` refers to here.
    pub fn get_binding_depth(&self, selector: &Selector) -> u32 {
        selector.root().map_or(0, |root| self.binding_depths[root as usize])
    }

    /// The guards whose root is not shadowed, and which can therefore narrow a selector here.
    pub fn list_visible_guards(&self) -> Vec<&Guard<'a>> {
        self.guards.iter().filter(|guard| guard.binding_depth == self.get_binding_depth(guard.selector)).collect()
    }
}

impl Reachability {
    /// The severity of an operation that fails whenever it runs, or `None` if it never runs.
    pub fn to_severity(self) -> Option<Severity> {
        match self {
            Self::Certain => Some(Severity::Error),
            Self::Possible => Some(Severity::Warning),
            Self::Never => None,
        }
    }
}

impl From<Type> for Binding<'_> {
    fn from(unconditional: Type) -> Self {
        Self { unconditional, guarded: None }
    }
}

impl Binding<'_> {
    /// The type that a reader under `guards` observes.
    pub fn narrow_by_guards(&self, guards: &[Guard]) -> Type {
        let implied = self.guarded.as_ref().filter(|(required, _)| guards.iter().any(|guard| guard.implies(required)));
        implied.map_or(&self.unconditional, |(_, output)| output).clone()
    }
}
