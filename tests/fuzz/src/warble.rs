//! Warble's `ir.json`, under each form of binding.

use dw_ir::Diagnostic;
use dw_warble::{Binding, BindingFlags, BindingSource, BindingsDocument, Transport};
use serde_json::Value;

use crate::{assert_placed, source, workflow};

/// The IR on the first line, and then a bindings file.
pub fn check(text: &str) {
    let (ir, bindings) = text.split_once('\n').unwrap_or((text, ""));
    let model = Some("model".to_owned());
    let flags = BindingFlags {
        cheap_model: model.clone(),
        strong_model: model,
        server_command: "/server".to_owned(),
        ..BindingFlags::default()
    };
    let file = BindingSource::File(BindingsDocument { name: "bindings".to_owned(), text: bindings.to_owned() });
    let mut forms = [Transport::Exec, Transport::Turn, Transport::Orchestrate]
        .map(|transport| (transport, BindingSource::Flags(flags.clone().into())))
        .to_vec();
    forms.push((Transport::Orchestrate, file));

    let parsed = ir.parse::<Value>().unwrap_or_default();
    let ids = parsed["components"].as_array().into_iter().flatten().filter_map(|component| component["id"].as_str());
    // The other pairs are reached by other inputs, which is cheaper than trying them all on each.
    let (transport, form) = forms.swap_remove(text.len() % forms.len());
    for component in ids.map(|id| Some(id.to_owned())).chain([None]) {
        let only_describes = component.is_none();
        bind(ir, &Binding { transport, component, only_describes, timeout: None, form: form.clone() });
    }
}

fn bind(ir: &str, binding: &Binding) {
    let (mut sources, mut diagnostics) = (source(ir), Vec::new());
    let prepared = dw_warble::prepare_profile(binding, None, &mut sources, &mut diagnostics);
    assert_placed(&diagnostics, &sources);
    assert_eq!(prepared.is_none(), diagnostics.iter().any(Diagnostic::is_error));
    let Some(prepared) = prepared else { return };
    assert_eq!(prepared.build_description()["target"], prepared.build_manifest()["target"]);
    if let Some(component) = &binding.component {
        let lowered = prepared.lower_workflow(&mut diagnostics);
        assert_eq!(lowered.name.value, *component);
        let is_refused = diagnostics.iter().any(Diagnostic::is_error);
        let outline = workflow::plan(Some(lowered), None, &sources, &mut diagnostics);
        assert!(is_refused || outline.is_some(), "the checker refuses what the frontend made: {diagnostics:?}");
    }
}
