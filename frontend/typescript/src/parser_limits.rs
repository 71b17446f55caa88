//! Limits the stack depth and the time that parsing one file can use. swc has no recursion limit of its own.

use std::cell::Cell;

use swc_common::{BytePos, GLOBALS, Globals, Span, Spanned};
use swc_ecma_ast::{EsVersion, Expr, Pat, Program, Stmt, TsNamespaceBody, TsType};
use swc_ecma_parser::error::Error;
use swc_ecma_parser::input::Tokens;
use swc_ecma_parser::unstable::{Token, TokenAndSpan, TokenFlags, TokenValue};
use swc_ecma_parser::{Context, Lexer, SyntaxFlags};
use swc_ecma_visit::{Visit, VisitWith};

pub const MAX_NESTING: usize = 1000;

/// Reserves only address space: a page is allocated when it is first accessed.
const STACK_BYTES: usize = 256 << 20;
const PARSER_STACK_BYTES: usize = STACK_BYTES / 4;

/// The parser backtracks on ambiguous syntax, so nested ambiguity causes an exponential number of token reads.
const TOKEN_READS_PER_BYTE: usize = 16;
const BASE_TOKEN_READS: usize = 200_000;

/// The parser takes quadratic time in the length of an `else if` chain.
const MAX_ELSE_TOKENS: usize = 5000;

/// Runs `operation` on a thread with swc's globals set, and with enough stack for any tree within the limits.
pub fn run_on_compiler_thread<T: Send>(operation: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || GLOBALS.set(&Globals::new(), operation))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// The parser's remaining budget for one file.
pub struct ParserLimits {
    stack_base: usize,
    remaining_reads: Cell<usize>,
    else_count: Cell<usize>,
    exceeded_at: Cell<Option<Span>>,
}

impl ParserLimits {
    pub fn for_source(byte_count: usize) -> Self {
        let remaining_reads = Cell::new(BASE_TOKEN_READS + byte_count * TOKEN_READS_PER_BYTE);
        Self {
            stack_base: get_stack_address(),
            remaining_reads,
            else_count: Cell::new(0),
            exceeded_at: Cell::new(None),
        }
    }

    pub fn exceeded_at(&self) -> Option<Span> {
        self.exceeded_at.get()
    }
}

fn get_stack_address() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// A lexer that returns end-of-file once a limit is exceeded, which makes the parser return.
#[derive(Clone)]
pub struct LimitedLexer<'a> {
    pub lexer: Lexer<'a>,
    pub limits: &'a ParserLimits,
}

macro_rules! delegate {
    ($(fn $name:ident(&self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {
        $(fn $name(&self $(, $argument: $type)*) -> $result { Tokens::$name(&self.lexer $(, $argument)*) })*
    };
    ($(fn $name:ident(&mut self $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {
        $(fn $name(&mut self $(, $argument: $type)*) $(-> $result)? { Tokens::$name(&mut self.lexer $(, $argument)*) })*
    };
}

impl<'a> Tokens for LimitedLexer<'a> {
    type Checkpoint = <Lexer<'a> as Tokens>::Checkpoint;

    fn next_token(&mut self) -> TokenAndSpan {
        let ParserLimits { stack_base, remaining_reads, else_count, exceeded_at } = self.limits;
        if let Some(span) = exceeded_at.get() {
            return TokenAndSpan::new(Token::Eof, span, true);
        }
        let next = Tokens::next_token(&mut self.lexer);
        remaining_reads.set(remaining_reads.get() - 1);
        else_count.set(else_count.get() + usize::from(next.token == Token::Else));
        if remaining_reads.get() == 0
            || else_count.get() > MAX_ELSE_TOKENS
            || stack_base.abs_diff(get_stack_address()) > PARSER_STACK_BYTES
        {
            exceeded_at.set(Some(next.span));
        }
        next
    }

    delegate! {
        fn ctx(&self) -> Context;
        fn syntax(&self) -> SyntaxFlags;
        fn target(&self) -> EsVersion;
        fn checkpoint_save(&self) -> Self::Checkpoint;
        fn read_string(&self, span: Span) -> &str;
        fn start_pos(&self) -> BytePos;
        fn end_pos(&self) -> BytePos;
        fn has_errors(&self) -> bool;
        fn diagnostic_checkpoint_save(&self) -> (usize, usize);
        fn token_flags(&self) -> TokenFlags;
        fn clone_token_value(&self) -> Option<TokenValue>;
        fn get_token_value(&self) -> Option<&TokenValue>;
    }

    delegate! {
        fn set_ctx(&mut self, context: Context);
        fn ctx_mut(&mut self) -> &mut Context;
        fn checkpoint_load(&mut self, checkpoint: Self::Checkpoint);
        fn set_expr_allowed(&mut self, allow: bool);
        fn set_next_regexp(&mut self, start: Option<BytePos>);
        fn add_error(&mut self, error: Error);
        fn add_module_mode_error(&mut self, error: Error);
        fn take_errors(&mut self) -> Vec<Error>;
        fn take_script_module_errors(&mut self) -> Vec<Error>;
        fn diagnostic_checkpoint_load(&mut self, checkpoint: (usize, usize));
        fn update_token_flags(&mut self, update: impl FnOnce(&mut TokenFlags));
        fn take_token_value(&mut self) -> Option<TokenValue>;
        fn set_token_value(&mut self, value: Option<TokenValue>);
        fn first_token(&mut self) -> TokenAndSpan;
        fn scan_jsx_token(&mut self) -> TokenAndSpan;
        fn scan_jsx_open_el_terminal_token(&mut self) -> TokenAndSpan;
        fn rescan_jsx_open_el_terminal_token(&mut self, reset: BytePos) -> TokenAndSpan;
        fn rescan_jsx_token(&mut self, reset: BytePos) -> TokenAndSpan;
        fn rescan_type_gt(&mut self, span: Span) -> TokenAndSpan;
        fn scan_jsx_identifier(&mut self, start: BytePos) -> TokenAndSpan;
        fn scan_jsx_attribute_value(&mut self) -> TokenAndSpan;
        fn rescan_template_token(&mut self, start: BytePos, after_back_tick: bool) -> TokenAndSpan;
    }
}

/// Returns the first position deeper than [`MAX_NESTING`]. The lexer cannot detect it for a chain such as `a + b + c`,
/// which is parsed iteratively but produces a deep tree.
pub fn find_excess_nesting(program: &Program) -> Option<Span> {
    let mut checker = NestingChecker::default();
    program.visit_with(&mut checker);
    checker.exceeded_at
}

#[derive(Default)]
struct NestingChecker {
    depth: usize,
    exceeded_at: Option<Span>,
}

impl NestingChecker {
    fn visit_nested(&mut self, node: &(impl VisitWith<Self> + Spanned)) {
        if self.depth == MAX_NESTING {
            self.exceeded_at.get_or_insert(node.span().shrink_to_lo());
            return;
        }
        self.depth += 1;
        node.visit_children_with(self);
        self.depth -= 1;
    }
}

impl Visit for NestingChecker {
    fn visit_expr(&mut self, node: &Expr) {
        self.visit_nested(node);
    }

    fn visit_stmt(&mut self, node: &Stmt) {
        self.visit_nested(node);
    }

    fn visit_pat(&mut self, node: &Pat) {
        self.visit_nested(node);
    }

    fn visit_ts_namespace_body(&mut self, node: &TsNamespaceBody) {
        self.visit_nested(node);
    }

    fn visit_ts_type(&mut self, node: &TsType) {
        self.visit_nested(node);
    }
}
