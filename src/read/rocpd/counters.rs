//! `pmc_event`: per-instance counter values of dispatches, and sampled series.

use super::Context;
use super::catalogue::Referrer;
use super::table_set::Batch;
use crate::error::Result;
use crate::read::counter_sums::CounterSums;
use crate::read::sqlite::Row;
use crate::trace::{Cell, Counters, IdMap, Oddity, ProcessTrace, Sample, Samples};

/// Early writers hang several samples on one event. They share its time, so the first will do.
fn sample_times(context: &Context) -> Result<IdMap<i64>> {
    let mut times = IdMap::default();
    let add_row = |batch: &mut Vec<(i64, i64)>, row: &Row| batch.push((row.int(0), row.int(1)));
    context.set.scan("sample", &["event_id", "timestamp"], Vec::new, add_row, |batch| {
        for (event_id, time) in batch.into_iter().filter(|(event_id, _)| !event_id.is_null()) {
            times.insert(event_id, time);
        }
    })?;
    Ok(times)
}

pub(super) fn read(
    context: &Context,
    dispatch_of_event: &IdMap<u32>,
    trace: &mut ProcessTrace,
) -> Result<()> {
    let &Context { set, want, catalogue, .. } = context;
    if !want.any(Counters::ALL | Samples::ALL) {
        return Ok(());
    }
    let wants_counters = want.any(Counters::ALL);
    let sample_times = sample_times(context)?;
    if !wants_counters && sample_times.len() == 0 {
        return Ok(());
    }
    let add_row = |(batch, sums): &mut (Batch, CounterSums), row: &Row| {
        let from = &mut Referrer { table: "pmc_event", row, oddities: &mut batch.oddities };
        let (event_id, pmc, value) = (row.int(0), catalogue.pmc(from, 1), row.real(2));
        let place = || format!("rocpd_pmc_event row {}", row.rowid);
        if pmc.is_kfd {
            return;
        }
        if let Some(dispatch_row) = dispatch_of_event.get(event_id) {
            if !row.int(3).is_null() {
                return from.oddities.note(Oddity::StreamingCounter, place);
            }
            if !(0.0..f64::INFINITY).contains(&value) && !pmc.is_derived {
                from.oddities.note(Oddity::BadCounterValue, place);
            }
            if wants_counters {
                sums.add_instance(dispatch_row, pmc.name, value);
            }
        } else if let Some(time) = sample_times.get(event_id) {
            let (name, unit, agent_id) = (pmc.name, pmc.unit, pmc.agent_id);
            batch.tables.samples.push(Sample { name, agent_id, value, unit, start_ns: time, end_ns: time });
        } else if set.process_key.is_none() {
            // In shared tables it is more likely another process's.
            from.note(Oddity::CounterWithoutOwner, event_id);
        }
    };
    let mut sums = CounterSums::default();
    let new_batch = || (Batch::new(want), CounterSums::default());
    set.scan(
        "pmc_event",
        &["event_id", "pmc_id", "value", "sample_id"],
        new_batch,
        add_row,
        |(batch, batch_sums)| {
            batch.append_to(trace);
            batch_sums.rows().for_each(|counter| sums.add(counter));
        },
    )?;
    trace.tables.counters = sums.finish();
    Ok(())
}
