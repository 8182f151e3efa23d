mod check;
mod decode;
mod list;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{self, Ran};

/// Runs `rocvet sqtt` among the fixtures.
fn sqtt(arguments: &[&str]) -> Ran {
    Ran::of(support::command().current_dir(fixture("")).arg("sqtt").args(arguments))
}

fn fixture(name: &str) -> PathBuf {
    support::repository().join("testdata/sqtt").join(name)
}

/// Returns the path as an argument for [`sqtt`].
fn write(directory: &tempfile::TempDir, name: &str, content: impl AsRef<[u8]>) -> String {
    support::write(directory, name, content).display().to_string()
}

/// The chosen columns of a list of objects, as a list of lists.
fn columns(rows: &Value, keys: &[&str]) -> Value {
    let pick = |row: &Value| keys.iter().map(|key| row.get(key).unwrap().clone()).collect::<Value>();
    rows.as_array().unwrap().iter().map(pick).collect()
}

#[test]
fn each_help_has_examples_and_only_flags_that_apply() {
    for command in ["list", "check", "decode"] {
        let help = sqtt(&[command, "-h"]).exits(0).prints(&format!("Examples: rocvet sqtt {command}"));
        assert!(!help.stdout.contains("AMD's JSON"), "{}", help.stdout);
    }
    sqtt(&["decode", "-h"]).prints("--top <N>");
}
