//! The engine behind every door.
//!
//! A [`Project`] is a repository with its settings. A [`Basis`] is what git says of it at one
//! moment. A [`View`] lays buffers and stored results over that, and knows each finding's state.
//! The pipeline sends a view's pending units to the agent and stores what comes back.

mod analysis;
mod basis;
mod batches;
mod conventions;
mod converge;
mod decisions;
mod earlier;
mod fixes;
mod history;
mod leases;
mod outcome;
mod pipeline;
mod place;
mod project;
mod pulled;
mod remembered;
mod run;
mod schedule;
mod suppressions;
mod trail;
mod units;
mod verdicts;
mod view;

pub use basis::{Basis, Subject};
pub use history::Carried;
pub use outcome::{Coverage, FileReport, Placed, PlacedEdit, Review, Spot, Status};
pub use pipeline::Mode;
pub use project::{Engine, Origin, Project};
pub use pulled::{Pulled, Thread};
pub use run::Tally;
pub use schedule::{Candidate, Schedule};
pub use trail::Trail;
pub use view::{FileView, UnitId, UnitView, View};
