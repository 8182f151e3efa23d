//! A HIP graph of identical kernels, replayed many times.

use super::timeline::{Lane, Timeline};
use super::{BASE_NS, DEFAULT_SEED, rank_process};
use crate::Run;

/// `kernels` × `iterations` dispatches of `simpleKernel`, each one workgroup of 256, with one
/// `hipGraphLaunch` an iteration. Without bubbles, a launch's kernels are under 2 µs apart.
#[derive(Clone, Debug, clap::Args)]
pub struct GraphBubbles {
    #[arg(long, default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    #[arg(long, default_value_t = Self::default().ranks)]
    pub ranks: u64,
    #[arg(long, default_value_t = Self::default().kernels)]
    pub kernels: u64,
    #[arg(long, default_value_t = Self::default().iterations)]
    pub iterations: u64,
    /// Make every Nth gap inside a launch a bubble, counting across launches; 0 for none.
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub bubble_every: u64,
    /// The exact length of a bubble.
    #[arg(long, default_value_t = Self::default().bubble_ns)]
    pub bubble_ns: i64,
}

impl Default for GraphBubbles {
    fn default() -> Self {
        Self {
            seed: DEFAULT_SEED,
            ranks: 1,
            kernels: 100,
            iterations: 10,
            bubble_every: 0,
            bubble_ns: 200_000,
        }
    }
}

impl GraphBubbles {
    pub fn runs(&self) -> Vec<Run> {
        (0..self.ranks).map(|rank| self.rank(rank)).collect()
    }

    /// Rank 0 alone.
    pub fn run(&self) -> Run {
        self.rank(0)
    }

    fn rank(&self, rank: u64) -> Run {
        let run = rank_process("./synthetic-graph-bubbles", rank, self.ranks);
        let mut t = Timeline::new(run, self.seed, rank, BASE_NS);
        t.call("hipGraphInstantiate", 900_000);
        for iteration in 0..self.iterations {
            t.range("graph_launch", |t| self.replay(t, iteration));
        }
        t.run
    }

    fn replay(&self, t: &mut Timeline, iteration: u64) {
        let call = t.spend(30_000);
        let mut schedule = Vec::new();
        for node in 0..self.kernels {
            let previous_end = t.drained[Lane::Compute as usize];
            let mut time = t.occupy(Lane::Compute, 2_400);
            let gap_number = iteration * (self.kernels - 1) + node;
            if node > 0 && gap_number.is_multiple_of(self.bubble_every) {
                let start = previous_end + self.bubble_ns;
                time = start..start + (time.end - time.start);
                t.drained[Lane::Compute as usize] = time.end;
            }
            schedule.push(("simpleKernel", time.start, time.end));
        }
        for dispatch in t.run.graph_launch(call, &schedule) {
            dispatch.device = crate::Device::Gpu(t.gpu);
            dispatch.grid = [256, 1, 1];
        }
        t.synchronize("hipStreamSynchronize");
    }
}
