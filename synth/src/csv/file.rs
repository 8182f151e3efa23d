//! One CSV file, in rocprofv3's quoting and number formats.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use super::headers::Table;
use super::{Csv, Dialect};
use crate::Result;
use crate::source::{create, make_room};

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Text(&'a str),
    /// A quoted word and number, such as `"Agent 2"`.
    Numbered(&'static str, u64),
    Count(u64),
    Time(i64),
    Real(f64),
    Address(u64),
}

/// The file is created by its first row, since an empty domain writes nothing.
pub(super) struct CsvFile {
    path: PathBuf,
    dialect: Dialect,
    raw_quotes: bool,
    columns: Vec<&'static str>,
    output: Option<BufWriter<File>>,
}

impl CsvFile {
    pub(super) fn new(path: PathBuf, options: &Csv, table: Table) -> Result<Self> {
        make_room(&path)?;
        Ok(Self {
            path,
            dialect: options.dialect,
            raw_quotes: options.raw_quotes,
            columns: options.dialect.columns(table),
            output: None,
        })
    }

    pub(super) fn row<'r>(&mut self, cell: impl Fn(&str) -> Cell<'r>) -> Result<()> {
        let output = match &mut self.output {
            Some(output) => output,
            None => {
                let mut output = create(&self.path)?;
                let names: Vec<_> = self.columns.iter().map(|c| self.dialect.heading(c)).collect();
                writeln!(output, "\"{}\"", names.join("\",\""))?;
                self.output.insert(output)
            }
        };
        for (position, column) in self.columns.iter().enumerate() {
            if position > 0 {
                output.write_all(b",")?;
            }
            write_cell(output, cell(column), self.raw_quotes)?;
        }
        Ok(output.write_all(b"\n")?)
    }

    /// The path, if a row was written.
    pub(super) fn finish(self) -> Result<Option<PathBuf>> {
        let Some(mut output) = self.output else {
            return Ok(None);
        };
        output.flush()?;
        Ok(Some(self.path))
    }
}

fn write_cell(output: &mut impl Write, cell: Cell, raw_quotes: bool) -> io::Result<()> {
    match cell {
        Cell::Text(text) if raw_quotes || !text.contains('"') => write!(output, "\"{text}\""),
        Cell::Text(text) => write!(output, "\"{}\"", text.replace('"', "\"\"")),
        Cell::Numbered(word, number) => write!(output, "\"{word} {number}\""),
        Cell::Count(count) => output.write_all(itoa::Buffer::new().format(count).as_bytes()),
        Cell::Time(time) => output.write_all(itoa::Buffer::new().format(time).as_bytes()),
        Cell::Real(value) => output.write_all(real(value).as_bytes()),
        Cell::Address(address) => write!(output, "\"{address:#018x}\""),
    }
}

/// Six decimals from 1 up, and below that C's `%.8e`.
fn real(value: f64) -> String {
    if value >= 1.0 {
        return format!("{value:.6}");
    }
    let text = format!("{value:.8e}");
    let parts = text.split_once('e');
    match parts.map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>())) {
        Some((mantissa, Ok(exponent))) => format!("{mantissa}e{exponent:+03}"),
        _ => text.to_lowercase(),
    }
}
