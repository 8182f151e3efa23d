//! AMD's JSON rule files, under `validate-rocpd` and `check`.

use std::path::PathBuf;

use rocvet_synth::{Format, Run};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, rocvet, scratch, write};

const SECRET: &str = "hunter2-hunter2";

/// Three dispatches with their launches, and two temperature readings.
fn run() -> Run {
    let mut run = Run::new(7);
    run.env("API_TOKEN", SECRET).env("PIN", "86420975");
    run.launch("gemm", 10..20, 100..400);
    run.launch("gemm", 30..40, 500..900);
    run.launch("relu", 50..60, 1000..1100);
    run.sampled("device_temp", "C", &[(100, 40.0), (200, 41.0)]);
    run
}

struct Bench {
    directory: TempDir,
    database: PathBuf,
}

fn query(sql: &str, comparison: &str, expected: Value) -> Value {
    json!({"description": "it holds", "query": sql, "comparison": comparison,
           "expected_result": expected, "error_message": "it broke"})
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn on_kernels(queries: &[Value]) -> Value {
    json!({"name": "kernels", "required_columns": ["name"], "validation_queries": queries})
}

impl Bench {
    fn new() -> Self {
        let directory = scratch();
        Self { database: run().write(Format::Rocpd, directory.path()).unwrap(), directory }
    }

    fn rules(&self, name: &str, tables: &[Value]) -> PathBuf {
        write(&self.directory, name, json!({ "required_tables": tables }).to_string())
    }

    fn validate(&self, tables: &[Value]) -> Ran {
        rocvet!["validate-rocpd", "-db", self.database, "-r", self.rules("rules.json", tables)]
    }

    fn ask(&self, sql: &str, comparison: &str, expected: Value) -> Ran {
        self.validate(&[on_kernels(&[query(sql, comparison, expected)])])
    }

    fn check(&self, tables: &[Value]) -> Ran {
        rocvet![
            "check",
            self.database,
            "--no-defaults",
            "--rules",
            self.rules("rules.json", tables),
            "--format",
            "json"
        ]
    }
}

#[test]
fn a_pass_and_a_failure_print_amds_markers() {
    let bench = Bench::new();
    let name = bench.database.display();
    let passed = bench.ask("SELECT count(*) FROM {table_name};", "equals", json!(3)).exits(0);
    assert!(passed.stdout.contains("\nValidating table: kernels\n"));
    assert!(passed.stdout.ends_with(&format!("\n✅ All validation checks passed!\n✅ {name} validated\n")));
    let failed = bench.ask("SELECT count(*) FROM kernels", "greater_than", json!(3)).exits(65);
    assert!(
        failed
            .stdout
            .contains("❌ ERROR: it broke (Table: 'kernels')\n   Expected: greater_than 3, Got: 3\n")
    );
    assert!(
        failed
            .stdout
            .ends_with(&format!("❌ Some validation checks failed!\n❌ Failure validating {name}\n"))
    );
    assert_eq!(failed.stderr, "");
}

#[test]
fn comparisons_follow_python() {
    let bench = Bench::new();
    for (value, comparison, expected, code) in [
        ("100.0", "equals", json!(100), 0),
        ("1", "equals", json!(true), 0),
        ("9007199254740993", "equals", json!(9007199254740992.0), 65),
        ("NULL", "equals", json!(0), 65),
        ("NULL", "not_equals", json!(0), 0),
        ("NULL", "equals", json!(null), 0),
        ("NULL", "greater_than", json!(0), 1),
        ("'3'", "equals", json!(3), 65),
        ("'3'", "less_than", json!(4), 1),
        ("'B'", "less_than", json!("a"), 0),
        ("3", "greater_than_or_equal", json!(3), 0),
        ("3", "less_than_or_equal", json!(2.5), 65),
        ("3", "about", json!(3), 1),
        ("5", "between_inclusive", json!([3, 5]), 0),
        ("6", "between_inclusive", json!([3, 5]), 65),
        ("2", "between_inclusive", json!({"min": 3, "max": 5}), 65),
        ("4", "between_inclusive", json!(3), 1),
        ("0 AS other, 7 AS count", "equals", json!(7), 0),
    ] {
        let ran = bench.ask(&format!("SELECT {value}"), comparison, expected.clone());
        assert_eq!(ran.code, code, "{value} {comparison} {expected}\n{}", ran.stdout);
        assert_eq!(ran.stdout.contains("validation checks"), code != 1, "an abort has no verdict");
    }
    bench.ask("SELECT 1 WHERE 0", "equals", json!(1)).exits(65).prints("Got: None");
    for (key, upper, code) in [("expected_max", 5, 0), ("expected_result_max", 5, 0), ("expected_max", 3, 65)]
    {
        let between = with(query("SELECT 4", "between_inclusive", json!(3)), key, json!(upper));
        bench.validate(&[on_kernels(&[between])]).exits(code);
    }
}

#[test]
fn tables_columns_and_rows_are_checked_before_queries() {
    let bench = Bench::new();
    let never = [query("SELECT 1", "no such operator", json!(1))];
    let ran = bench.validate(&[
        json!({"name": "Kernels", "required_columns": [], "min_rows": 0}),
        json!({"name_prefix": "absent_", "name": null, "required_columns": []}),
        with(on_kernels(&never), "required_columns", json!(["name", "NAME"])),
        with(on_kernels(&never), "min_rows", json!(4)),
        json!({"name": "memory_copies", "required_columns": []}),
        json!({"name_prefix": "rocpd_kernel_dispatch", "required_columns": [], "min_rows": 3, "commit": "x"}),
    ]);
    let ran = (ran.exits(65))
        .prints("❌ ERROR: Required table 'Kernels' not found")
        .prints("Validating table: absent_* ❌ ERROR: No tables found with prefix 'absent_'")
        .prints("missing required columns: ['NAME']")
        .prints("'kernels' has 3 rows, minimum required: 4")
        .prints("'memory_copies' has 0 rows, minimum required: 1");
    // The table and the view in front of it.
    assert_eq!(ran.stdout.matches("Row count check passed for 'rocpd_kernel_dispatch").count(), 2);
}

#[test]
fn the_command_line_is_the_scripts() {
    let bench = Bench::new();
    let (database, good) = (&bench.database, bench.rules("good.json", &[on_kernels(&[])]));
    let bad = bench.rules("bad.json", &[json!({"name": "absent", "required_columns": []})]);
    rocvet!["validate-rocpd", "--data", database, "--val", good].exits(0);
    rocvet!["validate-rocpd", format!("-db={}", database.display()), "-r", bad, "-r", good].exits(0);
    rocvet!["-j", "1", "validate-rocpd", "-r", good, bad, "-db", database]
        .exits(65)
        .prints("Total rules loaded: 2");
    rocvet!["validate-rocpd", "-h"].exits(0).prints("--validation-rules");
    rocvet!["validate-rocpd", "-r", good].exits(64);
    rocvet!["validate-rocpd", "-db"].exits(2);
    rocvet!["validate-rocpd", "-db", database, "--validation_rules", good].exits(2);
}

#[test]
fn unusable_files_exit_as_upstream() {
    let bench = Bench::new();
    let file = |name, content| write(&bench.directory, name, content);
    let with_rules = |rules: PathBuf| rocvet!["validate-rocpd", "-db", "absent.db", "-r", rules].exits(1);
    with_rules("absent.json".into()).prints("Rules file 'absent.json' not found");
    with_rules(file("cut.json", "{\"required_tables\": [")).prints("cut.json: is not valid JSON");
    with_rules(bench.rules("none.json", &[])).prints("❌ No validation rules loaded");
    with_rules(bench.rules("keys.json", &[json!({"name": "kernels"})]))
        .prints("required_tables[0] lacks the key \"required_columns\"");
    rocvet!["validate-rocpd", "-db", "./absent.db"].exits(1).prints("Database file 'absent.db' not found");
    rocvet!["validate-rocpd", "-db", file("text.db", "not a database")].exits(1).prints("SQLite error");
    rocvet!["validate-rocpd", "-db", file("empty.db", "")].exits(65);
}

#[test]
fn the_default_rules_pass_a_healthy_capture_and_catch_faults() {
    let directory = scratch();
    let validate =
        |run: &Run| rocvet!["validate-rocpd", "-db", run.write(Format::Rocpd, directory.path()).unwrap()];
    validate(&run()).exits(0);
    let mut instant = run();
    instant.kernel("instant", 2000, 2000);
    validate(&instant).exits(65).prints("Some dispatches end when they start");
    let mut early = run();
    early.call("hipInit", 0, 5);
    validate(&early).exits(65).prints("Some regions start at time 0");
    let database = run().write(Format::Rocpd, directory.path()).unwrap();
    let table = format!("rocpd_info_process_{}", run().guid.replace('-', "_"));
    let connection = rusqlite::Connection::open(&database).unwrap();
    connection.execute(&format!("UPDATE {table} SET environment = '{{'"), []).unwrap();
    rocvet!["validate-rocpd", "-db", database].exits(65).prints("environment or extdata is not JSON");
}

#[test]
fn requires_follows_the_catalogue_or_the_flag() {
    let bench = Bench::new();
    let failing = |metric| with(query("SELECT 0", "equals", json!(1)), "requires", json!(metric));
    bench.validate(&[on_kernels(&[failing("temp")])]).exits(65);
    bench.validate(&[on_kernels(&[failing("power")])]).exits(0).prints("⏭️ Skipping 'it holds' on 'kernels'");
    let rules = bench.rules("power.json", &[on_kernels(&[failing("power")])]);
    for (metrics, code) in [("temp,power", 65), ("current_socket_power", 65), ("all", 65), ("temp", 0)] {
        rocvet!["validate-rocpd", "-db", bench.database, "-r", rules, "--available-metrics", metrics]
            .exits(code);
    }
    rocvet!["check", bench.database, "--no-defaults", "--rules", rules, "--available-metrics", "power"]
        .exits(1);
    assert_eq!(
        bench.check(&[on_kernels(&[failing("power")])]).exits(3).check("rules:kernels")["status"],
        "skip"
    );
    let partly = bench.check(&[on_kernels(&[failing("power"), query("SELECT 1", "equals", json!(1))])]);
    partly.exits(0).prints("1 query held; skipped");
}

#[test]
fn a_category_skips_its_queries() {
    let bench = Bench::new();
    let tagged = with(query("SELECT 0", "equals", json!(1)), "gpu_category_to_skip", json!(["apu"]));
    let rules = bench.rules("rules.json", &[on_kernels(&[tagged])]);
    let flag = "--gpu-category-to-skip";
    rocvet!["validate-rocpd", "-db", bench.database, "-r", rules].exits(65);
    rocvet!["validate-rocpd", "-db", bench.database, "-r", rules, flag, "radeon"].exits(65);
    rocvet!["validate-rocpd", "-db", bench.database, "-r", rules, flag, "radeon", "apu"]
        .exits(0)
        .prints("Skipping");
}

#[test]
fn rule_sql_cannot_write_or_attach() {
    let bench = Bench::new();
    let (before, target) = (std::fs::read(&bench.database).unwrap(), bench.directory.path().join("made.db"));
    let statements = [
        format!("ATTACH '{}' AS other", target.display()),
        format!("VACUUM INTO '{}'", target.display()),
        "DROP VIEW kernels".into(),
        "CREATE TEMP TABLE t (x)".into(),
        "PRAGMA journal_mode = WAL".into(),
        "PRAGMA user_version = 3".into(),
        "SELECT load_extension('absent')".into(),
        "SELECT NULL; SELECT NULL".into(),
    ];
    let queries = statements.each_ref().map(|sql| query(sql, "equals", json!(null)));
    let ran = bench.validate(&[on_kernels(&queries)]).exits(65);
    assert_eq!(
        ran.stdout.matches("Failed to execute validation query").count(),
        statements.len(),
        "{}",
        ran.stdout
    );
    assert!(!target.exists() && std::fs::read(&bench.database).unwrap() == before);
    bench.ask("SELECT count(*) FROM json_each('[1, 2]')", "equals", json!(2)).exits(0);
}

#[test]
fn endless_sql_meets_the_time_limit() {
    let bench = Bench::new();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    let rules = bench.rules("rules.json", &[on_kernels(&[query(endless, "equals", json!(0))])]);
    rocvet!["validate-rocpd", "-db", bench.database, "-r", rules, "--time-limit", "50ms"]
        .exits(65)
        .prints("time limit");
}

#[test]
fn the_environment_can_be_tested_but_is_never_shown() {
    let bench = Bench::new();
    let from_process = |value: &str| format!("SELECT {value} FROM rocpd_info_process");
    bench.ask(&from_process("environment ->> 'API_TOKEN'"), "equals", json!(SECRET)).exits(0);
    bench.ask(&from_process("json_valid(environment)"), "equals", json!(0)).exits(65).prints("Got: 1");
    bench.ask("SELECT max(name) FROM kernels", "equals", json!("")).exits(65).prints("Got: relu");
    let leaks = [
        from_process("environment"),
        from_process("CAST(environment ->> 'PIN' AS INTEGER)"),
        from_process("json_extract('{}', environment)"),
        format!("WITH e AS ({}) SELECT x FROM e", from_process("ENVIRONMENT AS x")),
    ];
    let rule = [on_kernels(&leaks.each_ref().map(|sql| query(sql, "equals", json!(0))))];
    for ran in [bench.validate(&rule).exits(65), bench.check(&rule).exits(1)] {
        assert!(!ran.stdout.contains(SECRET) && !ran.stdout.contains("86420975"), "{}", ran.stdout);
        ran.prints("withheld");
    }
}

#[test]
fn check_judges_every_rank_and_names_the_bad_one() {
    let directory = scratch();
    let mut short = Run::new(8);
    short.kernel("gemm", 1, 2);
    let capture = Format::Rocpd.write_all(&[run(), short], directory.path().join("out")).unwrap();
    let rule = json!({"required_tables": [on_kernels(&[query("SELECT count(*) FROM kernels", "equals", json!(3))])]});
    // Told by content, whatever the name and however Windows saved it.
    let rules = write(&directory, "amd.txt", format!("\u{feff}{rule:#}").replace('\n', "\r\n"));
    let outcome =
        rocvet!["check", capture, "--rules", rules, "--format", "json"].exits(1).check("amd:kernels");
    assert_eq!(
        (&outcome["ranks"], &outcome["expected"], &outcome["actual"]),
        (&json!([1]), &json!("equals 3"), &json!("1"))
    );
}

#[test]
fn check_is_inconclusive_on_other_formats() {
    let bench = Bench::new();
    let csv = run().write(Format::Csv, bench.directory.path().join("csv")).unwrap();
    rocvet!["check", csv, "--rules", bench.rules("rules.json", &[on_kernels(&[])])]
        .exits(3)
        .prints("need a rocpd database");
    bench.check(&[]).exits(2).complains("would check nothing");
}
