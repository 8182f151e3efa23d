//! `summary` and `gaps` on real captures, against figures that were computed independently.

use serde_json::{Value, json};

use crate::support::{corpus, find, rocvet, rocvet_json};

#[test]
#[ignore = "needs the corpus"]
fn every_reference_figure_is_matched() {
    let expected: Value = serde_json::from_slice(&std::fs::read(corpus("expected.json")).unwrap()).unwrap();
    for (file, expected) in expected.as_object().unwrap() {
        let summary = rocvet_json!["summary", corpus(file), "--section", "kernels"];
        for key in ["dispatches", "kernel_names", "kernel_total_ns"] {
            assert_eq!(summary[key], expected[key], "{key} of {file}");
        }
        let gpus = expected["gpus"].as_array().unwrap();
        let gaps = rocvet!["gaps", corpus(file), "--kernels-only", "--format", "json"]
            .exits(if gpus.is_empty() { 3 } else { 0 })
            .json();
        assert_eq!(gaps["gpus"].as_array().unwrap().len(), gpus.len(), "{file}");
        for (position, gpu) in gpus.iter().enumerate() {
            gpu.as_object()
                .unwrap()
                .iter()
                .for_each(|(key, value)| assert_eq!(&gaps["gpus"][position][key], value, "{key} of {file}"));
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn kernel_statistics_agree_with_amds_own() {
    let kernels = &rocvet_json!["summary", corpus("csv/wave-mi350")]["kernels"];
    let mut reference = csv::Reader::from_path(corpus("csv/wave-mi350/3785403_kernel_stats.csv")).unwrap();
    type Statistics = (String, u64, i64, f64, f64, i64, i64, f64);
    let rows: Vec<Statistics> = reference.deserialize().map(Result::unwrap).collect();
    assert_eq!(kernels.as_array().unwrap().len(), rows.len());
    for (name, calls, total, mean, _, min, max, stddev) in rows {
        let row = find(kernels, "name", name);
        assert_eq!(
            json!([row["calls"], row["total_ns"], row["min_ns"], row["max_ns"]]),
            json!([calls, total, min, max])
        );
        // AMD prints six decimals.
        assert!(
            (row["mean_ns"].as_f64().unwrap() - mean).abs() < 1e-6
                && (row["stddev_ns"].as_f64().unwrap() - stddev).abs() < 1e-5,
            "{row}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn copies_with_wrong_agents_are_repaired_and_counted() {
    let ran = rocvet!["gaps", corpus("rocpd/rocprofsys-w7800"), "--format", "json"]
        .complains("48 copies with agents that contradict");
    assert_eq!(ran.json()["gpus"][0]["idle_ns"], 20_229_085);
}

#[test]
#[ignore = "needs the corpus"]
fn exposed_communication_is_matched() {
    assert_eq!(
        rocvet_json!["gaps", corpus("json")]["gpus"][0]["exposed_communication_ns"],
        3_951_430_401_i64
    );
}
