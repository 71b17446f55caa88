//! Parsing and lowering report an error or succeed, and never panic, after arbitrary edits to a valid document.

use dw_ir::Diagnostic;
use proptest::prelude::*;

use crate::{EVERY_FIELD, create_seeded_config, lower};

proptest! {
    #![proptest_config(create_seeded_config(500))]

    #[test]
    fn diagnostics_of_a_corrupted_document_have_valid_spans(
        edits in prop::collection::vec((0..EVERY_FIELD.len(), 0..12usize, r#"[\[\]{}:,"'\\ \n\t&*!|>#?%é-]{0,3}"#), 1..4),
    ) {
        let mut text = EVERY_FIELD.to_owned();
        for (offset, length, inserted) in edits {
            text.replace_range(text.floor_char_boundary(offset)..text.floor_char_boundary(offset + length), &inserted);
        }
        let (workflow, diagnostics) = lower(&text);
        prop_assert!(workflow.is_some() || diagnostics.iter().any(Diagnostic::is_error));
        for diagnostic in diagnostics {
            prop_assert!(text.get(diagnostic.span.range()).is_some(), "{diagnostic:?}");
        }
    }
}
