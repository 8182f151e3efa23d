//! Runs the graph again with changed durations.
//!
//! Each event happens at the latest time that its dependencies allow. The dependency that released
//! it in the capture keeps the delay that was recorded. The others showed only that their delay is
//! no longer than the time that they left, so they get their usual latency, up to that. No event
//! comes before its cause, so timestamps that say otherwise show as an error of the unchanged replay.
//!
//! No one order suits all ranks and streams, so an event is worked out when it is first needed.
//! The chain of events that need each other is kept on a stack of its own: it can be millions long.

use super::change::Change;
use super::graph::{Graph, Member, Node};
use super::process::{Event, Process};
use super::speeds::Speeds;
use crate::trace::{Cell, Interval};

/// Times are fractions of nanoseconds after the graph's origin, or one of these two.
const UNSET: f64 = f64::NAN;
/// An event that is on the stack. Needing it again is a cycle, and `max` passes over it.
const PENDING: f64 = f64::NEG_INFINITY;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Replayed {
    pub span_ns: i64,
    /// The mean of the steady steps.
    pub step_ns: Option<i64>,
}

#[derive(Clone, Copy)]
enum Needed {
    Event(Node),
    /// The arrival of a meeting's last member.
    Arrival(u32),
}

/// A time, or what must be worked out first.
type Timed = Result<f64, Needed>;

#[derive(Clone, Copy)]
struct Times {
    start: f64,
    end: f64,
}

struct ReplayedProcess {
    speeds: Speeds,
    operations: Vec<Times>,
    calls: Vec<Times>,
}

#[derive(Clone, Copy)]
struct Arrivals {
    /// How many members are known, and the latest of them.
    known: usize,
    latest: f64,
    last: f64,
    transfer_factor: f64,
}

struct Replay<'a> {
    graph: &'a Graph,
    origin_ns: i64,
    processes: Vec<ReplayedProcess>,
    meetings: Vec<Arrivals>,
    stack: Vec<Needed>,
}

impl Graph {
    /// Takes time in proportion to the graph. With no changes, it shows the replay's own error.
    pub fn replay(&self, changes: &[Change]) -> Replayed {
        let mut replay = Replay::new(self, changes);
        let mut span = 0.0;
        for part in &self.span {
            let (mut first, mut last) = (f64::INFINITY, f64::NEG_INFINITY);
            let (mut recorded_first, mut recorded_last) = (i64::MAX, i64::MIN);
            for (process, operations) in &part.operations {
                // What ranks gain before a window would drive them apart, if no collective ties them.
                let is_adrift = self.is_filtered && self.meetings.is_empty() && self.processes.len() > 1;
                let gained = if is_adrift { replay.gained_before(*process, operations.start) } else { 0.0 };
                for operation in operations.clone() {
                    replay.resolve_launch(*process, operation);
                    first = first.min(replay.resolve(*process, Event::Start(operation)) + gained);
                    last = last.max(replay.resolve(*process, Event::End(operation)) + gained);
                    let time = self.process(*process).work(operation).time;
                    (recorded_first, recorded_last) =
                        (recorded_first.min(time.start), recorded_last.max(time.end));
                }
            }
            // A window can cut through its first and last operations.
            let kept = part.window.time.duration() as f64 / (recorded_last - recorded_first).max(1) as f64;
            span += (last - first) * kept;
        }
        let step_ns = self.steps().map(|(process, steps)| {
            let lengths = steps.iter().map(|step| {
                replay.resolve(process, step.closing) - replay.resolve(process, Event::Start(step.first))
            });
            (lengths.sum::<f64>() / steps.len() as f64).round().max(0.0) as i64
        });
        Replayed { span_ns: (span.round() as i64 - self.paused_ns).max(0), step_ns }
    }
}

impl<'a> Replay<'a> {
    fn new(graph: &'a Graph, changes: &[Change]) -> Self {
        let unset = |count| vec![Times { start: UNSET, end: UNSET }; count];
        let processes: Vec<ReplayedProcess> = (graph.processes.iter())
            .map(|process| ReplayedProcess {
                speeds: Speeds::of(process, changes),
                operations: unset(process.operations.len()),
                calls: unset(process.calls.len()),
            })
            .collect();
        // Members end together, so a change on one rank changes the transfer for all.
        let factor = |member: &Member| {
            processes[member.process as usize]
                .speeds
                .of_operation(graph.process(member.process), member.operation)
        };
        let meetings = graph.meetings.iter().map(|meeting| {
            let changed = meeting.members.iter().map(factor).filter(|factor| *factor != 1.0);
            Arrivals {
                known: 0,
                latest: PENDING,
                last: UNSET,
                transfer_factor: changed.reduce(f64::max).unwrap_or(1.0),
            }
        });
        let meetings = meetings.collect();
        let origin_ns = graph.span.first().map_or(0, |part| part.window.time.start);
        Self { graph, origin_ns, processes, meetings, stack: Vec::new() }
    }

    #[inline(always)]
    fn slot(&mut self, needed: Needed) -> &mut f64 {
        let Node { process, event } = match needed {
            Needed::Event(node) => node,
            Needed::Arrival(meeting) => return &mut self.meetings[meeting as usize].last,
        };
        let process = &mut self.processes[process as usize];
        match event {
            Event::Start(operation) => &mut process.operations[operation as usize].start,
            Event::End(operation) => &mut process.operations[operation as usize].end,
            Event::Call(call) => &mut process.calls[call as usize].start,
            Event::Return(call) => &mut process.calls[call as usize].end,
        }
    }

    #[inline]
    fn time(&self, process: u32, event: Event) -> Timed {
        let replayed = &self.processes[process as usize];
        let ended = |times: Times| if times.start == PENDING { PENDING } else { times.end };
        let time = match event {
            Event::Start(operation) => replayed.operations[operation as usize].start,
            Event::End(operation) => ended(replayed.operations[operation as usize]),
            Event::Call(call) => replayed.calls[call as usize].start,
            Event::Return(call) => ended(replayed.calls[call as usize]),
        };
        if time.is_nan() { Err(Needed::Event(Node { process, event })) } else { Ok(time) }
    }

    #[inline(always)]
    fn resolve(&mut self, process: u32, event: Event) -> f64 {
        let wanted = Needed::Event(Node { process, event });
        if self.slot(wanted).is_nan() {
            match self.work_out(wanted) {
                Ok(time) => *self.slot(wanted) = time,
                Err(_) => self.resolve_chain(wanted),
            }
        }
        *self.slot(wanted)
    }

    fn resolve_chain(&mut self, wanted: Needed) {
        let mut next = Some(wanted);
        while let Some(needed) = next {
            match self.work_out(needed) {
                Ok(time) => {
                    *self.slot(needed) = time;
                    next = self.stack.pop();
                }
                Err(first) => {
                    *self.slot(needed) = PENDING;
                    self.stack.push(needed);
                    next = Some(first);
                }
            }
        }
    }

    /// Works out what an operation's start would ask for first. That spares most events the stack.
    #[inline]
    fn resolve_launch(&mut self, process: u32, operation: u32) {
        let work = *self.graph.process(process).work(operation);
        if let Some(call) = work.call.known() {
            if let Some(previous) = self.graph.process(process).call(call).previous.known() {
                self.resolve(process, Event::Return(previous));
            }
            self.resolve(process, Event::Call(call));
            if work.submitted_after_ns.is_null() {
                self.resolve(process, Event::Return(call));
            }
        }
    }

    fn gained_before(&mut self, process: u32, operation: u32) -> f64 {
        let recorded_ns = self.graph.process(process).work(operation).time.start - self.origin_ns;
        recorded_ns as f64 - self.resolve(process, Event::Start(operation))
    }

    #[inline(always)]
    fn work_out(&mut self, needed: Needed) -> Timed {
        let Node { process: position, event } = match needed {
            Needed::Event(node) => node,
            Needed::Arrival(meeting) => return self.last_arrival(meeting),
        };
        let process = self.graph.process(position);
        let (time, recorded_ns) = match event {
            Event::Start(operation) => {
                (self.start(position, process, operation)?, process.work(operation).time.start)
            }
            Event::End(operation) => {
                (self.end(position, process, operation)?, process.work(operation).time.end)
            }
            Event::Call(call) => (self.call(position, process, call)?, process.call(call).time.start),
            Event::Return(call) => (self.returned(position, process, call)?, process.call(call).time.end),
        };
        // What depends on nothing stays where it was.
        Ok(if time.is_finite() { time } else { recorded_ns.saturating_sub(self.origin_ns) as f64 })
    }

    fn last_arrival(&mut self, meeting: u32) -> Timed {
        let (members, meeting) = (&self.graph.meetings[meeting as usize].members, meeting as usize);
        while let Some(member) = members.get(self.meetings[meeting].known) {
            let arrival = self.time(member.process, Event::Start(member.operation))?;
            let arrivals = &mut self.meetings[meeting];
            (arrivals.known, arrivals.latest) = (arrivals.known + 1, arrivals.latest.max(arrival));
        }
        Ok(self.meetings[meeting].latest)
    }

    #[inline]
    fn start(&self, position: u32, process: &Process, operation: u32) -> Timed {
        let (work, speeds) = (process.work(operation), &self.processes[position as usize].speeds);
        let (role, links) = (process.role(work.label), process.links_of(operation));
        // Without its call, nothing says that the operation was queued in the gap before it.
        let factor = speeds.of_copy(operation) * if work.call.is_null() { 1.0 } else { speeds.queued };
        let mut start = PENDING;
        if let Some(submitted_ns) = process.submitted(work) {
            let submitted = match work.submitted_after_ns.known() {
                None => self.time(position, Event::Return(work.call))?,
                Some(after) => {
                    self.time(position, Event::Call(work.call))?
                        + f64::from(after) * speeds.of_call(process, work.call)
                }
            };
            let is_queued = links.iter().any(|link| link.releases);
            let longest = if is_queued { process.latencies.of_launch(role) } else { i64::MAX };
            start = submitted + (work.time.start - submitted_ns).clamp(0, longest) as f64 * factor;
        }
        for link in links {
            if !speeds.streams_share_queues && process.only_shares_queue(work, link) {
                continue;
            }
            let (before, end) = (process.work(link.from).time, self.time(position, Event::End(link.from))?);
            let gap_ns = work.time.start - before.end;
            let gap = if gap_ns < 0 {
                // It started so far through the other one, however long that now takes.
                gap_ns as f64 * (end - self.time(position, Event::Start(link.from))?)
                    / before.duration() as f64
            } else {
                let gap_ns =
                    if link.releases { gap_ns } else { gap_ns.min(process.latencies.of_link(*link)) };
                gap_ns as f64 * factor * speeds.of_gap(process, link.from, link.order, gap_ns)
            };
            start = start.max(end + gap);
        }
        Ok(start)
    }

    #[inline]
    fn end(&self, position: u32, process: &Process, operation: u32) -> Timed {
        let (time, start) = (process.work(operation).time, self.time(position, Event::Start(operation))?);
        let Some(meeting) = process.meeting(operation) else {
            let speeds = &self.processes[position as usize].speeds;
            return Ok(start + time.duration() as f64 * speeds.of_operation(process, operation));
        };
        let Arrivals { last, transfer_factor, .. } = self.meetings[meeting as usize];
        if last.is_nan() {
            return Err(Needed::Arrival(meeting));
        }
        let transfer_ns =
            time.end.saturating_sub(self.graph.meetings[meeting as usize].last_arrival_ns).max(0);
        Ok(start.max(last) + transfer_ns as f64 * transfer_factor)
    }

    #[inline]
    fn call(&self, position: u32, process: &Process, call: u32) -> Timed {
        let call = process.call(call);
        let Some(previous) = call.previous.known() else { return Ok(PENDING) };
        let between = Interval { start: process.call(previous).time.end, end: call.time.start };
        let paused_ns = process.paused_in(between);
        let own_code_ns = (between.duration() - paused_ns).max(0);
        let factor = self.processes[position as usize].speeds.own_code;
        let mut free_at = self.time(position, Event::Return(previous))?;
        // Nothing is known of a pause, so no recorded work may come to hide behind it.
        if paused_ns > 0
            && let Some(operation) = process.last_before_pause(between)
        {
            let ran_on_ns = (process.work(operation).time.end - between.start).max(0);
            free_at = free_at.max(self.time(position, Event::End(operation))? - ran_on_ns as f64 * factor);
        }
        Ok(free_at + paused_ns as f64 + own_code_ns as f64 * factor)
    }

    /// A call does its own work once all that it awaits has ended.
    #[inline]
    fn returned(&self, position: u32, process: &Process, call: u32) -> Timed {
        let (time, role) = (process.call(call).time, process.role(process.call(call).label));
        let speeds = &self.processes[position as usize].speeds;
        let (mut free_at, mut own_ns) = (self.time(position, Event::Call(call))?, time.duration());
        if let Some(awaited) = process.awaited.get(&call) {
            own_ns = (time.end - process.work(awaited.last).time.end).clamp(0, own_ns);
            if speeds.waits(role) {
                for &operation in &awaited.operations {
                    free_at = free_at.max(self.time(position, Event::End(operation))?);
                }
            }
        }
        let is_unknown = role.waits_unexplained(own_ns) && speeds.waits(role);
        let factor = if is_unknown { 1.0 } else { speeds.of_call(process, call) };
        // Another thread can pause the profiler meanwhile.
        let paused_ns = process.paused_in(Interval { start: time.end - own_ns, end: time.end });
        Ok(free_at + paused_ns as f64 + (own_ns - paused_ns) as f64 * factor)
    }
}
