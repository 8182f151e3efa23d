//! A typed column whose missing, equal or close values cost little or no memory.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Name;

/// A value that a column can hold. One value of each type stands for "not recorded".
pub(crate) trait Cell: Copy {
    const NULL: Self;
    const KIND: ColumnKind;
    fn is_null(self) -> bool;
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
    fn erase(column: &Column<Self>) -> AnyColumn<'_>;
    fn erase_mut(column: &mut Column<Self>) -> AnyColumnMut<'_>;

    /// `None` for the null value.
    #[inline]
    fn known(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }
}

macro_rules! cells {
    ($($variant:ident($cell:ty) = $null:expr, $is_null:expr, $to_bits:expr, $from_bits:expr;)*) => {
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
            #[inline]
            fn to_bits(self) -> u64 { $to_bits(self) }
            #[inline]
            fn from_bits(bits: u64) -> Self { $from_bits(bits) }
            fn erase(column: &Column<Self>) -> AnyColumn<'_> { AnyColumn::$variant(column) }
            fn erase_mut(column: &mut Column<Self>) -> AnyColumnMut<'_> { AnyColumnMut::$variant(column) }
        })*
    };
}

cells! {
    Long(i64) = i64::MIN, |value| value == i64::MIN, |value| value as u64, |bits| bits as i64;
    Short(u32) = u32::MAX, |value| value == u32::MAX, u64::from, |bits| bits as u32;
    Real(f64) = f64::NAN, f64::is_nan, f64::to_bits, f64::from_bits;
    Text(Name) = Name::NONE, |value| value == Name::NONE, |name: Name| name.0.into(), |bits| Name(bits as u32);
}

const BLOCK_ROWS: usize = 256;
/// A difference is read as a whole word, whatever its width.
const WORD: usize = size_of::<u64>();

/// Some rows as their least value, and the difference of each from it in as few bytes as will do.
/// Neighbouring records differ little: times take 3 bytes, ids 1, and a column of one value none.
/// Stored plainly, a large capture would take three times the memory.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Block {
    least: u64,
    /// The bits of a word that belong to the difference.
    mask: u64,
    /// Where its differences start, in units of `BLOCK_ROWS` bytes.
    start: u32,
    width: u32,
}

/// The values of one column. Trailing nulls are not stored, so a column that was not asked
/// for, or that the format lacks, is empty. One that grows batch by batch is packed into blocks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Column<T> {
    blocks: Vec<Block>,
    /// Those of all blocks, and then a spare word.
    differences: Vec<u8>,
    /// The rows after the last block.
    plain: Vec<T>,
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> From<Vec<T>> for Column<T> {
    fn from(plain: Vec<T>) -> Self {
        Self { blocks: Vec::new(), differences: Vec::new(), plain }
    }
}

impl<T: Cell> Column<T> {
    /// The value in a row, or `T::NULL`.
    #[inline(always)]
    pub fn at(&self, row: usize) -> T {
        let Some(block) = self.blocks.get(row / BLOCK_ROWS) else {
            return self.plain.get(row - self.packed_rows()).copied().unwrap_or(T::NULL);
        };
        let start = block.start as usize * BLOCK_ROWS + row % BLOCK_ROWS * block.width as usize;
        let word = self.differences.get(start..start + WORD).and_then(|word| word.try_into().ok());
        T::from_bits(block.least + (word.map_or(0, u64::from_le_bytes) & block.mask))
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<T> {
        self.at(row).known()
    }

    #[inline(always)]
    fn packed_rows(&self) -> usize {
        self.blocks.len() * BLOCK_ROWS
    }

    /// The table may have more rows, all null in this column.
    pub fn stored_rows(&self) -> usize {
        self.packed_rows() + self.plain.len()
    }

    /// Those of the stored rows.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = T> + Clone {
        (0..self.stored_rows()).map(|row| self.at(row))
    }

    /// Each stretch of stored rows with one value.
    pub fn runs(&self) -> impl Iterator<Item = (T, Range<usize>)> + Clone {
        self.runs_of(self.stored_rows())
    }

    /// The same for all the rows of its table.
    pub fn runs_of(&self, rows: usize) -> impl Iterator<Item = (T, Range<usize>)> + Clone {
        let mut end = 0;
        std::iter::from_fn(move || {
            let (start, value) = ((end < rows).then_some(end)?, self.at(end));
            while end < rows && self.at(end).to_bits() == value.to_bits() {
                let is_uniform = self.blocks.get(end / BLOCK_ROWS).is_some_and(|block| block.width == 0);
                end += if is_uniform { BLOCK_ROWS - end % BLOCK_ROWS } else { 1 };
            }
            Some((value, start..end))
        })
    }

    pub fn to_vec(&self) -> Vec<T> {
        self.values().collect()
    }

    /// Whether any row has a value.
    pub fn is_recorded(&self) -> bool {
        self.runs().any(|(value, _)| !value.is_null())
    }

    /// Unpacks the column.
    #[inline(always)]
    pub fn stored_mut(&mut self) -> &mut Vec<T> {
        if !self.blocks.is_empty() {
            self.unpack();
        }
        &mut self.plain
    }

    #[cold]
    fn unpack(&mut self) {
        *self = self.to_vec().into();
    }

    #[inline]
    pub fn set(&mut self, row: usize, value: T) {
        match self.stored_mut().get_mut(row) {
            Some(cell) => *cell = value,
            None => self.set_last(row, value),
        }
    }

    /// [`Self::set`] for a table's new last row. A constant null compiles to nothing.
    #[inline(always)]
    pub(super) fn set_last(&mut self, row: usize, value: T) {
        if value.is_null() {
            return;
        }
        // The table has at least the stored rows, so if the plain ones are as many, none is packed.
        if row != self.plain.len() {
            self.fill_up_to(row);
        }
        self.plain.push(value);
    }

    #[cold]
    fn fill_up_to(&mut self, row: usize) {
        self.plain.resize(row - self.packed_rows(), T::NULL);
    }

    /// Puts another column's values after the first `rows` rows.
    pub(super) fn append_at(&mut self, rows: usize, other: &Self) {
        if other.stored_rows() == 0 {
            return;
        }
        self.fill_up_to(rows);
        if other.blocks.is_empty() { self.extend(&other.plain) } else { self.extend(&other.to_vec()) }
    }

    fn extend(&mut self, more: &[T]) {
        let lacking = self.plain.len().next_multiple_of(BLOCK_ROWS) - self.plain.len();
        let Some((filling, more)) = more.split_at_checked(lacking) else { return self.plain.extend(more) };
        let mut plain = std::mem::take(&mut self.plain);
        plain.extend(filling);
        let (whole_blocks, rest) = more.as_chunks();
        for values in plain.as_chunks().0.iter().chain(whole_blocks) {
            self.pack(values);
        }
        self.plain = rest.to_vec();
    }

    fn pack(&mut self, values: &[T; BLOCK_ROWS]) {
        let (bits, first) = (values.iter().map(|value| value.to_bits()), values[0].to_bits());
        // Most blocks are uniform, which this finds several times faster than the extremes do.
        if bits.clone().fold(0, |differing, value| differing | value ^ first) == 0 {
            return self.blocks.push(Block { least: first, mask: 0, start: 0, width: 0 });
        }
        let (least, most) =
            bits.clone().fold((first, first), |(least, most), value| (least.min(value), most.max(value)));
        let width = (most - least).ilog2() as usize / 8 + 1;
        let start = self.differences.len().saturating_sub(WORD);
        self.differences.resize(start + BLOCK_ROWS * width + WORD, 0);
        let differences = &mut self.differences[start..];
        for (row, value) in bits.enumerate() {
            // The next row overwrites the bytes that this one does not need.
            differences[row * width..][..WORD].copy_from_slice(&(value - least).to_le_bytes());
        }
        let mask = u64::MAX >> (8 * (WORD - width));
        self.blocks.push(Block { least, mask, start: (start / BLOCK_ROWS) as u32, width: width as u32 });
    }

    pub(super) fn clear(&mut self) {
        self.blocks.clear();
        self.differences.clear();
        self.plain.clear();
    }
}

impl Column<i64> {
    /// The stored rows whose value is below a limit, as a null is. Only the blocks that may have one
    /// are looked into.
    pub fn rows_below(&self, limit: i64) -> impl Iterator<Item = usize> {
        // Blocks order values by their bits, in which a negative one is above all others.
        let may_have = move |block: &Block| {
            let most = block.least.saturating_add(block.mask);
            block.least.cast_signed() < limit || most.cast_signed() < 0
        };
        let blocks =
            self.blocks.iter().zip((0..).step_by(BLOCK_ROWS)).filter(move |(block, _)| may_have(block));
        let rows = blocks.flat_map(|(_, first)| first..first + BLOCK_ROWS);
        rows.chain(self.packed_rows()..self.stored_rows()).filter(move |row| self.at(*row) < limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_column_agrees_with_a_plain_list() {
        const STARTS: [i64; 6] = [0, -70, 1 << 32, 1_700_000_000_000_000_000, i64::MAX - 9, i64::MIN];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let (mut column, mut list) = (Column::default(), Vec::new());
            for _ in 0..6 {
                // At the edge of a width, or just past it.
                let spread = (1_i64 << (8 * random.u32(..8))) - random.i64(0..=1);
                let start = STARTS[random.usize(..STARTS.len())];
                let values = (0..random.usize(..600)).map(|_| start.wrapping_add(spread * random.i64(0..=1)));
                let batch = Vec::from_iter(values);
                list.resize(list.len() + [0, 0, 1, 300][random.usize(..4)], i64::NULL);
                column.append_at(list.len(), &batch.clone().into());
                list.extend(batch);
                if random.bool() {
                    column.set_last(list.len(), 5);
                    list.push(5);
                }
            }
            assert!((0..6000).all(|row| column.at(row) == list.get(row).copied().unwrap_or(i64::NULL)));
            for limit in STARTS {
                assert!(
                    column.rows_below(limit).eq((0..column.stored_rows()).filter(|row| list[*row] < limit))
                );
            }
            assert!(column.runs().zip(column.runs().skip(1)).all(|(run, next)| run.0 != next.0));
            let from_runs = column.runs().flat_map(|(value, rows)| rows.map(move |_| value));
            assert!(from_runs.eq(list.iter().copied().take(column.stored_rows())));
        }
    }
}
