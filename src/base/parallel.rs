//! Work on many items at once and take the results in order, in bounded memory.
//!
//! Calls nest (ranks, then the pages of one rank) and share one budget of threads. A
//! work-stealing pool would start further ranks on top of a waiting one, so that memory
//! would follow the number of ranks.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use crate::base::error::{Error, Result};

static THREADS: OnceLock<usize> = OnceLock::new();
/// Threads at work besides the first.
static HELPERS: AtomicIsize = AtomicIsize::new(0);
/// How many results, per thread, may wait for an earlier one.
const WAITING_PER_THREAD: usize = 4;

/// Sets the budget. Only a call before any work has an effect.
pub(crate) fn limit_threads(count: usize) {
    THREADS.get_or_init(|| count.max(1));
}

pub(crate) fn threads() -> usize {
    *THREADS.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
}

fn take_spare_thread() -> bool {
    let most = threads() as isize - 1;
    HELPERS.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| (n < most).then_some(n + 1)).is_ok()
}

/// A poisoned lock means that a thread panicked, and that panic is already on its way up.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<U> {
    ready: BTreeMap<usize, Result<U>>,
    consumed: usize,
    stopped: bool,
    error: Option<Error>,
}

struct Pipeline<I, W, C, U> {
    items: Mutex<std::iter::Enumerate<std::iter::Fuse<I>>>,
    work: W,
    consume: Mutex<C>,
    queue: Mutex<Queue<U>>,
    progress: Condvar,
}

/// Wakes the other threads if this one panics, so that none waits for its result.
struct StopOnPanic<'a, U>(&'a Mutex<Queue<U>>, &'a Condvar);

impl<U> Drop for StopOnPanic<'_, U> {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(self.0).stopped = true;
            self.1.notify_all();
        }
    }
}

impl<T, U, I, W, C> Pipeline<I, W, C, U>
where
    I: Iterator<Item = T>,
    W: Fn(T) -> Result<U>,
    C: FnMut(U) -> Result<()>,
{
    /// Works until no item is left. `recruit` is told how many items may still follow.
    fn run(&self, mut recruit: impl FnMut(usize)) {
        let _guard = StopOnPanic(&self.queue, &self.progress);
        loop {
            let (next, left) = {
                let mut items = lock(&self.items);
                (items.next(), items.size_hint().1)
            };
            let Some((position, item)) = next else { return };
            recruit(left.unwrap_or(position + 1));
            if !self.wait_for_room(position) {
                return;
            }
            self.deliver(position, (self.work)(item));
        }
    }

    fn wait_for_room(&self, position: usize) -> bool {
        let room = threads() * WAITING_PER_THREAD;
        let crowded = |queue: &mut Queue<U>| !queue.stopped && position > queue.consumed + room;
        !self.progress.wait_while(lock(&self.queue), crowded).unwrap_or_else(PoisonError::into_inner).stopped
    }

    /// Whoever holds the result that is due consumes it, and those that wait behind it.
    fn deliver(&self, position: usize, result: Result<U>) {
        let mut queue = lock(&self.queue);
        queue.ready.insert(position, result);
        while !queue.stopped {
            let due = queue.consumed;
            let Some(result) = queue.ready.remove(&due) else { return };
            drop(queue);
            let outcome = result.and_then(|value| (lock(&self.consume))(value));
            queue = lock(&self.queue);
            queue.consumed += 1;
            if let Err(error) = outcome {
                (queue.stopped, queue.error) = (true, Some(error));
            }
            self.progress.notify_all();
        }
    }
}

/// Runs `work` on the items in parallel and hands the results to `consume` in the items' order.
/// Stops at the first error in that order, so the outcome never depends on timing.
pub(crate) fn in_order<T, U: Send>(
    mut items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<U> + Sync,
    mut consume: impl FnMut(U) -> Result<()> + Send,
) -> Result<()> {
    if items.size_hint().1.is_some_and(|most| most <= 1) {
        return items.try_for_each(|item| consume(work(item)?));
    }
    let pipeline = Pipeline {
        items: Mutex::new(items.fuse().enumerate()),
        work,
        consume: Mutex::new(consume),
        queue: Mutex::new(Queue { ready: BTreeMap::new(), consumed: 0, stopped: false, error: None }),
        progress: Condvar::new(),
    };
    let mut helpers = 0;
    thread::scope(|scope| {
        pipeline.run(|left| {
            while helpers < left && take_spare_thread() {
                let started = thread::Builder::new().spawn_scoped(scope, || {
                    pipeline.run(|_| {});
                    HELPERS.fetch_sub(1, Ordering::Relaxed);
                });
                if started.is_err() {
                    break;
                }
                helpers += 1;
            }
        });
        // This thread only waits from here on: the others may use its share.
        HELPERS.fetch_sub(isize::from(helpers > 0), Ordering::Relaxed);
    });
    HELPERS.fetch_add(isize::from(helpers > 0), Ordering::Relaxed);
    let error = lock(&pipeline.queue).error.take();
    error.map_or(Ok(()), Err)
}

/// [`in_order`], collected.
pub(crate) fn map<T, U: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let mut results = Vec::new();
    in_order(items, work, |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}

/// [`in_order`], for work that cannot fail.
pub(crate) fn each<T, U: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> U + Sync,
    mut consume: impl FnMut(U) + Send,
) {
    let accept = |result| {
        consume(result);
        Ok(())
    };
    _ = in_order(items, |item| Ok(work(item)), accept);
}

/// Runs jobs side by side, as far as threads are spare.
pub(crate) fn all<'a>(jobs: Vec<Box<dyn FnOnce() + Send + 'a>>) {
    each(jobs.into_iter(), |job| job(), drop);
}

/// [`all`], for two jobs with results.
pub(crate) fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut a, mut b) = (None, None);
    all(vec![Box::new(|| a = Some(first())), Box::new(|| b = Some(second()))]);
    a.zip(b).expect("each job has run")
}

/// [`join`] for a first job that cannot leave this thread, or that waits for the second. The second
/// gets a thread of its own, whatever the budget.
pub(crate) fn with_background<A, B: Send>(
    here: impl FnOnce() -> A,
    background: impl FnOnce() -> B + Send,
) -> Result<(A, B)> {
    thread::scope(|scope| {
        let other = thread::Builder::new().spawn_scoped(scope, background).map_err(Error::usage)?;
        Ok((here(), other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_work_keeps_its_order() {
        let sums = map(0..200_u64, |n| Ok(map(0..=n, Ok)?.into_iter().sum::<u64>())).unwrap();
        assert_eq!(sums, (0..200).map(|n| n * (n + 1) / 2).collect::<Vec<_>>());
    }

    #[test]
    fn the_first_error_in_order_wins() {
        let result = map(0..500, |n| if n >= 100 { Err(Error::usage(n)) } else { Ok(n) });
        assert_eq!(result.unwrap_err().to_string(), "100");
    }
}
