//! Splits a line into fields.
//!
//! rocprofv3 does not escape quotes inside names, so a standard parser loses those rows. Here a
//! quote closes a field only before a delimiter or the end of the line.

use memchr::memchr;

/// A field's bytes in its line, without the enclosing quotes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    /// There are quotes inside, which may be doubled.
    pub has_quotes: bool,
}

impl Span {
    #[inline]
    fn new(start: usize, end: usize, has_quotes: bool) -> Self {
        Self { start: start as u32, end: end as u32, has_quotes }
    }

    #[inline]
    pub fn of(self, line: &[u8]) -> &[u8] {
        &line[self.start as usize..self.end as usize]
    }
}

/// The quote that closes a field whose text begins at `from`, and whether others came before it.
#[inline]
fn closing_quote(line: &[u8], mut from: usize, delimiter: u8) -> Option<(usize, bool)> {
    let mut has_quotes = false;
    loop {
        let quote = from + memchr(b'"', line.get(from..)?)?;
        match line.get(quote + 1) {
            None => return Some((quote, has_quotes)),
            Some(next) if *next == delimiter => return Some((quote, has_quotes)),
            Some(b'"') => from = quote + 2,
            Some(_) => from = quote + 1,
        }
        has_quotes = true;
    }
}

/// Appends the fields from `at` on. Returns false if a quoted field is still open at the end.
#[inline]
pub(super) fn split(line: &[u8], mut at: usize, delimiter: u8, spans: &mut Vec<Span>) -> bool {
    loop {
        let end = if line.get(at) == Some(&b'"') {
            let Some((quote, has_quotes)) = closing_quote(line, at + 1, delimiter) else { return false };
            spans.push(Span::new(at + 1, quote, has_quotes));
            quote + 1
        } else {
            let end = line[at..]
                .iter()
                .position(|byte| *byte == delimiter)
                .map_or(line.len(), |length| at + length);
            spans.push(Span::new(at, end, false));
            end
        };
        if end == line.len() {
            return true;
        }
        at = end + 1;
    }
}

/// For a line that [`split`] cannot give `count` fields: takes the plain fields from both ends
/// and leaves all between them to the quoted free-text column.
pub(super) fn split_around(
    line: &[u8],
    delimiter: u8,
    text_column: usize,
    count: usize,
    spans: &mut Vec<Span>,
) -> Option<()> {
    let unquoted = |start: usize, end: usize| match &line[start..end] {
        [b'"', inner @ .., b'"'] => Some(Span::new(start + 1, end - 1, inner.contains(&b'"'))),
        plain => (!plain.contains(&b'"')).then(|| Span::new(start, end, false)),
    };
    spans.clear();
    spans.resize(count, Span::default());
    let (mut start, mut end) = (0, line.len());
    for span in &mut spans[..text_column] {
        let next = start + memchr(delimiter, &line[start..])?;
        (*span, start) = (unquoted(start, next)?, next + 1);
    }
    for span in spans[text_column + 1..].iter_mut().rev() {
        let previous = start + memchr::memrchr(delimiter, &line[start..end])?;
        (*span, end) = (unquoted(previous + 1, end)?, previous);
    }
    // Unquoted text with delimiters in it is a row with too many fields, not a name.
    spans[text_column] = unquoted(start, end).filter(|_| line.get(start) == Some(&b'"'))?;
    Some(())
}

/// How many bytes two lines share at their start.
#[inline]
pub(super) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut shared = 0;
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        let difference = u128::from_le_bytes(*a) ^ u128::from_le_bytes(*b);
        if difference != 0 {
            return shared + difference.trailing_zeros() as usize / 8;
        }
        shared += 16;
    }
    shared
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(line: &str, spans: &[Span]) -> Vec<String> {
        spans.iter().map(|span| String::from_utf8_lossy(span.of(line.as_bytes())).into_owned()).collect()
    }

    #[test]
    fn a_quote_inside_a_name_does_not_end_it() {
        let (line, mut spans) = (r#""A","say "hi" now",,3"#, Vec::new());
        assert!(split(line.as_bytes(), 0, b',', &mut spans));
        assert_eq!(texts(line, &spans), ["A", r#"say "hi" now"#, "", "3"]);
    }

    #[test]
    fn a_name_that_looks_like_several_fields_is_found_from_both_ends() {
        let (line, mut spans) = (r#""A","{"a":"b","c":"d"}",2,"3""#, Vec::new());
        assert!(split_around(line.as_bytes(), b',', 1, 4, &mut spans).is_some());
        assert_eq!(texts(line, &spans), ["A", r#"{"a":"b","c":"d"}"#, "2", "3"]);
    }
}
