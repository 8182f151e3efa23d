//! A result's JSON arrays as one CSV table, under the same names.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use super::flatten;

pub(super) fn looks_like_formula(text: &[u8]) -> bool {
    text.iter().find(|byte| **byte != b' ').is_some_and(|first| b"=+-@\t\r".contains(first))
}

/// Keeps a spreadsheet from running text as a formula, by the usual leading apostrophe.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    if looks_like_formula(text.as_bytes()) { format!("'{text}").into() } else { text.into() }
}

type Header = Vec<Vec<u8>>;

/// Rows mostly have their fields in the header's order, so the search starts after the last one.
fn column_of(header: &Header, name: &[u8], next: &mut usize) -> Option<usize> {
    let column = (*next..header.len()).chain(0..*next).find(|column| header[*column] == name)?;
    *next = column + 1;
    Some(column)
}

fn add_columns<'a>(header: &mut Header, names: impl Iterator<Item = &'a [u8]>) {
    let mut next = 0;
    for name in names {
        if column_of(header, name, &mut next).is_none() {
            header.push(name.to_owned());
            next = header.len();
        }
    }
}

/// With several arrays, a first column `section` says which one a row is from. The rows are
/// visited twice, first for the header, so that none is held.
pub(super) fn write(
    result: &(impl Serialize + ?Sized),
    arrays: &[&str],
    out: &mut dyn Write,
) -> io::Result<()> {
    // Those that have rows, in the order of the JSON.
    let mut found: Vec<(String, Header)> = Vec::new();
    flatten::for_each_row(result, arrays, |array, row| {
        if found.last().is_none_or(|(last, _)| last != array) {
            found.push((array.to_owned(), Header::new()));
        }
        if let Some((_, columns)) = found.last_mut() {
            add_columns(columns, row.fields().map(|(name, _)| name));
        }
        Ok(())
    })?;
    let order =
        Vec::from_iter(arrays.iter().filter_map(|array| found.iter().position(|(name, _)| name == array)));
    if order.is_empty() {
        return Ok(());
    }
    let has_sections = arrays.len() > 1;
    let mut header = Header::from_iter(has_sections.then(|| b"section".to_vec()));
    add_columns(&mut header, order.iter().flat_map(|array| &found[*array].1).map(Vec::as_slice));
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(&header).map_err(io_error)?;
    let mut record = csv::ByteRecord::new();
    // One visit writes as many arrays as come in the order of the JSON.
    for together in order.chunk_by(|a, b| a < b) {
        let together = Vec::from_iter(together.iter().map(|array| found[*array].0.as_str()));
        flatten::for_each_row(result, &together, |array, row| {
            let (mut cells, mut next) = (vec![&b""[..]; header.len()], 0);
            if has_sections {
                cells[0] = array.as_bytes();
            }
            for (name, text) in row.fields() {
                if let Some(column) = column_of(&header, name, &mut next) {
                    cells[column] = text;
                }
            }
            record.clear();
            record.extend(cells);
            writer.write_byte_record(&record).map_err(io_error)
        })?;
    }
    writer.flush()
}

/// Keeps the kind of an I/O error, so that a closed pipe is still seen as one.
pub(crate) fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_not_disturbed_by_what_comes_before_it() {
        let result = json!({
            "total": {"rows": [{"unseen": 1}]},
            "rows": [{
                "gaps": [{"at_ns": {"x": [1]}}],
                "time_ns": {"host": {"own": 1}, "parts": [2, 3], "none": {}, "late": 4},
                "notes": ["+a", null, "b\n\u{1}é"],
                "pairs": [[1, 2], [3]],
                "last": "\t",
            }],
        });
        let mut out = Vec::new();
        write(&result, &["rows"], &mut out).unwrap();
        let expected = "time_host_own_ns,time_parts,time_late_ns,notes,pairs,last\n\
                        1,2;3,4,\"'+a;;b\n\u{1}é\",\"[1,2];[3]\",'\t\n";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }

    #[test]
    fn rows_with_different_fields_share_one_header() {
        let result = json!({
            "second": [{"late": 0.5, "name": "a,b", "causes_ns": null}],
            "other": [{"unseen": 1}],
            "first": [
                {"name": "=cmd", "causes_ns": {"host": 1, "queued": -2}, "shape": {"grid": [4, 1]}, "gaps": [{"a": 1}]},
                {"name": null, "notes": [], "kept": true},
                {"name": "-say \"hi\"\\"},
            ],
        });
        let mut out = Vec::new();
        write(&result, &["first", "absent", "second"], &mut out).unwrap();
        let expected = [
            "section,name,causes_host_ns,causes_queued_ns,shape_grid,kept,late,causes_ns",
            "first,'=cmd,1,-2,4;1,,,",
            "first,,,,,true,,",
            r#"first,"'-say ""hi""\",,,,,,"#,
            "second,\"a,b\",,,,,0.5,",
        ];
        assert_eq!(String::from_utf8(out).unwrap().lines().collect::<Vec<_>>(), expected);
    }
}
