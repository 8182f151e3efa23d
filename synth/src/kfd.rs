//! Unified-memory activity, and the records that the kernel driver (KFD) makes of it.

use std::ops::Range;

use crate::{Device, Run};

/// One activity. Those of no length (`Reschedule`, `Unmap`, `Dropped`) happen at `start`.
#[derive(Clone, Debug, PartialEq)]
pub struct KfdEvent {
    pub activity: Activity,
    pub start: i64,
    pub end: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    Fault {
        gpu: Device,
        address: u64,
        is_write: bool,
        migrated: bool,
    },
    Migration {
        trigger: Trigger,
        from: Device,
        to: Device,
        range: Range<u64>,
        error_code: i64,
    },
    /// The reason is `SVM`, `USERPTR`, `TTM`, `SUSPEND`, `CRIU_CHECKPOINT` or `CRIU_RESTORE`.
    Eviction {
        gpu: Device,
        reason: &'static str,
    },
    Reschedule {
        gpu: Device,
    },
    /// The reason is `MMU_NOTIFY`, `MMU_NOTIFY_MIGRATE` or `UNMAP_FROM_CPU`.
    Unmap {
        gpu: Device,
        reason: &'static str,
        range: Range<u64>,
    },
    Dropped {
        count: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Prefetch,
    GpuFault,
    CpuFault,
    TtmEviction,
}

/// How rocprofv3 records faults, migrations and evictions. rocprofiler-systems always pairs them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KfdStyle {
    #[default]
    Paired,
    /// A record for the start, and one for the end.
    Instants,
    Both,
}

impl Run {
    /// Any unified-memory activity.
    pub fn activity(&mut self, activity: Activity, time: Range<i64>) -> &mut KfdEvent {
        self.kfd.push_mut(KfdEvent { activity, start: time.start, end: time.end })
    }

    /// A read fault that a migration resolved.
    pub fn fault(&mut self, gpu: u64, address: u64, time: Range<i64>) -> &mut KfdEvent {
        self.activity(
            Activity::Fault { gpu: Device::Gpu(gpu), address, is_write: false, migrated: true },
            time,
        )
    }

    pub fn migrate(
        &mut self,
        trigger: Trigger,
        [from, to]: [Device; 2],
        range: Range<u64>,
        time: Range<i64>,
    ) -> &mut KfdEvent {
        self.activity(Activity::Migration { trigger, from, to, range, error_code: 0 }, time)
    }
}

impl KfdEvent {
    /// Makes a migration fail.
    pub fn error(&mut self, code: i64) -> &mut Self {
        if let Activity::Migration { error_code, .. } = &mut self.activity {
            *error_code = code;
        }
        self
    }
}

/// Each kind with its operations, numbered as the SDK does.
pub(crate) const KINDS: [(&str, &str); 8] = [
    ("KFD_EVENT_PAGE_MIGRATE", "PREFETCH PAGEFAULT_GPU PAGEFAULT_CPU TTM_EVICTION END"),
    ("KFD_EVENT_PAGE_FAULT", "START START_READ_FAULT START_WRITE_FAULT END_PAGE_MIGRATED END_PAGE_UPDATED"),
    (
        "KFD_EVENT_QUEUE",
        "EVICT_SVM EVICT_USERPTR EVICT_TTM EVICT_SUSPEND EVICT_CRIU_CHECKPOINT EVICT_CRIU_RESTORE RESTORE_RESCHEDULED RESTORE",
    ),
    ("KFD_EVENT_UNMAP_FROM_GPU", "MMU_NOTIFY MMU_NOTIFY_MIGRATE UNMAP_FROM_CPU"),
    ("KFD_EVENT_DROPPED_EVENTS", ""),
    ("KFD_PAGE_MIGRATE", "PREFETCH PAGEFAULT_GPU PAGEFAULT_CPU TTM_EVICTION"),
    ("KFD_PAGE_FAULT", "READ_FAULT_MIGRATED READ_FAULT_UPDATED WRITE_FAULT_MIGRATED WRITE_FAULT_UPDATED"),
    ("KFD_QUEUE", "EVICT_SVM EVICT_USERPTR EVICT_TTM EVICT_SUSPEND EVICT_CRIU_CHECKPOINT EVICT_CRIU_RESTORE"),
];

pub(crate) fn sdk_name(kind: &str, operation: &str) -> String {
    format!("ROCPROFILER_{kind}_{operation}").trim_end_matches('_').into()
}

#[derive(Clone, Copy)]
pub(crate) enum Field {
    Address(u64),
    Agent(Option<Device>),
    Number(i64),
}

#[derive(Clone)]
pub(crate) struct KfdRecord {
    pub kind: &'static str,
    pub operation: String,
    pub start: i64,
    pub end: i64,
    /// Under the names that rocprofiler-systems uses.
    pub fields: Vec<(&'static str, Field)>,
    /// What rocpd repeats as a counter.
    pub value: f64,
}

impl KfdRecord {
    pub fn is_instant(&self) -> bool {
        self.kind.starts_with("KFD_EVENT_")
    }
}

impl Activity {
    fn fields(&self) -> (Vec<(&'static str, Field)>, f64) {
        let agent = |name, device: &Device| (name, Field::Agent(Some(*device)));
        let first = |range: &Range<u64>| ("start_address", Field::Address(range.start));
        let last = |range: &Range<u64>| ("end_address", Field::Address(range.end));
        let size = |range: &Range<u64>| range.end.wrapping_sub(range.start) as f64;
        match self {
            Self::Fault { gpu, address, .. } => {
                (vec![("address", Field::Address(*address)), agent("agent", gpu)], *address as f64)
            }
            Self::Migration { trigger, from, to, range, error_code } => {
                let fields = vec![
                    first(range),
                    last(range),
                    agent("src_agent", from),
                    agent("dst_agent", to),
                    ("prefetch_agent", Field::Agent((*trigger == Trigger::Prefetch).then_some(*to))),
                    ("preferred_agent", Field::Agent(None)),
                    ("error_code", Field::Number(*error_code)),
                ];
                (fields, size(range))
            }
            Self::Eviction { gpu, .. } | Self::Reschedule { gpu } => (vec![agent("agent", gpu)], 1.0),
            Self::Unmap { gpu, range, .. } => {
                (vec![agent("agent", gpu), first(range), last(range)], size(range))
            }
            Self::Dropped { count } => (vec![("count", Field::Number(*count as i64))], *count as f64),
        }
    }
}

impl KfdEvent {
    pub(crate) fn records(&self, style: KfdStyle) -> Vec<KfdRecord> {
        let (fields, value) = self.activity.fields();
        let record = |kind, operation: &str, start, end| KfdRecord {
            kind,
            operation: operation.into(),
            start,
            end,
            fields: fields.clone(),
            value,
        };
        let single = |kind, operation: &str| vec![record(kind, operation, self.start, self.start)];
        let (kinds, [whole, start, end]) = match self.activity {
            Activity::Reschedule { .. } => return single("KFD_EVENT_QUEUE", "RESTORE_RESCHEDULED"),
            Activity::Unmap { reason, .. } => return single("KFD_EVENT_UNMAP_FROM_GPU", reason),
            Activity::Dropped { .. } => return single("KFD_EVENT_DROPPED_EVENTS", ""),
            Activity::Fault { is_write, migrated, .. } => {
                let access = if is_write { "WRITE_FAULT" } else { "READ_FAULT" };
                let result = if migrated { "MIGRATED" } else { "UPDATED" };
                let names =
                    [format!("{access}_{result}"), format!("START_{access}"), format!("END_PAGE_{result}")];
                (["KFD_PAGE_FAULT", "KFD_EVENT_PAGE_FAULT"], names)
            }
            Activity::Migration { trigger, .. } => {
                let name = ["PREFETCH", "PAGEFAULT_GPU", "PAGEFAULT_CPU", "TTM_EVICTION"][trigger as usize];
                (["KFD_PAGE_MIGRATE", "KFD_EVENT_PAGE_MIGRATE"], [name, name, "END"].map(String::from))
            }
            Activity::Eviction { reason, .. } => {
                let name = format!("EVICT_{reason}");
                (["KFD_QUEUE", "KFD_EVENT_QUEUE"], [name.clone(), name, "RESTORE".into()])
            }
        };
        let whole = record(kinds[0], &whole, self.start, self.end);
        let mut start = record(kinds[1], &start, self.start, self.start);
        // An error shows only when the migration ends.
        start
            .fields
            .iter_mut()
            .filter(|(name, _)| *name == "error_code")
            .for_each(|field| field.1 = Field::Number(0));
        let end = record(kinds[1], &end, self.end, self.end);
        match style {
            KfdStyle::Paired => vec![whole],
            KfdStyle::Instants => vec![start, end],
            KfdStyle::Both => vec![start, end, whole],
        }
    }
}
