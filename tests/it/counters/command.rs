use rocvet_synth::{Format, Run, write_counter_passes};
use serde_json::json;

use super::{assert_metric, profiled, row, saved, saved_passes};
use crate::support::{column, find, rocvet, rocvet_json, scratch, sql, write};

#[test]
fn every_format_gives_the_same_sums_and_metrics() {
    for format in Format::ALL {
        let directory = scratch();
        write_counter_passes(format, directory.path()).unwrap();
        let report = rocvet_json!["counters", directory.path()];
        let waves = row(&report, "counters", "gemm", "SQ_WAVES").unwrap();
        assert_eq!(
            (&waves["sum"], &waves["dispatches"], &waves["pass"]),
            (&json!(3 * 4096), &json!(3), &json!(1))
        );
        assert_eq!(row(&report, "counters", "gemm", "TCC_REQ").unwrap()["pass"], 2);
        assert_metric(&report, "gemm", "l2_hit_rate", 0.9);
        assert_metric(&report, "gemm", "achieved_occupancy", 0.2);
        assert_metric(&report, "gemm", "valu_busy", 0.25);
        assert_metric(&report, "gemm", "mfma_utilization", 0.6);
        // 256 of 512 registers: two of eight waves.
        assert_metric(&report, "gemm", "theoretical_occupancy", 0.25);
        // saxpy reads two arrays of 2^23 floats and writes one, in 50 µs.
        assert_metric(&report, "saxpy", "memory_read_bytes", 3.0 * 67_108_864.0);
        assert_metric(&report, "saxpy", "memory_bandwidth", 3.0 * 33_554_432.0 / 50e-6);
        // Only CSV loses the busiest die.
        assert_eq!(
            row(&report, "metrics", "gemm", "valu_busy").unwrap()["approximate"],
            matches!(format, Format::Csv)
        );
        assert_eq!(find(&report["occupancy"], "kernel", "gemm")["limited_by"], "vgprs");
        rocvet![
            "check",
            directory.path(),
            "--only",
            "counter-rows,wave-counts,dead-counters,counter-relations,counter-passes"
        ]
        .exits(0);
    }
}

#[test]
fn a_metric_is_a_ratio_of_sums() {
    let run = profiled(
        "gfx90a",
        &[&[("TCC_HIT_sum", 1.0), ("TCC_MISS_sum", 1.0)], &[("TCC_HIT_sum", 98.0), ("TCC_MISS_sum", 0.0)]],
    );
    let capture = saved(&run, Format::Csv);
    assert_metric(&rocvet_json!["counters", capture.path()], "gemm", "l2_hit_rate", 0.99);
    let each = rocvet_json!["counters", capture.path(), "--by", "dispatch", "--metric", "l2_hit_rate"];
    assert_eq!(column(&each["metrics"], "value"), [0.5, 1.0]);
    assert_eq!(column(&each["metrics"], "dispatch_id"), [1, 2]);
}

#[test]
fn each_of_many_dispatches_has_its_own_counters_from_every_pass() {
    // Dispatch n has n hits in the first pass, and 3n misses in the second, which ends a dispatch early.
    const DISPATCHES: u32 = 1_500;
    let pass = |counter, factor, count| {
        let values = Vec::from_iter((1..=count).map(|n: u32| [(counter, f64::from(factor * n))]));
        profiled("gfx90a", &Vec::from_iter(values.iter().map(|counters| &counters[..])))
    };
    let capture =
        saved_passes(&[pass("TCC_HIT_sum", 1, DISPATCHES), pass("TCC_MISS_sum", 3, DISPATCHES - 1)]);
    let each = rocvet_json!["counters", capture.path(), "--by", "dispatch"];
    let mut sums = Vec::from_iter((1..=DISPATCHES).flat_map(|n| [n, 3 * n]));
    sums.pop();
    assert_eq!(column(&each["counters"], "sum"), sums);
    assert_eq!(column(&each["kernels"], "occurrence"), Vec::from_iter(1..=DISPATCHES));
    assert_eq!(column(&each["metrics"], "value"), vec![0.25; DISPATCHES as usize - 1]);
    // A table has 30 rows.
    let ran = rocvet!["counters", capture.path(), "--by", "dispatch"];
    ran.exits(0).prints("2 counters for 1,500 dispatches").prints("1,469 more").prints("2,969 more");
    let first = rocvet_json!["counters", capture.path(), "--by", "dispatch", "--top", "2"];
    assert_eq!(column(&first["counters"], "sum"), [1, 3, 2, 6]);
}

#[test]
fn named_instances_count_only_when_all_are_there() {
    let whole = [("TCC_HIT[0]", 1.0), ("TCC_HIT[1]", 2.0), ("TCC_MISS[0]", 1.0), ("TCC_MISS[1]", 0.0)];
    let capture = saved(&profiled("gfx90a", &[&whole]), Format::Csv);
    assert_metric(&rocvet_json!["counters", capture.path()], "gemm", "l2_hit_rate", 0.75);
    let capture = saved(&profiled("gfx90a", &[&whole[1..]]), Format::Csv);
    rocvet!["counters", capture.path(), "--metric", "l2_hit_rate"].exits(3).prints("collect TCC_HIT_sum");
}

#[test]
fn the_busiest_die_sets_the_cycles() {
    let mut run = Run::new(7);
    let mut cycles = [500.0; 8];
    cycles[3] = 2_000.0;
    run.kernel("gemm", 1_000, 2_000)
        .counter("GRBM_GUI_ACTIVE", cycles)
        .counter("SQ_ACTIVE_INST_VALU", [304_000.0]);
    assert_metric(&rocvet_json!["counters", saved(&run, Format::Rocpd).path()], "gemm", "valu_busy", 0.5);
    // 5.5 cycles a nanosecond is too fast for one die and too slow for eight.
    rocvet!["counters", saved(&run, Format::Csv).path(), "--metric", "valu_busy"]
        .exits(3)
        .prints("does not show whether");
}

#[test]
fn a_metric_that_cannot_be_had_says_why() {
    let counters =
        [("GRBM_GUI_ACTIVE", 1_000.0), ("SQ_ACTIVE_INST_VALU", 104.0 * 1_950.0), ("FETCH_SIZE", 0.0)];
    let ask = |gpu, metric| {
        rocvet!["counters", saved(&profiled(gpu, &[&counters]), Format::Csv).path(), "--metric", metric]
            .exits(3)
    };
    ask("gfx90a", "mfma_utilization").prints("collect SQ_VALU_MFMA_BUSY_CYCLES");
    ask("gfx1100", "valu_busy").prints("no formula covers gfx1100");
    ask("gfx90a", "valu_busy").prints("the impossible: 195% for gemm");
    ask("gfx90a", "memory_read_bytes").prints("FETCH_SIZE looks dead");
}

#[test]
fn passes_join_by_occurrence_and_own_up_to_differences() {
    let hits = profiled(
        "gfx90a",
        &[&[("TCC_HIT", 30.0), ("SQ_WAVES", 1_000.0)], &[("TCC_HIT", 999.0), ("SQ_WAVES", 1_000.0)]],
    );
    let misses = profiled("gfx90a", &[&[("TCC_MISS", 10.0), ("SQ_WAVES", 1_000.0)]]);
    let report = rocvet_json!["counters", saved_passes(&[hits, misses]).path()];
    assert_metric(&report, "gemm", "l2_hit_rate", 0.75);
    assert_eq!(report["pass_differences"], json!(["gemm: 2 dispatches in pass 1; 1 dispatch in pass 2"]));
    let waves = row(&report, "counters", "gemm", "SQ_WAVES").unwrap();
    assert_eq!(waves["sum"], 2_000);
    assert_eq!(waves["repeats"], json!([{"pass": 2, "dispatches": 1, "sum": 1_000}]));
}

#[test]
fn halved_register_counts_of_gfx950_are_doubled() {
    let mut run = Run::new(7).with_gpus(&["gfx950"]);
    run.kernel("big", 10, 20).registers(128, 0, 32);
    let occupancy = |run: &Run| {
        rocvet_json!["counters", saved(run, Format::Rocpd).path(), "--metric", "theoretical_occupancy"]
    };
    let unsure = occupancy(&run);
    assert_metric(&unsure, "big", "theoretical_occupancy", 0.5);
    assert_eq!(unsure["metrics"][0]["approximate"], true);
    // No kernel can have 12 registers, which are handed out in eights.
    run.kernel("small", 30, 40).registers(12, 0, 32);
    assert_metric(&occupancy(&run), "big", "theoretical_occupancy", 0.25);
}

#[test]
fn sampled_series_are_summarized_without_sentinels() {
    let mut run = Run::new(7);
    run.kernel("gemm", 10, 20);
    run.sampled("device_temp", "C", &[(10, 40.0), (20, 65_535.0), (30, 60.0)]);
    let report = rocvet_json!["counters", saved(&run, Format::Rocpd).path()];
    let series = find(&report["samples"], "series", "device_temp");
    assert_eq!(
        (&series["mean"], &series["max"], &series["sentinel_samples"]),
        (&json!(50.0), &json!(60.0), &json!(1))
    );
    assert_eq!(report["counters"], json!([]));
}

#[test]
fn filters_apply_and_nothing_is_inconclusive() {
    let report = rocvet_json!["counters", "testdata/counter-passes", "--kernel", "sax", "--counter", "WAVES"];
    assert_eq!(column(&report["counters"], "sum"), [3 * (1 << 23) / 64]);
    assert_eq!(report["doubts"], json!([]));
    let top = rocvet_json!["counters", "testdata/counter-passes", "--top", "1"];
    assert!(column(&top["counters"], "kernel").iter().all(|kernel| kernel == "gemm"));
    rocvet!["counters", "testdata/counter-passes", "--kernel", "none"].exits(3).prints("filters");
    rocvet!["counters", "testdata/graph-bubbles"].exits(3).prints("rocprofv3 --pmc");
}

#[test]
fn the_plan_follows_the_architecture() {
    let plan = rocvet_json!["counters", "--plan", "gfx90a,gfx1102,gfx1151,gfx942:xnack-"];
    assert_eq!(column(&plan["architectures"], "category"), ["radeon", "apu", "instinct", "instinct"]);
    assert_eq!(find(&plan["architectures"], "architecture", "gfx90a")["counters"], json!(["SQ_WAVES"]));
    assert_eq!(plan["counters"], json!(["GRBM_COUNT", "SQ_WAVES", "SQ_INSTS_VALU", "TA_TA_BUSY"]));
    assert_eq!(plan["unsupported"], json!(["gfx1102", "gfx1151"]));
    assert_eq!(rocvet_json!["counters", "--plan", "gfx942,gfx1250"]["counters"][3], "TX_VCA_VCA_BUSY");
    rocvet!["counters", "--plan", "testdata/counter-passes"]
        .exits(0)
        .prints("rocprof-device-[0-9]-TA_TA_BUSY*.txt");
    rocvet!["counters", "testdata/counter-passes", "--plan"].exits(0).prints("gfx942");
    assert_eq!(column(&plan["architectures"], "listed"), [true; 4]);
    rocvet!["counters", "--plan", "gfx9999"].exits(0).prints("gfx9999 is unlisted");
    rocvet!["counters", "--plan", "mi300"].exits(2).complains("not an architecture");

    let output = scratch();
    rocvet!["counters", "--plan", "gfx90a", "--verify", output.path()].exits(1);
    write(&output, "rocprof-device-0-SQ_WAVES-0.txt", "a table");
    rocvet!["counters", "--plan", "gfx90a", "--verify", output.path()].exits(0);
}

#[test]
fn radeon_gpus_have_formulas_of_their_own() {
    let counters = [
        ("GL2C_HIT_sum", 3.0),
        ("GL2C_MISS_sum", 1.0),
        ("GL2C_EA_RDREQ_32B_sum", 1.0),
        ("GL2C_EA_RDREQ_64B_sum", 10.0),
        ("GL2C_EA_RDREQ_96B_sum", 100.0),
        ("GL2C_EA_RDREQ_128B_sum", 1_000.0),
        ("GL2C_MC_WRREQ_sum", 10.0),
        ("GL2C_EA_WRREQ_64B_sum", 4.0),
        ("GRBM_GUI_ACTIVE", 1_000.0),
        // Eight waves on each of 96 CUs throughout.
        ("SQ_WAVE_CYCLES", 8.0 * 96.0 * 1_000.0),
        ("SQC_LDS_BANK_CONFLICT", 1.0),
        ("SQC_LDS_IDX_ACTIVE", 5.0),
    ];
    let report = rocvet_json!["counters", saved(&profiled("gfx1100", &[&counters]), Format::Csv).path()];
    assert_metric(&report, "gemm", "l2_hit_rate", 0.75);
    assert_metric(&report, "gemm", "memory_read_bytes", 32.0 + 640.0 + 9_600.0 + 128_000.0);
    assert_metric(&report, "gemm", "memory_write_bytes", 4.0 * 64.0 + 6.0 * 32.0);
    assert_metric(&report, "gemm", "achieved_occupancy", 0.25);
    assert_metric(&report, "gemm", "lds_bank_conflicts", 0.2);
}

#[test]
fn metrics_are_a_table_that_joins_the_passes() {
    let passes =
        [[("TCC_HIT", 30.0)], [("TCC_MISS", 10.0)]].map(|counters| profiled("gfx90a", &[&counters[..]; 2]));
    let capture = saved_passes(&passes);
    let statement = "SELECT rank, kernel, name, value, unit, dispatches, approximate, notes LIKE '%separate runs%' FROM metric";
    assert_eq!(
        sql(capture.path(), statement),
        json!([[0, "gemm", "l2_hit_rate", 0.75, "fraction", 2, 1, 1]])
    );
    assert_eq!(sql("testdata/training", "SELECT count(*) FROM metric"), json!([[0]]));
}
