//! Copies a database's schema and rows into a new file, rewriting each value on the way.

use std::path::Path;

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::private::harmless_environment;
use super::redact::{Origin, Redactor};
use crate::read::sqlite::quoted;

const TOOLCHAIN_TABLES: [&str; 3] = ["rocpd_info_kernel_symbol", "rocpd_info_agent", "rocpd_info_pmc"];
const TOOLCHAIN_COLUMNS: [&str; 4] = ["guid", "type", "level", "tag"];
/// How the profiler's own names for functions and categories begin.
const TOOLCHAIN_PREFIXES: [&str; 9] =
    ["hip", "hsa_", "rocm_", "roctx", "nccl", "omp", "amd_", "timer_", "_Z"];

pub(super) enum Fault {
    Source(rusqlite::Error),
    Copy(rusqlite::Error),
}

pub(super) struct Table {
    pub name: String,
    pub columns: Vec<String>,
    definition: String,
}

#[derive(Default)]
pub(super) struct Schema {
    /// In the order of their pages, by which a merged file's processes are numbered.
    pub tables: Vec<Table>,
    /// Indexes, views and triggers, which follow the rows.
    others: Vec<String>,
    pub left_out: Vec<String>,
}

impl Schema {
    pub fn read(source: &Connection) -> rusqlite::Result<Self> {
        let mut schema = Self::default();
        // SQLite's own tables hold statistics, with samples of the rows.
        let mut objects = source.prepare(
            "SELECT type, name, sql, rootpage FROM sqlite_master
             WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*' ORDER BY rootpage, rowid",
        )?;
        let mut columns = source.prepare("SELECT name FROM pragma_table_info(?1)")?;
        let mut rows = objects.query([])?;
        while let Some(row) = rows.next()? {
            let (kind, name, definition): (String, String, String) = (row.get(0)?, row.get(1)?, row.get(2)?);
            if kind != "table" {
                schema.others.push(definition);
            } else if row.get::<_, Option<i64>>(3)?.unwrap_or(0) == 0 {
                schema.left_out.push(name);
            } else {
                let columns = columns.query_map([&name], |row| row.get(0))?.collect::<Result<_, _>>()?;
                schema.tables.push(Table { name, columns, definition });
            }
        }
        Ok(schema)
    }
}

/// What becomes of a column's values.
#[derive(Clone, Copy)]
enum Treatment {
    Redact(Origin),
    /// The string table holds the profiler's words and the program's.
    RedactByPrefix,
    Placeholder,
    /// A hash of the machine id, by which rows refer to their host.
    NodeNumber,
    Environment,
    Fixed(&'static str),
}

impl Treatment {
    fn of(table: &str, column: &str) -> Self {
        let (is_node, is_process) =
            (table.starts_with("rocpd_info_node"), table.starts_with("rocpd_info_process"));
        match column {
            "nid" => Self::NodeNumber,
            "id" | "hash" if is_node => Self::NodeNumber,
            "hostname" | "machine_id" if is_node => Self::Placeholder,
            "domain_name" if is_node => Self::Fixed(""),
            "command" if is_process => Self::Fixed(""),
            "environment" if is_process => Self::Environment,
            "extdata" if is_node || is_process => Self::Fixed("{}"),
            _ if table.starts_with("rocpd_string") => Self::RedactByPrefix,
            _ if TOOLCHAIN_TABLES.iter().any(|prefix| table.starts_with(prefix))
                || TOOLCHAIN_COLUMNS.contains(&column) =>
            {
                Self::Redact(Origin::Toolchain)
            }
            _ => Self::Redact(Origin::Program),
        }
    }

    /// `None` if the text stays.
    fn rewrite(self, text: &[u8], redactor: &mut Redactor) -> Option<Vec<u8>> {
        match self {
            Self::Redact(origin) => redactor.redact(text, origin),
            Self::RedactByPrefix => {
                let is_known = TOOLCHAIN_PREFIXES.iter().any(|prefix| text.starts_with(prefix.as_bytes()))
                    && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
                redactor.redact(text, if is_known { Origin::Toolchain } else { Origin::Program })
            }
            Self::Placeholder | Self::NodeNumber => {
                (!text.is_empty()).then(|| redactor.key.placeholder(text))
            }
            Self::Environment => Some(harmless_environment(text)),
            Self::Fixed(text) => Some(text.into()),
        }
    }
}

pub(super) fn copy(
    source: &Connection,
    schema: &Schema,
    redactor: &mut Redactor,
    path: &Path,
) -> Result<(), Fault> {
    let copy = Connection::open(path).map_err(Fault::Copy)?;
    // A defective capture is what a bug report needs, so its rows are not judged.
    let settings = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF;
                    PRAGMA ignore_check_constraints = ON; BEGIN";
    copy.execute_batch(settings).map_err(Fault::Copy)?;
    let define = |definition: &str, redactor: &mut Redactor| {
        redactor.spare_ordinary_words(definition.as_bytes());
        copy.execute(definition, []).map(drop).map_err(Fault::Copy)
    };
    schema.tables.iter().try_for_each(|table| define(&table.definition, redactor))?;
    schema.tables.iter().try_for_each(|table| copy_rows(source, &copy, table, redactor))?;
    schema.others.iter().try_for_each(|definition| define(definition, redactor))?;
    copy.execute_batch("COMMIT").map_err(Fault::Copy)?;
    copy.close().map_err(|(_, error)| Fault::Copy(error))
}

fn copy_rows(
    source: &Connection,
    copy: &Connection,
    table: &Table,
    redactor: &mut Redactor,
) -> Result<(), Fault> {
    let is_uuid = |part: &&str| part.len() >= 8 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    redactor.place = table.name.split('_').take_while(|part| !is_uuid(part)).collect::<Vec<_>>().join("_");
    let name = quoted(&table.name);
    let columns = table.columns.iter().map(|column| quoted(column)).collect::<Vec<_>>().join(", ");
    let slots = vec!["?"; table.columns.len()].join(", ");
    let mut select =
        source.prepare(&format!("SELECT {columns} FROM {name} NOT INDEXED")).map_err(Fault::Source)?;
    let mut insert =
        copy.prepare(&format!("INSERT INTO {name} ({columns}) VALUES ({slots})")).map_err(Fault::Copy)?;
    let treatments: Vec<Treatment> =
        table.columns.iter().map(|column| Treatment::of(&table.name, column)).collect();
    let mut rows = select.query([]).map_err(Fault::Source)?;
    while let Some(row) = rows.next().map_err(Fault::Source)? {
        for (column, treatment) in treatments.iter().enumerate() {
            let original = row.get_ref(column).map_err(Fault::Source)?;
            let rewritten = original.as_bytes().ok().and_then(|text| treatment.rewrite(text, redactor));
            let value = match (original, &rewritten, treatment) {
                (ValueRef::Blob(_), Some(bytes), _) => ValueRef::Blob(bytes),
                (_, Some(text), _) => ValueRef::Text(text),
                (ValueRef::Integer(id), _, Treatment::NodeNumber) => {
                    ValueRef::Integer(redactor.key.number(&id.to_le_bytes()))
                }
                // An id above 2^63 is stored as a real number.
                (ValueRef::Real(id), _, Treatment::NodeNumber) => {
                    ValueRef::Integer(redactor.key.number(&id.to_le_bytes()))
                }
                _ => original,
            };
            insert.raw_bind_parameter(column + 1, value).map_err(Fault::Copy)?;
        }
        insert.raw_execute().map_err(Fault::Copy)?;
    }
    Ok(())
}
