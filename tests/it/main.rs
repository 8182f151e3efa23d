//! Every integration test, in one binary so that it links once.
#![allow(unused_macros)]

mod amd_rules;
mod check;
mod corpus;
mod gaps;
mod output;
mod reading;
mod sqtt;
mod summary;
mod support;
mod unified_memory;
