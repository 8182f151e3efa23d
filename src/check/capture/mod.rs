//! The checks that hold for any healthy capture.

pub(super) mod has_records;
