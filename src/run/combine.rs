//! Analyses that are made of others: a tuple, a reference, an optional one, and one with a further last step.

use super::{Analysis, Job};
use crate::base::error::Result;
use crate::base::parallel;
use crate::derive::Facts;
use crate::trace::{ProcessRecords, Want};

macro_rules! tuple {
    ($($Part:ident $position:tt),*) => {
        impl<$($Part: Analysis),*> Analysis for ($($Part,)*) {
            type Batches = ($($Part::Batches,)*);
            type Partial = ($($Part::Partial,)*);
            type Merged = ($($Part::Merged,)*);
            type Output = ($($Part::Output,)*);

            fn want(&self, job: &Job) -> Want {
                $(self.$position.want(job))|*
            }

            fn streams(&self, job: &Job) -> bool {
                $(self.$position.streams(job))&&*
            }

            fn batch(&self, batches: &mut Self::Batches, rows: &ProcessRecords) {
                $(self.$position.batch(&mut batches.$position, rows);)*
            }

            /// The parts work side by side, as far as threads are spare, and begin in their order. So put
            /// first a long one that cannot use several threads.
            fn partial(&self, batches: Self::Batches, facts: &Facts, job: &Job) -> Result<Self::Partial> {
                let mut partials = ($(None::<Result<$Part::Partial>>,)*);
                parallel::all(vec![$(Box::new(|| {
                    partials.$position = Some(self.$position.partial(batches.$position, facts, job));
                })),*]);
                Ok(($(partials.$position.expect("each part has run")?,)*))
            }

            fn merge(&self, merged: &mut Self::Merged, partial: Self::Partial) {
                $(self.$position.merge(&mut merged.$position, partial.$position);)*
            }

            fn finish(&self, merged: Self::Merged, job: &Job, warnings: &mut Vec<String>) -> Result<Self::Output> {
                Ok(($(self.$position.finish(merged.$position, job, warnings)?,)*))
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);

impl<A: Analysis> Analysis for &A {
    type Batches = A::Batches;
    type Partial = A::Partial;
    type Merged = A::Merged;
    type Output = A::Output;

    fn want(&self, job: &Job) -> Want {
        A::want(self, job)
    }

    fn streams(&self, job: &Job) -> bool {
        A::streams(self, job)
    }

    fn batch(&self, batches: &mut A::Batches, rows: &ProcessRecords) {
        A::batch(self, batches, rows);
    }

    fn partial(&self, batches: A::Batches, facts: &Facts, job: &Job) -> Result<A::Partial> {
        A::partial(self, batches, facts, job)
    }

    fn merge(&self, merged: &mut A::Merged, partial: A::Partial) {
        A::merge(self, merged, partial);
    }

    fn finish(&self, merged: A::Merged, job: &Job, warnings: &mut Vec<String>) -> Result<A::Output> {
        A::finish(self, merged, job, warnings)
    }
}

/// `None` reads and gives nothing.
impl<A: Analysis> Analysis for Option<A> {
    type Batches = A::Batches;
    type Partial = Vec<A::Partial>;
    type Merged = A::Merged;
    type Output = Option<A::Output>;

    fn want(&self, job: &Job) -> Want {
        self.as_ref().map_or(Want::NOTHING, |analysis| analysis.want(job))
    }

    fn streams(&self, job: &Job) -> bool {
        self.as_ref().is_none_or(|analysis| analysis.streams(job))
    }

    fn batch(&self, batches: &mut A::Batches, rows: &ProcessRecords) {
        if let Some(analysis) = self {
            analysis.batch(batches, rows);
        }
    }

    /// A list of one, since an `Option` of `()` does not survive JSON.
    fn partial(&self, batches: A::Batches, facts: &Facts, job: &Job) -> Result<Self::Partial> {
        self.as_ref().map(|analysis| analysis.partial(batches, facts, job)).into_iter().collect()
    }

    fn merge(&self, merged: &mut A::Merged, partial: Self::Partial) {
        for (analysis, partial) in self.iter().zip(partial) {
            analysis.merge(merged, partial);
        }
    }

    fn finish(&self, merged: A::Merged, job: &Job, warnings: &mut Vec<String>) -> Result<Self::Output> {
        self.as_ref().map(|analysis| analysis.finish(merged, job, warnings)).transpose()
    }
}

/// See [`Analysis::then`].
pub(crate) struct Then<A, F> {
    pub(super) analysis: A,
    pub(super) step: F,
}

impl<A: Analysis, T, F: Fn(A::Output, &mut Vec<String>) -> T + Sync> Analysis for Then<A, F> {
    type Batches = A::Batches;
    type Partial = A::Partial;
    type Merged = A::Merged;
    type Output = T;

    fn want(&self, job: &Job) -> Want {
        self.analysis.want(job)
    }

    fn streams(&self, job: &Job) -> bool {
        self.analysis.streams(job)
    }

    fn batch(&self, batches: &mut A::Batches, rows: &ProcessRecords) {
        self.analysis.batch(batches, rows);
    }

    fn partial(&self, batches: A::Batches, facts: &Facts, job: &Job) -> Result<A::Partial> {
        self.analysis.partial(batches, facts, job)
    }

    fn merge(&self, merged: &mut A::Merged, partial: A::Partial) {
        self.analysis.merge(merged, partial);
    }

    fn finish(&self, merged: A::Merged, job: &Job, warnings: &mut Vec<String>) -> Result<T> {
        let output = self.analysis.finish(merged, job, warnings)?;
        Ok((self.step)(output, warnings))
    }
}

/// Only reads these columns.
pub(crate) struct Reading(pub Want);

impl Analysis for Reading {
    type Batches = ();
    type Partial = ();
    type Merged = ();
    type Output = ();

    fn want(&self, _: &Job) -> Want {
        self.0
    }

    fn partial(&self, (): (), _: &Facts, _: &Job) -> Result<()> {
        Ok(())
    }

    fn merge(&self, (): &mut (), (): ()) {}

    fn finish(&self, (): (), _: &Job, _: &mut Vec<String>) -> Result<()> {
        Ok(())
    }
}
