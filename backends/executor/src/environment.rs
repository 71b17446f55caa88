//! The values that selectors and templates can read at one node.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use dw_ir::{Argv, Failure, Root, Selector, Template, Unresolved, Values, format_as_text};
use indexmap::IndexSet;
use serde_json::Value;

use crate::error::Outcome;
use crate::modes::values::ValuePolicy;

/// Cheap to clone. A node passes a modified copy to its children.
#[derive(Clone)]
pub(crate) struct Environment {
    pub args: Rc<Value>,
    pub outputs: Rc<PhaseOutputs>,
    /// The phases at lower indexes are readable. No schedule can therefore change what a selector reads.
    pub phase_index: usize,
    pub item: Option<Item>,
    pub input: Option<Rc<Value>>,
    pub iteration: Option<u32>,
    pub policy: &'static dyn ValuePolicy,
}

#[derive(Clone)]
pub(crate) struct Item {
    pub value: Rc<Value>,
    pub index: usize,
}

/// The outcomes of the phases of one graph. A failure is stored only if a recovery phase will handle it.
#[derive(Default)]
pub(crate) struct PhaseOutputs {
    scope: Arc<IndexSet<Arc<str>>>,
    outcomes: Vec<OnceCell<Outcome>>,
}

impl PhaseOutputs {
    pub fn new(scope: Arc<IndexSet<Arc<str>>>) -> Self {
        Self { outcomes: vec![OnceCell::new(); scope.len()], scope }
    }

    pub fn get_output(&self, index: usize) -> Option<&Value> {
        self.outcomes.get(index)?.get()?.as_ref().ok()
    }

    pub fn get_failure(&self, index: usize) -> Option<&Failure> {
        self.outcomes.get(index)?.get()?.as_ref().err()
    }

    pub fn set_outcome(&self, index: usize, outcome: Outcome) {
        self.outcomes[index].get_or_init(|| outcome);
    }
}

impl Environment {
    pub fn new(args: Value, policy: &'static dyn ValuePolicy) -> Self {
        let args = Rc::new(args);
        Self { args, outputs: Rc::default(), phase_index: 0, item: None, input: None, iteration: None, policy }
    }

    /// Selects a value for a use that has no default.
    pub fn select_required(&self, selector: &Selector) -> Result<Cow<'_, Value>, Unresolved> {
        self.select(selector).or_else(|unresolved| self.substitute_missing_value(unresolved).map(Cow::Owned))
    }

    /// Renders each value as text inside its one argument, so no value is split or interpreted.
    pub fn render_argv(&self, argv: &Argv) -> Result<Vec<String>, Unresolved> {
        argv.iter().map(|argument| self.render_argument(argument)).collect()
    }

    /// Renders each value as text, with no quotes around a string.
    pub fn render_argument(&self, template: &Template) -> Result<String, Unresolved> {
        template.render_with(self, |_, value| format_as_text(value))
    }

    fn select_output(&self, selector: &Selector) -> Result<Cow<'_, Value>, Unresolved> {
        let Some(phase) = selector.segments().get(1) else {
            let visible = self.outputs.scope.iter().take(self.phase_index).enumerate();
            let outputs =
                visible.filter_map(|(index, name)| Some((name.to_string(), self.outputs.get_output(index)?.clone())));
            return Ok(Cow::Owned(outputs.collect()));
        };
        let index = self.outputs.scope.get_index_of(phase.as_str()).filter(|index| *index < self.phase_index);
        let output = index.and_then(|index| self.outputs.get_output(index));
        let output = output.ok_or_else(|| selector.to_unresolved(format!("phase `{}` has no output", phase.value)))?;
        selector.resolve_from(2, output).map(Cow::Borrowed)
    }
}

impl Values for Environment {
    fn select(&self, selector: &Selector) -> Result<Cow<'_, Value>, Unresolved> {
        let root = match selector.root() {
            Some(Root::Outputs) => return self.select_output(selector),
            Some(Root::Args) => Some(Cow::Borrowed(&*self.args)),
            Some(Root::Input) => self.input.as_deref().map(Cow::Borrowed),
            Some(Root::Item) => self.item.as_ref().map(|item| Cow::Borrowed(&*item.value)),
            Some(Root::Index) => self.item.as_ref().map(|item| Cow::Owned(item.index.into())),
            Some(Root::Iteration) => self.iteration.map(|iteration| Cow::Owned(iteration.into())),
            None => None,
        };
        selector.resolve_from_root(root.ok_or_else(|| selector.to_unresolved("its first name means nothing here"))?)
    }

    fn substitute_missing_value(&self, unresolved: Unresolved) -> Result<Value, Unresolved> {
        self.policy.substitute_missing_value(unresolved)
    }
}
