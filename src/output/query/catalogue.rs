//! `query --schema` and `query --list`.

use std::io::{self, Write};

use crate::output::csv::{inert, io_error};
use crate::output::{Cell, Document, Printable, Table};
use crate::sql::library::{Listing, Parameter};
use crate::sql::schema::Schema;

impl Printable for Schema {
    fn document(&self, _rows: usize) -> Document {
        let mut document = Document::default();
        for table in &self.tables {
            document.finding(format!("{}: {}", table.name, table.description));
            document.table(Table::of("", &table.columns, usize::MAX, |column| {
                vec![
                    ("Column", Cell::from(&*column.name)),
                    ("Type", (&*column.kind).into()),
                    ("Meaning", column.description.into()),
                ]
            }));
        }
        document.table(Table::of("The rocpd file's own views", &self.rocpd_views, usize::MAX, |view| {
            let columns: Vec<&str> = view.columns.iter().map(|column| &*column.name).collect();
            vec![("View", Cell::from(&*view.name)), ("Columns", columns.join(", ").into())]
        }));
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(["table", "column", "type", "description"]).map_err(io_error)?;
        for table in self.tables.iter().chain(&self.rocpd_views) {
            for column in &table.columns {
                let fields = [&*table.name, &column.name, &column.kind, column.description];
                writer.write_record(fields.map(|field| inert(field).into_owned())).map_err(io_error)?;
            }
        }
        writer.flush()
    }
}

impl Printable for Listing {
    fn document(&self, _rows: usize) -> Document {
        let mut document = Document::default();
        document.table(Table::of("", &self.queries, usize::MAX, |query| {
            let name = |parameter: &Parameter| parameter.name.clone();
            let parameters: Vec<String> = query.parameters.iter().map(name).collect();
            vec![
                ("Name", Cell::from(&*query.name)),
                ("Answers", (&*query.description).into()),
                ("Parameters", parameters.join(", ").into()),
                ("File", query.file.as_ref().map(|path| path.display().to_string()).into()),
            ]
        }));
        document.text("Run one with --name NAME. --show NAME prints its parameters, columns and SQL.");
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        vec!["queries"]
    }
}
