//! The tables that every format is read into. Ids are unique within one process only.

use serde::{Deserialize, Serialize};

use super::Name;
use super::column::{AnyColumn, AnyColumnMut, Cell, Column};
use super::table::{AnyTable, ColumnSchema, TableSchema, Want, tables};

tables! {
    /// One run of a kernel on a GPU.
    dispatches: Dispatches of Dispatch as "dispatch" {
        /// The profiler's number for this dispatch.
        dispatch_id: i64,
        /// The kernel's name, without a `.kd` ending.
        name: Name,
        /// The GPU that ran it.
        agent_id: u32,
        /// The hardware queue.
        queue_id: i64,
        /// The HIP stream; 0 is the null stream.
        stream_id: i64,
        /// The thread that launched it.
        thread_id: u32,
        /// The kernel symbol; one name can have several.
        kernel_id: i64,
        /// Shared with the call that launched it; 0 means none.
        correlation_id: i64,
        /// When it started.
        start_ns: i64,
        /// When it ended.
        end_ns: i64,
        /// Work-items along x, or in all where y and z are null.
        grid_x: i64,
        /// Work-items along y.
        grid_y: i64,
        /// Work-items along z.
        grid_z: i64,
        /// Work-items of a workgroup along x, or in all where y and z are null.
        workgroup_x: u32,
        /// Work-items of a workgroup along y.
        workgroup_y: u32,
        /// Work-items of a workgroup along z.
        workgroup_z: u32,
        /// LDS per workgroup. rocprofv3's 7.x CSV has the static part only, rounded up to 512.
        lds_bytes: u32,
        /// Scratch memory per work-item.
        scratch_bytes: u32,
        /// Vector registers.
        vgprs: u32,
        /// Accumulation registers.
        accum_vgprs: u32,
        /// Scalar registers.
        sgprs: u32,
        /// The kernel's wave size, where the format records it.
        wave_size: u32,
        /// The executable HIP graph that it belongs to, where recorded.
        graph_id: i64,
        /// Its node in that graph, where recorded.
        graph_node_id: u32,
    }

    /// One call on the host: HIP, HSA, RCCL or another traced library.
    calls: Calls of Call as "call" {
        /// The function.
        name: Name,
        /// `hip`, `hsa`, `rccl` and so on; `host` for instrumented functions and `sampled` for
        /// sampled stack frames.
        domain: Name,
        /// The calling thread.
        thread_id: u32,
        /// Shared with the dispatches and copies that it launched.
        correlation_id: i64,
        /// When it was entered.
        start_ns: i64,
        /// When it returned.
        end_ns: i64,
        /// Of a copy call whose arguments were recorded: the direction that it asked for.
        direction: Name,
    }

    /// One ROCTx range or mark.
    markers: Markers of Marker as "marker" {
        /// The message.
        name: Name,
        /// `range` or `mark`.
        kind: Name,
        /// The thread that opened it.
        thread_id: u32,
        /// `process` for a range that belongs to no one thread, where the capture says so.
        scope: Name,
        /// The marker's own id.
        correlation_id: i64,
        /// When it opened.
        start_ns: i64,
        /// When it closed.
        end_ns: i64,
    }

    /// One transfer by a copy engine. Copies that run as kernels are dispatches.
    copies: Copies of MemoryCopy as "copy" {
        /// The operation, such as `MEMORY_COPY_HOST_TO_DEVICE`.
        name: Name,
        /// `host_to_device`, `device_to_host`, `device_to_device` or `host_to_host`.
        direction: Name,
        /// The GPU involved; between two GPUs, the source.
        agent_id: u32,
        /// Where the bytes came from.
        src_agent_id: u32,
        /// Where they went.
        dst_agent_id: u32,
        /// The size. rocprofv3's CSV does not record it.
        bytes: i64,
        /// The HIP stream.
        stream_id: i64,
        /// The thread that asked for it.
        thread_id: u32,
        /// Shared with the call that asked for it.
        correlation_id: i64,
        /// When it started.
        start_ns: i64,
        /// When it ended.
        end_ns: i64,
    }

    /// One allocation or release of memory.
    allocations: Allocations of Allocation as "allocation" {
        /// `alloc`, `free` or `reclaim`.
        name: Name,
        /// `real`, `virtual`, `scratch`, or `pool` for a block of PyTorch's caching allocator.
        level: Name,
        /// Whose memory it is. Usually null for a `free`.
        agent_id: u32,
        /// The address, as a 64-bit pattern. Pairs a `free` with its `alloc`.
        address: i64,
        /// The size. Usually 0 for a `free`.
        bytes: i64,
        /// The queue that scratch memory serves.
        queue_id: i64,
        /// The calling thread.
        thread_id: u32,
        /// Shared with the call that asked for it.
        correlation_id: i64,
        /// When it started.
        start_ns: i64,
        /// When it ended.
        end_ns: i64,
    }

    // The rows of a dispatch are together, in order of dispatch, as `CounterSums` leaves them.
    /// One hardware counter of one dispatch, summed over the hardware's instances.
    counters: Counters of Counter as "counter" {
        /// The dispatch's position in its table, from 0.
        dispatch_row: u32,
        /// The counter.
        name: Name,
        /// The sum over instances.
        value: f64,
        /// How many instances were summed; null where the capture holds only the sum.
        instances: u32,
        /// The largest instance; null where the capture holds only the sum.
        max_value: f64,
    }

    /// One reading of a sampled series, such as power or temperature.
    samples: Samples of Sample as "sample" {
        /// The series.
        name: Name,
        /// The device that was read.
        agent_id: u32,
        /// The reading.
        value: f64,
        /// Its unit, as the capture spells it.
        unit: Name,
        /// When it was read.
        start_ns: i64,
        /// The same as `start_ns`.
        end_ns: i64,
    }

    /// One unified-memory activity that the kernel driver (KFD) reported. An activity that the
    /// capture records both as an interval and as instants is one row. Rows are in order of start.
    um_events: UmEvents of UmEvent as "um_event" {
        /// The operation, such as `PAGE_MIGRATE_PREFETCH`, spelled alike for every writer.
        name: Name,
        /// `fault`, `migration`, `eviction` (of a GPU's queues), `reschedule` (of their
        /// restoration), `unmap` or `dropped`.
        kind: Name,
        /// Why. A migration: `gpu_page_fault`, `cpu_page_fault`, `prefetch` or `ttm_eviction`.
        /// A fault: `read` or `write`. An eviction or unmap: the driver's reason, such as `svm`.
        cause: Name,
        /// Of a migration: `host_to_device`, `device_to_host`, `device_to_device` or
        /// `host_to_host`.
        direction: Name,
        /// The GPU involved; between two GPUs, the source.
        agent_id: u32,
        /// Where a migration's pages came from.
        src_agent_id: u32,
        /// Where they went.
        dst_agent_id: u32,
        /// Where the migrated range was last prefetched to.
        prefetch_agent_id: u32,
        /// The migrated range's preferred location.
        preferred_agent_id: u32,
        /// The address that faulted, or the first of the range migrated or unmapped.
        address: i64,
        /// The address just past the range.
        end_address: i64,
        /// The size of a migration, whether or not it succeeded.
        bytes: i64,
        /// Of a migration: 0 if it succeeded, else the driver's error.
        error_code: i64,
        /// Of a `dropped` row: how many events the driver lost.
        dropped_events: i64,
        /// When it started.
        start_ns: i64,
        /// When it ended. The same as `start_ns` for an instant, and where no end was recorded.
        end_ns: i64,
    }

    /// One call of a framework's operator on the host, such as `aten::mm`. They nest.
    operators: Operators of Operator as "operator" {
        /// The operator.
        name: Name,
        /// The sizes of its arguments as a JSON list, such as `[[8,512],[512,64],[]]`, where recorded.
        shapes: Name,
        /// Their types as a JSON list, such as `["float","float","Scalar"]`.
        types: Name,
        /// The values of those that are no tensors, as a JSON list of texts.
        arguments: Name,
        /// The calling thread.
        thread_id: u32,
        /// When it was entered.
        start_ns: i64,
        /// When it returned.
        end_ns: i64,
    }

    /// One call of a Python function or module, where stacks were recorded. They nest.
    python_frames: PythonFrames of PythonFrame as "python_frame" {
        /// `file(line): function`, or `nn.Module: Name_0`.
        name: Name,
        /// The calling thread.
        thread_id: u32,
        /// When it was entered.
        start_ns: i64,
        /// When it returned.
        end_ns: i64,
    }

    /// What the capture records about one collective or point-to-point operation of this process.
    messages: Messages of Message as "message" {
        /// The operation, as the capture spells it: `allreduce`, `ncclAllGather`.
        name: Name,
        /// That of the call that launched its kernel, or of the RCCL call around that one.
        correlation_id: i64,
        /// The size of this rank's input.
        in_bytes: i64,
        /// The size of its output.
        out_bytes: i64,
        /// The process group's name.
        group_name: Name,
        /// How many ranks the group has.
        group_size: u32,
        /// Its ranks, as in `0,1,2,3`.
        group_ranks: Name,
        /// The operation's number within the group.
        sequence: i64,
        /// An id that is the same on all ranks.
        shared_id: i64,
    }
}

/// Of a copy or an allocation. No machine addresses more than 2^48 bytes.
pub(crate) const POSSIBLE_SIZES: std::ops::RangeInclusive<i64> = 0..=1 << 48;

impl Tables {
    /// Drops the rows of the tables that can be taken in batches.
    pub fn drain(&mut self) {
        self.dispatches.clear();
        self.calls.clear();
    }

    /// Whether [`Self::drain`] empties the table at a position of [`Self::SCHEMAS`].
    pub fn is_drained(table: usize) -> bool {
        Want::table(table).any(Dispatches::ALL | Calls::ALL)
    }
}

impl Counter {
    /// Whether hardware could have counted this.
    #[inline]
    pub fn is_count(value: f64) -> bool {
        (0.0..f64::INFINITY).contains(&value)
    }
}

impl UmEvent {
    /// Whether this is a migration that the driver gave up.
    pub fn has_failed(&self) -> bool {
        self.error_code.known().is_some_and(|code| code != 0)
    }
}

/// The time that a record covers: `start <= end`, and neither is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Interval {
    pub start: i64,
    pub end: i64,
}

impl Interval {
    /// `None` for missing timestamps (null, or both 0) and for an end before its start.
    #[inline]
    pub fn new(start: i64, end: i64) -> Option<Self> {
        (start >= 0 && end >= start && end != 0).then_some(Self { start, end })
    }

    #[inline]
    pub fn duration(self) -> i64 {
        self.end - self.start
    }

    /// The smallest interval that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

macro_rules! timed {
    ($($Table:ident),*) => {$(
        #[allow(dead_code)]
        impl $Table {
            /// The columns that [`Self::interval`] reads.
            pub fn times() -> Want {
                Self::start_ns | Self::end_ns
            }

            /// The row's time, unless it is missing or reversed.
            #[inline]
            pub fn interval(&self, row: usize) -> Option<Interval> {
                Interval::new(self.start_ns.at(row), self.end_ns.at(row))
            }

            /// Every row that has a usable time.
            #[inline]
            pub fn intervals(&self) -> impl Iterator<Item = (usize, Interval)> {
                let mut rows = 0..self.start_ns.stored_rows();
                // `filter_map` would make a call for each row.
                std::iter::from_fn(#[inline(always)] move || loop {
                    let row = rows.next()?;
                    if let Some(interval) = self.interval(row) {
                        return Some((row, interval));
                    }
                })
            }
        }
    )*};
}
timed!(Dispatches, Calls, Markers, Copies, Allocations, UmEvents, Operators, PythonFrames);
