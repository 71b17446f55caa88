//! Draws the live view as a block of rows at the bottom of the terminal, and redraws the block in place.
//!
//! Every row is narrower than the terminal, and the block is shorter than the terminal. A row that wrapped or scrolled
//! would make the next frame start on the wrong line.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use crossterm::cursor::MoveToPreviousLine;
use crossterm::terminal::{Clear, ClearType};
use terminal_size::{Height, Width, terminal_size_of};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::view::{Row, RowStyle};
use crate::render::terminal;

const MAX_ROWS: usize = 30;

#[derive(Default)]
pub(super) struct Screen {
    visible_rows: Vec<Row>,
}

impl Screen {
    /// Replaces the block with the result of `build_rows`, which receives the maximum number of rows.
    pub fn draw(&mut self, build_rows: impl FnOnce(usize) -> Vec<Row>) {
        // A background job must not draw. The shell has printed below the block, so the block is no longer erasable.
        if rustix::termios::tcgetpgrp(io::stderr()).is_ok_and(|group| group != rustix::process::getpgrp()) {
            return self.visible_rows.clear();
        }
        let (_, row_count) = get_terminal_size();
        self.write_frame(build_rows((row_count - 1).min(MAX_ROWS)));
    }

    pub fn clear(&mut self) {
        self.write_frame(Vec::new());
    }

    fn write_frame(&mut self, rows: Vec<Row>) {
        let (column_count, _) = get_terminal_size();
        if let Some(frame) = self.render_frame(rows, column_count, terminal::stderr_has_colour()) {
            let _ = io::stderr().write_all(frame.as_bytes());
        }
    }

    /// Returns the output that replaces the visible rows with `rows`, or `None` if nothing would change.
    fn render_frame(&mut self, mut rows: Vec<Row>, column_count: usize, has_colour: bool) -> Option<String> {
        for (_, text) in &mut rows {
            let single_line = terminal::escape_control_characters(text).replace(char::is_whitespace, " ");
            *text = truncate_middle(single_line, column_count - 1);
        }
        if rows == self.visible_rows {
            return None;
        }
        // If the terminal was narrowed since the last frame, it has wrapped the visible rows.
        let line_count: usize =
            self.visible_rows.iter().map(|(_, text)| text.width().div_ceil(column_count).max(1)).sum();
        let mut frame = String::new();
        if line_count > 0 {
            frame += &MoveToPreviousLine(line_count.try_into().unwrap_or(u16::MAX)).to_string();
        }
        for (row_style, text) in &rows {
            let style = if has_colour { to_ansi_style(*row_style) } else { Style::new() };
            frame += &format!("{style}{text}{style:#}{}\n", Clear(ClearType::UntilNewLine));
        }
        frame += &Clear(ClearType::FromCursorDown).to_string();
        self.visible_rows = rows;
        Some(frame)
    }
}

/// Returns the columns and rows of standard error, both non-zero. The default is 80 by 24.
fn get_terminal_size() -> (usize, usize) {
    terminal_size_of(io::stderr()).map_or((80, 24), |(Width(columns), Height(rows))| (columns.into(), rows.into()))
}

/// Shortens `text` to `max_width` columns by replacing its middle with an ellipsis, because ids differ at their ends.
fn truncate_middle(text: String, max_width: usize) -> String {
    if text.graphemes(true).map(measure_grapheme).sum::<usize>() <= max_width {
        return text;
    }
    let head_width = max_width / 3;
    let head_length = measure_fitting_bytes(text.graphemes(true), head_width);
    let tail_length = measure_fitting_bytes(text.graphemes(true).rev(), max_width.saturating_sub(head_width + 1));
    format!("{}…{}", &text[..head_length], &text[text.len() - tail_length..])
}

/// Returns the length in bytes of the longest prefix of `graphemes` that fits in `max_width` columns.
fn measure_fitting_bytes<'a>(graphemes: impl Iterator<Item = &'a str>, max_width: usize) -> usize {
    let lengths = graphemes.scan(0, |width, grapheme| {
        *width += measure_grapheme(grapheme);
        (*width <= max_width).then_some(grapheme.len())
    });
    lengths.sum()
}

/// Returns an upper bound in columns: a terminal draws an emoji sequence as one glyph or as one glyph per character.
fn measure_grapheme(grapheme: &str) -> usize {
    grapheme.width().max(grapheme.chars().filter_map(UnicodeWidthChar::width).sum())
}

fn to_ansi_style(style: RowStyle) -> Style {
    match style {
        RowStyle::Plain => Style::new(),
        RowStyle::Heading => Style::new().bold(),
        RowStyle::Dimmed => Style::new().dimmed(),
        RowStyle::Failure => AnsiColor::Red.on_default(),
        RowStyle::Success => AnsiColor::Green.on_default(),
        RowStyle::Warning => AnsiColor::Yellow.on_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_text_never_wraps_and_is_erased_completely() {
        for sample in ["審査する", "🚀🎉", "👨‍👩‍👧", "👍🏽", "❤️", "🇯🇵", "e\u{301}", "a界\t\n\x1b"]
        {
            for column_count in 2..=40 {
                let [height, width] = [24, column_count].map(|size: u16| size.try_into().unwrap());
                let mut emulator = vt100::Parser::new(height, width, 0);
                emulator.process(b"$\r\n");
                let mut screen = Screen::default();
                // Returns the cursor's line and the contents of the terminal.
                let mut draw = |rows| {
                    let frame = screen.render_frame(rows, column_count.into(), true).unwrap();
                    emulator.process(frame.replace('\n', "\r\n").as_bytes());
                    (emulator.screen().cursor_position().0, emulator.screen().contents())
                };
                for row_count in [3, 2] {
                    let (cursor_line, contents) = draw(vec![(RowStyle::Heading, sample.repeat(15)); row_count]);
                    assert_eq!(usize::from(cursor_line), 1 + row_count, "{column_count} columns:\n{contents}");
                }
                assert_eq!(draw(Vec::new()), (1, "$".to_owned()), "{sample} in {column_count} columns");
            }
        }
    }

    #[test]
    fn truncation_keeps_both_ends_and_whole_graphemes() {
        for (text, max_width, expected) in [
            ("abcdefghij", 10, "abcdefghij"),
            ("abcdefghijk", 10, "abc…fghijk"),
            ("一二三四五", 10, "一二三四五"),
            ("一二三四五六", 10, "一…四五六"),
            ("❤️❤️❤️❤️", 7, "❤️…❤️❤️"),
            ("ab👨‍👩‍👧cd", 9, "ab…cd"),
        ] {
            assert_eq!(truncate_middle(text.to_owned(), max_width), expected);
        }
    }

    #[test]
    fn frame_erases_the_lines_that_a_narrowed_terminal_wrapped() {
        let mut screen = Screen::default();
        screen.render_frame(vec![(RowStyle::Plain, "界".repeat(15))], 80, false);
        assert_eq!(screen.render_frame(Vec::new(), 10, false).unwrap(), "\x1b[3F\x1b[J");
        assert_eq!(screen.render_frame(Vec::new(), 10, false), None);
    }
}
