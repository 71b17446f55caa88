//! Every corruption of the example's files is either rejected with an error or lowered.

use dw_ir::{Diagnostic, Sources};
use dw_warble::{Binding, BindingFlags, BindingSource, BindingsDocument, Transport, prepare_profile};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const IR: &str = include_str!("../../../examples/warble/ir.json");
const BINDINGS: &str = include_str!("../../../examples/warble/bindings.json");

fn collect_pointers(value: &Value, pointer: String, pointers: &mut Vec<String>) {
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.clone(), member));
    items.chain(members).for_each(|(key, child)| collect_pointers(child, format!("{pointer}/{key}"), pointers));
    pointers.push(pointer);
}

/// Replaces the value at `target` with `literal` or, if that is `None`, with the value at `source`.
fn corrupt_document(document: &mut Value, (target, source, literal): &(Index, Index, Option<Value>)) {
    let mut pointers = Vec::new();
    collect_pointers(document, String::new(), &mut pointers);
    let replacement =
        literal.clone().unwrap_or_else(|| document.pointer(source.get::<String>(&pointers)).unwrap().clone());
    *document.pointer_mut(target.get::<String>(&pointers)).unwrap() = replacement;
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn corrupted_files_are_rejected_or_lowered(
        changes in prop::collection::vec(
            (any::<Index>(), any::<Index>(), prop::option::of(select(vec![json!(null), json!([]), json!({}), json!(""), json!(-1), json!(true)]))),
            1..4,
        ),
        transport in select(vec![None, Some(Transport::Exec), Some(Transport::Turn), Some(Transport::Orchestrate)]),
    ) {
        let mut files: Value = serde_json::from_str(&format!("[{IR}, {BINDINGS}]")).unwrap();
        changes.iter().for_each(|change| corrupt_document(&mut files, change));
        let model = Some("model".to_owned());
        let (component, form) = match transport {
            None => ("window", BindingSource::File(BindingsDocument { name: "bindings.json".to_owned(), text: files[1].to_string() })),
            Some(_) => ("recommend", BindingSource::Flags(Box::new(BindingFlags { cheap_model: model.clone(), strong_model: model, ..BindingFlags::default() }))),
        };
        let transport = transport.unwrap_or(Transport::Orchestrate);
        let binding = Binding { transport, component: Some(component.to_owned()), only_describes: false, timeout: None, form };
        let (mut sources, mut diagnostics) = (Sources::default(), Vec::new());
        sources.add("ir.json", files[0].to_string());

        let prepared = prepare_profile(&binding, None, &mut sources, &mut diagnostics);
        prop_assert_eq!(prepared.is_none(), diagnostics.iter().any(Diagnostic::is_error));
        for span in diagnostics.iter().map(|diagnostic| diagnostic.span) {
            prop_assert!(sources.get(span.file).text.get(span.range()).is_some());
        }
        if let Some(prepared) = prepared {
            prop_assert_eq!(&prepared.build_description()["target"], &prepared.build_manifest()["target"]);
            prop_assert_eq!(prepared.lower_workflow(&mut diagnostics).name.value, component);
        }
    }
}
