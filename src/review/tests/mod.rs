//! The engine in one process: no git, no disk, no model and no real clock.

mod autopilot;
mod edits;
mod history;
mod reuse;
pub mod world;
