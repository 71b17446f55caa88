//! Interprets JavaScript loops, and derives an iteration bound where the syntax provides one.

use dw_ir::Span;
use swc_ecma_ast::*;

use super::effects::{EffectSummary, Jump};
use super::value::{CountBound, Value};
use super::{AbstractInterpreter, create_name};
use crate::module_record::collect_bound_ids;

/// The iteration bound that a loop's test implies.
#[derive(Default)]
struct LoopTest {
    bound: CountBound,
    /// Whether the test is more than a counter comparison, so that it can be false on the first iteration.
    is_condition: bool,
}

impl<'a> AbstractInterpreter<'a> {
    pub(super) fn execute_loop(&mut self, statement: &'a Stmt) {
        let get_head_span = |body: &Stmt| Span { end: self.get_span(body).start, ..self.get_span(statement) };
        match statement {
            Stmt::While(WhileStmt { test, body, .. }) => {
                self.execute_test_loop(get_head_span(body), None, Some(test), body, None)
            }
            Stmt::DoWhile(DoWhileStmt { test, body, .. }) => {
                self.execute_test_loop(self.get_span(test), None, None, body, Some(test))
            }
            Stmt::For(ForStmt { init, test, update, body, .. }) => {
                let span = get_head_span(body);
                let counter = init.as_ref().and_then(|init| self.execute_initializer(init, update.as_deref()));
                self.execute_test_loop(
                    span,
                    counter,
                    test.as_deref(),
                    body,
                    update.as_deref().filter(|_| counter.is_none()),
                );
            }
            Stmt::ForOf(ForOfStmt { left, right, body, .. }) => {
                let span = get_head_span(body);
                let items = self.evaluate_expression(right);
                self.execute_for_each(left, &items, body, span);
            }
            Stmt::ForIn(ForInStmt { left, right, body, .. }) => {
                let span = get_head_span(body);
                let object = self.evaluate_expression(right);
                let keys = self.list_keys(&object, span);
                self.execute_for_each(left, &keys, body, span);
            }
            _ => {}
        }
    }

    /// Interprets the initializer of a `for`. If it declares a counter that `update` increments by 1, returns the
    /// counter and its initial value.
    fn execute_initializer(&mut self, init: &'a VarDeclOrExpr, update: Option<&'a Expr>) -> Option<(&'a Ident, usize)> {
        match init {
            VarDeclOrExpr::VarDecl(declared) => self.execute_variable_declaration(declared, false),
            VarDeclOrExpr::Expr(start) => _ = self.evaluate_expression(start),
        }
        let declared = collect_bound_ids(init);
        let counter = get_incremented_variable(update?).filter(|counter| declared.contains(&counter.to_id()))?;
        let initial_value = self.evaluate_identifier(counter).to_count_bound().as_exact()?;
        self.declare_variable(counter.to_id(), Value::unknown(self.get_span(counter)));
        Some((counter, initial_value))
    }

    /// Interprets a loop in which each iteration evaluates `test`, `body` and `trailer` in that order.
    fn execute_test_loop(
        &mut self,
        span: Span,
        counter: Option<(&Ident, usize)>,
        test: Option<&'a Expr>,
        body: &'a Stmt,
        trailer: Option<&'a Expr>,
    ) {
        let (test, mut iteration) = self
            .capture_effects(|interpreter| test.map_or_default(|test| interpreter.evaluate_loop_test(test, counter)));
        // The test runs once more than the body, so a test that makes requests invalidates the bound.
        let bound = if iteration.is_empty() { test.bound } else { CountBound::default() };
        if bound.maximum == Some(0) {
            return;
        }
        let ((), rest) = self.capture_effects(|interpreter| {
            interpreter.run_jump_target(Jump::Continue, |interpreter| interpreter.execute_statement(body));
            trailer.into_iter().for_each(|trailer| _ = interpreter.evaluate_expression(trailer));
        });
        iteration.append(if test.is_condition { rest.into_conditional() } else { rest });
        self.effects.append(iteration.wrap_unless_empty(|iteration| match bound.is_bounded() {
            true => iteration.wrap_in_sequential_map(span, &bound),
            false => iteration.into_skippable().wrap_in_loop(create_name("while", span), None),
        }));
    }

    fn evaluate_loop_test(&mut self, test: &'a Expr, counter: Option<(&Ident, usize)>) -> LoopTest {
        match (test.unwrap_parens().as_bin(), counter) {
            (Some(BinExpr { op: BinaryOp::LogicalAnd, left, right, .. }), _) => {
                let (left_test, right_test) = (
                    self.evaluate_loop_test(left, counter),
                    self.run_conditionally(|interpreter| interpreter.evaluate_loop_test(right, counter)),
                );
                LoopTest {
                    bound: if left_test.bound.is_bounded() { left_test.bound } else { right_test.bound },
                    is_condition: true,
                }
            }
            (
                Some(BinExpr { op: op @ (BinaryOp::Lt | BinaryOp::LtEq), left, right, .. }),
                Some((counter, initial_value)),
            ) if left.as_ident().is_some_and(|name| name.to_id() == counter.to_id()) => {
                let (limit, inclusive_offset) =
                    (self.evaluate_expression(right).to_count_bound(), usize::from(*op == BinaryOp::LtEq));
                let maximum =
                    limit.maximum.map(|maximum| maximum.saturating_add(inclusive_offset).saturating_sub(initial_value));
                let shifted = CountBound { maximum, argument: None, is_upper_bound: limit.as_exact().is_none() };
                LoopTest { bound: if initial_value == inclusive_offset { limit } else { shifted }, is_condition: false }
            }
            _ => LoopTest {
                bound: CountBound::default(),
                is_condition: self.evaluate_expression(test).is_truthy() != Some(true),
            },
        }
    }

    fn execute_for_each(&mut self, head: &'a ForHead, items: &Value<'a>, body: &'a Stmt, span: Span) {
        let (pattern, is_block_scoped) = match head {
            ForHead::VarDecl(declaration) => {
                (declaration.decls.first().map(|declarator| &declarator.name), declaration.kind != VarDeclKind::Var)
            }
            ForHead::UsingDecl(using) => (using.decls.first().map(|declarator| &declarator.name), false),
            ForHead::Pat(pattern) => (Some(&**pattern), false),
        };
        if !is_block_scoped {
            self.widening_set.variables.extend(collect_bound_ids(head));
        }
        let run_iteration = |interpreter: &mut Self, item: Value<'a>| {
            interpreter.run_in_frame(interpreter.frame_index, |interpreter| {
                pattern.into_iter().for_each(|pattern| interpreter.bind_pattern(pattern, item.clone()));
                interpreter.run_jump_target(Jump::Continue, |interpreter| interpreter.execute_statement(body));
            });
        };
        match items.as_unrollable_items() {
            Some(items) => items.iter().for_each(|item| run_iteration(self, item.clone())),
            None => {
                let bound = items.get_length_bound();
                let map = |effects: EffectSummary| effects.wrap_in_sequential_map(span, &bound);
                self.transform_effects(
                    |effects| effects.wrap_unless_empty(map),
                    |interpreter| interpreter.run_with_joined_item(items, run_iteration),
                );
            }
        }
    }

    /// Runs `interpret` once, with a value that represents every item of `items`. Returns `None` if `items` is empty.
    pub(super) fn run_with_joined_item<T>(
        &mut self,
        items: &Value<'a>,
        interpret: impl FnOnce(&mut Self, Value<'a>) -> T,
    ) -> Option<T> {
        let item = self.join_items(items);
        (items.get_length_bound().maximum != Some(0)).then(|| interpret(self, item))
    }
}

/// Returns the variable `i` of `i++` or `i += 1`.
fn get_incremented_variable(update: &Expr) -> Option<&Ident> {
    match update {
        Expr::Update(UpdateExpr { op: UpdateOp::PlusPlus, arg, .. }) => arg.as_ident(),
        Expr::Assign(AssignExpr { op: AssignOp::AddAssign, left, right, .. }) => {
            let is_unit_step = matches!(**right, Expr::Lit(Lit::Num(Number { value: 1.0, .. })));
            left.as_ident().filter(|_| is_unit_step).map(|name| &name.id)
        }
        _ => None,
    }
}
