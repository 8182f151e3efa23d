//! Streams created and destroyed in turn, so that the allocator hands out their pointers again.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::timeline::{Lane, Timeline};
use super::{BASE_NS, DEFAULT_SEED, rank_process};
use crate::source::create;
use crate::{Result, Run};

const STREAMS: u64 = 22;
/// Streams alive at once, and so the number of different pointers.
const LIVE_STREAMS: u64 = 4;

/// 22 dispatches of `emptyKernel`, on streams 1 to 22 in order.
#[derive(Clone, Debug, clap::Args)]
pub struct StreamReuse {
    #[arg(long, default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    #[arg(long, default_value_t = Self::default().ranks)]
    pub ranks: u64,
}

impl Default for StreamReuse {
    fn default() -> Self {
        Self { seed: DEFAULT_SEED, ranks: 1 }
    }
}

impl StreamReuse {
    pub fn runs(&self) -> Vec<Run> {
        (0..self.ranks).map(|rank| self.rank(rank)).collect()
    }

    /// Rank 0 alone.
    pub fn run(&self) -> Run {
        self.rank(0)
    }

    /// The raw pointer of each stream, in order of creation. All but four are recycled.
    pub fn pointers() -> Vec<u64> {
        let pointer = |stream| 0x5581_c3a0_1000 + 0x2c0 * (stream % LIVE_STREAMS);
        (0..STREAMS).map(pointer).collect()
    }

    /// Writes the pointers to `stream-pointers.txt`, in hex, one a line.
    pub fn write_pointers(dir: impl AsRef<Path>) -> Result<PathBuf> {
        let path = dir.as_ref().join("stream-pointers.txt");
        let mut output = create(&path)?;
        for pointer in Self::pointers() {
            writeln!(output, "{pointer:#x}")?;
        }
        output.flush()?;
        Ok(path)
    }

    fn rank(&self, rank: u64) -> Run {
        let run = rank_process("./synthetic-stream-reuse", rank, self.ranks);
        let mut t = Timeline::new(run, self.seed, rank, BASE_NS);
        for stream in 1..=STREAMS {
            if stream > LIVE_STREAMS {
                t.call("hipStreamDestroy", 60_000);
            }
            t.call("hipStreamCreate", 180_000);
            let call = t.spend(7_000);
            let time = t.occupy(Lane::Compute, 2_200);
            let dispatch = t.run.launch("emptyKernel", call, time).gpu(t.gpu);
            let queue = 1 + (stream - 1) % LIVE_STREAMS;
            dispatch.queue(queue).stream(stream).shape([1; 3], [1; 3]);
            t.synchronize("hipStreamSynchronize");
        }
        t.run
    }
}
