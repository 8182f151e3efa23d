//! Rows in SQLite's record encoding: a header of serial types, then the values.

use rusqlite::types::ValueRef;

#[inline]
pub(super) fn put_varint(out: &mut Vec<u8>, value: u64) {
    if value < 0x80 {
        return out.push(value as u8);
    }
    // The ninth byte, if there is one, gives all its eight bits.
    let (leading, last, count) = match value >> 56 {
        0 => (value >> 7, value as u8 & 0x7f, value.ilog2() / 7),
        _ => (value >> 8, value as u8, 8),
    };
    out.extend((0..count).rev().map(|group| (leading >> (7 * group)) as u8 | 0x80));
    out.push(last);
}

#[derive(Default)]
pub(super) struct Records {
    bytes: Vec<u8>,
    /// Each row's id, and where its record ends.
    rows: Vec<(i64, usize)>,
    /// Of the row that is being added.
    types: Vec<u8>,
    values: Vec<u8>,
}

impl Records {
    #[inline]
    pub fn add_value(&mut self, value: ValueRef) {
        let serial_type = match value {
            ValueRef::Null => 0,
            ValueRef::Integer(constant @ 0..=1) => 8 + constant as u64,
            ValueRef::Integer(number) => {
                // By the bytes that the number and its sign need: the serial type, and its width.
                const FORMS: [(u64, usize); 8] =
                    [(1, 1), (2, 2), (3, 3), (4, 4), (5, 6), (5, 6), (6, 8), (6, 8)];
                let (serial_type, width) =
                    FORMS[(64 - (number ^ (number >> 63)).leading_zeros() as usize) / 8];
                let end = self.values.len() + width;
                self.values.extend_from_slice(&(number << (64 - 8 * width)).to_be_bytes());
                self.values.truncate(end);
                serial_type
            }
            ValueRef::Real(number) => {
                self.values.extend_from_slice(&number.to_be_bytes());
                7
            }
            ValueRef::Blob(bytes) | ValueRef::Text(bytes) => {
                self.values.extend_from_slice(bytes);
                12 + 2 * bytes.len() as u64 + u64::from(matches!(value, ValueRef::Text(_)))
            }
        };
        put_varint(&mut self.types, serial_type);
    }

    pub fn end_row(&mut self, rowid: i64) {
        // The header's length counts itself. No table has columns enough for a fourth byte.
        let own_bytes = match self.types.len() {
            ..127 => 1,
            127..16382 => 2,
            _ => 3,
        };
        put_varint(&mut self.bytes, (self.types.len() + own_bytes) as u64);
        self.bytes.append(&mut self.types);
        self.bytes.append(&mut self.values);
        self.rows.push((rowid, self.bytes.len()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (i64, &[u8])> {
        self.rows
            .iter()
            .scan(0, |start, &(rowid, end)| Some((rowid, &self.bytes[std::mem::replace(start, end)..end])))
    }
}
