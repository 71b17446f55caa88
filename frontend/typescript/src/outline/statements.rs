//! Interprets statements. A method that returns `bool` returns whether the statement always ends with a jump.

use dw_ir::Span;
use swc_ecma_ast::*;

use super::effects::{EffectSummary, Jump};
use super::value::{Kind, Value};
use super::{AbstractInterpreter, create_name};
use crate::module_record::{collect_bound_ids, get_default_export_id};

impl<'a> AbstractInterpreter<'a> {
    pub(super) fn execute_top_level(&mut self, program: &'a Program) {
        let items = match program {
            Program::Module(module) => &module.body,
            Program::Script(script) => {
                return self.run_jump_target(Jump::Return, |interpreter| _ = interpreter.execute_block(&script.body));
            }
        };
        let declaration = |item: &'a ModuleItem| match item {
            ModuleItem::Stmt(statement) => statement.as_decl(),
            ModuleItem::ModuleDecl(item) => item.as_export_decl().map(|export| &export.decl),
        };
        self.hoist_functions(items.iter().filter_map(declaration));
        for item in items {
            match (declaration(item), item) {
                (Some(declaration), _) => self.execute_declaration(declaration, true),
                (_, ModuleItem::Stmt(statement)) => {
                    _ = self.run_jump_target(Jump::Return, |interpreter| interpreter.execute_statement(statement))
                }
                (_, ModuleItem::ModuleDecl(export)) => self.execute_default_export(export),
            }
        }
    }

    fn execute_default_export(&mut self, export: &'a ModuleDecl) {
        let value = match export {
            ModuleDecl::ExportDefaultExpr(export) => self.evaluate_expression(&export.expr),
            ModuleDecl::ExportDefaultDecl(ExportDefaultDecl { decl: DefaultDecl::Fn(default), .. }) => {
                self.evaluate_function(&default.function)
            }
            ModuleDecl::ExportDefaultDecl(ExportDefaultDecl { decl: DefaultDecl::Class(default), .. }) => {
                self.evaluate_class(&default.class)
            }
            _ => return,
        };
        self.declare_variable(get_default_export_id(export), value);
    }

    fn hoist_functions(&mut self, declarations: impl Iterator<Item = &'a Decl>) {
        for declaration in declarations.filter_map(Decl::as_fn_decl) {
            let function = self.evaluate_function(&declaration.function);
            self.declare_variable(declaration.ident.to_id(), function);
        }
    }

    pub(super) fn execute_block(&mut self, statements: &'a [Stmt]) -> bool {
        self.hoist_functions(statements.iter().filter_map(Stmt::as_decl));
        statements.iter().any(|statement| self.execute_statement(statement))
    }

    pub(super) fn execute_statement(&mut self, statement: &'a Stmt) -> bool {
        self.run_step(|interpreter| interpreter.dispatch_statement(statement)).unwrap_or(true)
    }

    fn dispatch_statement(&mut self, statement: &'a Stmt) -> bool {
        match statement {
            Stmt::Expr(statement) => _ = self.evaluate_expression(&statement.expr),
            Stmt::Decl(declaration) => self.execute_declaration(declaration, false),
            Stmt::Block(block) => return self.execute_block(&block.stmts),
            Stmt::If(IfStmt { test, cons, alt, .. }) => {
                let arms = [Some(&**cons), alt.as_deref()];
                return self.execute_branch(test, |interpreter, arm| {
                    arms[arm].is_some_and(|arm| interpreter.execute_statement(arm))
                });
            }
            Stmt::Return(ReturnStmt { arg, .. }) => {
                let undefined = Value::new(Kind::Undefined, self.get_span(statement));
                let value = arg.as_ref().map_or(undefined, |value| self.evaluate_expression(value));
                self.return_values.push(value);
                return self.record_jump(Jump::Return);
            }
            Stmt::Throw(throw) => {
                self.evaluate_and_widen(&throw.arg);
                return !self.is_catchable || self.record_jump(Jump::Throw);
            }
            Stmt::Break(BreakStmt { label: None, .. }) => return self.record_jump(Jump::Break),
            Stmt::Continue(ContinueStmt { label: None, .. }) => return self.record_jump(Jump::Continue),
            Stmt::Break(_) | Stmt::Continue(_) => return self.record_jump(Jump::Return),
            Stmt::Labeled(labeled) => _ = self.execute_statement(&labeled.body),
            Stmt::Switch(switch) => self.run_jump_target(Jump::Break, |interpreter| interpreter.execute_switch(switch)),
            Stmt::Try(try_statement) => return self.execute_try(try_statement),
            Stmt::While(_) | Stmt::DoWhile(_) | Stmt::For(_) | Stmt::ForIn(_) | Stmt::ForOf(_) => {
                return self.run_jump_target(Jump::Break, |interpreter| {
                    interpreter.execute_loop(statement);
                    // A labeled `break` is recorded as `Jump::Return`.
                    is_infinite_loop(statement)
                        && [Jump::Break, Jump::Return].iter().all(|jump| !interpreter.effects.jumps.contains(jump))
                });
            }
            Stmt::With(_) => self.abandon_analysis(),
            Stmt::Empty(_) | Stmt::Debugger(_) => {}
        }
        false
    }

    fn record_jump(&mut self, jump: Jump) -> bool {
        self.effects.jumps.insert(jump);
        true
    }

    /// Interprets arm 0 if `test` can be truthy, and arm 1 if it can be falsy. `execute_arm` returns whether the arm
    /// always jumps.
    pub(super) fn execute_branch(
        &mut self,
        test: &'a Expr,
        mut execute_arm: impl FnMut(&mut Self, usize) -> bool,
    ) -> bool {
        if let Some(is_truthy) = self.evaluate_expression(test).is_truthy() {
            return execute_arm(self, usize::from(!is_truthy));
        }
        let span = self.get_span(test);
        let [(then_jumps, then_effects), (else_jumps, else_effects)] =
            [0, 1].map(|arm| self.capture_arm(|interpreter| execute_arm(interpreter, arm)));
        let arms = vec![(create_name("then", span), then_effects), (create_name("else", span), else_effects)];
        self.effects.append(EffectSummary::from_alternatives(
            create_name(format!("if ({})", self.get_excerpt(span)), span),
            arms,
        ));
        then_jumps && else_jumps
    }

    fn capture_arm(&mut self, interpret: impl FnOnce(&mut Self) -> bool) -> (bool, EffectSummary) {
        let (jumps, mut effects) = self.capture_effects(interpret);
        if jumps {
            effects.mark_always_exits();
        }
        (jumps, effects)
    }

    fn execute_switch(&mut self, SwitchStmt { discriminant, cases, .. }: &'a SwitchStmt) {
        let subject = self.evaluate_expression(discriminant);
        let mut is_match = |test: &'a Expr| {
            subject.equals(&self.run_conditionally(|interpreter| interpreter.evaluate_expression(test)))
        };
        let matches: Vec<_> =
            cases.iter().map(|case| case.test.as_deref().map_or(Some(false), &mut is_match)).collect();
        if matches.contains(&None) {
            return self.execute_unknown_switch(cases, self.get_span(discriminant));
        }
        let default = cases.iter().position(|case| case.test.is_none());
        let first = matches.iter().position(|is_match| *is_match == Some(true)).or(default);
        _ = cases[first.unwrap_or(cases.len())..].iter().any(|case| self.execute_block(&case.cons));
    }

    /// Interprets a `switch` with an unknown discriminant. Cases that fall through form one arm.
    fn execute_unknown_switch(&mut self, cases: &'a [SwitchCase], subject: Span) {
        let (mut arms, mut rest) = (Vec::new(), cases.iter());
        while let Some(first) = rest.as_slice().first() {
            let test = first.test.as_ref().map(|test| self.get_span(test));
            let name = test.map_or(create_name("default", subject), |test| {
                create_name(format!("case {}", self.get_excerpt(test)), test)
            });
            arms.push((name, self.capture_arm(|interpreter| rest.any(|case| interpreter.execute_block(&case.cons))).1));
        }
        self.effects.append(EffectSummary::from_alternatives(
            create_name(format!("switch ({})", self.get_excerpt(subject)), subject),
            arms,
        ));
    }

    fn execute_try(&mut self, TryStmt { block, handler, finalizer, .. }: &'a TryStmt) -> bool {
        let (jumps, mut effects) = self.capture_effects(|interpreter| {
            let body = |interpreter: &mut Self| interpreter.execute_block(&block.stmts);
            let Some(handler) = handler else { return body(interpreter) };
            let body_jumps = interpreter.transform_effects(EffectSummary::into_uncertain, |interpreter| {
                interpreter.run_with_handler(true, body)
            });
            let (handler_jumps, handler_effects) = interpreter.capture_arm(|interpreter| {
                handler
                    .param
                    .iter()
                    .for_each(|param| interpreter.bind_pattern(param, Value::unknown(interpreter.get_span(param))));
                interpreter.execute_block(&handler.body.stmts)
            });
            interpreter.effects.append(handler_effects.into_conditional());
            body_jumps && handler_jumps
        });
        let (finalizer_jumps, finalizer_effects) = self.capture_effects(|interpreter| {
            finalizer.as_ref().is_some_and(|finalizer| interpreter.execute_block(&finalizer.stmts))
        });
        effects.append_finalizer(finalizer_effects);
        self.effects.append(effects);
        jumps || finalizer_jumps
    }

    fn execute_declaration(&mut self, declaration: &'a Decl, is_top_level: bool) {
        match declaration {
            Decl::Var(variables) => self.execute_variable_declaration(variables, is_top_level),
            Decl::Using(using) => {
                self.widening_set.variables.extend(collect_bound_ids(using));
                self.execute_declarators(&using.decls);
            }
            Decl::Class(declaration) => {
                let class = self.evaluate_class(&declaration.class);
                self.declare_variable(declaration.ident.to_id(), class);
            }
            _ => {}
        }
    }

    /// A `var` is function-scoped and can be redeclared, so only a single top-level declaration is tracked.
    pub(super) fn execute_variable_declaration(&mut self, variables: &'a VarDecl, is_top_level: bool) {
        if variables.kind == VarDeclKind::Var {
            let mut names = collect_bound_ids(variables);
            names.retain(|id| !is_top_level || self.find_variable(id).is_some());
            self.widening_set.variables.extend(names);
        }
        self.execute_declarators(&variables.decls);
    }

    fn execute_declarators(&mut self, declarators: &'a [VarDeclarator]) {
        for declarator in declarators {
            let undefined = Value::new(Kind::Undefined, self.get_span(declarator));
            // A stored promise can be awaited later inside a `try`.
            let interpret = |value: &'a Expr| {
                self.run_with_handler(!value.is_await_expr(), |interpreter| interpreter.evaluate_expression(value))
            };
            let value = declarator.init.as_deref().map_or(undefined, interpret);
            self.bind_pattern(&declarator.name, value);
        }
    }
}

/// Returns whether `statement` is a loop whose test is absent or the literal `true`.
fn is_infinite_loop(statement: &Stmt) -> bool {
    let test = match statement {
        Stmt::While(WhileStmt { test, .. }) | Stmt::DoWhile(DoWhileStmt { test, .. }) => Some(test),
        Stmt::For(ForStmt { test, .. }) => test.as_ref(),
        _ => return false,
    };
    test.is_none_or(|test| matches!(**test, Expr::Lit(Lit::Bool(Bool { value: true, .. }))))
}
