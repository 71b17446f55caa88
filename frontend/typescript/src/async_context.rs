//! Propagates the current phase across `await`.
//!
//! The runtime stores the phase in one variable, `__dw.phase`. QuickJS has no hook for the resumption of an async
//! function. The transform therefore saves the variable before each suspension, and restores it at every point where
//! the function can resume.

use dw_ir::SCRIPT_RUNTIME_GLOBAL;
use swc_common::util::take::Take;
use swc_common::{DUMMY_SP, Span, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::{VisitMut, VisitMutWith};

const SAVED_PHASE_VARIABLE: &str = "__dwPhase";

pub fn propagate_phase(program: &mut Program) {
    program.visit_mut_with(&mut AsyncContextTransform { is_in_async_function: false });
}

struct AsyncContextTransform {
    /// Also false at the top level of a module, which is evaluated before any phase starts.
    is_in_async_function: bool,
}

impl AsyncContextTransform {
    fn visit_function_scope(&mut self, is_async: bool, node: &mut impl VisitMutWith<Self>) {
        let was_in_async_function = std::mem::replace(&mut self.is_in_async_function, is_async);
        node.visit_mut_children_with(self);
        self.is_in_async_function = was_in_async_function;
    }

    fn prepend_phase_restore(&self, block: &mut BlockStmt) {
        if self.is_in_async_function {
            block.stmts.insert(0, create_phase_restore());
        }
    }
}

impl VisitMut for AsyncContextTransform {
    fn visit_mut_function(&mut self, function: &mut Function) {
        self.visit_function_scope(function.is_async, function);
        if let Some(body) = function.body.as_mut().filter(|_| function.is_async) {
            declare_saved_phase(body);
        }
    }

    fn visit_mut_arrow_expr(&mut self, arrow: &mut ArrowExpr) {
        self.visit_function_scope(arrow.is_async, arrow);
        if !arrow.is_async {
            return;
        }
        if let ArrowFunctionBody::Expr(value) = &mut *arrow.body {
            let span = value.span();
            let stmts = vec![ReturnStmt { span, arg: Some(value.take()) }.into()];
            *arrow.body = ArrowFunctionBody::FunctionBody(FunctionBody { span, stmts });
        }
        if let ArrowFunctionBody::FunctionBody(body) = &mut *arrow.body {
            declare_saved_phase(body);
        }
    }

    fn visit_mut_class(&mut self, class: &mut Class) {
        class.super_class.visit_mut_with(self);
        self.visit_function_scope(false, &mut class.body);
    }

    /// `await x` becomes `__dw.restorePhase(__dwPhase = __dw.phase, await __dw.bindThenable(x))`.
    fn visit_mut_expr(&mut self, expression: &mut Expr) {
        expression.visit_mut_children_with(self);
        match expression {
            _ if !self.is_in_async_function => return,
            Expr::Await(await_expression) => {
                *await_expression.arg =
                    create_runtime_call("bindThenable", [*await_expression.arg.take()], await_expression.span)
            }
            Expr::Yield(YieldExpr { delegate: true, .. }) => {}
            _ => return,
        }
        let span = expression.span();
        *expression = create_runtime_call(
            "restorePhase",
            [
                create_assignment(create_saved_phase_ident().into(), create_current_phase_member().into()),
                expression.take(),
            ],
            span,
        );
    }

    fn visit_mut_try_stmt(&mut self, statement: &mut TryStmt) {
        statement.visit_mut_children_with(self);
        statement.handler.iter_mut().for_each(|handler| self.prepend_phase_restore(&mut handler.body));
        statement.finalizer.iter_mut().for_each(|block| self.prepend_phase_restore(block));
    }

    fn visit_mut_for_of_stmt(&mut self, for_of: &mut ForOfStmt) {
        for_of.visit_mut_children_with(self);
        if self.is_in_async_function && for_of.is_await {
            *for_of.body = create_block(vec![create_phase_restore(), *for_of.body.take()]).into();
        }
    }

    /// A label must directly precede its loop, so `visit_mut_stmt` wraps the labeled statement instead of the loop.
    fn visit_mut_labeled_stmt(&mut self, labeled: &mut LabeledStmt) {
        labeled.body.visit_mut_children_with(self);
    }

    fn visit_mut_stmt(&mut self, statement: &mut Stmt) {
        statement.visit_mut_children_with(self);
        if self.is_in_async_function && awaits_on_exit(statement) {
            let (block, finalizer) =
                (create_block(vec![statement.take()]), Some(create_block(vec![create_phase_restore()])));
            *statement = TryStmt { span: DUMMY_SP, block, handler: None, finalizer }.into();
        }
    }
}

fn awaits_on_exit(statement: &Stmt) -> bool {
    let has_async_disposal = |block: &BlockStmt| {
        block.stmts.iter().any(|inner| matches!(inner, Stmt::Decl(Decl::Using(using)) if using.is_await))
    };
    match statement {
        Stmt::ForOf(for_of) => for_of.is_await,
        Stmt::Labeled(labeled) => awaits_on_exit(&labeled.body),
        Stmt::Block(block) => has_async_disposal(block),
        Stmt::Try(try_statement) => has_async_disposal(&try_statement.block),
        _ => false,
    }
}

pub fn create_runtime_member(name: &str, span: Span) -> MemberExpr {
    let runtime = Ident::new_no_ctxt(SCRIPT_RUNTIME_GLOBAL.into(), span);
    MemberExpr { span, obj: runtime.into(), prop: MemberProp::Ident(IdentName::new(name.into(), span)) }
}

pub fn create_runtime_call<const N: usize>(name: &str, arguments: [Expr; N], span: Span) -> Expr {
    let callee = Callee::Expr(create_runtime_member(name, span).into());
    CallExpr { span, callee, args: arguments.map(ExprOrSpread::from).into(), ..CallExpr::default() }.into()
}

fn create_current_phase_member() -> MemberExpr {
    create_runtime_member("phase", DUMMY_SP)
}

fn create_saved_phase_ident() -> Ident {
    Ident::new_no_ctxt(SAVED_PHASE_VARIABLE.into(), DUMMY_SP)
}

fn create_assignment(left: AssignTarget, right: Expr) -> Expr {
    AssignExpr { span: DUMMY_SP, op: AssignOp::Assign, left, right: right.into() }.into()
}

fn create_phase_restore() -> Stmt {
    ExprStmt {
        span: DUMMY_SP,
        expr: create_assignment(create_current_phase_member().into(), create_saved_phase_ident().into()).into(),
    }
    .into()
}

fn create_block(stmts: Vec<Stmt>) -> BlockStmt {
    BlockStmt { stmts, ..BlockStmt::default() }
}

fn declare_saved_phase(body: &mut FunctionBody) {
    let variable = VarDeclarator {
        span: DUMMY_SP,
        name: create_saved_phase_ident().into(),
        init: Some(create_current_phase_member().into()),
        definite: false,
    };
    body.stmts.insert(0, VarDecl { kind: VarDeclKind::Let, decls: vec![variable], ..VarDecl::default() }.into());
}
