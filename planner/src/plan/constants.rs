//! The root values that are known before the run starts, for evaluating templates at plan time.

use std::borrow::Cow;

use dw_ir::{Glob, GlobError, GlobKind, Node, Part, Placeholder, Root, Selector, Template, Unresolved, Values};
use serde_json::Value;

/// A field that is `None` is unknown, which is different from absent.
#[derive(Clone, Copy, Default)]
pub(crate) struct ConstantEnvironment<'a> {
    pub args: Option<&'a Value>,
    /// The index and value of the innermost pipeline's item.
    pub item: Option<(usize, &'a Value)>,
    /// Whether `input` equals `item`, which is certain only in a pipeline's first stage.
    pub input_is_item: bool,
}

impl ConstantEnvironment<'_> {
    /// Removes the values that the body of `node` shadows.
    pub fn enter_body(self, node: &Node) -> Self {
        Self {
            item: self.item.filter(|_| !node.binds_root(Root::Item)),
            input_is_item: self.input_is_item && !node.binds_root(Root::Input),
            ..self
        }
    }

    /// Returns `None` if the value is unknown or absent. A default replaces only a value that is known to be absent.
    pub fn resolve_placeholder<'a>(&'a self, placeholder: &'a Placeholder) -> Option<Cow<'a, Value>> {
        self.get_root_value(&placeholder.selector)?;
        placeholder.resolve_value(self).ok()
    }

    /// Returns `None` unless every placeholder in `template` resolves.
    pub fn render_glob(&self, template: &Template, kind: GlobKind) -> Option<Result<Glob, GlobError>> {
        let is_constant = |part: &Part| match part {
            Part::Text(_) => true,
            Part::Placeholder(placeholder) => self.resolve_placeholder(placeholder).is_some(),
            Part::Unknown(_) => false,
        };
        template.parts.iter().all(is_constant).then(|| Glob::render(template, kind, self))
    }

    fn get_root_value(&self, selector: &Selector) -> Option<Cow<'_, Value>> {
        Some(match selector.root()? {
            Root::Args => Cow::Borrowed(self.args?),
            Root::Item => Cow::Borrowed(self.item?.1),
            Root::Input if self.input_is_item => Cow::Borrowed(self.item?.1),
            Root::Index => Cow::Owned(self.item?.0.into()),
            Root::Input | Root::Outputs | Root::Iteration => return None,
        })
    }
}

impl Values for ConstantEnvironment<'_> {
    fn select(&self, selector: &Selector) -> Result<Cow<'_, Value>, Unresolved> {
        let root = self.get_root_value(selector).ok_or_else(|| selector.to_unresolved("it is not known yet"))?;
        selector.resolve_from_root(root)
    }
}
