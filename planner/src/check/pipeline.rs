//! Checks a pipeline: the type and number of its items, their keys, and its stages.

use dw_ir::message_format::format_count;
use dw_ir::types::{Case, Count, Kind, Origin, Type};
use dw_ir::{Diagnostic, Items, Map, Node, NodePath, OnError, Selector, Severity, SpannedValue, SpannedValueKind};

use super::environment::{Reachability, TypeEnvironment};
use super::missing_field::Usage;
use super::nodes::{Checker, apply_error_policy};
use crate::codes;
use crate::plan::cost::{ConstantItem, NodeCost};
use crate::plan::item_keys::{KeyError, compute_unique_keys};

impl<'a> Checker<'a, '_> {
    pub fn check_pipeline(&mut self, node: &Node, map: &'a Map, environment: &TypeEnvironment<'a>) -> (Type, NodeCost) {
        let list = self.check_items(&map.items, environment);
        let (item_types, lengths): (Vec<_>, Vec<_>) = list.cases().iter().filter_map(Case::items).unzip();
        let length = lengths.into_iter().reduce(Count::union).unwrap_or(Count::ANY);
        // If no case is an array, `check_items` has reported an error.
        self.has_unknown_bounds |= list.is_unknown() || item_types.is_empty();
        let item = if item_types.is_empty() { Type::unknown() } else { Type::union(item_types) };
        let constant_items = self.check_keys(map, &list, &item, length, environment.reachability);
        let paths = constant_items.iter().flatten().map(|item| NodePath::default().join_item(item.key.as_str()));
        self.check_ids(&map.body, "stages of one pipeline", &paths.collect::<Vec<_>>());

        let mut inner = environment.enter_body(node).with_error_policy(map.on_error);
        inner.item = Some(item.clone());
        inner.input = Some(item.into());
        if length == Count::ZERO {
            inner.reachability = Reachability::Never;
        }
        let (output, body) = self.check_region(&map.body, &inner);
        let mut cost = NodeCost { items: constant_items, ..NodeCost::for_body(length, body) };
        if map.on_error == OnError::Continue {
            cost.calls.min = length.min.saturating_mul(self.count_region_calls_before_failure(&map.body, &cost.body));
        }
        (Case::List(apply_error_policy(output.to_uncertain(), map.on_error, node.span()), length).into(), cost)
    }

    /// Returns the type of the list.
    fn check_items(&mut self, items: &Items, environment: &TypeEnvironment) -> Type {
        match items {
            Items::Literal(literal) => {
                let kind = SpannedValueKind::Array(literal.value.as_slice().into());
                Case::Value(SpannedValue { span: literal.span, kind }, Origin::Written).into()
            }
            Items::Select(selector) => {
                let selected = self.check_selector(selector, Usage::Field, environment);
                self.check_kind("items", selector, &selected, &[Kind::Array], environment.reachability);
                selected
            }
            Items::Unknown => Type::unknown(),
        }
    }

    /// Checks that each item has a unique key. Returns the items if they are one constant list with valid keys.
    fn check_keys(
        &mut self,
        map: &Map,
        list: &Type,
        item: &Type,
        length: Count,
        reachability: Reachability,
    ) -> Option<Vec<ConstantItem>> {
        let diagnostic_count = self.diagnostics.len();
        let key = map.key.as_ref();
        let key_type = key.map(|key| self.check_relative_selector(key, item.clone(), "the item", reachability));
        // A nested pipeline can have one constant list for each item of the enclosing pipeline.
        let constant_lists: Option<Vec<_>> =
            list.cases().iter().map(|case| case.as_certain_value()?.as_array()).collect();
        // A script assigns its own keys.
        let Some(constant_lists) = constant_lists.filter(|lists| !lists.is_empty() && !self.in_script) else {
            let (key, key_type) = key.zip(key_type)?;
            if self.check_kind("key", key, &key_type, &[Kind::String, Kind::Number], reachability) {
                self.diagnostics.extend(check_key_cardinality(key, &key_type, length, reachability));
            }
            return None;
        };
        let mut constant_items = None;
        for items in &constant_lists {
            let values: Vec<_> = items.iter().map(SpannedValue::to_value).collect();
            match compute_unique_keys(&values, key) {
                Ok(keys) => {
                    constant_items =
                        Some(keys.into_iter().zip(values).map(|(key, value)| ConstantItem { key, value }).collect());
                }
                // The key selector already has a diagnostic.
                Err(_) if self.diagnostics.len() > diagnostic_count => return None,
                Err(error) => {
                    self.diagnostics.extend(describe_key_error(error, map, items, reachability));
                    return None;
                }
            }
        }
        constant_items.filter(|_| constant_lists.len() == 1)
    }
}

fn describe_key_error(
    error: KeyError,
    map: &Map,
    items: &[SpannedValue],
    reachability: Reachability,
) -> Option<Diagnostic> {
    let (severity, span) = match &map.items {
        Items::Select(selector) => (reachability.to_severity()?, map.key.as_ref().unwrap_or(selector).span),
        Items::Literal(_) | Items::Unknown => (Severity::Error, items[error.index].span),
    };
    let mut diagnostic = Diagnostic::new(severity, codes::BAD_ITEM_KEY, span, error.message);
    if let Some(earlier) = error.earlier_index.filter(|_| matches!(map.items, Items::Literal(_))) {
        diagnostic = diagnostic.label("the key is used again here").related(items[earlier].span, "first used here");
    }
    Some(diagnostic.help(match map.key {
        Some(_) => "choose a `key` that is a different string or number for each item",
        None => "remove the repeated item",
    }))
}

/// Reports a key whose type is an `enum` with fewer values than the list can have items.
fn check_key_cardinality(
    key: &Selector,
    key_type: &Type,
    length: Count,
    reachability: Reachability,
) -> Option<Diagnostic> {
    let value_count = key_type.cases().len() as u64;
    let is_enum = value_count > 0 && key_type.cases().iter().all(|case| matches!(case, Case::Value(..)));
    if !is_enum || !length.can_exceed(value_count) {
        return None;
    }
    let severity = if length.min > value_count { reachability.to_severity()? } else { Severity::Warning };
    let message = format!("`{key}` has only {} to tell {length} items apart", format_count(value_count, "value"));
    let diagnostic =
        Diagnostic::new(severity, codes::BAD_ITEM_KEY, key.span, message).label("two equal keys fail the phase");
    Some(diagnostic.help("choose a field that differs for each item, or leave `key` out"))
}
