//! A result as a table, JSON, CSV, Markdown or JUnit.

mod cache;
mod check;
mod check_list;
pub(crate) mod counters;
mod critical_path;
pub(crate) mod csv;
mod diff;
mod document;
pub(crate) mod explain;
mod flatten;
mod gaps;
pub(crate) mod hotspots;
pub(crate) mod html;
pub(crate) mod junit;
mod markdown;
mod operators;
pub(crate) mod query;
mod ranks;
pub(crate) mod roofline;
mod select;
pub(crate) mod steps;
mod summary;
mod terminal;
pub(crate) mod trace_events;
mod unified_memory;
pub(crate) mod unified_memory_amd;

use std::io::{self, BufWriter, Write};

use serde::Serialize;

pub(crate) use self::document::{Cell, Document, Table, Tone};
pub(crate) use self::terminal::Screen;

/// The `schema` of every JSON result. Keys are only ever added under one number.
pub(crate) const JSON_SCHEMA: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
}

impl Format {
    /// Whether it holds the result's rows as they are, with no headline and no cut tables.
    pub fn is_for_programs(self) -> bool {
        matches!(self, Self::Json | Self::Csv)
    }
}

/// A result that can be printed. Its `Serialize` is its JSON, and must be an object.
pub(crate) trait Printable: Serialize {
    /// For people, with at most `rows` rows in a table.
    fn document(&self, rows: usize) -> Document;

    /// The JSON arrays whose rows make up the CSV.
    fn csv_arrays(&self) -> Vec<&'static str>;

    /// Replace it for a result whose CSV is not its JSON arrays.
    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        csv::write(self, &self.csv_arrays(), out)
    }
}

pub(crate) struct Style {
    pub format: Format,
    pub screen: Screen,
    /// The most rows in a table for people.
    pub rows: usize,
}

fn approximation_note() -> String {
    format!(
        "Quantiles are approximate, within {}.",
        crate::base::units::Share(crate::base::durations::RELATIVE_ERROR)
    )
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    schema: u32,
    #[serde(flatten)]
    result: &'a T,
    warnings: &'a [String],
}

/// The table format, without colour or wrapped lines, for matching against.
pub(crate) fn unwrapped(result: &impl Printable) -> String {
    let mut text = Vec::new();
    // Writing to memory cannot fail.
    _ = terminal::write(&result.document(usize::MAX), Screen { width: usize::MAX, colour: false }, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

pub(crate) fn write(
    result: &impl Printable,
    warnings: &[String],
    style: &Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    match style.format {
        Format::Table => terminal::write(&result.document(style.rows), style.screen, out),
        Format::Markdown => {
            // Markdown is read away from the run, where stderr is not.
            let mut document = result.document(style.rows);
            for warning in warnings {
                document.entry(Tone::Warning, "warning", warning, Vec::new());
            }
            markdown::write(&document, out)
        }
        Format::Csv => result.write_csv(out),
        Format::Json => {
            // JSON is written a few bytes at a time, which is slow through `dyn`.
            let mut out = BufWriter::new(out);
            serde_json::to_writer_pretty(&mut out, &Envelope { schema: JSON_SCHEMA, result, warnings })?;
            writeln!(out)?;
            out.flush()
        }
    }
}

/// Stands beside every table of categories.
fn unclassified_note(share: f64) -> String {
    const WORTH_RULES: f64 = 0.05;
    let advice = if share >= WORTH_RULES { " Add rules for your own kernels with --categories." } else { "" };
    format!(
        "Kernels of no known category take {} of the kernel time.{advice}",
        crate::base::units::Share(share)
    )
}

fn bar(share: crate::base::units::Share) -> Cell {
    const WIDTH: f64 = 24.0;
    "█".repeat((share.0 * WIDTH).round() as usize).into()
}
