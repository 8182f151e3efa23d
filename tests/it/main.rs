//! Every integration test, in one binary so that it links once.
#![allow(unused_macros)]

mod sqtt;
mod support;
