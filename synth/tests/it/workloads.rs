//! The workloads are what their documentation says.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use rocvet_synth::*;
use tempfile::tempdir;

use crate::ask;

fn count(path: &Path, from: &str) -> String {
    ask(path, "n", &format!("(SELECT count(*) n FROM {from})"))
}

fn assert_healthy(run: &Run) {
    let calls: HashMap<_, _> = run.calls.iter().map(|c| (c.correlation, c)).collect();
    let mut drained = HashMap::new();
    for dispatch in &run.dispatches {
        let call = calls[&dispatch.correlation];
        assert!(call.start < dispatch.start && dispatch.start < dispatch.end);
        assert_eq!(call.thread, dispatch.thread);
        assert!(run.agents.iter().any(|a| a.device == dispatch.device));
        assert!(drained.insert(dispatch.queue, dispatch.end) < Some(dispatch.start));
    }
    for launch in run.calls.iter().filter(|call| call.name.contains("Launch")) {
        assert!(run.dispatches.iter().any(|d| d.correlation == launch.correlation));
    }
}

#[test]
fn workloads_are_healthy_and_follow_their_seed() {
    let training = |seed| Training { seed, ranks: 9, steps: 2, base_ns: Training::BEYOND_F64_NS };
    let runs = training(5).runs();
    runs.iter().for_each(assert_healthy);
    assert_eq!(runs, training(5).runs());
    assert_ne!(runs[0], training(6).run());
    assert_eq!(runs[0].pid, runs[8].pid);
    assert_ne!(runs[0].guid, runs[8].guid);
    assert_healthy(&GraphBubbles::default().run());
    assert_healthy(&StreamReuse::default().run());
}

#[test]
fn bubbles_fall_inside_launches() {
    let workload = GraphBubbles { kernels: 11, iterations: 6, bubble_every: 4, ..GraphBubbles::default() };
    let run = workload.run();
    let pairs = run.dispatches.windows(2).filter(|p| p[0].correlation == p[1].correlation);
    let gaps = pairs.map(|pair| pair[1].start - pair[0].end);
    let bubbles: Vec<_> = gaps.filter(|&gap| gap >= 2_000).collect();
    // Every fourth of 6 × 10 gaps.
    assert_eq!(bubbles, [200_000; 15]);
}

#[test]
fn each_dispatch_has_a_new_stream_though_pointers_repeat() {
    let run = StreamReuse::default().run();
    assert!(run.dispatches.iter().map(|d| d.stream).eq(1..=22));
    let pointers = StreamReuse::pointers();
    assert_eq!((pointers.len(), pointers[0]), (22, pointers[4]));
}

#[test]
fn a_large_trace_spans_chunks() {
    let dir = tempdir().unwrap();
    let large = Large { marker_depth: 7, ..Large::new(1_100) };
    let path = large.write(Format::Rocpd, &dir).unwrap();
    assert_eq!(count(&path, "kernels"), "1100");
    assert_eq!(count(&path, "regions WHERE name LIKE 'hip%Launch%'"), "1100");
    assert_eq!(count(&path, "regions WHERE name LIKE 'roctx%'"), "1100");
    assert_eq!(count(&path, "(SELECT DISTINCT stack_id FROM regions)"), "2200");

    let csv = fs::read_to_string(large.write(Format::Csv, &dir).unwrap()).unwrap();
    let end = ask(&path, "\"end\"", "kernels WHERE dispatch_id = 1100");
    assert!(csv.lines().nth(1_100).unwrap().contains(&end));
}

#[test]
fn large_counters_have_the_same_sums_in_rocpd_and_csv() {
    let dir = tempdir().unwrap();
    let counters = LargeCounters::new(4_000);
    let path = counters.write(Format::Rocpd, &dir).unwrap();
    assert_eq!(count(&path, "rocpd_pmc_event"), "4000");
    let right = "counters_collection WHERE counter_name = 'SQ_WAVES' AND value = grid_size / 64";
    assert_eq!(count(&path, right), "10");

    let csv = fs::read_to_string(counters.write(Format::Csv, &dir).unwrap()).unwrap();
    let values = csv.lines().skip(1).map(|line| line.rsplit(',').nth(2).unwrap());
    let sum: f64 = values.map(|value| value.parse::<f64>().unwrap()).sum();
    let expected = ask(&path, "n", "(SELECT sum(value) n FROM rocpd_pmc_event)");
    assert_eq!(sum, expected.parse::<f64>().unwrap());
}

#[test]
fn a_counter_csv_has_about_the_size_asked_for() {
    let dir = tempdir().unwrap();
    let path = LargeCounters::write_csv_of_size(2_000_000, 1, &dir).unwrap();
    assert!(fs::metadata(path).unwrap().len().abs_diff(2_000_000) < 100_000);
}
