//! Converts a JavaScript exception to a failure whose stack trace refers to the source text.

use dw_ir::Failure;
use rquickjs::{Coerced, Ctx, Function, Object, Value};

use crate::modules::PRELUDE_NAME;
use crate::session::Session;
use crate::source_map::{SourcePosition, find_source_position};

const MAX_CALLERS: usize = 4;
const MAX_EXCERPT_CHARS: usize = 160;
const STACK_OVERFLOW: &str = "RangeError: Maximum call stack size exceeded";
const STRING_OVERFLOW: &str = "InternalError: string too long";

impl Session {
    /// Converts `error`, and takes the pending exception from `ctx` if there is one.
    pub fn convert_error<'js>(&self, ctx: &Ctx<'js>, error: rquickjs::Error) -> Failure {
        match error {
            rquickjs::Error::Exception => self.convert_exception(ctx.catch()),
            other => self.check_aborted().err().cloned().unwrap_or_else(|| Failure::failed(other.to_string())),
        }
    }

    /// Converts `exception`. The abort reason takes precedence, because an interruption is also an exception.
    pub fn convert_exception(&self, exception: Value) -> Failure {
        let trace = self.format_stack_trace(&get_stack(&exception).unwrap_or_default());
        match self.check_aborted() {
            Err(reason) if reason.is_recoverable() && !reason.message.contains('\n') => {
                Failure::failed(format!("{reason}{trace}"))
            }
            Err(reason) => reason.clone(),
            Ok(()) => Failure::failed(match format_exception(&exception).as_deref() {
                Some(STACK_OVERFLOW) => {
                    format!("stack overflow in the coordinator: check for infinite recursion{trace}")
                }
                Some(STRING_OVERFLOW) => format!("the coordinator ran out of memory: a string is too long{trace}"),
                Some(text) => format!("{}{trace}", text.trim_prefix("Error: ")),
                None => format!("the coordinator threw a value that cannot be converted to a string{trace}"),
            }),
        }
    }

    /// Formats the coordinator's frames of the QuickJS trace `stack`. Each frame starts with a newline, and the first
    /// has a source excerpt.
    pub fn format_stack_trace(&self, stack: &str) -> String {
        let callees = std::iter::once("").chain(stack.lines());
        let parse = |(frame, callee): (&str, &str)| self.parse_frame(frame, callee.contains(PRELUDE_NAME));
        let mut frames: Vec<_> = stack.lines().zip(callees).filter_map(parse).collect();
        frames.dedup_by(|left, right| left.0 == right.0);
        let mut text = String::new();
        for (depth, (location, position)) in frames.iter().take(1 + MAX_CALLERS).enumerate() {
            text += &format!("\n  at {location}");
            if depth == 0 {
                let skipped_chars = position.column.saturating_sub(MAX_EXCERPT_CHARS / 2);
                let excerpt = position.line_text.chars().skip(skipped_chars).take(MAX_EXCERPT_CHARS);
                let excerpt: String =
                    excerpt.map(|character| if character == '\t' { ' ' } else { character }).collect();
                let (line, column) = (position.line.to_string(), position.column - skipped_chars);
                text += &format!("\n    {line} | {excerpt}\n    {} | {:>column$}", " ".repeat(line.len()), "^");
            }
        }
        text
    }

    /// Parses `at function (file:line:column)` or `at file:line:column`. Returns `None` for a frame outside the
    /// coordinator's modules.
    fn parse_frame(&self, frame: &str, is_context_call: bool) -> Option<(String, SourcePosition<'_>)> {
        let mut parts = frame.trim_end_matches(')').rsplitn(3, ':');
        let (column, line, prefix) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?);
        let file = prefix.split_once(" (").filter(|_| frame.ends_with(')')).or(prefix.split_once("at "))?.1;
        let position = find_source_position(self.modules.get(file)?, line, column, is_context_call)?;
        Some((format!("{file}:{}:{}", position.line, position.column), position))
    }
}

/// Returns the stack trace of `exception`, without the frames of its class's constructor.
fn get_stack(exception: &Value) -> Option<String> {
    let error = exception.as_object()?;
    let stack: String = error.get("stack").ok()?;
    let class: String = error.get::<_, Object>("constructor").and_then(|class| class.get("name")).unwrap_or_default();
    let constructor = stack.rfind(&format!("at {class} (")).and_then(|start| stack[start..].split_once('\n'));
    Some(constructor.map_or(&*stack, |(_, callers)| callers).to_owned())
}

fn format_exception(exception: &Value) -> Option<String> {
    let ctx = exception.ctx();
    let text = match exception.is_object() && !exception.is_error() {
        true => ctx.json_stringify(exception.clone()).ok()??,
        false => exception.get::<Coerced<rquickjs::String>>().ok()?.0,
    };
    let to_well_formed: Function = ctx.eval("(text) => text.toWellFormed()").ok()?;
    let text: String = to_well_formed.call((text,)).ok()?;
    Some(if exception.is_error() { text } else { format!("the coordinator threw {text}") })
}
