//! A typed column whose missing values cost no memory.

use serde::{Deserialize, Serialize};

use super::Name;

/// A value that a column can hold. One value of each type stands for "not recorded".
pub(crate) trait Cell: Copy {
    const NULL: Self;
    const KIND: ColumnKind;
    fn is_null(self) -> bool;
    fn erase(column: &Column<Self>) -> AnyColumn<'_>;
    fn erase_mut(column: &mut Column<Self>) -> AnyColumnMut<'_>;

    /// `None` for the null value.
    #[inline]
    fn known(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }
}

macro_rules! cells {
    ($($variant:ident($cell:ty) = $null:expr, $is_null:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum ColumnKind { $($variant),* }

        /// A column of any type, for code that treats all tables alike.
        #[derive(Clone, Copy)]
        pub(crate) enum AnyColumn<'a> { $($variant(&'a Column<$cell>)),* }

        pub(crate) enum AnyColumnMut<'a> { $($variant(&'a mut Column<$cell>)),* }

        $(impl Cell for $cell {
            const NULL: Self = $null;
            const KIND: ColumnKind = ColumnKind::$variant;
            #[inline]
            fn is_null(self) -> bool { $is_null(self) }
            fn erase(column: &Column<Self>) -> AnyColumn<'_> { AnyColumn::$variant(column) }
            fn erase_mut(column: &mut Column<Self>) -> AnyColumnMut<'_> { AnyColumnMut::$variant(column) }
        })*
    };
}

cells! {
    Long(i64) = i64::MIN, |value| value == i64::MIN;
    Short(u32) = u32::MAX, |value| value == u32::MAX;
    Real(f64) = f64::NAN, f64::is_nan;
    Text(Name) = Name::NONE, |value| value == Name::NONE;
}

/// The values of one column. Trailing nulls are not stored, so a column that was not asked
/// for, or that the format lacks, is empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Column<T>(Vec<T>);

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> From<Vec<T>> for Column<T> {
    fn from(values: Vec<T>) -> Self {
        Self(values)
    }
}

impl<T: Cell> Column<T> {
    /// The value in a row, or `T::NULL`.
    #[inline]
    pub fn at(&self, row: usize) -> T {
        self.0.get(row).copied().unwrap_or(T::NULL)
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<T> {
        self.at(row).known()
    }

    #[inline]
    pub fn set(&mut self, row: usize, value: T) {
        if row == self.0.len() && !value.is_null() {
            self.0.push(value);
        } else if let Some(cell) = self.0.get_mut(row) {
            *cell = value;
        } else if !value.is_null() {
            self.set_beyond(row, value);
        }
    }

    /// [`Self::set`] for a table's new last row. A constant null compiles to nothing.
    #[inline(always)]
    pub(super) fn set_last(&mut self, row: usize, value: T) {
        match value.is_null() {
            true => {}
            false if row == self.0.len() => self.0.push(value),
            false => self.set_beyond(row, value),
        }
    }

    #[cold]
    fn set_beyond(&mut self, row: usize, value: T) {
        self.0.resize(row, T::NULL);
        self.0.push(value);
    }

    /// Whether any row has a value.
    pub fn is_recorded(&self) -> bool {
        self.0.iter().any(|value| !value.is_null())
    }

    /// The stored values. The table may have more rows, all null in this column.
    pub fn stored(&self) -> &[T] {
        &self.0
    }

    pub fn stored_mut(&mut self) -> &mut [T] {
        &mut self.0
    }

    pub(super) fn append_at(&mut self, row: usize, other: &Self) {
        if !other.0.is_empty() {
            self.0.resize(row, T::NULL);
            self.0.extend_from_slice(&other.0);
        }
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}
