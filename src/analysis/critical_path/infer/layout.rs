//! Puts a process's operations and calls in order, and says where each ran.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::analysis::critical_path::process::{HostCall, Label, Process, Role, Work};
use crate::base::ordering::sort_nearly_sorted;
use crate::derive::Facts;
use crate::derive::kinds::CallKind;
use crate::derive::operations::Operation;
use crate::trace::{Cell, Name};

/// Both are numbered from 0 across the process's GPUs.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// A hardware queue or a copy engine.
    pub lane: u32,
    pub stream: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Queue(i64),
    /// Where the capture has no queues.
    Stream(i64),
    Engine {
        is_inbound: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Address {
    agent_id: u32,
    lane: Lane,
    stream_id: i64,
}

/// What inferring needs to know beyond the [`Process`] itself.
#[derive(Default)]
pub(super) struct Layout<'a> {
    /// These two have an entry for each operation.
    pub operations: Cow<'a, [Operation]>,
    pub places: Vec<Place>,
    /// For each call, the stream on which its thread launches the most kernels.
    pub main_streams: Vec<u32>,
    /// For each label.
    pub call_kinds: Vec<CallKind>,
    pub lanes: usize,
    pub streams: usize,
    pub has_one_gpu: bool,
}

/// Gives out labels for the names of one table.
struct Labelling(Vec<u32>);

impl Labelling {
    fn new(facts: &Facts) -> Self {
        Self(vec![u32::NULL; facts.names.len() + 1])
    }

    #[inline]
    fn label(&mut self, name: Name, labels: &mut Vec<Label>, new: impl FnOnce() -> Label) -> u32 {
        let slot = name.index().min(self.0.len() - 1);
        if self.0[slot].is_null() {
            self.0[slot] = labels.len() as u32;
            labels.push(new());
        }
        self.0[slot]
    }
}

fn label_of_operation(facts: &Facts, operation: Operation) -> Label {
    let name = operation.name(facts);
    if operation.is_copy() {
        return Label { name: facts.names.shared(name), role: Role::Copy, category: Some("copy".into()) };
    }
    let kind = facts.kernel_kinds().at(name);
    let role = if kind.is_communication { Role::Communication } else { Role::Kernel };
    let category = facts.settings.kernel_rules.category_name(kind.category).clone();
    Label { name: facts.names.shared(name), role, category: Some(category) }
}

fn role_of_call(kind: CallKind) -> Role {
    match kind {
        CallKind::KernelLaunch | CallKind::GraphLaunch => Role::Launch,
        CallKind::AsyncCopy | CallKind::BlockingCopy | CallKind::OtherTransfer => Role::CopyCall,
        CallKind::DeviceSync | CallKind::StreamSync | CallKind::OtherSync => Role::Synchronization,
        CallKind::Allocate | CallKind::Free => Role::Allocation,
        _ => Role::OtherCall,
    }
}

/// A kernel without a stream has its queue for one. A copy without one is taken to be in the
/// stream of the operation before it.
#[inline]
fn address_of(facts: &Facts, operation: Operation, previous: Option<Address>) -> Address {
    let (row, stream_id) = (operation.row(), operation.stream_id(facts).known());
    if operation.is_copy() {
        let lane = Lane::Engine { is_inbound: facts.copies.direction.at(row) == Name::HOST_TO_DEVICE };
        let stream_id = stream_id.or(previous.map(|previous| previous.stream_id)).unwrap_or(i64::NULL);
        return Address { agent_id: facts.copies.agent_id.at(row), lane, stream_id };
    }
    let queue_id = facts.dispatches.queue_id.get(row);
    let stream_id = stream_id.or(queue_id).unwrap_or(i64::NULL);
    let lane = queue_id.map_or(Lane::Stream(stream_id), Lane::Queue);
    Address { agent_id: facts.dispatches.agent_id.at(row), lane, stream_id }
}

fn number<K: Ord>(numbers: &mut BTreeMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}

impl<'a> Layout<'a> {
    /// Also gives the process its labels, operations and calls.
    pub fn of(facts: &'a Facts, process: &mut Process) -> Self {
        let gpus = facts.gpu_work();
        let operations = if let [gpu] = gpus {
            Cow::Borrowed(&gpu.operations[..])
        } else {
            let mut operations = Vec::from_iter(gpus.iter().flat_map(|gpu| &gpu.operations).copied());
            operations.sort_by_key(|operation| (operation.interval(facts), *operation));
            operations.dedup();
            operations.into()
        };
        let mut layout = Self { operations, has_one_gpu: gpus.len() == 1, ..Self::default() };
        layout.add_operations(facts, process);
        layout.place_operations(facts);
        layout.add_calls(facts, process);
        layout
    }

    #[inline]
    pub fn call_kind(&self, call: &HostCall) -> CallKind {
        self.call_kinds[call.label as usize]
    }

    /// Their `call` is a row of the capture, until the calls are added.
    fn add_operations(&self, facts: &Facts, process: &mut Process) {
        let (mut kernels, mut copies) = (Labelling::new(facts), Labelling::new(facts));
        let launches = facts.launches();
        process.operations.reserve_exact(self.operations.len());
        for (&operation, position) in self.operations.iter().zip(0..) {
            let labelling = if operation.is_copy() { &mut copies } else { &mut kernels };
            let new = || label_of_operation(facts, operation);
            let label = labelling.label(operation.name(facts), &mut process.labels, new);
            match process.role(label) {
                Role::Communication => _ = process.communication.insert(operation.row() as u32, position),
                Role::Copy => {
                    let bytes = facts.copies.bytes.get(operation.row());
                    process.copied_bytes.extend(bytes.map(|bytes| (position, bytes)));
                }
                _ => {}
            }
            process.operations.push(Work {
                time: operation.interval(facts),
                label,
                call: launches.launcher(operation.correlation_id(facts)).map_or(u32::NULL, |row| row as u32),
                submitted_after_ns: u32::NULL,
                first_link: 0,
            });
        }
    }

    fn place_operations(&mut self, facts: &Facts) {
        let (mut lanes, mut streams) = (BTreeMap::new(), BTreeMap::new());
        let mut last: Option<(Address, Place)> = None;
        self.places.reserve_exact(self.operations.len());
        for &operation in self.operations.iter() {
            let address = address_of(facts, operation, last.map(|(address, _)| address));
            let place = match last {
                Some((known, place)) if known == address => place,
                _ => {
                    let Address { agent_id, lane, stream_id } = address;
                    Place {
                        lane: number(&mut lanes, (agent_id, lane)),
                        stream: number(&mut streams, (agent_id, stream_id)),
                    }
                }
            };
            last = Some((address, place));
            self.places.push(place);
        }
        (self.lanes, self.streams) = (lanes.len(), streams.len());
    }

    /// The main stream of each thread that launches work.
    fn threads(&self, facts: &Facts, process: &Process) -> BTreeMap<u32, u32> {
        let mut kernels: FxHashMap<(u32, u32), usize> = FxHashMap::default();
        for (work, place) in process.operations.iter().zip(&self.places) {
            if let Some(row) = work.call.known() {
                let count =
                    kernels.entry((facts.calls.thread_id.at(row as usize), place.stream)).or_default();
                *count += usize::from(process.role(work.label) == Role::Kernel);
            }
        }
        let mut counts: Vec<_> = kernels.into_iter().collect();
        counts.sort_by_key(|&((_, stream), count)| (count, std::cmp::Reverse(stream)));
        // Of a thread's entries, the last one stays.
        counts.into_iter().map(|(thread_and_stream, _)| thread_and_stream).collect()
    }

    /// Threads with the same main stream are taken to hand over to each other, as PyTorch's
    /// forward and backward threads do. A thread's first call follows the call that ended last.
    fn add_calls(&mut self, facts: &Facts, process: &mut Process) {
        #[derive(Clone, Copy)]
        struct Entry {
            row: u32,
            thread: u32,
        }
        let (calls, threads) = (&facts.calls, self.threads(facts, process));
        let mut entries = Vec::new();
        for (thread_id, thread) in threads.keys().zip(0..) {
            let rows = facts.launches().timelines.get(thread_id).into_iter().flatten();
            entries.extend(rows.map(|&row| Entry { row, thread }));
        }
        if threads.len() > 1 {
            sort_nearly_sorted(&mut entries, |entry| calls.start_ns.at(entry.row as usize));
        }
        let main_streams: Vec<u32> = threads.into_values().collect();
        let mut last_of_thread = vec![u32::NULL; main_streams.len()];
        let mut last_of_stream = vec![u32::NULL; self.streams];
        let mut position_of_row = vec![u32::NULL; calls.len()];
        let mut labelling = Labelling::new(facts);
        self.call_kinds = vec![CallKind::Other; process.labels.len()];
        self.main_streams.reserve_exact(entries.len());
        process.calls.reserve_exact(entries.len());
        for Entry { row, thread } in entries {
            let (row, position) = (row as usize, process.calls.len() as u32);
            let Some(time) = calls.interval(row) else { continue };
            let label = labelling.label(calls.name.at(row), &mut process.labels, || {
                let kind = facts.call_kind(row);
                self.call_kinds.push(kind);
                Label {
                    name: facts.names.shared(calls.name.at(row)),
                    role: role_of_call(kind),
                    category: None,
                }
            });
            let stream = main_streams[thread as usize];
            let own = std::mem::replace(&mut last_of_thread[thread as usize], position);
            let peer = std::mem::replace(&mut last_of_stream[stream as usize], position);
            let other = peer.known().or(position.checked_sub(1)).filter(|other| {
                let end = |call| process.call(call).time.end;
                *other != own
                    && end(*other) <= time.start
                    && own.known().is_none_or(|own| end(own) < end(*other))
            });
            process.handovers.extend(other.map(|_| position));
            process.calls.push(HostCall { time, label, previous: other.unwrap_or(own) });
            self.main_streams.push(stream);
            position_of_row[row] = position;
        }
        for work in &mut process.operations {
            work.call = work.call.known().map_or(u32::NULL, |row| position_of_row[row as usize]);
        }
    }
}
