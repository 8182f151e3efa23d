//! The stated limits, and JSON as other tools rewrite it.

use std::fs;

use rocvet_synth::{Format, Run, zstd};
use serde_json::Value;

use super::summary;
use crate::support::{rocvet, scratch, write};

const HEADER: &str = "Kernel_Name,Agent_Id,Start_Timestamp,End_Timestamp\n";

#[test]
fn a_name_of_a_megabyte_is_read_and_an_endless_row_is_refused() {
    let dir = scratch();
    let long = write(&dir, "long.csv", format!("{HEADER}\"{}\",1,10,30\n", "x".repeat(1 << 20)));
    assert_eq!(rocvet!["gaps", long, "--format", "json"].exits(0).json()["gpus"][0]["busy_ns"], 20);
    let endless = zstd(write(&dir, "endless.csv", format!("{HEADER}\"{}", "x".repeat(17 << 20)))).unwrap();
    rocvet!["summary", endless].exits(2).complains("line 2: the row is longer than the limit of 16");
}

#[test]
fn deep_nesting_is_refused() {
    let dir = scratch();
    let json = format!(r#"{{"rocprofiler-sdk-tool": [{{"other": {}"#, r#"{"a":"#.repeat(100_000));
    rocvet!["summary", write(&dir, "deep.json", json)]
        .exits(2)
        .complains("nested deeper than the limit of 64");
    let yaml = format!("rocprofiler-sdk:\n  {}x\n", "- ".repeat(20_000));
    rocvet!["summary", write(&dir, "deep.yaml", yaml)]
        .exits(2)
        .complains("nested deeper than the limit of 64");
    let yaml = "rocprofiler-sdk:\n  a: &a [x, x]\n  b: [*a, *a]\n";
    rocvet!["summary", write(&dir, "alias.yaml", yaml)].exits(2).complains("uses YAML aliases");
    let capture = write(&dir, "a.csv", format!("{HEADER}k,1,10,30\n"));
    for (name, start) in [("deep.toml", "check = "), ("rules.json", r#"{"required_tables": "#)] {
        let rules = write(&dir, name, format!("{start}{}", "[".repeat(20_000)));
        rocvet!["check", capture, "--rules", rules].exits(2).complains(name);
    }
}

#[test]
fn a_truncated_archive_is_an_error() {
    let dir = scratch();
    let rows: String = (1..3000).map(|at| format!("k,1,{},{}\n", at * 7919, at * 7920)).collect();
    let packed =
        fs::read(rocvet_synth::gzip(write(&dir, "a.csv", HEADER.to_owned() + &rows)).unwrap()).unwrap();
    let half = write(&dir, "half.csv.gz", &packed[..packed.len() / 2]);
    rocvet!["summary", half].exits(2).complains("the compressed data is truncated or damaged");
}

#[test]
fn rewritten_json_is_read() {
    let (dir, mut run) = (scratch(), Run::new(7));
    run.kernel("inf nan \"NaN\" \\", 1000, 1100);
    let path = run.write(Format::Json, &dir).unwrap();
    let (text, expected) = (fs::read_to_string(&path).unwrap(), summary(&path));
    assert_eq!(expected["kernel_total_ns"], 100);
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&text).unwrap()).unwrap();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    // More of them than are in view at once, in one record.
    let words = format!(r#","stats": [[{}0]]}}"#, "NaN,-nan,inf,-Infinity,".repeat(50_000));
    let variants: [Vec<u8>; 3] = [
        format!("\u{feff}{}", pretty.replace('\n', "\r\n")).into(),
        utf16,
        (text.trim_end().strip_suffix('}').unwrap().to_owned() + &words).into(),
    ];
    for content in variants {
        assert_eq!(summary(&write(&dir, "saved.json", content)), expected);
    }
}
