//! Checks the selectors whose value must have a specific kind, such as an array for `items`.

use dw_ir::message_format::format_suggestion;
use dw_ir::types::{Case, Kind, Origin, Type};
use dw_ir::{Diagnostic, Selector, Severity};

use super::environment::Reachability;
use super::nodes::Checker;
use crate::{MAX_SUGGESTION_SEARCHES, codes};

impl Checker<'_, '_> {
    /// Reports `selector`, the value of the source field `field`, unless each case of `selected` has an `expected`
    /// kind. Returns whether each case does.
    pub fn check_kind(
        &mut self,
        field: &str,
        selector: &Selector,
        selected: &Type,
        expected: &[Kind],
        reachability: Reachability,
    ) -> bool {
        let is_expected =
            |case: &&Case| case.kind().is_none_or(|kind| expected.iter().any(|expected| kind.is_within(*expected)));
        let (matching, mismatched): (Vec<_>, Vec<_>) = selected.cases().iter().partition(is_expected);
        let Some(&mismatch) = mismatched.iter().find(|case| case.as_certain_value().is_some()).or(mismatched.first())
        else {
            return true;
        };
        let never_matches = matching.iter().all(|case| case.kind() == Some(Kind::Null));
        let severity = match mismatch {
            Case::Value(_, Origin::Argument) => reachability.to_severity(),
            _ if never_matches && !mismatched.iter().all(|case| is_skipped(case)) => Some(Severity::Error),
            _ if mismatch.as_certain_value().is_some() => reachability.to_severity(),
            _ => reachability.to_severity().map(|_| Severity::Warning),
        };
        let Some(severity) = severity else { return false };
        let expected_names: Vec<_> =
            expected.iter().filter(|kind| **kind != Kind::Null).map(|kind| kind.describe()).collect();
        let actual = mismatched.into_iter().cloned().collect::<Type>().describe();
        let verb = if never_matches { "is" } else { "may be" };
        let message = format!("`{field}` needs {}, and `{selector}` {verb} {actual}", expected_names.join(" or "));
        let mut diagnostic = Diagnostic::new(severity, codes::WRONG_TYPE, selector.span, message);
        let label = if is_skipped(mismatch) { "the phase is skipped unless this holds" } else { "it is declared here" };
        diagnostic.related.extend(mismatch.span().map(|span| (span, label.to_owned())));
        if self.diagnostics.len() < MAX_SUGGESTION_SEARCHES {
            diagnostic.help = suggest_fix(field, selector, mismatch, expected[0]);
        }
        self.diagnostics.push(diagnostic.label(format!("this {verb} {actual}")));
        false
    }
}

fn is_skipped(case: &Case) -> bool {
    matches!(case, Case::Value(_, Origin::Skipped { .. }))
}

fn suggest_fix(field: &str, selector: &Selector, mismatch: &Case, expected: Kind) -> Option<String> {
    let parent = Type::from(mismatch.clone());
    let inner = parent.list_field_names().into_iter().find(|name| {
        let inner = parent.get_field_type(name);
        !inner.is_unknown() && inner.can_be(expected)
    });
    match inner {
        Some(name) => Some(format_suggestion(format!("{selector}.{name}"))),
        None if is_skipped(mismatch) => Some("give this phase the same `when`".to_owned()),
        None => (field == "when").then(|| format!("to compare it, write `{{ select: {selector}, equals: VALUE }}`")),
    }
}
