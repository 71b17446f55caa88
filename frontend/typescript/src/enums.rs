//! Corrects enums whose members refer to another file. swc transforms one file at a time, so it cannot evaluate them.

use swc_common::util::take::Take;
use swc_common::{DUMMY_SP, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::{VisitMut, VisitMutWith};

/// Initializes a member that follows a computed member to the previous value plus 1, where swc would use `undefined`.
/// Runs before type erasure.
pub fn insert_member_initializers(program: &mut Program) {
    program.visit_mut_with(&mut InitializerInserter);
}

struct InitializerInserter;

impl VisitMut for InitializerInserter {
    fn visit_mut_ts_enum_decl(&mut self, declaration: &mut TsEnumDecl) {
        let mut previous_computed_key: Option<Expr> = None;
        for member in &mut declaration.members {
            let span = member.span;
            let successor = previous_computed_key.take().map(|key| {
                let prop = ComputedPropName { span, expr: key.into() }.into();
                let left = MemberExpr { span, obj: declaration.id.clone().into(), prop }.into();
                BinExpr { span, op: op!(bin, "+"), left, right: 1.0.into() }.into()
            });
            member.init = member.init.take().or(successor);
            previous_computed_key = member.init.as_ref().filter(|value| !value.is_lit()).map(|_| match &member.id {
                TsEnumMemberId::Ident(name) => name.sym.clone().into(),
                TsEnumMemberId::Str(name) => name.clone().into(),
            });
        }
    }
}

/// Restricts the reverse mapping of a computed member to values that are not strings. Runs after type erasure.
pub fn guard_reverse_mappings(program: &mut Program) {
    program.visit_mut_with(&mut ReverseMappingGuard);
}

struct ReverseMappingGuard;

impl VisitMut for ReverseMappingGuard {
    /// `E[E.A = value] = "A"` becomes `typeof (E.A = value) == "string" || (E[E.A] = "A")`.
    fn visit_mut_expr_stmt(&mut self, statement: &mut ExprStmt) {
        statement.visit_mut_children_with(self);
        if let Expr::Assign(reverse_mapping) = &mut *statement.expr
            // Only code that swc generated has a dummy span.
            && reverse_mapping.span().is_dummy()
            && let Some(member) = reverse_mapping.left.as_mut_simple().and_then(SimpleAssignTarget::as_mut_member)
            && let MemberProp::Computed(key) = &mut member.prop
            && let Expr::Assign(definition) = &*key.expr
            && !definition.right.is_lit()
            && let Some(forward_member) = definition.left.as_simple().and_then(SimpleAssignTarget::as_member).cloned()
        {
            let arg = std::mem::replace(&mut key.expr, forward_member.into());
            let type_of = UnaryExpr { span: DUMMY_SP, op: op!("typeof"), arg };
            let is_string = BinExpr { span: DUMMY_SP, op: op!("=="), left: type_of.into(), right: "string".into() };
            let guarded =
                BinExpr { span: DUMMY_SP, op: op!("||"), left: is_string.into(), right: statement.expr.take() };
            statement.expr = guarded.into();
        }
    }
}
