//! Drives the real binary with real git. One test program, so that it links once.

mod cost;
mod editing;
mod git;
mod promises;
mod protocol;
mod providers;
mod support;
