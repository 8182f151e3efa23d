//! The JSON report's figures agree with each other.

use std::collections::BTreeSet;

use super::Problems;
use crate::analysis::unified_memory::amd::{DIRECTIONS, Report, Statistics};

/// What rounding to whole bytes, and to the text's two decimals, can change.
const MEAN_SLACK_BYTES: f64 = 1.0;
const THROUGHPUT_SLACK_GBPS: f64 = 0.005;

pub(super) fn is_near(actual: f64, expected: f64, slack: f64) -> bool {
    (actual - expected).abs() <= slack + expected.abs() * 1e-12
}

fn check_direction(row: &Statistics) -> Problems {
    let Statistics {
        count,
        min_size_bytes: min,
        max_size_bytes: max,
        total_size_bytes: total,
        total_time_ns: ns,
        ..
    } = *row;
    let (mean, speed) = (row.avg_size_bytes, row.migration_throughput_gbps);
    let Some(others) = count.checked_sub(1) else {
        let is_zero = [min, max, total, ns] == [0; 4] && mean == 0.0 && speed == 0.0;
        return Vec::from_iter((!is_zero).then(|| "count is 0, but not all other figures are".to_owned()));
    };
    let mut problems = Problems::new();
    // One migration has the smallest size, and one the largest.
    let with_others_at = |one: u64, rest: u64| u128::from(one) + u128::from(others) * u128::from(rest);
    if !(min as f64..=max as f64).contains(&mean) {
        problems.push(format!(
            "min_size_bytes {min} <= avg_size_bytes {mean} <= max_size_bytes {max} does not hold"
        ));
    } else if !(with_others_at(max, min)..=with_others_at(min, max)).contains(&u128::from(total)) {
        problems.push(format!(
            "total_size_bytes is {total}, which a count of {count} with sizes from {min} to {max} cannot give"
        ));
    }
    let expected = total as f64 / count as f64;
    if !is_near(mean, expected, MEAN_SLACK_BYTES) {
        problems.push(format!("avg_size_bytes is {mean}, but total_size_bytes / count is {expected}"));
    }
    let expected = if ns == 0 { 0.0 } else { total as f64 / ns as f64 };
    if !is_near(speed, expected, THROUGHPUT_SLACK_GBPS) {
        problems.push(format!(
            "migration_throughput_gbps is {speed}, but total_size_bytes / total_time_ns is {expected}"
        ));
    }
    problems
}

pub(super) fn check(report: &Report) -> Problems {
    let (mut problems, mut ids, mut migrations) = (Problems::new(), BTreeSet::new(), 0_u128);
    for device in &report.devices {
        if !ids.insert(device.id) {
            problems.push(format!("device {} is listed twice", device.id));
        }
        for (row, (direction, _)) in device.migrations.iter().zip(DIRECTIONS) {
            migrations += u128::from(row.count);
            problems.extend(
                check_direction(row)
                    .iter()
                    .map(|problem| format!("device {}, {direction}: {problem}", device.id)),
            );
        }
    }
    // Migrations with no GPU at either end have a trigger and no device, so there can be more.
    let triggers: u128 = report.triggers.iter().copied().map(u128::from).sum();
    if triggers < migrations {
        problems.push(format!(
            "the devices have {migrations} migrations, but migration_triggers add up to only {triggers}"
        ));
    }
    problems
}
