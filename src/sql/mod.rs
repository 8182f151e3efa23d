//! SQLite over a capture.

mod fault;
mod functions;
mod sandbox;
pub(crate) mod tables;

pub(crate) use self::{
    fault::{Cause, Fault},
    sandbox::{Environment, Sandbox, compare_numbers, default_time_limit},
};
