//! Compares and prints values as Python does, since the rule files were written against it.

use std::cmp::Ordering;

use rusqlite::types::Value as Actual;
use serde_json::{Map, Value};

use crate::sql::compare_numbers;

const BETWEEN: &str = "between_inclusive";

pub(super) struct Comparison {
    /// An unknown one is an error only when it is reached.
    operator: String,
    expected: Value,
    /// With `between_inclusive`, where `expected` is the lower bound.
    upper: Option<Value>,
}

/// The one value under a key that has one of these words, such as `expected_max`.
fn bound<'a>(keys: &'a Map<String, Value>, words: [&str; 4]) -> Option<&'a Value> {
    let mut found = keys.iter().filter(|(key, _)| key.split('_').any(|word| words.contains(&word)));
    found.next().filter(|_| found.next().is_none()).map(|(_, value)| value)
}

impl Comparison {
    /// From a query's keys.
    pub fn read(keys: &Map<String, Value>) -> Result<Self, &'static str> {
        let operator = keys.get("comparison").map_or_else(|| "equals".to_owned(), spelled);
        let expected = keys.get("expected_result");
        if operator != BETWEEN {
            let expected = expected.ok_or("lacks the key \"expected_result\"")?.clone();
            return Ok(Self { operator, expected, upper: None });
        }
        // No published rule file shows how the bounds are spelt, so every plain way is taken.
        let holder = expected.and_then(Value::as_object).unwrap_or(keys);
        let bounds = match expected.and_then(Value::as_array).map(Vec::as_slice) {
            Some([lower, upper]) => Some((lower, upper)),
            Some(_) => None,
            None => bound(holder, ["min", "minimum", "low", "lower"])
                .or(expected)
                .zip(bound(holder, ["max", "maximum", "high", "upper"])),
        };
        let (lower, upper) = bounds.ok_or(
            "needs two bounds: \"expected_result\" and \"expected_max\", or \"expected_result\": [low, high]",
        )?;
        Ok(Self { operator, expected: lower.clone(), upper: Some(upper.clone()) })
    }

    /// The error is the exception that Python would raise.
    pub fn holds(&self, actual: &Actual) -> Result<bool, String> {
        let ordered = |symbol: &str, bound: &Value| {
            order(actual, bound).ok_or_else(|| {
                let (left, right) = (actual_type(actual), expected_type(bound));
                format!("'{symbol}' not supported between instances of '{left}' and '{right}'")
            })
        };
        let equal = (*actual == Actual::Null && self.expected.is_null())
            || order(actual, &self.expected) == Some(Ordering::Equal);
        Ok(match (self.operator.as_str(), &self.upper) {
            (_, Some(upper)) => ordered(">=", &self.expected)?.is_ge() && ordered("<=", upper)?.is_le(),
            ("equals", _) => equal,
            ("not_equals", _) => !equal,
            ("greater_than", _) => ordered(">", &self.expected)?.is_gt(),
            ("less_than", _) => ordered("<", &self.expected)?.is_lt(),
            ("greater_than_or_equal", _) => ordered(">=", &self.expected)?.is_ge(),
            ("less_than_or_equal", _) => ordered("<=", &self.expected)?.is_le(),
            (unknown, _) => return Err(format!("Unknown comparison operator: {unknown}")),
        })
    }
}

impl std::fmt::Display for Comparison {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.upper {
            Some(upper) => write!(f, "{BETWEEN} [{}, {}]", spelled(&self.expected), spelled(upper)),
            None => write!(f, "{} {}", self.operator, spelled(&self.expected)),
        }
    }
}

fn order(actual: &Actual, expected: &Value) -> Option<Ordering> {
    let number = match (actual, expected) {
        // UTF-8 sorts by code point.
        (Actual::Text(actual), Value::String(expected)) => return Some(actual.cmp(expected)),
        (_, Value::Bool(flag)) => Actual::Integer((*flag).into()),
        (_, Value::Number(number)) => {
            number.as_i64().map(Actual::Integer).or(number.as_f64().map(Actual::Real))?
        }
        _ => return None,
    };
    compare_numbers(actual, &number)
}

fn actual_type(value: &Actual) -> &'static str {
    match value {
        Actual::Null => "NoneType",
        Actual::Integer(_) => "int",
        Actual::Real(_) => "float",
        Actual::Text(_) => "str",
        Actual::Blob(_) => "bytes",
    }
}

fn expected_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "NoneType",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "int",
        Value::String(_) => "str",
        Value::Array(_) => "list",
        Value::Object(_) => "dict",
    }
}

/// Rust's shortest form switches to an exponent where Python's does, but spells it differently.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}

/// `['a', 'b']`.
pub(super) fn list(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| format!("'{item}'")).collect::<Vec<_>>().join(", "))
}

/// Python's `str` of a value of the rule file.
pub(super) fn spelled(value: &Value) -> String {
    let item = |value: &Value| value.as_str().map_or_else(|| spelled(value), |text| format!("'{text}'"));
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Value::Number(number) if number.is_f64() => number.as_f64().map(float).unwrap_or_default(),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(item).collect::<Vec<_>>().join(", ")),
        Value::Number(_) | Value::Object(_) => value.to_string(),
    }
}

/// Python's `str` of a value of the database.
pub(super) fn spelled_actual(value: &Actual) -> String {
    match value {
        Actual::Null => "None".to_owned(),
        Actual::Integer(number) => number.to_string(),
        Actual::Real(number) => float(*number),
        Actual::Text(text) => text.clone(),
        Actual::Blob(bytes) => format!("b'{}'", bytes.escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_in_python() {
        assert_eq!(
            [100.0, 0.0001, 0.00001, 1e15, 1.5e16, -2e-300].map(float),
            ["100.0", "0.0001", "1e-05", "1000000000000000.0", "1.5e+16", "-2e-300"]
        );
    }
}
