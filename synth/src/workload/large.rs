//! The benchmark's inputs, generated a chunk at a time.

use std::fs;
use std::path::{Path, PathBuf};

use super::kernels::{self, Spec};
use super::timeline::{Lane, Timeline};
use super::{BASE_NS, DEFAULT_SEED, rank_process};
use crate::source::Source;
use crate::{Counter, Dispatch, Format, Result, Run};

const CHUNK_DISPATCHES: u64 = 500;

/// Launch calls and their dispatches, in equal numbers, on two queues.
#[derive(Clone, Debug, clap::Args)]
pub struct Large {
    #[arg(long, default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    #[arg(long, default_value_t = 1)]
    pub ranks: u64,
    /// Dispatches for each rank.
    #[arg(long)]
    pub dispatches: u64,
    /// Open a ROCTx range before each launch, and close them all when they are this deep.
    #[arg(long, default_value_t = 0)]
    pub marker_depth: usize,
}

/// Dispatches with eight counters each, and no other trace.
#[derive(Clone, Debug, clap::Args)]
pub struct LargeCounters {
    #[arg(long, default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    #[arg(long, default_value_t = 1)]
    pub ranks: u64,
    /// Per-instance values for each rank, rounded up to whole dispatches of 400. CSV holds
    /// their sums, 8 rows a dispatch.
    #[arg(long)]
    pub rows: u64,
}

impl Large {
    pub fn new(dispatches: u64) -> Self {
        Self { seed: DEFAULT_SEED, ranks: 1, dispatches, marker_depth: 0 }
    }

    /// Writes each rank under `dir/<hostname>/`, and returns the only rank's file, or `dir`.
    pub fn write(&self, format: Format, dir: impl AsRef<Path>) -> Result<PathBuf> {
        self.write_ranks(Values::None, format, dir.as_ref())
    }

    fn write_ranks(&self, values: Values, format: Format, dir: &Path) -> Result<PathBuf> {
        let mut last = dir.into();
        for rank in 0..self.ranks {
            let process = Process::new(self, rank, values)?;
            last = format.write_source(&process, &dir.join(&process.head.hostname))?;
        }
        Ok(if self.ranks == 1 { last } else { dir.into() })
    }
}

impl LargeCounters {
    /// The instances of the eight counters on a gfx942.
    pub const ROWS_PER_DISPATCH: u64 = 400;

    pub fn new(rows: u64) -> Self {
        Self { seed: DEFAULT_SEED, ranks: 1, rows }
    }

    /// Writes each rank under `dir/<hostname>/`, and returns the only rank's file, or `dir`.
    pub fn write(&self, format: Format, dir: impl AsRef<Path>) -> Result<PathBuf> {
        let trace = Large {
            seed: self.seed,
            ranks: self.ranks,
            ..Large::new(self.rows.div_ceil(Self::ROWS_PER_DISPATCH))
        };
        let values = match format {
            Format::Csv => Values::Summed,
            Format::Rocpd | Format::Json => Values::PerInstance,
        };
        trace.write_ranks(values, format, dir.as_ref())
    }

    /// Writes one rank's counter CSV of `bytes`, give or take a few percent.
    pub fn write_csv_of_size(bytes: u64, seed: u64, dir: impl AsRef<Path>) -> Result<PathBuf> {
        const PROBE_DISPATCHES: u64 = 2_000;
        let write = |dispatches: u64| {
            let rows = dispatches.saturating_mul(Self::ROWS_PER_DISPATCH);
            Self { seed, ..Self::new(rows) }.write(Format::Csv, &dir)
        };
        let probe_bytes = fs::metadata(write(PROBE_DISPATCHES)?)?.len();
        write(bytes.div_ceil(probe_bytes / PROBE_DISPATCHES))
    }
}

/// Which counter values dispatches carry.
#[derive(Clone, Copy, PartialEq)]
enum Values {
    None,
    PerInstance,
    /// The same totals without the cost of making instances that CSV would only add up.
    Summed,
}

struct Process<'a> {
    settings: &'a Large,
    rank: u64,
    values: Values,
    specs: Vec<Spec>,
    head: Run,
}

impl<'a> Process<'a> {
    fn new(settings: &'a Large, rank: u64, values: Values) -> Result<Self> {
        let mut head = rank_process("./synthetic-large", rank, settings.ranks);
        if values != Values::None {
            head.counters_only = true;
            head.environment.retain(|(name, _)| name != "ROCPROF_KERNEL_TRACE");
        }
        let mut process = Self { settings, rank, values, specs: kernels::variety(), head };
        // The head needs the kernels and the end time, which a dry run supplies.
        let end = process.simulate(Values::None, &mut |_| Ok(()))?;
        process.head.kernels = end.run.kernels;
        process.head.lifetime = Some((BASE_NS, end.now + 1_000));
        Ok(process)
    }

    fn simulate(&self, values: Values, visit: &mut dyn FnMut(&Run) -> Result<()>) -> Result<Timeline> {
        let Large { seed, dispatches, marker_depth, .. } = *self.settings;
        let mut t = Timeline::new(self.head.clone(), seed, self.rank, BASE_NS);
        let all_reduce = kernels::all_reduce(120_000);
        let mut open_ranges = Vec::new();
        for number in 1..=dispatches {
            if marker_depth > 0 {
                open_ranges.push(t.spend(300).start);
            }
            let mut dispatch = match number % 64 {
                0 => t.launch(Lane::Communication, &all_reduce),
                _ => {
                    let spec = &self.specs[t.rng.u32(..self.specs.len() as u32) as usize];
                    t.launch(Lane::Compute, spec)
                }
            };
            dispatch.counters = counters(&dispatch, values);
            if open_ranges.len() == marker_depth || number == dispatches {
                close_ranges(&mut t, &mut open_ranges);
            }
            // Now and then the host falls behind; collecting counters serializes every kernel.
            if t.rng.u32(..40) == 0 || self.head.counters_only {
                t.catch_up();
                t.pause(25_000);
            }
            if number % CHUNK_DISPATCHES == 0 || number == dispatches {
                flush(&mut t.run, visit)?;
            }
        }
        t.catch_up();
        Ok(t)
    }
}

impl Source for Process<'_> {
    fn head(&self) -> &Run {
        &self.head
    }

    fn each_chunk(&self, visit: &mut dyn FnMut(&Run) -> Result<()>) -> Result<()> {
        self.simulate(self.values, visit).map(drop)
    }
}

fn close_ranges(t: &mut Timeline, open: &mut Vec<i64>) {
    while let Some(start) = open.pop() {
        let end = t.spend(300).end;
        t.run.range(&format!("scope_{}", open.len()), start, end);
    }
}

fn flush(chunk: &mut Run, visit: &mut dyn FnMut(&Run) -> Result<()>) -> Result<()> {
    if chunk.counters_only {
        chunk.calls.clear();
    }
    visit(chunk)?;
    chunk.calls.clear();
    chunk.dispatches.clear();
    chunk.markers.clear();
    Ok(())
}

/// Believable values for a gfx942: 8 dies, 32 shader engines and 128 L2 channels at 2.1 GHz.
fn counters(dispatch: &Dispatch, values: Values) -> Vec<Counter> {
    if values == Values::None {
        return Vec::new();
    }
    let cycles = dispatch.end.abs_diff(dispatch.start) * 21 / 10;
    let waves = u64::from(dispatch.grid[0]) / 64;
    let requests = cycles * 30;
    let misses = requests / (3 + dispatch.kernel_id % 17);
    let totals = [
        ("GRBM_COUNT", 8, 8 * (cycles + 900)),
        ("GRBM_GUI_ACTIVE", 8, 8 * cycles),
        ("SQ_WAVES", 32, waves),
        ("SQ_INSTS_VALU", 32, waves * (20 + dispatch.kernel_id)),
        ("SQ_BUSY_CYCLES", 32, 29 * cycles),
        ("SQ_WAVE_CYCLES", 32, waves.min(4_000) * cycles / 5),
        ("TCC_HIT", 128, requests - misses),
        ("TCC_MISS", 128, misses),
    ];
    let counter = |(name, instances, total): (&str, u64, u64)| {
        let count = if values == Values::Summed { 1 } else { instances };
        // These shares add up to the total exactly.
        let share = |instance| ((total + instance) / count) as f64;
        Counter { name: name.into(), instances: (0..count).map(share).collect() }
    };
    totals.map(counter).into()
}
