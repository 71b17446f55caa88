//! Allocation, property access, joins and escape of abstract objects.

use std::rc::Rc;

use dw_ir::{ContextMethod, Span, SpannedValue, SpannedValueKind};

use super::effects::EffectSummary;
use super::value::{AllocationSite, CountBound, Field, Fields, INHERITED_PROPERTIES, Kind, Value};
use super::{AbstractInterpreter, create_name};

impl<'a> AbstractInterpreter<'a> {
    /// Allocates an object that contains or aliases `parts`. If an earlier pass found that `site` escapes, `parts`
    /// escape now and the result is unknown.
    fn allocate_value(&mut self, site: AllocationSite, kind: Kind<'a>, parts: &[Value<'a>], span: Span) -> Value<'a> {
        self.consume_steps(parts.len());
        if self.widening_set.objects.contains(&site) {
            return self.widen_values(parts, span);
        }
        Value::new(kind, span).depending_on(parts)
    }

    pub(super) fn allocate_array(&mut self, items: Vec<Value<'a>>, span: Span) -> Value<'a> {
        let site = self.call_path.derive_child(span);
        self.allocate_value(site, Kind::Array(site, items.as_slice().into()), &items, span)
    }

    pub(super) fn allocate_object(&mut self, fields: Fields<'a>, span: Span) -> Value<'a> {
        let site = self.call_path.derive_child(span);
        let values: Vec<_> = fields.values().filter_map(|field| field.value.clone()).collect();
        self.allocate_value(site, Kind::Object(site, fields.into()), &values, span)
    }

    /// Allocates an array of unknown items, which can be the same object as one of `aliases`.
    pub(super) fn allocate_list(&mut self, bound: CountBound, aliases: &[Value<'a>], span: Span) -> Value<'a> {
        let site = self.call_path.derive_child(span);
        self.allocate_value(site, Kind::List(site, bound), aliases, span)
    }

    /// Allocates a value that conforms to `schema`. `argument` is its path, if it is an argument that is always
    /// present.
    pub(super) fn allocate_from_schema(
        &mut self,
        site: AllocationSite,
        schema: Option<&SpannedValue>,
        argument: Option<Rc<[String]>>,
        span: Span,
    ) -> Value<'a> {
        // In draft-07, the keywords next to `$ref` are ignored.
        let Some(schema) = schema.filter(|schema| schema.get("$ref").is_none()) else { return Value::unknown(span) };
        let read_limit = |key| match &schema.get(key)?.kind {
            SpannedValueKind::Number(number) => number.as_u64()?.try_into().ok(),
            _ => None,
        };
        let kind = match schema.get("type").and_then(SpannedValue::as_str) {
            Some("object") => Kind::Data(site, schema.clone(), argument),
            Some("array") => Kind::List(
                site,
                CountBound { maximum: read_limit("maxItems"), is_upper_bound: argument.is_none(), argument },
            ),
            Some("integer" | "number") => Kind::Count(CountBound::at_most(read_limit("maximum"))),
            _ => Kind::Unknown,
        };
        self.allocate_value(site, kind, &[], span)
    }

    pub(super) fn get_property(&mut self, receiver: &Value<'a>, key: &Value<'a>, span: Span) -> Value<'a> {
        let Some(name) = key.as_text() else {
            return Value { span, ..self.join_items(receiver) }.depending_on([key]);
        };
        let kind = match (&receiver.kind, &*name) {
            (Kind::Object(_, fields), name) if let Some(field) = fields.get(name) => {
                return field.value.clone().unwrap_or(Value::unknown(span));
            }
            (Kind::Object(..), name) if !INHERITED_PROPERTIES.contains(&name) => Kind::Undefined,
            (Kind::String(text), "length") => Kind::Number(text.encode_utf16().count() as f64),
            (Kind::Array(_, items), "length") => Kind::Number(items.len() as f64),
            (Kind::Array(_, items), name) if let Ok(index) = name.parse::<usize>() => {
                return items.get(index).cloned().unwrap_or(Value::new(Kind::Undefined, span));
            }
            (Kind::List(_, bound), "length") => Kind::Count(bound.clone()),
            (Kind::Data(site, schema, path), name) => {
                let property_schema = schema.get("properties").and_then(|properties| properties.get(name));
                let required = schema.get("required").and_then(SpannedValue::as_array).unwrap_or_default();
                let has_default =
                    property_schema.is_some_and(|property_schema| property_schema.get("default").is_some());
                let path =
                    path.as_ref().filter(|_| has_default || required.iter().any(|key| key.as_str() == Some(name)));
                let path = path.map(|path| path.iter().cloned().chain([name.to_owned()]).collect());
                return self.allocate_from_schema(site.derive_child(name), property_schema, path, span);
            }
            (Kind::Context, name) if !INHERITED_PROPERTIES.contains(&name) => {
                ContextMethod::from_name(name).map_or(Kind::Undefined, Kind::Method)
            }
            (Kind::Module(module), name) => return self.evaluate_export(self.graph.resolve_export(module, name), span),
            (Kind::Global(path), name) if &**path == "globalThis" => Kind::Global(name.into()),
            (Kind::Global(path), name) => Kind::Global(format!("{path}.{name}").into()),
            _ => return Value::unknown(span).depending_on([receiver]),
        };
        Value::new(kind, span)
    }

    /// Returns a value that represents every item of `array`. The known items escape.
    pub(super) fn join_items(&mut self, array: &Value<'a>) -> Value<'a> {
        match &array.kind {
            Kind::Array(_, items) => self.widen_values(items, array.span),
            Kind::List(..) => Value::unknown(array.span).depending_on([array]),
            _ => self.widen_value(array.clone()),
        }
    }

    /// Returns a value that represents both `left` and `right`.
    pub(super) fn join_values(&mut self, left: Value<'a>, right: Value<'a>, span: Span) -> Value<'a> {
        let operands = [left.clone(), right.clone()];
        let join_bounds = |left: CountBound, right: CountBound| {
            CountBound::at_most(left.maximum.zip(right.maximum).map(|(a, b)| a.max(b)))
        };
        match (&left.kind, &right.kind) {
            _ if left.equals(&right) == Some(true) => left,
            (Kind::Object(_, left_fields), Kind::Object(_, right_fields)) => {
                let (site, fields) = (self.call_path.derive_child(span), self.join_fields(left_fields, right_fields));
                self.allocate_value(site, Kind::Object(site, fields.into()), &operands, span)
            }
            _ if left.is_array() && right.is_array() => {
                operands.iter().for_each(|array| _ = self.join_items(array));
                self.allocate_list(join_bounds(left.get_length_bound(), right.get_length_bound()), &operands, span)
            }
            (Kind::Number(_) | Kind::Count(_), Kind::Number(_) | Kind::Count(_)) => {
                Value::new(Kind::Count(join_bounds(left.to_count_bound(), right.to_count_bound())), span)
            }
            _ => self.widen_values(&operands, span),
        }
    }

    fn join_fields(&mut self, left_fields: &Fields<'a>, right_fields: &Fields<'a>) -> Fields<'a> {
        let entries = left_fields.iter().chain(right_fields.iter().filter(|(key, _)| !left_fields.contains_key(*key)));
        let merged = entries.map(|(key, &Field { key_span, .. })| {
            let value =
                match [left_fields, right_fields].map(|side| side.get(key).and_then(|field| field.value.clone())) {
                    [Some(left), Some(right)] => self.run_step(|interpreter| {
                        interpreter.extend_call_path(key, |interpreter| interpreter.join_values(left, right, key_span))
                    }),
                    values => {
                        values.iter().flatten().for_each(|value| self.escape_value(value));
                        None
                    }
                };
            (key.clone(), Field { key_span, value })
        });
        merged.collect()
    }

    /// Runs `interpret` with `path_segment` appended to the call path, so that its objects get distinct allocation
    /// sites.
    pub(super) fn extend_call_path<T>(
        &mut self,
        path_segment: impl std::hash::Hash,
        interpret: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.call_path;
        self.call_path = outer.derive_child(path_segment);
        let result = interpret(self);
        self.call_path = outer;
        result
    }

    pub(super) fn widen_value(&mut self, value: Value<'a>) -> Value<'a> {
        let span = value.span;
        self.widen_values(&[value], span)
    }

    /// Escapes `values`, and returns an unknown value that depends on them.
    pub(super) fn widen_values(&mut self, values: &[Value<'a>], span: Span) -> Value<'a> {
        values.iter().for_each(|value| self.escape_value(value));
        Value::unknown(span).depending_on(values)
    }

    pub(super) fn escape_value(&mut self, value: &Value<'a>) {
        self.run_step(|interpreter| match &value.kind {
            Kind::Array(site, items) if interpreter.widening_set.objects.insert(*site) => {
                items.iter().for_each(|item| interpreter.escape_value(item));
            }
            Kind::Object(site, fields) if interpreter.widening_set.objects.insert(*site) => {
                fields
                    .values()
                    .filter_map(|field| field.value.as_ref())
                    .for_each(|value| interpreter.escape_value(value));
            }
            Kind::List(site, _) | Kind::Data(site, ..) => _ = interpreter.widening_set.objects.insert(*site),
            Kind::Function(closure) if interpreter.escaped_functions.insert((value.span, closure.frame)) => {
                interpreter.call_escaped_function(closure, value.span);
            }
            Kind::Context | Kind::Method(ContextMethod::Agent | ContextMethod::Command | ContextMethod::Approve) => {
                interpreter
                    .effects
                    .append(EffectSummary::unknown(create_name(interpreter.get_excerpt(value.span), value.span)));
            }
            Kind::Module(name) if interpreter.escaped_modules.insert(name) => {
                for export in interpreter.graph.list_exported_names(name) {
                    let exported =
                        interpreter.evaluate_export(interpreter.graph.resolve_export(name, export), value.span);
                    interpreter.escape_value(&exported);
                }
            }
            _ => {}
        });
    }
}
