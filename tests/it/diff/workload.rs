//! Runs that did different work, and ordinary changes that only look like it.

use super::*;

const ALLOWED: &str = "--fail-above 5% --allow-different-work";

fn cut(mut run: Run, dispatches: usize) -> Run {
    run.dispatches.truncate(dispatches);
    run
}

#[test]
fn one_run_that_stopped_early_is_named_and_never_passes() {
    let whole = [100; 5].map(plain);
    let mut crashed = [112; 5].map(plain);
    crashed[3] = cut(plain(112), 12);
    for flags in [GATE, ALLOWED] {
        diff(&whole, &crashed, flags).exits(3).prints("new3");
    }
    let result = diff(&[cut(plain(100), 12), plain(100)], &whole, GATE).exits(3).json();
    let [reason] = &result["reasons"].as_array().unwrap()[..] else { panic!("{result}") };
    let reason = reason.as_str().unwrap();
    assert!(reason.contains("base0") && reason.contains("12 against a median of 40"), "{reason}");
    diff(&whole, &[plain(100), plain(100), cut(plain(100), 38)], GATE).exits(0);
}

#[test]
fn far_less_work_needs_leave() {
    for new in [[cut(plain(100), 3)], [cut(plain(148), 20)], [cut(plain(112), 34)]] {
        let result = diff(&[plain(100)], &new, GATE).exits(3).prints("--allow-different-work").json();
        assert!(judged(&result, "pass").is_empty());
        diff(&[plain(100)], &new, ALLOWED).exits(0).complains("fewer dispatches");
    }
}

#[test]
fn a_lost_phase_is_less_work() {
    let phases = [[("load", 1_000); 4], [("gemm", 1_000); 4], [("relu", 1_000); 4]];
    let whole = looped(&phases.concat(), 1, 0);
    diff(std::slice::from_ref(&whole), &[cut(whole.clone(), 4)], GATE).exits(3).prints("stopped early");
}

#[test]
fn another_program_needs_leave() {
    let other = [looped(&[("fft", 9_000), ("scan", 9_000)], 20, 5_000)];
    diff(&[plain(100)], &other, GATE).exits(3).prints("no kernel in common");
    diff(&[plain(100)], &other, ALLOWED).exits(0).complains("no kernel in common");
    let after_a_fill = |name| [looped(&[&[("fill", 1_000)], &[(name, 1_000); 9][..]].concat(), 1, 0)];
    diff(&after_a_fill("gemm"), &after_a_fill("fft"), GATE).exits(3).prints("only 10%");
}

#[test]
fn a_failure_outranks_different_work() {
    diff(&[plain(100)], &[cut(plain(300), 20)], GATE).exits(1).complains("50% fewer dispatches");
}

#[test]
fn a_kernel_added_removed_or_fused_is_the_same_work() {
    let (gemm, relu, norm) = (("gemm", 60_000), ("relu", 10_000), ("norm", 5_000));
    let base = [looped(&[gemm, relu, gemm, relu, norm], 10, 0)];
    let fused = ("gemm_relu", 62_000);
    for new in [
        &[gemm, relu, gemm, relu, norm, ("cast", 1_000)][..],
        &[gemm, gemm, norm],
        &[relu, relu, norm],
        &[gemm, relu, gemm, norm],
        &[fused, fused, norm],
        &[fused, gemm, relu, norm],
    ] {
        diff(&base, &[looped(new, 10, 0)], GATE).exits(0);
    }
}
