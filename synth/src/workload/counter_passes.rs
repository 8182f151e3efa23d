//! A run of two counter passes on a gfx942, with counters that agree with each other.

use std::path::Path;

use crate::{Format, Result, Run};

const DIES: usize = 8;
const CYCLES_PER_NS: f64 = 2.0;
const CUS: f64 = 304.0;

struct Kernel {
    name: &'static str,
    duration_ns: i64,
    work_items: u32,
    /// Vector, accumulation and scalar.
    registers: [u64; 3],
    lds_bytes: u64,
    /// Achieved occupancy, VALU busy and MFMA busy, as fractions.
    busy: [f64; 3],
    /// L2 hits, and the misses that were 128-byte reads and 64-byte writes.
    l2: [f64; 3],
}

const KERNELS: [Kernel; 2] = [
    Kernel {
        name: "gemm",
        duration_ns: 400_000,
        work_items: 1 << 18,
        registers: [128, 128, 48],
        lds_bytes: 16 << 10,
        busy: [0.2, 0.25, 0.6],
        l2: [7_200_000.0, 600_000.0, 200_000.0],
    },
    Kernel {
        name: "saxpy",
        duration_ns: 50_000,
        work_items: 1 << 23,
        registers: [8, 0, 16],
        lds_bytes: 0,
        busy: [0.8, 0.05, 0.0],
        l2: [262_144.0, 524_288.0, 524_288.0],
    },
];

impl Kernel {
    fn counters(&self, pass: u64) -> [(&'static str, f64); 7] {
        let (cycles, waves) = (self.duration_ns as f64 * CYCLES_PER_NS, f64::from(self.work_items / 64));
        let ([occupancy, valu, mfma], [hits, reads, writes]) = (self.busy, self.l2);
        match pass {
            1 => [
                ("GRBM_GUI_ACTIVE", cycles * DIES as f64),
                ("SQ_WAVES", waves),
                ("SQ_WAVE_CYCLES", occupancy * 8.0 * CUS * cycles),
                ("SQ_ACTIVE_INST_VALU", valu * CUS * cycles),
                ("SQ_VALU_MFMA_BUSY_CYCLES", mfma * 4.0 * CUS * cycles),
                ("TCC_HIT", hits),
                ("TCC_MISS", reads + writes),
            ],
            _ => [
                ("SQ_INSTS_VALU", valu * CUS * cycles),
                ("TCC_REQ", hits + reads + writes),
                ("TCC_EA0_RDREQ", reads),
                ("TCC_EA0_RDREQ_32B", 0.0),
                ("TCC_BUBBLE", reads),
                ("TCC_EA0_WRREQ", writes),
                ("TCC_EA0_WRREQ_64B", writes),
            ],
        }
    }
}

/// Writes `pass_1/` and `pass_2/` under `dir`: three dispatches each of `gemm` and `saxpy`.
pub fn write_counter_passes(format: Format, dir: &Path) -> Result<()> {
    for pass in [1, 2] {
        let mut run = Run::new(41_000 + pass).with_gpus(&["gfx942"]);
        for (kernel, start) in KERNELS.iter().cycle().zip((1..=6).map(|step| step * 1_000_000)) {
            let [vgprs, accum_vgprs, sgprs] = kernel.registers;
            let mut dispatch = run
                .kernel(kernel.name, start, start + kernel.duration_ns)
                .shape([kernel.work_items, 1, 1], [256, 1, 1])
                .registers(vgprs, accum_vgprs, sgprs)
                .lds(kernel.lds_bytes);
            for (counter, total) in kernel.counters(pass) {
                dispatch = dispatch.counter(counter, [(total / DIES as f64).round(); DIES]);
            }
        }
        run.write(format, dir.join(format!("pass_{pass}")))?;
    }
    Ok(())
}
