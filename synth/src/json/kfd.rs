//! Unified-memory events as JSON.

use serde_json::{Value, json};

use super::records::{Records, agent};
use crate::Run;
use crate::kfd::{Field, KfdRecord, sdk_name};

impl Records<'_> {
    pub(super) fn kfd(&self, chunk: &Run) -> Vec<Value> {
        let records = chunk.kfd.iter().flat_map(|event| event.records(self.head.kfd_style));
        records.map(|record| self.kfd_record(&record)).collect()
    }

    fn kfd_record(&self, record: &KfdRecord) -> Value {
        let (kind, operation) = self.names.operation(record.kind, &sdk_name(record.kind, &record.operation));
        let mut object = json!({"size": 96, "kind": kind, "operation": operation, "pid": self.head.pid});
        if record.is_instant() {
            object["timestamp"] = record.start.into();
        } else {
            object["start_timestamp"] = record.start.into();
            object["end_timestamp"] = record.end.into();
        }
        for &(name, field) in &record.fields {
            object[if name == "agent" { "agent_id" } else { name }] = match field {
                Field::Address(address) => json!({"handle": address}),
                Field::Agent(Some(device)) => agent(self.head, device),
                Field::Agent(None) => json!({"handle": 0}),
                Field::Number(number) => number.into(),
            };
        }
        object
    }
}
