//! Selects components, binds them and checks every rule that does not depend on whether they run.

use std::rc::Rc;
use std::time::Duration;

use dw_ir::message_format::suggest_or_list;
use dw_ir::{Diagnostic, FileId, Sources};
use dw_syntax::parse_json;
use indexmap::IndexSet;

use crate::bindings_file::{BindingsFile, LimitValues};
use crate::profile::{Component, Profile};
use crate::{
    Binding, BindingFlags, BindingSource, BindingsDocument, BoundComponent, Mode, PreparedProfile, Transport, Verifier,
};
use crate::{codes, composition, preconditions, read, target};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(2);

/// Reads the Warble IR in the first file of `sources`, and binds it with `binding`.
///
/// A bindings file is added to `sources`. Returns `None` if `diagnostics` contains an error afterwards. If `verifier`
/// is `None`, preconditions are evaluated in this process.
pub fn prepare_profile(
    binding: &Binding,
    verifier: Option<Verifier>,
    sources: &mut Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<PreparedProfile> {
    let file = FileId::default();
    let profile = read::read_profile(&parse_json(&sources.get(file).text, file, diagnostics)?, diagnostics)?;
    let mode = match (&binding.form, binding.transport) {
        (BindingSource::File(_), _) => Mode::Composed,
        (_, Transport::Exec) => Mode::Exec,
        (_, Transport::Turn) => Mode::Turn,
        (_, Transport::Orchestrate) => Mode::Orchestrate,
    };
    let mut binder = Binder { profile: &profile, binding, mode, diagnostics: Vec::new() };
    target::check_unsupported_features(&profile.unsupported_features, "the profile", &mut binder.diagnostics);
    let (components, limits) = match &binding.form {
        BindingSource::Flags(flags) => (binder.bind_flags(flags), None),
        BindingSource::File(document) => binder.bind_file(document, sources).unwrap_or_default(),
    };
    let mut rule_diagnostics = binder.diagnostics;
    components.iter().for_each(|bound| target::check_component(bound, mode, &mut rule_diagnostics));
    // An external verifier is a subprocess, which is not started for a profile that already has an error.
    if verifier.is_none() || !rule_diagnostics.iter().any(Diagnostic::is_error) {
        components.iter().for_each(|bound| preconditions::check_preconditions(bound, verifier, &mut rule_diagnostics));
    }
    for diagnostic in rule_diagnostics.iter_mut().filter(|diagnostic| mode == Mode::Composed && diagnostic.is_error()) {
        diagnostic.message.insert_str(0, "unsupported_callee: ");
    }
    diagnostics.append(&mut rule_diagnostics);

    let timeout = binding
        .timeout
        .or(limits.as_ref().map(|limits| limits.to_composition_limits().timeout))
        .unwrap_or(DEFAULT_TIMEOUT);
    let prepared = PreparedProfile { profile: profile.name.value, mode, components, limits, timeout };
    (!diagnostics.iter().any(Diagnostic::is_error)).then_some(prepared)
}

struct Binder<'a> {
    profile: &'a Profile,
    binding: &'a Binding,
    mode: Mode,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Binder<'a> {
    /// Returns the named component or, without a name, every entry point. An empty result has been reported.
    fn select_components(&mut self) -> Vec<&'a Component> {
        let Profile { name, components, .. } = self.profile;
        let error = |span, message| Diagnostic::error(codes::ENTRY, span, message);
        let entries: Vec<_> = components.values().filter(|component| *component.entrypoint).collect();
        let help = |id| suggest_or_list(id, "the entries are", entries.iter().map(|entry| entry.id.as_str()));
        let Some(id) = &self.binding.component else {
            if !self.binding.only_describes || self.mode != Mode::Exec {
                self.diagnostics.push(error(name.span, "missing --component".to_owned()).help(help("")));
                return Vec::new();
            }
            let non_entries = components.values().filter(|component| !*component.entrypoint);
            self.diagnostics.extend(non_entries.filter_map(target::reject_host_executed));
            if entries.is_empty() {
                self.diagnostics.push(error(name.span, format!("the profile `{}` has no entrypoint", name.value)));
            }
            return entries;
        };
        let diagnostic = match components.get(id) {
            Some(component) if *component.entrypoint => return vec![component],
            Some(component) => error(
                component.entrypoint.span,
                format!("component `{id}` is entrypoint:false, so it can only be called"),
            ),
            None => error(name.span, format!("component `{id}` was not found in the profile `{}`", name.value))
                .help(help(id)),
        };
        self.diagnostics.push(diagnostic);
        Vec::new()
    }

    fn bind_flags(&mut self, flags: &BindingFlags) -> Vec<BoundComponent> {
        let (selected, transport) = (self.select_components(), self.mode.transport());
        let (span, steps) = match (&self.binding.component, selected.first()) {
            (_, None) => return Vec::new(),
            (Some(_), Some(component)) => (component.id.span, collect_step_names([*component])),
            (None, _) => (self.profile.name.span, collect_step_names(self.profile.components.values())),
        };
        let binding = Rc::new(flags.resolve_binding(transport, span, &mut self.diagnostics));
        binding.validate(transport, &steps, &mut self.diagnostics);
        selected
            .into_iter()
            .map(|component| BoundComponent { component: component.clone(), binding: binding.clone() })
            .collect()
    }

    fn bind_file(
        &mut self,
        document: &BindingsDocument,
        sources: &mut Sources,
    ) -> Option<(Vec<BoundComponent>, Option<LimitValues>)> {
        let entry = self.select_components().pop();
        let diagnostics = &mut self.diagnostics;
        let value = parse_json(&document.text, sources.add(&document.name, &document.text), diagnostics)?;
        let file = BindingsFile::read(&value, self.binding.timeout, diagnostics)?;
        let mut components = Vec::new();
        for component in composition::collect_reachable_components(self.profile, entry?, diagnostics) {
            composition::check_composable(component, component.id == entry?.id, diagnostics);
            let Some(binding) = file.resolve_binding(component, diagnostics) else { continue };
            binding.validate(Transport::Orchestrate, &collect_step_names([component]), diagnostics);
            components.push(BoundComponent { component: component.clone(), binding: Rc::new(binding) });
        }
        Some((components, Some(file.limits)))
    }
}

fn collect_step_names<'a>(components: impl IntoIterator<Item = &'a Component>) -> IndexSet<&'a str> {
    components.into_iter().flat_map(|component| component.steps.iter()).map(|step| step.name.as_str()).collect()
}
