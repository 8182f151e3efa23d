//! The info tables of one process. Threads, queues, streams, strings and counters get their
//! row when a record first refers to them.

use std::collections::HashMap;

use rusqlite::Connection;
use serde_json::{Map, Value, json};

use super::Rocpd;
use super::tables::{Tables, row};
use crate::builder::fingerprint;
use crate::source::Source;
use crate::{CounterInfo, Device, Result, Run, agent, json};

const PARENT_PID: u64 = 1;

pub(super) struct ProcessWriter<'a> {
    pub(super) tables: Tables<'a>,
    pub(super) options: Rocpd,
    pub(super) nid: u64,
    pub(super) pid: u64,
    head: &'a Run,
    suffix: &'a str,
    strings: HashMap<String, u64>,
    threads: HashMap<u64, u64>,
    queues: Vec<u64>,
    streams: Vec<u64>,
    tracks: HashMap<(Option<u64>, u64), u64>,
    counters: Vec<(CounterInfo, Option<u64>, u64)>,
}

impl<'a> ProcessWriter<'a> {
    pub(super) fn new(db: &'a Connection, options: Rocpd, head: &'a Run, suffix: &'a str) -> Self {
        Self {
            tables: Tables::new(db, suffix, options.patch),
            options,
            nid: fingerprint(&head.hostname) >> 32,
            pid: head.pid,
            head,
            suffix,
            strings: HashMap::new(),
            threads: HashMap::new(),
            queues: Vec::new(),
            streams: Vec::new(),
            tracks: HashMap::new(),
            counters: Vec::new(),
        }
    }

    pub(super) fn write(mut self, source: &dyn Source) -> Result<()> {
        self.metadata()?;
        self.process()?;
        self.agents()?;
        self.kernels()?;
        self.string("")?;
        self.thread(self.pid)?;
        self.queue(0)?;
        self.stream(0)?;
        for info in &self.head.catalogue {
            self.add_counter(info.clone(), None)?;
        }
        // Two passes, since real files hold all host records before any GPU record.
        source.each_chunk(&mut |chunk| self.host_records(chunk))?;
        source.each_chunk(&mut |chunk| self.device_records(chunk))
    }

    fn metadata(&mut self) -> Result<()> {
        let patch = self.options.patch.to_string();
        let guid = self.options.guid(self.head);
        let version = format!("3.0.{patch}");
        let versioned = self.options.patch > 0;
        let early = self.options.early;
        let mut tags = vec![
            ("schema_version", if versioned { &version } else { "3" }),
            ("uuid", self.suffix),
            ("guid", if early { "{{guid}}" } else { &guid }),
        ];
        if early {
            tags.push(("upid", &guid));
        }
        if versioned {
            tags.push(("schema_version_major", "3"));
            tags.push(("schema_version_minor", "0"));
            tags.push(("schema_version_patch", &patch));
            tags.push(("schema_creation_time", "2026-01-01 00:00:00"));
        }
        for (tag, value) in tags {
            self.tables.insert("metadata", row![tag: tag, value: value])?;
        }
        Ok(())
    }

    fn process(&mut self) -> Result<()> {
        let run = self.head;
        self.tables.insert(
            "info_node",
            row![
                id: self.nid, hash: self.nid, machine_id: &json::machine_id(run),
                system_name: "Linux", hostname: &run.hostname, release: "6.8.0",
                version: "synthetic", hardware_name: "x86_64", domain_name: "(none)",
            ],
        )?;
        let (start, end) = if self.options.early { (0, 0) } else { run.span() };
        let variables = run.environment.iter();
        let environment: Map<_, _> = variables.map(|(k, v)| (k.clone(), json!(v))).collect();
        self.tables.insert(
            "info_process",
            row![
                id: self.pid, nid: self.nid, ppid: PARENT_PID, pid: self.pid,
                init: start, fini: end, start: start, end: end, command: &run.command,
                environment: &Value::Object(environment).to_string(),
            ],
        )?;
        Ok(())
    }

    fn agents(&mut self) -> Result<()> {
        for (logical, agent) in self.head.agents.iter().enumerate() {
            let properties = agent.properties(logical);
            let extdata = match self.options.early {
                true => "{}".into(),
                false => properties.to_string(),
            };
            self.tables.insert(
                "info_agent",
                row![
                    id: self.agent(agent.device), nid: self.nid, pid: self.pid,
                    type: agent.device.type_name(), absolute_index: agent.node_id,
                    logical_index: logical as u64, type_index: agent.device.type_index(),
                    uuid: properties["device_id"].as_u64(), name: &agent.name,
                    model_name: properties["model_name"].as_str(),
                    vendor_name: properties["vendor_name"].as_str(),
                    product_name: &agent.product, user_name: &agent.product, extdata: &extdata,
                ],
            )?;
        }
        Ok(())
    }

    fn kernels(&mut self) -> Result<()> {
        if self.head.kernels.is_empty() {
            return Ok(());
        }
        let object = json::code_object(self.head);
        self.tables.insert(
            "info_code_object",
            row![
                id: 1_u64, nid: self.nid, pid: self.pid, agent_id: self.agent(Device::Gpu(0)),
                uri: object["uri"].as_str(), load_base: object["load_base"].as_u64(),
                load_size: object["load_size"].as_u64(), load_delta: object["load_delta"].as_u64(),
                extdata: &object.to_string(),
            ],
        )?;
        for kernel in &self.head.kernels {
            let symbol = json::kernel_symbol(kernel);
            let ending = match self.options.early {
                true if kernel.name.ends_with(')') => " [clone .kd]",
                true => ".kd",
                false => "",
            };
            self.tables.insert(
                "info_kernel_symbol",
                row![
                    id: kernel.id, nid: self.nid, pid: self.pid, code_object_id: 1_u64,
                    kernel_name: &kernel.mangled, display_name: &format!("{}{ending}", kernel.name),
                    kernel_object: symbol["kernel_object"].as_u64(), kernarg_segment_size: 64_u64,
                    kernarg_segment_alignment: 16_u64, group_segment_size: kernel.lds,
                    private_segment_size: kernel.scratch, sgpr_count: kernel.sgprs,
                    arch_vgpr_count: kernel.vgprs, accum_vgpr_count: kernel.accum_vgprs,
                    extdata: &symbol.to_string(),
                ],
            )?;
        }
        Ok(())
    }

    pub(super) fn agent(&self, device: Device) -> u64 {
        let (node_id, logical) = agent::indexes(&self.head.agents, device);
        if self.options.is_systems() { logical + 1 } else { node_id }
    }

    pub(super) fn string(&mut self, text: &str) -> Result<u64> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        let id = self.tables.insert("string", row![string: text])?;
        self.strings.insert(text.into(), id);
        Ok(id)
    }

    pub(super) fn thread(&mut self, tid: u64) -> Result<u64> {
        if let Some(&id) = self.threads.get(&tid) {
            return Ok(id);
        }
        let systems = self.options.is_systems();
        let id = if systems { self.threads.len() as u64 + 1 } else { tid };
        self.threads.insert(tid, id);
        if !self.head.unlisted.threads.contains(&tid) {
            let name = systems.then(|| format!("Thread {tid}"));
            self.tables.insert(
                "info_thread",
                row![
                    id: id, nid: self.nid, ppid: PARENT_PID, pid: self.pid, tid: tid,
                    name: name.as_ref(),
                ],
            )?;
        }
        Ok(id)
    }

    pub(super) fn queue(&mut self, id: u64) -> Result<u64> {
        let name = first_use(&mut self.queues, &self.head.unlisted.queues, id, "Queue");
        self.named("info_queue", id, name)
    }

    pub(super) fn stream(&mut self, id: u64) -> Result<u64> {
        let name = first_use(&mut self.streams, &self.head.unlisted.streams, id, "Stream");
        self.named("info_stream", id, name)
    }

    fn named(&mut self, table: &'static str, id: u64, name: Option<String>) -> Result<u64> {
        if let Some(name) = &name {
            self.tables.insert(table, row![id: id, nid: self.nid, pid: self.pid, name: name])?;
        }
        Ok(id)
    }

    pub(super) fn track(&mut self, thread: Option<u64>, name: &str) -> Result<u64> {
        let tid = thread.map(|tid| self.thread(tid)).transpose()?;
        let name_id = self.string(name)?;
        if let Some(&id) = self.tracks.get(&(tid, name_id)) {
            return Ok(id);
        }
        let id = self.tables.insert(
            "track",
            row![
                nid: self.nid, pid: self.pid, tid: tid, name_id: name_id,
            ],
        )?;
        self.tracks.insert((tid, name_id), id);
        Ok(id)
    }

    /// The catalogue row of a counter. Only streaming counters have one an `instance`.
    pub(super) fn counter(
        &mut self,
        name: &str,
        device: Option<Device>,
        instance: Option<u64>,
    ) -> Result<u64> {
        let mut listed = self.counters.iter();
        if let Some((.., id)) = listed.find(|(info, at, _)| info.name == name && *at == instance) {
            return Ok(*id);
        }
        let info = CounterInfo { device, ..CounterInfo::new(name) };
        self.add_counter(info, instance)
    }

    /// The catalogue row of a sampled metric, which has one a device.
    pub(super) fn metric(&mut self, name: &str, units: &str, device: Device) -> Result<u64> {
        let device = Some(device);
        let mut listed = self.counters.iter();
        if let Some((.., id)) = listed.find(|(info, ..)| info.name == name && info.device == device) {
            return Ok(*id);
        }
        let info =
            CounterInfo { device, units: units.into(), block: String::new(), ..CounterInfo::new(name) };
        self.add_counter(info, None)
    }

    pub(super) fn add_counter(&mut self, info: CounterInfo, instance: Option<u64>) -> Result<u64> {
        let id = info.id.unwrap_or(self.counters.len() as u64 + 1);
        let origin = instance.map(|_| 0_u64);
        self.tables.insert(
            "info_pmc",
            row![
                id: id, nid: self.nid, pid: self.pid,
                agent_id: info.device.map(|device| self.agent(device)),
                target_arch: info.device.map_or("GPU", Device::type_name),
                event_code: 0_u64, instance_id: 0_u64, name: &info.name, symbol: &info.symbol,
                description: &info.name, long_description: "", component: "rocm", units: &info.units,
                value_type: "ABS", block: &info.block, expression: &info.expression,
                is_constant: 0_u64, is_derived: u64::from(!info.expression.is_empty()),
                spm_support: u64::from(instance.is_some()), xcc: origin, shader_engine: origin,
                instance: instance,
            ],
        )?;
        self.counters.push((info, instance, id));
        Ok(id)
    }
}

/// The name for an id that needs a row. Names count from 0 in order of first use, after the
/// default one, whose id is 0.
fn first_use(seen: &mut Vec<u64>, unlisted: &[u64], id: u64, noun: &str) -> Option<String> {
    if seen.contains(&id) || unlisted.contains(&id) {
        return None;
    }
    let number = seen.iter().filter(|&&earlier| earlier != 0).count();
    seen.push(id);
    Some(match id {
        0 => format!("Default {noun}"),
        _ => format!("{noun} {number}"),
    })
}
