//! Inserts rows into one process's tables.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement};

use super::schema;
use crate::Result;

/// Column names and values: `row![id: 7, name: "x"]`.
macro_rules! row {
    ($($column:tt: $value:expr),* $(,)?) => {
        &[$((stringify!($column), $crate::rocpd::tables::Cell::cell($value))),*]
    };
}
pub(super) use row;

pub(super) trait Cell<'a> {
    fn cell(self) -> ValueRef<'a>;
}

impl<'a> Cell<'a> for i64 {
    fn cell(self) -> ValueRef<'a> {
        ValueRef::Integer(self)
    }
}

/// Above 2^63 - 1 a value becomes a lossy REAL, as it does under rocprofv3.
impl<'a> Cell<'a> for u64 {
    fn cell(self) -> ValueRef<'a> {
        i64::try_from(self).map_or(ValueRef::Real(self as f64), ValueRef::Integer)
    }
}

impl<'a> Cell<'a> for f64 {
    fn cell(self) -> ValueRef<'a> {
        ValueRef::Real(self)
    }
}

impl<'a> Cell<'a> for &'a str {
    fn cell(self) -> ValueRef<'a> {
        self.into()
    }
}

impl<'a> Cell<'a> for &'a String {
    fn cell(self) -> ValueRef<'a> {
        self.as_str().into()
    }
}

impl<'a, T: Cell<'a>> Cell<'a> for Option<T> {
    fn cell(self) -> ValueRef<'a> {
        self.map_or(ValueRef::Null, Cell::cell)
    }
}

type Row<'a> = [(&'static str, ValueRef<'a>)];

pub(super) struct Tables<'a> {
    db: &'a Connection,
    suffix: &'a str,
    patch: u8,
    /// By table: its statement, and the positions in a row of the values that it binds.
    inserts: HashMap<&'static str, (Statement<'a>, Vec<usize>)>,
}

impl<'a> Tables<'a> {
    pub(super) fn new(db: &'a Connection, suffix: &'a str, patch: u8) -> Self {
        Self { db, suffix, patch, inserts: HashMap::new() }
    }

    /// Inserts a row and returns its id, or 0 if the id was taken. All rows of a table must
    /// name the same columns; those that this schema version lacks are left out.
    pub(super) fn insert(&mut self, table: &'static str, row: &Row) -> Result<u64> {
        let (statement, bound) = match self.inserts.entry(table) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let (sql, bound) = insert_sql(table, self.suffix, self.patch, row);
                entry.insert((self.db.prepare(&sql)?, bound))
            }
        };
        for (&position, parameter) in bound.iter().zip(1_usize..) {
            statement.raw_bind_parameter(parameter, row[position].1)?;
        }
        Ok(match statement.raw_execute()? {
            0 => 0,
            _ => self.db.last_insert_rowid().cast_unsigned(),
        })
    }
}

fn insert_sql(table: &str, suffix: &str, patch: u8, row: &Row) -> (String, Vec<usize>) {
    let (bound, columns): (Vec<_>, Vec<_>) = row
        .iter()
        .enumerate()
        .filter(|(_, (column, _))| !schema::lacks_column(patch, table, column))
        .map(|(position, (column, _))| (position, format!("\"{column}\"")))
        .unzip();
    let sql = format!(
        "INSERT OR IGNORE INTO {} ({}) VALUES ({})",
        schema::table_name(table, suffix),
        columns.join(", "),
        vec!["?"; columns.len()].join(", ")
    );
    (sql, bound)
}
