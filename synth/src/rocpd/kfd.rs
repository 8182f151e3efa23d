//! Unified-memory events, as each producer stores them.

use serde_json::{Map, Value, json};

use super::info::ProcessWriter;
use crate::kfd::{Field, KINDS, KfdRecord, sdk_name};
use crate::{Arg, CounterInfo, Device, KfdStyle, Result, Run, agent};

const FIRST_ROCPROFV3_COUNTER: u64 = 0x7000_0000_0000_0000;

fn systems_category(kind: &str) -> String {
    format!("rocm_{}", kind.to_lowercase())
}

fn node(run: &Run, device: Device) -> u64 {
    agent::indexes(&run.agents, device).0
}

impl ProcessWriter<'_> {
    pub(super) fn kfd_events(&mut self, run: &Run) -> Result<()> {
        if run.kfd.is_empty() {
            return Ok(());
        }
        let is_systems = self.options.is_systems();
        let counters = self.kfd_counters()?;
        let style = if is_systems { KfdStyle::Paired } else { run.kfd_style };
        for record in run.kfd.iter().flat_map(|event| event.records(style)) {
            let kind = KINDS.iter().position(|(kind, _)| *kind == record.kind).unwrap_or_default();
            let event = match is_systems {
                true => self.systems_event(run, &record)?,
                false => self.rocprofv3_event(run, &record, kind)?,
            };
            self.value(event, counters[kind], record.value, None)?;
        }
        Ok(())
    }

    /// Both producers list every kind, used or not.
    fn kfd_counters(&mut self) -> Result<Vec<u64>> {
        let add = |((kind, _), index): (&(&str, &str), u64)| {
            let (name, id, device) = match self.options.is_systems() {
                true => (systems_category(kind), None, Some(Device::Gpu(0))),
                false => ((*kind).into(), Some(FIRST_ROCPROFV3_COUNTER + index), None),
            };
            self.string(&name)?;
            let info = CounterInfo {
                id,
                device,
                block: "KFD".into(),
                units: "events".into(),
                ..CounterInfo::new(&name)
            };
            self.add_counter(info, None)
        };
        KINDS.iter().zip(0..).map(add).collect()
    }

    fn rocprofv3_event(&mut self, run: &Run, record: &KfdRecord, kind: usize) -> Result<u64> {
        let detail = |(name, field): &(&str, Field)| match *field {
            Field::Address(address) => Some(((*name).into(), json!(address))),
            Field::Agent(device) => Some((format!("{name}_id"), json!(node(run, device?)))),
            Field::Number(number) => Some(((*name).into(), json!(number))),
        };
        let data: Map<String, Value> = record.fields.iter().filter_map(detail).collect();
        let extdata = json!({"kfd": {"record": {"index": kind + 1, "data": data}}});
        let event = self.event(record.kind, 0, 0, &extdata.to_string())?;
        self.region(event, &sdk_name(record.kind, &record.operation), run.pid, (record.start, record.end))?;
        Ok(event)
    }

    fn systems_event(&mut self, run: &Run, record: &KfdRecord) -> Result<u64> {
        let family = record.kind.trim_start_matches("KFD_").trim_start_matches("EVENT_");
        let name = match record.operation.as_str() {
            "" => family.into(),
            "RESTORE_RESCHEDULED" => "QUEUE_RESTORE_RESCHEDULED_EVENT".into(),
            operation => format!("{family}_{operation}"),
        };
        let argument = |(name, field): &(&str, Field)| {
            let (type_name, value) = match *field {
                Field::Address(address) => ("uint64_t", format!("{address:#x}")),
                Field::Agent(device) => {
                    ("string", device.map_or("null".into(), |device| node(run, device).to_string()))
                }
                Field::Number(number) => ("int", number.to_string()),
            };
            Arg { type_name: type_name.into(), name: (*name).into(), value }
        };
        let event = self.event(&systems_category(record.kind), 0, 0, "{}")?;
        self.region(event, &name, run.pid, (record.start, record.end))?;
        self.args(event, &record.fields.iter().map(argument).collect::<Vec<_>>())?;
        self.sample(event, &track(record), Some(run.pid), record.start)?;
        Ok(event)
    }
}

/// Such as `KFD Page Migrate [CPU 0->GPU 0]`.
fn track(record: &KfdRecord) -> String {
    let title = match record.kind {
        "KFD_PAGE_FAULT" => "Page Fault",
        "KFD_PAGE_MIGRATE" => "Page Migrate",
        "KFD_QUEUE" => "Queue",
        "KFD_EVENT_QUEUE" => "Event Queue",
        "KFD_EVENT_UNMAP_FROM_GPU" => "Unmap from GPU",
        _ => return "KFD Dropped Events".into(),
    };
    let agents = record.fields.iter().filter_map(|(_, field)| match field {
        Field::Agent(Some(device)) => Some(format!("{} {}", device.type_name(), device.type_index())),
        _ => None,
    });
    format!("KFD {title} [{}]", agents.take(2).collect::<Vec<_>>().join("->"))
}
