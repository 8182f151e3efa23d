//! Time that was not recorded is not idle, and a figure that a fault undermines comes with a warning.

use std::ffi::OsStr;

use rocvet_synth::{Direction, Format, Rocpd, Run};
use serde_json::json;

use crate::support::{rocvet, rocvet_json, scratch, warnings, write, written};

const US: i64 = 1_000;
const MS: i64 = 1_000_000;
const BEGIN: i64 = 1_000 * MS;

#[track_caller]
fn doubts(command: &str, capture: impl AsRef<OsStr>, check: &str) {
    let warnings = warnings(&rocvet_json![command, capture]);
    assert!(warnings.contains(&format!("(check {check})")), "{command}: {warnings}");
}

#[track_caller]
fn status(capture: impl AsRef<OsStr>, check: &str) -> String {
    rocvet!["check", capture, "--format", "json"].check(check)["status"].as_str().unwrap().to_owned()
}

/// Kernels of 900 µs, one each millisecond. One ends 1.6 s late.
fn with_inflated_kernel(count: i64, inflated: i64) -> Run {
    let mut run = Run::new(7);
    for index in 0..count {
        let start = BEGIN + index * MS;
        run.kernel("gemm", start, start + if index == inflated { 1_600 * MS } else { 900 * US });
    }
    run
}

#[test]
fn an_inflated_kernel_fails_however_few_follow_it_and_every_command_says_so() {
    for inflated in [19, 63] {
        let capture = written(&[with_inflated_kernel(70, inflated)], Format::Csv);
        assert_eq!(status(&capture, "queue-overlap"), "fail");
        doubts("summary", &capture, "queue-overlap");
        doubts("gaps", &capture, "queue-overlap");
        let query = rocvet_json!["query", capture, "--sql", "SELECT sum(duration_ns) FROM dispatch"];
        assert!(warnings(&query).contains("(check queue-overlap)"));
    }
}

#[test]
fn an_inflated_kernel_at_either_end_of_its_queue_casts_doubt() {
    let mut early_start = with_inflated_kernel(70, -1);
    early_start.shift(2_000 * MS);
    early_start.dispatches[0].start -= 1_600 * MS;
    for run in [early_start, with_inflated_kernel(70, 69)] {
        let capture = written(&[run], Format::Csv);
        // 1,600 ms beside 69 × 0.9 ms is 96.3%.
        rocvet!["check", capture].exits(0).prints("(96.3% of all kernel time), against a median of 900 µs");
        doubts("summary", &capture, "queue-overlap");
        doubts("gaps", &capture, "queue-overlap");
    }
}

#[test]
fn a_larger_launch_or_a_collective_may_be_long_at_the_end_of_its_queue() {
    let mut larger = with_inflated_kernel(69, -1);
    larger.kernel("gemm", BEGIN + 69 * MS, BEGIN + 1_669 * MS).grid = [1 << 24, 1, 1];
    let mut collectives = Run::new(7);
    for (index, start) in (0..70).map(|index| (index, BEGIN + index * MS)) {
        collectives.kernel("ncclDevKernel_Generic", start, start + if index == 69 { 1_600 * MS } else { US });
    }
    for run in [larger, collectives] {
        assert_eq!(status(written(&[run], Format::Csv), "queue-overlap"), "pass");
    }
}

#[test]
fn a_long_kernel_beside_those_of_another_stream_only_warns() {
    let mut run = Run::new(7);
    run.kernel("long", BEGIN, BEGIN + 2 * MS).stream(1);
    for index in 1..=15 {
        run.kernel("short", BEGIN + index * 100 * US, BEGIN + index * 100 * US + 90 * US).stream(2);
    }
    assert_eq!(status(written(&[run], Format::Rocpd), "queue-overlap"), "warn");
}

#[test]
fn counter_collection_is_named_as_the_cause_of_gaps() {
    let mut run = Run::new(7);
    run.env("ROCPROF_COUNTER_COLLECTION", "1");
    for start in [BEGIN, BEGIN + MS] {
        run.kernel("gemm", start, start + 200 * US).counter("SQ_WAVES", [16.0]);
    }
    for format in [Format::Rocpd, Format::Csv] {
        let capture = written(std::slice::from_ref(&run), format);
        for command in ["gaps", "summary"] {
            assert!(
                warnings(&rocvet_json![command, capture]).contains("one at a time"),
                "{command} {format:?}"
            );
        }
    }
}

#[test]
fn paused_time_is_excluded_in_gaps_and_gates() {
    // Three recorded regions, 100 ms apart. Each has a kernel of 9,990 µs, 5 µs from either edge.
    let mut run = Run::new(7);
    for start in (0..3).map(|region| BEGIN + region * 100 * MS) {
        run.call("roctxProfilerResume", start - US, start);
        run.launch("gemm", start + US..start + 2 * US, start + 5 * US..start + 9_995 * US);
        run.call("roctxProfilerPause", start + 10 * MS, start + 10 * MS + US);
    }
    let capture = written(&[run], Format::Rocpd);
    let total = &rocvet_json!["gaps", capture]["total"];
    let (idle, excluded) = (total["idle_ns"].as_i64().unwrap(), total["excluded_ns"].as_i64().unwrap());
    assert_eq!(idle + excluded, 2 * (100 * MS - 9_990 * US));
    assert!(idle <= 2 * 12 * US, "{idle}");
    let rules = write(&capture.directory, "idle.toml", "[[check]]\nuse = 'idle-share'\nmax = '1%'");
    rocvet!["check", capture, "--rules", rules].exits(0);
}

/// Twenty replays of a graph of 8 kernels, each waited for. All but the first three keep only `kept`.
fn replays(kept: usize) -> Run {
    let mut run = Run::new(7);
    for replay in 0..20 {
        let start = BEGIN + replay * MS;
        let node = |node: i64| ("node", start + (20 + 120 * node) * US, start + (139 + 120 * node) * US);
        let nodes: Vec<_> = (0..8).map(node).take(if replay < 3 { 8 } else { kept }).collect();
        run.graph_launch(start..start + 15 * US, &nodes);
        run.call("hipStreamSynchronize", start + 16 * US, start + 990 * US);
    }
    run
}

#[test]
fn replays_that_lack_their_kernels_fail() {
    let whole = written(&[replays(8)], Format::Rocpd);
    assert_eq!([status(&whole, "lost-dispatches"), status(&whole, "unrecorded-work")], ["pass"; 2]);
    assert_eq!(warnings(&rocvet_json!["gaps", whole]), "");

    let lost = written(&[replays(0)], Format::Csv);
    assert_eq!(status(&lost, "lost-dispatches"), "fail");
    doubts("gaps", &lost, "lost-dispatches");

    let directory = scratch();
    let cut = Rocpd::schema(2).write(&replays(1), directory.path()).unwrap();
    assert_eq!(status(&cut, "unrecorded-work"), "fail");
    doubts("gaps", &cut, "unrecorded-work");
}

#[test]
fn a_host_that_waits_for_nothing_is_evidence_of_loss() {
    let mut run = Run::new(7);
    for start in (0..20).map(|step| BEGIN + step * MS) {
        run.launch("first", start..start + 3 * US, start + 10 * US..start + 100 * US);
        run.call("hipDeviceSynchronize", start + 4 * US, start + 990 * US);
    }
    let capture = written(&[run], Format::Rocpd);
    assert_eq!(status(&capture, "unrecorded-work"), "warn");
    doubts("gaps", &capture, "unrecorded-work");
}

#[test]
fn work_that_outlasts_the_wait_for_it_shows_a_late_clock() {
    let mut run = Run::new(7);
    for start in (0..10).map(|step| BEGIN + step * MS) {
        run.launch("saxpy", start..start + 3 * US, start + 219 * US..start + 319 * US);
        run.call("hipDeviceSynchronize", start + 4 * US, start + 115 * US);
    }
    let capture = written(&[run], Format::Csv);
    let outcome = rocvet!["check", capture, "--format", "json"].check("launch-order");
    assert!(outcome["message"].as_str().unwrap().contains("10 GPU operations ending up to 204 µs after"));
    doubts("gaps", &capture, "launch-order");
}

#[test]
fn kernels_without_an_id_are_one_finding() {
    let mut run = Run::new(7);
    for (index, start) in (0..20).map(|index| (index, BEGIN + index * MS)) {
        let mut kernel = run.launch("k", start..start + 3 * US, start + 10 * US..start + 900 * US);
        if index % 2 == 1 {
            kernel.correlation = 0;
        }
    }
    let capture = written(&[run], Format::Rocpd);
    assert_eq!(status(&capture, "valid-ids"), "fail");
    assert_ne!(status(&capture, "lost-dispatches"), "fail");
}

#[test]
fn kernels_whose_calls_were_lost_cast_doubt_on_causes_and_latencies() {
    let mut run = Run::new(7);
    for start in (0..20).map(|index| BEGIN + index * MS) {
        run.launch("k", start..start + 3 * US, start + 10 * US..start + 900 * US);
    }
    run.calls.truncate(12);
    let capture = written(&[run], Format::Csv);
    doubts("gaps", &capture, "launch-links");
    assert!(
        warnings(&rocvet_json!["query", capture, "--name", "launch-latency"])
            .contains("8 dispatches (of 20)")
    );
}

#[test]
fn calls_that_share_an_id_do_not_multiply_launches() {
    let mut run = Run::new(7);
    for start in (0..30).map(|index| BEGIN + index * MS) {
        run.launch("k", start..start + 3 * US, start + 10 * US..start + 900 * US).correlation(5);
    }
    let result = rocvet_json!["query", written(&[run], Format::Csv), "--name", "launch-latency"];
    assert!(result["rows"][0]["launches"].as_i64().unwrap_or(0) <= 30);
    assert!(warnings(&result).contains("(check launch-links)"));
}

#[test]
fn impossible_and_missing_sizes_are_not_summed_silently() {
    let with_sizes = |edit: &str| {
        let mut run = Run::new(7);
        for start in [BEGIN, BEGIN + MS] {
            run.copy(Direction::HostToDevice, 4096, start, start + US);
        }
        let table = format!("rocpd_memory_copy_{}", run.guid.replace('-', "_"));
        let directory = scratch();
        let path = run.write(Format::Rocpd, directory.path()).unwrap();
        let statement = format!("UPDATE {table} SET size = {edit} WHERE start = {BEGIN}");
        rusqlite::Connection::open(&path).unwrap().execute_batch(&statement).unwrap();
        doubts("summary", &path, "sizes");
        assert_eq!(rocvet_json!["summary", path]["copies"][0]["bytes"], 4096);
        status(&path, "sizes")
    };
    assert_eq!(with_sizes("9223372036854775807"), "fail");
    assert_eq!(with_sizes("'large'"), "warn");
}

#[test]
fn without_releases_the_peak_is_unknown() {
    let mut run = Run::new(7);
    for index in 0..10 {
        run.alloc(0x1000 * (index + 1), 1 << 30, BEGIN + index as i64 * MS, BEGIN + index as i64 * MS + US);
    }
    let directory = scratch();
    let path = Rocpd::systems().write(&run, directory.path()).unwrap();
    let memory = &rocvet_json!["summary", path]["memory"][0];
    assert_eq!([&memory["peak_bytes"], &memory["unfreed_bytes"]], [&json!(null); 2]);
    doubts("summary", &path, "sizes");
    let never_freed = rocvet_json!["query", path, "--name", "never-freed"];
    assert!(never_freed["rows"] == json!([]) && warnings(&never_freed).contains("(check sizes)"));
    judged_alone(&path, "sql = 'SELECT count(*) FROM allocation WHERE is_freed = 0'\nequals = 0")
        .exits(3)
        .prints("no release of memory");
}

#[test]
fn touching_kernels_hide_the_cost_of_dispatch() {
    let mut run = Run::new(7);
    for start in (0..500).map(|index| BEGIN + index * 10 * US) {
        run.kernel("k", start, start + 10 * US);
    }
    let capture = written(&[run], Format::Csv);
    rocvet!["gaps", capture].exits(0).prints("inside");
    rocvet!["summary", capture, "--section", "kernels"].exits(0).prints("inside the durations");
    let apart = written(&[with_inflated_kernel(70, -1)], Format::Csv);
    assert_eq!(rocvet_json!["summary", apart]["kernels_touch"], false);
}

#[test]
#[cfg(feature = "dataframes")]
fn the_library_delivers_the_readers_warnings() {
    let mut run = with_inflated_kernel(3, 9);
    run.dispatches[1].end = BEGIN;
    let capture = written(&[run], Format::Csv);
    let trace = rocvet::open(&capture.path).unwrap();
    rocvet::frame::table(&trace, "dispatch").unwrap();
    let warnings = trace.warnings();
    assert!(warnings.concat().contains("check timestamps"), "{warnings:?}");
}

#[test]
#[cfg(feature = "dataframes")]
fn the_library_delivers_the_doubts_about_a_query() {
    let capture = written(&[with_inflated_kernel(70, 19)], Format::Csv);
    let trace = rocvet::open(&capture.path).unwrap();
    rocvet::frame::query(&trace, "SELECT sum(duration_ns) FROM dispatch").unwrap();
    let warnings = trace.warnings();
    assert!(warnings.concat().contains("check queue-overlap"), "{warnings:?}");
}

fn judged_alone(capture: impl AsRef<OsStr>, rule: &str) -> crate::support::Ran {
    let directory = scratch();
    rocvet![
        "check",
        capture,
        "--no-defaults",
        "--rules",
        write(&directory, "r.toml", format!("[[check]]\n{rule}"))
    ]
}

#[test]
fn a_rule_on_a_figure_in_doubt_warns_and_names_the_check() {
    const IDLE: &str = "use = 'idle-share'\nmax = '90%'";
    const SUM: &str = "sql = 'SELECT sum(duration_ns) FROM dispatch'\nmin = 1\nscope = 'all'";
    let [whole, inflated] = [-1, 19].map(|index| written(&[with_inflated_kernel(70, index)], Format::Csv));
    for rule in [IDLE, SUM, "use = 'kernel-duration'\nmax = '1ms'"] {
        judged_alone(&whole, rule).exits(0).prints("PASS: 1 check passed");
        judged_alone(&inflated, rule).exits(0).prints("PASS: 1 check warned").prints("(check queue-overlap)");
        judged_alone(&inflated, &format!("{rule}\nseverity = 'fail'")).exits(1);
    }
    let mut counted = Run::new(7);
    for start in [BEGIN, BEGIN + MS] {
        counted.kernel("gemm", start, start + 200 * US).counter("SQ_WAVES", [16.0]);
    }
    let counted = written(&[counted], Format::Csv);
    judged_alone(&counted, IDLE).exits(0).prints("1 check warned").prints("one at a time");
    rocvet!["query", counted, "--name", "longest-gaps"].complains("one at a time");
}

#[test]
fn sql_over_impossible_counters_names_the_check() {
    // The requests of 32 bytes are a part of all requests.
    let mut run = Run::new(7);
    run.kernel("gemm", BEGIN, BEGIN + MS)
        .counter("TCC_EA0_RDREQ_sum", [10.0])
        .counter("TCC_EA0_RDREQ_32B_sum", [90_000.0]);
    let capture = written(&[run], Format::Csv);
    for table in ["counter", "metric"] {
        let result = rocvet_json!["query", capture, "--sql", format!("SELECT count(*) FROM {table}")];
        assert!(warnings(&result).contains("(check counter-relations)"), "{result}");
    }
}
