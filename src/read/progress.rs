//! How far reading has come, for a progress bar to look at.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static TOTAL: AtomicU64 = AtomicU64::new(0);
static READ: AtomicU64 = AtomicU64::new(0);
static FINISHED: AtomicU64 = AtomicU64::new(0);

pub(super) fn begin(total_bytes: u64) {
    READ.store(0, Relaxed);
    FINISHED.store(0, Relaxed);
    TOTAL.store(total_bytes, Relaxed);
}

pub(super) fn advance(bytes: usize) {
    READ.fetch_add(bytes as u64, Relaxed);
}

/// A source is done, including the bytes that it did not need.
pub(super) fn finish_source(bytes: u64) {
    FINISHED.fetch_add(bytes, Relaxed);
}

/// Bytes done and in all, while something is being read.
pub(crate) fn current() -> Option<(u64, u64)> {
    let total = TOTAL.load(Relaxed);
    (total > 0).then(|| (READ.load(Relaxed).max(FINISHED.load(Relaxed)).min(total), total))
}
