//! Waves as Chrome trace events: a process for each kernel of each directory, a thread for each wave.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::stream::{Event, What};
use super::waves::Wave;
use crate::sqtt::funcmap::Kind;

/// With no known rate, a cycle is shown as a nanosecond.
const ASSUMED_HZ: u64 = 1_000_000_000;

pub(crate) struct Perfetto<W> {
    out: W,
    is_first: bool,
    /// Processes and threads draw from one sequence: viewers keep only 32 bits of an id, and take
    /// a thread with its process's id for the main one.
    last_id: u32,
}

#[derive(Clone, Copy)]
struct Track {
    pid: u32,
    tid: u32,
    hz: u64,
}

impl<W: Write> Perfetto<W> {
    pub(crate) fn new(mut out: W) -> io::Result<Self> {
        out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
        Ok(Self { out, is_first: true, last_id: 0 })
    }

    pub(crate) fn add(&mut self, directory: &str, waves: &[Wave], clock_hz: Option<u64>) -> io::Result<()> {
        let hz = clock_hz.filter(|&hz| hz > 0).unwrap_or(ASSUMED_HZ);
        let mut processes = BTreeMap::new();
        let mut tracks = Vec::new();
        for wave in waves.iter().filter(|wave| !wave.events.is_empty()) {
            let kernel = wave.kernel.as_deref().unwrap_or("unknown kernel");
            let pid = match processes.get(kernel) {
                Some(&pid) => pid,
                None => self.name("process_name", None, &format!("{kernel} [{directory}]"))?,
            };
            processes.insert(kernel, pid);
            tracks.push((wave, Track { pid, tid: self.name("thread_name", Some(pid), &wave.name())?, hz }));
        }
        tracks.into_iter().try_for_each(|(wave, track)| self.wave(wave, track))
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.out.write_all(b"\n]}\n")?;
        self.out.flush()
    }

    /// Starts a process, or a thread of `pid`, and returns its id.
    fn name(&mut self, what: &str, pid: Option<u32>, name: &str) -> io::Result<u32> {
        self.last_id += 1;
        let (pid, tid) = (pid.unwrap_or(self.last_id), self.last_id);
        self.separate()?;
        let event = json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}});
        serde_json::to_writer(&mut self.out, &event)?;
        Ok(tid)
    }

    fn wave(&mut self, wave: &Wave, track: Track) -> io::Result<()> {
        let mut open: Vec<(&Event, i64)> = Vec::new();
        for event in &wave.events {
            self.close(&mut open, event.depth, track)?;
            let phase = match event.what {
                What::Scope { end, .. } => {
                    open.push((event, end.unwrap_or(wave.end)));
                    r#""B""#
                }
                _ => r#""i","s":"t""#,
            };
            self.event(phase, event, event.time, track)?;
            self.out.write_all(br#","args":"#)?;
            serde_json::to_writer(&mut self.out, &arguments(event))?;
            self.out.write_all(b"}")?;
        }
        self.close(&mut open, 0, track)
    }

    fn close(&mut self, open: &mut Vec<(&Event, i64)>, depth: usize, track: Track) -> io::Result<()> {
        for (scope, end) in open.drain(depth.min(open.len())..).rev() {
            self.event(r#""E""#, scope, end, track)?;
            self.out.write_all(b"}")?;
        }
        Ok(())
    }

    /// Writes an event up to its arguments.
    fn event(
        &mut self,
        phase: &str,
        event: &Event,
        cycles: i64,
        Track { pid, tid, hz }: Track,
    ) -> io::Result<()> {
        let category = match (&event.what, event.label.kind) {
            (What::Addresses(_), _) => "address",
            (_, Some(Kind::User)) => "user",
            _ => event.label.kind_label(),
        };
        // The format's unit is the microsecond. Integer picoseconds keep every cycle distinct.
        let picoseconds = u128::from(cycles.unsigned_abs()) * 1_000_000_000_000 / u128::from(hz);
        let (sign, whole, fraction) =
            (if cycles < 0 { "-" } else { "" }, picoseconds / 1_000_000, picoseconds % 1_000_000);
        self.separate()?;
        write!(
            self.out,
            r#"{{"ph":{phase},"pid":{pid},"tid":{tid},"ts":{sign}{whole}.{fraction:06},"cat":"sqtt.{category}","name":"#
        )?;
        Ok(serde_json::to_writer(&mut self.out, &event.label.name)?)
    }

    fn separate(&mut self) -> io::Result<()> {
        self.out.write_all(if std::mem::take(&mut self.is_first) { b"\n" } else { b",\n" })
    }
}

fn arguments(event: &Event) -> Value {
    let mut arguments = serde_json::Map::new();
    let mut set = |key: &str, value: Value| arguments.insert(key.to_owned(), value);
    set("id", event.id.into());
    set("cycle", event.time.into());
    if let Some(location) = &event.label.location {
        set("location", location.as_str().into());
    }
    match &event.what {
        What::Scope { end: None, .. } => set("unclosed", true.into()),
        What::Truncated => set("truncated", true.into()),
        What::Point { payload } if !payload.is_empty() => set("payload", payload.as_slice().into()),
        What::Addresses(block) => {
            let addresses: Vec<_> = block.addresses.iter().map(|address| format!("{address:#x}")).collect();
            set("exec", format!("{:#x}", block.exec).into());
            set("addresses", addresses.join(" ").into());
            block.indices.as_deref().and_then(|indices| set("indices", indices.into()))
        }
        _ => None,
    };
    arguments.into()
}
