//! Binds abstract values to destructuring patterns.

use dw_ir::Span;
use swc_ecma_ast::{ArrayPat, AssignPatProp, Expr, KeyValuePatProp, ObjectPat, ObjectPatProp, Pat};

use super::AbstractInterpreter;
use super::calls::Arguments;
use super::value::{Kind, Value};

impl<'a> AbstractInterpreter<'a> {
    pub(super) fn bind_pattern(&mut self, pattern: &'a Pat, value: Value<'a>) {
        match pattern {
            Pat::Ident(name) => self.declare_variable(name.to_id(), value),
            Pat::Assign(fallback) => {
                let value = self.apply_default(value, Some(&fallback.right));
                self.bind_pattern(&fallback.left, value);
            }
            Pat::Array(array) => self.bind_array(array, &value),
            Pat::Object(object) => self.bind_object(object, &value),
            Pat::Rest(rest) => self.bind_pattern(&rest.arg, value),
            Pat::Expr(target) => self.assign_to_target(target, &value),
            Pat::Invalid(_) => {}
        }
    }

    pub(super) fn bind_array(&mut self, pattern: &'a ArrayPat, value: &Value<'a>) {
        let items = match &value.kind {
            Kind::Array(_, items) => items.to_vec().into(),
            _ => Arguments::with_unknown_rest(vec![self.join_items(value); pattern.elems.len()]),
        };
        self.bind_elements(pattern.elems.iter().map(Option::as_ref), &items);
    }

    pub(super) fn bind_elements(&mut self, patterns: impl Iterator<Item = Option<&'a Pat>>, arguments: &Arguments<'a>) {
        for (index, pattern) in patterns.enumerate().filter_map(|(index, pattern)| Some((index, pattern?))) {
            let (rest, span) = (arguments.values.get(index..).unwrap_or_default(), self.get_span(pattern));
            let value = match pattern {
                Pat::Rest(_) if arguments.has_unknown_rest => self.widen_values(rest, span),
                Pat::Rest(_) => self.allocate_array(rest.to_vec(), span),
                _ => arguments.get(index, span),
            };
            self.bind_pattern(pattern, value);
        }
    }

    pub(super) fn bind_object(&mut self, pattern: &'a ObjectPat, value: &Value<'a>) {
        let mut bound_keys = Vec::new();
        for property in &pattern.props {
            let span = self.get_span(property);
            match property {
                ObjectPatProp::KeyValue(KeyValuePatProp { key, value: pattern }) => {
                    let key = self.evaluate_property_name(key);
                    let field = self.get_property(value, &key, span);
                    self.bind_pattern(pattern, field);
                    bound_keys.push(key);
                }
                ObjectPatProp::Assign(AssignPatProp { key: name, value: default, .. }) => {
                    let key = Value::string(&name.sym, span);
                    let field = self.get_property(value, &key, span);
                    let field = self.apply_default(field, default.as_deref());
                    self.declare_variable(name.to_id(), field);
                    bound_keys.push(key);
                }
                ObjectPatProp::Rest(rest) => {
                    let remaining = self.omit_keys(value, &bound_keys, span);
                    self.bind_pattern(&rest.arg, remaining);
                }
            }
        }
    }

    fn omit_keys(&mut self, object: &Value<'a>, keys: &[Value<'a>], span: Span) -> Value<'a> {
        match (&object.kind, keys.iter().map(Value::as_text).collect::<Option<Vec<_>>>()) {
            (Kind::Object(_, fields), Some(keys)) => {
                let mut remaining = (**fields).clone();
                remaining.retain(|name, _| !keys.iter().any(|key| **key == **name));
                self.allocate_object(remaining, span)
            }
            _ => self.widen_value(object.clone()),
        }
    }

    fn apply_default(&mut self, value: Value<'a>, default: Option<&'a Expr>) -> Value<'a> {
        match default {
            Some(default) if matches!(value.kind, Kind::Undefined) => self.evaluate_expression(default),
            Some(default) if value.is_nullish().is_none() => {
                let span = self.get_span(default);
                let default = self.run_conditionally(|interpreter| interpreter.evaluate_expression(default));
                self.extend_call_path("default", |interpreter| interpreter.join_values(value, default, span))
            }
            _ => value,
        }
    }
}
