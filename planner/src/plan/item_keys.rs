//! The keys that distinguish a pipeline's items in call ids. Stored runs contain these keys, so their derivation must
//! not change.

use std::collections::HashMap;

use dw_ir::message_format::format_preview;
use dw_ir::{Node, NodePath, Region, Selector, describe_value_kind, format_as_text};
use serde_json::Value;

use crate::canonical_hash;

const MAX_KEY_CHARS: usize = 80;
const HASHED_KEY_DIGITS: usize = 16;
/// Limits the collision search. No profile allows this many calls.
const MAX_COMPARED_CALLS: usize = 100_000;

/// The first item that has no key or a duplicate key.
pub(crate) struct KeyError {
    pub index: usize,
    /// The item that already has the key, if the key is a duplicate.
    pub earlier_index: Option<usize>,
    pub message: String,
}

/// An id that two calls would share.
pub(crate) struct IdCollision<'a> {
    pub id: String,
    pub earlier: &'a Node,
    pub later: &'a Node,
}

/// Returns one key for each of `items`: the sanitised value of `key`, or the item's hash if `key` is `None`. Fails with
/// a message if an item has no key or two calls of `stages` would have the same id.
pub fn assign_item_keys(items: &[Value], key: Option<&Selector>, stages: &Region) -> Result<Vec<String>, String> {
    let keys = compute_unique_keys(items, key).map_err(|error| error.message)?;
    let paths: Vec<_> = keys.iter().map(|key| NodePath::default().join_item(key.as_str())).collect();
    match find_id_collision(stages, &paths) {
        Some(IdCollision { id, .. }) => {
            Err(format!("its items' keys would give two calls the id `{id}`: choose another `key`"))
        }
        None => Ok(keys),
    }
}

/// Finds an id that two nodes of `region` would record, if the region runs once under each of `parents`. Distinct names
/// and keys can produce equal ids, because both may contain the `.` that separates them.
pub(crate) fn find_id_collision<'a>(region: &'a Region, parents: &[NodePath]) -> Option<IdCollision<'a>> {
    let ids = region.nodes().filter(|node| !node.name.is_empty()).flat_map(|node| {
        let paths = parents.iter().map(|parent| parent.join_node(node.name.as_str()));
        paths.flat_map(|path| path.list_recorded_ids(&node.op)).map(move |id| (id, node))
    });
    let mut nodes_by_id = HashMap::new();
    ids.take(MAX_COMPARED_CALLS).find_map(|(id, later)| {
        let earlier = nodes_by_id.insert(id.clone(), later)?;
        // `parents` are relative to the enclosing node, so an id may start with the separator that follows that node.
        Some(IdCollision { id: id.trim_start_matches('/').to_owned(), earlier, later })
    })
}

pub(crate) fn compute_unique_keys(items: &[Value], key: Option<&Selector>) -> Result<Vec<String>, KeyError> {
    let mut indices_by_key = HashMap::with_capacity(items.len());
    let keys = items.iter().enumerate().map(|(index, item)| {
        let name = compute_key(item, key).map_err(|reason| KeyError {
            index,
            earlier_index: None,
            message: format!("item {index} has no key: {reason}"),
        })?;
        let Some(earlier) = indices_by_key.insert(name.clone(), index) else { return Ok(name) };
        let message = match key {
            Some(_) => format!("items {earlier} and {index} have the same key, `{name}`"),
            None => {
                format!("items {earlier} and {index} are both {}, so they have the same key", format_preview(item))
            }
        };
        Err(KeyError { index, earlier_index: Some(earlier), message })
    });
    keys.collect()
}

fn compute_key(item: &Value, key: Option<&Selector>) -> Result<String, String> {
    let Some(key) = key else { return Ok(canonical_hash(item)[..HASHED_KEY_DIGITS].to_owned()) };
    let value = key.resolve_from(0, item).map_err(|unresolved| unresolved.to_string())?;
    if !value.is_string() && !value.is_number() {
        return Err(format!("`{key}` is {}, not a string or a number", describe_value_kind(value)));
    }
    let text = format_as_text(value);
    let words =
        text.split(|character: char| !character.is_ascii_alphanumeric() && !matches!(character, '.' | '_' | '-'));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    match joined.trim_matches('-') {
        "" => Err(format!("`{key}` is {}, which has no ASCII letter or digit", format_preview(value))),
        name => Ok(name.chars().take(MAX_KEY_CHARS).collect()),
    }
}
