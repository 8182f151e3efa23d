//! The page stays under 5 MB, whatever the capture is large in.

use std::fmt::Write;

use rocvet_synth::Run;
use serde_json::{Value, json};

use super::Page;
use crate::support::{scratch, write};

const LIMIT: usize = 5_000_000;
const DISPATCHES: i64 = 160_000;

/// More kernels than the page holds one by one: 7 µs each, 3 µs apart, and once 5 ms more.
pub(super) fn aggregated() -> Page {
    let mut csv = String::from("Kind,Agent_Id,Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n");
    for position in 0..DISPATCHES {
        let start = 1_000 + position * 10_000 + if position < 100_000 { 0 } else { 5_000_000 };
        writeln!(csv, "KERNEL_DISPATCH,1,1,k{},{start},{}", position % 7, start + 7_000).unwrap();
    }
    let directory = scratch();
    Page::of(write(&directory, "1_kernel_trace.csv", csv), &["--only", "has-records"])
}

fn total(numbers: &Value) -> i64 {
    numbers.as_array().unwrap().iter().map(|number| number.as_i64().unwrap()).sum()
}

#[test]
#[ignore = "takes several seconds"]
fn many_dispatches_become_slices_with_detail_at_the_top_gaps() {
    let page = aggregated();
    assert!(page.html.len() < LIMIT);
    let (lane, top) = (page.lane(0), &page.data["top_gaps"][0]);
    assert!(lane["whole"].is_null());
    assert_eq!(total(&lane["slices"]["operations"]), DISPATCHES);
    let idle_ns = total(&lane["slices"]["idle"][3]) * lane["slices"]["width"].as_i64().unwrap() / 1_000;
    let expected = (DISPATCHES - 1) * 3_000 + 5_000_000;
    assert!((idle_ns - expected).abs() < expected / 500, "{idle_ns}");
    assert_eq!((&top["start"], &top["duration"]), (&json!(999_997_000), &json!(5_003_000)));
    // From the 400th kernel before the gap to the 400th after the one that ends it.
    assert!(
        lane["exact"].as_array().unwrap().contains(&json!([996_000_000, 1_009_000_000])),
        "{}",
        lane["exact"]
    );
    assert!(lane["tracks"][0]["step"].as_array().unwrap().contains(&json!(5_003_000)));
}

#[test]
#[ignore = "takes several seconds"]
fn many_ranks_kernels_and_long_names_are_cut_to_fit() {
    let rank = |rank: u64| {
        let mut run = Run::new(1_000 + rank);
        for position in 0..16 {
            // Together the long names would take 5 MB, and more once escaped.
            let arguments = if position < 4 { "T</\"".repeat(1_250) } else { String::new() };
            let start = 1_000 + position * 1_000;
            run.kernel(&format!("kernel_{rank}_{position}<{arguments}>"), start, start + 900 - 10 * position);
        }
        run
    };
    let page = Page::of_runs(&(0..256).map(rank).collect::<Vec<_>>(), &["--only", "has-records"]);
    assert!(page.html.len() < LIMIT, "{}", page.html.len());
    assert_eq!(page.data["timeline"]["lanes"].as_array().unwrap().len(), 256);
    let (kernels, names) = (&page.data["kernels"], &page.data["names"]);
    assert_eq!(
        kernels["rows"].as_array().unwrap().len() as u64 + kernels["left_out"].as_u64().unwrap(),
        4_096
    );
    assert!(names["cut"].as_u64().unwrap() > 900);
    assert!(names["full"][0].as_str().unwrap().ends_with("T</\">"), "the top kernel's name is whole");
}
