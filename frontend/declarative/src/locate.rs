//! Maps byte ranges of a string's value to source spans, through quotes, escapes, line folding and indentation.

use std::ops::Range;

use dw_ir::Span;

/// Correspondence between the value of a scalar and its source text.
///
/// Every scalar style preserves the order of non-whitespace characters, so the two texts are aligned on those.
pub struct Alignment {
    span: Span,
    segments: Vec<Segment>,
}

/// Consecutive characters that appear literally in the source, or one escaped character.
struct Segment {
    value: Range<usize>,
    source: Range<usize>,
}

impl Alignment {
    /// `source` is the source text of `span`.
    pub fn new(value: &str, source: &str, span: Span) -> Self {
        // A block scalar may also start with a quote, but then its value has as many non-whitespace bytes as its
        // source.
        let count_non_whitespace = |text: &str| text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
        let quote = source.chars().next().filter(|_| count_non_whitespace(source) != count_non_whitespace(value));
        let mut segments: Vec<Segment> = Vec::new();
        let mut source_offset = quote.map_or(0, char::len_utf8);
        for (offset, character) in value.char_indices().filter(|(_, character)| !character.is_ascii_whitespace()) {
            while let Some((width, true)) = measure_source_character(source, source_offset, quote) {
                source_offset += width;
            }
            let Some((width, _)) = measure_source_character(source, source_offset, quote) else { break };
            let next =
                Segment { value: offset..offset + character.len_utf8(), source: source_offset..source_offset + width };
            source_offset += width;
            match segments.last_mut() {
                Some(segment) if segment.is_continued_by(&next) => {
                    (segment.value.end, segment.source.end) = (next.value.end, next.source.end);
                }
                _ => segments.push(next),
            }
        }
        Self { span, segments }
    }

    /// Returns the source span of `range`, a byte range of the value. Leading and trailing whitespace is excluded.
    pub fn locate(&self, range: Range<usize>) -> Span {
        let first = self.segments.partition_point(|segment| segment.value.end <= range.start);
        let end = self.segments.partition_point(|segment| segment.value.start < range.end);
        let segments = self.segments.get(first..end).unwrap_or_default();
        let (Some(first), Some(last)) = (segments.first(), segments.last()) else { return self.span };
        let start = first.source.start + range.start.saturating_sub(first.value.start);
        let end = last.source.end.saturating_sub(last.value.end.saturating_sub(range.end));
        let base = self.span.range().start;
        Span::new(self.span.file, base + start..base + end)
    }
}

impl Segment {
    fn is_continued_by(&self, next: &Self) -> bool {
        [self, next].iter().all(|segment| segment.value.len() == segment.source.len())
            && (self.value.end, self.source.end) == (next.value.start, next.source.start)
    }
}

/// Returns the length in bytes of the character or escape at `source_offset`, and whether it denotes whitespace.
fn measure_source_character(source: &str, source_offset: usize, quote: Option<char>) -> Option<(usize, bool)> {
    let rest = source.get(source_offset..)?;
    let mut characters = rest.chars();
    Some(match (quote, characters.next()?) {
        (Some('\''), '\'') => (2, false),
        (Some('"'), '\\') => {
            let digits = match characters.next()? {
                'x' => 2,
                'u' => 4,
                'U' => 8,
                escape => return Some((2, matches!(escape, 'n' | 't' | 'r' | 'f') || escape.is_ascii_whitespace())),
            };
            match char::from_u32(u32::from_str_radix(rest.get(2..2 + digits)?, 16).ok()?) {
                Some(character) => (2 + digits, character.is_ascii_whitespace()),
                None => (r"\ud83d\ude00".len(), false),
            }
        }
        (_, character) => (character.len_utf8(), character.is_ascii_whitespace()),
    })
}
