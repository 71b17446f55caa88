//! Checks each schema once, however many calls share it, and caches its type.

use std::collections::{HashMap, HashSet};

use dw_ir::message_format::format_name_list;
use dw_ir::types::{Kind, SchemaMode, Type};
use dw_ir::{Diagnostic, ObjectId, Schema, SpannedValue};

use super::mutation::codes::NO_VERDICT;
use crate::codes;
use crate::schema::{Validity, check_validity, dereference_root, derive_strict_form};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Arguments,
    Answer,
    /// A verifier's answer. Its `accepted` is always sent as a plain boolean.
    Verdict,
    /// A schema that is never sent to a model, or that a frontend generated.
    Internal,
}

#[derive(Default)]
pub struct SchemaCache {
    /// Each entry keeps its schema alive, so that the address in its `ObjectId` is not reused.
    checked: HashMap<(ObjectId, Purpose), (SpannedValue, Type, Option<Diagnostic>)>,
    warned: HashSet<ObjectId>,
    /// Whether any schema has a diagnostic, in which case a missing bound may be a misspelt keyword.
    pub has_diagnostics: bool,
}

impl SchemaCache {
    /// Returns the type of `schema`. An invalid schema has the unknown type, which prevents follow-on diagnostics.
    pub fn check_schema(&mut self, schema: &Schema, purpose: Purpose, diagnostics: &mut Vec<Diagnostic>) -> Type {
        let Some((root, id)) = schema.spanned_value().and_then(|root| Some((root, root.object_id()?))) else {
            return Type::unknown();
        };
        if let Some((_, schema_type, error)) = self.checked.get(&(id, purpose)) {
            // The first use may have been in a script branch, which downgraded the error to a warning.
            diagnostics.extend(error.clone());
            return schema_type.clone();
        }
        let first_index = diagnostics.len();
        let schema_type = self.analyze_schema(schema, root, purpose, diagnostics);
        let error = diagnostics[first_index..].iter().find(|diagnostic| diagnostic.is_error()).cloned();
        self.checked.insert((id, purpose), (root.clone(), schema_type.clone(), error));
        schema_type
    }

    fn analyze_schema(
        &mut self,
        schema: &Schema,
        root: &SpannedValue,
        purpose: Purpose,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Type {
        let Validity { diagnostics: schema_diagnostics, has_reliable_type } = check_validity(root);
        let has_diagnostics = !schema_diagnostics.is_empty();
        self.has_diagnostics |= has_diagnostics;
        let mode = match purpose {
            _ if has_diagnostics => SchemaMode::Lenient,
            Purpose::Arguments => SchemaMode::Arguments,
            _ => SchemaMode::Answer,
        };
        let schema_type = if has_reliable_type { Type::from_spanned_schema(root, mode) } else { Type::unknown() };
        let is_sent = matches!(purpose, Purpose::Answer | Purpose::Verdict);
        if is_sent && !schema_type.can_be(Kind::Object) {
            diagnostics.push(report_non_object_output(schema, root, &schema_type));
            return Type::unknown();
        }
        diagnostics.extend(schema_diagnostics);
        if purpose == Purpose::Verdict {
            diagnostics.extend(check_verdict_field(schema, &schema_type));
        }
        if is_sent && !has_diagnostics {
            let verdict = dereference_root(root).get("properties").and_then(|properties| properties.member("accepted"));
            let replaced = verdict.filter(|_| purpose == Purpose::Verdict).map(|verdict| verdict.key.span);
            let warnings = derive_strict_form(root, schema.span, &mut self.warned).warnings.into_iter();
            diagnostics.extend(warnings.filter(|warning| Some(warning.span) != replaced));
        }
        schema_type
    }
}

fn report_non_object_output(schema: &Schema, root: &SpannedValue, answer: &Type) -> Diagnostic {
    let description = if answer.cases().is_empty() { "no value at all".to_owned() } else { answer.describe() };
    let span = root.get("type").map_or(schema.span, |declared| declared.span);
    let help = if Kind::infer_from_keywords(root) == Some(Kind::Object) {
        "write `type: object`"
    } else {
        "put it under a property: `{ type: object, additionalProperties: false, required: [value], \
         properties: { value: … } }`"
    };
    let message = format!("an answer is an object, but this schema describes {description}");
    Diagnostic::error(codes::OUTPUT_NOT_OBJECT, span, message).help(help)
}

fn check_verdict_field(schema: &Schema, answer: &Type) -> Option<Diagnostic> {
    let accepted = answer.get_field_type("accepted");
    if accepted.can_be(Kind::Boolean) {
        return None;
    }
    let names = answer.list_field_names();
    let (span, label) = match accepted.cases().first() {
        Some(case) => (case.span().unwrap_or(schema.span), format!("this is {}", accepted.describe())),
        None if names.is_empty() => (schema.span, "this allows no field".to_owned()),
        None => (schema.span, format!("this has only {}", format_name_list(names))),
    };
    let diagnostic = Diagnostic::error(NO_VERDICT, span, "the verifier's answer needs a boolean `accepted`");
    Some(
        diagnostic
            .label(label)
            .help("declare `accepted: { type: boolean }` in `properties`, and list it in `required`"),
    )
}
