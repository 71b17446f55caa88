//! Creates closures and interprets calls.

use std::rc::Rc;

use dw_ir::{ContextMethod, Span};
use swc_ecma_ast::*;

use super::effects::Jump;
use super::value::{Body, Closure, Kind, Value};
use super::{AbstractInterpreter, create_name};

/// A wrapper function can be nested in itself without recursion. More reentries than this are treated as recursion.
const MAX_REENTRIES: usize = 2;

/// Methods that can handle the rejection of a promise argument, or store the promise for a later handler.
const REJECTION_HANDLING_METHODS: [&str; 6] = ["allSettled", "any", "race", "rejects", "push", "set"];

pub fn get_this_id() -> Id {
    ("this".into(), Default::default())
}

/// The arguments of a call. If `has_unknown_rest` is set, any number of unknown arguments can follow `values`.
pub struct Arguments<'a> {
    pub values: Vec<Value<'a>>,
    pub has_unknown_rest: bool,
}

impl<'a> From<Vec<Value<'a>>> for Arguments<'a> {
    fn from(values: Vec<Value<'a>>) -> Self {
        Self { values, has_unknown_rest: false }
    }
}

impl<'a> Arguments<'a> {
    pub fn with_unknown_rest(values: Vec<Value<'a>>) -> Self {
        Self { values, has_unknown_rest: true }
    }

    pub fn get(&self, index: usize, span: Span) -> Value<'a> {
        let missing_kind = if self.has_unknown_rest { Kind::Unknown } else { Kind::Undefined };
        self.values.get(index).cloned().unwrap_or(Value::new(missing_kind, span))
    }
}

impl<'a> Closure<'a> {
    fn into_value(self, span: Span) -> Value<'a> {
        Value::new(Kind::Function(Rc::new(self)), span)
    }
}

impl<'a> AbstractInterpreter<'a> {
    /// Creates the closure of a synchronous, non-arrow function.
    fn create_closure(&self, params: Vec<&'a Pat>, body: Body<'a>) -> Closure<'a> {
        Closure { params, body, binds_this: true, is_async: false, frame: self.frame_index }
    }

    pub(super) fn evaluate_function(&mut self, function: &'a Function) -> Value<'a> {
        let params = function.params.iter().map(|param| &param.pat).collect();
        let body = Body::Statements(function.body.as_ref().map_or(&[], |body| &body.stmts));
        let closure = Closure { is_async: function.is_async, ..self.create_closure(params, body) }
            .into_value(self.get_span(function));
        if function.is_generator { self.widen_value(closure) } else { closure }
    }

    pub(super) fn evaluate_arrow(&self, arrow: &'a ArrowExpr) -> Value<'a> {
        let body = match &*arrow.body {
            ArrowFunctionBody::FunctionBody(body) => Body::Statements(&body.stmts),
            ArrowFunctionBody::Expr(value) => Body::Expression(value),
        };
        let closure = self.create_closure(arrow.params.iter().collect(), body);
        Closure { binds_this: false, is_async: arrow.is_async, ..closure }.into_value(self.get_span(arrow))
    }

    /// Class instances are not modeled, so every member escapes.
    pub(super) fn evaluate_class(&mut self, class: &'a Class) -> Value<'a> {
        let mut parts: Vec<_> = class.super_class.iter().map(|parent| self.evaluate_expression(parent)).collect();
        for member in &class.body {
            let span = self.get_span(member);
            let (params, body) = match member {
                ClassMember::Method(ClassMethod { function, .. })
                | ClassMember::PrivateMethod(PrivateMethod { function, .. }) => {
                    parts.push(self.evaluate_function(function));
                    continue;
                }
                ClassMember::Constructor(constructor) => {
                    let params = constructor.params.iter().filter_map(ParamOrTsParamProp::as_param);
                    let body = constructor.body.as_ref().map(|body| Body::Statements(&body.stmts));
                    (params.map(|param| &param.pat).collect(), body)
                }
                ClassMember::ClassProp(ClassProp { value, .. })
                | ClassMember::PrivateProp(PrivateProp { value, .. }) => {
                    (Vec::new(), value.as_deref().map(Body::Expression))
                }
                ClassMember::StaticBlock(block) => (Vec::new(), Some(Body::Statements(&block.body.stmts))),
                _ => continue,
            };
            parts.extend(body.map(|body| self.create_closure(params, body).into_value(span)));
        }
        self.widen_values(&parts, self.get_span(class))
    }

    /// Evaluates a call expression. `is_optional` is set for `f?.()`.
    pub(super) fn evaluate_call(
        &mut self,
        callee: &'a Expr,
        expressions: &'a [ExprOrSpread],
        is_optional: bool,
        span: Span,
    ) -> Value<'a> {
        let callee = callee.unwrap_parens();
        let chained = callee.as_opt_chain().and_then(|chain| chain.base.as_member());
        let Some(member) = callee.as_member().or(chained) else {
            let callee = self.evaluate_expression(callee);
            let arguments = self.evaluate_arguments(expressions);
            return self.call_function(&callee, arguments, span);
        };
        let name = member.prop.as_ident().map_or("", |name| name.sym.as_str());
        let handles_rejection = name == "catch" || name == "then" && expressions.len() > 1;
        let receiver =
            self.run_with_handler(handles_rejection, |interpreter| interpreter.evaluate_expression(&member.obj));
        let key = self.evaluate_member_key(&member.prop);
        let interpret = |interpreter: &mut Self| {
            interpreter.run_with_handler(REJECTION_HANDLING_METHODS.contains(&name), |interpreter| {
                interpreter.evaluate_arguments(expressions)
            })
        };
        let arguments = if matches!(&receiver.kind, Kind::Global(name) if &**name == "Promise") {
            let name = create_name(self.get_excerpt(self.get_span(callee)), self.get_span(callee));
            self.transform_effects(|effects| effects.group_concurrent(name), interpret)
        } else {
            interpret(self)
        };
        match (&receiver.kind, member.obj.as_ident()) {
            (Kind::Context, _) if !is_optional => self.check_context_method(&key),
            // For example, `lines.push(Date.now())`.
            (Kind::Unknown, Some(name)) => self.propagate_nondeterminism(&name.to_id(), &arguments.values),
            _ => {}
        }
        self.call_method(receiver, &key, &arguments, span)
    }

    fn call_method(
        &mut self,
        receiver: Value<'a>,
        key: &Value<'a>,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        let name = key.as_text().unwrap_or_default();
        let this = match &receiver.kind {
            Kind::Object(_, fields) if fields.contains_key(&*name) => receiver.clone(),
            Kind::Context if ContextMethod::from_name(&name).is_some() => Value::unknown(span),
            Kind::Module(_) | Kind::Global(_) if !name.is_empty() => Value::unknown(span),
            _ => {
                let result = self.call_built_in_method(&receiver, &name, arguments, span);
                return result.unwrap_or_else(|| self.call_opaque(&receiver, arguments, span));
            }
        };
        let callee = self.get_property(&receiver, key, span);
        self.call_with_this(this, &callee, arguments, span)
    }

    /// Calls uninterpreted code: `subject` and `arguments` escape, and the result is unknown.
    pub(super) fn call_opaque(&mut self, subject: &Value<'a>, arguments: &Arguments<'a>, span: Span) -> Value<'a> {
        self.escape_value(subject);
        self.widen_values(&arguments.values, span).depending_on([subject])
    }

    pub(super) fn evaluate_arguments(&mut self, expressions: &'a [ExprOrSpread]) -> Arguments<'a> {
        let mut arguments = Arguments::from(Vec::new());
        for argument in expressions {
            let value = self.evaluate_expression(&argument.expr);
            match (&value.kind, argument.spread) {
                (_, None) if arguments.has_unknown_rest => self.escape_value(&value),
                (_, None) => arguments.values.push(value),
                (Kind::Array(_, items), _) if !arguments.has_unknown_rest => {
                    arguments.values.extend(items.iter().cloned())
                }
                _ => {
                    let item = self.join_items(&value);
                    arguments.values.extend((!arguments.has_unknown_rest).then_some(item));
                    arguments.has_unknown_rest = true;
                }
            }
        }
        arguments
    }

    pub(super) fn call_function(
        &mut self,
        callee: &Value<'a>,
        arguments: impl Into<Arguments<'a>>,
        span: Span,
    ) -> Value<'a> {
        self.call_with_this(Value::unknown(span), callee, &arguments.into(), span)
    }

    fn call_with_this(
        &mut self,
        this: Value<'a>,
        callee: &Value<'a>,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        match &callee.kind {
            Kind::Function(closure) if !self.is_recursive(callee.span) => self.extend_call_path(span, |interpreter| {
                interpreter.execute_closure(closure, callee.span, this, arguments)
            }),
            Kind::Method(method) => self.call_context_method(*method, arguments, span).into_promise(),
            Kind::Global(path) => self
                .call_built_in_function(path, arguments, span)
                .unwrap_or_else(|| self.widen_values(&arguments.values, span)),
            _ => {
                self.escape_value(&this);
                self.call_opaque(callee, arguments, span).depending_on([&this])
            }
        }
    }

    fn is_recursive(&mut self, function: Span) -> bool {
        if self.call_stack.iter().filter(|caller| **caller == function).count() > MAX_REENTRIES {
            self.widening_set.functions.insert(function);
        }
        self.widening_set.functions.contains(&function)
    }

    /// Interprets a function that can be called any number of times, with unknown arguments.
    pub(super) fn call_escaped_function(&mut self, closure: &Closure<'a>, span: Span) {
        let interpret = |interpreter: &mut Self| {
            let result = interpreter.execute_closure(
                closure,
                span,
                Value::unknown(span),
                &Arguments::with_unknown_rest(Vec::new()),
            );
            // The function stays on the call stack, which detects recursion through a returned function that calls it.
            interpreter.call_stack.push(span);
            interpreter.escape_value(&result);
            interpreter.call_stack.pop();
        };
        self.transform_effects(
            |effects| effects.into_callback(create_name("callback", span)),
            |interpreter| interpreter.run_with_handler(true, interpret),
        );
    }

    fn execute_closure(
        &mut self,
        closure: &Closure<'a>,
        span: Span,
        this: Value<'a>,
        arguments: &Arguments<'a>,
    ) -> Value<'a> {
        self.call_stack.push(span);
        let (has_await, outer_return_values) = (self.effects.has_await, std::mem::take(&mut self.return_values));
        let implicit_result = self.run_in_frame(closure.frame, |interpreter| {
            if closure.binds_this {
                interpreter.declare_variable(get_this_id(), this);
            }
            interpreter.bind_elements(closure.params.iter().copied().map(Some), arguments);
            interpreter.run_jump_target(Jump::Return, |interpreter| match closure.body {
                Body::Expression(value) => Some(interpreter.evaluate_expression(value)),
                Body::Statements(body) => (!interpreter.execute_block(body)).then(|| Value::new(Kind::Undefined, span)),
            })
        });
        self.effects.has_await = has_await;
        let return_values =
            std::mem::replace(&mut self.return_values, outer_return_values).into_iter().chain(implicit_result);
        let result =
            return_values.reduce(|left, right| self.join_values(left, right, span)).unwrap_or(Value::unknown(span));
        self.call_stack.pop();
        if closure.is_async { result.into_promise() } else { result }
    }
}
