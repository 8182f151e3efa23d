//! Writes rocprofv3's JSON.

mod kfd;
mod names;
mod records;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::names::Names;
use self::records::Records;
use crate::builder::fingerprint;
use crate::source::{Source, create};
use crate::{Device, Kernel, Result, Run};

const LOAD_BASE: u64 = 0x7f40_0000_0000;

/// How to write JSON. The default is rocprofv3 from ROCm 7.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json {
    /// Reverses the keys of every object, so that records precede the tables they refer to.
    pub reversed_keys: bool,
    /// ROCm 6.2's shape: other kind numbers, and no streams, allocations, host name, command,
    /// call arguments or counter timestamps.
    pub rocm62: bool,
}

/// A part of the document. Arrays of records are made a chunk at a time.
enum Node<'a> {
    Value(Value),
    Object(Vec<(&'static str, Node<'a>)>),
    Array(Box<RecordsOfChunk<'a>>),
}

type RecordsOfChunk<'a> = dyn Fn(&Run) -> Vec<Value> + 'a;

fn array<'a>(of_chunk: impl Fn(&Run) -> Vec<Value> + 'a) -> Node<'a> {
    Node::Array(Box::new(of_chunk))
}

impl Json {
    pub fn reversed() -> Self {
        Self { reversed_keys: true, ..Self::default() }
    }

    /// Writes `<pid>_results.json`.
    pub fn write(self, run: &Run, dir: impl AsRef<Path>) -> Result<PathBuf> {
        self.write_sources(&[run], dir.as_ref())
    }

    /// Writes several processes to `out_results.json`.
    pub fn write_merged(self, runs: &[Run], dir: impl AsRef<Path>) -> Result<PathBuf> {
        let sources: Vec<_> = runs.iter().map(|run| run as &dyn Source).collect();
        self.write_sources(&sources, dir.as_ref())
    }

    pub(crate) fn write_sources(self, sources: &[&dyn Source], dir: &Path) -> Result<PathBuf> {
        let path = dir.join(match sources {
            [only] => format!("{}_results.json", only.head().pid),
            _ => "out_results.json".into(),
        });
        let mut output = create(&path)?;
        output.write_all(br#"{"rocprofiler-sdk-tool":["#)?;
        let mut separator = "";
        for &source in sources {
            output.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
            let records = Records {
                head: source.head(),
                names: Names::collect(source, !self.rocm62)?,
                rocm7: !self.rocm62,
            };
            self.write_node(&mut output, process(&records), source)?;
        }
        output.write_all(b"]}\n")?;
        output.flush()?;
        Ok(path)
    }

    fn write_node(self, output: &mut impl Write, node: Node, source: &dyn Source) -> Result<()> {
        let mut separator = "";
        match node {
            Node::Value(value) => self.write_value(output, value)?,
            Node::Object(mut entries) => {
                if self.reversed_keys {
                    entries.reverse();
                }
                output.write_all(b"{")?;
                for (key, node) in entries {
                    write!(output, "{}\"{key}\":", std::mem::replace(&mut separator, ","))?;
                    self.write_node(output, node, source)?;
                }
                output.write_all(b"}")?;
            }
            Node::Array(of_chunk) => {
                output.write_all(b"[")?;
                source.each_chunk(&mut |chunk| {
                    of_chunk(chunk).into_iter().try_for_each(|value| {
                        output.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
                        self.write_value(output, value)
                    })
                })?;
                output.write_all(b"]")?;
            }
        }
        Ok(())
    }

    fn write_value(self, output: &mut impl Write, value: Value) -> Result<()> {
        let value = if self.reversed_keys { reverse_keys(value) } else { value };
        Ok(serde_json::to_writer(output, &value)?)
    }
}

fn reverse_keys(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(reverse_keys).collect(),
        Value::Object(entries) => {
            let reversed = entries.into_iter().rev();
            reversed.map(|(key, value)| (key, reverse_keys(value))).collect()
        }
        other => other,
    }
}

fn process<'a>(records: &'a Records) -> Node<'a> {
    let run = records.head;
    let agents = run.agents.iter().enumerate();
    let agents = agents.map(|(logical, agent)| agent.properties(logical));
    let placeholder = json!({"size": 0, "code_object_id": 0, "agent_id": {"handle": 0}, "uri": ""});
    let counters = array(|chunk| records.counter_collection(chunk));
    Node::Object(vec![
        ("metadata", Node::Value(metadata(run, records.rocm7))),
        ("agents", Node::Value(agents.collect())),
        ("counters", Node::Value(records.names.catalogue(run))),
        ("strings", strings(&records.names)),
        ("code_objects", Node::Value(json!([placeholder, code_object(run)]))),
        ("kernel_symbols", Node::Value(kernel_symbols(run))),
        ("summary", Node::Value(json!([]))),
        ("callback_records", Node::Object(vec![("counter_collection", counters)])),
        ("buffer_records", buffer_records(records)),
    ])
}

fn strings(names: &Names) -> Node<'static> {
    let messages = array(|chunk| {
        let markers = chunk.markers.iter();
        markers.map(|m| json!({"key": m.correlation, "value": m.text})).collect()
    });
    Node::Object(vec![
        ("callback_records", Node::Value(json!([]))),
        ("buffer_records", Node::Value(names.kind_table())),
        ("marker_api", messages),
        ("correlation_id", Node::Value(json!({"external": names.rename_table()}))),
        ("counters", Node::Value(json!({"dimension_ids": []}))),
        ("pc_sample_instructions", Node::Value(json!([]))),
        ("pc_sample_comments", Node::Value(json!([]))),
    ])
}

fn buffer_records<'a>(records: &'a Records) -> Node<'a> {
    let calls = |family| (family, array(move |chunk| records.calls(chunk, family)));
    let mut arrays = vec![
        ("kernel_dispatch", array(|chunk| records.dispatches(chunk))),
        calls("hip_api"),
        calls("hsa_api"),
        ("marker_api", array(|chunk| records.markers(chunk))),
        calls("rccl_api"),
        ("memory_copy", array(|chunk| records.copies(chunk))),
    ];
    if records.rocm7 {
        arrays.push(("memory_allocation", array(|chunk| records.allocations(chunk))));
    }
    arrays.push(("scratch_memory", array(|chunk| records.scratch(chunk))));
    if !records.head.kfd.is_empty() {
        arrays.push(("kfd", array(|chunk| records.kfd(chunk))));
    }
    Node::Object(arrays)
}

fn metadata(run: &Run, rocm7: bool) -> Value {
    let (start, end) = run.span();
    let mut metadata = json!({"pid": run.pid, "init_time": start, "fini_time": end});
    if rocm7 {
        metadata["node"] = json!({
            "id": 0, "hash": 0, "machine_id": machine_id(run), "system_name": "Linux",
            "hostname": run.hostname, "release": "6.8.0", "version": "synthetic",
            "hardware_name": "x86_64", "domain_name": "(none)",
        });
        metadata["command"] = run.command.split(' ').collect();
        metadata["config"] = json!({"json_output": true, "kernel_rename": false});
    }
    metadata
}

fn kernel_symbols(run: &Run) -> Value {
    let mut placeholder = kernel_symbol(&Kernel { name: "0".into(), ..Kernel::default() });
    for key in ["size", "code_object_id", "kernel_object"] {
        placeholder[key] = json!(0);
    }
    let symbols = run.kernels.iter().map(kernel_symbol);
    [placeholder.clone()].into_iter().chain(symbols).chain([placeholder]).collect()
}

pub(crate) fn machine_id(run: &Run) -> String {
    format!("{:032x}", fingerprint(&run.hostname))
}

/// The one code object, which holds every kernel. rocpd keeps the same in `extdata`.
pub(crate) fn code_object(run: &Run) -> Value {
    json!({
        "size": 88, "code_object_id": 1, "agent_id": records::agent(run, Device::Gpu(0)),
        "uri": format!("memory://{}#offset=0x1000&size=1048576", run.pid),
        "load_base": LOAD_BASE, "load_size": 1 << 20, "load_delta": LOAD_BASE, "storage_type": 2,
    })
}

/// rocpd keeps the same in `extdata`.
pub(crate) fn kernel_symbol(kernel: &Kernel) -> Value {
    json!({
        "size": 88, "kernel_id": kernel.id, "code_object_id": 1, "kernel_name": kernel.mangled,
        "kernel_object": LOAD_BASE + 64 * (kernel.id % (1 << 14)),
        "kernarg_segment_size": 64, "kernarg_segment_alignment": 16,
        "group_segment_size": kernel.lds, "private_segment_size": kernel.scratch,
        "sgpr_count": kernel.sgprs, "arch_vgpr_count": kernel.vgprs,
        "accum_vgpr_count": kernel.accum_vgprs, "formatted_kernel_name": kernel.name,
        "demangled_kernel_name": kernel.name, "truncated_kernel_name": kernel.truncated_name(),
    })
}
