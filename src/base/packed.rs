//! A list that is kept compressed, for results with a row for each dispatch or launch. Such rows
//! would take several times the memory of the records that they come from. Packed, they take a
//! fraction of it, since neighbours differ in only a few numbers.

use std::marker::PhantomData;

use bitcode::{DecodeOwned, Encode};
use serde::{Deserialize, Serialize};

/// Rows are compressed, and later unpacked, this many at a time.
const BLOCK_ROWS: usize = 512;
const FASTEST_LEVEL: i32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Packed<T> {
    blocks: Vec<Box<[u8]>>,
    #[serde(skip)]
    row: PhantomData<fn() -> T>,
}

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Self { blocks: Vec::new(), row: PhantomData }
    }
}

fn pack<T: Encode>(rows: &[T]) -> Box<[u8]> {
    zstd::bulk::compress(&bitcode::encode(rows), FASTEST_LEVEL).expect("it compresses into memory").into()
}

fn unpack<T: DecodeOwned>(block: &[u8]) -> Vec<T> {
    let bytes = zstd::decode_all(block).expect("`pack` compressed it");
    bitcode::decode(&bytes).expect("`pack` encoded it")
}

impl<T: Encode> Packed<T> {
    pub fn of(rows: &[T]) -> Self {
        Self { blocks: rows.chunks(BLOCK_ROWS).map(pack).collect(), row: PhantomData }
    }
}

impl<T: Encode> FromIterator<T> for Packed<T> {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        let (mut rows, mut packed) = (rows.into_iter().peekable(), Self::default());
        while rows.peek().is_some() {
            packed.blocks.push(pack(&Vec::from_iter(rows.by_ref().take(BLOCK_ROWS))));
        }
        packed
    }
}

impl<T: DecodeOwned> Packed<T> {
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn append(&mut self, later: Self) {
        self.blocks.extend(later.blocks);
    }

    /// Unpacks the rows anew each time.
    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.blocks.iter().flat_map(|block| unpack(block))
    }

    /// Frees each block once its rows are taken.
    pub fn into_rows(self) -> impl Iterator<Item = T> {
        self.blocks.into_iter().flat_map(|block| unpack(&block))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_whole_and_in_order() {
        let row = |number: usize| (format!("kernel {}", number % 7), (number as f64).ln().to_bits());
        for count in [0, 1, BLOCK_ROWS, 3 * BLOCK_ROWS + 1] {
            let mut packed = Packed::of(&Vec::from_iter((0..count / 2).map(row)));
            packed.append((count / 2..count).map(row).collect());
            let packed: Packed<(String, u64)> =
                serde_json::from_str(&serde_json::to_string(&packed).unwrap()).unwrap();
            assert_eq!(packed.is_empty(), count == 0);
            assert!(packed.iter().eq((0..count).map(row)));
            assert!(packed.into_rows().eq((0..count).map(row)));
        }
    }
}
