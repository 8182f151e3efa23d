//! Refuses `duration_ns > '5us'`. SQLite sorts every number before every text, so it would be
//! false for each row, and a rule that counts offenders would pass.

use std::sync::LazyLock;

use regex::Regex;
use rusqlite::types::Value;

use super::fault::Fault;
use super::parameters::by_spelling;

/// A comment, a quoted name, or a text in the group.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)--[^\n]*|/\*.*?\*/|"[^"]*"|`[^`]*`|'((?:[^']|'')*)'"#)
        .expect("the pattern is a constant")
});

/// Whether what stands between these two is compared by size, or with a column that has a unit.
fn is_measured(before: &str, after: &str) -> bool {
    let (before, after) = (before.trim_end().to_lowercase(), after.trim_start());
    let operand = before.trim_end_matches(['<', '>', '=', '!']);
    let orders = |operator: &str| ["<", ">", "<=", ">="].contains(&operator);
    let next_operator = &after[..after.len() - after.trim_start_matches(['<', '>', '=']).len()];
    let column = operand.trim_end().trim_end_matches(['"', ')']);
    let words: Vec<&str> = before.split_whitespace().rev().take(3).collect();
    orders(&before[operand.len()..])
        || orders(next_operator)
        || (operand.len() < before.len() && (column.ends_with("_ns") || column.ends_with("bytes")))
        || matches!(words[..], ["between", ..] | ["and", _, "between"])
}

pub(super) fn refuse(sql: &str) -> Result<(), Fault> {
    if !sql.contains('\'') {
        return Ok(());
    }
    for text in QUOTED.captures_iter(sql).filter_map(|found| found.get(1)) {
        let number = match by_spelling(text.as_str()) {
            _ if text.as_str().trim().parse::<f64>().is_ok() => continue,
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => number.to_string(),
            _ => continue,
        };
        if is_measured(&sql[..text.start() - 1], &sql[text.end() + 1..]) {
            let message = format!("'{}' is text, which SQL does not compare as a number", text.as_str());
            return Err(Fault {
                advice: format!("; write {number}"),
                offset: Some(text.start() - 1),
                ..Fault::new(message)
            });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_quantity_that_is_compared_as_one_is_refused() {
        for (condition, number) in [
            ("duration_ns > '5us'", Some("5000")),
            ("end_ns - start_ns<='1.5 ms'", Some("1500000")),
            ("'4KiB' < bytes", Some("4096")),
            ("max(bytes) != '1MiB'", Some("1048576")),
            ("share BETWEEN 0 AND '5%'", Some("0.05")),
            ("name = '5us' OR name <> '5us' OR name LIKE '5%'", None),
            ("name > 'gemm' AND duration_ns > '5000'", None),
            ("name = 'it''s > ''5us'' ' -- duration_ns > '5us'", None),
        ] {
            let advice = refuse(&format!("SELECT 1 WHERE {condition}")).err().map(|fault| fault.advice);
            assert_eq!(advice, number.map(|number| format!("; write {number}")), "{condition}");
        }
    }
}
