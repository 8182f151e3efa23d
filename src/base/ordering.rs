//! Sorting and searching records that are nearly in order of time, as profilers write them.

/// A stable sort. Insertion is several times faster than the standard sort while each item is
/// only a few places from home, and gives way to it when they are not.
pub(crate) fn sort_nearly_sorted<T: Copy, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    const MOVES_PER_ITEM: usize = 8;
    let mut moves_left = 4096_usize;
    let Some(mut highest) = items.first().map(&key) else { return };
    for position in 1..items.len() {
        let (item, mut home) = (items[position], position);
        let own_key = key(&item);
        moves_left += MOVES_PER_ITEM;
        if own_key >= highest {
            highest = own_key;
            continue;
        }
        while home > 0 && key(&items[home - 1]) > own_key {
            items[home] = items[home - 1];
            home -= 1;
        }
        items[home] = item;
        match moves_left.checked_sub(position - home) {
            Some(left) => moves_left = left,
            None => return items.sort_by_key(key),
        }
    }
}

/// The first position whose row is not `before`, searched outwards from a guess.
#[inline]
pub(crate) fn search_from<T>(rows: &[T], guess: usize, before: impl Fn(&T) -> bool) -> usize {
    let (mut low, mut high, mut step) = (guess, guess, 1);
    while low > 0 && !before(&rows[low - 1]) {
        (high, low, step) = (low - 1, low.saturating_sub(step), step * 2);
    }
    while high < rows.len() && before(&rows[high]) {
        (low, high, step) = (high + 1, (high + step).min(rows.len()), step * 2);
    }
    low + rows[low..high].partition_point(before)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_sort_however_far_items_stray() {
        let mut random = fastrand::Rng::with_seed(5);
        for stray in [1, 10, 5000] {
            let mut items: Vec<(usize, usize)> =
                (0..2000).map(|n| (n / 2 + random.usize(..stray), n)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            sort_nearly_sorted(&mut items, |item| item.0);
            assert_eq!(items, expected);
        }
    }
}
