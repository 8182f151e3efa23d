//! The counter checks that a rule file sets up.

use rocvet_synth::Format;

use super::{only, profiled, saved, with_rule};
use crate::support::write;

const PASSES: &str = "testdata/counter-passes";

#[test]
fn expected_counters_may_lie_in_any_pass() {
    let expect = |counters: &str| with_rule(&format!("use = 'counter-rows'\ncounters = {counters}"), PASSES);
    expect("['SQ_WAVES', 'TCC_REQ_sum']").exits(0);
    expect("'auto'").exits(1).prints("no dispatch has GRBM_COUNT, TA_TA_BUSY");
    expect("[]").exits(2).complains("names no counter");
    expect("3").exits(2).complains("give a list");
    let auto = "use = 'counter-rows'\ncounters = 'auto'";
    with_rule(auto, saved(&profiled("gfx90a", &[&[("SQ_WAVES", 1.0)]]), Format::Rocpd)).exits(0);
    with_rule(auto, saved(&profiled("gfx90a", &[&[("SQ_WAVES", 1.0)], &[]]), Format::Rocpd))
        .exits(1)
        .prints("dispatch 2");
}

#[test]
fn ranges_take_counters_and_metrics_in_their_units() {
    let range = |settings: &str| {
        with_rule(&format!("use = 'counter-range'\n{}", settings.replace("; ", "\n")), PASSES)
    };
    range("counter = 'SQ_WAVES'; kernel = 'gemm'; equals = 4096").exits(0);
    range("counter = 'SQ_WAVES'; kernel = 'gemm'; per = 'kernel'; equals = 12288").exits(0);
    range("counter = 'SQ_WAVES'; max = 5000").exits(1).prints("in 3 dispatches").prints("131,072");
    range("metric = 'memory_read_bytes'; kernel = 'saxpy'; equals = '65MiB'; tolerance = '2%'").exits(0);
    range("metric = 'memory_read_bytes'; kernel = 'saxpy'; equals = '65MiB'; tolerance = '1%'").exits(1);
    range("metric = 'memory_bandwidth'; kernel = 'saxpy'; min = '2TB/s'").exits(0);
    range("metric = 'l2_hit_rate'; min = '80%'").exits(1).prints("(saxpy): 20%");
    range("metric = 'theoretical_occupancy'; min = 0.5").exits(1).prints("gemm: 25%");
    range("metric = 'lds_bank_conflicts'; max = 0.1").exits(3).prints("collect SQ_LDS_BANK_CONFLICT");
    range("metric = 'l2_hit_rate'; max = 90").exits(2).complains("fraction");
    range("metric = 'l2_hitrate'; max = 1").exits(2).complains("did you mean");
    range("counter = 'SQ_WAVES'").exits(2);
}

#[test]
fn identical_dispatches_repeat_within_a_tolerance() {
    let mut run = profiled(
        "gfx90a",
        &[&[("SQ_INSTS_VALU", 100.0)], &[("SQ_INSTS_VALU", 97.0)], &[("SQ_INSTS_VALU", 5.0)]],
    );
    run.dispatches[2].grid[0] = 256;
    let capture = saved(&run, Format::Csv);
    only("counter-repeatable", &capture).exits(1).prints("97 in dispatch 2 (gemm), but 100 in dispatch 1");
    with_rule("use = 'counter-repeatable'\ntolerance = '5%'", &capture).exits(0);
    with_rule("use = 'counter-repeatable'\ncounters = ['TCC_HIT']", &capture).exits(3);
}

#[test]
fn each_counter_needs_its_own_file_with_content() {
    let capture = saved(&profiled("gfx90a", &[&[]]), Format::Rocpd);
    write(&capture, "rocprof-device-0-SQ_WAVES_EQ_64.txt", "another counter");
    only("counter-files", &capture).exits(1).prints("there is no rocprof-device-[0-9]-SQ_WAVES*.txt");
    write(&capture, "rocprof-device-0-SQ_WAVES-0.txt", "a table");
    only("counter-files", &capture).exits(0);
    write(&capture, "rocprof-device-1-SQ_WAVES-0.txt", "");
    only("counter-files", &capture).exits(1).prints("is empty");
    write(&capture, "rocprof-device-0-TCC_HIT_3.txt", "a table");
    with_rule("use = 'counter-files'\ncounters = ['TCC_HIT[3]']", &capture).exits(0);
}
