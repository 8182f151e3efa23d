//! From the JSON of a decoded thread trace to scopes, points and address blocks, wave by wave.

mod find;
mod json;
mod markers;
mod perfetto;
mod problems;
mod read;
mod result;
#[cfg(test)]
mod round_trip;
mod stream;
mod summary;
mod waves;

pub(crate) use find::Traces;
pub(crate) use perfetto::Perfetto;
pub(crate) use problems::Problems;
pub(crate) use read::recording;
pub(crate) use result::{Decoded, EventRow, Section};
pub(crate) use summary::Summary;
pub(crate) use waves::{Options, Slot, decode};
