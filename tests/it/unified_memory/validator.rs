use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::support::{Ran, rocvet, write};

const TEXT: &str = "unified_memory-77.txt";
const JSON: &str = "unified_memory-77.json";

/// AMD's rules count the failed migration, under GPU 1 (node 5), where it began.
const SCENARIO_TEXT: &str = r#"==77== Unified Memory profiling result:
 Device "gfx942 (via Some CPU) (2)"
    Count  Avg Size  Min Size  Max Size  Total Size  Total Time    Migration Throughput  Name
        3  2.6667MB  2.0000MB  4.0000MB    8.0000MB     1.3000us    6452.78 GB/s  Host To Device
        2  2.0000MB  2.0000MB  2.0000MB    4.0000MB     1.0000us    4194.30 GB/s  Device To Host
        1  6.0000MB  6.0000MB  6.0000MB    6.0000MB     1.0000us    6291.46 GB/s  Device To Device

 Device "gfx942 (via gfx942) (5)"
    Count  Avg Size  Min Size  Max Size  Total Size  Total Time    Migration Throughput  Name
        1  1.0000MB  1.0000MB  1.0000MB    1.0000MB        100ns   10485.76 GB/s  Device To Host

 Total Page Faults: 2

 Migration Triggers:
   GPU page fault:          2
   CPU page fault:          2
   Prefetch:                2
   TTM eviction:            1
"#;

struct Reports {
    directory: TempDir,
    database: PathBuf,
}

impl Reports {
    fn of(run: &Run) -> Self {
        let directory = scratch();
        let database = Rocpd::systems().write(run, directory.path()).unwrap();
        rocvet!["unified-memory", database, "--amd-report", directory.path()].exits(0);
        Self { directory, database }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.directory.path().join(name)).unwrap()
    }

    fn validate(&self) -> Ran {
        rocvet!["validate-unified-memory", "--output-dir", self.directory.path()]
    }

    fn against_database(&self) -> Ran {
        rocvet!["validate-unified-memory", "--output-dir", self.directory.path(), "--database", self.database]
    }
}

fn faults_alone() -> Run {
    let mut run = process();
    run.fault(0, A, 100..200);
    run
}

#[test]
fn every_layout_gives_amds_text_and_passes() {
    let directory = scratch();
    for (number, path) in layouts(&scenario(), directory.path()).iter().enumerate() {
        let reports = directory.path().join(format!("reports/{number}"));
        rocvet!["unified-memory", path, "--amd-report", reports].exits(0);
        assert_eq!(fs::read_to_string(reports.join(TEXT)).unwrap(), SCENARIO_TEXT);
        rocvet![
            "validate-unified-memory",
            "--txt-file",
            reports.join(TEXT),
            "--json-file",
            reports.join(JSON),
            "--database",
            path
        ]
        .exits(0)
        .prints("All validation checks passed");
    }
}

#[test]
fn json_has_sorted_keys_all_directions_and_no_final_newline() {
    let text = Reports::of(&scenario()).read(JSON);
    let mut report: Value = serde_json::from_str(&text).unwrap();
    report.sort_all_objects();
    assert_eq!(text, serde_json::to_string_pretty(&report).unwrap());
    assert_eq!(
        report["devices"][1]["migrations"]["host_to_device"],
        json!({
            "avg_size_bytes": 0.0, "count": 0, "max_size_bytes": 0, "migration_throughput_gbps": 0.0,
            "min_size_bytes": 0, "total_size_bytes": 0, "total_time_ns": 0,
        })
    );
    assert_eq!(report["summary"]["xnack_enabled"], true);
}

#[test]
fn altered_json_fails() {
    let reports = Reports::of(&scenario());
    let original: Value = serde_json::from_str(&reports.read(JSON)).unwrap();
    let up = |key: &str| format!("/devices/0/migrations/host_to_device/{key}");
    for (pointer, value, complaint) in [
        (up("count"), json!("3"), "count must be a whole number"),
        (up("count"), json!(-3), "count must be a whole number"),
        (up("count"), json!(0), "count is 0"),
        (up("min_size_bytes"), json!(3 * M), "does not hold"),
        (up("max_size_bytes"), json!(7 * M), "cannot give"),
        (up("avg_size_bytes"), json!(3 * M), "total_size_bytes / count"),
        (up("migration_throughput_gbps"), json!(6009.6), "total_size_bytes / total_time_ns"),
        ("/devices/1/device_id".into(), json!(2), "listed twice"),
        ("/devices/1/device_name".into(), json!("other"), "\"other\" in the JSON"),
        ("/devices/1/migrations".into(), json!({}), "device_to_device is missing"),
        ("/devices".into(), json!([]), "more often than in the JSON"),
        ("/devices".into(), json!({}), "devices must be an array"),
        ("/summary/migration_triggers/prefetch".into(), json!(1), "add up to only 6"),
        ("/summary/total_page_faults".into(), json!(3), "2 in the text, but 3 in the JSON"),
        ("/summary/xnack_enabled".into(), json!(1), "must be true or false"),
        (String::new(), json!([]), "the JSON root must be an object"),
    ] {
        let mut altered = original.clone();
        *altered.pointer_mut(&pointer).unwrap() = value;
        write(&reports.directory, JSON, altered.to_string());
        reports.validate().exits(65).prints(complaint).prints("Some validation checks failed");
    }
    write(&reports.directory, JSON, "{\"devices\": [");
    reports.validate().exits(65).prints("Invalid JSON");
}

#[test]
fn altered_text_fails() {
    let reports = Reports::of(&scenario());
    for (from, to, complaint) in [
        ("profiling result", "result", "lacks \"Unified Memory profiling result\""),
        ("Avg Size", "Mean", "lacks \"Avg Size\""),
        (" To ", " ", "no migration statistics"),
        ("8.0000MB", "8.0001MB", "total_size_bytes is 8.0001MB in the text"),
        ("1.3000us", "1.3000ms", "total_time_ns is 1.3000ms"),
        ("6452.78", "6452.79", "migration_throughput_gbps is 6452.79"),
        ("8.0000MB", "lots", "line 4 of the text"),
        ("Device To Device", "", "the text has no such row"),
        ("(5)", "(6)", "device 5 is in the JSON, but not in the text"),
        ("   Prefetch:                2\n", "", "prefetch is 0 in the text"),
    ] {
        write(&reports.directory, TEXT, SCENARIO_TEXT.replace(from, to));
        reports.validate().exits(65).prints(complaint);
    }
    write(&reports.directory, TEXT, SCENARIO_TEXT.replace('\n', "\r\n"));
    reports.validate().exits(0);
}

#[test]
fn consistent_reports_of_another_run_fail_against_the_database() {
    let reports = Reports::of(&scenario());
    reports.against_database().exits(0);
    edit(&reports.database, "UPDATE {region} SET end = 7001 WHERE end = 7000");
    reports.validate().exits(0);
    reports
        .against_database()
        .exits(65)
        .prints("total_time_ns is 1000 in the report, but 1001 in the capture");
    write(&reports.directory, TEXT, SCENARIO_TEXT.replace("==77==", "==78=="));
    reports.against_database().exits(65).prints("the report is of pid 78");
}

#[test]
fn a_report_of_faults_alone_passes_and_one_of_nothing_fails() {
    let reports = Reports::of(&faults_alone());
    assert_eq!(reports.read(TEXT), "==77== Unified Memory profiling result:\n Total Page Faults: 1\n");
    reports.against_database().exits(0).prints("Warning: No devices").prints("Warning: no Perfetto trace");
    write(&reports.directory, TEXT, reports.read(TEXT).replace(": 1", ": 0"));
    write(&reports.directory, JSON, reports.read(JSON).replace(": 1", ": 0"));
    reports.validate().exits(65).prints("no migrations and no page faults");
}

#[test]
fn the_perfetto_trace_of_faults_alone_has_only_their_track() {
    let reports = Reports::of(&faults_alone());
    // The name straddles two of the chunks that are read.
    let faults = format!("{}Unified Memory Page Faults", "x".repeat((1 << 20) - 9));
    let both = format!("{faults} Unified Memory Migration Throughput");
    for (content, code) in [(faults.as_str(), 0), (&both, 65), ("other", 65), ("", 65)] {
        write(&reports.directory, "perfetto-trace-77.proto", content);
        reports.validate().exits(code);
    }
}

#[test]
fn exit_codes_are_the_scripts() {
    let reports = Reports::of(&scenario());
    let directory = reports.directory.path();
    let (text, json, absent) = (directory.join(TEXT), directory.join(JSON), directory.join("absent"));
    let command = "validate-unified-memory";
    rocvet![command, "-h"].exits(0);
    rocvet![command, "--frobnicate"].exits(2);
    rocvet![command].exits(64);
    rocvet![command, "--txt-file", text].exits(64);
    rocvet![command, "--txt-file", text, "--json-file", json, "--output-dir", directory].exits(64);
    rocvet![command, "--txt-file", absent, "--output-dir", directory].exits(0);
    rocvet![command, "--txt", text, "--json", json].exits(0);
    rocvet![command, "--txt-file", text, "--json-file", absent].exits(66);
    rocvet![command, "--output-dir", absent].exits(66);
    rocvet![command, "--output-dir", scratch().path()].exits(66);
    rocvet![command, "--output-dir", directory, "--database", absent].exits(66);
    rocvet![command, "--output-dir", directory, "--database", text].exits(65);
    write(&reports.directory, "unified_memory-99.txt", "later by name");
    reports.validate().exits(0).prints("Warning: multiple unified_memory*.txt");
}
