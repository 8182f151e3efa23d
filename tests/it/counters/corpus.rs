//! Real captures.

use super::{assert_metric, row};
use crate::support::{corpus, rocvet, rocvet_json};

#[test]
#[ignore = "needs the corpus"]
fn dead_counters_on_a_radeon_fail() {
    rocvet!["check", corpus("csv/gfx1201-rocm724/sanity")]
        .exits(1)
        .prints("SQ_INSTS_VALU is 0")
        .prints("power state");
    for capture in ["derived", "ea_rd"] {
        let report = rocvet!["check", corpus("csv/gfx1201-rocm724").join(capture), "--format", "json"];
        assert_eq!(report.check("dead-counters")["status"], "warn");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn healthy_counters_raise_no_alarm() {
    let compute = ["MI200", "MI300X_A1_rocpd", "MI350"].map(|gpu| format!("legacy/compute/{gpu}"));
    let others = ["csv/gfx1201-rocm714", "csv/attention-mi350", "csv/course-passes", "csv/llama-decode"];
    for capture in compute.iter().map(String::as_str).chain(others) {
        let report = rocvet!["check", corpus(capture), "--format", "json"];
        assert_eq!(report.check("counter-rows")["status"], "pass", "{capture}");
        for id in ["wave-counts", "dead-counters", "counter-relations", "counter-passes"] {
            let check = report.check(id);
            assert!(check["status"] == "pass" || check["status"] == "skip", "{capture}: {check:#}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_l2_hit_rate_of_twelve_passes() {
    let report = rocvet_json!["counters", corpus("csv/course-passes")];
    assert_metric(&report, "mat_mult", "l2_hit_rate", 9_188_551.0 / 9_217_745.0);
    assert_eq!(report["passes"], 12);
}

#[test]
#[ignore = "needs the corpus"]
fn a_vector_copy_reads_the_bytes_that_it_must() {
    // Three copies of 2^20 doubles.
    let bytes = 3.0 * 8.0 * 1_048_576.0;
    for gpu in ["MI200", "MI300X_A1_rocpd"] {
        let report = rocvet_json!["counters", corpus("legacy/compute").join(gpu)];
        let read =
            row(&report, "metrics", "vecCopy", "memory_read_bytes").unwrap()["value"].as_f64().unwrap();
        assert!((read / bytes - 1.0).abs() < 0.007, "{gpu}: {read}");
    }
    // Its counters fit neither the formula for bytes read nor a sum over eight dies.
    let report = rocvet_json!["counters", corpus("legacy/compute/MI350")];
    assert!(
        ["memory_read_bytes", "valu_busy"]
            .iter()
            .all(|name| row(&report, "metrics", "vecCopy", name).is_none())
    );
}
