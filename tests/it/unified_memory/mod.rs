//! Unified memory: one scenario, small enough to follow on paper, in every layout.

mod checks;
mod corpus;
mod reading;
mod report;
mod validator;

use std::path::{Path, PathBuf};

use rocvet_synth::{Activity, Agent, Device, Json, KfdStyle, Rocpd, Run, Trigger};
use serde_json::Value;

use crate::support::{rocvet_json, scratch};

const M: u64 = 1 << 20;
/// An allocation of 8 MiB.
const A: u64 = 0x7f00_0000_0000;
/// Memory with no recorded allocation.
const B: u64 = A + 64 * M;
const HOST: Device = Device::Cpu(0);
const GPU0: Device = Device::Gpu(0);
const GPU1: Device = Device::Gpu(1);

/// Node ids are neither row ids nor type indexes.
fn process() -> Run {
    let mut run = Run::new(77);
    run.agents = vec![Agent::cpu(0, 0), Agent::gpu(0, 2, "gfx942"), Agent::gpu(1, 5, "gfx942")];
    run.agents[0].name = "Some CPU".into();
    run.env("HSA_XNACK", "1");
    run
}

/// The comments say which MiB of `A` return to where they have been, and their share of the time.
fn scenario() -> Run {
    let mut run = process();
    run.alloc(A, 8 * M, 10, 20);
    run.fault(0, A + 0x1000, 1000..1500);
    run.migrate(Trigger::GpuFault, [HOST, GPU0], A..A + 2 * M, 1100..1400);
    run.activity(
        Activity::Fault { gpu: GPU0, address: A + 2 * M, is_write: true, migrated: true },
        1400..1900,
    );
    run.migrate(Trigger::GpuFault, [HOST, GPU0], A + 2 * M..A + 4 * M, 1500..1700);
    run.migrate(Trigger::CpuFault, [GPU0, HOST], A + M..A + 3 * M, 3000..3400);
    // 1 to 3: half of 800 ns.
    run.migrate(Trigger::Prefetch, [HOST, GPU0], A..A + 4 * M, 4000..4800);
    // 2 to 3: half of 600 ns.
    run.migrate(Trigger::CpuFault, [GPU0, HOST], A + 2 * M..A + 4 * M, 5000..5600);
    run.migrate(Trigger::Prefetch, [GPU0, GPU1], B..B + 6 * M, 6000..7000);
    run.migrate(Trigger::TtmEviction, [GPU1, HOST], B..B + M, 7100..7200).error(-12);
    run.activity(Activity::Eviction { gpu: GPU0, reason: "SVM" }, 8000..8500);
    run.activity(Activity::Reschedule { gpu: GPU0 }, 8200..8200);
    run.activity(Activity::Eviction { gpu: GPU1, reason: "TTM" }, 8400..8700);
    run.activity(Activity::Unmap { gpu: GPU0, reason: "MMU_NOTIFY", range: A..A + 4096 }, 9000..9000);
    run.activity(Activity::Dropped { count: 7 }, 9100..9100);
    run.kernel("sweep", 900, 1900);
    run.kernel("sweep", 2000, 3000);
    run.kernel("peer", 6500, 7500).gpu(1);
    run.kernel("elsewhere", 1000, 2000).gpu(1);
    run
}

/// rocprofiler-systems' database, then rocprofv3's database and JSON in each style.
fn layouts(run: &Run, directory: &Path) -> Vec<PathBuf> {
    let mut paths = vec![Rocpd::systems().write(run, directory.join("systems")).unwrap()];
    for kfd_style in [KfdStyle::Paired, KfdStyle::Instants, KfdStyle::Both] {
        let (run, directory) = (Run { kfd_style, ..run.clone() }, directory.join(format!("{kfd_style:?}")));
        paths.push(Rocpd::default().write(&run, &directory).unwrap());
        paths.push(Json::default().write(&run, &directory).unwrap());
    }
    paths
}

fn report_of(run: &Run) -> Value {
    let directory = scratch();
    rocvet_json!["unified-memory", Json::default().write(run, directory.path()).unwrap()]
}

/// Runs SQL on a generated database, with `{x}` for the table `rocpd_x`.
fn edit(database: &Path, sql: &str) {
    let database = rusqlite::Connection::open(database).unwrap();
    let find =
        "SELECT substr(name, 13) FROM sqlite_master WHERE type = 'table' AND name LIKE 'rocpd_region%'";
    let suffix: String = database.query_row(find, [], |row| row.get(0)).unwrap();
    let sql = regex::Regex::new(r"\{([a-z_]+)\}").unwrap().replace_all(sql, format!("rocpd_${{1}}{suffix}"));
    database.execute_batch(&format!("PRAGMA foreign_keys = OFF; {sql}")).unwrap();
}

/// Some keys of every row.
fn pick(rows: &Value, keys: &[&str]) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| keys.iter().map(|key| row[key].clone()).collect::<Value>())
        .collect()
}
