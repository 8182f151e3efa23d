//! `rocvet export --to perfetto`.

use rocvet_synth::{Direction, Format, Rocpd, Run};
use serde_json::{Value, json};

use crate::support::{Ran, command, rocvet, scratch};

struct Timeline(Value);

fn nanoseconds(microseconds: &Value) -> i64 {
    (microseconds.as_f64().unwrap() * 1000.0).round() as i64
}

impl Timeline {
    fn of(runs: &[Run], flags: &[&str]) -> Self {
        let directory = scratch();
        Format::Rocpd.write_all(runs, directory.path()).unwrap();
        let export = ["export", "--to", "perfetto", "--output", "-"];
        Self(Ran::of(command().args(export).arg(directory.path()).args(flags)).exits(0).json())
    }

    fn events(&self, key: &str, value: &str) -> Vec<&Value> {
        self.0["traceEvents"].as_array().unwrap().iter().filter(|event| event[key] == value).collect()
    }

    /// The track's name, the start and the duration of each slice of a name.
    fn slices(&self, name: &str) -> Vec<(&str, i64, i64)> {
        let slice =
            |event: &Value| (self.track_of(event), nanoseconds(&event["ts"]), nanoseconds(&event["dur"]));
        self.events("name", name).into_iter().map(slice).collect()
    }

    fn track_of(&self, event: &Value) -> &str {
        let track = self.events("name", "thread_name").into_iter().find(|track| track["tid"] == event["tid"]);
        track.unwrap()["args"]["name"].as_str().unwrap()
    }
}

#[test]
fn times_are_exact_above_2_to_the_53_and_overlaps_get_a_lane() {
    const LATE: i64 = (1 << 60) + 1;
    let mut run = Run::new(7);
    run.kernel("a \"quoted\"\\", 1000, 2001).queue(4);
    run.kernel("overlapping", 1999, 3000).queue(4);
    run.kernel("after", 3000, 3007).queue(4);
    run.kernel("elsewhere", 1500, 1600).gpu(1).queue(5);
    run.copy(Direction::DeviceToHost, 64, 1100, 1200);
    run.shift(LATE);
    let timeline = Timeline::of(&[run], &[]);
    assert_eq!(timeline.slices("a \"quoted\"\\"), [("GPU 0 queue 4 kernels", 0, 1001)]);
    assert_eq!(timeline.slices("overlapping"), [("GPU 0 queue 4 kernels (overlap 1)", 999, 1001)]);
    assert_eq!(timeline.slices("after"), [("GPU 0 queue 4 kernels", 2000, 7)]);
    assert_eq!(timeline.slices("elsewhere"), [("GPU 1 queue 5 kernels", 500, 100)]);
    assert_eq!(timeline.slices("MEMORY_COPY_DEVICE_TO_HOST"), [("GPU 0 copies, device to host", 100, 100)]);
    assert_eq!(timeline.0["otherData"]["origins"][0]["origin_ns"], (LATE + 1000).to_string());
}

#[test]
fn arrows_run_from_each_launch_to_its_kernels() {
    let mut run = Run::new(7);
    run.range("step", 10, 900);
    run.mark("checkpoint", 950);
    run.launch("gemm", 20..30, 100..400);
    run.graph_launch(40..60, &[("first", 410, 420), ("second", 430, 440)]);
    let timeline = Timeline::of(&[run], &[]);
    let (starts, ends) = (timeline.events("ph", "s"), timeline.events("ph", "f"));
    let arrows = starts.iter().zip(ends).map(|(start, end)| {
        assert_eq!((&start["id"], timeline.track_of(start)), (&end["id"], "thread 7 calls"));
        assert!(timeline.track_of(end).ends_with("kernels"));
        (nanoseconds(&start["ts"]), nanoseconds(&end["ts"]))
    });
    assert_eq!(arrows.collect::<Vec<_>>(), [(10, 90), (30, 400), (30, 420)]);
    assert_eq!(timeline.slices("step"), [("thread 7 markers", 0, 890)]);
    assert_eq!(timeline.events("ph", "i")[0]["name"], "checkpoint");
}

#[test]
fn ranks_of_a_host_share_a_clock_and_each_host_begins_at_zero() {
    let runs = [(1, "a", 5000), (2, "a", 4000), (3, "b", 900_000)].map(|(pid, host, start)| {
        let mut run = Run::new(pid).on_host(host);
        run.kernel(&format!("kernel{pid}"), start, start + 10);
        run
    });
    let timeline = Timeline::of(&runs, &[]);
    assert_eq!(["kernel1", "kernel2", "kernel3"].map(|name| timeline.slices(name)[0].1), [1000, 0, 0]);
    assert_eq!(timeline.events("name", "process_name").len(), 3);
}

#[test]
fn filters_narrow_the_timeline() {
    let mut run = Run::new(7);
    run.launch("early", 10..20, 100..200);
    run.launch("late", 30..40, 300..400);
    let timeline = Timeline::of(&[run], &["--start", "@250"]);
    assert_eq!((timeline.slices("early").len(), timeline.slices("late").len()), (0, 1));
    assert!(timeline.events("ph", "s").is_empty());
}

#[test]
fn sampled_series_become_counters_and_gz_is_compressed() {
    let directory = scratch();
    let mut run = Run::new(7);
    run.sampled("power", "W", &[(1000, 90.5), (3000, 120.0)]);
    let (input, output) =
        (Rocpd::systems().write(&run, directory.path()).unwrap(), directory.path().join("t.json.gz"));
    rocvet!["export", input, "--to", "perfetto", "--output", output].exits(0);
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(std::fs::File::open(output).unwrap()));
    let timeline = Timeline(serde_json::from_str(&text.unwrap()).unwrap());
    let readings =
        timeline.events("name", "GPU 0 power").into_iter().map(|event| json!([event["ts"], event["args"]]));
    assert_eq!(readings.collect::<Vec<_>>(), [json!([0.0, {"W": 90.5}]), json!([2.0, {"W": 120.0}])]);
    rocvet!["export", input, "--to", "perfetto", "--output", input].exits(2).complains("is an input");
}

#[test]
fn a_filter_that_matches_nothing_warns() {
    let (directory, mut run) = (scratch(), Run::new(7));
    run.launch("gemm", 10..20, 100..200);
    let capture = run.write(Format::Rocpd, directory.path()).unwrap();
    let export = |kernel: &str| rocvet!["export", capture, "--to", "perfetto", "-o", "-", "--kernel", kernel];
    export("relu").exits(0).complains("matches the filters");
    assert!(!export("gemm").exits(0).stderr.contains("matches the filters"));
}
