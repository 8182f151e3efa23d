//! The rows that are kept, and the sums over all rows. There can be a million, one for each launch.
//! A table for people shows a few of them, and those for programs are packed.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::result::{GpuGaps, Idleness};
use super::{FrameTime, Options, python};
use crate::base::packed::Packed;
use crate::derive::gaps::Grouping;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct KeptRows {
    pub rows: Vec<GpuGaps>,
    /// Every row, if they are launches and all are to be kept.
    pub launches: Packed<GpuGaps>,
    pub total: Idleness,
    pub row_count: usize,
    /// The operations that follow another in their row.
    pub neighbours: u64,
    pub python_frames: Vec<FrameTime>,
}

impl KeptRows {
    pub fn new(rows: Vec<GpuGaps>, python_frames: Vec<FrameTime>, options: &Options) -> Self {
        let mut kept = Self { row_count: rows.len(), python_frames, ..Self::default() };
        for row in &rows {
            kept.total.add(&row.idleness);
            kept.neighbours += (row.dispatches + row.copies).saturating_sub(1);
        }
        if options.keeps_all_rows && options.layout.by == Grouping::Launch {
            kept.launches = Packed::of(&rows);
        }
        kept.rows = rows;
        kept.thin_out(options);
        kept
    }

    pub fn append(&mut self, later: Self) {
        self.total.add(&later.total);
        self.row_count += later.row_count;
        self.neighbours += later.neighbours;
        self.python_frames = python::summed(self.python_frames.drain(..).chain(later.python_frames));
        self.rows.extend(later.rows);
        self.launches.append(later.launches);
    }

    /// Keeps the first `top` of each order in which rows are shown. Of equals, the earlier is first.
    pub fn thin_out(&mut self, options: &Options) {
        const ROWS_FOR_EACH_SHOWN: usize = 4;
        let are_needed = options.keeps_all_rows && self.launches.is_empty();
        if are_needed || self.rows.len() / ROWS_FOR_EACH_SHOWN <= options.top {
            return;
        }
        let orders: [fn(&Idleness, &Idleness) -> Ordering; 3] = [
            |a, b| b.idle_ns.cmp(&a.idle_ns),
            |a, b| b.longest_gap_ns.cmp(&a.longest_gap_ns),
            |a, b| b.idle_share.total_cmp(&a.idle_share),
        ];
        let mut is_kept = vec![false; self.rows.len()];
        for order in orders {
            let mut positions = Vec::from_iter(0..self.rows.len());
            positions.sort_by(|a, b| order(&self.rows[*a].idleness, &self.rows[*b].idleness));
            for position in positions.into_iter().take(options.top.max(1)) {
                is_kept[position] = true;
            }
        }
        let mut is_kept = is_kept.into_iter();
        self.rows.retain(|_| is_kept.next() == Some(true));
    }
}
