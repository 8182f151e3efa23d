//! What `gaps` reports.

use std::sync::Arc;

use bitcode::{Decode, Encode};
use serde::{Deserialize, Serialize, Serializer};

use super::FrameTime;
use crate::base::packed::Packed;
use crate::derive::collectives::SharedQueue;
use crate::derive::gaps::{Causes, Grouping, HostTime};
use crate::trace::Profiler;

#[derive(Debug, Serialize)]
pub(crate) struct Gaps {
    pub by: Grouping,
    pub kernels_only: bool,
    /// Whether the quantiles come from a sketch.
    pub approximate: bool,
    /// Sums over all rows.
    pub total: Idleness,
    pub gpus: Rows,
    /// How many rows there are, with those that a result for people leaves out of `gpus`.
    #[serde(skip)]
    pub row_count: usize,
    /// The operations that follow another in their row.
    #[serde(skip)]
    pub neighbours: u64,
    /// Those that happen more than once, by total idle time.
    pub transitions: Vec<Transition>,
    /// How many there are, before the list is cut.
    pub transition_count: usize,
    /// Where Python was during the `host` share, by idle time. Empty without recorded stacks.
    pub python_frames: Vec<FrameTime>,
    /// How many there are, before the list is cut.
    pub python_frame_count: usize,
    #[serde(skip)]
    pub profiler: Profiler,
    /// Whether any process has HIP or HSA calls.
    pub has_api_trace: bool,
    /// The part of the total waiting that fell in the first collective.
    pub startup_wait_ns: Option<i64>,
    pub shared_queues: Vec<SharedQueue>,
    #[serde(skip)]
    pub is_filtered: bool,
    #[serde(skip)]
    pub processes: usize,
}

#[derive(Debug)]
pub(crate) struct Rows {
    /// All rows, or those that a table for people shows.
    pub unpacked: Vec<GpuGaps>,
    /// All rows, if they are launches and are for a program.
    pub(super) launches: Packed<GpuGaps>,
}

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.launches.is_empty() {
            to.collect_seq(&self.unpacked)
        } else {
            to.collect_seq(self.launches.iter())
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Encode, Decode)]
pub(crate) struct Idleness {
    pub span_ns: i64,
    pub busy_ns: i64,
    pub idle_ns: i64,
    /// The part of the span that belongs to work which a filter left out, or was not recorded.
    pub excluded_ns: i64,
    /// The part of that in which the profiler was paused.
    pub paused_ns: i64,
    /// The operations that start within a nanosecond of the end of the one before.
    pub touching_operations: u64,
    /// Idle ÷ (busy + idle).
    pub idle_share: f64,
    pub gap_count: u64,
    pub longest_gap_ns: i64,
    pub causes_ns: Causes,
    pub host_ns: HostTime,
    pub communication_kernels: u64,
    /// Null when no communication kernel was recognised.
    pub communication_ns: Option<i64>,
    pub exposed_communication_ns: Option<i64>,
    /// The kernel time of the collectives that were matched across ranks, in two parts. Null if there
    /// is none.
    pub transfer_ns: Option<i64>,
    pub wait_ns: Option<i64>,
    /// Only the buckets that have gaps.
    pub histogram: Vec<Bucket>,
}

impl Idleness {
    pub(super) fn add(&mut self, other: &Self) {
        let add = |total: &mut i64, more: i64| *total = total.saturating_add(more);
        add(&mut self.span_ns, other.span_ns);
        add(&mut self.busy_ns, other.busy_ns);
        add(&mut self.idle_ns, other.idle_ns);
        add(&mut self.excluded_ns, other.excluded_ns);
        add(&mut self.paused_ns, other.paused_ns);
        self.touching_operations += other.touching_operations;
        self.idle_share = crate::base::units::Share::of(self.idle_ns, self.span_ns - self.excluded_ns).0;
        self.gap_count += other.gap_count;
        self.longest_gap_ns = self.longest_gap_ns.max(other.longest_gap_ns);
        self.causes_ns += other.causes_ns;
        self.host_ns += other.host_ns;
        self.communication_kernels += other.communication_kernels;
        if let (Some(all), Some(exposed)) = (other.communication_ns, other.exposed_communication_ns) {
            add(self.communication_ns.get_or_insert(0), all);
            add(self.exposed_communication_ns.get_or_insert(0), exposed);
        }
        for bucket in &other.histogram {
            match self.histogram.binary_search_by_key(&bucket.from_ns, |known| known.from_ns) {
                Ok(position) => {
                    self.histogram[position].gaps += bucket.gaps;
                    add(&mut self.histogram[position].idle_ns, bucket.idle_ns);
                }
                Err(position) => self.histogram.insert(position, *bucket),
            }
        }
    }
}

/// The gaps from `from_ns` up to, but not including, `to_ns`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Encode, Decode)]
pub(crate) struct Bucket {
    pub from_ns: i64,
    pub to_ns: Option<i64>,
    pub gaps: u64,
    pub idle_ns: i64,
}

/// One process on one GPU, or whatever the grouping makes a row.
#[derive(Debug, Serialize, Deserialize, Encode, Decode)]
pub(crate) struct GpuGaps {
    /// Null for a device that several processes share.
    pub process_id: Option<u32>,
    pub rank: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<u32>,
    /// With `--by device`: the ranks that used it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<u32>,
    pub hostname: Option<String>,
    pub agent_id: Option<u32>,
    pub gpu: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue_id: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream_id: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<i64>,
    pub dispatches: u64,
    pub copies: u64,
    pub start_ns: i64,
    pub end_ns: i64,
    #[serde(flatten)]
    pub idleness: Idleness,
    pub p50_gap_ns: i64,
    pub p90_gap_ns: i64,
    pub p99_gap_ns: i64,
    /// From the process's start to the span, and from the span to its end, where those are known.
    pub before_span_ns: Option<i64>,
    pub after_span_ns: Option<i64>,
    pub longest_gaps: Vec<LongGap>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Encode, Decode)]
pub(crate) struct LongGap {
    pub start_ns: i64,
    pub end_ns: i64,
    pub duration_ns: i64,
    pub before: Arc<str>,
    pub after: Arc<str>,
    pub causes_ns: Causes,
    pub host_ns: HostTime,
    /// The one in which the most of the `host` share passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub python_frame: Option<FrameTime>,
}

/// The gaps between one operation and the next, wherever that pair occurs.
#[derive(Debug, Serialize)]
pub(crate) struct Transition {
    pub before: Arc<str>,
    pub after: Arc<str>,
    #[serde(flatten)]
    pub tally: TransitionTally,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct TransitionTally {
    pub gaps: u64,
    pub idle_ns: i64,
    pub longest_gap_ns: i64,
    pub causes_ns: Causes,
}

impl TransitionTally {
    #[inline]
    pub(super) fn add(&mut self, other: Self) {
        self.gaps += other.gaps;
        self.idle_ns = self.idle_ns.saturating_add(other.idle_ns);
        self.longest_gap_ns = self.longest_gap_ns.max(other.longest_gap_ns);
        self.causes_ns += other.causes_ns;
    }
}
