//! `rocvet gaps`, against hand calculations and a model that looks at every nanosecond.

use std::ops::Range;

use rocvet_synth::{Device, Direction, Format, Run};
use serde_json::{Value, json};

use crate::support::{Ran, column, command, find, rocvet, rocvet_json, scratch};

fn gaps(runs: &[Run], arguments: &[&str]) -> Value {
    let dir = scratch();
    Ran::of(
        command()
            .arg("gaps")
            .arg(Format::Rocpd.write_all(runs, &dir).unwrap())
            .args(arguments)
            .args(["--format", "json"]),
    )
    .exits(0)
    .json()
}

const HORIZON: i64 = 1500;
const FUNCTIONS: [(&str, &str); 4] = [
    ("hipStreamSynchronize", "synchronizing"),
    ("hipMalloc", "allocating"),
    ("hipMemcpy", "copying"),
    ("hipGetDevice", "other_call"),
];

struct Operation {
    time: Range<i64>,
    is_communication: bool,
    /// The position of the launching call.
    call: Option<usize>,
}

/// Random outermost calls, some with a nested HSA call, and kernels launched by random ones.
fn random_run(pid: u64, calls: &mut Vec<(Range<i64>, &str)>, operations: &mut Vec<Operation>) -> Run {
    let (mut random, mut run) = (fastrand::Rng::with_seed(pid), Run::new(pid));
    let mut carriers = Vec::new();
    // Short calls give waits that span hundreds of them.
    let longest = if random.bool() { 4 } else { 60 };
    let mut now = 1;
    while now < HORIZON - 100 {
        let ((function, activity), end) = (FUNCTIONS[random.usize(..4)], now + random.i64(3..=longest));
        let outer = run.call(function, now, end).correlation;
        carriers.push(if random.bool() {
            run.call("hsa_signal_wait_scacquire", now + 1, end - 1).correlation
        } else {
            outer
        });
        calls.push((now..end, activity));
        now = end + random.i64(0..longest);
    }
    for start in (0..random.usize(1..14))
        .map(|_| random.i64(1..HORIZON - 200))
        .collect::<std::collections::BTreeSet<_>>()
    {
        let (time, is_communication) = (start..start + random.i64(1..150), random.u8(..3) == 0);
        let call = (random.u8(..5) > 0).then(|| random.usize(..calls.len()));
        let kernel =
            run.kernel(if is_communication { "ncclDevKernel" } else { "gemm" }, time.start, time.end);
        call.map(|call| kernel.correlation(carriers[call]));
        operations.push(Operation { time, is_communication, call });
    }
    random.shuffle(&mut run.calls);
    random.shuffle(&mut run.dispatches);
    run
}

/// The definitions, applied to one nanosecond at a time.
fn brute_force(calls: &[(Range<i64>, &str)], operations: &[Operation]) -> Value {
    let span = operations[0].time.start..operations.iter().map(|operation| operation.time.end).max().unwrap();
    let mut row = json!({
        "span_ns": span.end - span.start, "busy_ns": 0, "idle_ns": 0, "gap_count": 0, "longest_gap_ns": 0,
        "causes_ns": {"host": 0, "launch": 0, "queued": 0, "unknown": 0},
        "host_ns": {"synchronizing": 0, "allocating": 0, "copying": 0, "other_call": 0, "untraced": 0},
        "exposed_communication_ns": operations.iter().any(|operation| operation.is_communication).then_some(0),
    });
    let count = |value: &mut Value| *value = (value.as_i64().unwrap() + 1).into();
    let mut length = 0;
    for now in span {
        let running: Vec<_> = operations.iter().filter(|operation| operation.time.contains(&now)).collect();
        if !running.is_empty() {
            count(&mut row["busy_ns"]);
            running
                .iter()
                .all(|operation| operation.is_communication)
                .then(|| count(&mut row["exposed_communication_ns"]));
            length = 0;
            continue;
        }
        length += 1;
        count(&mut row["idle_ns"]);
        (length == 1).then(|| count(&mut row["gap_count"]));
        row["longest_gap_ns"] = row["longest_gap_ns"].as_i64().unwrap().max(length).into();
        let cause = match operations
            .iter()
            .find(|operation| operation.time.start > now)
            .unwrap()
            .call
            .map(|call| &calls[call].0)
        {
            None => "unknown",
            Some(call) if now < call.start => "host",
            Some(call) if now < call.end => "launch",
            Some(_) => "queued",
        };
        count(&mut row["causes_ns"][cause]);
        let activity =
            calls.iter().find(|(call, _)| call.contains(&now)).map_or("untraced", |(_, activity)| activity);
        (cause == "host").then(|| count(&mut row["host_ns"][activity]));
    }
    row
}

#[test]
fn random_timelines_agree_with_the_brute_force_model() {
    let dir = scratch();
    let expected: Vec<Value> = (1..=120)
        .map(|seed| {
            let (mut calls, mut operations) = (Vec::new(), Vec::new());
            random_run(seed, &mut calls, &mut operations).write(Format::Csv, &dir).unwrap();
            brute_force(&calls, &operations)
        })
        .collect();
    let found = rocvet_json!["gaps", dir.path()];
    assert_eq!(found["gpus"].as_array().unwrap().len(), expected.len());
    for (position, expected) in expected.iter().enumerate() {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&found["gpus"][position][key], value, "{key} with seed {}", position + 1);
        }
    }
}

#[test]
fn copies_are_work_for_the_gpus_at_both_ends() {
    let mut run = Run::new(1);
    run.kernel("a", 100, 200);
    run.kernel("b", 600, 700);
    run.copy(Direction::DeviceToDevice, 8, 300, 400).between(Device::Gpu(1), Device::Gpu(0));
    let runs = [run];
    assert_eq!(column(&gaps(&runs, &[])["gpus"], "busy_ns"), [300, 100]);
    assert_eq!(column(&gaps(&runs, &["--kernels-only"])["gpus"], "idle_ns"), [400]);
}

#[test]
fn many_small_bubbles_outrank_a_stall() {
    let mut run = Run::new(1);
    for step in 1..=50 {
        run.kernel("a", step * 10_000, step * 10_000 + 1000);
        run.kernel("b", step * 10_000 + 6000, step * 10_000 + 10_000);
    }
    run.kernel("late", 610_000, 611_000);
    let gaps = gaps(&[run], &[]);
    let transition = &gaps["transitions"][0];
    assert_eq!(
        json!([transition["before"], transition["after"], transition["gaps"], transition["idle_ns"]]),
        json!(["a", "b", 50, 250_000])
    );
    let (gpu, longest) = (&gaps["gpus"][0], &gaps["gpus"][0]["longest_gaps"][0]);
    assert_eq!(
        json!([longest["before"], longest["after"], longest["duration_ns"]]),
        json!(["b", "late", 100_000])
    );
    assert_eq!(json!([gpu["p50_gap_ns"], gpu["p99_gap_ns"]]), json!([5000, 100_000]));
    let histogram = json!([
        {"from_ns": 1000, "to_ns": 10_000, "gaps": 50, "idle_ns": 250_000},
        {"from_ns": 100_000, "to_ns": 1_000_000, "gaps": 1, "idle_ns": 100_000},
    ]);
    assert_eq!(gpu["histogram"], histogram);
}

#[test]
fn a_timeline_of_several_batches_adds_up() {
    // Each kernel is followed by 5 µs of idle time: 2 before the next launch, 1 in it, and 2 after.
    // Three times, the host takes 1 ms longer.
    let (mut run, mut time, mut stalls) = (Run::new(1), 10_000, Vec::new());
    for step in 0..20_001 {
        if [100, 8192, 19_000].contains(&step) {
            stalls.push(time);
            time += 1_000_000;
        }
        run.launch(["a", "b"][step % 2], time + 2000..time + 3000, time + 5000..time + 6000);
        time += 6000;
    }
    let gaps = gaps(&[run], &["--top", "3"]);
    let causes = json!({"host": 43_000_000, "launch": 20_000_000, "queued": 40_000_000, "unknown": 0});
    assert_eq!((&gaps["total"]["gap_count"], &gaps["total"]["causes_ns"]), (&json!(20_000), &causes));
    assert_eq!(column(&gaps["gpus"][0]["longest_gaps"], "start_ns"), stalls);
    assert_eq!(column(&gaps["total"]["histogram"], "gaps"), [19_997, 3]);
    assert_eq!(column(&gaps["transitions"], "gaps"), [10_000, 10_000]);
    assert_eq!(column(&gaps["transitions"], "idle_ns"), [53_000_000, 50_000_000]);
}

#[test]
fn processes_that_share_a_gpu_fill_each_others_gaps() {
    let runs = [(1, "a", 0), (2, "a", 100), (1, "b", 0)].map(|(pid, host, offset)| {
        let mut run = Run::new(pid).on_host(host);
        run.launch("k", 10..20, 100 + offset..200 + offset);
        run.launch("k", 350..360, 400 + offset..500 + offset);
        run
    });
    let gaps = gaps(&runs, &["--by", "device"]);
    let shared = find(&gaps["gpus"], "hostname", "a");
    assert_eq!(json!([shared["ranks"], shared["busy_ns"], shared["idle_ns"]]), json!([[0, 1], 400, 100]));
    assert_eq!(shared["causes_ns"], json!({"host": 50, "launch": 10, "queued": 40, "unknown": 0}));
    assert_eq!(find(&gaps["gpus"], "hostname", "b")["idle_ns"], 200);
}

#[test]
fn queues_streams_and_launches_have_gaps_of_their_own() {
    let mut run = Run::new(1);
    run.graph_launch(10..20, &[("a", 100, 200), ("b", 230, 300)]);
    run.graph_launch(30..40, &[("a", 500, 600), ("b", 607, 700)]);
    run.kernel("filler", 100, 700).queue(2).stream(9);
    let runs = [run];
    let idle = |by| column(&gaps(&runs, &["--by", by])["gpus"], "idle_ns");
    assert_eq!(
        [idle("gpu"), idle("queue"), idle("stream"), idle("launch")],
        [vec![0], vec![237, 0], vec![237, 0], vec![30, 7]]
    );
}

#[test]
fn a_table_of_many_launches_has_the_sums_of_all_and_the_worst_of_each_kind() {
    let (dir, mut run) = (scratch(), Run::new(1));
    for launch in 1..=200 {
        // Each kernel's length, and the two gaps.
        let (length, first, second) = match launch {
            7 => (1000, 300, 300),
            50 => (1000, 500, 2),
            120 => (10, 45, 45),
            _ => (1000, 2, 2),
        };
        let a = launch * 10_000;
        let (b, c) = (a + length + first, a + 2 * length + first + second);
        run.graph_launch(a - 20..a - 10, &[("a", a, a + length), ("b", b, b + length), ("c", c, c + length)]);
    }
    let path = run.write(Format::Rocpd, &dir).unwrap();
    // 197 × 4 + 600 + 502 + 90 = 1,980 ns. Launch 120 is idle for 90 of 120 ns.
    let ran = rocvet!["gaps", path, "--by", "launch", "--top", "1"];
    ran.exits(0)
        .prints("200 launches were idle for 1.98 µs")
        .prints("The most idle was GPU 0 launch 120, which was idle for 75% of its time")
        .prints("GPU 0 launch 7 ")
        .prints("GPU 0 launch 50 ")
        .prints("199 more");
}

#[test]
fn programs_get_every_launch_of_every_rank_in_order() {
    const LAUNCHES: i64 = 1_200;
    // The gap of a launch is its number, counted through both ranks.
    let rank = |rank: i64| {
        let mut run = Run::new(1 + rank as u64);
        for launch in 1..=LAUNCHES {
            let (a, b) = (launch * 10_000, launch * 10_000 + 100 + rank * LAUNCHES + launch);
            run.graph_launch(a - 20..a - 10, &[("a", a, a + 100), ("b", b, b + 100)]);
        }
        run
    };
    let result = gaps(&[rank(0), rank(1)], &["--by", "launch", "--top", "1"]);
    assert_eq!(column(&result["gpus"], "idle_ns"), Vec::from_iter(1..=2 * LAUNCHES));
    assert_eq!(result["total"]["idle_ns"], LAUNCHES * (2 * LAUNCHES + 1));
    let last = &result["gpus"][2 * LAUNCHES as usize - 1];
    assert_eq!((&last["rank"], &last["longest_gaps"][0]["after"]), (&json!(1), &json!("b")));
}

#[test]
fn a_filter_never_turns_work_into_idle_time() {
    let mut run = Run::new(1);
    run.range("step", 0, 25);
    run.launch("gemm", 10..11, 100..200);
    run.launch("relu", 20..21, 210..400);
    run.launch("gemm", 30..31, 430..500);
    let runs = [run];
    let times = |filter: &[&str]| {
        ["busy_ns", "idle_ns", "excluded_ns"].map(|key| gaps(&runs, filter)["gpus"][0][key].as_i64().unwrap())
    };
    assert_eq!(times(&["--kernel", "gemm"]), [170, 30, 200]);
    assert_eq!(times(&["--kernel", "relu"]), [190, 10, 0]);
    assert_eq!(times(&["--marker", "step"]), [290, 10, 0]);
    // relu began before the window, and is cut at its edge.
    assert_eq!(times(&["--start", "@300", "--end", "@450"]), [120, 30, 0]);
}

#[test]
fn what_is_missing_is_said_and_not_shown_as_zero() {
    let (dir, mut run) = (scratch(), Run::new(1));
    run.kernel("gemm", 100, 200);
    run.kernel("my_allreduce", 300, 400);
    let path = run.write(Format::Json, &dir).unwrap();
    rocvet!["gaps", path]
        .exits(0)
        .prints("GPU 0 was idle for 100 ns (33.3%) of 300 ns")
        .prints("--hip-trace")
        .prints("No communication kernel was recognised");
    assert_eq!(rocvet_json!["gaps", path]["gpus"][0]["exposed_communication_ns"], Value::Null);
    assert_eq!(
        rocvet_json!["gaps", path, "--communication", "allreduce"]["gpus"][0]["exposed_communication_ns"],
        100
    );
}
