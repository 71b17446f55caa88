//! Provides this crate's compiler and validation rules to a script engine.

use std::io;

use dw_ir::{
    CompiledModule, ContextMethod, Diagnostic, FlowOptions, LoweredRequest, NodeRequest, ScriptFrontend, Spanned,
    SpannedValue,
};

use crate::{emit, rules};

/// The [`ScriptFrontend`] for the bundles that [`lower`](crate::lower) produces.
#[derive(Clone, Copy, Debug)]
pub struct TypeScriptFrontend;

impl ScriptFrontend for TypeScriptFrontend {
    fn compile_bundle(&self, bundle: &str) -> io::Result<Vec<CompiledModule>> {
        emit::compile(bundle)
    }

    fn compile_runtime_module(&self, source: &str) -> io::Result<String> {
        emit::compile_module(source)
    }

    fn get_default_pipeline_concurrency(&self) -> u32 {
        dw_syntax::MAX_PIPELINE_CONCURRENCY as u32
    }

    fn read_id(
        &self,
        description: &str,
        value: &SpannedValue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Spanned<String>> {
        rules::read_id(description, value, diagnostics)
    }

    fn read_text<'v>(
        &self,
        method: ContextMethod,
        value: &'v SpannedValue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<&'v str> {
        rules::read_text(method, value, diagnostics)
    }

    fn read_flow_options(
        &self,
        method: ContextMethod,
        options: &SpannedValue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> FlowOptions {
        rules::read_flow_options(method, options, diagnostics)
    }

    fn lower_request(&self, request: NodeRequest<'_>, diagnostics: &mut Vec<Diagnostic>) -> LoweredRequest {
        rules::lower_request(request, diagnostics)
    }
}
