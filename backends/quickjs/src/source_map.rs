//! Maps a QuickJS position in compiled code to a position in the source text.

use dw_ir::{CompiledModule, ScriptSourceMap};

pub struct SourcePosition<'a> {
    /// 1-based.
    pub line: usize,
    /// 1-based, in characters.
    pub column: usize,
    pub line_text: &'a str,
}

/// Returns the source position of the 1-based `line` and byte `column` in the code of `module`.
///
/// QuickJS reports a call at the last identifier among its arguments. If `is_context_call` is set, the result is the
/// position of the method name instead.
pub fn find_source_position(
    module: &CompiledModule,
    line: u32,
    column: u32,
    is_context_call: bool,
) -> Option<SourcePosition<'_>> {
    let ScriptSourceMap { source, mappings, context_calls } = &module.source_map;
    let line = line.checked_sub(1)?;
    let code_line = module.code.lines().nth(line as usize)?;
    let code_prefix = &code_line[..code_line.floor_char_boundary(column.saturating_sub(1) as usize)];
    let indent = code_line.len() - code_line.trim_start().len();
    let column = code_prefix.encode_utf16().count().max(indent) as u32;
    let next_index = mappings.partition_point(|mapping| (mapping.line, mapping.column) <= (line, column));
    let offset = mappings.get(next_index.saturating_sub(1))?.source_offset;
    let call = context_calls.iter().find(|call| is_context_call && call.contains(&offset));
    let (prefix, suffix) = source.split_at(call.map_or(offset, |call| call.start));
    let line_start = prefix.rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = prefix.len() + suffix.find('\n').unwrap_or(suffix.len());
    Some(SourcePosition {
        line: prefix.matches('\n').count() + 1,
        column: prefix[line_start..].chars().count() + 1,
        line_text: source[line_start..line_end].trim_end(),
    })
}
