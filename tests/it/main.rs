//! Drives the real binary with real git. One test program, so that it links once.

#![allow(dead_code, unused_imports)]

mod support;
