//! Picks, for each operation, the dependency that it waited for last.
//!
//! That is not the one that ended last. Tiny kernels that are launched back to back each start a
//! launch latency after their call, and by then the kernel before has only just ended:
//!
//! ```text
//! host  [call 1] [call 2] [call 3] [call 4]
//! GPU                  [1]      [2]      [3]
//! ```
//!
//! Kernel 1 ends after call 2 has returned, yet it is the call that holds kernel 2 back. So each
//! dependency is given its usual latency, and the one that leaves the least time unexplained wins.
//!
//! A graph launch or a blocking copy hands its work over at an unrecorded time during the call.
//! Its end says nothing, so such a call releases an operation only if no earlier operation does.

use rustc_hash::FxHashMap;

use super::latencies::LONGEST_LATENCY_NS;
use super::{Ends, Layout};
use crate::analysis::critical_path::process::{Link, Order, Process, Work};
use crate::derive::kinds::CallKind;
use crate::trace::{Cell, Interval};

/// A dependency explains a start if it leaves no more than this, or its own latency again.
const JITTER_NS: i64 = 2_000;

/// How far a graph launch has come.
struct Submitting {
    operations_left: i64,
    last_ns: Option<i64>,
}

/// The link that leaves the least unexplained.
#[derive(Clone, Copy)]
struct Tightest {
    position: usize,
    unexplained_ns: i64,
    explains: bool,
}

struct Marker<'a> {
    process: &'a Process,
    layout: &'a Layout<'a>,
    ends: &'a Ends,
    /// By call.
    graphs: FxHashMap<u32, Submitting>,
}

enum Release {
    Link(usize),
    OtherQueue(u32),
    /// Its launch, or nothing if it has none.
    Launch,
}

pub(super) fn mark(process: &mut Process, layout: &Layout, ends: &Ends) {
    let mut graphs: FxHashMap<u32, Submitting> = FxHashMap::default();
    if layout.call_kinds.contains(&CallKind::GraphLaunch) {
        let calls = process.operations.iter().filter_map(|work| work.call.known());
        for call in calls.filter(|call| layout.call_kind(process.call(*call)) == CallKind::GraphLaunch) {
            graphs.entry(call).or_insert(Submitting { operations_left: 0, last_ns: None }).operations_left +=
                1;
        }
    }
    let mut inferred = Vec::new();
    for operation in 0..process.operations.len() as u32 {
        let mut marker = Marker { process, layout, ends, graphs };
        let (release, submitted_after_ns) = marker.decide(operation);
        graphs = marker.graphs;
        process.operations[operation as usize].submitted_after_ns = submitted_after_ns;
        match release {
            Release::Link(position) => process.links[position].releases = true,
            Release::OtherQueue(from) => {
                inferred.push((operation, Link { from, order: Order::Timing, barriers: 0, releases: true }));
            }
            Release::Launch => {}
        }
    }
    insert(process, &inferred);
}

/// Takes the links in order of their operation.
fn insert(process: &mut Process, added: &[(u32, Link)]) {
    if added.is_empty() {
        return;
    }
    let mut links = Vec::with_capacity(process.links.len() + added.len());
    let mut added = added.iter().peekable();
    for operation in 0..process.operations.len() as u32 {
        let first_link = links.len() as u32;
        links.extend_from_slice(process.links_of(operation));
        links.extend(added.next_if(|(owner, _)| *owner == operation).map(|(_, link)| *link));
        process.operations[operation as usize].first_link = first_link;
    }
    process.links = links;
}

impl Marker<'_> {
    /// The release, and the operation's `submitted_after_ns`.
    #[inline]
    fn decide(&mut self, operation: u32) -> (Release, u32) {
        let process = self.process;
        let (work, tightest) = (process.work(operation), self.tightest(operation));
        let by_link = tightest.map_or(Release::Launch, |link| Release::Link(link.position));
        let is_explained = tightest.is_some_and(|link| link.explains);
        let Some(call) = work.call.known().map(|call| process.call(call).time) else {
            let other = (!is_explained).then(|| self.other_queue(operation, -1)).flatten();
            return (other.map_or(by_link, Release::OtherQueue), u32::NULL);
        };
        let latency = process.latencies.of_launch(process.role(work.label));
        // The latest time at which it can have been handed over.
        let latest = (work.time.start - latency).clamp(call.start, call.end);
        let is_in_graph = self.graphs.contains_key(&work.call);
        let has_blocked = !is_in_graph
            && work.time.start <= call.end
            && process.awaited.get(&work.call).is_some_and(|awaited| awaited.last >= operation);
        let mut submitted = if has_blocked {
            latest.min(call.start.saturating_add(process.latencies.launch_call_ns))
        } else if is_in_graph {
            latest
        } else {
            work.time.start.clamp(call.start, call.end)
        };
        let unexplained_ns = (work.time.start - submitted).saturating_sub(latency);
        let is_launch_exact = !is_in_graph || submitted == call.end;
        let launch_explains = is_launch_exact && unexplained_ns <= latency.max(JITTER_NS);
        let is_link_tighter = tightest.is_some_and(|link| {
            link.unexplained_ns <= unexplained_ns.max(0) || (link.explains && !is_launch_exact)
        });
        let earliest = work.time.start - LONGEST_LATENCY_NS;
        let release = if !is_explained
            && !launch_explains
            && let Some(from) =
                self.other_queue(operation, if is_in_graph { earliest } else { earliest.max(submitted) })
            && (is_launch_exact || process.work(from).call == work.call)
        {
            Release::OtherQueue(from)
        } else if is_link_tighter {
            by_link
        } else {
            Release::Launch
        };
        let by_launch = matches!(release, Release::Launch);
        if is_in_graph {
            submitted = self.submit_node(work, call, latest, by_launch);
        } else if has_blocked && by_launch && !launch_explains {
            // The call was busy until then, staging the bytes for instance.
            submitted = latest;
        }
        let is_on_return = submitted == call.end && !has_blocked;
        (
            release,
            if is_on_return {
                u32::NULL
            } else {
                (submitted - call.start).min(i64::from(u32::MAX - 1)) as u32
            },
        )
    }

    #[inline]
    fn tightest(&self, operation: u32) -> Option<Tightest> {
        let process = self.process;
        let start = process.work(operation).time.start;
        let links = process.link_range(operation).map(|position| {
            let link = process.links[position];
            let usual = process.latencies.of_link(link);
            let unexplained_ns = (start - process.work(link.from).time.end).saturating_sub(usual);
            Tightest { position, unexplained_ns, explains: unexplained_ns <= usual.max(JITTER_NS) }
        });
        links.min_by_key(|link| link.unexplained_ns)
    }

    /// The operation that ended last before this one, if that was after `after` and after its links.
    fn other_queue(&self, operation: u32, after: i64) -> Option<u32> {
        let process = self.process;
        let work = process.work(operation);
        if self.layout.lanes == 1 {
            return None;
        }
        let linked = process.links_of(operation).iter().map(|link| process.work(link.from).time.end);
        let was_launched_earlier = |other: u32| {
            other < operation && process.work(other).call.known().is_none_or(|call| call <= work.call)
        };
        self.ends.last_between(
            &process.operations,
            linked.fold(after, i64::max),
            work.time.start,
            was_launched_earlier,
        )
    }

    /// A graph's kernels are taken to be handed over at an even pace, from the last one whose time
    /// is known to the end of the call. A first one that had to wait goes halfway through.
    fn submit_node(&mut self, work: &Work, call: Interval, latest: i64, is_known: bool) -> i64 {
        let Some(graph) = self.graphs.get_mut(&work.call) else { return latest };
        let even = match graph.last_ns {
            Some(last) => last + (call.end - last) / graph.operations_left.max(1),
            None => call.start.midpoint(call.end),
        };
        let submitted = if is_known { latest } else { even.min(latest) };
        graph.operations_left -= 1;
        graph.last_ns = Some(submitted);
        submitted
    }
}
