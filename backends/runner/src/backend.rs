//! Maps a stored [`TransportKind`] to its implementation.

use std::rc::Rc;

use dw_agent::{Backend, BackendCapabilities, DryRunBackend};
use dw_codex::{AppServer, CodexProcessConfig, Exec};
use dw_journal::TransportKind;

/// Starts no process until the first request. The caller must shut the backend down.
pub fn create_backend(transport: TransportKind, codex: CodexProcessConfig) -> Rc<dyn Backend> {
    match transport {
        TransportKind::Turn => Rc::new(AppServer::new(codex)),
        TransportKind::Orchestrate => Rc::new(AppServer::new_orchestrating(codex)),
        TransportKind::Exec => Rc::new(Exec::new(codex)),
        TransportKind::Dry => Rc::new(DryRunBackend),
    }
}

/// Returns what the backend of `transport` supports, without creating it.
pub fn get_capabilities(transport: TransportKind) -> BackendCapabilities {
    match transport {
        TransportKind::Turn | TransportKind::Orchestrate => AppServer::CAPABILITIES,
        TransportKind::Exec => Exec::CAPABILITIES,
        TransportKind::Dry => DryRunBackend::CAPABILITIES,
    }
}
