//! Each kernel's durations by launch shape.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::durations::Moments;
use crate::derive::Facts;
use crate::trace::{Name, Shape};

/// A kernel with more, such as one whose grid grows with each launch, is compared only as a whole.
/// Its shapes would each have too few dispatches to tell anything, and cost ten times all the rest.
const MOST_SHAPES: usize = 1_000;

/// By kernel. `None` stands for too many shapes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ShapeTimes(pub BTreeMap<Arc<str>, Option<Vec<(Shape, Moments)>>>);

type ByShape = FxHashMap<Shape, Moments>;

#[inline]
fn add(shapes: &mut Option<ByShape>, shape: Shape, more: Moments) {
    let Some(known) = shapes else { return };
    if let Some(moments) = known.get_mut(&shape) {
        *moments = moments.merged(more);
    } else if known.len() < MOST_SHAPES {
        known.insert(shape, more);
    } else {
        *shapes = None;
    }
}

impl ShapeTimes {
    pub fn of(facts: &Facts) -> Self {
        let (dispatches, selection) = (&facts.dispatches, facts.selection());
        let mut by_name: FxHashMap<Name, Option<ByShape>> = FxHashMap::default();
        for (row, interval) in dispatches.intervals().filter(|(row, _)| selection.dispatch(*row)) {
            let Some(shape) = dispatches.shape(row) else { continue };
            let shapes = by_name.entry(dispatches.name.at(row)).or_insert_with(|| Some(ByShape::default()));
            add(shapes, shape, Moments::NONE.with(interval.duration()));
        }
        let named =
            |(name, shapes): (Name, Option<ByShape>)| (facts.names.shared(name), shapes.map(Vec::from_iter));
        Self(by_name.into_iter().map(named).collect())
    }

    pub fn merge(&mut self, other: Self) {
        for (name, more) in other.0 {
            let own = self.0.entry(name).or_insert(Some(Vec::new()));
            let mut shapes = own.take().filter(|_| more.is_some()).map(ByShape::from_iter);
            for (shape, moments) in more.into_iter().flatten() {
                add(&mut shapes, shape, moments);
            }
            *own = shapes.map(Vec::from_iter);
        }
    }
}
