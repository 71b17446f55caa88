//! Converts byte offsets to line and column numbers.
//!
//! Only LF ends a line. A lookup takes logarithmic time even on a single long line, such as minified JSON.

use std::collections::HashMap;

use dw_ir::{FileId, Sources};
use ropey::Rope;

/// A line and a column, both starting at 1. The column counts characters, not bytes or terminal cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// Line and character offsets of one text.
pub struct LineIndex(Rope);

impl LineIndex {
    pub fn new(text: &str) -> Self {
        Self(Rope::from_str(text))
    }

    /// Returns the position of the character that contains the byte `offset`, which is clamped to the text's length.
    pub fn get_position(&self, offset: usize) -> Position {
        let char_index = self.0.byte_to_char(offset.min(self.0.len_bytes()));
        let line_index = self.0.char_to_line(char_index);
        Position { line: line_index + 1, column: char_index - self.0.line_to_char(line_index) + 1 }
    }
}

/// A [`LineIndex`] for each source file, built on first use.
pub(super) struct SourceIndex<'a> {
    pub sources: &'a Sources,
    line_indexes: HashMap<FileId, LineIndex>,
}

impl<'a> SourceIndex<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, line_indexes: HashMap::new() }
    }

    pub fn get_line_index(&mut self, file: FileId) -> &LineIndex {
        self.line_indexes.entry(file).or_insert_with(|| LineIndex::new(&self.sources.get(file).text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_and_only_lf_ends_a_line() {
        // Long enough to span several chunks of the rope.
        let text = "é界😀\r\n\nx\ry\u{2028}\u{85}\u{c}\tz\n".repeat(100) + &"é".repeat(2000);
        let index = LineIndex::new(&text);
        for offset in 0..text.len() + 2 {
            let lines: Vec<_> = text[..text.floor_char_boundary(offset)].split('\n').collect();
            let expected = Position { line: lines.len(), column: lines.last().unwrap().chars().count() + 1 };
            assert_eq!(index.get_position(offset), expected, "offset {offset}");
        }
    }
}
