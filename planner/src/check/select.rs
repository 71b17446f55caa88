//! Checks selectors: the scope of the root, the order of phases, and the type of each segment.

use dw_ir::message_format::{format_name_list, format_suggestion};
use dw_ir::types::{Case, Kind, Origin, Type};
use dw_ir::{Diagnostic, Placeholder, Root, Selector, Severity, Span, SpannedValue, find_closest_match};

use super::environment::{Reachability, TypeEnvironment};
use super::missing_field::{Usage, explain_failure, report_failure};
use super::nodes::Checker;
use super::trace::{Cause, Guard, Trace, trace_selector};
use crate::{MAX_SUGGESTION_SEARCHES, codes};

/// Limits the product of selectors and type cases. After this many visited cases, every selector has the unknown type.
const MAX_TRACED_CASES: usize = 2_000_000;

impl Checker<'_, '_> {
    /// Returns the type of `selector`. After a reported error the type is unknown, which prevents follow-on
    /// diagnostics.
    pub fn check_selector(&mut self, selector: &Selector, usage: Usage, environment: &TypeEnvironment) -> Type {
        if self.reported_selectors.contains(&(selector.span, Severity::Error)) {
            return Type::unknown();
        }
        // A selector that conflicts with `argsSchema` is an error for any arguments, so the schema is checked first.
        if let Some(declared) = self.trace_declared_argument(selector, environment)
            && matches!(declared.failure.as_ref().map(|failure| &failure.cause), Some(Cause::Always))
        {
            return self.report_trace(selector, declared, usage, environment.reachability);
        }
        match self.resolve_root(selector, environment) {
            Ok(Some((skip, start))) => {
                let (first_index, traced) = (
                    self.diagnostics.len(),
                    self.trace_within_limit(selector, skip, start, &environment.list_visible_guards()),
                );
                let resolved = self.report_trace(selector, traced, usage, environment.reachability);
                if let Some(diagnostic) = self.diagnostics.get_mut(first_index) {
                    diagnostic.help = suggest_other_root(selector, environment).or(diagnostic.help.take());
                }
                resolved
            }
            Ok(None) => Type::unknown(),
            Err(diagnostic) => {
                self.reported_selectors.insert((selector.span, Severity::Error));
                self.diagnostics.push(*diagnostic);
                Type::unknown()
            }
        }
    }

    /// Checks `key` or `until`, which are relative to a value of type `start`. `noun` describes that value in messages.
    pub fn check_relative_selector(
        &mut self,
        selector: &Selector,
        start: Type,
        noun: &'static str,
        reachability: Reachability,
    ) -> Type {
        let traced = self.trace_within_limit(selector, 0, start, &[]);
        self.report_trace(selector, traced, Usage::Relative(noun), reachability)
    }

    pub fn check_placeholder(&mut self, placeholder: &Placeholder, environment: &TypeEnvironment) -> Type {
        let usage = if placeholder.default.is_some() { Usage::Defaulted } else { Usage::Placeholder };
        self.check_selector(&placeholder.selector, usage, environment)
    }

    /// Traces `selector` through `argsSchema`, ignoring this run's arguments. Returns `None` unless the root is `args`.
    pub fn trace_declared_argument(&mut self, selector: &Selector, environment: &TypeEnvironment) -> Option<Trace> {
        (selector.root() == Some(Root::Args)).then(|| {
            self.trace_within_limit(selector, 1, self.declared_args.clone(), &environment.list_visible_guards())
        })
    }

    fn trace_within_limit(&mut self, selector: &Selector, skip: usize, start: Type, guards: &[&Guard]) -> Trace {
        let start = if self.traced_case_count < MAX_TRACED_CASES { start } else { Type::unknown() };
        let traced = trace_selector(selector, skip, start, guards);
        self.traced_case_count += traced.case_count;
        traced
    }

    fn report_trace(
        &mut self,
        selector: &Selector,
        Trace { resolved, failure, .. }: Trace,
        usage: Usage,
        reachability: Reachability,
    ) -> Type {
        let Some(failure) = failure else { return resolved };
        let severity = match (&failure.cause, usage) {
            (Cause::Always, Usage::Defaulted) => Some(Severity::Warning),
            (_, Usage::Defaulted) => None,
            (Cause::Always, _) => Some(Severity::Error),
            (Cause::Certain(_), _) => reachability.to_severity(),
            _ => reachability.to_severity().map(|_| Severity::Warning),
        };
        if let Some(severity) = severity.filter(|severity| self.reported_selectors.insert((selector.span, *severity))) {
            let create_diagnostic = if self.can_search_suggestions() { explain_failure } else { report_failure };
            self.diagnostics.push(create_diagnostic(selector, &failure, usage, severity));
        }
        if matches!(failure.cause, Cause::Always | Cause::Certain(_)) { Type::unknown() } else { resolved }
    }

    fn can_search_suggestions(&self) -> bool {
        self.reported_selectors.len() <= MAX_SUGGESTION_SEARCHES
    }

    /// Returns the number of segments that name the root, and the root's type. `None` means that a reported error hides
    /// it.
    fn resolve_root(
        &self,
        selector: &Selector,
        environment: &TypeEnvironment,
    ) -> Result<Option<(usize, Type)>, Box<Diagnostic>> {
        let integer = || Type::from(Case::Scalar(Kind::Integer));
        let root = selector.root().ok_or_else(|| self.report_unknown_root(selector, environment))?;
        let bound = match root {
            Root::Args => Some(self.args.clone()),
            Root::Outputs => return self.resolve_phase_output(selector, environment),
            Root::Item => environment.item.clone(),
            Root::Index => environment.item.as_ref().map(|_| integer()),
            Root::Input => environment.input.as_ref().map(|input| input.narrow_by_guards(&environment.guards)),
            Root::Iteration => environment.in_loop.then(integer),
        };
        Ok(Some((1, bound.ok_or_else(|| report_out_of_scope(root, selector, environment))?)))
    }

    fn resolve_phase_output(
        &self,
        selector: &Selector,
        environment: &TypeEnvironment,
    ) -> Result<Option<(usize, Type)>, Box<Diagnostic>> {
        let Some(name) = selector.segments().get(1) else { return Ok(Some((1, Case::Scalar(Kind::Object).into()))) };
        let Some(index) = self.phases.find_index(name) else {
            let help = self
                .can_search_suggestions()
                .then(|| self.phases.suggest_phase(name, Some(selector), self.outputs.len(), &self.enclosing_phases));
            return self.phases.report_unknown_phase(name, help).map_or(Ok(None), |diagnostic| Err(diagnostic.into()));
        };
        if self.phases.is_repeated(name) {
            return Ok(None);
        }
        if let Some(output) = self.outputs.get(index) {
            return Ok(Some((2, output.narrow_by_guards(&environment.guards))));
        }
        let diagnostic = |message| Diagnostic::error(codes::PHASE_ORDER, name.span, message).label("no output yet");
        if index > self.outputs.len() {
            let diagnostic = diagnostic(format!("phase `{}` runs later than the phase that reads it", name.value));
            let diagnostic = diagnostic.related(self.phases.get_phase(index).span(), "it is declared here");
            return Err(diagnostic.help(format!("move `{}` above this phase", name.value)).into());
        }
        let help = match environment.input {
            Some(_) => "the previous stage or round is `input`",
            None => "agents of one phase cannot read one another: move the reader to a later phase",
        };
        Err(diagnostic(format!("phase `{}` reads its own output, which exists only once it ends", name.value))
            .help(help)
            .into())
    }

    fn report_unknown_root(&self, selector: &Selector, environment: &TypeEnvironment) -> Box<Diagnostic> {
        let (first, rest) = (&selector.segments()[0], &selector.segments()[1..]);
        let declares_first = |root: Option<&Type>| root.is_some_and(|root| root.declares(first));
        let candidate_roots = [
            (Root::Outputs, self.phases.find_index(first).is_some()),
            (Root::Item, declares_first(environment.item.as_ref())),
            (Root::Input, declares_first(environment.input.as_ref().map(|input| &input.unconditional))),
            (Root::Args, declares_first(Some(&self.declared_args))),
        ];
        let roots = Root::ALL.map(Root::name);
        let prefixed = candidate_roots
            .iter()
            .find(|(_, declares_first)| *declares_first)
            .map(|(root, _)| format!("{}.{selector}", root.name()));
        let root_of_second_segment = rest.first().and_then(|next| match self.phases.find_index(next) {
            Some(_) => Some(Root::Outputs.name()),
            None => self.declared_args.declares(next).then_some(Root::Args.name()),
        });
        // Suggest `outputs.NAME` for `output.NAME` only if `NAME` is a phase.
        let is_plausible =
            |root: &&str| *root != Root::Outputs.name() || rest.is_empty() || root_of_second_segment == Some(root);
        let renamed = find_closest_match(first, roots).filter(is_plausible).or(root_of_second_segment);
        let renamed = renamed.map(|root| selector.to_string().replacen(first.as_str(), root, 1));
        let help = prefixed
            .or(renamed)
            .map_or_else(|| format!("the roots are {}", format_name_list(roots)), format_suggestion);
        let message = format!("a selector cannot start with `{}`", first.value);
        Diagnostic::error(codes::UNKNOWN_ROOT, first.span, message).label("not a root").help(help).into()
    }
}

/// Suggests `input` for `item`, or the reverse, if only the other root has the selected field.
fn suggest_other_root(selector: &Selector, environment: &TypeEnvironment) -> Option<String> {
    let (item, input) = (environment.item.as_ref()?, &environment.input.as_ref()?.unconditional);
    let (own, root, other) = match selector.root()? {
        Root::Item => (item, Root::Input, input),
        Root::Input => (input, Root::Item, item),
        _ => return None,
    };
    let (name, selector_text) = (selector.segments().get(1)?, selector.to_string());
    let (_, path) = selector_text.split_once('.')?;
    (!own.declares(name) && other.declares(name)).then(|| format_suggestion(format!("{}.{path}", root.name())))
}

fn report_out_of_scope(root: Root, selector: &Selector, environment: &TypeEnvironment) -> Box<Diagnostic> {
    let (valid_scope, help) = match root {
        Root::Iteration if environment.item.is_some() => ("a loop", "the position of an item is `index`"),
        Root::Iteration => ("a loop", "make this phase a loop, or remove it"),
        Root::Input => (
            "a pipeline's stages and in a loop",
            "read an earlier phase as `outputs.PHASE`; an agent's own `input` reaches the model by itself",
        ),
        _ if environment.in_loop => ("a pipeline's stages", "a loop has `iteration` and `input`"),
        _ => ("a pipeline's stages", "make this phase a pipeline, or read from `args` or `outputs`"),
    };
    let message = format!("`{}` exists only in {valid_scope}", root.name());
    Diagnostic::error(codes::OUT_OF_SCOPE, selector.segments()[0].span, message)
        .label("no value here")
        .help(help)
        .into()
}

/// The type that contains only `value`.
pub fn create_value_type(value: impl Into<serde_json::Value>, span: Span, origin: Origin) -> Type {
    Case::Value(SpannedValue::from_value(&value.into(), span), origin).into()
}
