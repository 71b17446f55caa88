//! Compares the protocol types with the JSON Schema that the installed Codex generates.

mod comparison;

use std::sync::LazyLock;

use dw_codex::protocol::{
    INITIALIZED_NOTIFICATION, ItemKind, ItemStatus, MessageScope, MethodDescription, UNUSED_NOTIFICATIONS,
    describe_methods,
};
use dw_test_support::{TestEnvironment, codex_binary};
use schemars::schema_for;
use serde_json::Value;

use comparison::{SchemaNode, Variant, check_received, check_sent};

/// Codex's schema leaves most of `config.toml` untyped. Tests against the real Codex cover these keys.
const UNTYPED_CONFIG_KEYS: [&str; 6] = [
    "mcp_servers",
    "projects",
    "project_doc_fallback_filenames",
    "project_doc_max_bytes",
    "shell_environment_policy",
    "features",
];

/// Codex's schema defines the `params` of this experimental notification, but does not list its method.
const UNLISTED_NOTIFICATION: (&str, &str) = ("rawResponseItem/completed", "RawResponseItemCompletedNotification");

/// `ThreadItem` is the union of these fields, so each item type is also checked for the fields that are read from it.
const ITEM_FIELDS: [(&str, &[&str]); 5] = [
    ("agent_message", &["id", "text"]),
    ("command_execution", &["id", "status"]),
    ("file_change", &["id", "status", "changes"]),
    ("mcp_tool_call", &["id", "status", "error", "server", "tool"]),
    ("dynamic_tool_call", &["id", "status", "namespace", "tool"]),
];

const NON_APP_SERVER_ITEM_KINDS: [&str; 6] =
    ["todo_list", "compacted", "error", "tool_call", "collab_tool_call", "unknown"];

static CODEX_SCHEMA: LazyLock<String> = LazyLock::new(|| {
    let environment = TestEnvironment::new();
    let arguments = ["app-server", "generate-json-schema", "--experimental", "--out"];
    environment.run(environment.command(codex_binary(), arguments).arg(environment.path("schema"))).succeeds();
    environment.read("schema/codex_app_server_protocol.schemas.json")
});

fn find_definition<'a>(root: &'a Value, name: &str) -> SchemaNode<'a> {
    let schema = root["definitions"].get(name).or(root["definitions"]["v2"].get(name));
    SchemaNode { root, schema: schema.unwrap_or_else(|| panic!("Codex's schema does not define {name}")) }
}

/// Finds the variant of the union `definition` whose `method` is `method`.
fn find_method<'a>(root: &'a Value, definition: &str, method: &str) -> Option<Variant<'a>> {
    let has_method =
        |variant: &Variant| variant.get_property("method").is_some_and(|it| it.list_constants() == [method]);
    find_definition(root, definition).list_variants().into_iter().find(has_method)
}

fn find_params<'a>(root: &'a Value, description: &MethodDescription) -> Option<SchemaNode<'a>> {
    let definition = match description {
        MethodDescription { is_sent_by_client: true, .. } => "ClientRequest",
        MethodDescription { result: Some(_), .. } => "ServerRequest",
        _ if description.method == UNLISTED_NOTIFICATION.0 => {
            return Some(find_definition(root, UNLISTED_NOTIFICATION.1));
        }
        _ => "ServerNotification",
    };
    find_method(root, definition, description.method)?.get_property("params")
}

/// The schema links a request to its result only by name: `XParams` has `XResponse`.
fn find_result(params: SchemaNode<'_>) -> SchemaNode<'_> {
    let name =
        params.schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next()?.strip_suffix("Params"));
    find_definition(params.root, &format!("{}Response", name.expect("`params` refers to a definition `XParams`")))
}

fn check_method(root: &Value, description: &MethodDescription) -> Vec<String> {
    let method = description.method;
    let Some(their_params) = find_params(root, description) else {
        return vec![format!("{method}: not in Codex's schema")];
    };
    let compare = |part: &str, is_sent: bool, ours: &schemars::Schema, theirs: SchemaNode| {
        let (path, ours) = (format!("{method} {part}"), SchemaNode::from_root(ours.as_value()));
        if is_sent { check_sent(&path, ours, theirs) } else { check_received(&path, ours, &theirs.list_variants()) }
    };
    let mut errors = compare("params", description.is_sent_by_client, &description.params, their_params);
    if let Some(result) = &description.result {
        errors.extend(compare("result", !description.is_sent_by_client, result, find_result(their_params)));
    }
    errors
}

/// Every server message that is decoded must name its command, or its thread and its turn.
fn check_message_scope(root: &Value, descriptions: &[MethodDescription]) -> Vec<String> {
    let (mut errors, mut all_variants) = (Vec::new(), Vec::new());
    for description in descriptions.iter().filter(|description| !description.is_sent_by_client) {
        for variant in find_params(root, description).into_iter().flat_map(SchemaNode::list_variants) {
            let is_required = |name| variant.required.contains(&name);
            if !(is_required("processId") || is_required("threadId") && (is_required("turnId") || is_required("turn")))
            {
                errors.push(format!("{} params: no thread id or turn id", description.method));
            }
            all_variants.push(variant);
        }
    }
    errors.extend(check_received("params", SchemaNode::from_root(schema_for!(MessageScope).as_value()), &all_variants));
    errors
}

fn check_items(root: &Value) -> Vec<String> {
    let variants = find_definition(root, "ThreadItem").list_variants();
    let find_item = |snake_case_name: &str| {
        let has_name = |name: &&str| name.eq_ignore_ascii_case(&snake_case_name.replace('_', ""));
        variants
            .iter()
            .find(|item| item.get_property("type").is_some_and(|it| it.list_constants().iter().any(has_name)))
    };
    let (kinds, statuses) = (schema_for!(ItemKind), schema_for!(ItemStatus));
    let mut errors = Vec::new();
    for kind in SchemaNode::from_root(kinds.as_value()).list_constants() {
        if !NON_APP_SERVER_ITEM_KINDS.contains(&kind) && find_item(kind).is_none() {
            errors.push(format!("item {kind}: not in Codex's schema"));
        }
    }
    for (kind, names) in ITEM_FIELDS {
        for &name in names {
            let path = format!("item {kind}.{name}");
            match find_item(kind).and_then(|item| item.get_property(name)) {
                None => errors.push(format!("{path}: not in Codex's schema")),
                Some(field) if name == "status" => {
                    errors.extend(check_received(
                        &path,
                        SchemaNode::from_root(statuses.as_value()),
                        &field.list_variants(),
                    ));
                }
                Some(_) => {}
            }
        }
    }
    errors
}

fn list_incompatibilities(codex_schema: &str) -> Vec<String> {
    let (root, descriptions) = (&serde_json::from_str(codex_schema).unwrap(), describe_methods());
    let mut errors: Vec<_> = descriptions.iter().flat_map(|description| check_method(root, description)).collect();
    errors.extend(check_message_scope(root, &descriptions));
    errors.extend(check_items(root));
    let notifications = UNUSED_NOTIFICATIONS.map(|method| ("ServerNotification", method));
    for (definition, method) in notifications.into_iter().chain([("ClientNotification", INITIALIZED_NOTIFICATION)]) {
        if find_method(root, definition, method).is_none() {
            errors.push(format!("{method}: not in Codex's schema"));
        }
    }
    let untyped = UNTYPED_CONFIG_KEYS.map(|key| format!("config/read result.config.{key}: not in Codex's schema"));
    errors.retain(|error| !untyped.contains(error));
    errors
}

#[test]
fn the_protocol_types_match_the_schema_of_codex() {
    let errors = list_incompatibilities(&CODEX_SCHEMA);
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
fn a_renamed_method_field_or_value_is_detected() {
    for (old, new, expected) in [
        ("turn/steer", "turn/redirect", "turn/steer: not in Codex's schema"),
        ("outputBytesCap", "outputLimit", "command/exec params.outputBytesCap: not in Codex's schema"),
        ("expectedTurnId", "activeTurnId", "turn/steer params.activeTurnId: required by Codex, but not sent"),
        ("legacy", "classic", "thread/start params.historyMode: Codex does not accept \"legacy\""),
        ("willRetry", "isRetrying", "error params.willRetry: not in Codex's schema"),
        ("forkedFromId", "sourceId", "thread/fork result.thread.forkedFromId: not in Codex's schema"),
        ("interrupted", "aborted", "turn/completed params.turn.status: Codex never sends \"interrupted\""),
        ("integer", "string", "command/exec result.exitCode: Codex can send string"),
        ("subAgentActivity", "agentActivity", "item sub_agent_activity: not in Codex's schema"),
    ] {
        let errors = list_incompatibilities(&CODEX_SCHEMA.replace(&format!("{old:?}"), &format!("{new:?}")));
        assert!(errors.iter().any(|error| error == expected), "after renaming {old}: {errors:#?}");
    }
}
