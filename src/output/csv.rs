//! A result's JSON arrays as one CSV table, under the same names.

use std::borrow::Cow;
use std::io::{self, Write};

use serde_json::{Map, Value};

/// Keeps a spreadsheet from running text as a formula, by the usual leading apostrophe.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    if text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// Nested keys join with `_`, and a unit moves to the end: `causes_ns.host` is `causes_host_ns`.
/// Lists of plain values join with `;`, and lists of objects are left to JSON.
fn flatten(prefix: &str, unit: &str, object: &Map<String, Value>, row: &mut Vec<(String, String)>) {
    let plain = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => inert(text).into_owned(),
        other => other.to_string(),
    };
    for (key, value) in object {
        match value {
            Value::Object(inner) => {
                let (stem, unit) = key.strip_suffix("_ns").map_or((key.as_str(), unit), |stem| (stem, "_ns"));
                flatten(&format!("{prefix}{stem}_"), unit, inner, row);
            }
            Value::Array(items) if items.is_empty() || items.iter().any(Value::is_object) => {}
            Value::Array(items) => {
                row.push((format!("{prefix}{key}"), items.iter().map(plain).collect::<Vec<_>>().join(";")))
            }
            _ => row.push((format!("{prefix}{key}{unit}"), plain(value))),
        }
    }
}

/// With several arrays, a first column `section` says which one a row is from.
pub(super) fn write(result: &Value, arrays: &[&str], out: &mut dyn Write) -> io::Result<()> {
    let mut header: Vec<String> = Vec::new();
    let mut rows: Vec<Vec<String>> = Vec::new();
    for array in arrays {
        for object in result[array].as_array().into_iter().flatten().filter_map(Value::as_object) {
            let mut fields =
                Vec::from_iter((arrays.len() > 1).then(|| ("section".to_owned(), (*array).to_owned())));
            flatten("", "", object, &mut fields);
            let mut row = vec![String::new(); header.len()];
            for (name, value) in fields {
                match header.iter().position(|known| *known == name) {
                    Some(column) => row[column] = value,
                    None => {
                        header.push(name);
                        row.push(value);
                    }
                }
            }
            rows.push(row);
        }
    }
    let width = header.len();
    let mut writer = csv::Writer::from_writer(out);
    for mut row in std::iter::once(header).chain(rows).filter(|_| width > 0) {
        row.resize(width, String::new());
        writer.write_record(&row).map_err(io_error)?;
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
