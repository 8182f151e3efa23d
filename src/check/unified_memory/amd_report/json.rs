//! The JSON report's keys and types.

use serde_json::Value;

use super::Problems;
use crate::analysis::unified_memory::amd::{DIRECTIONS, Device, Report, Statistics, TRIGGERS};

/// A value and the path to it. It is `None` under one that was already found wrong.
struct Node<'a> {
    value: Option<&'a Value>,
    path: String,
}

#[derive(Default)]
struct Reader {
    problems: Problems,
}

fn sort_of(value: &Value) -> String {
    match value {
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        plain => plain.to_string().chars().take(40).collect(),
    }
}

impl Reader {
    fn typed<'a, T>(
        &mut self,
        node: &Node<'a>,
        expected: &str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Option<T> {
        let value = node.value?;
        let converted = convert(value);
        if converted.is_none() {
            let path = if node.path.is_empty() { "the JSON root" } else { &node.path };
            self.problems.push(format!("{path} must be {expected}, but is {}", sort_of(value)));
        }
        converted
    }

    fn object<'a>(&mut self, node: Node<'a>) -> Node<'a> {
        Node { value: self.typed(&node, "an object", |value| value.is_object().then_some(value)), ..node }
    }

    fn member<'a>(&mut self, object: &Node<'a>, key: &str) -> Node<'a> {
        let path = if object.path.is_empty() { key.to_owned() } else { format!("{}.{key}", object.path) };
        let value = object.value.and_then(|object| object.get(key));
        if object.value.is_some() && value.is_none() {
            self.problems.push(format!("{path} is missing"));
        }
        Node { value, path }
    }

    fn inner<'a>(&mut self, object: &Node<'a>, key: &str) -> Node<'a> {
        let member = self.member(object, key);
        self.object(member)
    }

    fn leaf<'a, T: Default>(
        &mut self,
        object: &Node<'a>,
        key: &str,
        expected: &str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> T {
        let member = self.member(object, key);
        self.typed(&member, expected, convert).unwrap_or_default()
    }

    fn whole(&mut self, object: &Node, key: &str) -> u64 {
        self.leaf(object, key, "a whole number, 0 or more", Value::as_u64)
    }

    fn real(&mut self, object: &Node, key: &str) -> f64 {
        self.leaf(object, key, "a number, 0 or more", |value| value.as_f64().filter(|number| *number >= 0.0))
    }

    fn statistics(&mut self, migrations: &Node, direction: &str) -> Statistics {
        let object = self.inner(migrations, direction);
        Statistics {
            avg_size_bytes: self.real(&object, "avg_size_bytes"),
            count: self.whole(&object, "count"),
            max_size_bytes: self.whole(&object, "max_size_bytes"),
            migration_throughput_gbps: self.real(&object, "migration_throughput_gbps"),
            min_size_bytes: self.whole(&object, "min_size_bytes"),
            total_size_bytes: self.whole(&object, "total_size_bytes"),
            total_time_ns: self.whole(&object, "total_time_ns"),
        }
    }

    fn device(&mut self, position: usize, value: &Value) -> Device {
        let device = self.object(Node { value: Some(value), path: format!("devices[{position}]") });
        let migrations = self.inner(&device, "migrations");
        Device {
            id: self.whole(&device, "device_id"),
            name: self.leaf(&device, "device_name", "text", Value::as_str).to_owned(),
            migrations: DIRECTIONS.map(|(direction, _)| self.statistics(&migrations, direction)),
        }
    }

    fn report(&mut self, root: &Value) -> Report {
        let root = self.object(Node { value: Some(root), path: String::new() });
        let devices = self.leaf(&root, "devices", "an array", |value| value.as_array().map(Vec::as_slice));
        let summary = self.inner(&root, "summary");
        let triggers = self.inner(&summary, "migration_triggers");
        Report {
            devices: devices
                .iter()
                .enumerate()
                .map(|(position, value)| self.device(position, value))
                .collect(),
            page_faults: self.whole(&summary, "total_page_faults"),
            triggers: TRIGGERS.map(|(trigger, _)| self.whole(&triggers, trigger)),
            xnack_enabled: self.leaf(&summary, "xnack_enabled", "true or false", Value::as_bool),
        }
    }
}

pub(super) fn parse(content: &str) -> Result<Report, Problems> {
    let root: Value =
        serde_json::from_str(content).map_err(|error| vec![format!("Invalid JSON format: {error}")])?;
    let mut reader = Reader::default();
    let report = reader.report(&root);
    if reader.problems.is_empty() { Ok(report) } else { Err(reader.problems) }
}
