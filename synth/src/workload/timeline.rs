//! A host thread that feeds two in-order queues of one GPU.

use std::ops::Range;

use fastrand::Rng;

use super::kernels::Spec;
use crate::{Direction, DispatchBuilder, Run};

/// About what PCIe 5.0 x16 sustains.
const COPY_BYTES_PER_NS: u64 = 48;

/// A queue, and the stream that maps to it.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    Compute,
    Communication,
}

pub(super) struct Timeline {
    pub(super) run: Run,
    pub(super) rng: Rng,
    /// The host's clock.
    pub(super) now: i64,
    pub(super) thread: u64,
    pub(super) gpu: u64,
    /// When each lane will have finished the work that it has been given.
    pub(super) drained: [i64; 2],
}

impl Timeline {
    pub(super) fn new(run: Run, seed: u64, rank: u64, start: i64) -> Self {
        Self {
            thread: run.pid,
            run,
            rng: Rng::with_seed(seed.wrapping_add(rank << 32)),
            now: start,
            gpu: rank % super::GPUS_PER_HOST,
            drained: [start; 2],
        }
    }

    /// `ns`, give or take 6%.
    pub(super) fn about(&mut self, ns: i64) -> i64 {
        ns + self.rng.i64(-ns / 16..=ns / 16)
    }

    /// Host time that no call accounts for.
    pub(super) fn pause(&mut self, ns: i64) {
        self.now += self.about(ns);
    }

    /// Spends about `ns` of host time, after a short pause that keeps calls apart.
    pub(super) fn spend(&mut self, ns: i64) -> Range<i64> {
        self.pause(400);
        let start = self.now;
        self.pause(ns);
        start..self.now
    }

    pub(super) fn call(&mut self, name: &str, ns: i64) -> Range<i64> {
        let time = self.spend(ns);
        self.run.call(name, time.start, time.end).thread(self.thread);
        time
    }

    /// Runs `body` inside a ROCTx range.
    pub(super) fn range(&mut self, text: &str, body: impl FnOnce(&mut Self)) {
        let start = self.spend(300).start;
        body(self);
        let end = self.spend(300).end;
        self.run.range(text, start, end).thread(self.thread);
    }

    /// Books a lane for about `ns`, once the work has been submitted and the lane is free.
    pub(super) fn occupy(&mut self, lane: Lane, ns: i64) -> Range<i64> {
        let submitted = self.now + self.about(3_000);
        let free = self.drained[lane as usize] + self.about(1_400);
        let start = submitted.max(free);
        let end = start + self.about(ns);
        self.drained[lane as usize] = end;
        start..end
    }

    pub(super) fn launch(&mut self, lane: Lane, spec: &Spec) -> DispatchBuilder<'_> {
        let call = self.spend(5_200);
        let time = self.occupy(lane, spec.ns);
        let (vgprs, accum_vgprs, sgprs) = spec.registers;
        let id = lane as u64 + 1;
        let dispatch = self.run.launch(&spec.name, call, time).via(spec.launcher);
        let dispatch = dispatch.thread(self.thread).gpu(self.gpu).queue(id).stream(id);
        dispatch
            .shape([spec.workgroups * 256, 1, 1], [256, 1, 1])
            .registers(vgprs, accum_vgprs, sgprs)
            .lds(spec.lds)
    }

    pub(super) fn memcpy(&mut self, direction: Direction, bytes: u64) {
        let call = self.spend(9_000);
        let time = self.occupy(Lane::Compute, 4_000 + (bytes / COPY_BYTES_PER_NS) as i64);
        let copy = self.run.memcpy(direction, bytes, call, time);
        copy.thread(self.thread).gpu(self.gpu).stream(1);
    }

    /// Makes later work on `lane` wait for what `other` has been given.
    pub(super) fn wait_for(&mut self, lane: Lane, other: Lane) {
        self.call("hipEventRecord", 2_100);
        self.call("hipStreamWaitEvent", 1_700);
        self.drained[lane as usize] = self.drained[lane as usize].max(self.drained[other as usize]);
    }

    /// Moves the host's clock on to when the GPU has finished.
    pub(super) fn catch_up(&mut self) {
        self.now = self.now.max(self.drained[0]).max(self.drained[1]);
    }

    /// A call that returns once the GPU has finished.
    pub(super) fn synchronize(&mut self, name: &str) {
        let start = self.spend(1_000).start;
        self.catch_up();
        self.pause(8_000);
        self.run.call(name, start, self.now).thread(self.thread);
    }
}
