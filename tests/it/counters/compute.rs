//! rocprofiler-compute's workloads.

use serde_json::json;
use tempfile::TempDir;

use super::{assert_metric, only, row};
use crate::support::{column, rocvet, rocvet_json, scratch, write};

const SYSINFO: &str = "workload_name,command,gpu_model,gpu_arch,cu_per_gpu,simd_per_cu,num_xcd\nw,./app --token x,MI200,gfx90a,100,4,1\n";

const WIDE: &str = "\
Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,Workgroup_Size,obj,TCC_HIT[0],TCC_HIT[1],obj_1,TCC_MISS_sum,SQC_DCACHE_REQ_READ_1,Kernel_ID_2,GRBM_GUI_ACTIVE,GRBM_COUNT,SQ_ACTIVE_INST_VALU,Start_Timestamp,End_Timestamp
0,\"copy(int, int) [clone .kd]\",2,1024,256,0x7f,10,20,0x8f,10.0,7,3,1000,900,25000,1000.5,3000.5
1,\"copy(int, int) [clone .kd]\",2,1024,256,0x7f,10,20,0x8f,30.0,7,3,1000,900,25000,2000.0,4000.0
";

fn workload(pmc_perf: &str, sysinfo: &str) -> TempDir {
    let directory = scratch();
    write(&directory, "pmc_perf.csv", pmc_perf);
    write(&directory, "sysinfo.csv", sysinfo);
    directory
}

#[test]
fn a_wide_file_gives_counters_and_no_timeline() {
    let directory = workload(WIDE, SYSINFO);
    let timestamps = "Dispatch_ID,Kernel_Name,GPU_ID,queue-id,pid,Grid_Size,Start_Timestamp,End_Timestamp\n0,copy,2,0,9,1024,1,2\n";
    write(&directory, "timestamps.csv", timestamps);
    write(&directory, "pmc_perf_0.csv", timestamps);
    let report = rocvet_json!["counters", directory.path()];
    let names = [
        "GRBM_COUNT",
        "GRBM_GUI_ACTIVE",
        "SQC_DCACHE_REQ_READ_1",
        "SQ_ACTIVE_INST_VALU",
        "TCC_HIT",
        "TCC_MISS_sum",
    ];
    assert_eq!(column(&report["counters"], "counter"), names);
    assert_metric(&report, "copy(int, int)", "l2_hit_rate", 0.6);
    assert_metric(&report, "copy(int, int)", "valu_busy", 0.25);
    let summary = rocvet_json!["summary", directory.path()];
    assert_eq!(
        (&summary["kernels"][0]["calls"], &summary["kernels"][0]["total_ns"]),
        (&json!(2), &json!(4_000))
    );
    rocvet!["gaps", directory.path()].exits(3).complains("averages timestamps");
    // Its dispatches overlap, and active cycles exceed all cycles: both are artefacts of the replays.
    let verdict = rocvet_json!["check", directory.path()];
    assert!(
        column(&verdict["checks"], "status").iter().all(|status| status == "pass" || status == "skip"),
        "{verdict:#}"
    );
}

#[test]
fn an_empty_cell_is_a_missing_row() {
    only("counter-rows", workload(&WIDE.replace(",30.0,", ",,"), SYSINFO))
        .exits(1)
        .prints("lacks TCC_MISS_sum");
}

#[test]
fn omniperf_names_are_read() {
    let pmc_perf = "Index,KernelName,gpu-id,queue-id,pid,grd,wgr,lds,vgpr,sgpr,SQ_WAVES,BeginNs,EndNs\n0,copy.kd,0,0,9,1024,256,0,128,24,16,10,20\n";
    let directory = workload(pmc_perf, "workload_name,gpu_soc,numCU,numSIMD,name\nw,gfx908,120,4,mi100\n");
    let report = rocvet_json!["counters", directory.path()];
    assert_eq!(column(&report["counters"], "sum"), [16]);
    // 256 / 128 registers: two of ten waves.
    assert_metric(&report, "copy", "theoretical_occupancy", 0.2);
}

const LONG: &str = "GPU_ID,Dispatch_ID,Grid_Size,Workgroup_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n";
const FIRST: &str = "2,1,1024,256,copy,100,110,SQ_WAVES,16.0\n2,1,1024,256,copy,100,110,GRBM_COUNT,50.0\n";
const SECOND: &str =
    "2,1,1024,256,copy,900,930,SQ_WAVES,16.0\n2,1,1024,256,copy,900,930,GRBM_GUI_ACTIVE,60.0\n";

#[test]
fn a_long_file_tells_its_replays_apart() {
    let directory = workload(&[LONG, FIRST, SECOND].concat(), SYSINFO);
    let report = rocvet_json!["counters", directory.path()];
    assert_eq!(row(&report, "counters", "copy", "SQ_WAVES").unwrap()["sum"], 16);
    assert_eq!(column(&report["counters"], "pass"), [1, 2, 1]);
    assert_eq!(rocvet_json!["summary", directory.path()]["kernels"][0]["total_ns"], 20);
    only("counter-relations", &directory).exits(3);
    let together = "2,1,1024,256,copy,900,930,GRBM_COUNT,50.0\n";
    only("counter-relations", workload(&[LONG, SECOND, together, FIRST].concat(), SYSINFO)).exits(1);
}

#[test]
fn files_that_were_never_joined_are_passes() {
    let directory = scratch();
    write(&directory, "sysinfo.csv", SYSINFO);
    write(&directory, "results_pmc_perf_0.csv", [LONG, FIRST].concat());
    write(&directory, "results_pmc_perf_1.csv", [LONG, SECOND].concat());
    let report = rocvet_json!["counters", directory.path()];
    assert_eq!((&report["passes"], &report["dispatches"]), (&json!(2), &json!(1)));
}

#[test]
fn bad_input_is_named() {
    let nameless = workload(&[LONG, FIRST].concat().replace("Counter_Name", "Other"), SYSINFO);
    rocvet!["counters", nameless.path()].exits(2).complains("only one of Counter_Name");
    let directory = workload(&WIDE.replace("30.0", "many"), SYSINFO);
    rocvet!["counters", directory.path()].exits(2).complains("line 3: TCC_MISS_sum is \"many\"");
    rocvet!["counters", workload(WIDE, "a,b,c\n1,2,3\n").path()]
        .exits(2)
        .complains("sysinfo.csv: has no gpu_arch");
}
