//! Decides whether a call's permissions allow one item. Under a tool allowlist, an unknown item type is a violation.

use dw_agent::Item;
use dw_ir::{Failure, Permissions, Tools};

use crate::failure::isolation_violation;
use crate::protocol::{ItemKind, ThreadItem};

/// What an item can affect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ItemCategory {
    /// Nothing outside the conversation.
    Conversation,
    CalleeCall,
    McpCall,
    /// Starts or controls a sub-agent, whose usage the run's budget would not count.
    Delegation,
    /// One of Codex's own tools, or an unknown item type.
    BuiltInTool,
}

impl From<ItemKind> for ItemCategory {
    fn from(kind: ItemKind) -> Self {
        match kind {
            ItemKind::UserMessage
            | ItemKind::AgentMessage
            | ItemKind::Reasoning
            | ItemKind::Plan
            | ItemKind::TodoList
            | ItemKind::Compacted
            | ItemKind::ContextCompaction
            | ItemKind::Error => Self::Conversation,
            ItemKind::DynamicToolCall => Self::CalleeCall,
            ItemKind::McpToolCall => Self::McpCall,
            ItemKind::CollabToolCall | ItemKind::CollabAgentToolCall | ItemKind::SubAgentActivity => Self::Delegation,
            ItemKind::ToolCall | ItemKind::Unknown => Self::BuiltInTool,
        }
    }
}

/// Returns the summary of `item` that the journal stores, or a violation if `permissions` do not allow the item.
pub fn check_item(item: &ThreadItem, permissions: &Permissions) -> Result<Item, Failure> {
    let tool = item.tool.as_deref().unwrap_or_default();
    match (item.get_kind().into(), &permissions.tools) {
        (ItemCategory::CalleeCall, _) => {
            let is_declared = permissions.callees.iter().any(|callee| callee.alias == tool);
            if !is_declared || item.namespace.as_ref() != Some(&permissions.callee_namespace) {
                return Err(isolation_violation(format_args!("`{tool}` is not a declared callee")));
            }
        }
        (ItemCategory::McpCall, Tools::Only(allowlist)) => {
            let server = item.server.as_deref().unwrap_or_default();
            if server != allowlist.server.name || !allowlist.tools.iter().any(|allowed| allowed == tool) {
                return Err(isolation_violation(format_args!("the MCP tool {server}.{tool} was not granted")));
            }
        }
        (ItemCategory::Conversation, _) | (ItemCategory::McpCall | ItemCategory::BuiltInTool, Tools::Inherited) => {}
        (ItemCategory::Delegation, _) | (ItemCategory::BuiltInTool, Tools::Only(_)) => {
            return Err(isolation_violation(format_args!("forbidden item `{}`", item.get_type_name())));
        }
    }
    Ok(summarize_item(item))
}

fn summarize_item(item: &ThreadItem) -> Item {
    let message = item.text.as_ref().filter(|_| item.get_kind() == ItemKind::AgentMessage);
    Item {
        item_type: item.get_type_name(),
        item_id: item.id.clone(),
        status: item.get_status_name(),
        length: message.map(|text| text.chars().count()),
        paths: item.changes.iter().map(|change| change.path.clone()).collect(),
        server: item.server.clone(),
        tool: item.tool.clone(),
    }
}
