//! Adds and cuts whole lines. Cutting what was added gives back the same bytes.

use std::ops::Range;

pub fn line_end(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}

pub fn start_of_line(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |end| end + 1)
}

fn start_of_next(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |end| offset + end + 1)
}

/// The white space that starts the line at an offset.
pub fn indent(text: &str, offset: usize) -> &str {
    let line = &text[start_of_line(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// A file that has no line end at its end still has none.
pub fn add_below(text: &mut String, offset: usize, lines: &str) {
    let (at, end) = (start_of_next(text, offset), line_end(text));
    let lines = lines.replace('\n', end);
    let added = if at == 0 || text[..at].ends_with('\n') { lines + end } else { format!("{end}{lines}") };
    text.insert_str(at, &added);
}

pub fn append(text: &mut String, lines: &str) {
    add_below(text, text.len(), lines);
}

/// Cuts the lines that a span touches.
pub fn cut(text: &mut String, span: Range<usize>) {
    let (mut start, end) = (start_of_line(text, span.start), start_of_next(text, span.end));
    if !text[..end].ends_with('\n') {
        start = without_line_end(&text[..start]).len();
    }
    text.replace_range(start..end, "");
}

pub fn without_line_end(text: &str) -> &str {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n')).unwrap_or(text)
}
