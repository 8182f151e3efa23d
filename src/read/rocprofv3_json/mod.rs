//! rocprofv3's `<prefix>_results.json`, streamed.

mod convert;
mod kfd;
mod records;

use std::path::{Path, PathBuf};

use self::convert::Converter;
use self::kfd::KfdRecords;
use super::detect::Detected;
use super::json_stream::JsonStream;
use super::source::{self, Drain, Reader, Source};
use super::vocabulary;
use crate::error::{Error, Result};
use crate::trace::{Allocations, Calls, Copies, Counters, Dispatches, Markers, ProcessTrace, UmEvents, Want};

const ROOT_KEY: &str = "rocprofiler-sdk-tool";
/// The keys that records refer to.
const TABLE_KEYS: [&str; 4] = ["agents", "strings", "kernel_symbols", "counters"];
/// Records are offered to the drain in batches of this many.
const BATCH_ROWS: usize = 32 << 10;

pub(super) fn detect(path: &Path, head: &[u8]) -> Result<Option<Detected>> {
    let is_capture = memchr::memmem::find(head, format!("\"{ROOT_KEY}\"").as_bytes()).is_some();
    let source = || {
        Source::new(path, vec![source::process(path, "json", "rocprofv3")], Json { path: path.to_owned() })
    };
    Ok(is_capture.then(|| Detected::Capture(vec![source()])))
}

struct Json {
    path: PathBuf,
}

impl Json {
    /// Calls `visit` before each process's object, which it must take.
    fn for_each_process(&self, mut visit: impl FnMut(&mut JsonStream, usize) -> Result<()>) -> Result<usize> {
        let mut json = JsonStream::open(&self.path)?;
        let mut count = 0;
        let mut process = |json: &mut JsonStream| {
            count += 1;
            visit(json, count - 1)
        };
        json.object(|json, key| match key {
            ROOT_KEY if json.is_at_array()? => json.array(&mut process),
            ROOT_KEY => process(json),
            _ => json.skip(),
        })?;
        json.end()?;
        if count == 0 {
            return Err(Error::file(&self.path, format!("has no process under \"{ROOT_KEY}\"")));
        }
        Ok(count)
    }
}

impl Reader for Json {
    fn read(&self, want: Want, processes: &mut Vec<ProcessTrace>, drain: Drain) -> Result<()> {
        let template = processes[0].process.clone();
        let mut passes: Vec<Pass> = Vec::new();
        // Key order varies. Records that come before their tables are read on a second pass.
        for is_second in [false, true] {
            if is_second && passes.iter().all(|pass| pass.deferred.is_empty()) {
                break;
            }
            self.for_each_process(|json, position| {
                if position == processes.len() {
                    processes.push(ProcessTrace::new(template.clone(), want));
                }
                if position == passes.len() {
                    passes.push(Pass { want, ..Pass::default() });
                }
                let (pass, trace) = (&mut passes[position], &mut processes[position]);
                json.object(|json, key| {
                    pass.read_key(json, key, is_second, trace, &mut |trace| drain(position, trace))
                })
            })?;
        }
        for (pass, trace) in passes.into_iter().zip(processes) {
            pass.kfd.finish(trace);
            pass.converter.finish(pass.had_kernel_trace, want.any(Counters::ALL), trace);
        }
        Ok(())
    }

    fn count_processes(&self) -> Result<Option<usize>> {
        self.for_each_process(|json, _| json.skip()).map(Some)
    }
}

/// The reading of one process.
#[derive(Default)]
struct Pass {
    want: Want,
    converter: Converter,
    kfd: KfdRecords,
    tables_seen: usize,
    deferred: Vec<String>,
    had_kernel_trace: bool,
}

type DrainOne<'a> = &'a mut dyn FnMut(&mut ProcessTrace);

impl Pass {
    fn read_key(
        &mut self,
        json: &mut JsonStream,
        key: &str,
        is_second: bool,
        trace: &mut ProcessTrace,
        drain: DrainOne,
    ) -> Result<()> {
        if is_second && !self.deferred.iter().any(|deferred| deferred == key) {
            return json.skip();
        }
        self.tables_seen += usize::from(TABLE_KEYS.contains(&key));
        let converter = &mut self.converter;
        match key {
            "metadata" => json.value().map(|metadata| describe(metadata, trace)),
            "agents" => json.each(|agent| converter.add_agent(agent, trace)),
            "counters" => json.each(|counter| converter.add_counter_info(counter, trace)),
            "kernel_symbols" if self.want.any(Dispatches::ALL) => {
                json.each(|symbol| converter.add_kernel(symbol, trace))
            }
            "strings" => json.object(|json, key| match key {
                "buffer_records" => json.each(|kind| {
                    self.kfd.add_kind(&kind, trace);
                    converter.add_kind(kind, trace)
                }),
                "marker_api" => json.each(|message| converter.add_message(message, trace)),
                _ => json.skip(),
            }),
            "buffer_records" | "callback_records" if !is_second && self.tables_seen < TABLE_KEYS.len() => {
                self.deferred.push(key.to_owned());
                json.skip()
            }
            "buffer_records" => json.object(|json, array| self.read_records(json, array, trace, drain)),
            "callback_records" => json.object(|json, array| match array {
                "counter_collection" if self.want.any(Dispatches::ALL) => {
                    json.each(|record| converter.add_counters(&record, self.want.any(Counters::ALL), trace))
                }
                _ => json.skip(),
            }),
            _ => json.skip(),
        }
    }

    fn read_records(
        &mut self,
        json: &mut JsonStream,
        array: &str,
        trace: &mut ProcessTrace,
        drain: DrainOne,
    ) -> Result<()> {
        let (converter, want) = (&self.converter, self.want);
        let mut offer = |trace: &mut ProcessTrace| {
            if (trace.dispatches.len() + trace.calls.len()).is_multiple_of(BATCH_ROWS)
                && !want.any(Counters::ALL)
            {
                drain(trace);
            }
        };
        match array {
            "kernel_dispatch" if want.any(Dispatches::ALL) => json.each(|record| {
                self.had_kernel_trace = true;
                let dispatch = converter.dispatch(&record, trace);
                trace.tables.dispatches.push(dispatch);
                offer(trace);
            }),
            "memory_copy" if want.any(Copies::ALL) => json.each(|record| converter.add_copy(&record, trace)),
            "memory_allocation" | "scratch_memory" if want.any(Allocations::ALL) => {
                json.each(|record| converter.add_allocation(&record, trace))
            }
            "kfd" if want.any(UmEvents::ALL) => json.each(|record| self.kfd.add(&record, converter, trace)),
            api if api.ends_with("_api")
                && (want.any(Calls::ALL) || (api == "marker_api" && want.any(Markers::ALL))) =>
            {
                json.each(|record| {
                    converter.add_call(&record, trace);
                    offer(trace);
                })
            }
            _ => json.skip(),
        }
    }
}

fn describe(metadata: records::Metadata, trace: &mut ProcessTrace) {
    let process = &mut trace.process;
    process.pid = metadata.pid;
    process.hostname = metadata.node.and_then(|node| node.hostname).filter(|name| !name.is_empty());
    process.program = metadata.command.and_then(|words| vocabulary::program(words.first()?));
    [process.start_ns, process.end_ns] =
        [metadata.init_time, metadata.fini_time].map(|time| Some(time.0).filter(|time| *time > 0));
}
