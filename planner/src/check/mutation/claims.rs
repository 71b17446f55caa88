//! Collects the ownership globs of concurrent branches or items, in a form in which they can be compared.
//!
//! A glob is comparable if all its values are constant, or if they all come from roots that have the same value for
//! every owner. Other globs are omitted, so an overlap warning is never based on an unknown value.

use dw_ir::{Glob, GlobKind, Node, Op, Part, Region, Root, Template};
use serde_json::Value;

use super::overlap::Claim;
use crate::plan::constants::ConstantEnvironment;
use crate::plan::cost::NodeCost;

/// The maximum number of items of nested pipelines that one collector substitutes. Nesting multiplies item counts.
const MAX_NESTED_ITEMS: usize = 10_000;

/// The values that are available to the globs below a node.
#[derive(Clone)]
pub struct GlobEnvironment<'a> {
    pub constants: ConstantEnvironment<'a>,
    /// The roots that have the same value for all the owners being compared. Never includes `input`.
    shared_roots: Vec<Root>,
}

impl<'a> GlobEnvironment<'a> {
    /// The environment of the top-level phases.
    pub fn new(args: Option<&'a Value>) -> Self {
        let constants = ConstantEnvironment { args, ..ConstantEnvironment::default() };
        Self { constants, shared_roots: vec![Root::Args, Root::Outputs] }
    }

    /// For comparing owners that are all inside the body of `node`, and therefore share the roots that it binds.
    pub fn enter_shared_body(&self, node: &Node) -> Self {
        let mut inner = self.enter_owned_body(node);
        inner.shared_roots.extend(Root::ALL.into_iter().filter(|root| *root != Root::Input && node.binds_root(*root)));
        inner
    }

    /// For the body of `node` within one owner. The roots that `node` binds differ between owners.
    pub fn enter_owned_body(&self, node: &Node) -> Self {
        let shared_roots = self.shared_roots.iter().copied().filter(|root| !node.binds_root(*root));
        Self { constants: self.constants.enter_body(node), shared_roots: shared_roots.collect() }
    }

    pub fn with_item(&self, index: usize, value: &'a Value) -> Self {
        Self { constants: ConstantEnvironment { item: Some((index, value)), ..self.constants }, ..self.clone() }
    }

    /// A placeholder of a shared root is compared by the text of its selector.
    fn render_comparable_glob(&self, template: &Template) -> Option<Glob> {
        let is_shared = |part: &Part| match part {
            Part::Text(_) => true,
            Part::Placeholder(placeholder) => {
                placeholder.selector.root().is_some_and(|root| self.shared_roots.contains(&root))
            }
            Part::Unknown(_) => false,
        };
        let render_outline =
            || template.parts.iter().all(is_shared).then(|| Glob::parse_unrendered(template, GlobKind::Ownership));
        self.constants.render_glob(template, GlobKind::Ownership).or_else(render_outline)?.ok()
    }
}

/// One of the concurrent branches or items.
pub struct Owner {
    pub index: usize,
    /// How messages refer to the owner.
    pub name: String,
}

/// Accumulates the claims of the owners of one parallel phase or pipeline.
#[derive(Default)]
pub struct ClaimCollector {
    pub claims: Vec<Claim>,
    nested_item_count: usize,
}

impl ClaimCollector {
    /// Adds the globs of every writer in `region`, at any depth, as claims of `owner`.
    pub fn collect_region(
        &mut self,
        owner: &Owner,
        region: &Region,
        costs: &[NodeCost],
        environment: &GlobEnvironment,
    ) {
        region.nodes().zip(costs).for_each(|(node, cost)| self.collect_node(owner, node, cost, environment));
    }

    /// Adds the globs of every writer in `node`, at any depth, as claims of `owner`.
    pub fn collect_node(&mut self, owner: &Owner, node: &Node, cost: &NodeCost, environment: &GlobEnvironment) {
        if let Op::Mutate(writer) = &node.op {
            self.claims.extend(writer.ownership.iter().filter_map(|template| {
                let glob = environment.render_comparable_glob(template)?;
                Some(Claim { owner: owner.index, name: owner.name.clone(), span: template.span, glob })
            }));
        }
        let Some(body) = node.body() else { return };
        let inner = environment.enter_owned_body(node);
        match cost.items.as_ref().filter(|items| self.nested_item_count + items.len() <= MAX_NESTED_ITEMS) {
            Some(items) => {
                self.nested_item_count += items.len();
                for (index, item) in items.iter().enumerate() {
                    self.collect_region(owner, body, &cost.body, &inner.with_item(index, &item.value));
                }
            }
            None => self.collect_region(owner, body, &cost.body, &inner),
        }
    }
}
