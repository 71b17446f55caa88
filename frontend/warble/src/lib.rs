//! Lowers Warble IR to the IR.
//!
//! [`prepare`] reads an `ir.json`, binds it to models and tools, and checks it against the rules of the target. The
//! result can be rendered as a manifest or lowered to a workflow. In the workflow, a step is a call, `consumes` is a
//! data edge, `on_failure` is a recover node, and a render contract is a validate node.

#![warn(missing_docs)]

mod binding;
mod bindings_file;
mod capabilities;
pub mod codes;
mod composition;
mod fields;
mod lower;
mod manifest;
mod preconditions;
mod prepare;
mod profile;
mod prompt;
mod read;
mod render_schema;
mod session;
mod steps;
mod target;

use std::rc::Rc;
use std::time::Duration;

use dw_ir::SpannedValue;

pub use binding::{Binding, BindingFlags, BindingSource, BindingsDocument, Transport};
pub use preconditions::Verifier;
pub use prepare::prepare_profile;
pub use session::SessionStep;

/// Name of this dispatcher in manifests and prompts.
const TARGET: &str = "codex:local";

/// Whether `value` has the key `warble_ir_version`. The version itself is not checked.
pub fn is_ir(value: &SpannedValue) -> bool {
    value.get(read::VERSION_KEY).is_some()
}

/// The selected components of a profile, bound to models and tools, with no error diagnostic.
pub struct PreparedProfile {
    profile: String,
    mode: Mode,
    /// Never empty. In a composition, callees precede their callers and the entry component is last.
    components: Vec<BoundComponent>,
    /// `Some` exactly when `mode` is [`Mode::Composed`].
    limits: Option<bindings_file::LimitValues>,
    timeout: Duration,
}

impl PreparedProfile {
    /// Timeout of each step. On the `orchestrate` transport it also limits the whole run.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    fn entry(&self) -> &BoundComponent {
        &self.components[self.components.len() - 1]
    }
}

struct BoundComponent {
    component: profile::Component,
    /// Shared by all components if the binding comes from flags.
    binding: Rc<binding::ComponentBinding>,
}

/// A transport, with `orchestrate` split by whether a bindings file allows calls between components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Exec,
    Turn,
    Orchestrate,
    Composed,
}

impl Mode {
    fn transport(self) -> Transport {
        match self {
            Self::Exec => Transport::Exec,
            Self::Turn => Transport::Turn,
            Self::Orchestrate | Self::Composed => Transport::Orchestrate,
        }
    }

    fn is_orchestrated(self) -> bool {
        self.transport() == Transport::Orchestrate
    }
}
