//! Builds the diagnostic for a selector that does not, or may not, resolve.

use std::ops::RangeBounds;

use dw_ir::message_format::{format_count, format_name_list, format_preview, format_suggestion};
use dw_ir::types::{AbsenceReason, Case, Kind, Origin};
use dw_ir::{Diagnostic, Selector, Severity, Span, find_closest_match};

use super::trace::{Cause, ResolutionFailure};
use crate::codes;

/// The context of a selector, which determines the severity of a failure and the suggested fix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Placeholder,
    /// An absent value is replaced by a default or omitted.
    Defaulted,
    /// A field of the workflow, which accepts no filter.
    Field,
    /// `key` or `until`. Holds a description of the value that the selector is relative to.
    Relative(&'static str),
}

/// Reports `failure` without the name searches of [`explain_failure`].
pub fn report_failure(
    selector: &Selector,
    failure: &ResolutionFailure,
    usage: Usage,
    severity: Severity,
) -> Diagnostic {
    let (code, verb) = match failure.cause {
        Cause::Always | Cause::Certain(_) => (codes::NO_SUCH_FIELD, "has"),
        Cause::Possible(_) | Cause::MaybeAbsent(_) => (codes::MAYBE_ABSENT, "may have"),
    };
    let label = match (usage, &failure.cause) {
        (Usage::Defaulted, _) => "so the default is always used",
        (_, Cause::Always) => "no such field",
        _ if severity == Severity::Error => "the run would fail here",
        _ => "the run may fail here",
    };
    let span = selector.segments()[failure.segment_index].span;
    Diagnostic::new(severity, code, span, format!("`{selector}` {verb} no value")).label(label)
}

pub fn explain_failure(
    selector: &Selector,
    failure: &ResolutionFailure,
    usage: Usage,
    severity: Severity,
) -> Diagnostic {
    let explainer = Explainer { selector, failure, usage };
    let Explanation { message, help, related } = match &failure.cause {
        Cause::Always => explainer.explain_impossible_field(),
        Cause::Certain(case) | Cause::Possible(case) => explainer.explain_lacking_case(case),
        Cause::MaybeAbsent(absence_reason) => explainer.explain_possible_absence(*absence_reason),
    };
    let diagnostic = report_failure(selector, failure, usage, severity).help(help);
    Diagnostic {
        message,
        related: related.into_iter().filter(|(span, _)| *span != diagnostic.span).collect(),
        ..diagnostic
    }
}

struct Explanation {
    message: String,
    help: String,
    related: Option<(Span, String)>,
}

struct Explainer<'a> {
    selector: &'a Selector,
    failure: &'a ResolutionFailure,
    usage: Usage,
}

impl Explainer<'_> {
    fn get_segment_name(&self) -> &str {
        &self.selector.segments()[self.failure.segment_index]
    }

    fn format_path(&self, range: impl RangeBounds<usize>) -> String {
        let range = (range.start_bound().cloned(), range.end_bound().cloned());
        self.selector.segments()[range].iter().map(|segment| segment.as_str()).collect::<Vec<_>>().join(".")
    }

    fn describe_parent(&self) -> String {
        match self.usage {
            Usage::Relative(start) if self.failure.segment_index == 0 => start.to_owned(),
            _ => format!("`{}`", self.format_path(..self.failure.segment_index)),
        }
    }

    /// Returns `fix`, followed by the `default` filter if the selector is in a placeholder.
    fn append_default_help(&self, fix: &str) -> String {
        match self.usage {
            Usage::Placeholder => format!("{fix}, or write `{{{{{} | default: null}}}}`", self.selector),
            _ => fix.to_owned(),
        }
    }

    fn list_field_names(&self) -> Vec<&str> {
        self.failure.parent.list_field_names()
    }

    fn suggest_field_name(&self) -> Option<String> {
        find_closest_match(self.get_segment_name(), self.list_field_names())
            .filter(|candidate| *candidate != self.get_segment_name())
            .map(format_suggestion)
    }

    fn locate_declaration(&self, label: &str) -> Option<(Span, String)> {
        let non_null = self.failure.parent.cases().iter().filter(|case| case.kind() != Some(Kind::Null));
        non_null.filter_map(Case::span).next().map(|span| (span, label.to_owned()))
    }

    fn explain_impossible_field(&self) -> Explanation {
        let (parent, name, parent_type) = (self.describe_parent(), self.get_segment_name(), &self.failure.parent);
        if parent_type.can_be(Kind::Object) {
            let help = self.suggest_field_name().or_else(|| self.suggest_other_path()).unwrap_or_else(|| {
                match self.list_field_names()[..] {
                    [] => "it has no fields at all".to_owned(),
                    _ => format!("it has {}", format_name_list(self.list_field_names())),
                }
            });
            let related = self.locate_declaration("its fields are declared here");
            return Explanation { message: format!("{parent} has no field `{name}`"), help, related };
        }
        let related = self.locate_declaration("its type is declared here");
        let Some((item, length)) = parent_type.cases().iter().find_map(Case::items) else {
            let message = format!("{parent} is {}, so it has no field `{name}`", parent_type.describe());
            let help = match self.usage {
                Usage::Relative(_) if self.failure.segment_index == 0 => {
                    "only an object has a field to name it by: leave `key` out".to_owned()
                }
                _ => format!("select {parent} itself"),
            };
            return Explanation { message, help, related };
        };
        if name.parse::<usize>().is_ok() {
            let message = format!("{parent} has {}, so nothing is at position {name}", format_count(length, "item"));
            return Explanation { message, help: "positions start at 0".to_owned(), related };
        }
        let help = match item.declares(name) {
            true => format!("its items have that field: place the whole array, or pick one with `0.{name}`"),
            false => "place the whole array, or pick an item by its position, such as `0`".to_owned(),
        };
        Explanation { message: format!("{parent} is an array, so it has no field `{name}`"), help, related }
    }

    /// Suggests the selector with segments removed, or with one segment inserted.
    fn suggest_other_path(&self) -> Option<String> {
        let (parent, index) = (&self.failure.parent, self.failure.segment_index);
        let suggest_path = |middle: &str, from: usize| {
            let parts = [self.format_path(..index), middle.to_owned(), self.format_path(from..)];
            format_suggestion(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("."))
        };
        let segments = self.selector.segments();
        let later_segment = (index + 1..segments.len()).find(|next| parent.declares(&segments[*next]));
        let find_intermediate_field = || {
            self.list_field_names()
                .into_iter()
                .find(|name| parent.get_field_type(name).declares(self.get_segment_name()))
        };
        later_segment
            .map(|next| suggest_path("", next))
            .or_else(|| find_intermediate_field().map(|name| suggest_path(name, index)))
    }

    fn explain_lacking_case(&self, case: &Case) -> Explanation {
        let (parent, name) = (self.describe_parent(), self.get_segment_name());
        let (mut related, kind) = (case.span().map(|span| (span, "this one lacks it".to_owned())), case.kind());
        let (message, help) = match case {
            Case::Value(_, Origin::Skipped { is_certain }) => {
                related = case.span().map(|span| (span, "the phase is skipped unless this holds".to_owned()));
                (
                    format!("{parent} is null {} its phase is skipped", if *is_certain { "because" } else { "when" }),
                    self.append_default_help("give this phase the same `when`"),
                )
            }
            Case::Value(_, Origin::Failed) => (
                format!("{parent} is null when that work failed"),
                self.append_default_help("test its `ok` with `when`"),
            ),
            Case::Value(value, Origin::FirstIteration) => (
                format!("in round 0, {parent} is {}, which has no `{name}`", format_preview(&value.to_value())),
                self.append_default_help("give the agent an `input` to start from"),
            ),
            Case::Value(_, Origin::Argument) if self.format_path(..self.failure.segment_index) == "args" => (
                format!("the argument `{name}` was not given"),
                self.append_default_help(&format!("pass `--arg {name}=VALUE`")),
            ),
            Case::Value(value, Origin::Argument | Origin::Written) => (
                format!("{parent} is {}, which has no `{name}`", format_preview(&value.to_value())),
                self.suggest_other_path().unwrap_or_else(|| self.append_default_help(&format!("give it `{name}`"))),
            ),
            _ if kind == Some(Kind::Null) => {
                (format!("{parent} may be null"), self.append_default_help("test it with `when`"))
            }
            _ => (
                format!("{parent} may be {} that has no `{name}`", kind.map_or("a value", Kind::describe)),
                self.append_default_help(&format!("give every alternative `{name}`")),
            ),
        };
        Explanation { message, help, related }
    }

    fn explain_possible_absence(&self, absence_reason: AbsenceReason) -> Explanation {
        let (parent, name) = (self.describe_parent(), self.get_segment_name());
        match absence_reason {
            AbsenceReason::Optional(declared) => Explanation {
                message: format!(
                    "`{}` is optional, so it may be absent",
                    self.format_path(..=self.failure.segment_index)
                ),
                help: self.append_default_help(&format!("add `{name}` to `required`")),
                related: Some((declared, "declared here, but not required".to_owned())),
            },
            AbsenceReason::Undeclared => Explanation {
                message: format!("{parent} does not declare `{name}`"),
                help: self
                    .suggest_field_name()
                    .unwrap_or_else(|| format!("it declares {}", format_name_list(self.list_field_names()))),
                related: self.locate_declaration("its fields are declared here"),
            },
            AbsenceReason::ArrayTooShort => Explanation {
                message: format!("{parent} may have no item at position {name}"),
                help: self.append_default_help("give the array a `minItems`"),
                related: self.locate_declaration("its type is declared here"),
            },
        }
    }
}
