//! The tables of one process: `rocpd_<base><suffix>`. A merged file has many such sets.

use std::sync::Mutex;

use crate::base::error::{Error, Result};
use crate::base::parallel::lock;
use crate::read::sqlite::{Database, SqliteRow, Table};
use crate::trace::{Oddities, Oddity, ProcessRecords, Tables, Want};

/// The columns without which a table cannot be understood, if the table is there.
const REQUIRED_COLUMNS: &[(&str, &[&str])] = &[
    ("string", &["id", "string"]),
    ("event", &["id", "category_id", "stack_id"]),
    ("info_agent", &["id", "type"]),
    ("info_kernel_symbol", &["id"]),
    ("kernel_dispatch", &["start", "end", "agent_id", "kernel_id"]),
    ("region", &["start", "end", "tid", "name_id"]),
    ("memory_copy", &["start", "end", "name_id"]),
    ("memory_allocate", &["start", "end", "type"]),
    ("sample", &["timestamp", "track_id"]),
    ("pmc_event", &["event_id", "pmc_id", "value"]),
];

/// The tables that every writer creates, even to leave them empty.
const REQUIRED_TABLES: [&str; 4] = ["string", "info_agent", "info_kernel_symbol", "kernel_dispatch"];

/// RPD has an unsuffixed `rocpd_metadata` too, but no dispatch table.
pub(super) fn suffixes(database: &Database) -> Vec<String> {
    let suffixes = database.table_names().filter_map(|name| name.strip_prefix("rocpd_metadata"));
    let mut suffixes: Vec<String> = suffixes
        .filter(|suffix| {
            suffix.starts_with('_') || (suffix.is_empty() && database.has_table("rocpd_kernel_dispatch"))
        })
        .map(str::to_owned)
        .collect();
    // In the order in which they were merged.
    suffixes.sort_by_key(|suffix| database.table_position(&format!("rocpd_metadata{suffix}")));
    suffixes
}

pub(super) struct TableSet<'a> {
    pub database: &'a Database,
    pub suffix: &'a str,
    /// Set only if several processes share the tables: the `pid` of the rows to read.
    pub process_key: Option<i64>,
}

/// Some rows of a table, converted.
pub(super) struct RecordBatch {
    pub tables: Tables,
    pub oddities: Oddities,
    /// For each dispatch, if counters are wanted.
    pub event_ids: Vec<i64>,
}

impl RecordBatch {
    pub fn new(want: Want) -> Self {
        Self { tables: Tables::new(want), oddities: Oddities::default(), event_ids: Vec::new() }
    }

    fn clear(&mut self) {
        self.tables.clear();
        self.oddities = Oddities::default();
        self.event_ids.clear();
    }

    pub fn append_to(&self, records: &mut ProcessRecords) {
        records.tables.append(&self.tables);
        records.oddities.merge(&self.oddities);
    }
}

impl TableSet<'_> {
    pub fn table(&self, base: &str) -> Result<Option<Table>> {
        self.database.table(&format!("rocpd_{base}{}", self.suffix))
    }

    /// Columns are probed by name, so any version with these columns is read.
    pub fn require_known_shape(&self, version: Option<&str>) -> Result<()> {
        let unknown = |lack: String| {
            let version = version.map(|version| format!(" {version}")).unwrap_or_default();
            let message = format!(
                "its rocpd schema{version} has a shape that rocvet does not know: {lack} (schemas 3 and 3.0.x are supported)"
            );
            Error::file(self.database.path(), message)
        };
        for (base, columns) in REQUIRED_COLUMNS {
            match self.table(base)? {
                Some(table) => {
                    if let Some(column) = columns.iter().find(|column| !table.has(column)) {
                        return Err(unknown(format!("table rocpd_{base} has no column \"{column}\"")));
                    }
                }
                None if REQUIRED_TABLES.contains(base) => {
                    return Err(unknown(format!("there is no table rocpd_{base}")));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// A writer may lack a table, but then it makes no view of it either.
    pub fn count_lost_tables(&self, oddities: &mut Oddities) -> Result<()> {
        const HAS_VIEW: &str =
            "SELECT count(*) > 0 FROM sqlite_master WHERE type = 'view' AND name = ?1 AND instr(sql, ?2)";
        for (base, _) in REQUIRED_COLUMNS {
            let (view, table) = (format!("rocpd_{base}"), format!("rocpd_{base}{}", self.suffix));
            if !self.database.has_table(&table)
                && self
                    .database
                    .query(|connection| connection.query_row(HAS_VIEW, [&view, &table], |row| row.get(0)))?
            {
                oddities.note(Oddity::LostTable, || format!("{view} in {}", self.database.path().display()));
            }
        }
        Ok(())
    }

    /// Visits a small table's rows. A missing table has none.
    pub fn for_each(&self, base: &str, columns: &[&str], visit: impl FnMut(&SqliteRow)) -> Result<()> {
        self.table(base)?.map_or(Ok(()), |table| self.database.for_each(&table, columns, visit))
    }

    /// [`Self::scan`] into batches of records. Those are used again, so that their columns need not
    /// grow anew for each.
    pub fn scan_records(
        &self,
        base: &str,
        columns: &[&str],
        want: Want,
        add_row: impl Fn(&mut RecordBatch, &SqliteRow) + Sync,
        mut consume: impl FnMut(&mut RecordBatch) + Send,
    ) -> Result<()> {
        let used = Mutex::new(Vec::new());
        let new_batch = || lock(&used).pop().unwrap_or_else(|| RecordBatch::new(want));
        self.scan(base, columns, new_batch, add_row, |mut batch| {
            consume(&mut batch);
            batch.clear();
            lock(&used).push(batch);
        })
    }

    /// Scans a large table. A missing table has no rows.
    pub fn scan<B: Send>(
        &self,
        base: &str,
        columns: &[&str],
        new_batch: impl Fn() -> B + Sync,
        add_row: impl Fn(&mut B, &SqliteRow) + Sync,
        mut consume: impl FnMut(B) + Send,
    ) -> Result<()> {
        let Some(table) = self.table(base)? else { return Ok(()) };
        let process_key = self.process_key.filter(|_| table.has("pid"));
        let with_pid = [columns, &[if process_key.is_some() { "pid" } else { "" }]].concat();
        let add_own_row = |batch: &mut B, row: &SqliteRow| {
            if process_key.is_none_or(|key| row.int(columns.len()) == key) {
                add_row(batch, row);
            }
        };
        self.database.scan(&table, &with_pid, new_batch, add_own_row, |batch| {
            consume(batch);
            Ok(())
        })
    }
}
