//! A map from a capture's ids, which are nearly always small and close together.

use rustc_hash::FxHashMap;

use super::Cell;
use crate::base::ordering::search_from;

/// An array while the ids are dense, a sorted list while they rise, and a hash map for the rest.
/// Ids are mostly looked up in order, which keeps only the first two in the CPU's cache.
#[derive(Clone, Debug)]
pub(crate) struct IdMap<T> {
    first: i64,
    dense: Vec<T>,
    rising: Vec<(i64, T)>,
    scattered: FxHashMap<i64, T>,
    inserted: usize,
}

/// The array grows to at most this many slots an entry, plus [`SLACK`].
const SLOTS_PER_ENTRY: usize = 8;
const SLACK: usize = 4096;
/// An id still counts as rising if it belongs this close to the end of the list.
const MOST_OVERTAKEN: usize = 64;

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { first: 0, dense: Vec::new(), rising: Vec::new(), scattered: FxHashMap::default(), inserted: 0 }
    }
}

impl<T: Cell> IdMap<T> {
    /// With room for so many dense ids. Growing to millions leaves as much freed memory behind.
    pub fn with_capacity(ids: usize) -> Self {
        Self { dense: Vec::with_capacity(ids + SLACK), ..Self::default() }
    }

    #[inline]
    fn slot(&self, id: i64) -> usize {
        usize::try_from(id.wrapping_sub(self.first) as u64).unwrap_or(usize::MAX)
    }

    /// Keeps the first value of an id, and returns whether the id was new.
    #[inline]
    pub fn insert(&mut self, id: i64, value: T) -> bool {
        if self.inserted == 0 {
            self.first = id.wrapping_sub(SLACK as i64 / 16);
        }
        if self.get(id).is_some() {
            return false;
        }
        self.inserted += 1;
        let slot = self.slot(id);
        if slot == self.dense.len() {
            self.dense.push(value);
        } else if let Some(cell) = self.dense.get_mut(slot) {
            *cell = value;
        } else if slot < self.inserted * SLOTS_PER_ENTRY + SLACK {
            self.dense.resize(slot, T::NULL);
            self.dense.push(value);
        } else {
            self.insert_apart(id, value);
        }
        true
    }

    fn insert_apart(&mut self, id: i64, value: T) {
        let place = search_from(&self.rising, self.rising.len(), |(other, _)| *other < id);
        if self.rising.len() - place <= MOST_OVERTAKEN {
            self.rising.insert(place, (id, value));
        } else {
            self.scattered.insert(id, value);
        }
    }

    fn get_apart(&self, id: i64) -> Option<T> {
        let (least, most) = (self.rising.first()?.0 as f64, self.rising.last()?.0 as f64);
        // Where it would be if the ids were evenly spread.
        let guess = ((id as f64 - least) / (most - least) * self.rising.len() as f64) as usize;
        let place = search_from(&self.rising, guess.min(self.rising.len()), |(other, _)| *other < id);
        let listed = self.rising.get(place).filter(|(other, _)| *other == id).map(|(_, value)| value);
        listed.or_else(|| self.scattered.get(&id)).copied()
    }

    #[inline]
    pub fn get(&self, id: i64) -> Option<T> {
        match self.dense.get(self.slot(id)) {
            Some(value) if !value.is_null() => Some(*value),
            _ if self.rising.is_empty() => None,
            _ => self.get_apart(id),
        }
    }

    pub fn len(&self) -> usize {
        self.inserted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_hash_map() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut model) = (IdMap::default(), FxHashMap::default());
        for value in 0..20_000_u32 {
            let id = match random.u8(..10) {
                0 => random.i64(..),
                1 => random.i64(-500..100_000),
                2 => i64::MAX - 1_000_000 + 10 * i64::from(value) + random.i64(-300..300),
                _ => i64::from(value) + random.i64(-5..5),
            };
            assert_eq!(map.insert(id, value), !model.contains_key(&id));
            model.entry(id).or_insert(value);
        }
        assert!(model.iter().all(|(id, value)| map.get(*id) == Some(*value)));
        assert!((-500..100_000).all(|id| map.get(id) == model.get(&id).copied()));
    }
}
