//! Commands on rocprof v1, rocprofv2 and RPD captures, and on files that hold no trace.

use std::fs;
use std::path::PathBuf;

use rocvet_synth::gzip;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::support::{column, repository, rocvet, rocvet_json, scratch, write};

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/fixtures/legacy").join(name)
}

fn database(dir: &TempDir, name: &str, script: &str) -> PathBuf {
    let path = dir.path().join(name);
    Connection::open(&path).unwrap().execute_batch(&format!("BEGIN; {script}; COMMIT")).unwrap();
    path
}

fn script(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

#[test]
fn a_packed_rpd_file_gives_each_process_its_gaps() {
    let dir = scratch();
    let gaps = rocvet_json!["gaps", gzip(database(&dir, "trace.rpd", &script("rpd.sql"))).unwrap()];
    // The second works from 1100 to 1430 and from 1500 to 1605, for a copy asked for by 1070.
    assert_eq!(column(&gaps["gpus"], "busy_ns"), [50, 330 + 105]);
    assert_eq!(gaps["gpus"][1]["causes_ns"]["queued"], 70);
}

#[test]
fn healthy_captures_pass_check() {
    let dir = scratch();
    let databases =
        ["rpd.sql", "v1.sql"].map(|name| database(&dir, &name.replace("sql", "db"), &script(name)));
    for capture in databases.into_iter().chain([fixture("v1.csv"), fixture("v2")]) {
        assert_eq!(rocvet_json!["check", capture]["verdict"], "pass");
    }
}

#[test]
fn a_file_without_a_trace_says_what_it_is_and_what_to_pass() {
    let dir = scratch();
    let stats = "\"Name\",\"Calls\",\"TotalDurationNs\",\"AverageNs\",\"Percentage\"";
    let samples = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id\n";
    let chrome = r#"{"traceEvents":[{"ph":"X","pid":1}]}"#;
    for (path, what, instead) in [
        (
            write(&dir, "1_kernel_stats.csv", format!("{stats},\"MinNs\"\n")),
            "rocprofv3's statistics",
            "kernel_trace",
        ),
        (write(&dir, "results.stats.csv", stats), "rocprof's statistics", "results.db"),
        (write(&dir, "1_pc_sampling_host_trap.csv", samples), "PC samples", "kernel_trace"),
        (write(&dir, "results.json", chrome), "a Chrome trace", "results.db"),
        (write(&dir, "events.json", r#"[{"ph":"X","pid":1}]"#), "a Chrome trace", "results.db"),
        (write(&dir, "1_results.pftrace", b"\n\x02\x08\0"), "a Perfetto trace", "--output-format"),
        (write(&dir, "1_results.otf2", b"\x03BOTF2\0"), "an OTF2 archive", "--output-format"),
        (write(&dir, "trace.zip", b"PK\x03\x04"), "a zip archive", "unpack it"),
        (
            write(&dir, "a.rpd", "version https://git-lfs.github.com/spec/v1\n"),
            "Git LFS pointer",
            "git lfs pull",
        ),
        (database(&dir, "a.db", "CREATE TABLE compute_metadata (id)"), "analysis database", "pmc_perf.csv"),
    ] {
        rocvet!["summary", path].exits(2).complains(what).complains(instead);
    }
}

#[test]
fn an_rpd_file_of_another_layout_names_what_it_lacks() {
    let dir = scratch();
    let path = database(&dir, "a.rpd", &(script("rpd.sql") + "ALTER TABLE rocpd_op DROP COLUMN gpuId"));
    rocvet!["summary", path].exits(2).complains("table rocpd_op has no column gpuId");
}

mod corpus {
    use super::*;
    use crate::support::{corpus, find};

    #[test]
    #[ignore = "needs the corpus"]
    fn healthy_captures_pass_check() {
        for path in
            ["rocprof-v1", "rocprof-v1/results.csv", "rocprof-v2", "rpd-matmul", "rpd-mixtral-8-ranks"]
        {
            assert_eq!(rocvet_json!["check", corpus(&format!("legacy/{path}"))]["verdict"], "pass");
        }
    }

    #[test]
    #[ignore = "needs the corpus"]
    fn v1_totals_agree_with_rocprofs_own() {
        let summary = rocvet_json!["summary", corpus("legacy/rocprof-v1")];
        let mut stats = csv::Reader::from_path(corpus("legacy/rocprof-v1/results.stats.csv")).unwrap();
        let rows: Vec<_> = stats.records().map(Result::unwrap).collect();
        assert_eq!(summary["kernel_names"], rows.len());
        for row in rows {
            let name = row[0].trim_end_matches(" [clone .kd]").trim_end_matches(".kd");
            let kernel = find(&summary["kernels"], "name", name);
            assert_eq!(
                [&kernel["calls"], &kernel["total_ns"]].map(|value| value.to_string()),
                [&row[1], &row[2]]
            );
        }
    }

    #[test]
    #[ignore = "needs the corpus"]
    fn each_rpd_rank_has_the_kernel_time_that_sqlite_finds() {
        let gaps = rocvet_json!["gaps", corpus("legacy/rpd-mixtral-8-ranks")];
        assert_eq!(column(&gaps["gpus"], "gpu"), [0, 1, 2, 3, 4, 5, 6, 7]);
        for rank in 0..8 {
            let path = corpus(&format!("legacy/rpd-mixtral-8-ranks/trace_{rank}.rpd"));
            let connection =
                Connection::open_with_flags(&path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
            let sql = r#"SELECT sum("end" - start) FROM rocpd_op WHERE opType_id IN
                         (SELECT id FROM rocpd_string WHERE string IN ('KernelExecution', 'Task'))"#;
            let total: i64 = connection.query_row(sql, [], |row| row.get(0)).unwrap();
            assert_eq!(rocvet_json!["summary", path, "--section", "kernels"]["kernel_total_ns"], total);
        }
    }
}

#[test]
fn a_query_for_rpds_own_tables_points_to_the_schema() {
    let dir = scratch();
    let ran =
        rocvet!["query", database(&dir, "a.rpd", &script("rpd.sql")), "--sql", "SELECT * FROM rocpd_op"];
    assert!(!ran.exits(2).complains("--schema").stderr.contains("--each"));
}
