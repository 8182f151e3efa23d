use rocvet_synth::Format;

use super::*;
use crate::support::{Ran, rocvet, write};

fn only(id: &str, path: &Path) -> Ran {
    rocvet!["check", path, "--only", id, "--format", "json"]
}

fn with_rule(run: &Run, rule: &str) -> Ran {
    let directory = scratch();
    let rules = write(&directory, "rules.toml", format!("[[check]]\n{rule}"));
    rocvet!["check", run.write(Format::Json, directory.path()).unwrap(), "--no-defaults", "--rules", rules]
}

fn lossless() -> Run {
    let mut run = scenario();
    run.kfd.retain(|event| !matches!(event.activity, Activity::Dropped { .. }));
    run
}

#[test]
fn a_healthy_capture_passes_in_every_layout() {
    let directory = scratch();
    for path in layouts(&lossless(), directory.path()) {
        let ran = rocvet!["check", path, "--format", "json"].exits(0);
        for id in ["um-addresses", "um-agents", "um-dropped"] {
            assert_eq!(ran.check(id)["status"], "pass", "{id} of {}", path.display());
        }
    }
}

#[test]
fn a_capture_of_kfd_events_alone_has_records() {
    let (directory, mut run) = (scratch(), process());
    run.fault(0, A, 100..200);
    let ran =
        rocvet!["check", run.write(Format::Rocpd, directory.path()).unwrap(), "--format", "json"].exits(0);
    assert_eq!(ran.check("has-records")["status"], "pass");
}

#[test]
fn without_events_nothing_is_judged() {
    assert_eq!(
        rocvet!["check", "testdata/training", "--format", "json"].check("um-dropped")["status"],
        "skip"
    );
    only("um-addresses", Path::new("testdata/training")).exits(3);
    with_rule(&process(), "use = 'um-thrashing'").exits(3);
    with_rule(&process(), "use = 'um-events'").exits(1).prints("HSA_XNACK=1");
}

#[test]
fn dropped_events_fail() {
    let directory = scratch();
    for path in &layouts(&scenario(), directory.path())[..3] {
        only("um-dropped", path).exits(1).prints("the driver dropped 7 events");
    }
}

#[test]
fn bad_ranges_fail() {
    for (start, end, flaw) in
        [(A, A, "an empty range"), (A + M, A, "ends before it starts"), (0, M, "no address")]
    {
        let (directory, mut run) = (scratch(), lossless());
        run.migrate(Trigger::Prefetch, [HOST, GPU0], start..end, 100..200);
        only("um-addresses", &Rocpd::systems().write(&run, directory.path()).unwrap()).exits(1).prints(flaw);
    }
}

#[test]
fn a_range_off_the_page_grid_warns() {
    let (directory, mut run) = (scratch(), lossless());
    run.migrate(Trigger::Prefetch, [HOST, GPU0], A..A + 100, 100..200);
    let ran = only("um-addresses", &run.write(Format::Json, directory.path()).unwrap()).exits(0);
    assert_eq!(ran.check("um-addresses")["status"], "warn");
}

#[test]
fn a_counter_that_contradicts_the_range_fails() {
    let directory = scratch();
    let path = lossless().write(Format::Rocpd, directory.path()).unwrap();
    edit(&path, "UPDATE {pmc_event} SET value = 4096 WHERE value = 6291456");
    only("um-addresses", &path).exits(1).prints("has 4096, and its event 6291456");
}

#[test]
fn unknown_agents_fail_and_their_bytes_still_count() {
    let (directory, mut run) = (scratch(), lossless());
    run.migrate(Trigger::Prefetch, [HOST, Device::Gpu(9)], B..B + M, 100..200);
    run.fault(9, B, 100..200);
    for path in &layouts(&run, directory.path())[..3] {
        only("um-agents", path).exits(1).prints("has no known destination").prints("has no known GPU");
        assert_eq!(rocvet_json!["unified-memory", path]["migrated_bytes"], 19 * M);
    }
}

#[test]
fn limits_hold_up_to_the_figure_and_no_further() {
    for (id, enough, too_little) in [
        ("um-faults", "2", "1"),
        ("um-migrated-bytes", "'18MiB'", "18874367"),
        ("um-thrashing", "'3MiB'", "'2MiB'"),
    ] {
        with_rule(&lossless(), &format!("use = '{id}'\nlimit = {enough}"))
            .exits(0)
            .prints("within the limit");
        with_rule(&lossless(), &format!("use = '{id}'\nlimit = {too_little}"))
            .exits(1)
            .prints("over the limit");
    }
    with_rule(&lossless(), "use = 'um-thrashing'").exits(1).prints("0x7f0000100000");
    with_rule(&lossless(), "use = 'um-faults'").exits(2).complains("needs a limit");
    with_rule(&scenario(), "use = 'um-faults'\nlimit = 2").exits(0).prints("may not hold");
}

#[test]
fn a_limit_can_cover_all_processes() {
    let directory = scratch();
    let capture = Format::Rocpd
        .write_all(&[lossless(), lossless().on_host("node1")], directory.path().join("in"))
        .unwrap();
    for (scope, code) in [("process", 0), ("all", 1)] {
        let rules = write(
            &directory,
            "rules.toml",
            format!("[[check]]\nuse = 'um-faults'\nlimit = 3\nscope = '{scope}'"),
        );
        rocvet!["check", capture, "--no-defaults", "--rules", rules].exits(code);
    }
}

#[test]
fn named_kinds_must_be_present() {
    let mut run = process();
    run.fault(0, A, 100..200);
    with_rule(&run, "use = 'um-events'").exits(0);
    with_rule(&run, "use = 'um-events'\nkinds = ['fault', 'migration']")
        .exits(1)
        .prints("there is no migration");
    with_rule(&run, "use = 'um-events'\nkinds = ['faults']").exits(2).complains("did you mean \"fault\"");
}

#[test]
fn an_event_that_ends_before_it_starts_fails() {
    let (directory, mut run) = (scratch(), lossless());
    run.fault(0, A, 100..200).end = 50;
    only("timestamps", &run.write(Format::Rocpd, directory.path()).unwrap())
        .exits(1)
        .prints("from 100 to 50 ns");
}

const LIMITS: [&str; 3] =
    ["use = 'um-faults'\nlimit = 9", "use = 'um-migrated-bytes'\nlimit = '1GiB'", "use = 'um-thrashing'"];

#[test]
fn a_limit_does_not_pass_on_what_was_not_recorded() {
    let mut run = process();
    run.activity(Activity::Eviction { gpu: GPU0, reason: "SVM" }, 10..20);
    for rule in LIMITS {
        with_rule(&run, rule).exits(3).prints("no page fault or migration");
    }
    let mut faulting = run.clone();
    faulting.fault(0, A, 100..200);
    with_rule(&faulting, LIMITS[1]).exits(0).prints("normal only on an APU");

    run.migrate(Trigger::Prefetch, [HOST, GPU0], A..A + M, 100..200);
    with_rule(&run, LIMITS[0]).exits(0).prints("within the limit");
    run.migrate(Trigger::GpuFault, [HOST, Device::Gpu(9)], A..A + M, 300..400);
    with_rule(&run, LIMITS[0]).exits(3).prints("although faults caused migrations");
    with_rule(&run, LIMITS[2]).exits(0).prints("destination of 1 of 2 migrations is unknown");
}

#[test]
fn unknown_sizes_are_not_zero() {
    let (directory, mut run) = (scratch(), process());
    run.migrate(Trigger::Prefetch, [HOST, GPU0], A..A, 100..200);
    with_rule(&run, LIMITS[1]).exits(3).prints("the size of 1 of 1 migration is unknown");
    with_rule(&run, LIMITS[2]).exits(3);
    let report = |run: &Run| rocvet!["unified-memory", run.write(Format::Json, directory.path()).unwrap()];
    assert!(!report(&run).prints("1 migration of unknown size").stdout.contains("0 B"));
    let sizes = |run: &Run| {
        let report = rocvet_json!["unified-memory", run.write(Format::Json, directory.path()).unwrap()];
        ["migrated_bytes", "mean_bytes", "min_bytes", "bytes_per_second"]
            .map(|key| report["directions"][0][key].as_f64())
    };
    assert_eq!(sizes(&run), [None; 4]);
    run.migrate(Trigger::Prefetch, [HOST, GPU0], B..B + M, 300..400);
    // Only the second migration, of 100 ns, counts.
    assert_eq!(sizes(&run), [1.0, 1.0, 1.0, 1e7].map(|factor| Some(M as f64 * factor)));
    with_rule(&run, LIMITS[1]).exits(0).prints("may not hold");
    report(&run).prints("The size of 1 migration is unknown");
}
