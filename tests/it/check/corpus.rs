//! The verdicts on real captures.

use super::{check_path, expect, expect_clean, ids_with};
use crate::support::{corpus, rocvet};

#[test]
#[ignore = "needs the corpus"]
fn healthy_captures_pass_without_a_warning() {
    for name in [
        "rocpd/llama-r9700",
        "rocpd/api-only-w7800",
        "csv/wave-mi350",
        "csv/course-trace",
        "legacy/rocprof-v1",
        "legacy/rocprof-v2",
        "legacy/rpd-matmul",
        "legacy/rpd-mixtral-8-ranks",
    ] {
        expect_clean(check_path(&corpus(name)));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn overlaps_under_a_microsecond_are_normal() {
    let ran = expect_clean(check_path(&corpus("json")));
    expect(
        ran,
        "queue-overlap",
        "pass",
        "1,275 same-queue overlaps among 43,915 dispatches, of at most 568 ns",
    );
}

#[test]
#[ignore = "needs the corpus"]
fn rocprofiler_systems_warns_of_its_copies_and_its_power() {
    let ran = check_path(&corpus("rocpd/rocprofsys-w7800")).exits(0);
    assert_eq!(ids_with(&ran, "warn"), ["copy-directions", "sampled-values"]);
}

#[test]
#[ignore = "needs the corpus"]
fn each_defect_of_the_early_writer_is_reported() {
    let ran = rocvet!["check", corpus("rocpd/rocprofsys-early")].exits(1);
    let defects = [
        "1,074 host regions repeating a GPU record",
        "3,204 event rows that no record refers to",
        "every size in rocpd_memory_copy is 96",
        "no dispatch for 1,000 of 1,000 launch calls",
        "the links are broken",
        "device_power on GPU 0 is always 65535",
    ];
    defects.into_iter().fold(ran, |ran, defect| ran.prints(defect));
}

#[test]
#[ignore = "needs the corpus"]
fn a_trace_cut_from_several_runs_has_lost_its_dispatches() {
    let ran = check_path(&corpus("csv/llama-decode/decode_kernel_trace.csv"));
    expect(ran, "lost-dispatches", "fail", "of 180 launch calls");
}

#[test]
#[ignore = "needs the corpus"]
fn select_passes_over_a_database_without_kernels() {
    assert!(rocvet!["select", corpus("rocpd")].exits(0).stdout.ends_with("32432_results.db\n"));
}
