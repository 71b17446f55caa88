//! Binds Warble IR to models and tools, and owns the form in which a run stores that binding.

use std::error::Error;
use std::path::{Path, PathBuf};

use dw_ir::{Diagnostic, Sources};
use dw_warble::{Binding, PreparedProfile};
use serde_json::Value;

use crate::lower::{Language, LoweredFile};

/// The key of [`WarbleBinding::verifier_program`] among the fields of a stored binding.
const VERIFIER_KEY: &str = "warbleBin";

/// Runs `PROGRAM check-context` with the given standard input. Returns its standard output, or an error message.
pub type ContextVerifier<'a> = &'a dyn Fn(&Path, &str) -> Result<String, String>;

/// Everything besides the IR that Warble's frontend needs.
#[derive(Clone, Debug)]
pub struct WarbleBinding {
    /// The models, tools and context.
    pub binding: Binding,
    /// The program that checks context preconditions. `None` selects the built-in evaluator.
    pub verifier_program: Option<PathBuf>,
}

/// Supplies a binding on demand, because a workflow's language is unknown until its file is parsed.
pub trait BindingProvider {
    /// Called only for Warble IR.
    fn resolve_binding(&self) -> Result<WarbleBinding, BindingError>;

    /// Whether the user set a binding option, which is an error for a workflow in any other language.
    fn is_explicit(&self) -> bool;
}

/// The [`frontend_options`](crate::Snapshot::frontend_options) of an earlier compilation.
#[derive(Clone, Copy, Debug)]
pub struct StoredBinding<'a>(pub &'a Value);

/// Why a workflow cannot be bound.
#[derive(Debug, thiserror::Error)]
pub enum BindingError {
    /// The [`BindingProvider`] rejected its own options.
    #[error(transparent)]
    InvalidOptions(Box<dyn Error + Send + Sync>),
    /// This file is Warble IR, and there is no [`BindingProvider`].
    #[error("{} is Warble IR, which needs a binding", .0.display())]
    Missing(PathBuf),
    /// This file is not Warble IR, and the binding is explicit.
    #[error("{} is not Warble IR, so it takes no binding flag such as --model or --timeout", .0.display())]
    NotApplicable(PathBuf),
    /// The [`StoredBinding`] is that of a workflow in another language.
    #[error("the run did not begin as Warble IR, so it has no binding for it")]
    NotStored,
    /// The binding cannot be stored as JSON.
    #[error(transparent)]
    Serialize(serde_json::Error),
    /// The verifier's path is not UTF-8.
    #[error("--warble-bin: {0}")]
    InvalidVerifierPath(#[source] serde_json::Error),
}

impl WarbleBinding {
    /// Binds the Warble IR in the first file of `sources`. Returns `None` if `diagnostics` then contains an error.
    pub fn prepare_profile(
        &self,
        verifier: Option<ContextVerifier>,
        sources: &mut Sources,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<PreparedProfile> {
        let external = self.verifier_program.as_deref().map(|program| {
            move |request: &str| match verifier {
                Some(verify) => verify(program, request),
                None => Err(format!("cannot run {}: the compile options have no context verifier", program.display())),
            }
        });
        dw_warble::prepare_profile(&self.binding, external.as_ref().map(|verify| verify as _), sources, diagnostics)
    }

    fn to_stored_value(&self) -> Result<Value, BindingError> {
        let mut stored = serde_json::to_value(&self.binding).map_err(BindingError::Serialize)?;
        if let Some(program) = &self.verifier_program {
            stored[VERIFIER_KEY] = serde_json::to_value(program).map_err(BindingError::InvalidVerifierPath)?;
        }
        Ok(stored)
    }
}

impl BindingProvider for StoredBinding<'_> {
    fn resolve_binding(&self) -> Result<WarbleBinding, BindingError> {
        let binding = serde_json::from_value(self.0.clone()).map_err(|_| BindingError::NotStored)?;
        Ok(WarbleBinding { binding, verifier_program: self.0[VERIFIER_KEY].as_str().map(PathBuf::from) })
    }

    fn is_explicit(&self) -> bool {
        false
    }
}

/// Lowers `file` if it is Warble IR, and otherwise rejects an explicit binding.
pub(crate) fn apply_binding(
    file: &mut LoweredFile,
    provider: Option<&dyn BindingProvider>,
    verifier: Option<ContextVerifier>,
) -> Result<(), BindingError> {
    if file.language != Language::Warble {
        // A file that cannot be parsed may be Warble IR, and its syntax error is the more useful message.
        let is_rejected = file.workflow.is_some() && provider.is_some_and(BindingProvider::is_explicit);
        return if is_rejected { Err(BindingError::NotApplicable(file.path.clone())) } else { Ok(()) };
    }
    let binding = provider.ok_or_else(|| BindingError::Missing(file.path.clone()))?.resolve_binding()?;
    file.snapshot.frontend_options = binding.to_stored_value()?;
    let profile = binding.prepare_profile(verifier, &mut file.sources, &mut file.diagnostics);
    file.workflow = profile.map(|profile| profile.lower_workflow(&mut file.diagnostics));
    Ok(())
}
