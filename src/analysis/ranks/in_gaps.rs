//! What `gaps` says about communication beyond its own figures.

use super::{Accounts, MatchCollectives};
use crate::analysis::gaps::{self, Gaps};
use crate::base::error::Result;
use crate::derive::Facts;
use crate::derive::collectives::SharedQueue;
use crate::derive::gaps::Grouping;
use crate::run::{Analysis, Job};
use crate::trace::{Extent, Want};

/// The gaps, with the communication split into transfer and waiting.
///
/// That holds the collectives of all ranks, which `--approximate` is there to avoid. And it reads
/// further columns, which a lone large process is spared.
pub(crate) fn with_waiting(options: &gaps::Options, extent: Extent) -> impl Analysis<Output = Gaps> {
    let is_affordable = extent.processes > 1 || extent.is_small();
    let matching = (is_affordable && !options.approximate).then_some(MatchCollectives);
    (options, matching, is_affordable.then_some(SharedQueues)).then(
        |(mut gaps, matched, shared_queues), _| {
            gaps.shared_queues = shared_queues.unwrap_or_default();
            let mut ranks = matched
                .map_or_else(Vec::new, |matched| Accounts::of(&matched).rows(&matched, &Default::default()));
            ranks.retain(|rank| rank.holding > 0);
            let sum = |part: fn(&super::RankRow) -> i64| ranks.iter().map(part).reduce(i64::saturating_add);
            gaps.total.transfer_ns = sum(|rank| rank.transfer_ns);
            gaps.total.wait_ns = sum(|rank| rank.wait_ns);
            gaps.startup_wait_ns = sum(|rank| rank.startup_wait_ns);
            ranks.sort_by_key(|rank| (rank.process_id, rank.agent_id));
            for row in gaps.gpus.unpacked.iter_mut().filter(|_| gaps.by == Grouping::Gpu) {
                let key = (row.process_id, row.agent_id);
                if let Ok(place) =
                    ranks.binary_search_by_key(&key, |rank| (Some(rank.process_id), rank.agent_id))
                {
                    row.idleness.transfer_ns = Some(ranks[place].transfer_ns);
                    row.idleness.wait_ns = Some(ranks[place].wait_ns);
                }
            }
            gaps
        },
    )
}

struct SharedQueues;

impl Analysis for SharedQueues {
    type Batches = ();
    type Partial = Vec<SharedQueue>;
    type Merged = Vec<SharedQueue>;
    type Output = Vec<SharedQueue>;

    fn want(&self, job: &Job) -> Want {
        job.if_there(SharedQueue::want())
    }

    fn partial(&self, (): (), facts: &Facts, _: &Job) -> Result<Self::Partial> {
        Ok(SharedQueue::all_of(facts))
    }

    fn merge(&self, merged: &mut Self::Merged, partial: Self::Partial) {
        merged.extend(partial);
    }

    fn finish(&self, merged: Self::Merged, _: &Job, _: &mut Vec<String>) -> Result<Self::Output> {
        Ok(merged)
    }
}
