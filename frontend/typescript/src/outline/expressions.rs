//! Evaluates expressions to abstract values.

use dw_ir::{Part, Span};
use swc_ecma_ast::*;

use super::AbstractInterpreter;
use super::calls::get_this_id;
use super::value::{CountBound, Field, Fields, INHERITED_PROPERTIES, Kind, Value};
use crate::module_record::collect_bound_ids;

/// A longer string is unknown, which bounds the memory of a string that doubles at each step.
const MAX_TEXT_BYTES: usize = 4 << 20;
const BYTES_PER_STEP: usize = 64;

impl<'a> AbstractInterpreter<'a> {
    pub(super) fn evaluate_expression(&mut self, expression: &'a Expr) -> Value<'a> {
        let span = self.get_span(expression);
        self.run_step(|interpreter| interpreter.dispatch_expression(expression, span)).unwrap_or(Value::unknown(span))
    }

    pub(super) fn evaluate_and_widen(&mut self, expression: &'a Expr) -> Value<'a> {
        let value = self.evaluate_expression(expression);
        self.widen_value(value)
    }

    fn dispatch_expression(&mut self, expression: &'a Expr, span: Span) -> Value<'a> {
        match expression {
            Expr::Lit(literal) => Value::new(convert_literal(literal), span),
            Expr::Ident(name) => self.evaluate_identifier(name),
            Expr::This(_) => self.find_variable(&get_this_id()).cloned().unwrap_or(Value::unknown(span)),
            Expr::Paren(inner) => self.evaluate_expression(&inner.expr),
            Expr::Await(await_expression) => {
                let value = self.evaluate_expression(&await_expression.arg);
                self.effects.has_await = true;
                value
            }
            Expr::Seq(sequence) => {
                sequence.exprs.iter().fold(Value::unknown(span), |_, next| self.evaluate_expression(next))
            }
            Expr::Tpl(template) => self.evaluate_template(template, span),
            Expr::Array(array) => self.evaluate_array_literal(array, span),
            Expr::Object(object) => self.evaluate_object_literal(object, span),
            Expr::Arrow(arrow) => self.evaluate_arrow(arrow),
            Expr::Fn(FnExpr { ident, function }) => {
                let function = self.evaluate_function(function);
                ident.iter().for_each(|name| self.declare_variable(name.to_id(), function.clone()));
                function
            }
            Expr::Class(class) => self.evaluate_class(&class.class),
            Expr::Member(member) => self.evaluate_member(member, span),
            Expr::Call(CallExpr { callee: Callee::Expr(callee), args, .. }) => {
                self.evaluate_call(callee, args, false, span)
            }
            Expr::Call(CallExpr { args, .. }) => {
                let arguments = self.evaluate_arguments(args);
                self.widen_values(&arguments.values, span)
            }
            Expr::OptChain(chain) => self.run_conditionally(|interpreter| match &*chain.base {
                OptChainBase::Member(member) => interpreter.evaluate_member(member, span),
                OptChainBase::Call(call) => interpreter.evaluate_call(&call.callee, &call.args, chain.optional, span),
            }),
            Expr::New(new) => {
                let class = self.evaluate_expression(&new.callee);
                let arguments = self.evaluate_arguments(new.args.as_deref().unwrap_or_default());
                self.construct_built_in(&class, &arguments, span)
                    .unwrap_or_else(|| self.call_opaque(&class, &arguments, span))
            }
            Expr::TaggedTpl(tagged) => {
                let parts = [&tagged.tag].into_iter().chain(&tagged.tpl.exprs);
                let parts: Vec<_> = parts.map(|part| self.evaluate_expression(part)).collect();
                self.widen_values(&parts, span)
            }
            Expr::Unary(unary) => self.evaluate_unary(unary, span),
            Expr::Bin(binary) => self.evaluate_binary(binary, span),
            Expr::Cond(choice) => self.evaluate_conditional(choice, span),
            Expr::Assign(assignment) => self.evaluate_assignment(assignment),
            Expr::Update(update) => {
                self.assign_to_target(&update.arg, &Value::unknown(span));
                Value::unknown(span)
            }
            Expr::Yield(YieldExpr { arg: Some(value), .. }) => self.evaluate_and_widen(value),
            _ => Value::unknown(span),
        }
    }

    fn evaluate_member(&mut self, member: &'a MemberExpr, span: Span) -> Value<'a> {
        let receiver = self.evaluate_expression(&member.obj);
        let key = self.evaluate_member_key(&member.prop);
        self.get_property(&receiver, &key, span)
    }

    pub(super) fn evaluate_member_key(&mut self, key: &'a MemberProp) -> Value<'a> {
        match key {
            MemberProp::Ident(name) => Value::string(&name.sym, self.get_span(name)),
            MemberProp::Computed(computed) => self.evaluate_expression(&computed.expr),
            MemberProp::PrivateName(name) => Value::unknown(self.get_span(name)),
        }
    }

    pub(super) fn evaluate_property_name(&mut self, key: &'a PropName) -> Value<'a> {
        let kind = match key {
            PropName::Ident(name) => Kind::String(name.sym.as_str().into()),
            PropName::Str(text) => convert_string_literal(text),
            PropName::Num(number) => Kind::Number(number.value),
            PropName::Computed(computed) => return self.evaluate_expression(&computed.expr),
            PropName::BigInt(_) => Kind::Unknown,
        };
        Value::new(kind, self.get_span(key))
    }

    fn evaluate_array_literal(&mut self, array: &'a ArrayLit, span: Span) -> Value<'a> {
        let (mut items, mut spread_bounds, mut spread_items) = (Vec::new(), Vec::new(), Vec::new());
        for element in &array.elems {
            let Some(ExprOrSpread { spread, expr }) = element else {
                spread_bounds.push(CountBound::at_most(Some(1)));
                continue;
            };
            let value =
                self.run_as_single_node(self.get_span(expr), |interpreter| interpreter.evaluate_expression(expr));
            match (&value.kind, spread) {
                (_, None) => items.push(value),
                (Kind::Array(_, inner), _) => items.extend(inner.iter().cloned()),
                _ => {
                    spread_bounds.push(value.get_length_bound());
                    spread_items.push(self.join_items(&value));
                }
            }
        }
        let bound = match &spread_bounds[..] {
            [] => return self.allocate_array(items, span),
            [only] if array.elems.len() == 1 => only.clone(),
            _ => CountBound::at_most(
                spread_bounds.iter().try_fold(items.len(), |sum, list| sum.checked_add(list.maximum?)),
            ),
        };
        let item = self.widen_values(&items, span);
        self.allocate_list(bound, &[], span).depending_on([&item]).depending_on(&spread_items)
    }

    fn evaluate_object_literal(&mut self, object: &'a ObjectLit, span: Span) -> Value<'a> {
        let (mut fields, mut unkeyed_values) = (Fields::new(), Vec::new());
        for property in &object.props {
            let (key, value) = match property {
                PropOrSpread::Spread(spread) => {
                    let source = self.evaluate_spread_source(&spread.expr);
                    match &source.kind {
                        Kind::Object(_, spread_fields) => spread_fields.iter().for_each(|(key, field)| {
                            // If the new field is absent at run time, the previous value remains, so that value
                            // escapes.
                            let replaced = fields.insert(key.clone(), field.clone()).filter(|_| field.value.is_none());
                            replaced.and_then(|field| field.value).iter().for_each(|value| self.escape_value(value));
                        }),
                        Kind::Undefined | Kind::Null | Kind::Bool(_) => {}
                        _ => unkeyed_values.push(source),
                    }
                    continue;
                }
                PropOrSpread::Prop(property) => match &**property {
                    Prop::Shorthand(name) => {
                        (Value::string(&name.sym, self.get_span(name)), self.evaluate_identifier(name))
                    }
                    Prop::KeyValue(KeyValueProp { key, value }) => {
                        (self.evaluate_property_name(key), self.evaluate_expression(value))
                    }
                    Prop::Method(MethodProp { key, function }) => {
                        (self.evaluate_property_name(key), self.evaluate_function(function))
                    }
                    Prop::Getter(GetterProp { function, .. }) | Prop::Setter(SetterProp { function, .. }) => {
                        (Value::unknown(span), self.evaluate_function(function))
                    }
                    Prop::Assign(_) => continue,
                },
            };
            match key.as_text().filter(|name| &**name != "__proto__") {
                Some(name) => _ = fields.insert(name.to_string(), Field { key_span: key.span, value: Some(value) }),
                None => unkeyed_values.push(value),
            }
        }
        if unkeyed_values.is_empty() {
            return self.allocate_object(fields, span);
        }
        unkeyed_values.extend(fields.into_values().filter_map(|field| field.value));
        self.widen_values(&unkeyed_values, span)
    }

    /// Evaluates the operand of an object spread. In `...(flag && { key })`, a falsy `flag` spreads as an empty object.
    fn evaluate_spread_source(&mut self, source: &'a Expr) -> Value<'a> {
        let Expr::Bin(BinExpr { op: BinaryOp::LogicalAnd, left, right, .. }) = source.unwrap_parens() else {
            return self.evaluate_expression(source);
        };
        let empty_object = self.allocate_object(Fields::new(), self.get_span(left));
        match self.evaluate_expression(left).is_truthy() {
            Some(true) => self.evaluate_expression(right),
            Some(false) => empty_object,
            None => {
                let fields = self.run_conditionally(|interpreter| interpreter.evaluate_expression(right));
                self.join_values(fields, empty_object, self.get_span(source))
            }
        }
    }

    fn evaluate_template(&mut self, template: &'a Tpl, span: Span) -> Value<'a> {
        let mut pieces = Vec::new();
        for (index, quasi) in template.quasis.iter().enumerate() {
            let text = quasi.cooked.as_ref().and_then(|text| text.as_str());
            pieces.push(Value::new(text.map_or(Kind::Unknown, |text| Kind::String(text.into())), self.get_span(quasi)));
            pieces.extend(
                template
                    .exprs
                    .get(index)
                    .map(|inner| Value { span: self.get_span(inner), ..self.evaluate_expression(inner) }),
            );
        }
        self.concatenate_values(&pieces, span)
    }

    /// Returns the concatenation of `pieces` as template parts. An unknown piece is represented by its source text.
    pub(super) fn to_template_parts(&self, pieces: &[Value<'a>]) -> Vec<Part> {
        let mut parts = Vec::new();
        for piece in pieces {
            match (piece.as_text(), &piece.kind, parts.last_mut()) {
                (Some(text), _, Some(Part::Text(last))) => last.push_str(&text),
                (Some(text), ..) => parts.push(Part::Text(text.to_string())),
                (_, Kind::Text(inner), _) => parts.extend(inner.iter().cloned()),
                _ => parts.push(Part::Unknown(format!("${{{}}}", self.get_excerpt(piece.span)))),
            }
        }
        parts
    }

    pub(super) fn concatenate_values(&mut self, pieces: &[Value<'a>], span: Span) -> Value<'a> {
        let parts = self.to_template_parts(pieces);
        let bytes: usize = parts.iter().map(|part| get_part_text(part).len() + BYTES_PER_STEP).sum();
        self.consume_steps(bytes / BYTES_PER_STEP);
        let kind = match &parts[..] {
            _ if bytes > MAX_TEXT_BYTES => Kind::Unknown,
            [] => Kind::String("".into()),
            [Part::Text(text)] => Kind::String(text.as_str().into()),
            _ => Kind::Text(parts.into()),
        };
        Value::new(kind, span).depending_on(pieces)
    }

    fn evaluate_unary(&mut self, unary: &'a UnaryExpr, span: Span) -> Value<'a> {
        match unary.op {
            UnaryOp::Delete => self.assign_to_target(&unary.arg, &Value::unknown(span)),
            UnaryOp::TypeOf if unary.arg.as_ident().is_some_and(|name| name.ctxt.outer() == self.graph.global) => {}
            operator => {
                let operand = self.evaluate_expression(&unary.arg);
                let kind = match (operator, &operand.kind) {
                    (UnaryOp::Bang, _) => operand.is_truthy().map_or(Kind::Unknown, |is_truthy| Kind::Bool(!is_truthy)),
                    (UnaryOp::Minus, Kind::Number(number)) => Kind::Number(-number),
                    (UnaryOp::TypeOf, _) => {
                        operand.get_type_name().map_or(Kind::Unknown, |name| Kind::String(name.into()))
                    }
                    (UnaryOp::Void, _) => Kind::Undefined,
                    _ => Kind::Unknown,
                };
                return Value::new(kind, span).depending_on([&operand]);
            }
        }
        Value::unknown(span)
    }

    fn evaluate_binary(&mut self, binary: &'a BinExpr, span: Span) -> Value<'a> {
        let left = self.evaluate_expression(&binary.left);
        let evaluates_right = match binary.op {
            BinaryOp::LogicalAnd => left.is_truthy(),
            BinaryOp::LogicalOr => left.is_truthy().map(|is_truthy| !is_truthy),
            BinaryOp::NullishCoalescing => left.is_nullish(),
            operator => {
                let right = self.evaluate_expression(&binary.right);
                return self.apply_operator(operator, left, right, span);
            }
        };
        match evaluates_right {
            Some(true) => self.evaluate_expression(&binary.right),
            Some(false) => left,
            None => {
                let right = self.run_conditionally(|interpreter| interpreter.evaluate_expression(&binary.right));
                self.join_values(left, right, span)
            }
        }
    }

    fn apply_operator(&mut self, operator: BinaryOp, left: Value<'a>, right: Value<'a>, span: Span) -> Value<'a> {
        let kind = match (operator, &left.kind, &right.kind) {
            (BinaryOp::Add, Kind::String(_) | Kind::Text(_), _)
            | (BinaryOp::Add, _, Kind::String(_) | Kind::Text(_)) => {
                return self.concatenate_values(&[left, right], span);
            }
            (BinaryOp::Add, Kind::Number(a), Kind::Number(b)) => Kind::Number(a + b),
            (BinaryOp::Sub, Kind::Number(a), Kind::Number(b)) => Kind::Number(a - b),
            (BinaryOp::Mul, Kind::Number(a), Kind::Number(b)) => Kind::Number(a * b),
            (BinaryOp::Div, Kind::Number(a), Kind::Number(b)) => Kind::Number(a / b),
            (BinaryOp::Mod, Kind::Number(a), Kind::Number(b)) => Kind::Number(a % b),
            (BinaryOp::Lt, Kind::Number(a), Kind::Number(b)) => Kind::Bool(a < b),
            (BinaryOp::LtEq, Kind::Number(a), Kind::Number(b)) => Kind::Bool(a <= b),
            (BinaryOp::Gt, Kind::Number(a), Kind::Number(b)) => Kind::Bool(a > b),
            (BinaryOp::GtEq, Kind::Number(a), Kind::Number(b)) => Kind::Bool(a >= b),
            (BinaryOp::EqEqEq | BinaryOp::NotEqEq, ..) => left
                .equals(&right)
                .map_or(Kind::Unknown, |is_equal| Kind::Bool(is_equal == (operator == BinaryOp::EqEqEq))),
            (BinaryOp::EqEq | BinaryOp::NotEq, ..) => left
                .loosely_equals(&right)
                .map_or(Kind::Unknown, |is_equal| Kind::Bool(is_equal == (operator == BinaryOp::EqEq))),
            (BinaryOp::In, Kind::String(key), Kind::Object(_, fields)) => match fields.get(&**key) {
                Some(Field { value: Some(_), .. }) => Kind::Bool(true),
                None if !INHERITED_PROPERTIES.contains(&&**key) => Kind::Bool(false),
                _ => Kind::Unknown,
            },
            _ => Kind::Unknown,
        };
        Value::new(kind, span).depending_on([&left, &right])
    }

    fn evaluate_conditional(&mut self, choice: &'a CondExpr, span: Span) -> Value<'a> {
        let mut values = Vec::new();
        self.execute_branch(&choice.test, |interpreter, arm| {
            values.push(interpreter.evaluate_expression([&choice.cons, &choice.alt][arm]));
            false
        });
        values.into_iter().reduce(|left, right| self.join_values(left, right, span)).unwrap_or(Value::unknown(span))
    }

    fn evaluate_assignment(&mut self, assignment: &'a AssignExpr) -> Value<'a> {
        let value = match assignment.op.may_short_circuit() {
            true => self.run_conditionally(|interpreter| interpreter.evaluate_expression(&assignment.right)),
            false => self.evaluate_expression(&assignment.right),
        };
        match &assignment.left {
            AssignTarget::Simple(SimpleAssignTarget::Ident(name)) => self.assign_variable(name.to_id(), &value),
            AssignTarget::Simple(SimpleAssignTarget::Member(member)) => self.assign_to_member(member, &value),
            AssignTarget::Simple(SimpleAssignTarget::Paren(inner)) => self.assign_to_target(&inner.expr, &value),
            AssignTarget::Pat(pattern) => {
                self.widening_set.variables.extend(collect_bound_ids(pattern));
                match pattern {
                    AssignTargetPat::Array(pattern) => self.bind_array(pattern, &value),
                    AssignTargetPat::Object(pattern) => self.bind_object(pattern, &value),
                    AssignTargetPat::Invalid(_) => {}
                }
            }
            _ => {}
        }
        self.widen_value(value)
    }

    pub(super) fn assign_to_target(&mut self, target: &'a Expr, value: &Value<'a>) {
        let target = target.unwrap_parens();
        match (target, target.as_opt_chain().and_then(|chain| chain.base.as_member())) {
            (Expr::Ident(name), _) => self.assign_variable(name.to_id(), value),
            (Expr::Member(member), _) | (_, Some(member)) => self.assign_to_member(member, value),
            _ => self.escape_value(value),
        }
    }

    fn assign_to_member(&mut self, member: &'a MemberExpr, value: &Value<'a>) {
        self.evaluate_and_widen(&member.obj);
        self.evaluate_member_key(&member.prop);
        self.escape_value(value);
    }
}

pub fn get_part_text(part: &Part) -> &str {
    match part {
        Part::Text(text) | Part::Unknown(text) => text,
        Part::Placeholder(_) => "",
    }
}

fn convert_string_literal<'a>(text: &Str) -> Kind<'a> {
    text.value.as_str().map_or(Kind::Unknown, |text| Kind::String(text.into()))
}

fn convert_literal<'a>(literal: &Lit) -> Kind<'a> {
    match literal {
        Lit::Str(text) => convert_string_literal(text),
        Lit::Bool(flag) => Kind::Bool(flag.value),
        Lit::Null(_) => Kind::Null,
        Lit::Num(number) => Kind::Number(number.value),
        _ => Kind::Unknown,
    }
}
