use super::{Ran, sqtt, write};

fn check(arguments: &[&str]) -> Ran {
    sqtt(&[&["check", "--format", "json"], arguments].concat())
}

/// Everything that the checks of one status say.
fn said(run: &Ran, status: &str) -> String {
    let checks = run.json()["checks"].as_array().unwrap().clone();
    let chosen = checks.iter().filter(|check| check["status"] == status);
    chosen.map(|check| format!("{} {} {}\n", check["id"], check["message"], check["examples"])).collect()
}

fn with_rules(rules: &str, arguments: &[&str]) -> Ran {
    let directory = tempfile::tempdir().unwrap();
    check(
        &[&["--rules", &write(&directory, "rules.toml", format!("[[check]]\n{rules}"))], arguments].concat(),
    )
}

#[test]
fn sound_maps_pass_and_each_bundle_has_ids_of_its_own() {
    for file in ["app.so", "scale-compressed.hipfb", "scale.funcmap"] {
        let run = check(&[file]);
        assert_eq!((run.code, said(&run, "warn")), (0, String::new()));
        assert_eq!(said(&run, "pass").lines().count(), 5);
    }
}

#[test]
fn each_default_check_fails_with_the_line() {
    let directory = tempfile::tempdir().unwrap();
    for (id, rows) in [
        ("funcmap-syntax", "U:1:a\nU:x:b"),
        ("unique-ids", "U:1:a\nP:1:b"),
        ("address-payloads", "W:32\nP:1:addr_trace_load\nR:1:extra_payload_count=130"),
        ("data-markers", "K:k\nP:1:a\nR:1:extra_payload_count=2"),
        ("clock-layout", "K:k\nM:shader_clock_bits=30;shader_clock_shift=0"),
    ] {
        let run = check(&[&write(&directory, "map", rows)]);
        let failed = said(&run, "fail");
        assert_eq!((run.code, failed.lines().count()), (1, 1), "{failed}");
        assert!(failed.contains(id) && failed.contains("line 2"), "{failed}");
    }
}

#[test]
fn maps_joined_by_the_linker_collide() {
    assert!(said(&check(&["joined.co"]), "fail").contains("`U:1:store`: line 1 has id 1 too"));
}

#[test]
fn a_missing_section_is_never_a_pass() {
    let directory = tempfile::tempdir().unwrap();
    let empty = write(&directory, "empty", "");
    let reject = "use = 'funcmap-entries'\nreject = 'addr_trace_lds'";
    for file in ["no-map.co", "scale.s", &empty, env!("CARGO_BIN_EXE_rocvet")] {
        assert_eq!(check(&["app.so", file]).code, 1, "{file}");
        assert_eq!(with_rules(reject, &["app.so", file, "--no-defaults"]).code, 1, "{file}");
        assert_eq!(check(&["app.so", file, "--only", "unique-ids"]).code, 3, "{file}");
        assert_eq!(check(&["app.so", file, "--skip", "funcmap-present"]).code, 3, "{file}");
    }
    let objdump = write(&directory, "objdump", "\na.co:\tfile format elf64-amdgpu\n");
    let readelf =
        write(&directory, "readelf", "llvm-readelf: warning: could not find section '.sqtt_funcmap'\n");
    for file in ["no-map.co", &objdump, &readelf] {
        assert_eq!(check(&[file, "--no-defaults", "--reject", "x{9}"]).code, 1, "{file}");
    }
    assert_eq!(with_rules(reject, &["app.so"]).code, 0);
}

#[test]
fn an_uninstrumented_translation_unit_warns() {
    let run = check(&["app-compressed.so"]);
    assert_eq!(run.code, 0);
    assert!(said(&run, "warn").contains("bundle 2, gfx942"));
    assert_eq!(with_rules("use = 'funcmap-present'\nevery_bundle = true", &["app-compressed.so"]).code, 1);
}

#[test]
fn entries_are_judged_per_architecture_across_bundles() {
    assert_eq!(check(&["app.so", "--expect", ":load$", "--expect", ":store$"]).code, 0);
    let failed = said(&check(&["app.so", "--expect", "W:64"]), "fail");
    assert!(failed.contains("gfx1100") && !failed.contains("gfx942"), "{failed}");
    assert!(said(&check(&["scale.funcmap", "--reject", "barrier"]), "fail").contains("line 7"));
}

#[test]
fn settings_ask_for_what_a_map_cannot_show() {
    for (rules, code) in [
        ("use = 'data-markers'\nnames = ['iteration']", 0),
        ("use = 'data-markers'\nnames = ['barrier']", 1),
        ("use = 'data-markers'\nnames = ['absent']", 1),
        ("use = 'address-payloads'\nmin = 2", 1),
        ("use = 'address-payloads'\nmin = 2\nseverity = 'warn'", 0),
        ("use = 'clock-layout'", 3),
    ] {
        assert_eq!(with_rules(rules, &["app.so"]).code, code, "{rules}");
    }
}

#[test]
fn hazards_in_compiler_output() {
    let directory = tempfile::tempdir().unwrap();
    let filled = write(
        &directory,
        "filled.s",
        "s_mov_b32 m0, 1\ns_nop 0\ns_ttracedata\ns_mov_b32 m0, 2\ns_add_u32 s0, s0, 1\ns_ttracedata\n",
    );
    let immediate = write(&directory, "immediate.s", "s_mov_b32 m0, 1\ns_nop 0\ns_ttracedata_imm 1\n");
    for (file, strict, gfx9) in [
        ("scale.s", 0, 0),
        ("scale.disassembly.txt", 0, 0),
        ("fill-no-nop.s", 1, 1),
        (&filled, 1, 0),
        (&immediate, 1, 1),
        ("app.so", 3, 3),
    ] {
        let codes = ["m0-hazard-strict", "m0-hazard-gfx9"].map(|id| check(&[file, "--only", id]).code);
        assert_eq!(codes, [strict, gfx9], "{file}");
    }
    let failed = said(&check(&["fill-no-nop.s", "--only", "m0-hazard-gfx9"]), "fail");
    assert!(failed.contains("line 16") && failed.contains("line 23"), "{failed}");
}

#[test]
fn patterns_in_compiler_output() {
    let directory = tempfile::tempdir().unwrap();
    let log = write(&directory, "log", "note: a\r\nerror: b\r\n\r\nerror: c\r\n");
    assert_eq!(
        check(&[&log, "--expect", "^error: b$", "--expect", r"a\nerror", "--reject", "warning"]).code,
        0
    );
    assert_eq!(check(&[&log, "--expect", "warning"]).code, 1);
    assert!(said(&check(&[&log, "--reject", "error"]), "fail").contains("line 2 (also at 4)"));
    let empty = write(&directory, "empty", "");
    assert_eq!(check(&[&empty, "--reject", "error"]).code, 3);
    assert_eq!(with_rules("use = 'patterns'\nreject = 'error'\nallow_empty = true", &[&empty]).code, 0);
}

#[test]
fn cases_are_selected_by_name() {
    let cases = |more: &[&str]| check(&[&["--rules", "cases.toml", "app.so", "scale.ll"], more].concat());
    assert_eq!(cases(&["scale.s"]).code, 0);
    assert_eq!(cases(&[]).code, 3);
    assert!(said(&cases(&["fill-no-nop.s"]), "fail").contains("gfx9/m0-hazard-gfx9"));
    let run = cases(&["fill-no-nop.s", "--case", "addr*", "--case", "ir"]);
    assert_eq!(run.code, 0);
    assert!(said(&run, "pass").contains("ir/patterns") && !run.stdout.contains("user-markers"));
    let run = cases(&["--case", "gfx10"]);
    assert!(run.code == 2 && run.stderr.contains("addresses, gfx9, ir, user-markers"), "{}", run.stderr);
}

#[test]
fn bad_rules_name_the_line() {
    for (rules, cause) in [
        ("use = 'unique-id'", "line 2: use: there is no check"),
        ("use = 'unique-ids'\ncase = ''", "line 3: case"),
        ("use = 'patterns'", "needs `expect` or `reject`"),
        ("use = 'patterns'\nexpect = ['(']", "line 3: expect"),
        ("use = 'patterns'\nexpects = 'a'", "did you mean \"expect\""),
    ] {
        let run = with_rules(rules, &["scale.s"]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn junit_has_the_failure() {
    let run = sqtt(&["check", "joined.co", "--format", "junit"]);
    let document = roxmltree::Document::parse(&run.stdout).unwrap();
    assert_eq!((run.code, document.root_element().attribute("failures")), (1, Some("1")));
}
