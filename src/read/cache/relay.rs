//! Stands between a reader that fills whole tables for the cache, and a caller that wants some
//! columns and drains batches. What the caller does to a batch must not reach the entry.

use std::mem::{swap, take};

use crate::trace::{Agent, AnyColumnMut, AnyTable, Oddities, ProcessTrace, Tables, Want};

/// The caller's side of one process.
pub(super) struct Relay {
    want: Want,
    /// The dispatches and calls that the caller has not cleared.
    kept: Tables,
    oddities: Oddities,
    added_agents: Vec<Agent>,
}

fn drop_unwanted(table: &mut dyn AnyTable, want: Want) {
    let schema = table.schema();
    for (column, _) in
        table.columns_mut().into_iter().zip(schema.columns).filter(|(_, of)| !want.any(of.want))
    {
        match column {
            AnyColumnMut::Long(column) => drop(take(column)),
            AnyColumnMut::Short(column) => drop(take(column)),
            AnyColumnMut::Real(column) => drop(take(column)),
            AnyColumnMut::Text(column) => drop(take(column)),
        }
    }
}

impl Relay {
    pub fn new(want: Want) -> Self {
        Self { want, kept: Tables::new(want), oddities: Oddities::default(), added_agents: Vec::new() }
    }

    /// Moves the wanted columns of the dispatches and calls to this side.
    fn take_batch(&mut self, tables: &mut Tables) {
        drop_unwanted(&mut tables.dispatches, self.want);
        drop_unwanted(&mut tables.calls, self.want);
        self.kept.dispatches.append(&tables.dispatches);
        self.kept.calls.append(&tables.calls);
        tables.dispatches.clear();
        tables.calls.clear();
    }

    fn swap_rows(&mut self, tables: &mut Tables) {
        swap(&mut self.kept.dispatches, &mut tables.dispatches);
        swap(&mut self.kept.calls, &mut tables.calls);
    }

    fn lend_agents(&mut self, trace: &mut ProcessTrace) {
        self.added_agents.retain(|agent| trace.agent(agent.agent_id).is_none());
        trace.agents.append(&mut self.added_agents);
    }

    pub fn pass_on(&mut self, trace: &mut ProcessTrace, drain: impl FnOnce(&mut ProcessTrace)) {
        let listed = trace.agents.len();
        self.take_batch(&mut trace.tables);
        self.swap_rows(&mut trace.tables);
        swap(&mut self.oddities, &mut trace.oddities);
        self.lend_agents(trace);
        drain(trace);
        self.added_agents = trace.agents.split_off(listed);
        swap(&mut self.oddities, &mut trace.oddities);
        self.swap_rows(&mut trace.tables);
    }

    /// Leaves the process as a read without the cache would.
    pub fn finish(mut self, trace: &mut ProcessTrace) {
        trace.tables.all_mut().into_iter().for_each(|table| drop_unwanted(table, self.want));
        if !(self.kept.dispatches.is_empty() && self.kept.calls.is_empty()) {
            self.take_batch(&mut trace.tables);
            self.swap_rows(&mut trace.tables);
        }
        trace.oddities.merge(&self.oddities);
        self.lend_agents(trace);
    }
}
