//! Checks that node names and call ids are unique.

use std::collections::HashMap;

use dw_ir::{Diagnostic, NodePath, Op, Region};

use crate::codes;
use crate::plan::item_keys::{IdCollision, find_id_collision};

/// Reports each repeated name in `region`, and returns whether all names are unique. `noun` describes the nodes.
pub fn check_unique_names(region: &Region, noun: &str, diagnostics: &mut Vec<Diagnostic>) -> bool {
    let (mut nodes_by_name, mut are_unique) = (HashMap::new(), true);
    for node in region.nodes().filter(|node| !node.name.is_empty()) {
        let earlier = *nodes_by_name.entry(node.name.as_str()).or_insert(node);
        if std::ptr::eq(earlier, node) {
            continue;
        }
        are_unique = false;
        // The frontend has already reported a node that has an id and no valid operation.
        if ![earlier, node].iter().any(|node| matches!(node.op, Op::Unknown)) {
            let message = format!("two {noun} have the id `{}`", node.name.value);
            let diagnostic = Diagnostic::error(codes::REPEATED_ID, node.span(), message).label("used again here");
            diagnostics.push(diagnostic.related(earlier.span(), "first used here").help("give each its own id"));
        }
    }
    are_unique
}

/// Reports the first id collision among the nodes of `region`, which runs once under each of `parents`.
pub fn check_unique_call_ids(region: &Region, parents: &[NodePath], diagnostics: &mut Vec<Diagnostic>) {
    let Some(IdCollision { id, earlier, later }) = find_id_collision(region, parents) else { return };
    let message = format!("two calls of this phase would have the id `{id}`");
    let mut diagnostic = Diagnostic::error(codes::REPEATED_ID, later.span(), message);
    if !std::ptr::eq(earlier, later) {
        diagnostic = diagnostic.related(earlier.span(), "the other comes from here");
    }
    diagnostics
        .push(diagnostic.help("a call's id joins the agent's id, the item's key and `verify` with dots: rename one"));
}
