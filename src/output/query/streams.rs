//! JSON and CSV, written a row at a time.

use std::io::{self, Write};

use rusqlite::types::ValueRef;
use serde_json::to_writer;

use super::text;
use crate::output::JSON_SCHEMA;
use crate::output::csv::{inert, io_error};
use crate::sql::run::{Heading, Sink};

pub(crate) struct Json<'a> {
    out: &'a mut dyn Write,
    /// Each column's key, with its quotes and colon.
    keys: Vec<String>,
    has_rows: bool,
}

impl<'a> Json<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, keys: Vec::new(), has_rows: false }
    }
}

impl Sink for Json<'_> {
    fn begin(&mut self, headings: &[Heading]) -> io::Result<()> {
        let names = headings.iter().map(|heading| serde_json::to_string(&heading.name));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        self.keys = names.iter().map(|name| format!("{name}: ")).collect();
        write!(
            self.out,
            "{{\n  \"schema\": {JSON_SCHEMA},\n  \"columns\": [{}],\n  \"rows\": [",
            names.join(", ")
        )
    }

    fn row(&mut self, values: &[ValueRef]) -> io::Result<()> {
        let out = &mut *self.out;
        out.write_all(if std::mem::replace(&mut self.has_rows, true) { b",\n    {" } else { b"\n    {" })?;
        for (position, (key, value)) in self.keys.iter().zip(values).enumerate() {
            out.write_all(if position > 0 { b", " } else { b"" })?;
            out.write_all(key.as_bytes())?;
            match value {
                ValueRef::Null => out.write_all(b"null")?,
                ValueRef::Integer(number) => to_writer(&mut *out, number)?,
                ValueRef::Real(number) => to_writer(&mut *out, number)?,
                other => to_writer(&mut *out, &text(*other))?,
            }
        }
        out.write_all(b"}")
    }

    fn end(&mut self, warnings: &[String]) -> io::Result<()> {
        let indent = if self.has_rows { "\n  " } else { "" };
        writeln!(self.out, "{indent}],\n  \"warnings\": {}\n}}", serde_json::to_string(warnings)?)
    }
}

pub(crate) struct Csv<'a>(csv::Writer<&'a mut dyn Write>);

impl<'a> Csv<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self(csv::Writer::from_writer(out))
    }
}

impl Sink for Csv<'_> {
    fn begin(&mut self, headings: &[Heading]) -> io::Result<()> {
        self.0
            .write_record(headings.iter().map(|heading| inert(&heading.name).into_owned()))
            .map_err(io_error)
    }

    fn row(&mut self, values: &[ValueRef]) -> io::Result<()> {
        for value in values {
            let written = match value {
                ValueRef::Integer(number) => self.0.write_field(itoa::Buffer::new().format(*number)),
                ValueRef::Text(_) => self.0.write_field(&*inert(&text(*value))),
                other => self.0.write_field(&*text(*other)),
            };
            written.map_err(io_error)?;
        }
        self.0.write_record(None::<&[u8]>).map_err(io_error)
    }

    fn end(&mut self, _warnings: &[String]) -> io::Result<()> {
        self.0.flush()
    }
}
