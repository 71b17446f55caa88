//! Warns about model calls whose output nothing reads.
//!
//! Each phase region is analysed separately, because a selector reads only the `outputs` of its innermost region.

use std::collections::HashSet;

use dw_ir::{
    Diagnostic, Flow, Input, Items, Map, Node, Op, Part, Region, Root, Selector, Template, Workflow, is_barrier,
};

use crate::codes;

pub fn check_unused_outputs(Workflow { body, runtime, .. }: &Workflow, diagnostics: &mut Vec<Diagnostic>) {
    let setup = runtime.setup.iter().flat_map(|program| program.argv.iter()).flat_map(Template::placeholders);
    let setup_selectors: Vec<_> = setup.map(|placeholder| &placeholder.selector).collect();
    let mut regions = vec![body];
    body.nodes().for_each(|phase| phase.walk(&mut |node| regions.extend(node.body())));
    regions.into_iter().for_each(|region| check_region(region, &setup_selectors, diagnostics));
}

fn check_region<'a>(phases: &'a Region, setup_selectors: &[&'a Selector], diagnostics: &mut Vec<Diagnostic>) {
    let Flow::Phases { result, .. } = phases.flow() else { return };
    let mut reads = OutputReads::default();
    for (index, phase) in phases.nodes().enumerate() {
        reads.whole_phases.extend(phase.after.iter().map(|name| name.as_str()));
        phase.walk_outputs_scope(&mut |node| reads.record_node(node, index));
    }
    for selector in setup_selectors.iter().copied().chain(result) {
        reads.record_selector(selector, phases.nodes().len());
    }
    if result.is_none() {
        reads.whole_phases.extend(phases.nodes().next_back().map(|last| last.name.as_str()));
    }
    if reads.has_malformed_read {
        return;
    }
    let candidates = phases.nodes().skip(reads.read_prefix_length);
    for phase in candidates.filter(|phase| !reads.whole_phases.contains(phase.name.as_str())) {
        let name = phase.name.as_str();
        if !reads.partial_phases.contains(name) {
            let help = format!(
                "read `outputs.{name}` in a later phase or in `result`; if it is only a gate, name it in an `after`"
            );
            diagnostics.extend(create_warning(phase, format!("phase `{name}`"), help));
        } else if let Op::Scope(scope) = &phase.op
            && matches!(scope.body.flow(), Flow::Branches)
        {
            for branch in scope.body.nodes().filter(|branch| !reads.fields.contains(&(name, branch.name.as_str()))) {
                let help = format!("read `outputs.{name}.{}`, or remove the agent", branch.name.value);
                diagnostics.extend(create_warning(branch, format!("agent `{}`", branch.name.value), help));
            }
        }
    }
}

/// Returns `None` if `node` has side effects, or if every call in it has a role.
fn create_warning(node: &Node, description: String, help: String) -> Option<Diagnostic> {
    let is_pure_call = !is_barrier(node) && node.contains(|op| matches!(op, Op::Call(call) if call.role.is_none()));
    is_pure_call.then(|| {
        Diagnostic::warning(codes::UNREAD_OUTPUT, node.span(), format!("nothing reads the output of {description}"))
            .label("paid for, then dropped")
            .help(help)
    })
}

/// The parts of one region's `outputs` that are read.
#[derive(Default)]
struct OutputReads<'a> {
    /// A bare `outputs` selector reads every phase whose index is below this.
    read_prefix_length: usize,
    /// The phases that are read as `outputs.PHASE`, listed in an `after`, or are the region's value.
    whole_phases: HashSet<&'a str>,
    /// The phases that occur in `fields`.
    partial_phases: HashSet<&'a str>,
    /// The `(PHASE, FIELD)` of each `outputs.PHASE.FIELD` selector.
    fields: HashSet<(&'a str, &'a str)>,
    /// Whether a template, `input` or item mentions `outputs.` outside a placeholder. The frontend reports that text,
    /// and the phase that it was intended to read is unknown.
    has_malformed_read: bool,
}

impl<'a> OutputReads<'a> {
    fn record_node(&mut self, node: &'a Node, phase_index: usize) {
        node.list_selectors().into_iter().for_each(|selector| self.record_selector(selector, phase_index));
        let mut parts = node.list_templates().into_iter().flat_map(|template| template.parts.iter());
        self.has_malformed_read |=
            parts.any(|part| matches!(part, Part::Text(text) | Part::Unknown(text) if text.contains("{outputs.")));
        if let Op::Map(Map { items: Items::Literal(items), .. }) = &node.op {
            self.has_malformed_read |=
                items.iter().any(|item| item.as_str().is_some_and(|text| text.contains("outputs.")));
        }
        let mut inputs = node.list_calls().into_iter().map(|call| &call.input);
        self.has_malformed_read |=
            inputs.any(|input| matches!(input, Input::Literal(value) if value.to_string().contains("outputs.")));
    }

    fn record_selector(&mut self, selector: &'a Selector, phase_index: usize) {
        match selector.segments() {
            _ if selector.root() != Some(Root::Outputs) => {}
            [_, phase] => self.whole_phases.extend([phase.as_str()]),
            [_, phase, field, ..] => {
                self.partial_phases.insert(phase);
                self.fields.insert((phase, field));
            }
            _ => self.read_prefix_length = self.read_prefix_length.max(phase_index),
        }
    }
}
