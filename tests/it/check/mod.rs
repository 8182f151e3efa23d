//! `rocvet check` and `rocvet select`.

mod corpus;
mod defaults;
mod false_alarms;
mod reports;
mod rule_files;
mod select;
mod workloads;

use std::path::Path;

use rocvet_synth::{Direction, Format, Run};
use serde_json::Value;

use crate::support::{Ran, rocvet, scratch, write};

/// When the `step`th launch call of [`healthy`] begins.
fn at(step: i64) -> i64 {
    1_000_000 + step * 10_000
}

/// 40 launches 10 µs apart. Each call takes 2 µs, and its kernel runs from 5 to 9 µs.
fn healthy(pid: u64) -> Run {
    let mut run = Run::new(pid);
    run.env("ROCPROF_KERNEL_TRACE", "1");
    for time in (0..40).map(at) {
        run.launch("gemm", time..time + 2_000, time + 5_000..time + 9_000);
    }
    run.alloc(0x7000, 4096, at(-9), at(-8));
    run.range("work", at(-1), at(41));
    run.memcpy(Direction::DeviceToHost, 4096, at(40)..at(40) + 2_000, at(40) + 5_000..at(40) + 9_000);
    run
}

fn changed(change: impl FnOnce(&mut Run)) -> Run {
    let mut run = healthy(100);
    change(&mut run);
    run
}

fn check_path(path: &Path) -> Ran {
    rocvet!["check", path, "--format", "json"]
}

fn check(runs: &[Run], format: Format) -> Ran {
    let directory = scratch();
    check_path(&format.write_all(runs, directory.path()).unwrap())
}

/// Applies a rule file alone.
fn apply(rules: &str, runs: &[Run], format: Format) -> Ran {
    let directory = scratch();
    let capture = format.write_all(runs, directory.path().join("out")).unwrap();
    rocvet![
        "check",
        capture,
        "--no-defaults",
        "--rules",
        write(&directory, "rules.toml", rules),
        "--format",
        "json"
    ]
}

/// Asserts one check's status, a part of its message, and the exit code that goes with them.
#[track_caller]
fn expect(ran: Ran, id: &str, status: &str, message: &str) -> Value {
    let outcome = ran.check(id);
    assert_eq!(outcome["status"], status, "{outcome:#}");
    assert!(outcome["message"].as_str().unwrap().contains(message), "no {message:?} in {outcome:#}");
    ran.exits(match status {
        "fail" => 1,
        "skip" if outcome["required"] == true => 3,
        _ => 0,
    });
    outcome
}

fn ids_with(ran: &Ran, status: &str) -> Vec<String> {
    let report = ran.json();
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check["status"] == status);
    checks.map(|check| check["id"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn expect_clean(ran: Ran) -> Ran {
    assert_eq!(ids_with(&ran, "warn"), [""; 0], "{}", ran.stdout);
    ran.exits(0)
}
