//! The objects of a result's JSON arrays as rows of named texts. There can be millions of rows, so
//! no JSON is written: serde_json tells a formatter of each key and value, which makes fields of them.
//!
//! Nested keys join with `_`, and a unit moves to the end: `causes_ns.host` is `causes_host_ns`.
//! Lists of plain values join with `;`, and lists of objects are left to JSON.

use std::io::{self, Write};

use csv::ByteRecord;
use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};

use super::csv::looks_like_formula;

/// A row is inside the result, one of its arrays, and its own braces.
const ROW_DEPTH: usize = 3;
const UNIT: &[u8] = b"_ns";

#[derive(Default)]
pub(super) struct Row {
    names: ByteRecord,
    texts: ByteRecord,
}

impl Row {
    pub fn fields(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.names.iter().zip(&self.texts)
    }
}

/// Calls `visit` with each element of some arrays of `result`, and the key of its array.
pub(super) fn for_each_row(
    result: &(impl Serialize + ?Sized),
    arrays: &[&str],
    mut visit: impl FnMut(&str, &Row) -> io::Result<()>,
) -> io::Result<()> {
    let flattener = Flattener { arrays, visit: &mut visit, array: None, depth: 0, fields: Fields::default() };
    Ok(result.serialize(&mut serde_json::Serializer::with_formatter(io::sink(), flattener))?)
}

/// An object inside a row.
#[derive(Clone, Copy, Default)]
struct Nested {
    prefix_length: usize,
    has_unit: bool,
}

/// A list inside a row, with all that it encloses.
struct List {
    depth: usize,
    has_objects: bool,
    is_empty: bool,
}

/// The row so far.
#[derive(Default)]
struct Fields {
    row: Row,
    /// The prefix of the innermost nested object, and then the last key.
    name: Vec<u8>,
    /// The key or value that is being read.
    text: Vec<u8>,
    string_start: usize,
    nested: Vec<Nested>,
    list: Option<List>,
    /// Whether the value is one that makes no further field: an object, or a list.
    is_done: bool,
}

impl Fields {
    fn innermost(&self) -> Nested {
        self.nested.last().copied().unwrap_or_default()
    }

    fn push(&mut self) {
        self.row.names.push_field(&self.name);
        self.row.texts.push_field(&self.text);
    }

    fn open_nested(&mut self) {
        let has_own_unit = self.name.ends_with(UNIT);
        self.name.truncate(self.name.len() - if has_own_unit { UNIT.len() } else { 0 });
        self.name.push(b'_');
        let has_unit = has_own_unit || self.innermost().has_unit;
        self.nested.push(Nested { prefix_length: self.name.len(), has_unit });
    }
}

struct Flattener<'a> {
    arrays: &'a [&'a str],
    visit: &'a mut dyn FnMut(&str, &Row) -> io::Result<()>,
    /// The last key of the result, if it is one of `arrays`.
    array: Option<&'a str>,
    /// How many objects and lists are open.
    depth: usize,
    fields: Fields,
}

impl Flattener<'_> {
    fn is_at_field(&self) -> bool {
        self.array.is_some() && self.depth >= ROW_DEPTH && self.fields.list.is_none()
    }
}

/// Numbers and truth values are spelled as in JSON.
macro_rules! as_in_json {
    ($($method:ident($value:ty)),*) => {$(
        fn $method<W: Write + ?Sized>(&mut self, _: &mut W, value: $value) -> io::Result<()> {
            CompactFormatter.$method(&mut self.fields.text, value)
        }
    )*};
}

impl Formatter for Flattener<'_> {
    as_in_json!(write_bool(bool), write_f32(f32), write_f64(f64));
    as_in_json!(write_i8(i8), write_i16(i16), write_i32(i32), write_i64(i64), write_i128(i128));
    as_in_json!(write_u8(u8), write_u16(u16), write_u32(u32), write_u64(u64), write_u128(u128));

    fn begin_string<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.fields.string_start = self.fields.text.len();
        Ok(())
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, _: &mut W, fragment: &str) -> io::Result<()> {
        self.fields.text.write_all(fragment.as_bytes())
    }

    fn write_char_escape<W: Write + ?Sized>(&mut self, _: &mut W, escape: CharEscape) -> io::Result<()> {
        self.fields.text.push(match escape {
            CharEscape::Quote => b'"',
            CharEscape::ReverseSolidus => b'\\',
            CharEscape::Solidus => b'/',
            CharEscape::Backspace => b'\x08',
            CharEscape::FormFeed => b'\x0c',
            CharEscape::LineFeed => b'\n',
            CharEscape::CarriageReturn => b'\r',
            CharEscape::Tab => b'\t',
            CharEscape::AsciiControl(byte) => byte,
        });
        Ok(())
    }

    fn end_string<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        let Fields { text, string_start, .. } = &mut self.fields;
        if looks_like_formula(&text[*string_start..]) {
            text.insert(*string_start, b'\'');
        }
        Ok(())
    }

    fn begin_object<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        if self.is_at_field() {
            self.fields.open_nested();
        } else if let Some(list) = &mut self.fields.list {
            list.has_objects = true;
        }
        self.depth += 1;
        Ok(())
    }

    fn end_object<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.depth -= 1;
        if self.is_at_field() {
            self.fields.nested.pop();
            self.fields.is_done = true;
        } else if let Some(array) = self.array.filter(|_| self.depth == ROW_DEPTH - 1) {
            (self.visit)(array, &self.fields.row)?;
            self.fields.row.names.clear();
            self.fields.row.texts.clear();
        }
        Ok(())
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, _: &mut W, _: bool) -> io::Result<()> {
        self.fields.text.clear();
        Ok(())
    }

    fn end_object_key<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        if self.depth == 1 {
            self.array = self.arrays.iter().copied().find(|array| array.as_bytes() == self.fields.text);
        } else if self.is_at_field() {
            let fields = &mut self.fields;
            fields.name.truncate(fields.innermost().prefix_length);
            fields.name.append(&mut fields.text);
            fields.is_done = false;
        }
        Ok(())
    }

    fn end_object_value<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        if self.is_at_field() && !self.fields.is_done {
            if self.fields.innermost().has_unit {
                self.fields.name.extend(UNIT);
            }
            self.fields.push();
        }
        Ok(())
    }

    fn begin_array<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        if self.is_at_field() {
            self.fields.list = Some(List { depth: self.depth, has_objects: false, is_empty: true });
        } else {
            self.fields.text.push(b'[');
        }
        self.depth += 1;
        Ok(())
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, _: &mut W, is_first: bool) -> io::Result<()> {
        let Some(list) = &mut self.fields.list else {
            self.fields.text.clear();
            return Ok(());
        };
        list.is_empty = false;
        if !is_first {
            self.fields.text.push(if self.depth == list.depth + 1 { b';' } else { b',' });
        }
        Ok(())
    }

    fn end_array<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.depth -= 1;
        let Some(list) = self.fields.list.take_if(|list| list.depth == self.depth) else {
            self.fields.text.push(b']');
            return Ok(());
        };
        if !list.has_objects && !list.is_empty {
            self.fields.push();
        }
        self.fields.is_done = true;
        Ok(())
    }
}
