//! Every integration test, in one binary so that it links once.
#![allow(unused_macros)]

mod amd_rules;
mod sqtt;
mod support;
