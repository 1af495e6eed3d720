//! The engine behind every door: units, schedule, pipeline and ledger.

mod outcome;
mod units;

pub use outcome::{Coverage, FileReport, Placed, PlacedEdit, Review, Spot, Status};
