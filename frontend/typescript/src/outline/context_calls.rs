//! Interprets calls of the context's methods, which become the nodes of the outline.

use std::rc::Rc;

use dw_ir::message_format::suggest_or_list;
use dw_ir::{ContextMethod, Diagnostic, Flow, FlowOptions, OnError, Severity, Span, Spanned, SpannedValue, Template};

use super::calls::Arguments;
use super::effects::{EffectSummary, IdUse};
use super::expressions::get_part_text;
use super::value::{self, AllocationSite, INHERITED_PROPERTIES, Kind, Value};
use super::{AbstractInterpreter, create_name};
use crate::{codes, rules};

pub struct ContextCall<'g, 'a> {
    pub method: ContextMethod,
    /// The id, or its source text if it is computed.
    pub name: Spanned<String>,
    arguments: &'g Arguments<'a>,
    pub span: Span,
}

impl<'a> ContextCall<'_, 'a> {
    pub fn get_argument(&self, index: usize) -> Value<'a> {
        self.arguments.get(index, self.span)
    }

    /// Returns the argument at `index`, or an empty object if it is omitted.
    pub fn get_options(&self, index: usize) -> Value<'a> {
        match self.get_argument(index) {
            Value { kind: Kind::Undefined, .. } => {
                Value::new(Kind::Object(AllocationSite::default(), Rc::default()), self.name.span)
            }
            options => options,
        }
    }
}

impl<'a> AbstractInterpreter<'a> {
    pub(super) fn call_context_method(
        &mut self,
        method: ContextMethod,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        let first = arguments.get(0, span);
        let interpret_call: fn(&mut Self, ContextCall<'_, 'a>) -> Value<'a> = match method {
            ContextMethod::Log => {
                self.read_template(&first, method);
                return Value::unknown(span);
            }
            ContextMethod::Phase => Self::call_phase,
            ContextMethod::Parallel => Self::call_parallel,
            ContextMethod::Pipeline => Self::call_pipeline,
            ContextMethod::Loop => Self::call_loop,
            ContextMethod::Agent | ContextMethod::Command | ContextMethod::Approve => Self::call_request_method,
        };
        let name = self.register_id(method, &first, span);
        interpret_call(self, ContextCall { method, name, arguments, span })
    }

    pub(super) fn check_context_method(&mut self, key: &Value) {
        if let Some(name) = key
            .as_text()
            .filter(|name| ContextMethod::from_name(name).is_none() && !INHERITED_PROPERTIES.contains(&&**name))
        {
            let help = suggest_or_list(&name, "its methods are", ContextMethod::ALL.map(ContextMethod::as_str));
            self.report_invalid_call(key.span, format!("the context has no method `{name}`"), &help);
        }
    }

    /// Runs `check`, whose errors are exceptions at run time. They are downgraded to warnings if they are catchable.
    fn report_catchable<T>(&mut self, check: impl FnOnce(&mut Vec<Diagnostic>) -> T) -> T {
        let mut diagnostics = Vec::new();
        let result = check(&mut diagnostics);
        diagnostics
            .iter_mut()
            .filter(|_| self.is_catchable)
            .for_each(|diagnostic| diagnostic.severity = Severity::Warning);
        self.effects.add_diagnostics(diagnostics);
        result
    }

    fn report_invalid_call(&mut self, span: Span, message: String, help: &str) {
        self.report_catchable(|diagnostics| {
            diagnostics.push(Diagnostic::error(codes::BAD_CONTEXT_CALL, span, message).help(help))
        });
    }

    fn register_id(&mut self, method: ContextMethod, id: &Value<'a>, call: Span) -> Spanned<String> {
        let Some(id) =
            self.report_catchable(|diagnostics| rules::read_id("an id", &id.to_spanned_value(), diagnostics))
        else {
            return create_name(
                self.to_template_parts(std::slice::from_ref(id)).iter().map(get_part_text).collect::<String>(),
                id.span,
            );
        };
        let is_certain = !self.is_catchable;
        self.effects.append(IdUse { method, id: id.clone(), call, is_certain, exit_jump: None, is_reported: false });
        id
    }

    /// Validates a prompt or a message, and returns it as a template.
    pub(super) fn read_template(&mut self, text: &Value<'a>, method: ContextMethod) -> Template {
        self.report_catchable(|diagnostics| _ = rules::read_text(method, &text.to_spanned_value(), diagnostics));
        Template { span: text.span, parts: self.to_template_parts(std::slice::from_ref(text)).into() }
    }

    /// Converts `value` and reports its `undefined` properties. Also returns the spans of the conditionally present
    /// keys.
    pub(super) fn convert_to_json(&mut self, value: &Value<'a>) -> (SpannedValue, Vec<Span>) {
        let (tree, special_keys) = self.converter.convert_root(value);
        for key in special_keys.undefined {
            let help = "leave the property out, or give it a JSON value";
            self.report_invalid_call(key.span, format!("`{}` is undefined", key.value), help);
        }
        (tree, special_keys.conditional)
    }

    fn call_callback(
        &mut self,
        callback: &Value<'a>,
        description: &str,
        arguments: Vec<Value<'a>>,
        span: Span,
    ) -> Value<'a> {
        if callback.is_data() {
            let help = "put `() =>` before it, so that it starts when asked";
            self.report_invalid_call(callback.span, format!("{description} must be a function"), help);
            // Calling the value would make it escape, and the next pass would no longer know that it is not a function.
            return Value::unknown(span);
        }
        self.call_function(callback, arguments, span)
    }

    fn read_flow_options(&mut self, method: ContextMethod, mut options: Value<'a>, keys: &[&str]) -> FlowOptions {
        if let Kind::Object(_, fields) = &mut options.kind {
            let is_set = |value: &Value| value.is_nullish() != Some(true);
            Rc::make_mut(fields).retain(|_, field| field.value.as_ref().is_none_or(is_set));
            self.effects.add_diagnostics(fields.iter().filter(|(key, _)| !keys.contains(&key.as_str())).map(
                |(key, field)| {
                    let message = format!("`{method}()` has no option `{key}`, and ignores it");
                    Diagnostic::warning(codes::BAD_CONTEXT_CALL, field.key_span, message).help(suggest_or_list(
                        key,
                        "its options are",
                        keys.iter().copied(),
                    ))
                },
            ));
        }
        self.report_catchable(|diagnostics| rules::read_flow_options(method, &options.to_spanned_value(), diagnostics))
    }

    fn get_option(&mut self, options: &Value<'a>, key: &str) -> Value<'a> {
        self.get_property(options, &Value::string(key, options.span), options.span)
    }

    /// Calls the function at `key` in `options`, if that option is set.
    fn call_option(&mut self, options: &Value<'a>, key: &str, arguments: Vec<Value<'a>>) {
        let callback = self.get_option(options, key);
        if !matches!(callback.kind, Kind::Undefined) {
            self.call_callback(&callback, &format!("`{key}`"), arguments, options.span);
        }
    }

    fn call_phase(&mut self, call: ContextCall<'_, 'a>) -> Value<'a> {
        self.transform_effects(
            |effects| effects.wrap_in_scope(call.name.clone(), Flow::Stages, OnError::Fail),
            |interpreter| interpreter.call_callback(&call.get_argument(1), "the work", Vec::new(), call.span),
        )
    }

    fn call_parallel(&mut self, call: ContextCall<'_, 'a>) -> Value<'a> {
        let FlowOptions { on_error, may_continue, .. } =
            self.read_flow_options(call.method, call.get_options(2), &["onError"]);
        let branches = call.get_argument(1);
        let entries = branches.list_entries();
        let (results, effects) = self.capture_effects(|interpreter| {
            if entries.is_none() {
                interpreter.escape_value(&branches);
            }
            entries
                .iter()
                .flatten()
                .map(|(key, branch)| interpreter.call_parallel_branch(key, branch, may_continue))
                .collect()
        });
        let has_known_results = entries.is_some() && matches!(call.get_argument(2).kind, Kind::Undefined);
        self.effects.append(effects.wrap_in_scope(call.name, Flow::Branches, on_error));
        let results = self.allocate_object(results, call.span);
        if has_known_results { results } else { self.widen_value(results) }
    }

    fn call_parallel_branch(
        &mut self,
        key: &Value,
        branch: &Value<'a>,
        may_continue: bool,
    ) -> (String, value::Field<'a>) {
        let name = self
            .report_catchable(|diagnostics| rules::read_id("a branch's name", &key.to_spanned_value(), diagnostics));
        let name = name.unwrap_or_default();
        let interpret = |interpreter: &mut Self| interpreter.call_callback(branch, "a branch", Vec::new(), key.span);
        let value = self.transform_effects(
            |effects| effects.group_nodes(name.clone(), Flow::Stages),
            |interpreter| interpreter.run_with_handler(may_continue, interpret),
        );
        (name.value, value::Field { key_span: key.span, value: Some(value) })
    }

    fn call_pipeline(&mut self, call: ContextCall<'_, 'a>) -> Value<'a> {
        let (items, worker, options, span) =
            (call.get_argument(1), call.get_argument(2), call.get_options(3), call.span);
        let flow = self.read_flow_options(call.method, options.clone(), &["concurrency", "key", "onError"]);
        let interpret = |interpreter: &mut Self, item| {
            let arguments = vec![item, Value::unknown(span)];
            interpreter.call_option(&options, "key", arguments.clone());
            let result = interpreter.run_with_handler(flow.may_continue, |interpreter| {
                interpreter.call_callback(&worker, "the worker", arguments, span)
            });
            interpreter.widen_value(result)
        };
        let map = |effects: EffectSummary| {
            effects.wrap_in_map(call.name, &items.get_length_bound(), flow.concurrency, flow.on_error)
        };
        let result = self.transform_effects(map, |interpreter| interpreter.run_with_joined_item(&items, interpret));
        self.allocate_list(items.get_length_bound(), &[], span).depending_on(&result)
    }

    fn call_loop(&mut self, call: ContextCall<'_, 'a>) -> Value<'a> {
        let (body, options, span) = (call.get_argument(1), call.get_options(2), call.span);
        self.read_flow_options(call.method, options.clone(), &["maxIterations", "until"]);
        let limit = self.get_option(&options, "maxIterations");
        let maximum = limit
            .to_count_bound()
            .maximum
            .filter(|maximum| (1..=dw_syntax::MAX_LOOP_ITERATIONS).contains(&(*maximum as u64)));
        let interpret = |interpreter: &mut Self| {
            let result = interpreter.call_callback(&body, "the work", vec![Value::unknown(span)], span);
            interpreter.call_option(&options, "until", vec![result.clone(), Value::unknown(span)]);
            result
        };
        self.transform_effects(
            |effects| effects.wrap_in_loop(call.name, maximum.map(|maximum| Spanned::new(maximum as u32, limit.span))),
            interpret,
        )
    }
}
