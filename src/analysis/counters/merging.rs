//! Merges the groups of all processes and passes.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::{By, Group, Key};
use crate::base::packed::Packed;

#[derive(Default)]
pub(super) struct Groups {
    /// Groups of many dispatches, added up as they come.
    summed: Vec<Group>,
    positions: FxHashMap<Key, usize>,
    /// Groups of one dispatch, which are too many to unpack: each sheet's rank and list.
    dispatches: Vec<(u32, Packed<Group>)>,
}

impl Groups {
    pub fn add(&mut self, by: By, rank: u32, groups: Packed<Group>) {
        if by == By::Dispatch {
            return self.dispatches.push((rank, groups));
        }
        for group in groups.into_rows() {
            match self.positions.get(&group.key) {
                Some(position) => self.summed[*position].merge(group),
                None => {
                    self.positions.insert(group.key.clone(), self.summed.len());
                    self.summed.push(group);
                }
            }
        }
    }

    /// The longest first, or the largest if there are no times. Dispatches are in their own order.
    pub fn in_order(mut self) -> Packed<Group> {
        self.summed.sort_by(|a, b| {
            let (a, b) = (a.fullest_work(), b.fullest_work());
            b.time_ns.cmp(&a.time_ns).then(b.work_items.total_cmp(&a.work_items))
        });
        let mut groups = Packed::of(&self.summed);
        let mut ranks = FxHashSet::default();
        if self.dispatches.iter().all(|(rank, _)| ranks.insert(*rank)) {
            self.dispatches.into_iter().for_each(|(_, list)| groups.append(list));
        } else {
            groups.append(across_passes(self.dispatches));
        }
        groups
    }
}

/// Each dispatch once, where it first appears, with what the later lists of its rank say of it.
fn across_passes(lists: Vec<(u32, Packed<Group>)>) -> Packed<Group> {
    let mut lists = VecDeque::from_iter(lists.into_iter().map(|(rank, list)| (rank, Cursor::new(list))));
    let mut groups = Packed::default();
    while let Some((rank, first)) = lists.pop_front() {
        let mut later = Vec::from_iter(lists.iter_mut().filter(|(other, _)| *other == rank));
        let completed = first.rest().map(|mut group| {
            for (_, list) in &mut later {
                if let Some(more) = list.take(&group.key) {
                    group.merge(more);
                }
            }
            group
        });
        groups.append(completed.collect());
    }
    groups
}

/// Takes dispatches out of a list by key. Passes run nearly the same sequence, so the one that is
/// asked for is nearly always the next, and few have to be unpacked ahead of their turn.
struct Cursor {
    unread: Box<dyn Iterator<Item = (usize, Group)>>,
    /// With their positions.
    passed_over: FxHashMap<Key, (usize, Group)>,
    /// For each kernel and GPU. It spares a search to the end for a dispatch that is not there.
    last_occurrences: FxHashMap<(Arc<str>, Option<u32>), Option<u32>>,
}

impl Cursor {
    fn new(list: Packed<Group>) -> Self {
        let last_occurrences =
            list.iter().map(|Group { key, .. }| ((key.kernel, key.agent_id), key.occurrence)).collect();
        Self {
            unread: Box::new(list.into_rows().enumerate()),
            passed_over: FxHashMap::default(),
            last_occurrences,
        }
    }

    fn take(&mut self, key: &Key) -> Option<Group> {
        self.last_occurrences
            .get(&(key.kernel.clone(), key.agent_id))
            .filter(|last| key.occurrence <= **last)?;
        if let Some((_, group)) = self.passed_over.remove(key) {
            return Some(group);
        }
        for (position, group) in &mut self.unread {
            if group.key == *key {
                return Some(group);
            }
            self.passed_over.insert(group.key.clone(), (position, group));
        }
        None
    }

    /// Those that were not taken, in order.
    fn rest(self) -> impl Iterator<Item = Group> {
        let mut passed_over = Vec::from_iter(self.passed_over.into_values());
        passed_over.sort_by_key(|(position, _)| *position);
        passed_over.into_iter().chain(self.unread).map(|(_, group)| group)
    }
}

#[cfg(test)]
mod tests {
    use super::super::groups::{Origin, Work};
    use super::*;

    /// A dispatch for each letter, which is its kernel's name.
    fn pass(rank: u32, pass: u32, kernels: &str) -> Packed<Group> {
        let group = |(position, kernel): (usize, char)| Group {
            key: Key {
                kernel: kernel.to_string().into(),
                rank: Some(rank),
                agent_id: None,
                occurrence: Some(kernels[..=position].matches(kernel).count() as u32),
            },
            origin: Origin::default(),
            work: vec![(Some(pass), Work::default())],
            counters: Vec::new(),
            metrics: Vec::new(),
        };
        kernels.char_indices().map(group).collect()
    }

    #[test]
    fn a_dispatch_is_found_in_passes_that_ran_another_sequence() {
        let mut groups = Groups::default();
        for (rank, number, kernels) in
            [(0, 1, "abac"), (1, 1, "a"), (0, 2, "dbeaaa"), (0, 3, "ec"), (1, 2, "a")]
        {
            groups.add(By::Dispatch, rank, pass(rank, number, kernels));
        }
        let described = |Group { key, work, .. }| {
            let passes =
                String::from_iter(work.iter().map(|(pass, _): &(Option<u32>, _)| pass.unwrap().to_string()));
            format!("{}:{}{} in {passes}", key.rank.unwrap(), key.kernel, key.occurrence.unwrap())
        };
        assert_eq!(
            Vec::from_iter(groups.in_order().into_rows().map(described)).join(", "),
            "0:a1 in 12, 0:b1 in 12, 0:a2 in 12, 0:c1 in 13, 1:a1 in 12, 0:d1 in 2, 0:e1 in 23, 0:a3 in 2"
        );
    }
}
