//! Describes the differences between two plan files.

use dw_ir::message_format::truncate_text;
use serde_json::Value;

const MAX_EXCERPT_CHARS: usize = 70;

/// Returns one sentence for each difference, in the order of the keys of `before`.
pub(super) fn list_changes(before: &Value, after: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    compare_values("", Some(before), Some(after), &mut changes);
    changes
}

fn compare_values(path: &str, before: Option<&Value>, after: Option<&Value>, changes: &mut Vec<String>) {
    let join_path = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match (before, after) {
        _ if before == after => {}
        _ if path == "source.hash" => changes.push("the workflow's source text changed".to_owned()),
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                compare_values(&join_path(key), before.get(key), after.get(key), changes);
            }
        }
        (Some(Value::Array(before)), Some(Value::Array(after)))
            if before.iter().chain(after).all(|step| step["id"].is_string()) =>
        {
            let index_by_id = |steps: &[Value]| {
                steps.iter().map(|step| (dw_ir::format_as_text(&step["id"]), step.clone())).collect::<Value>()
            };
            let previous_count = changes.len();
            compare_values(path, Some(&index_by_id(before)), Some(&index_by_id(after)), changes);
            changes.extend((changes.len() == previous_count).then(|| format!("{path} changed in order or number")));
        }
        (Some(before), Some(after)) => {
            let (before, after) = (before.to_string(), after.to_string());
            let prefix_chars = before.chars().zip(after.chars()).take_while(|(before, after)| before == after).count();
            let skipped_chars = prefix_chars.saturating_sub(MAX_EXCERPT_CHARS / 2);
            let format_excerpt = |text: &str| {
                let rest: String = text.chars().skip(skipped_chars).collect();
                format!("{}{}", if skipped_chars > 0 { "…" } else { "" }, truncate_text(&rest, MAX_EXCERPT_CHARS))
            };
            changes.push(format!("{path} changed from {} to {}", format_excerpt(&before), format_excerpt(&after)));
        }
        (Some(_), None) => changes.push(format!("{path} was removed")),
        (None, _) => changes.push(format!("{path} was added")),
    }
}
