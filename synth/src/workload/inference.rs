//! An inference loop, before and after a change that makes it slower.

use super::kernels;
use super::timeline::{Lane, Timeline};
use super::{BASE_NS, rank_process};
use crate::{Direction, Run};

const REQUESTS: usize = 12;
const LAYERS: usize = 2;

/// Each request is copied in, passes through two layers and is copied out. A whole run is up to
/// 1.5% faster or slower, as its seed has it.
#[derive(Clone, Debug)]
pub struct Inference {
    pub seed: u64,
    /// Attention spills to scratch and takes 18% longer, a cast is added, and the host pauses
    /// 120 µs longer before each request.
    pub is_regressed: bool,
}

impl Inference {
    pub fn run(&self) -> Run {
        let mut t = Timeline::new(rank_process("python3 synthetic_serve.py", 0, 1), self.seed, 0, BASE_NS);
        let per_mille = t.rng.i64(985..=1015);
        let mut layer = kernels::forward_layer();
        layer.extend(self.is_regressed.then(|| kernels::elementwise("CastFunctor", 6_000)));
        for spec in &mut layer {
            spec.ns = spec.ns * per_mille / 1000;
            if self.is_regressed && spec.name == "attn_fwd" {
                spec.ns = spec.ns * 118 / 100;
                spec.registers.0 = 128;
                t.run.symbol(&spec.name).scratch = 96;
            }
        }
        for _ in 0..REQUESTS {
            t.pause(if self.is_regressed { 320_000 } else { 200_000 });
            t.range("request", |t| {
                t.memcpy(Direction::HostToDevice, 1 << 20);
                for spec in layer.iter().cycle().take(LAYERS * layer.len()) {
                    t.launch(Lane::Compute, spec);
                }
                t.memcpy(Direction::DeviceToHost, 4096);
                t.synchronize("hipStreamSynchronize");
            });
        }
        t.run
    }
}
