//! The phases of one region by name, and the checks on their order.

use std::collections::{HashMap, HashSet};

use dw_ir::message_format::{format_name_list, suggest_or_list};
use dw_ir::{Diagnostic, Flow, Node, Region, Schedule, Selector, Spanned};
use petgraph::algo::kosaraju_scc;

use crate::{MAX_SUGGESTION_SEARCHES, codes};

#[derive(Default)]
pub struct PhaseTable<'a> {
    nodes: Vec<&'a Node>,
    indices: HashMap<&'a str, usize>,
    repeated: HashSet<&'a str>,
}

impl<'a> PhaseTable<'a> {
    pub fn new(region: &'a Region) -> Self {
        let mut phases = Self { nodes: region.nodes().collect(), ..Self::default() };
        for (index, phase) in region.nodes().enumerate() {
            if *phases.indices.entry(phase.name.as_str()).or_insert(index) != index {
                phases.repeated.insert(phase.name.as_str());
            }
        }
        phases
    }

    pub fn get_phase(&self, index: usize) -> &'a Node {
        self.nodes[index]
    }

    pub fn find_index(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub fn is_repeated(&self, name: &str) -> bool {
        self.repeated.contains(name)
    }

    /// Returns the error for the unknown phase `name`, or `None` if `name` or some phase's id is invalid and already
    /// reported.
    pub fn report_unknown_phase(&self, name: &Spanned<String>, help: Option<String>) -> Option<Diagnostic> {
        if self.find_index("").is_some() || name.is_empty() {
            return None;
        }
        let diagnostic =
            Diagnostic::error(codes::UNKNOWN_PHASE, name.span, format!("there is no phase `{}`", name.value));
        Some(Diagnostic { help, ..diagnostic.label("not the id of a phase") })
    }

    /// Returns the help for an unknown `name` in the phase at `reader_index`. `selector` is `None` for a name in
    /// `after`.
    pub fn suggest_phase(
        &self,
        name: &Spanned<String>,
        selector: Option<&Selector>,
        reader_index: usize,
        enclosing: &[Self],
    ) -> String {
        let names = || self.nodes.iter().map(|phase| phase.name.as_str());
        let contains_name =
            |phase: &&Node| phase.body().is_some_and(|body| body.nodes().any(|node| node.name.value == name.value));
        let parent_index = self.nodes.iter().position(contains_name);
        let selector_text = selector.map_or_default(|selector| format!("{selector}."));
        if let Some(dotted) =
            names().find(|id| id.contains('.') && selector_text.starts_with(&format!("outputs.{id}.")))
        {
            format!("a selector cannot reach `{dotted}`, since its id has a dot: rename that phase")
        } else if selector.is_some() && parent_index == Some(reader_index) {
            format!("`{}` is a step of this phase; only the stage or round before can be read, as `input`", name.value)
        } else if let Some(phase) = parent_index.map(|index| self.get_phase(index)) {
            format!("`{}` is inside the phase `{}`: name the phase", name.value, phase.name.value)
        } else if enclosing.iter().any(|table| table.find_index(name).is_some()) {
            format!("`{}` is outside these nested phases, which can refer only to one another", name.value)
        } else {
            suggest_or_list(name, "the phases are", names())
        }
    }

    /// Checks that each `after` names a phase of `region` and creates no cycle.
    pub fn check_order(&self, region: &Region, enclosing: &[Self], diagnostics: &mut Vec<Diagnostic>) {
        let is_dataflow = matches!(region.flow(), Flow::Phases { schedule: Schedule::Dataflow, .. });
        let (mut forward_edges, mut unknown) = (Vec::new(), Vec::new());
        for (index, phase) in self.nodes.iter().enumerate() {
            for name in phase.after.iter().filter(|name| !self.is_repeated(name)) {
                match self.find_index(name) {
                    None => unknown.push((index, name)),
                    Some(target) if target == index => {
                        let message = format!("`{}` waits for itself, which is a cycle", name.value);
                        diagnostics.push(
                            Diagnostic::error(codes::PHASE_CYCLE, name.span, message).help("remove it from `after`"),
                        );
                    }
                    Some(target) if target > index => forward_edges.push((index, target, name)),
                    Some(_) => {}
                }
            }
        }
        diagnostics.extend(unknown.into_iter().enumerate().filter_map(|(count, (index, name))| {
            self.report_unknown_phase(
                name,
                (count < MAX_SUGGESTION_SEARCHES).then(|| self.suggest_phase(name, None, index, enclosing)),
            )
        }));
        if is_dataflow {
            return self.check_cycles(region, &forward_edges, diagnostics);
        }
        diagnostics.extend(forward_edges.into_iter().map(|(index, target, name)| {
            let message =
                format!("`{}` waits for `{}`, which runs later", self.get_phase(index).name.value, name.value);
            Diagnostic::error(codes::PHASE_ORDER, name.span, message)
                .label("phases run in the order written, so this is a cycle")
                .related(self.get_phase(target).span(), "it is declared here")
                .help(format!("move `{}` above this phase, or set `schedule: dataflow`", name.value))
        }));
    }

    /// Reports each cycle once, at its first `after` that names a later phase. Every cycle has such an edge.
    fn check_cycles(
        &self,
        region: &Region,
        forward_edges: &[(usize, usize, &Spanned<String>)],
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        if forward_edges.is_empty() {
            return;
        }
        let mut components = kosaraju_scc(region.graph());
        let mut component_indices = vec![0; self.nodes.len()];
        for (component, members) in components.iter().enumerate() {
            members.iter().for_each(|member| component_indices[member.index()] = component);
        }
        for (index, target, name) in
            forward_edges.iter().filter(|(index, target, _)| component_indices[*index] == component_indices[*target])
        {
            let mut members = std::mem::take(&mut components[component_indices[*index]]);
            if members.is_empty() {
                continue;
            }
            members.sort_unstable();
            let names = format_name_list(members.iter().map(|member| self.get_phase(member.index()).name.as_str()));
            diagnostics.push(
                Diagnostic::error(codes::PHASE_CYCLE, name.span, format!("{names} wait for one another in a cycle"))
                    .label(format!("`{}` waits for this", self.get_phase(*index).name.value))
                    .related(self.get_phase(*target).span(), "which in turn has to wait for it")
                    .help("remove this name from `after`; writers, commands and approvals keep the order written"),
            );
        }
    }
}
