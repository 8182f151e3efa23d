//! Finds steps in the sequence of kernels alone.
//!
//! A model's step is a loop of layers inside the loop of steps, with set-up before it:
//!
//! ```text
//! i i i | e  n q k  n q k  n q k  h | e  n q k  n q k  n q k  h | e  n q k  n q …
//! ```
//!
//! Some kernel nearly always runs once a step, as `e` and `h` do. [`anchors`] lists the kernels that
//! come back at even distances. [`tracking`] follows one from step to step, and takes a stretch
//! for a step if it holds about the same kernels as the one before. It compares them in any order,
//! so that racing queues, and a few extra, missing or replaced kernels, do no harm. [`phase`] says
//! where between two anchors a step begins. [`levels`] chooses between nested repeats, and
//! turns to [`passes`] where steps are too uneven. What is left
//! over is searched again, for the program's other phases.
//!
//! A suffix array would find exact repeats only, and one stray kernel ends those. Autocorrelation
//! gives a period but no cuts, and loses the period when steps differ in length.

mod anchors;
mod levels;
mod passes;
mod phase;
mod tracking;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::content::{BREAK, Scale, Symbol, symbol};
use super::knowledge::Landmarks;
use super::order::LaunchOrder;
use super::{Found, Label, Source, Stretch, median, sample};

/// How often the leftovers are searched.
const MOST_PHASES: usize = 6;
/// A phase with less of the phases' kernel time is set-up or tear-down.
const LEAST_SHARE: f64 = 0.02;

/// Some of the program's own kernels, in order of launch. The three lists are equally long.
#[derive(Clone, Copy)]
struct Sequence<'a> {
    order: &'a LaunchOrder<'a>,
    symbols: &'a [Symbol],
    /// A number for the kernel with its grid and the operation before it. That tells a step's last
    /// matrix product from the layers' ones of the same name, and a first layer that follows a copy.
    contexts: &'a [u32],
    /// In the launch order, which has the copies too.
    positions: &'a [u32],
}

impl Sequence<'_> {
    fn len(&self) -> usize {
        self.symbols.len()
    }

    fn part(&self, range: Range<usize>) -> Self {
        Self {
            order: self.order,
            symbols: &self.symbols[range.clone()],
            contexts: &self.contexts[range.clone()],
            positions: &self.positions[range],
        }
    }

    fn landmarks(&self) -> Landmarks {
        let facts = self.order.facts;
        let mut is_seen = vec![false; facts.names.len() + 2];
        let firsts = self.symbols.iter().zip(self.positions);
        let firsts = firsts.filter(|(kernel, _)| !std::mem::replace(&mut is_seen[**kernel as usize], true));
        Landmarks::among(facts, firsts.filter_map(|(_, position)| self.order.kernel(*position as usize)))
    }
}

#[derive(Default)]
struct Kernels {
    symbols: Vec<Symbol>,
    contexts: Vec<u32>,
    positions: Vec<u32>,
}

impl Kernels {
    fn of(order: &LaunchOrder) -> Self {
        // Where each launch has a grid of its own, further contexts would only take memory.
        const MOST_CONTEXTS: usize = 1 << 17;
        let list = || Vec::with_capacity(order.operations.len());
        let mut kernels = Self { symbols: list(), contexts: list(), positions: list() };
        let (mut numbers, mut previous) = (FxHashMap::default(), 0);
        for position in 0..order.operations.len() {
            let Some(kernel) = order.kernel(position).map(symbol) else {
                previous = BREAK;
                continue;
            };
            let context =
                (previous, kernel, order.facts.dispatches.grid_x.at(order.operations[position].row()));
            let number = numbers.get(&context).copied().unwrap_or_else(|| {
                let next = numbers.len() as u32;
                if numbers.len() < MOST_CONTEXTS {
                    numbers.insert(context, next);
                }
                next
            });
            kernels.symbols.push(kernel);
            kernels.contexts.push(number);
            kernels.positions.push(position as u32);
            previous = kernel;
        }
        kernels
    }

    fn sequence<'a>(&'a self, order: &'a LaunchOrder) -> Sequence<'a> {
        Sequence { order, symbols: &self.symbols, contexts: &self.contexts, positions: &self.positions }
    }

    /// Without the kernels of some steps, which are in order.
    fn without(&self, steps: &[Range<usize>]) -> Self {
        let (mut rest, mut from) = (Self::default(), 0);
        for step in steps.iter().chain([&(self.symbols.len()..0)]) {
            rest.symbols.extend(&self.symbols[from..step.start]);
            rest.contexts.extend(&self.contexts[from..step.start]);
            rest.positions.extend(&self.positions[from..step.start]);
            if from < step.start && step.start < self.symbols.len() {
                rest.symbols.push(BREAK);
                rest.contexts.push(self.contexts[step.start]);
                rest.positions.push(self.positions[step.start]);
            }
            from = step.end;
        }
        rest
    }
}

/// The repeats of one part of the program.
struct Phase {
    /// From the first kernel to the last, in the launch order.
    steps: Vec<Range<usize>>,
    /// The kernels of a typical one.
    typical: Vec<Symbol>,
    is_sure: bool,
    kernel_ns: i64,
}

fn phases(order: &LaunchOrder) -> Vec<Phase> {
    let (mut kernels, mut phases) = (Kernels::of(order), Vec::new());
    let all = kernels.symbols.len();
    while phases.len() < MOST_PHASES {
        let sequence = kernels.sequence(order);
        let Some((repeats, is_sure)) = levels::steps(sequence, all) else { break };
        let parts = repeats.steps.iter().map(|step| sequence.part(step.clone()));
        let steps: Vec<Range<usize>> = parts
            .filter(|step| !step.symbols.contains(&BREAK))
            .map(|step| step.positions[0] as usize..step.positions[step.len() - 1] as usize + 1)
            .collect();
        let typical = sequence.part(repeats.typical.clone());
        let duration = |position: &u32| order.operations[*position as usize].interval(order.facts).duration();
        let typical_ns = typical.positions.iter().map(duration).fold(0, i64::saturating_add);
        let kernel_ns = typical_ns.saturating_mul(steps.len() as i64);
        phases.push(Phase { steps, typical: typical.symbols.to_vec(), is_sure, kernel_ns });
        kernels = kernels.without(&repeats.steps);
    }
    phases.retain(|phase| phase.steps.len() > 1);
    phases
}

/// Loading the weights repeats too, and so do the layers of a single prefill. Beside real steps,
/// neither is a phase.
fn drop_false_phases(phases: &mut Vec<Phase>, scale: &mut Scale) {
    let sure = || phases.iter().filter(|phase| phase.is_sure);
    let all_ns: f64 = phases.iter().map(|phase| phase.kernel_ns as f64).sum();
    let is_slight = |phase: &Phase| (phase.kernel_ns as f64) < LEAST_SHARE * all_ns;
    let is_false = |phase: &Phase| {
        let is_part_of = |steps: &Phase| {
            let is_set_up =
                phase.steps[0].start < steps.steps[0].start && phase.kernel_ns < steps.kernel_ns / 4;
            let is_layer = phase.typical.len() * 3 <= steps.typical.len()
                && scale.known_share(&phase.typical, &steps.typical) >= 0.3;
            !is_slight(steps) && (is_set_up || is_layer)
        };
        is_slight(phase) || (!phase.is_sure && sure().any(is_part_of))
    };
    let mut verdicts = Vec::from_iter(phases.iter().map(is_false)).into_iter();
    phases.retain(|_| verdicts.next() == Some(false));
}

/// What lies between the steps, and is much like one: a prefill, or a single evaluation.
fn lone_steps(
    order: &LaunchOrder,
    stretches: &[Stretch],
    phases: &[Phase],
    scale: &mut Scale,
) -> Vec<Stretch> {
    let starts = stretches.iter().map(|stretch| stretch.positions.start).chain([order.operations.len()]);
    let ends = [0].into_iter().chain(stretches.iter().map(|stretch| stretch.positions.end));
    let mut lone = Vec::new();
    for between in ends.zip(starts).map(|(end, start)| end..start) {
        let is_kernel = |position: &usize| order.kernel(*position).is_some();
        let Some((first, last)) = between.clone().find(is_kernel).zip(between.clone().rfind(is_kernel))
        else {
            continue;
        };
        let kernels: Vec<Symbol> = order.kernels(between).map(symbol).collect();
        let is_like = |phase: &Phase| {
            let size = phase.typical.len();
            phase.is_sure && (size.div_ceil(3).max(8)..=2 * size).contains(&kernels.len())
        };
        let alike = phases.iter().enumerate().filter(|(_, phase)| is_like(phase));
        let nearest = alike.min_by_key(|(_, phase)| scale.differences(&kernels, &phase.typical));
        let known = nearest.filter(|(_, phase)| scale.known_share(&kernels, &phase.typical) >= 0.3);
        lone.extend(known.map(|(label, _)| Stretch { positions: first..last + 1, label }));
    }
    lone
}

/// Threads that run one loop side by side launch its repeats in turn. Counted one by one, these
/// would take now no time and now all of it. So a repeat that starts while the first kernel of the
/// one before still runs is part of that step.
fn join_concurrent(order: &LaunchOrder, stretches: &mut Vec<Stretch>) {
    let first_kernel = |stretch: &Stretch| order.operations[stretch.positions.start].interval(order.facts);
    let is_concurrent = |earlier: &Stretch, later: &Stretch| {
        let (running, start) = (first_kernel(earlier), first_kernel(later).start);
        earlier.label == later.label && running.end - start > (running.duration() / 10).max(1_000)
    };
    let concurrent = stretches.windows(2).filter(|pair| is_concurrent(&pair[0], &pair[1])).count();
    if concurrent * 4 >= stretches.len() {
        stretches.dedup_by(|later, earlier| {
            let joins = is_concurrent(earlier, later);
            if joins {
                earlier.positions.end = later.positions.end;
            }
            joins
        });
    }
}

/// Copies between two steps belong to the later one if they come after the longest wait: they
/// bring its input. The others take the earlier one's result away.
fn add_leading_copies(order: &LaunchOrder, stretches: &mut [Stretch]) {
    const MOST_COPIES: usize = 64;
    let copies_before = |start: usize, from: usize| {
        (from..start).rev().take(MOST_COPIES).take_while(|position| order.kernel(*position).is_none()).count()
    };
    let pairs: Vec<&[Stretch]> = stretches.windows(2).collect();
    let leading = sample(&pairs, 31).filter_map(|pair| {
        let start = pair[1].positions.start;
        (0..=copies_before(start, pair[0].positions.end))
            .rev()
            .max_by_key(|count| order.idle_before(start - count))
    });
    let (usual, mut from) = (median(leading).unwrap_or(0), 0);
    for Stretch { positions, .. } in stretches.iter_mut().filter(|_| usual > 0) {
        positions.start -= copies_before(positions.start, from).min(usual);
        from = positions.end;
    }
}

pub(super) fn find(order: &LaunchOrder) -> Option<Found> {
    let (mut phases, mut scale) = (phases(order), Scale::default());
    drop_false_phases(&mut phases, &mut scale);
    let mut stretches = Vec::new();
    for (label, phase) in phases.iter_mut().enumerate() {
        stretches.extend(phase.steps.drain(..).map(|positions| Stretch { positions, label }));
    }
    stretches.first()?;
    stretches.sort_by_key(|stretch| stretch.positions.start);
    join_concurrent(order, &mut stretches);
    stretches.extend(lone_steps(order, &stretches, &phases, &mut scale));
    stretches.sort_by_key(|stretch| stretch.positions.start);
    add_leading_copies(order, &mut stretches);
    let label = |phase: &Phase| Label {
        name: if phase.is_sure { "step" } else { "repeat" }.to_owned(),
        is_sure: phase.is_sure,
        names_kind: false,
    };
    Some(Found {
        source: Source::Sequence,
        labels: phases.iter().map(label).collect(),
        stretches,
        opened_ns: Vec::new(),
    })
}
