//! gfx12 clock packing: the top bits of a marker word sample the shader clock.

use super::funcmap::ID_BITS;

/// Shader-clock bits `shift..shift + bits` are stored in the top `bits` bits of the word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClockLayout {
    bits: u32,
    shift: u32,
}

impl ClockLayout {
    pub(crate) fn new(bits: u32, shift: u32) -> Result<Self, String> {
        if !(1..ID_BITS).contains(&bits) {
            Err(format!("{bits} clock bits leave no room for an id; the most is 29"))
        } else if shift > 32 - bits {
            Err(format!("{bits} bits from bit {shift} reach past the 32-bit clock"))
        } else {
            Ok(Self { bits, shift })
        }
    }

    pub(crate) fn bits(self) -> u32 {
        self.bits
    }

    pub(crate) fn shift(self) -> u32 {
        self.shift
    }

    pub(crate) fn largest_id(self) -> u32 {
        (1 << (ID_BITS - self.bits)) - 1
    }

    pub(crate) fn sample(self, word: u32) -> u32 {
        word >> (32 - self.bits)
    }

    /// How much later than the least delayed one each `(record time, sample)` of one SIMD was
    /// recorded, beyond the resolution of a sample. The two clocks share a rate but not a phase.
    pub(crate) fn delays(self, markers: &[(i64, u32)]) -> Vec<i64> {
        let window = 1_i64 << (self.bits + self.shift);
        let phase = |&(time, sample): &(i64, u32)| time - (i64::from(sample) << self.shift);
        let origin = markers.first().map_or(0, phase);
        let relative = |marker| (phase(marker) - origin + window / 2).rem_euclid(window) - window / 2;
        let least = markers.iter().map(relative).min().unwrap_or(0);
        let resolution = (1_i64 << self.shift) - 1;
        markers.iter().map(|marker| (relative(marker) - least - resolution).max(0)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_at_the_limits() {
        for (bits, shift, valid) in [
            (29, 3, true),
            (29, 4, false),
            (30, 0, false),
            (1, 31, true),
            (1, 32, false),
            (1, u32::MAX, false),
        ] {
            assert_eq!(ClockLayout::new(bits, shift).is_ok(), valid, "{bits} {shift}");
        }
    }

    #[test]
    fn delays_are_measured_across_a_wrap_of_the_sample() {
        // Issued at 0xFFE0, 0x10010 and 0x10020, and recorded 600, 500 and 510 cycles later.
        let markers = [(0xFFE0 + 600, 0xFFE), (0x10010 + 500, 0x001), (0x10020 + 510, 0x002)];
        assert_eq!(ClockLayout::new(12, 4).unwrap().delays(&markers), [100 - 15, 0, 0]);
    }
}
