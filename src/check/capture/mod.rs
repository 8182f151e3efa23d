//! The checks that hold for any healthy capture.

pub(super) mod complete;
pub(super) mod copy_directions;
pub(super) mod dispatch_ids;
pub(super) mod duplicates;
pub(super) mod has_records;
pub(super) mod launch_links;
pub(super) mod launch_order;
pub(super) mod lost_dispatches;
pub(super) mod positive_shapes;
pub(super) mod queue_overlap;
pub(super) mod queues;
pub(super) mod reader_notes;
pub(super) mod references;
pub(super) mod sampled_values;
pub(super) mod secrets;
pub(super) mod sizes;
pub(super) mod timestamps;
pub(super) mod valid_ids;

use super::Finding;
use crate::trace::{Oddity, ProcessTrace};

/// Whether rocprofiler-sdk made the records. The older tools count ids from 0, may have no
/// correlation ids, and do not align the GPU's clock with the host's.
fn is_from_sdk(trace: &ProcessTrace) -> bool {
    ["rocpd", "csv", "json"].contains(&trace.process.format.as_str())
}

fn was_on(trace: &ProcessTrace, switch: &str) -> bool {
    trace.process.trace_switches.contains(switch)
}

const KERNEL_TRACE: &str = "ROCPROF_KERNEL_TRACE";
const COUNTER_COLLECTION: &str = "ROCPROF_COUNTER_COLLECTION";

/// The HIP calls that launch one kernel, in all their variants.
fn is_kernel_launch(call: &str) -> bool {
    call.starts_with("hip") && call.contains("Launch") && (call.contains("Kernel") || call.contains("ByPtr"))
}

fn is_graph_launch(call: &str) -> bool {
    call.starts_with("hipGraphLaunch")
}

/// Rounded times would make every record look like a duplicate or an overlap.
fn skip_if_rounded(trace: &ProcessTrace) -> Option<Finding> {
    trace.oddities.get(Oddity::RoundedTimestamp).map(|_| Finding::skip("the timestamps are rounded"))
}
