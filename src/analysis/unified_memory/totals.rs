//! The counts of a whole process or capture.

use serde::{Deserialize, Serialize};

use super::{bytes, duration, grow, rows};
use crate::trace::{Name, UmEvents};

/// Failed migrations are counted apart, and in no other total.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub events: u64,
    pub page_faults: u64,
    pub migrations: u64,
    pub migrated_bytes: i64,
    /// Migrations whose size was not recorded, which add nothing to the bytes.
    pub unsized_migrations: u64,
    /// The sum of the migrations' durations, even where they overlap.
    pub migration_ns: i64,
    pub dropped_events: u64,
    pub failed_migrations: u64,
    pub failed_bytes: i64,
    pub evictions: u64,
    pub unmaps: u64,
}

impl Totals {
    pub fn of(events: &UmEvents) -> Self {
        let mut totals = Self { events: events.len() as u64, ..Self::default() };
        for event in rows(events) {
            match event.kind {
                Name::FAULT => totals.page_faults += 1,
                Name::MIGRATION if event.has_failed() => {
                    totals.failed_migrations += 1;
                    grow(&mut totals.failed_bytes, bytes(&event));
                }
                Name::MIGRATION => {
                    totals.migrations += 1;
                    totals.unsized_migrations += u64::from(bytes(&event) == 0);
                    grow(&mut totals.migrated_bytes, bytes(&event));
                    grow(&mut totals.migration_ns, duration(&event));
                }
                Name::EVICTION => totals.evictions += 1,
                Name::UNMAP => totals.unmaps += 1,
                Name::DROPPED => {
                    // A record without its count still says that something was lost.
                    let count = u64::try_from(event.dropped_events).unwrap_or(1);
                    totals.dropped_events = totals.dropped_events.saturating_add(count);
                }
                _ => {}
            }
        }
        totals
    }

    pub fn merge(&mut self, other: &Self) {
        self.events += other.events;
        self.page_faults += other.page_faults;
        self.migrations += other.migrations;
        self.unsized_migrations += other.unsized_migrations;
        grow(&mut self.migrated_bytes, other.migrated_bytes);
        grow(&mut self.migration_ns, other.migration_ns);
        self.dropped_events = self.dropped_events.saturating_add(other.dropped_events);
        self.failed_migrations += other.failed_migrations;
        grow(&mut self.failed_bytes, other.failed_bytes);
        self.evictions += other.evictions;
        self.unmaps += other.unmaps;
    }
}

/// The sizes and times of some migrations. All are 0 when there are none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sizes {
    pub count: u64,
    /// Those whose size is known. The sizes are of these alone.
    pub sized: u64,
    pub total: i64,
    pub min: i64,
    pub max: i64,
    pub ns: i64,
    /// The bytes and time of those that have both.
    timed: (i64, i64),
}

impl Sizes {
    pub fn add(&mut self, bytes: i64, ns: i64) {
        self.count += 1;
        grow(&mut self.ns, ns);
        // No migration moves nothing, so 0 is a size that was not recorded.
        if bytes == 0 {
            return;
        }
        self.min = if self.sized == 0 { bytes } else { self.min.min(bytes) };
        self.max = self.max.max(bytes);
        self.sized += 1;
        grow(&mut self.total, bytes);
        if ns > 0 {
            grow(&mut self.timed.0, bytes);
            grow(&mut self.timed.1, ns);
        }
    }

    pub fn if_sized<T>(&self, figure: T) -> Option<T> {
        (self.sized > 0).then_some(figure)
    }

    pub fn bytes_per_second(&self) -> Option<f64> {
        let (bytes, ns) = self.timed;
        (ns > 0).then(|| bytes as f64 * 1e9 / ns as f64)
    }
}
