//! A solver on managed memory, with the usual mistakes.

use std::ops::Range;

use super::{BASE_NS, rank_process};
use crate::{Activity, Device, Run, Trigger};

const MIB: u64 = 1 << 20;
/// The driver's default unit of migration.
const GRANULE: u64 = 2 * MIB;
const GRID: Range<u64> = 0x7f20_0000_0000..0x7f20_0000_0000 + 32 * MIB;
const WEIGHTS: Range<u64> = 0x7f20_1000_0000..0x7f20_1000_0000 + 16 * MIB;
const RESIDUAL: Range<u64> = 0x7f20_2000_0000..0x7f20_2000_0000 + GRANULE;
const UP: [Device; 2] = [Device::Cpu(0), Device::Gpu(0)];
const DOWN: [Device; 2] = [Device::Gpu(0), Device::Cpu(0)];
const GRANULE_NS: i64 = 90_000;

/// The weights are prefetched, the grid is faulted in, and the host reads the residual after
/// every iteration, so that it thrashes.
#[derive(Clone, Debug, clap::Args)]
pub struct ManagedMemory {
    #[arg(long, default_value_t = Self::default().iterations)]
    pub iterations: u64,
}

impl Default for ManagedMemory {
    fn default() -> Self {
        Self { iterations: 12 }
    }
}

struct Solver {
    run: Run,
    now: i64,
}

impl Solver {
    fn spend(&mut self, ns: i64) -> Range<i64> {
        self.now += ns;
        self.now - ns..self.now
    }

    /// A kernel that first faults on these granules, and then computes.
    fn kernel(&mut self, name: &str, faulted: Range<u64>, compute_ns: i64) {
        let call = self.spend(6_000);
        let start = self.spend(2_000).end;
        for address in faulted.step_by(GRANULE as usize) {
            let fault = self.spend(GRANULE_NS + 20_000);
            self.run.fault(0, address, fault.clone());
            let granule = address..address + GRANULE;
            self.run.migrate(Trigger::GpuFault, UP, granule, fault.start + 10_000..fault.end - 10_000);
        }
        let end = self.spend(compute_ns).end;
        self.run.launch(name, call, start..end);
    }

    fn unmap(&mut self, reason: &'static str, range: Range<u64>) {
        let time = self.spend(1_000);
        self.run.activity(Activity::Unmap { gpu: Device::Gpu(0), reason, range }, time);
    }
}

impl ManagedMemory {
    pub fn run(&self) -> Run {
        let mut solver = Solver { run: rank_process("./jacobi", 0, 1), now: BASE_NS };
        solver.run.env("HSA_XNACK", "1");
        for buffer in [GRID, WEIGHTS, RESIDUAL] {
            let time = solver.spend(30_000);
            solver.run.alloc(buffer.start, buffer.end - buffer.start, time.start, time.end);
        }
        let time = solver.spend(420_000);
        solver.run.migrate(Trigger::Prefetch, UP, WEIGHTS, time);
        let time = solver.spend(250_000);
        solver.run.activity(Activity::Eviction { gpu: Device::Gpu(0), reason: "SVM" }, time);
        for iteration in 0..self.iterations {
            solver.kernel("jacobi_step", if iteration == 0 { GRID } else { 0..0 }, 400_000);
            solver.kernel("residual_norm", RESIDUAL, 25_000);
            solver.unmap("MMU_NOTIFY_MIGRATE", RESIDUAL);
            let time = solver.spend(GRANULE_NS + 10_000);
            solver.run.migrate(Trigger::CpuFault, DOWN, RESIDUAL, time);
        }
        for buffer in [GRID, WEIGHTS, RESIDUAL] {
            solver.unmap("UNMAP_FROM_CPU", buffer.clone());
            let time = solver.spend(20_000);
            solver.run.free(buffer.start, time.start, time.end);
        }
        solver.run
    }
}
