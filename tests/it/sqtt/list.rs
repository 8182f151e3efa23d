use serde_json::json;

use super::{columns, fixture, sqtt, write};

const CODE_OBJECT: &str = "att/app_gfx942_code_object_id_1.out";

#[test]
fn a_code_object_and_its_dumps_give_the_rows_of_the_source() {
    let expected = json!([
        [1, "function", "twice(float)", "scale.hip:9", 0],
        [null, "kernel", "scale(float*, int)", "scale.hip:16", null],
        [2, "scope", "load", null, 0],
        [3, "scope", "compute", null, 0],
        [4, "point", "iteration", null, 1],
        [5, "point", "barrier", null, 0],
        [6, "point", "addr_trace_load", "scale.hip:18", 130],
    ]);
    for file in [CODE_OBJECT, "scale.funcmap", "scale.objdump.txt", "scale.readelf.txt"] {
        let run = sqtt(&["list", file, "--format", "json"]);
        assert_eq!(run.code, 0);
        assert_eq!(
            columns(&run.json()["entries"], &["id", "kind", "name", "location", "payload_count"]),
            expected,
            "{file}"
        );
    }
}

#[test]
fn every_architecture_of_every_bundle_is_listed() {
    let objects = |file| {
        let listed = sqtt(&["list", file, "--format", "json"]).json();
        columns(&listed["code_objects"], &["bundle", "target", "has_map", "wave_size"])
    };
    assert_eq!(objects(CODE_OBJECT), json!([[null, "gfx942", true, 64]]));
    for file in ["scale.hipfb", "scale-compressed.hipfb"] {
        assert_eq!(objects(file), json!([[1, "gfx1100", true, 32], [1, "gfx942", true, 64]]));
    }
    for (file, has_map) in [("app.so", true), ("app-compressed.so", false)] {
        let expected = json!([
            [1, "gfx1100", true, 32],
            [1, "gfx942", true, 64],
            [2, "gfx1100", has_map, null],
            [2, "gfx942", has_map, null]
        ]);
        assert_eq!(objects(file), expected);
    }
}

#[test]
fn dumps_may_have_any_line_ends_and_a_byte_order_mark() {
    let directory = tempfile::tempdir().unwrap();
    for name in ["scale.funcmap", "scale.objdump.txt", "scale.readelf.txt"] {
        for end in ["\r\n", "\r", "\n  \n"] {
            let text = std::fs::read_to_string(fixture(name)).unwrap().replace('\n', end);
            let run = sqtt(&["list", &write(&directory, name, format!("\u{feff}{text}"))]);
            run.exits(0).prints("7 entries").prints("130 scale.hip:18");
        }
    }
}

#[test]
fn a_target_can_be_chosen() {
    let listed = sqtt(&["list", "scale.hipfb", "--target", "gfx942", "--format", "json"]).json();
    assert_eq!(columns(&listed["code_objects"], &["target"]), json!([["gfx942"]]));
    let run = sqtt(&["list", "scale.hipfb", "--target", "gfx90a"]);
    assert_eq!(run.code, 2);
    assert!(run.stderr.contains("only for gfx1100, gfx942"), "{}", run.stderr);
}

#[test]
fn no_map_is_inconclusive() {
    let run = sqtt(&["list", "no-map.co"]);
    assert_eq!(run.code, 3);
    assert!(run.stderr.contains("no .sqtt_funcmap section"), "{}", run.stderr);
}

#[test]
fn unreadable_files_are_named_with_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let cut = |name| write(&directory, name, &std::fs::read(fixture(name)).unwrap()[..1000]);
    for (file, cause) in [
        (cut("app.so"), "damaged ELF"),
        (cut("scale.hipfb"), "cut short"),
        (cut("scale-compressed.hipfb"), "cut short"),
        (write(&directory, "noise", b"\x01\0\x02"), "neither text"),
        ("fill-rdc.o".to_owned(), "not linked yet"),
        ("scale.llvm-readelf.txt".to_owned(), "llvm-readelf -x"),
        ("att".to_owned(), "is a directory"),
    ] {
        for command in ["list", "check"] {
            let run = sqtt(&[command, &file]);
            assert_eq!(run.code, 2, "{file}");
            assert!(run.stderr.contains(&file) && run.stderr.contains(cause), "{}", run.stderr);
        }
    }
}

#[test]
fn names_cannot_drive_the_terminal_and_bad_rows_are_warned_of() {
    let directory = tempfile::tempdir().unwrap();
    let run = sqtt(&["list", &write(&directory, "map", "U:1:\x1b[2Jname\nU:\x1b[2J:b\n")]);
    assert!(run.stdout.contains("name") && run.stderr.contains("line 2 is ignored"));
    assert!(!run.stdout.contains('\x1b') && !run.stderr.contains('\x1b'));
}
