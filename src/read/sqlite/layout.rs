//! Finds the scanned columns in a record, from its header of serial types.

use super::pages::{Stop, damaged};
use super::row::{NULL, ROWID, Slot};

/// Where a scanned column is stored.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Absent,
    Rowid,
    Field { index: usize, has_default: bool },
}

/// The value at the start of `bytes`, and what follows it.
#[inline(always)]
pub(super) fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for (position, &byte) in bytes.iter().enumerate() {
        if position == 8 {
            return Some((value << 8 | u64::from(byte), &bytes[9..]));
        }
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some((value, &bytes[position + 1..]));
        }
    }
    None
}

fn field_size(serial_type: u32) -> usize {
    const FIXED: [u8; 12] = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0];
    FIXED.get(serial_type as usize).map_or_else(|| (serial_type as usize - 12) / 2, |size| usize::from(*size))
}

/// A header of up to 32 bytes, padded with zeros. Its first byte is its length.
type Header = [u64; 4];

#[inline(always)]
fn short_header(record: &[u8]) -> Option<Header> {
    const MASKS: [[u8; 32]; 33] = {
        let (mut masks, mut length) = ([[0; 32]; 33], 1);
        while length < 33 {
            masks[length] = masks[length - 1];
            masks[length][length - 1] = 0xff;
            length += 1;
        }
        masks
    };
    let bytes = record.first_chunk::<32>()?;
    let (words, mask) = (bytes.as_chunks().0, MASKS.get(usize::from(bytes[0]))?.as_chunks().0);
    Some(std::array::from_fn(|word| u64::from_le_bytes(words[word]) & u64::from_le_bytes(mask[word])))
}

#[derive(Clone, Copy, Default)]
struct Layout {
    header: Header,
    /// The record size that the header implies; 0 if this entry is unused.
    size: usize,
    /// The end of the last scanned column.
    reach: usize,
}

const REMEMBERED_BITS: u32 = 8;
/// The entry for headers that are too long to remember.
const SCRATCH: usize = 1 << REMEMBERED_BITS;

/// Parsing a header takes longer than reading the row, and a table has few distinct ones, so
/// their layouts are remembered.
pub(super) struct Layouts<'a> {
    places: &'a [Place],
    layouts: Vec<Layout>,
    /// One for each place, for each layout.
    slots: Vec<Slot>,
    current: usize,
    fields: Vec<Slot>,
}

impl<'a> Layouts<'a> {
    pub fn new(places: &'a [Place]) -> Self {
        let slots = vec![Slot::default(); (SCRATCH + 1) * places.len()];
        Self {
            places,
            layouts: vec![Layout::default(); SCRATCH + 1],
            slots,
            current: SCRATCH,
            fields: Vec::new(),
        }
    }

    /// Of the record that was last read.
    #[inline(always)]
    pub fn slots(&self) -> &[Slot] {
        &self.slots[self.current * self.places.len()..][..self.places.len()]
    }

    pub fn reach(&self) -> usize {
        self.layouts[self.current].reach
    }

    /// `record` holds at least the header of a record of `size` bytes.
    #[inline(always)]
    pub fn read(&mut self, record: &[u8], size: usize, page: u32) -> Result<(), Stop> {
        let Some(header @ [a, b, c, d]) = short_header(record) else {
            self.current = SCRATCH;
            return self.parse(Header::default(), record, size, page);
        };
        // Fibonacci hashing.
        let mixed = (a ^ b.rotate_left(3) ^ c.rotate_left(13) ^ d.rotate_left(23))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.current = (mixed >> (64 - REMEMBERED_BITS)) as usize;
        let known = &self.layouts[self.current];
        let differences = known.header.iter().zip(header).fold(0, |all, (known, word)| all | (known ^ word));
        if differences == 0 && known.size == size { Ok(()) } else { self.parse(header, record, size, page) }
    }

    #[inline(never)]
    fn parse(&mut self, header: Header, record: &[u8], size: usize, page: u32) -> Result<(), Stop> {
        self.find_fields(record, size)
            .ok_or_else(|| damaged(page, "has a row that does not match its header"))?;
        let mut reach = 0;
        for (slot, place) in self.slots[self.current * self.places.len()..].iter_mut().zip(self.places) {
            *slot = match *place {
                Place::Absent => Slot::default(),
                Place::Rowid => Slot { serial_type: ROWID, offset: 0 },
                Place::Field { index, has_default } => match self.fields.get(index) {
                    Some(field) => *field,
                    None if has_default => return Err(Stop::Unsupported),
                    None => Slot { serial_type: NULL, offset: 0 },
                },
            };
            reach = reach.max(slot.offset as usize + field_size(slot.serial_type));
        }
        self.layouts[self.current] = Layout { header, size, reach };
        Ok(())
    }

    fn find_fields(&mut self, record: &[u8], size: usize) -> Option<()> {
        let header = record.get(..varint(record)?.0 as usize)?;
        let (mut types, mut offset) = (varint(header)?.1, header.len());
        self.fields.clear();
        while !types.is_empty() {
            let serial_type;
            (serial_type, types) = varint(types)?;
            let serial_type = u32::try_from(serial_type).ok().filter(|code| !matches!(code, 10 | 11))?;
            self.fields.push(Slot { serial_type, offset: offset as u32 });
            offset += field_size(serial_type);
        }
        (offset == size).then_some(())
    }
}
