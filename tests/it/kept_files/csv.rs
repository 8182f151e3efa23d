//! CSV that went through a spreadsheet, pandas or Windows, or was cut off.

use serde_json::{Value, json};

use super::summary;
use crate::support::{Ran, column, rocvet, rocvet_json, scratch, write};

type Table = Vec<Vec<String>>;

const NAMES: [&str; 2] = ["gemm<float, 2>(int; int)", "relu é"];
const FIRST_START: i64 = 810_971_234_567_891;

/// Dispatch i takes 1000 + i ns.
fn kernels(count: i64) -> Table {
    let header = "Kind,Agent_Id,Dispatch_Id,Kernel_Name,Grid_Size,Start_Timestamp,End_Timestamp";
    let row = |at: i64| {
        let (name, start) = (NAMES[at as usize % 2], FIRST_START + at * 100_000);
        let numbers = [4096, start, start + 1000 + at].map(|number| number.to_string());
        let texts = ["KERNEL_DISPATCH", "Agent 2", &(at + 1).to_string(), name].map(str::to_owned);
        texts.into_iter().chain(numbers).collect()
    };
    [header.split(',').map(str::to_owned).collect()].into_iter().chain((0..count).map(row)).collect()
}

fn saved(table: &Table, delimiter: &str, line_end: &str) -> String {
    let field = |text: &String| {
        let needs_quotes = text.contains(delimiter) || text.contains(['"', '\n']);
        if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.clone() }
    };
    table.iter().map(|row| row.iter().map(field).collect::<Vec<_>>().join(delimiter) + line_end).collect()
}

fn clean() -> String {
    saved(&kernels(4), ",", "\n")
}

fn with_rows(change: impl Fn(usize, &mut Vec<String>)) -> Table {
    let mut table = kernels(4);
    table.iter_mut().enumerate().for_each(|(at, row)| change(at, row));
    table
}

fn with_numbers(change: impl Fn(&str) -> String) -> Table {
    with_rows(|at, row| row[4..].iter_mut().filter(|_| at > 0).for_each(|number| *number = change(number)))
}

fn grouped(number: &str, mark: &str) -> String {
    let groups = number.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap());
    groups.collect::<Vec<_>>().join(mark)
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
}

fn run(command: &str, content: impl AsRef<[u8]>) -> Ran {
    let dir = scratch();
    rocvet![command, write(&dir, "1_kernel_trace.csv", content), "--format", "json"]
}

#[track_caller]
fn all_read_as_the_clean_file(variants: Vec<(&str, Vec<u8>)>) {
    let dir = scratch();
    let expected = summary(&write(&dir, "clean.csv", clean()));
    assert_eq!((&expected["kernel_total_ns"], &expected["warnings"]), (&json!(4006), &json!([])));
    assert_eq!(column(&expected["kernels"], "name"), [NAMES[1], NAMES[0]]);
    for (name, content) in variants {
        assert_eq!(summary(&write(&dir, format!("{name}.csv"), content)), expected, "{name}");
    }
}

#[test]
fn encodings_line_ends_and_delimiters() {
    let table = kernels(4);
    all_read_as_the_clean_file(vec![
        ("bom", format!("\u{feff}{}", clean()).into()),
        ("utf-16le", utf16(&saved(&table, "\t", "\r\n"), u16::to_le_bytes)),
        ("utf-16be", utf16(&clean(), u16::to_be_bytes)),
        ("crlf", saved(&table, ",", "\r\n").into()),
        ("cr", saved(&table, ",", "\r").into()),
        ("two returns", saved(&table, ",", "\r\r\n").into()),
        ("semicolons", saved(&table, ";", "\n").into()),
        ("no last line end", clean().trim_end().into()),
    ]);
}

#[test]
fn columns_and_rows_around_the_data() {
    let commas = |table: Table| saved(&table, ",", "\n").into_bytes();
    let index = |at: usize| at.checked_sub(1).map(|at| at.to_string()).unwrap_or_default();
    all_read_as_the_clean_file(vec![
        (
            "lower case",
            clean().replacen("Kernel_Name,Grid_Size,Start", "kernel name,GRID_SIZE,start", 1).into(),
        ),
        ("reversed", commas(with_rows(|_, row| row.reverse()))),
        ("pandas index", commas(with_rows(|at, row| row.insert(0, index(at))))),
        ("notes", commas(with_rows(|at, row| row.push(["Notes", "slow,\nsee \"x\""][at.min(1)].to_owned())))),
        ("blank rows", clean().replace('\n', "\n\n,,,,,,\n").into()),
        ("title", format!("Run 7, \"tuned\", again\n\n{}", clean()).into()),
        ("sep line", format!("sep=;\r\n{}", saved(&kernels(4), ";", "\r\n")).into()),
    ]);
}

#[test]
fn numbers_in_other_spellings() {
    let scientific = |number: &str| format!("{},{}E+{:02}", &number[..1], &number[1..], number.len() - 1);
    all_read_as_the_clean_file(vec![
        ("floats", saved(&with_numbers(|number| format!("{number}.0")), ",", "\n").into()),
        ("decimal commas", saved(&with_numbers(|number| format!("{number},00")), ";", "\n").into()),
        ("all digits in an exponent", saved(&with_numbers(scientific), ";", "\n").into()),
        ("commas", saved(&with_numbers(|number| grouped(number, ",")), ",", "\n").into()),
        ("points", saved(&with_numbers(|number| grouped(number, ".")), ";", "\n").into()),
        ("spaces", saved(&with_numbers(|number| grouped(number, "\u{a0}")), ";", "\n").into()),
    ]);
}

/// The sum of a counter with these values.
fn counter_sum(delimiter: &str, values: [&str; 4]) -> Ran {
    let table = with_rows(|at, row| match at.checked_sub(1) {
        None => row.extend(["Counter_Name", "Counter_Value"].map(str::to_owned)),
        Some(at) => row.extend(["FETCH_SIZE", values[at]].map(str::to_owned)),
    });
    let dir = scratch();
    let file = write(&dir, "1_counter_collection.csv", saved(&table, delimiter, "\n"));
    rocvet!["counters", file, "--format", "json"]
}

#[test]
fn other_numbers_settle_whether_a_mark_groups_thousands() {
    for (delimiter, values, total) in [
        (";", ["1,250", "0,5", "1", "1"], 3.75),
        (";", ["1.250", "0,5", "1", "1"], 1252.5),
        (";", ["1.250", "0.5", "1", "1"], 3.75),
        ("\t", ["1.250", "1.000.000", "1", "1"], 1_001_252.0),
        (",", ["1,250", "0.5", "1", "1"], 1252.5),
        (",", ["1.250", "1", "1", "1"], 4.25),
    ] {
        let sums = column(&counter_sum(delimiter, values).exits(0).json()["counters"], "sum");
        assert_eq!(sums.iter().filter_map(Value::as_f64).sum::<f64>(), total, "{values:?}");
    }
    counter_sum(",", ["1,250", "1", "1", "1"])
        .exits(2)
        .complains("line 2: Counter_Value is \"1,250\", which is not clear");
    counter_sum(";", ["1", "1.250", "1", "1"])
        .exits(2)
        .complains("line 3: Counter_Value is \"1.250\", which is not clear");
}

#[test]
fn rounded_timestamps_are_flagged() {
    for (delimiter, rounded) in [(",", "8.1097E+14"), (";", "8,1097E+14")] {
        let table = with_numbers(|number| if number.len() > 11 { rounded } else { number }.to_owned());
        run("summary", saved(&table, delimiter, "\r\n")).complains("8 timestamps rounded by a spreadsheet");
    }
}

#[test]
fn a_row_of_totals_is_no_dispatch() {
    let ran = run("summary", clean() + "Total,,10,,16384,3243884938871564,3243884938875570\n").exits(0);
    assert_eq!(ran.complains("1 row of totals").json()["kernel_total_ns"], 4006);
}

#[test]
fn unescaped_quotes_and_line_breaks_in_names_are_read() {
    let names = [r#"say "hi""#, r#"{"a":"b","c":1}"#, r#""quoted", twice"#, "two\nlines, three", "total"];
    let mut text = "\"Domain\",\"Function\",\"Thread_Id\",\"Start_Timestamp\",\"End_Timestamp\"\n".to_owned();
    for (name, end) in names.iter().zip((1001..1006).rev()) {
        text += &format!("\"MARKER_CORE_RANGE_API\",\"{name}\",7,1000,{end}\n");
    }
    assert_eq!(column(&run("summary", text).exits(0).json()["markers"], "name"), names);
}

#[test]
fn rows_of_several_lines_survive_the_cuts_between_chunks() {
    let mut table = kernels(900);
    let name = format!("{0}\n{0},\n{0}", "x".repeat(500));
    table[1..].iter_mut().for_each(|row| row[3].clone_from(&name));
    let summary = run("summary", saved(&table, ",", "\n")).exits(0).json();
    assert_eq!(column(&summary["kernels"], "name"), [Value::from(name)]);
    assert_eq!(summary["kernel_total_ns"], 900 * 1000 + 899 * 900 / 2);
}

#[test]
fn a_file_cut_off_in_a_row_gives_its_whole_rows_with_a_warning() {
    let whole = saved(&kernels(3), ",", "\n");
    let last_row = whole.trim_end().rfind('\n').unwrap() + 1;
    let in_name = whole.rfind("float").unwrap();
    for length in [last_row + 3, in_name, whole.rfind(',').unwrap(), whole.len() - 16, whole.len() - 2] {
        let ran = run("summary", &whole[..length]).exits(0).complains("1 row cut off").complains("line 4");
        assert_eq!(ran.json()["kernel_total_ns"], 2001);
    }
    run("check", &whole).exits(0);
    run("check", &whole[..in_name]).exits(1).prints("cut off");
}

#[test]
fn a_counter_value_that_lost_its_last_digits_is_left_out() {
    let text = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n1,2,k,A,4096.000000\n2,2,k,A,40";
    run("summary", text).complains("1 row cut off");
}

#[test]
fn what_cannot_be_read_names_the_line_and_the_cause() {
    let cut_in_the_middle = clean().replacen("(int; int)\",4096,810971234567891,810971234568891", "", 1);
    let quoted = cut_in_the_middle.replace("relu é", "\"relu é\"");
    for (content, cause) in [
        (
            clean().replacen("4096", "#VALUE!", 1),
            "line 2: Grid_Size is \"#VALUE!\", which is not a whole number",
        ),
        (clean().replacen("4096", "40.96", 1), "line 2: Grid_Size is \"40.96\", which is not a whole number"),
        (clean().replacen("relu é,", "", 1), "line 3: the row has 6 fields, but the header has 7"),
        (quoted, "line 2: a quote is never closed"),
        (clean().replacen("End_Timestamp", "Stop", 1), "has no End_Timestamp column"),
        (clean().replacen("Grid_Size", "Counter_Name", 1), "has no Counter_Value column"),
    ] {
        run("summary", content).exits(2).complains(cause);
    }
}

#[test]
fn rule_files_from_windows_are_read() {
    let dir = scratch();
    let capture = write(&dir, "1_kernel_trace.csv", clean());
    let rules = "# From Notepad\r\n[[check]]\r\nuse = \"has-records\"\r\nid = \"mine\"\r\n";
    for content in [format!("\u{feff}{rules}").into_bytes(), utf16(rules, u16::to_le_bytes)] {
        let report =
            rocvet_json!["check", capture, "--no-defaults", "--rules", write(&dir, "rules.toml", content)];
        assert_eq!(column(&report["checks"], "id"), ["mine"]);
    }
}
