//! SQTT instrumentation: function maps in GPU code objects, and the markers in a thread trace.

mod address;
pub(crate) mod check;
mod clock;
pub(crate) mod decode;
pub(crate) mod funcmap;
pub(crate) mod input;
pub(crate) mod listing;
