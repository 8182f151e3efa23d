//! A map from a capture's ids, which are nearly always small and close together.

use rustc_hash::FxHashMap;

use super::Cell;

/// An array while the ids are dense, and a hash map for those that are not.
#[derive(Clone, Debug)]
pub(crate) struct IdMap<T> {
    first: i64,
    dense: Vec<T>,
    sparse: FxHashMap<i64, T>,
    inserted: usize,
}

/// The array grows to at most this many slots an entry, plus [`SLACK`].
const SLOTS_PER_ENTRY: usize = 8;
const SLACK: usize = 4096;

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { first: 0, dense: Vec::new(), sparse: FxHashMap::default(), inserted: 0 }
    }
}

impl<T: Cell> IdMap<T> {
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
            self.sparse.insert(id, value);
        }
        true
    }

    #[inline]
    pub fn get(&self, id: i64) -> Option<T> {
        match self.dense.get(self.slot(id)) {
            Some(value) if !value.is_null() => Some(*value),
            _ if self.sparse.is_empty() => None,
            _ => self.sparse.get(&id).copied(),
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
                _ => i64::from(value) + random.i64(-5..5),
            };
            assert_eq!(map.insert(id, value), !model.contains_key(&id));
            model.entry(id).or_insert(value);
        }
        assert!(model.iter().all(|(id, value)| map.get(*id) == Some(*value)));
        assert!((-500..100_000).all(|id| map.get(id) == model.get(&id).copied()));
    }
}
