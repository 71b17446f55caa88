//! Reads `ir.json` into a [`Profile`].
//!
//! The field types of every component are checked, whichever component is selected. Unknown keys are ignored.

use dw_ir::{Diagnostic, Span, Spanned, SpannedValue};
use dw_syntax::{Field, Reader};
use indexmap::IndexMap;

use crate::codes;
use crate::fields::{ReaderExt, get_non_null, read_optional};
use crate::profile::*;

pub(crate) const VERSION_KEY: &str = "warble_ir_version";
const MAX_COMPONENTS: usize = 1000;

pub(crate) fn read_profile(value: &SpannedValue, diagnostics: &mut Vec<Diagnostic>) -> Option<Profile> {
    let (reader, root) = (&mut Reader { diagnostics }, Field::root("the IR", value));
    reader.read_object(root)?;
    let version = reader.require_field(root, VERSION_KEY)?.value;
    if !version.as_str().is_some_and(|version| IR_VERSIONS.contains(&version)) {
        let [oldest, newest] = IR_VERSIONS;
        let message = format!("{VERSION_KEY} is {}, but must be \"{oldest}\" or \"{newest}\"", version.to_value());
        return reader.report_error(Diagnostic::error(codes::VERSION, version.span, message));
    }
    let name = reader.read_string_field(root, "profile");
    let unsupported_features = read_unsupported_features(reader, root);
    let list = reader.require_field(root, "components")?;
    if list.entries().count() > MAX_COMPONENTS {
        return reader
            .report_error(list.build_value_error(format_args!("may hold at most {MAX_COMPONENTS} components")));
    }
    let mut components = IndexMap::new();
    for component in reader.read_elements(list, read_component)? {
        let id = component.id.clone();
        if let Some(first) = components.insert(id.value.clone(), component) {
            let diagnostic =
                Diagnostic::error(codes::ENTRY, id.span, format!("two components have the id `{}`", id.value));
            reader.diagnostics.push(diagnostic.related(first.id.span, "the other one"));
        }
    }
    Some(Profile { name: name?, unsupported_features: unsupported_features?, components })
}

fn read_component(reader: &mut Reader, field: Field) -> Option<Component> {
    reader.read_object(field)?;
    let [id, verb, kind, realization_kind] =
        ["id", "verb", "type", "realization_kind"].map(|key| reader.read_string_field(field, key));
    let entrypoint = reader.read_boolean_field(field, "entrypoint");
    let trigger = read_kind_field(reader, field, "trigger");
    let effect = reader.read_object_field(field, "effect");
    let outcome = effect.and_then(|effect| read_kind_field(reader, effect, "outcome"));
    let render_blocks = effect.and_then(|effect| read_list_field(reader, effect, "render_blocks", read_render_block));
    let binding_mode = reader.require_field(field, "context_binding").and_then(|_| {
        read_optional(field, "context_binding", |binding| {
            reader.read_object(binding)?;
            reader.read_string_field(binding, "binding_mode")
        })
    });
    let brief = read_optional(field, "brief", |brief| reader.read_string(brief));
    let steps = read_list_field(reader, field, "llm_calls", read_step);
    let capabilities = reader.read_optional_list(field, "required_capabilities", Reader::read_string);
    let guardrails = read_list_field(reader, field, "guardrails", read_guardrail);
    let preconditions = reader.read_optional_list(field, "context_precondition", |_, entry| {
        Some(Spanned::new(entry.value.to_value(), entry.name_span))
    });
    let borrowed_actions = reader.read_optional_list(field, "borrowed_actions", Reader::read_string);
    let unsupported_features = read_unsupported_features(reader, field);
    Some(Component {
        id: id?,
        verb: verb?.value,
        kind: kind?,
        realization_kind: realization_kind?,
        entrypoint: entrypoint?,
        trigger: trigger?,
        outcome: outcome?,
        binding_mode: binding_mode?,
        brief: brief?.map(|brief| brief.value).filter(|brief| !brief.trim().is_empty()),
        steps: steps?,
        capabilities: capabilities?,
        guardrails: guardrails?.value,
        render_blocks: render_blocks?,
        preconditions: preconditions?,
        borrowed_actions: borrowed_actions?,
        unsupported_features: unsupported_features?,
    })
}

fn read_step(reader: &mut Reader, field: Field) -> Option<Step> {
    reader.read_object(field)?;
    let [name, tier, prompt] = ["name", "tier", "prompt"].map(|key| reader.read_string_field(field, key));
    let consumes = reader.read_optional_list(field, "consumes", Reader::read_string);
    let produces = reader.require_field(field, "produces").and_then(|produces| {
        let name = read_optional(field, "produces", |name| reader.read_string(name))?;
        Some(name.unwrap_or(Spanned::new(String::new(), produces.value.span)))
    });
    let conditional = reader.read_boolean_field(field, "conditional");
    let when = read_optional(field, "when", |when| read_string_pair(reader, when, ["guard", "target"]));
    let calls = reader.read_optional_list(field, "component_calls", |reader, call| {
        read_string_pair(reader, call, ["alias", "component"])
    });
    let capabilities = read_optional(field, "capabilities", |list| reader.read_elements(list, Reader::read_string));
    Some(Step {
        name: name?,
        tier: tier?,
        prompt: prompt?,
        consumes: consumes?,
        produces: produces?,
        conditional: conditional?,
        when: when?.map(|(guard, target)| When { guard, target }),
        calls: calls?.into_iter().map(|(alias, component)| ComponentCall { alias, component }).collect(),
        capabilities: capabilities?,
    })
}

fn read_guardrail(reader: &mut Reader, field: Field) -> Option<Guardrail> {
    reader.read_object(field)?;
    let (name, locked) = (reader.read_string_field(field, "name"), reader.read_boolean_field(field, "locked"));
    let scope = get_non_null(field, "scope").map(|scope| scope.value.as_str().map(str::to_owned));
    let threshold = get_non_null(field, "threshold").map(|threshold| threshold.value.to_value().as_number().cloned());
    Some(Guardrail {
        name: name?,
        locked: locked?.value,
        is_mistyped: scope == Some(None) || threshold == Some(None),
        scope: scope.flatten(),
        threshold: threshold.flatten(),
    })
}

fn read_render_block(_: &mut Reader, field: Field) -> Option<RenderBlock> {
    let name = |value: &SpannedValue| Some(Spanned::new(value.as_str()?.to_owned(), value.span));
    let kind = field.value.get("type").and_then(name).filter(|kind| !kind.is_empty());
    let members = field.value.get("fields").and_then(SpannedValue::as_object).filter(|_| kind.is_some());
    let fields = members.and_then(|members| {
        members.iter().map(|member| Some((member.key.value.clone(), name(&member.value)?))).collect()
    });
    Some(RenderBlock { kind: kind.unwrap_or(Spanned::new(String::new(), field.name_span)), fields })
}

fn read_unsupported_features(reader: &mut Reader, parent: Field) -> Option<UnsupportedFeatures> {
    let [slots, assets] = ["slots", "assets"].map(|key| find_non_empty_list(reader, parent, key));
    Some(UnsupportedFeatures { slots: slots?, assets: assets? })
}

/// Returns the span of the optional list `key`, or `Some(None)` if the list is absent or empty.
fn find_non_empty_list(reader: &mut Reader, parent: Field, key: &str) -> Option<Option<Span>> {
    let entries = reader.read_optional_list(parent, key, |_, _| Some(()))?;
    Some(parent.get(key).filter(|_| !entries.is_empty()).map(|list| list.name_span))
}

fn read_list_field<T>(
    reader: &mut Reader,
    parent: Field,
    key: &str,
    read: fn(&mut Reader, Field) -> Option<T>,
) -> Option<Spanned<Vec<T>>> {
    let list = reader.require_field(parent, key)?;
    Some(Spanned::new(reader.read_elements(list, read)?, list.name_span))
}

fn read_kind_field(reader: &mut Reader, parent: Field, key: &str) -> Option<Name> {
    reader.read_object_field(parent, key).and_then(|object| reader.read_string_field(object, "kind"))
}

fn read_string_pair(reader: &mut Reader, field: Field, keys: [&str; 2]) -> Option<(Name, Name)> {
    reader.read_object(field)?;
    let [first, second] = keys.map(|key| reader.read_string_field(field, key));
    first.zip(second)
}
