//! Address-trace points: how long their payload is, and what it holds.

pub(crate) const PREFIX: &str = "addr_trace_";

/// EXEC low and high.
const EXEC_WORDS: u32 = 2;
/// Descriptor low and high, and the scalar offset.
const BUFFER_WORDS: u32 = 3;
const BUFFER_BASE_MASK: u64 = (1 << 48) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A 64-bit address a lane.
    Global,
    /// One word a lane.
    Local,
    Buffer,
    /// A buffer, then an index a lane.
    StructBuffer,
}

/// One memory instruction. The lists hold the active lanes only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub(crate) exec: u64,
    pub(crate) addresses: Vec<u64>,
    /// Struct buffers only. Their `addresses` lack index × stride, which is not traced.
    pub(crate) indices: Option<Vec<u32>>,
}

impl Shape {
    /// The shape of the point called `name`, if it is a known kind of address trace.
    pub(crate) fn of(name: &str) -> Option<Self> {
        Some(match name.strip_prefix(PREFIX)? {
            "load" | "store" | "atomic" => Self::Global,
            "lds_load" | "lds_store" | "lds_atomic" | "ds_permute" | "ds_bpermute" => Self::Local,
            "buffer_load" | "buffer_store" | "buffer_atomic" => Self::Buffer,
            "struct_buffer_load" | "struct_buffer_store" | "struct_buffer_atomic" => Self::StructBuffer,
            _ => return None,
        })
    }

    pub(crate) fn payload_count(self, lanes: u32) -> u32 {
        EXEC_WORDS
            + match self {
                Self::Global => 2 * lanes,
                Self::Local => lanes,
                Self::Buffer => BUFFER_WORDS + lanes,
                Self::StructBuffer => BUFFER_WORDS + 2 * lanes,
            }
    }

    /// `None` when the payload's length fits neither wave size.
    pub(crate) fn decode(self, payload: &[u32]) -> Option<Block> {
        let fits = |&lanes: &u32| self.payload_count(lanes) as usize == payload.len();
        let lanes = [32, 64].into_iter().find(fits)?;
        let (&[low, high], rest) = payload.split_first_chunk()?;
        let exec = join(low, high) & (u64::MAX >> (64 - lanes));
        let mut indices = None;
        let addresses = match self {
            Self::Global => active(exec, rest.as_chunks().0.iter().map(|&[low, high]| join(low, high))),
            Self::Local => active(exec, rest.iter().map(|&word| u64::from(word))),
            Self::Buffer | Self::StructBuffer => {
                let (&[low, high, scalar_offset], rest) = rest.split_first_chunk()?;
                let (offsets, lane_indices) = rest.split_at_checked(lanes as usize)?;
                if self == Self::StructBuffer {
                    indices = Some(active(exec, lane_indices.iter().copied()));
                }
                let base = (join(low, high) & BUFFER_BASE_MASK) + u64::from(scalar_offset);
                active(exec, offsets.iter().map(|&offset| base + u64::from(offset)))
            }
        };
        Some(Block { exec, addresses, indices })
    }
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn active<T>(exec: u64, lanes: impl Iterator<Item = T>) -> Vec<T> {
    (0..64).zip(lanes).filter(|(lane, _)| exec >> lane & 1 == 1).map(|(_, value)| value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn payload_counts_by_kind_and_wave_size() {
        for (kind, wave32, wave64) in [
            ("atomic", 66, 130),
            ("ds_bpermute", 34, 66),
            ("buffer_store", 37, 69),
            ("struct_buffer_load", 69, 133),
        ] {
            let shape = Shape::of(&format!("addr_trace_{kind}")).unwrap();
            assert_eq!((shape.payload_count(32), shape.payload_count(64)), (wave32, wave64));
        }
    }

    #[test]
    fn a_struct_buffer_block_masks_the_descriptor_and_keeps_active_lanes() {
        let mut payload = vec![0b101, u32::MAX, 0x1000, 0xABCD_0001, 0x20];
        payload.extend((0..32).map(|lane| lane * 4));
        payload.extend(100..132);
        let expected = Block {
            exec: 0b101,
            addresses: vec![0x1_0000_1020, 0x1_0000_1028],
            indices: Some(vec![100, 102]),
        };
        assert_eq!(Shape::StructBuffer.decode(&payload), Some(expected));
        assert_eq!(Shape::StructBuffer.decode(&payload[1..]), None);
    }
}
