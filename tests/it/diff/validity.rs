//! Runs that cannot be compared.

use rocvet_synth::{Format, Run};

use super::*;
use crate::support::write;

#[test]
fn an_empty_run_is_no_improvement() {
    let mut empty = Run::new(7);
    empty.call("hipInit", START, START + 100);
    let result = diff(&[plain(100)], &[empty.clone()], GATE).exits(3).json();
    assert_eq!(result["verdict"], "inconclusive");
    diff(&[empty.clone()], &[empty.clone()], "").exits(3).prints("is empty");
    diff(&[100, 101].map(plain), &[plain(150), empty], "--fail-above 5%").exits(3).prints("new1");
}

#[test]
fn a_run_must_pass_the_rules() {
    let directory = scratch();
    let rules = write(&directory, "rules.toml", "[[check]]\nuse = \"dispatch-count\"\nequals = 40\n");
    let flags = format!("--fail-above 5% --rules {}", rules.display());
    let mut cut_short = plain(100);
    cut_short.dispatches.truncate(20);
    diff(&[plain(100)], &[plain(100)], &flags).exits(0);
    diff(&[plain(100)], &[cut_short.clone()], &flags).exits(3).prints("fails the check dispatch-count");
    diff(&[plain(100)], &[cut_short], "").complains("50% fewer dispatches");
}

#[test]
fn a_run_must_pass_the_default_checks() {
    let mut broken = plain(100);
    broken.dispatches[5].end = broken.dispatches[5].start - 1_000;
    diff(&[plain(100)], &[broken.clone()], "--fail-above 5%").exits(3).prints("fails the check");
    diff(&[plain(100)], &[broken], "--fail-above 5% --no-defaults").exits(0);
}

#[test]
fn different_gpu_models_need_leave() {
    let other = |percent| [plain(percent).with_gpus(&["gfx90a"])];
    diff(&[plain(100)], &other(150), "--fail-above 5%").exits(3).prints("the GPU models differ");
    diff(&[plain(100)], &other(150), "--fail-above 5% --allow-different-gpus").exits(1).complains("gfx90a");
    // A GPU that ran nothing does not count.
    diff(&[plain(100)], &[plain(100).with_gpus(&["gfx942", "gfx90a"])], GATE).exits(0);
}

#[test]
fn a_missing_rank_is_no_improvement() {
    let directory = scratch();
    let ranks = [plain(100), plain(100).on_host("node1")];
    let [both, one] = [2, 1].map(|count| {
        [Format::Csv.write_all(&ranks[..count], directory.path().join(count.to_string())).unwrap()]
    });
    diff_paths(&both, &one, "--fail-above 5%").exits(3).prints("the number of ranks or GPUs");
}

#[test]
fn a_path_given_twice_is_one_run() {
    let run = "testdata/graph-bubbles";
    let ran = diff_paths(&[run, run], &[run], GATE).exits(0).complains("counts once");
    assert_eq!(ran.json()["noise"], "within_runs");
}

#[test]
fn bad_usage_and_unreadable_runs_are_errors() {
    let run = ["testdata/graph-bubbles"];
    diff_paths(&run, &["no-such-run"], "").exits(2).complains("no-such-run");
    diff_paths(&run, &run, "--fail-above 5").exits(2).complains("5%");
    let directory = scratch();
    let paths = write_runs(&directory, "run", &[plain(100)], Format::Csv);
    let before = std::fs::read(&paths[0]).unwrap();
    diff_paths(&run, &paths, &format!("--output {}", paths[0].display())).exits(2);
    assert_eq!(std::fs::read(&paths[0]).unwrap(), before);
}
