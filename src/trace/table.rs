//! What all tables share, and the macro that declares them.

use super::column::{AnyColumn, AnyColumnMut, ColumnKind};
use super::tables::TABLE_COUNT;

/// The tables and columns that a command needs: `Dispatches::name | Calls::ALL`.
/// Readers may skip the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Want([u32; TABLE_COUNT]);

impl Want {
    /// Only the process and its agents.
    pub const NOTHING: Self = Self([0; TABLE_COUNT]);
    pub const EVERYTHING: Self = Self([u32::MAX; TABLE_COUNT]);

    pub(super) const fn columns(table: usize, mask: u32) -> Self {
        let mut want = Self::NOTHING;
        want.0[table] = mask;
        want
    }

    /// Every column of the table at a position of `Tables::SCHEMAS`.
    pub const fn table(table: usize) -> Self {
        Self::columns(table, u32::MAX)
    }

    /// The positions of the tables of which any column is wanted.
    pub fn tables(self) -> impl Iterator<Item = usize> {
        (0..TABLE_COUNT).filter(move |table| self.0[*table] != 0)
    }

    pub(super) fn mask(self, table: usize) -> u32 {
        self.0[table]
    }

    /// Whether any of these columns is wanted.
    pub fn any(self, columns: Self) -> bool {
        self.0.iter().zip(columns.0).any(|(wanted, asked)| wanted & asked != 0)
    }

    pub fn without(self, columns: Self) -> Self {
        Self(std::array::from_fn(|table| self.0[table] & !columns.0[table]))
    }

    /// These columns if the condition holds.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NOTHING }
    }
}

impl std::ops::BitOr for Want {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|table| self.0[table] | other.0[table]))
    }
}

impl std::ops::BitOrAssign for Want {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

pub(crate) struct TableSchema {
    pub name: &'static str,
    pub about: &'static str,
    pub columns: &'static [ColumnSchema],
}

pub(crate) struct ColumnSchema {
    pub name: &'static str,
    pub about: &'static str,
    pub kind: ColumnKind,
    pub want: Want,
}

/// A table of any kind, for SQL, exports and the cache. Columns are in schema order.
pub(crate) trait AnyTable {
    fn row_count(&self) -> usize;
    /// For code that fills whole columns instead of pushing rows.
    fn set_row_count(&mut self, rows: usize);
    fn columns(&self) -> Vec<AnyColumn<'_>>;
    fn columns_mut(&mut self) -> Vec<AnyColumnMut<'_>>;
}

/// Declares each table as a struct of columns, a struct for one row, and a [`Want`] constant for
/// each column. The doc comments are what `query --schema` prints.
macro_rules! tables {
    ($(
        $(#[doc = $about:literal])*
        $field:ident: $Table:ident of $Row:ident as $sql:literal {
            $($(#[doc = $column_about:literal])* $column:ident: $cell:ty,)*
        }
    )*) => {
        enum Position { $($Table),* }
        pub(super) const TABLE_COUNT: usize = [$($sql),*].len();

        /// The records of one process.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(crate) struct Tables { $(pub $field: $Table),* }

        impl Tables {
            pub const SCHEMAS: [&TableSchema; TABLE_COUNT] = [$(&$Table::SCHEMA),*];

            pub fn new(want: Want) -> Self {
                Self { $($field: $Table::new(want)),* }
            }

            pub fn all(&self) -> [&dyn AnyTable; TABLE_COUNT] {
                [$(&self.$field),*]
            }

            pub fn all_mut(&mut self) -> [&mut dyn AnyTable; TABLE_COUNT] {
                [$(&mut self.$field),*]
            }

            pub fn clear(&mut self) {
                $(self.$field.clear();)*
            }

            /// Adds the rows of tables that use the same dictionary.
            pub fn append(&mut self, other: &Self) {
                $(self.$field.append(&other.$field);)*
            }
        }

        $(
            $(#[doc = $about])*
            #[derive(Clone, Debug, Serialize, Deserialize)]
            pub(crate) struct $Table {
                rows: usize,
                wanted: u32,
                $($(#[doc = $column_about])* pub $column: Column<$cell>,)*
            }

            /// One row. Its default is null throughout.
            #[derive(Clone, Copy, Debug)]
            pub(crate) struct $Row { $(pub $column: $cell),* }

            impl Default for $Row {
                #[inline]
                fn default() -> Self {
                    Self { $($column: Cell::NULL),* }
                }
            }

            // Every table gets the same methods, whether or not it needs them all.
            #[allow(non_upper_case_globals, non_camel_case_types, dead_code)]
            const _: () = {
                enum Bit { $($column),* }

                impl $Table {
                    pub const ALL: Want = Want::columns(Position::$Table as usize, u32::MAX);
                    $(pub const $column: Want = Want::columns(Position::$Table as usize, 1 << Bit::$column as u32);)*

                    pub const SCHEMA: TableSchema = TableSchema {
                        name: $sql,
                        about: concat!($($about),*).trim_ascii(),
                        columns: &[$(ColumnSchema {
                            name: stringify!($column),
                            about: concat!($($column_about),*).trim_ascii(),
                            kind: <$cell>::KIND,
                            want: Self::$column,
                        }),*],
                    };

                    pub fn new(want: Want) -> Self {
                        Self { rows: 0, wanted: want.mask(Position::$Table as usize), $($column: Column::default()),* }
                    }

                    #[inline]
                    pub fn len(&self) -> usize {
                        self.rows
                    }

                    pub fn is_empty(&self) -> bool {
                        self.rows == 0
                    }

                    /// Adds a row, keeping the wanted columns. An unwanted table stays empty.
                    #[inline(always)]
                    pub fn push(&mut self, row: $Row) {
                        let (wanted, last) = (self.wanted, self.rows);
                        $(if wanted & (1 << Bit::$column as u32) != 0 {
                            self.$column.set_last(last, row.$column);
                        })*
                        self.rows = last + usize::from(wanted != 0);
                    }

                    #[inline]
                    pub fn row(&self, row: usize) -> $Row {
                        $Row { $($column: self.$column.at(row)),* }
                    }

                    pub fn append(&mut self, other: &Self) {
                        $(self.$column.append_at(self.rows, &other.$column);)*
                        self.rows += other.rows;
                    }

                    pub fn clear(&mut self) {
                        $(self.$column.clear();)*
                        self.rows = 0;
                    }
                }
            };

            impl AnyTable for $Table {
                fn row_count(&self) -> usize {
                    self.rows
                }

                fn set_row_count(&mut self, rows: usize) {
                    self.rows = rows;
                }

                fn columns(&self) -> Vec<AnyColumn<'_>> {
                    vec![$(Cell::erase(&self.$column)),*]
                }

                fn columns_mut(&mut self) -> Vec<AnyColumnMut<'_>> {
                    vec![$(Cell::erase_mut(&mut self.$column)),*]
                }
            }
        )*
    };
}
pub(super) use tables;
