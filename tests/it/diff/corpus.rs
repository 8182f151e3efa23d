//! On real captures.

use super::*;
use crate::support::corpus;

#[test]
#[ignore = "needs the corpus"]
fn real_captures_pass_against_themselves() {
    for name in ["rocpd/llama-r9700", "csv/wave-mi350", "csv/course-passes", "legacy/compute/MI200"] {
        let run = [corpus(name)];
        let result = diff_paths(&run, &run, "--fail-above 0% --format json").exits(0).json();
        assert!(!judged(&result, "pass").is_empty(), "{name}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn real_captures_without_kernels_or_from_other_gpus_are_inconclusive() {
    let llama = [corpus("rocpd/llama-r9700")];
    diff_paths(&llama, &[corpus("rocpd/api-only-w7800")], "--fail-above 5%").exits(3).prints("is empty");
    diff_paths(&llama, &[corpus("csv/wave-mi350")], "--fail-above 5%").exits(3).prints("GPU models differ");
}

#[test]
#[ignore = "needs the corpus"]
fn ranks_of_one_job_pass_against_each_other() {
    let ranks: Vec<_> =
        (0..8).map(|rank| corpus(&format!("legacy/rpd-mixtral-8-ranks/trace_{rank}.rpd"))).collect();
    diff_paths(&ranks[..4], &ranks[4..], GATE).exits(0);
    // Rank 4 spends twice as long in its all-reduce.
    diff_paths(&ranks[3..4], &ranks[4..5], GATE).exits(0);
}
