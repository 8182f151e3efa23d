//! Parses one chunk into rows.

use std::cell::Cell as Flag;

use memchr::memchr;

use super::CsvFile;
use super::chunks::Chunk;
use super::fields::{self, Span};
use super::record::{Parsed, Record};
use crate::error::{Error, Result};
use crate::trace::{Oddities, Oddity};

/// A marker's text may run over this many lines.
const MOST_LINES_IN_A_ROW: u64 = 200;

#[inline]
fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |length| from + length)
}

#[inline]
fn without_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// Splits a line, reusing the leading fields that it shares with the previous one: the rows of a
/// counter file repeat all of a dispatch's columns. Returns how many were reused.
#[inline]
fn split_after(previous: &[u8], line: &[u8], file: &CsvFile, spans: &mut Vec<Span>) -> Option<usize> {
    let shared = fields::common_prefix(previous, line);
    // A field is kept if its closing quote and delimiter are shared too.
    let unchanged =
        spans.iter().rposition(|span| (span.end as usize) + 2 <= shared).map_or(0, |last| last + 1);
    let unchanged = unchanged.min(spans.len().saturating_sub(1));
    spans.truncate(unchanged);
    let resume =
        spans.last().map_or(0, |span| span.end as usize + 1 + usize::from(line[span.end as usize] == b'"'));
    let closed = fields::split(line, resume, file.delimiter, spans);
    (closed && spans.len() == file.columns.len()).then_some(unchanged)
}

/// Splits a row with stray quotes, or with empty fields after its last column.
fn split_leniently(line: &[u8], file: &CsvFile, spans: &mut Vec<Span>) -> bool {
    let count = file.columns.len();
    spans.clear();
    if fields::split(line, 0, file.delimiter, spans)
        && spans.get(count..).is_some_and(|extra| extra.iter().all(|span| span.of(line).is_empty()))
    {
        spans.truncate(count);
        return true;
    }
    file.free_text_column()
        .and_then(|text| fields::split_around(line, file.delimiter, text, count, spans))
        .is_some()
}

/// Whether the file's last line, which has no line break, lost the end of its last field. Editors
/// drop the final line break too, so only a visibly short value counts.
fn ends_mid_field(record: &Record) -> bool {
    let last = record.spans.len() - 1;
    let start = record.file.column(&["Start_Timestamp", "BeginNs"]);
    let is_plain = |column| record.bytes(column).iter().all(u8::is_ascii_digit);
    record.line.last() == Some(&record.file.delimiter) && !record.file.columns[last].is_empty()
        || (record.file.column(&["End_Timestamp", "EndNs"]) == Some(last)
            && is_plain(start)
            && record.bytes(Some(last)).len() < record.bytes(start).len())
}

pub(super) fn parse(
    file: &CsvFile,
    chunk: &Chunk,
    mut visit: impl FnMut(&Record) -> Parsed<()>,
) -> Result<Oddities> {
    let bytes = &chunk.buffer[..chunk.length];
    let place = |line: u64| format!("{} line {line}", file.path.display());
    let failed = |line: u64, cause: String| Error::file(&file.path, format!("line {line}: {cause}"));
    let (mut oddities, rounded) = (Oddities::default(), Flag::new(0));
    let (mut spans, mut previous): (Vec<Span>, &[u8]) = (Vec::new(), &[]);
    let (mut next, mut next_line) = (0, chunk.first_line);
    while next < bytes.len() {
        let (start, line_number) = (next, next_line);
        let mut end = line_end(bytes, start);
        let mut line = without_return(&bytes[start..end]);
        (next, next_line) = (end + 1, next_line + 1);
        if line.iter().all(|byte| *byte == file.delimiter || byte.is_ascii_whitespace() || *byte == b'"')
            || line == file.header_line
        {
            continue;
        }
        let unchanged = split_after(previous, line, file, &mut spans);
        previous = if unchanged.is_some() { line } else { &[] };
        while unchanged.is_none() && !split_leniently(line, file, &mut spans) {
            spans.clear();
            let closed = fields::split(line, 0, file.delimiter, &mut spans);
            if chunk.is_last && bytes[end..].trim_ascii().is_empty() && spans.len() < file.columns.len() {
                oddities.note(Oddity::CutOffRow, || place(line_number));
                return Ok(oddities);
            }
            if closed || next >= bytes.len() || next_line - line_number > MOST_LINES_IN_A_ROW {
                let cause = if closed {
                    format!("the row has {} fields, but the header has {}", spans.len(), file.columns.len())
                } else {
                    "a quote is never closed".to_owned()
                };
                return Err(failed(line_number, cause));
            }
            end = line_end(bytes, next);
            line = without_return(&bytes[start..end]);
            (next, next_line) = (end + 1, next_line + 1);
        }
        let record = Record {
            file,
            line,
            spans: &spans,
            unchanged: unchanged.unwrap_or(0),
            line_number,
            rounded: &rounded,
        };
        if end == bytes.len() && ends_mid_field(&record) {
            oddities.note(Oddity::CutOffRow, || place(line_number));
            break;
        }
        visit(&record).map_err(|cause| failed(line_number, cause))?;
        oddities.note_many(Oddity::RoundedTimestamp, rounded.take(), || place(line_number));
    }
    Ok(oddities)
}
