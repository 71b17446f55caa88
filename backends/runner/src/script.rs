//! Connects the TypeScript frontend to the QuickJS engine, which do not depend on each other.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use dw_agent::ScriptEngine;
use dw_ir::{Diagnostic, Failure, Op, SpannedValue, Workflow};
use dw_quickjs::{Limits, QuickJsEngine};
use dw_typescript::TypeScriptFrontend;

/// Creates the engine that runs TypeScript coordinators.
pub fn create_script_engine() -> Rc<dyn ScriptEngine> {
    Rc::new(create_typescript_engine())
}

/// Completes a `workflow` whose `meta` is computed, by evaluating the top level of the coordinator's modules.
///
/// Does nothing if `meta` was read from the source, or if `diagnostics` has an error. Blocks the calling thread, so it
/// must not be called from asynchronous code.
pub fn resolve_meta(
    workflow: &mut Workflow,
    working_directory: PathBuf,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(), Failure> {
    let bundle = match workflow.body.nodes().next().map(|phase| &phase.op) {
        Some(Op::Script(script)) if script.meta_is_computed => script.bundle.clone(),
        _ => return Ok(()),
    };
    if !diagnostics.iter().any(Diagnostic::is_error) {
        let meta = create_typescript_engine().load_meta(bundle, working_directory)?;
        dw_typescript::apply_meta(workflow, &SpannedValue::from_value(&meta, workflow.name.span), diagnostics);
    }
    Ok(())
}

fn create_typescript_engine() -> QuickJsEngine {
    QuickJsEngine::new(Arc::new(TypeScriptFrontend), Limits::default())
}
