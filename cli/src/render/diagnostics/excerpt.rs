//! Extracts the source lines that one diagnostic shows.
//!
//! An excerpt has its control characters escaped and its long lines truncated, but reports the original positions.

use std::ops::Range;

use dw_ir::{FileId, Span};
use miette::{MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::position::SourceIndex;
use super::{Position, format_relative_path};
use crate::render::terminal::escape_control_characters;

/// Maximum number of bytes shown before a span, of the span, and after it.
const MAX_CONTEXT_BYTES: usize = 200;
/// If a span covers more lines than this, only its first line is underlined.
const MAX_UNDERLINED_LINES: usize = 3;
const ELLIPSIS: &str = "…";

#[derive(Debug, Default)]
pub struct Excerpt {
    text: String,
    blocks: Vec<Block>,
    /// Location in `text` of each span that was passed to [`Excerpt::new`].
    mapped_spans: Vec<MappedSpan>,
}

/// Consecutive lines of one file.
#[derive(Debug)]
struct Block {
    name: String,
    first_line: usize,
    excerpt_range: Range<usize>,
}

#[derive(Debug)]
struct MappedSpan {
    span: Span,
    excerpt_range: Range<usize>,
    line: usize,
    column: usize,
}

impl Excerpt {
    /// The block that contains `primary` is first. The other blocks follow in source order.
    pub fn new(source_index: &mut SourceIndex, primary: Span, related: impl Iterator<Item = Span>) -> Self {
        let mut spans: Vec<_> = related.chain([primary]).collect();
        spans.sort();
        let mut windows: Vec<(FileId, Range<usize>, Vec<Span>)> = Vec::new();
        for span in spans {
            let text = &source_index.sources.get(span.file).text;
            let next = get_context_range(text, get_underlined_range(text, span));
            match windows.last_mut() {
                Some((file, window, window_spans)) if *file == span.file && next.start <= window.end + 1 => {
                    window.end = window.end.max(next.end);
                    window_spans.push(span);
                }
                _ => windows.push((span.file, next, vec![span])),
            }
        }
        windows.sort_by_key(|(_, _, window_spans)| !window_spans.contains(&primary));
        let mut excerpt = Self::default();
        for (file, window, window_spans) in windows {
            excerpt.add_block(source_index, file, window, &window_spans);
        }
        excerpt
    }

    pub fn get_excerpt_range(&self, span: Span) -> Range<usize> {
        self.mapped_spans
            .iter()
            .find(|mapped| mapped.span == span)
            .map_or_default(|mapped| mapped.excerpt_range.clone())
    }

    fn add_block(&mut self, source_index: &mut SourceIndex, file: FileId, window: Range<usize>, spans: &[Span]) {
        let source = source_index.sources.get(file);
        let (text, line_index) = (&source.text, source_index.get_line_index(file));
        let (start, first) = (self.text.len(), line_index.get_position(window.start));
        self.text += if first.column > 1 { ELLIPSIS } else { "" };
        let map_offset = |offset: usize| {
            self.text.len() + escape_control_characters(&text[window.start..offset.max(window.start)]).len()
        };
        self.mapped_spans.extend(spans.iter().map(|&span| {
            let range = get_underlined_range(text, span);
            let Position { line, column } = line_index.get_position(range.start);
            MappedSpan { span, excerpt_range: map_offset(range.start)..map_offset(range.end), line, column }
        }));
        self.text += &escape_control_characters(&text[window.clone()]);
        self.text += if text[window.end..].starts_with(|character| character != '\n') { ELLIPSIS } else { "" };
        self.text.push('\n');
        let name = escape_control_characters(&format_relative_path(&source.name)).into_owned();
        self.blocks.push(Block { name, first_line: first.line, excerpt_range: start..self.text.len() });
    }
}

/// Returns the byte range of `span` that is underlined.
fn get_underlined_range(text: &str, span: Span) -> Range<usize> {
    let Range { start, end } = span.range();
    // A span at the end of the file is shown at the end of the last line.
    let start = text.floor_char_boundary(start.min(text.trim_end_matches('\n').len()));
    let span_text = &text[start..text.floor_char_boundary(end.clamp(start, start + MAX_CONTEXT_BYTES))];
    let exceeds_limit = span_text.lines().count() > MAX_UNDERLINED_LINES || end > start + MAX_CONTEXT_BYTES;
    start..start + if exceeds_limit { span_text.lines().next().unwrap_or_default() } else { span_text.trim_end() }.len()
}

/// Extends `range` to whole lines plus one line on each side, by at most [`MAX_CONTEXT_BYTES`] in each direction.
fn get_context_range(text: &str, range: Range<usize>) -> Range<usize> {
    let text = text.trim_suffix('\n');
    let min_offset = text.ceil_char_boundary(range.start.saturating_sub(MAX_CONTEXT_BYTES));
    let max_offset = text.floor_char_boundary(range.end + MAX_CONTEXT_BYTES);
    let starts = text[min_offset..range.start].rmatch_indices('\n').map(|(offset, _)| min_offset + offset + 1);
    let ends = text[range.end..max_offset].match_indices('\n').map(|(offset, _)| range.end + offset);
    let start = starts.chain((min_offset == 0).then_some(0)).take(2).last().unwrap_or(min_offset);
    start..ends.chain((max_offset == text.len()).then_some(max_offset)).take(2).last().unwrap_or(max_offset)
}

/// miette passes `lines_before == 0` to get the position for a heading, and a positive value to get the lines to
/// render. It renders two labels in one snippet only if `read_span` succeeds for the span that covers both.
impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        lines_before: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let contains_span = |block: &&Block| {
            block.excerpt_range.start <= span.offset() && span.offset() + span.len() < block.excerpt_range.end
        };
        let block = self.blocks.iter().find(contains_span).ok_or(MietteError::OutOfBounds)?;
        let mapped =
            self.mapped_spans.iter().find(|mapped| lines_before == 0 && mapped.excerpt_range.start == span.offset());
        let (line, column) = mapped.map_or((block.first_line, 1), |mapped| (mapped.line, mapped.column));
        let lines = &self.text[block.excerpt_range.clone()];
        let (name, excerpt_range, count) =
            (block.name.clone(), block.excerpt_range.clone().into(), lines.lines().count());
        Ok(Box::new(MietteSpanContents::new_named(name, lines.as_bytes(), excerpt_range, line - 1, column - 1, count)))
    }
}
