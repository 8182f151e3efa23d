//! The checks of rule files.

use rocvet_synth::{Format, GraphBubbles, Run, StreamReuse};

use super::{apply, at, changed, expect, expect_clean, healthy};
use crate::support::{rocvet, scratch, write};

fn rule(id: &str, settings: &str) -> String {
    format!("[[check]]\nuse = \"{id}\"\n{}\n", settings.replace("; ", "\n"))
}

#[track_caller]
fn judges(id: &str, settings: &str, runs: &[Run], status: &str, message: &str) -> serde_json::Value {
    expect(apply(&rule(id, settings), runs, Format::Json), id, status, message)
}

#[track_caller]
fn fails_everywhere(id: &str, settings: &str, runs: &[Run], message: &str) {
    for format in Format::ALL {
        expect(apply(&rule(id, settings), runs, format), id, "fail", message);
    }
}

#[test]
fn dispatch_counts_are_exact_ranges_or_products() {
    let runs = [changed(|run| _ = run.kernel("relu", at(50), at(51)))];
    for settings in
        ["equals = 41", "min = 41", "min = 1; max = 41", "kernel = 'gemm'; kernels = 8; iterations = 5"]
    {
        judges("dispatch-count", settings, &runs, "pass", "as expected");
    }
    fails_everywhere("dispatch-count", "equals = 40", &runs, "41 dispatches instead of 40");
    judges("dispatch-count", "max = 40", &runs, "fail", "instead of at most 40");
    judges("dispatch-count", "min = 42; max = 50", &runs, "fail", "instead of 42 to 50");
}

#[test]
fn a_count_of_nothing_passes_only_when_meant() {
    let runs = [healthy(1)];
    let outcome =
        judges("dispatch-count", "kernel = 'typo'; equals = 40", &runs, "fail", "0 matching dispatches");
    assert_eq!(outcome["examples"][0], "not matched: 40 × gemm");
    judges("dispatch-count", "kernel = 'typo'; max = 40", &runs, "skip", "no dispatch");
    let forbidden = "kernel = 'slow'; equals = 0; allow_zero = true";
    judges("dispatch-count", forbidden, &runs, "pass", "0 matching");
    judges("dispatch-count", forbidden, &[changed(|run| run.dispatches.clear())], "skip", "no dispatch");
}

#[test]
fn counts_pool_across_ranks() {
    let runs = [healthy(1), healthy(2), healthy(3)];
    judges("dispatch-count", "equals = 40", &runs, "pass", "all 3 processes");
    judges("dispatch-count", "equals = 120; scope = 'all'", &runs, "pass", "120 dispatches");
    judges("dispatch-count", "equals = 40; scope = 'all'", &runs, "fail", "120 dispatches");
}

#[test]
fn launch_shapes_are_compared_by_axis_or_product() {
    let mut run = Run::new(1);
    run.kernel("tile", 10, 20).shape([100, 64, 1], [16, 16, 1]);
    let runs = [run];
    for settings in ["grid = [100, 64]", "grid = 6400; workgroup = 256", "workgroups = [7, 4, 1]"] {
        judges("launch-shape", settings, &runs, "pass", "1 dispatch");
    }
    fails_everywhere("launch-shape", "workgroup = [256, 1, 1]", &runs, "1 of 1 dispatch");
    let outcome = judges("launch-shape", "grid = [64, 100]; scope = 'all'", &runs, "fail", "another shape");
    assert_eq!([&outcome["expected"], &outcome["actual"]], ["grid 64x100x1", "grid 100x64x1"]);
    judges("launch-shape", "grid = 1; kernel = 'typo'", &runs, "skip", "no matching");
}

fn ranked(rank: u64) -> Run {
    let mut run = healthy(100 + rank);
    run.env("RANK", &rank.to_string());
    run
}

#[test]
fn a_missing_rank_is_named() {
    let runs = [ranked(0), ranked(1), ranked(3), Run::new(99)];
    fails_everywhere("rank-count", "equals = 4", &runs[..3], "3 ranks instead of 4");
    let outcome = expect(
        apply(&rule("rank-count", "equals = 4"), &runs, Format::Rocpd),
        "rank-count",
        "fail",
        "3 ranks",
    );
    assert_eq!(outcome["examples"][0], "missing ranks: 2");
    judges("rank-count", "equals = 3", &runs, "pass", "3 ranks");
    judges("rank-count", "equals = 4; host_only = true", &runs, "pass", "4 ranks");
}

#[test]
fn each_counter_pass_has_its_own_ranks() {
    let directory = scratch();
    Format::Csv.write_all(&[healthy(1), healthy(2)], directory.path().join("pmc_1")).unwrap();
    Format::Csv.write_all(&[healthy(3)], directory.path().join("pmc_2")).unwrap();
    let rules = write(&directory, "r.toml", rule("rank-count", "equals = 2"));
    rocvet!["check", directory.path(), "--rules", rules].exits(1).prints("1 rank in pass 2 instead of 2");
}

/// Two kernels in a span of 1,000 ns, with a gap between them.
fn with_gap(pid: u64, gap: i64) -> Run {
    let mut run = Run::new(pid);
    run.kernel("first", 1_000, 1_100);
    run.kernel("second", 1_100 + gap, 2_000);
    run
}

#[test]
fn idle_share_is_limited_for_each_gpu_or_in_sum() {
    let runs = [with_gap(1, 100), with_gap(2, 700)];
    fails_everywhere("idle-share", "max = '50%'", &runs, "rank 1: GPU 0 was idle for 70% of 1.00 µs");
    judges("idle-share", "max = '70%'", &runs, "pass", "all 2 processes");
    judges("idle-share", "max = '40%'; scope = 'all'", &runs, "pass", "40% of 2.00 µs");
    judges("idle-share", "max = '39%'; scope = 'all'", &runs, "fail", "40% of 2.00 µs");
    judges("idle-share", "max = '1%'; kernel = 'typo'", &runs, "skip", "no GPU");
}

#[test]
fn copies_fill_gaps_unless_only_kernels_count() {
    let mut run = with_gap(1, 700);
    run.copy(rocvet_synth::Direction::HostToDevice, 8, 1_100, 1_800);
    let runs = [run];
    judges("idle-share", "max = '1%'", &runs, "pass", "idle for 0%");
    judges("idle-share", "max = '1%'; kernels_only = true", &runs, "fail", "idle for 70%");
}

#[test]
fn long_gaps_are_counted() {
    // 40 kernels and a copy, each 6 µs after the one before.
    let runs = [healthy(1), healthy(2)];
    fails_everywhere("gap-count", "longer_than = '5us'; max = 39", &runs, "40 gaps over 5.00 µs");
    judges("gap-count", "longer_than = '6us'", &runs, "pass", "0 gaps");
    judges("gap-count", "longer_than = '5us'; max = 79; scope = 'all'", &runs, "fail", "80 gaps");
    let mut run = healthy(1);
    run.range("steady", at(10), at(20));
    judges("gap-count", "longer_than = '5us'; marker = 'steady'", &[run], "fail", "9 gaps");
}

/// One launch whose kernels have these gaps between them.
fn graph(pid: u64, gaps: impl IntoIterator<Item = i64>) -> Run {
    let mut kernels = vec![("node", 1_000, 3_000)];
    for gap in gaps {
        let start = kernels.last().unwrap().2 + gap;
        kernels.push(("node", start, start + 2_000));
    }
    kernels.reverse();
    let mut run = Run::new(pid);
    run.graph_launch(100..900, &kernels);
    run
}

#[test]
fn bubbles_fail_and_waits_between_launches_do_not() {
    let bubbly = GraphBubbles { kernels: 20, iterations: 3, bubble_every: 25, ..GraphBubbles::default() };
    fails_everywhere("graph-bubbles", "", &bubbly.runs(), "the maximum is 200 µs; 2 gaps over 50.0 µs");
    let mut run = graph(1, [1_000]);
    run.graph_launch(at(0)..at(1), &[("node", at(2), at(3)), ("node", at(3), at(4))]);
    judges("graph-bubbles", "", &[run], "pass", "2 gaps in 2 launches");
    judges("graph-bubbles", "", &[healthy(1)], "skip", "no gap to judge");
}

#[test]
fn the_quantile_is_the_element_at_floor_q_n() {
    // Of 1,000 gaps element 999 is the largest; of 1,001 it is the second largest.
    let one_stall_in = |count: usize| [graph(1, std::iter::repeat_n(-5, count - 1).chain([50_001]))];
    judges("graph-bubbles", "", &one_stall_in(1_000), "fail", "Bubble detected");
    let outcome = judges("graph-bubbles", "", &one_stall_in(1_001), "warn", "1 stall over 50.0 µs, too rare");
    assert_eq!([&outcome["figures"]["quantile_ns"], &outcome["figures"]["max_ns"]], [-5, 50_001]);
    judges("graph-bubbles", "", &[graph(1, [50_000])], "pass", "is 50.0 µs");
}

#[test]
fn gaps_pool_across_ranks() {
    let runs = [graph(1, [10, 20, 30]), graph(2, [40])];
    judges("graph-bubbles", "limit = '30ns'; quantile = 0.5", &runs, "fail", "rank 1");
    let outcome =
        judges("graph-bubbles", "limit = '30ns'; quantile = 0.5; scope = 'all'", &runs, "warn", "4 gaps");
    assert_eq!(outcome["figures"]["quantile_ns"], 30);
}

fn streams(change: impl FnOnce(&mut Run)) -> [Run; 1] {
    let mut run = StreamReuse::default().run();
    change(&mut run);
    [run]
}

#[test]
fn null_and_reused_streams_fail() {
    fails_everywhere(
        "stream-ids",
        "",
        &streams(|run| run.dispatches[0].stream = 0),
        "1 dispatch on the null stream",
    );
    let reused = streams(|run| run.dispatches[4].stream = 1);
    fails_everywhere("stream-ids", "", &reused, "1 dispatch on a stream that an earlier one used");
    judges("stream-ids", "unique = false", &reused, "pass", "are not null");
}

#[test]
fn stream_ids_increase_in_dispatch_order_whatever_the_row_order() {
    let falling = streams(|run| run.dispatches[0].stream = 50);
    fails_everywhere("stream-ids", "", &falling, "1 dispatch with a stream id that does not increase");
    judges("stream-ids", "increasing = false", &falling, "pass", "not null, unique");
    judges("stream-ids", "", &streams(|run| run.dispatches.reverse()), "pass", "22 dispatches");
}

#[test]
fn a_capture_without_streams_is_inconclusive() {
    let directory = scratch();
    let path =
        rocvet_synth::Csv::new(rocvet_synth::Dialect::Rocm64).write(&healthy(1), directory.path()).unwrap();
    rocvet!["check", path, "--only", "stream-ids"].exits(3).prints("does not record streams");
}

#[test]
fn pointers_that_were_never_recycled_warn() {
    let directory = scratch();
    let rules = write(&directory, "r.toml", rule("stream-ids", "pointers = 'p.txt'"));
    let check = || rocvet!["check", "testdata/stream-reuse", "--rules", rules];
    check().exits(2).complains("p.txt");
    let pointers = write(&directory, "p.txt", "# streams\r\n0x10\r\nstream 1: 0x20\r\n");
    check().exits(0).prints("none of 2 stream pointers was recycled");
    rocvet!["check", "testdata/stream-reuse", "--rules", rules, "--output", pointers].exits(2);
    write(&directory, "p.txt", "0x10\n16\n");
    check().exits(0).prints("1 of 2 pointers were recycled");
    write(&directory, "p.txt", "0x10\n(nil)\n");
    check().exits(2).complains("line 2");
}

#[test]
fn the_example_rule_files_hold_for_their_own_captures_only() {
    for (name, other) in [("graph-bubbles", "stream-reuse"), ("stream-reuse", "graph-bubbles")] {
        let rules = format!("testdata/{name}.toml");
        expect_clean(rocvet!["check", format!("testdata/{name}"), "--rules", rules, "--format", "json"]);
        rocvet!["check", format!("testdata/{other}"), "--rules", rules].exits(1);
    }
}
