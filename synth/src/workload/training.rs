//! Data-parallel training of a small transformer.

use super::kernels::{self, Spec};
use super::timeline::{Lane, Timeline};
use super::{BASE_NS, DEFAULT_SEED, rank_process};
use crate::{Direction, Run};

const LAYERS: usize = 4;
const MIB: u64 = 1 << 20;
const WEIGHTS: u64 = 0x7e00_0000_0000;
const GRADIENTS: u64 = 0x7e01_0000_0000;
const WORKSPACE: u64 = 0x7e02_0000_0000;

/// A healthy capture with every kind of idle time.
///
/// Each step waits for its batch (far longer in step 3), copies it in, runs the forward pass,
/// the backward pass on a second thread with an all-reduce a layer on a second queue, and an
/// optimizer whose kernels are shorter than their launches. One graph replay ends the run.
/// Ranks are simulated apart, so their collectives do not line up.
#[derive(Clone, Debug, clap::Args)]
pub struct Training {
    #[arg(long, default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    #[arg(long, default_value_t = Self::default().ranks)]
    pub ranks: u64,
    #[arg(long, default_value_t = Self::default().steps)]
    pub steps: u64,
    /// When the processes start, in nanoseconds since boot.
    #[arg(long, default_value_t = BASE_NS)]
    pub base_ns: i64,
}

impl Default for Training {
    fn default() -> Self {
        Self { seed: DEFAULT_SEED, ranks: 1, steps: 6, base_ns: BASE_NS }
    }
}

impl Training {
    /// A `base_ns` from which timestamps do not survive a 64-bit float.
    pub const BEYOND_F64_NS: i64 = (1 << 60) + 1;

    pub fn runs(&self) -> Vec<Run> {
        (0..self.ranks).map(|rank| self.rank(rank)).collect()
    }

    /// Rank 0 alone.
    pub fn run(&self) -> Run {
        self.rank(0)
    }

    fn rank(&self, rank: u64) -> Run {
        let run = rank_process("python3 synthetic_train.py", rank, self.ranks);
        let mut t = Timeline::new(run, self.seed, rank, self.base_ns);
        t.range("setup", setup);
        for number in 0..self.steps {
            t.range("step", |t| step(t, number));
        }
        t.range("evaluate", replay_graph);
        free(&mut t, GRADIENTS);
        free(&mut t, WEIGHTS);
        t.run.lifetime = Some((self.base_ns, t.now + 100_000));
        t.run
    }
}

fn setup(t: &mut Timeline) {
    t.call("hipSetDevice", 40_000);
    t.call("hipStreamCreateWithFlags", 310_000);
    t.call("hipStreamCreateWithFlags", 290_000);
    allocate(t, WEIGHTS, 96 * MIB);
    allocate(t, GRADIENTS, 96 * MIB);
    t.memcpy(Direction::HostToDevice, 96 * MIB);
    t.synchronize("hipDeviceSynchronize");
    t.run.mark("weights loaded", t.now + 100);
}

fn step(t: &mut Timeline, number: u64) {
    t.range("load_batch", |t| {
        t.pause(if number == 3 { 14_000_000 } else { 1_300_000 });
        t.memcpy(Direction::HostToDevice, 8 * MIB);
    });
    allocate(t, WORKSPACE, 512 * MIB);
    t.range("forward", forward);
    // As in PyTorch, the backward pass has a thread of its own.
    t.thread = t.run.pid + 7;
    t.range("backward", backward);
    t.thread = t.run.pid;
    t.wait_for(Lane::Compute, Lane::Communication);
    t.memcpy(Direction::DeviceToHost, 4);
    t.synchronize("hipStreamSynchronize");
    t.range("optimizer", optimize);
    t.synchronize("hipDeviceSynchronize");
    free(t, WORKSPACE);
}

fn forward(t: &mut Timeline) {
    let specs = kernels::forward_layer();
    for _ in 0..LAYERS {
        t.range("layer", |t| layer(t, &specs));
    }
    t.launch(Lane::Compute, &kernels::rowwise("cunn_SoftMaxForward", 96_000));
}

fn backward(t: &mut Timeline) {
    let specs = kernels::backward_layer();
    for _ in 0..LAYERS {
        t.range("layer_grad", |t| layer(t, &specs));
        t.range("all_reduce", |t| {
            t.wait_for(Lane::Communication, Lane::Compute);
            t.launch(Lane::Communication, &kernels::all_reduce(880_000));
        });
    }
}

fn layer(t: &mut Timeline, specs: &[Spec]) {
    for spec in specs {
        t.pause(11_000);
        t.launch(Lane::Compute, spec);
        if spec.name == "attn_fwd" {
            // The recurring bubble: the next kernel is queued, yet starts late.
            t.drained[Lane::Compute as usize] += t.about(18_000);
        }
    }
}

fn optimize(t: &mut Timeline) {
    let specs = kernels::optimizer();
    for spec in specs.iter().cycle().take(LAYERS * specs.len()) {
        t.pause(42_000);
        t.launch(Lane::Compute, spec);
    }
}

fn replay_graph(t: &mut Timeline) {
    let specs = kernels::forward_layer();
    let call = t.spend(46_000);
    let nodes = specs.iter().cycle().take(LAYERS * specs.len());
    let mut schedule = Vec::new();
    for spec in nodes.clone() {
        let time = t.occupy(Lane::Compute, spec.ns);
        schedule.push((spec.name.as_str(), time.start, time.end));
    }
    for (dispatch, spec) in t.run.graph_launch(call, &schedule).iter_mut().zip(nodes) {
        dispatch.device = crate::Device::Gpu(t.gpu);
        dispatch.grid[0] = spec.workgroups * dispatch.workgroup[0];
    }
    t.synchronize("hipStreamSynchronize");
}

fn allocate(t: &mut Timeline, address: u64, bytes: u64) {
    let call = t.call("hipMalloc", 240_000);
    t.run.alloc(address, bytes, call.start + 2_000, call.end - 2_000).gpu(t.gpu);
}

fn free(t: &mut Timeline, address: u64) {
    let call = t.call("hipFree", 150_000);
    t.run.free(address, call.start + 2_000, call.end - 2_000);
}
