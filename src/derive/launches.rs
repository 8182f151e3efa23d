//! Finds the call that launched a dispatch or copy.

use rustc_hash::FxHashMap;

use crate::base::ordering::sort_nearly_sorted;
use crate::trace::{Calls, Cell, IdMap, Interval, Name, Want};

/// For each thread, the rows of its calls that no other call encloses, in order.
pub(crate) type Timelines = FxHashMap<u32, Vec<u32>>;

/// The outermost calls among those of some domains. `enclosed` is told each call's row and that
/// of the outermost call around it, which may be itself.
pub(crate) fn outermost_calls(
    calls: &Calls,
    in_domain: impl Fn(Name) -> bool,
    mut enclosed: impl FnMut(u32, u32),
) -> Timelines {
    let mut timelines = Timelines::default();
    for (thread_id, rows) in calls.thread_id.runs_of(calls.len()) {
        let timeline = timelines.entry(thread_id).or_default();
        timeline.reserve(rows.len());
        for row in rows {
            if in_domain(calls.domain.at(row)) && calls.interval(row).is_some() {
                timeline.push(row as u32);
            }
        }
    }
    timelines.retain(|_, rows| !rows.is_empty());
    for rows in timelines.values_mut() {
        // Of two calls with the same times, the HIP one is outside.
        sort_nearly_sorted(rows, |row| {
            (
                calls.start_ns.at(*row as usize),
                -calls.end_ns.at(*row as usize),
                calls.domain.at(*row as usize),
            )
        });
        let (mut outer, mut outer_end) = (0, i64::MIN);
        rows.retain(|&row| {
            let end = calls.end_ns.at(row as usize);
            if end > outer_end {
                (outer, outer_end) = (row, end);
            }
            enclosed(row, outer);
            outer == row
        });
    }
    timelines
}

pub(crate) fn is_runtime(domain: Name) -> bool {
    domain == Name::HIP || domain == Name::HSA || domain == Name::CUDA
}

/// Links correlation ids to calls, within one process.
pub(crate) struct Launches {
    carriers: IdMap<u32>,
    outermost: Vec<u32>,
    /// The outermost HIP and HSA calls.
    pub timelines: Timelines,
}

impl Launches {
    pub fn want() -> Want {
        Calls::domain | Calls::thread_id | Calls::correlation_id | Calls::times()
    }

    pub(super) fn new(calls: &Calls) -> Self {
        let mut carriers = IdMap::with_capacity(calls.len());
        for (row, id) in calls.correlation_id.values().enumerate() {
            if id != 0 && !id.is_null() {
                carriers.insert(id, row as u32);
            }
        }
        let mut outermost = vec![u32::NULL; calls.len()];
        let timelines = outermost_calls(calls, is_runtime, |row, outer| outermost[row as usize] = outer);
        Self { carriers, outermost, timelines }
    }

    /// The row of the call that carries a correlation id.
    #[inline]
    pub fn carrier(&self, correlation_id: i64) -> Option<usize> {
        self.carriers.get(correlation_id).map(|row| row as usize)
    }

    /// The row of the launching call: the outermost HIP or HSA call around the carrier. When both
    /// APIs are traced, the carrier is an HSA call nested in the HIP launch.
    #[inline]
    pub fn launcher(&self, correlation_id: i64) -> Option<usize> {
        self.outermost[self.carrier(correlation_id)?].known().map(|row| row as usize)
    }

    /// The row of the outermost HIP or HSA call around a call. Any other call is its own.
    #[inline]
    pub fn outermost(&self, row: usize) -> usize {
        self.outermost[row].known().map_or(row, |outer| outer as usize)
    }

    /// The launching call's thread and time.
    #[inline]
    pub fn launch(&self, calls: &Calls, correlation_id: i64) -> Option<(u32, Interval)> {
        let row = self.launcher(correlation_id)?;
        Some((calls.thread_id.at(row), calls.interval(row)?))
    }
}
